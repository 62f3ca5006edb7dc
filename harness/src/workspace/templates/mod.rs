//! Tells, from a chart's text and Helm's error, whether a render failed on something that Argo CD does not give it.
//!
//! It takes evidence: the failing expression, or a condition around it, depends on the feature.

pub mod clock;
mod flow;
mod library;
pub(super) mod syntax;
mod taint;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, path::Path, sync::LazyLock};

use regex::Regex;

pub use taint::Reliance;

use super::read_chart;
use flow::{Call, Flow};
use library::{Library, Template};
use taint::{Taint, foremost};

/// An error names a place for each `include` on the way, outermost first. Helm 4 gives each a line of its own.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?:template: |execution error at \(|Error: |:\n)(?:(?<chart>[^\s:/]+)/)?(?<file>[^\s:]+):(?<line>\d+):(?<column>\d+)",
    )
    .expect("a valid pattern")
});
/// For `fail` and `required`, Helm gives the outermost place alone, and then the chart's own words.
static RAISED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)execution error at \([^)]*\): (.*?)\s*(?:Use --debug|$)").expect("a valid pattern"));
static NO_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:nil pointer evaluating [^\n]*\.|can't evaluate field )(\w+)").expect("a valid pattern"));

/// `None` also if the error is about another chart.
pub fn reliance(chart: &Path, error: &str) -> Option<Reliance> {
    let is_its_own = PLACE.captures(error)?.name("chart")?.as_str() == read_chart(chart).ok()?.name;
    is_its_own.then(|| explain(&Library::of_chart(chart), error))?
}

fn explain(library: &Library, error: &str) -> Option<Reliance> {
    let (mut flow, raised) = (Flow::new(library), RAISED.captures(error));
    let field = NO_FIELD.captures(error).and_then(|found| found.get(1)).filter(|_| raised.is_none()).map(|name| name.as_str());
    let places: Vec<_> = PLACE.captures_iter(error).take(if raised.is_some() { 1 } else { usize::MAX }).collect();
    let (mut caller, mut guard): (Option<(Call, usize)>, _) = (None, None);
    for (index, place) in places.iter().enumerate() {
        let (file, at) = (place.name("file")?.as_str(), (place["line"].parse().ok()?, place["column"].parse().ok()?));
        let (field, outer) = (field.filter(|_| index + 1 == places.len()), caller.as_ref().map(|(call, _)| call));
        // The text of a `tpl` is in no file.
        let Some(found) = call_at(&mut flow, file, at, field, outer) else { return guard };
        guard = foremost([guard, found.0.guard.clone()]);
        caller = Some(found);
    }
    let (call, term) = caller?;
    let own = match (call.function(), raised) {
        (_, Some(words)) if call.is_include() => raised_within(&mut flow, &call, &words[1]),
        _ if field.is_some() => call.values[term].member("").any(),
        ("fail" | "required", Some(_)) => tested_by(&call),
        ("include" | "template" | "tpl", _) => None,
        _ => foremost(call.values.iter().map(Taint::any)),
    };
    foremost([own, guard])
}

/// The innermost call at a line and column, and which of its terms is there.
/// For a missing `field` of `(f a).field`, Go points at `a`, so the term must also read that field.
fn call_at<'a>(
    flow: &mut Flow<'a>,
    file: &'a str,
    (line, column): (usize, usize),
    field: Option<&str>,
    caller: Option<&Call>,
) -> Option<(Call<'a>, usize)> {
    flow.library.in_file(file).find_map(|template| {
        let caller = caller.filter(|call| flow.callee(call).is_some_and(|helper| std::ptr::eq(helper, template)));
        let offset = template.offset(line, column);
        // Inner calls are made first.
        flow.calls(template, caller.map(Call::last_value).unwrap_or_default()).into_iter().find_map(|call| {
            let term =
                call.terms.iter().position(|term| term.span.contains(&offset) && field.is_none_or(|field| term.reads(field)))?;
            Some((call, term))
        })
    })
}

/// What `required` looks at. The words of a complaint do not decide whether it is made.
fn tested_by(call: &Call) -> Option<Reliance> {
    call.last_value().member("").any().filter(|_| call.function() == "required")
}

/// Finds the `fail` or `required` by its words. If several could have said them, all must rely on a feature.
fn raised_within<'a>(flow: &mut Flow<'a>, include: &Call<'a>, words: &str) -> Option<Reliance> {
    let mut pending = vec![(flow.callee(include)?, include.last_value(), None)];
    let (mut seen, mut likely, mut possible) = (BTreeSet::new(), Vec::new(), Vec::new());
    while let Some((helper, dot, outer)) = pending.pop() {
        if !seen.insert((std::ptr::from_ref::<Template>(helper), dot.clone(), outer.clone())) {
            continue;
        }
        for call in flow.calls(helper, dot) {
            let guard = foremost([call.guard.clone(), outer.clone()]);
            pending.extend(flow.callee(&call).map(|inner| (inner, call.last_value(), guard.clone())));
            match (call.function(), says(&call, words)) {
                ("fail" | "required", Some(true)) => likely.push(foremost([tested_by(&call), guard])),
                ("fail" | "required", None) => possible.push(foremost([tested_by(&call), guard])),
                ("tpl", _) => possible.push(guard),
                _ => {}
            }
        }
    }
    let suspects = if likely.is_empty() { possible } else { likely };
    suspects.iter().all(Option::is_some).then(|| foremost(suspects))?
}

/// Whether the call's first argument gives these words. `None` if its text does not show.
fn says(call: &Call, words: &str) -> Option<bool> {
    let plain = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let message = call.terms.get(1)?;
    match message.inner() {
        [function, format, ..] if function.word() == "printf" => {
            let verbless = |part: &'_ str| plain(part.split_once(char::is_alphabetic).map_or(part, |(_, rest)| rest));
            let mut parts = format.quoted()?.split('%');
            let fixed: Vec<_> = parts.next().map(plain).into_iter().chain(parts.map(verbless)).collect();
            fixed.iter().any(|part| !part.is_empty()).then(|| fixed.iter().all(|part| plain(words).contains(part)))
        }
        _ => Some(plain(message.quoted()?) == plain(words)),
    }
}
