//! Moves a template's clock, since Helm's own cannot be set.

use std::ops::Range;

use super::syntax::{Form, Piece, Pipeline, parse};

fn find_in(pipeline: &Pipeline, found: &mut Vec<Range<usize>>) {
    for term in pipeline.commands.iter().flatten() {
        match &term.form {
            Form::Word(word) if word == "now" || word.starts_with("now.") => found.push(term.span.start..term.span.start + 3),
            Form::Group(inner, _) => find_in(inner, found),
            _ => {}
        }
    }
}

/// The template with `offset`, such as `-25h`, added to each call of `now`. `None` if it has none.
pub fn shifted(text: &str, offset: &str) -> Option<String> {
    let mut calls = Vec::new();
    for piece in text.contains("now").then(|| parse(text))? {
        if let Piece::Action(pipeline) | Piece::Open(_, pipeline) | Piece::Else(Some((_, pipeline))) = piece {
            find_in(&pipeline, &mut calls);
        }
    }
    let mut text = Some(text.to_owned()).filter(|_| !calls.is_empty())?;
    calls.into_iter().rev().for_each(|call| text.replace_range(call, &format!("(dateModify `{offset}` now)")));
    Some(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_calls_of_now_are_moved() {
        let shifted = |text| super::shifted(text, "1h");
        assert_eq!(
            shifted("now {{ print (now.Year) now }}").unwrap(),
            "now {{ print ((dateModify `1h` now).Year) (dateModify `1h` now) }}"
        );
        assert_eq!(shifted(r#"now: {{ print "not now" .Values.now }} {{/* now */}}"#), None);
    }
}
