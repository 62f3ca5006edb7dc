//! Enough of Go's template syntax to follow values. Helm has accepted the text, so nothing is validated.

use std::ops::Range;

/// Deeper parentheses are read as if they were not there.
const DEPTH: usize = 64;

pub enum Piece {
    /// Text that is more than white space.
    Text,
    Action(Pipeline),
    Open(Block, Pipeline),
    Else(Option<(Block, Pipeline)>),
    End,
    Define(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Block {
    If,
    /// `with` and `range`, which also set the dot.
    Scope,
}

#[derive(Default)]
pub struct Pipeline {
    /// The variables that take its value.
    pub variables: Vec<String>,
    /// `:=`, as opposed to `=`.
    pub declares: bool,
    pub commands: Vec<Vec<Term>>,
}

pub struct Term {
    /// In bytes of the file.
    pub span: Range<usize>,
    pub form: Form,
}

pub enum Form {
    /// A function, variable, field or number.
    Word(String),
    Quoted(String),
    /// Parentheses, and the fields after them.
    Group(Pipeline, String),
}

impl Term {
    pub fn word(&self) -> &str {
        if let Form::Word(word) = &self.form { word } else { "" }
    }

    pub fn quoted(&self) -> Option<&str> {
        if let Form::Quoted(text) = &self.form { Some(text) } else { None }
    }

    pub fn reads(&self, field: &str) -> bool {
        matches!(&self.form, Form::Word(path) | Form::Group(_, path) if path.split('.').skip(1).any(|name| name == field))
    }

    /// The terms of the first command in parentheses.
    pub fn inner(&self) -> &[Term] {
        if let Form::Group(pipeline, _) = &self.form { pipeline.commands.first().map_or(&[], Vec::as_slice) } else { &[] }
    }
}

pub fn parse(text: &str) -> Vec<Piece> {
    let (mut reader, mut pieces) = (Reader { text, at: 0 }, Vec::new());
    while !reader.rest().is_empty() {
        if !reader.through("{{").trim().is_empty() {
            pieces.push(Piece::Text);
        }
        reader.take("- ");
        pieces.extend(reader.action());
        reader.through("}}");
    }
    pieces
}

/// Each action with its place, braces included. A comment has no piece.
pub fn actions(text: &str) -> Vec<(Range<usize>, Option<Piece>)> {
    let (mut reader, mut found) = (Reader { text, at: 0 }, Vec::new());
    while let Some(start) = reader.rest().find("{{").map(|offset| reader.at + offset) {
        reader.through("{{");
        reader.take("- ");
        let piece = reader.action();
        reader.through("}}");
        found.push((start..reader.at, piece));
    }
    found
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// A space in `mark` stands for any white space.
    fn take(&mut self, mark: &str) -> bool {
        let after = self.rest().strip_prefix(mark.trim_end());
        let is_there = after.is_some_and(|after| !mark.ends_with(' ') || after.starts_with(char::is_whitespace));
        self.at += if is_there { mark.trim_end().len() } else { 0 };
        is_there
    }

    /// Returns what comes before `mark`, and goes past it.
    fn through(&mut self, mark: &str) -> &'a str {
        let (before, after) = self.rest().split_once(mark).unwrap_or((self.rest(), ""));
        self.at = self.text.len() - after.len();
        before
    }

    fn skip_space(&mut self) {
        self.at = self.text.len() - self.rest().trim_start().len();
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c: char| c.is_whitespace() || "()|,:=}\"`'".contains(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn action(&mut self) -> Option<Piece> {
        self.skip_space();
        if self.take("/*") {
            self.through("*/");
            return None;
        }
        let start = self.at;
        Some(match self.word() {
            "if" => Piece::Open(Block::If, self.pipeline(0)),
            "with" | "range" => Piece::Open(Block::Scope, self.pipeline(0)),
            "else" => Piece::Else(match self.action() {
                Some(Piece::Open(block, pipeline)) => Some((block, pipeline)),
                _ => None,
            }),
            "end" => Piece::End,
            "define" | "block" => Piece::Define(self.pipeline(0).commands.first()?.first()?.quoted()?.into()),
            _ => {
                self.at = start;
                Piece::Action(self.pipeline(0))
            }
        })
    }

    /// Up to the end of the action, or through the closing parenthesis.
    fn pipeline(&mut self, depth: usize) -> Pipeline {
        let (mut pipeline, mut terms) = (Pipeline::default(), Vec::<Term>::new());
        loop {
            self.skip_space();
            let (start, rest) = (self.at, self.rest());
            if rest.is_empty() || rest.starts_with("}}") || rest.starts_with("-}}") || depth > 0 && self.take(")") {
                pipeline.commands.extend((!terms.is_empty()).then_some(terms));
                return pipeline;
            } else if self.take(":=") || self.take("=") {
                pipeline.declares = rest.starts_with(':');
                pipeline.variables = terms.drain(..).map(|term| term.word().into()).collect();
            } else if self.take("|") {
                pipeline.commands.extend((!terms.is_empty()).then(|| std::mem::take(&mut terms)));
            } else if let Some(form) = self.form(depth) {
                terms.push(Term { span: start..self.at, form });
            } else {
                self.at += rest.chars().next().map_or(0, char::len_utf8);
            }
        }
    }

    /// `None`, with nothing taken, at punctuation.
    fn form(&mut self, depth: usize) -> Option<Form> {
        if depth < DEPTH && self.take("(") {
            Some(Form::Group(self.pipeline(depth + 1), self.word().into()))
        } else if self.take("`") {
            Some(Form::Quoted(self.through("`").into()))
        } else if let Some(quote) = self.rest().chars().next().filter(|first| "\"'".contains(*first)) {
            Some(Form::Quoted(self.quoted(quote)))
        } else {
            Some(self.word()).filter(|word| !word.is_empty()).map(|word| Form::Word(word.into()))
        }
    }

    fn quoted(&mut self, quote: char) -> String {
        let (mut characters, mut text) = (self.rest()[1..].chars(), String::new());
        while let Some(character) = characters.next().filter(|character| *character != quote) {
            text.extend(match character {
                '\\' => characters.next().map(|escaped| if "nrt".contains(escaped) { ' ' } else { escaped }),
                plain => Some(plain),
            });
        }
        self.at = self.text.len() - characters.as_str().len();
        text
    }
}
