//! Where the keys and values of a YAML file are, even if it is a Go template and so not YAML yet.

use std::ops::Range;

use crate::workspace::templates::syntax::{Piece, actions};

/// Stands for each byte of an action that prints something.
const OUTPUT: u8 = 1;
/// And of one that does not.
const CONTROL: u8 = 2;

type Span = Range<usize>;

pub struct Outline<'a> {
    pub text: &'a str,
    /// The text with its actions blanked out, line ends in them included.
    mask: Vec<u8>,
    /// In the order of their openings.
    pub blocks: Vec<Block>,
}

/// From `if`, `with` or `range` to `end`.
pub struct Block {
    /// Its opening, each `else`, and its end.
    pub marks: Vec<Span>,
    /// Whether one of its branches is always taken.
    pub is_exhaustive: bool,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub start: usize,
    /// What follows the key on its line, or in flow style up to the comma.
    pub value: Span,
    /// In block style, the lines below it.
    pub body: Span,
    /// `None` in flow style.
    pub indent: Option<usize>,
}

#[derive(Clone)]
pub struct Map {
    /// In flow style, between the braces.
    pub span: Span,
    pub indent: Option<usize>,
    pub entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Line {
    pub span: Span,
    pub indent: usize,
    /// Where its YAML begins.
    pub content: usize,
}

impl Block {
    pub fn span(&self) -> Span {
        self.marks[0].start..self.marks[self.marks.len() - 1].end
    }
}

impl Map {
    pub fn named(&self, key: &str) -> Vec<&Entry> {
        self.entries.iter().filter(|entry| entry.key == key).collect()
    }
}

fn is_blank(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == CONTROL
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let (mut mask, mut blocks, mut open) = (text.as_bytes().to_vec(), Vec::new(), Vec::<Block>::new());
        if text.starts_with('\u{feff}') {
            mask[..3].fill(CONTROL);
        }
        for (span, piece) in actions(text) {
            let prints = matches!(&piece, Some(Piece::Action(pipeline)) if pipeline.variables.is_empty());
            mask[span.clone()].fill(if prints { OUTPUT } else { CONTROL });
            match (piece, open.last_mut()) {
                (Some(Piece::Open(..) | Piece::Define(_)), _) => open.push(Block { marks: vec![span], is_exhaustive: false }),
                (Some(Piece::Else(condition)), Some(block)) => {
                    block.marks.push(span);
                    block.is_exhaustive = condition.is_none();
                }
                (Some(Piece::End), Some(block)) => {
                    block.marks.push(span);
                    blocks.extend(open.pop());
                }
                _ => {}
            }
        }
        blocks.sort_by_key(|block: &Block| block.marks[0].start);
        Self { text, mask, blocks }
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.mask[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |index| index + 1)
    }

    /// Past the line's end.
    pub fn line_end(&self, at: usize) -> usize {
        self.mask[at..].iter().position(|byte| *byte == b'\n').map_or(self.mask.len(), |index| at + index + 1)
    }

    /// Whether nothing else stands on its line.
    pub fn is_alone(&self, span: &Span) -> bool {
        let around = [self.line_start(span.start)..span.start, span.end..self.line_end(span.end)];
        around.into_iter().all(|part| self.text[part].trim().is_empty())
    }

    pub fn has_actions(&self, span: &Span) -> bool {
        self.mask[span.clone()].iter().any(|byte| [OUTPUT, CONTROL].contains(byte))
    }

    pub fn has_control(&self, span: &Span) -> bool {
        self.mask[span.clone()].contains(&CONTROL)
    }

    /// What is between the braces, if the span is one action that prints.
    pub fn pipeline(&self, span: &Span) -> Option<&'a str> {
        let is_output = !span.is_empty() && self.mask[span.clone()].iter().all(|byte| *byte == OUTPUT);
        let inner = self.text[span.clone()].strip_prefix("{{")?.strip_suffix("}}").filter(|_| is_output)?;
        Some(inner.trim_start_matches("- ").trim_end_matches(" -").trim()).filter(|inner| !inner.contains("}}"))
    }

    pub fn first_byte(&self, span: &Span) -> Option<u8> {
        self.mask[span.clone()].first().copied()
    }

    /// The last byte of YAML before this place.
    pub fn byte_before(&self, at: usize) -> Option<u8> {
        self.mask[..at].iter().copied().rfind(|byte| !is_blank(*byte))
    }

    /// A scalar's literal parts, between which its actions may print anything.
    pub fn literal_parts(&self, span: &Span) -> Vec<String> {
        if self.has_control(span) {
            return vec![String::new(); 2];
        }
        let text = String::from_utf8_lossy(&self.mask[span.clone()]);
        text.trim_matches(['"', '\'']).split(char::from(OUTPUT)).map(Into::into).collect()
    }

    /// Those that give the YAML its shape: not a comment, and not only actions, whose indentation says nothing.
    pub fn lines(&self, span: &Span) -> Vec<Line> {
        let (mut lines, mut start) = (Vec::new(), span.start);
        while start < span.end {
            let end = self.line_end(start).min(span.end);
            let content = (start..end).find(|index| !is_blank(self.mask[*index]));
            let has_shape = |content: &usize| match self.mask[*content] {
                b'#' => false,
                OUTPUT => self.mask[*content..end].contains(&b':'),
                _ => true,
            };
            if let Some(content) = content.filter(has_shape) {
                let indent = self.mask[start..content].iter().filter(|byte| **byte == b' ').count();
                lines.push(Line { span: start..end, indent, content });
            }
            start = end;
        }
        lines
    }

    /// The actions that print, and have a line to themselves.
    pub fn printing_lines(&self, span: &Span) -> Vec<Span> {
        let starts = span.clone().filter(|at| self.mask[*at] == OUTPUT && (*at == 0 || self.mask[at - 1] != OUTPUT));
        let actions = starts.map(|start| start..(start..span.end).find(|at| self.mask[*at] != OUTPUT).unwrap_or(span.end));
        actions.filter(|action| self.is_alone(action)).collect()
    }

    /// The first byte that passes `is_end`, outside quotes and brackets. A comment counts as `#`.
    fn scan(&self, span: Span, is_end: impl Fn(usize) -> bool) -> usize {
        let (mut at, mut depth, mut is_start) = (span.start, 0, true);
        while at < span.end {
            let byte = self.mask[at];
            let is_comment = byte == b'#' && (at == 0 || self.mask[at - 1].is_ascii_whitespace());
            if depth == 0 && (is_comment || byte != b'#' && is_end(at)) {
                return at;
            }
            match byte {
                b'#' if is_comment => at = self.line_end(at) - 1,
                b'"' | b'\'' if is_start => {
                    at += 1;
                    while at < span.end && self.mask[at] != byte {
                        at += 1 + usize::from(byte == b'"' && self.mask[at] == b'\\');
                    }
                }
                b'{' | b'[' if is_start => depth += 1,
                b'}' | b']' if depth > 0 => depth -= 1,
                _ => {}
            }
            is_start = if is_blank(byte) { is_start } else { depth > 0 && b"{[,:".contains(&byte) };
            at += 1;
        }
        span.end
    }

    /// Without the space around it, or the marks of a block that goes on outside.
    fn trimmed(&self, mut span: Span) -> Span {
        let raw = span.clone();
        let whole: Vec<_> = self.blocks.iter().map(Block::span).filter(|it| raw.start <= it.start && it.end <= raw.end).collect();
        let is_spare = |at: usize| is_blank(self.mask[at]) && !whole.iter().any(|block| block.contains(&at));
        span.start = span.clone().find(|at| !is_spare(*at)).unwrap_or(span.end);
        span.end = span.clone().rfind(|at| !is_spare(*at)).map_or(span.start, |at| at + 1);
        span
    }

    /// The key that begins the span, and where its value does.
    fn key(&self, span: Span, is_flow: bool) -> Option<(String, usize)> {
        let is_quoted = matches!(self.mask[span.start], b'"' | b'\'');
        let is_parted = |at: usize| is_quoted || self.mask.get(at + 1).is_none_or(|next| is_blank(*next) || *next == OUTPUT);
        let colon = self.scan(span.clone(), |at| self.mask[at] == b':' && is_parted(at) || is_flow && self.mask[at] == b',');
        let key = String::from_utf8_lossy(&self.mask[span.start..colon]);
        (colon < span.end && self.mask[colon] == b':').then(|| (key.trim().trim_matches(['"', '\'']).into(), colon + 1))
    }

    fn block_map(&self, span: Span, indent: usize) -> Map {
        let mut lines = self.lines(&span);
        lines.retain(|line| line.indent <= indent && self.mask[line.content] != b'-');
        let entry = |(index, line): (usize, &Line)| {
            let (key, after) = self.key(line.content..line.span.end, false).filter(|_| line.indent == indent)?;
            let value = self.trimmed(after..self.scan(after..span.end, |at| self.mask[at] == b'\n'));
            let end = lines.get(index + 1).map_or(span.end, |next| next.span.start).max(value.end);
            let body = self.line_end(value.end.max(after) - 1).min(end)..end;
            Some(Entry { key, start: line.content, value, body, indent: Some(indent) })
        };
        Map { entries: lines.iter().enumerate().filter_map(entry).collect(), span, indent: Some(indent) }
    }

    /// What is between the bracket at `open` and its mate.
    pub fn inside(&self, open: usize) -> Option<Span> {
        let after = self.scan(open..self.mask.len(), |at| at > open);
        matches!(self.mask[after - 1], b'}' | b']').then(|| open + 1..after - 1).filter(|span| span.start <= span.end)
    }

    fn flow_map(&self, open: usize) -> Option<Map> {
        let (span, mut entries) = (self.inside(open)?, Vec::new());
        let mut at = span.start;
        while let Some(start) = (at..span.end).find(|index| !is_blank(self.mask[*index]) && self.mask[*index] != b',') {
            let key = self.key(start..span.end, true).filter(|_| self.mask[start] != b'#');
            let after = key.as_ref().map_or(start, |(_, after)| *after);
            let end = self.scan(after..span.end, |at| self.mask[at] == b',');
            at = if self.mask[start] == b'#' { self.line_end(start) } else { end.max(start + 1) };
            entries.extend(key.map(|(key, _)| Entry {
                key,
                start,
                value: self.trimmed(after..end),
                body: end..end,
                indent: None,
            }));
        }
        Some(Map { span, indent: None, entries })
    }

    /// The indentation of what is below an entry in block style. `None` if its value is on its own line.
    pub fn inner_indent(&self, entry: &Entry) -> Option<usize> {
        let (own, value) = (entry.indent?, &self.text[entry.value.clone()]);
        let printed = |text: &str| {
            let after = text.split_once("indent ")?.1;
            after[..after.find(|c: char| !c.is_ascii_digit())?].parse::<usize>().ok().filter(|indent| *indent > own)
        };
        if !(value.is_empty() || self.has_actions(&entry.value) && value.contains("nindent")) {
            return None;
        }
        let written = self.lines(&entry.body).first().map(|line| line.indent);
        Some(written.or(printed(value)).or(printed(&self.text[entry.body.clone()])).unwrap_or(own + 2))
    }

    /// `None` for a scalar, an alias, or what one action computes.
    pub fn map_of(&self, entry: &Entry) -> Option<Map> {
        match self.first_byte(&entry.value) {
            Some(b'{') => self.flow_map(entry.value.start),
            _ => self.inner_indent(entry).map(|indent| self.block_map(entry.body.clone(), indent)),
        }
    }

    /// The top of each manifest. Those in the branches of a block need no `---` between them.
    pub fn documents(&self) -> Vec<Map> {
        let lines = self.lines(&(0..self.mask.len()));
        let mut documents = Vec::new();
        for part in lines.split(|line| line.indent == 0 && self.text[line.content..].starts_with("---")) {
            let Some((first, last)) = part.first().zip(part.last()) else { continue };
            let indent = part.iter().map(|line| line.indent).min().unwrap_or_default();
            let in_flow_style = part.iter().filter(|line| line.indent == indent && self.mask[line.content] == b'{');
            documents.extend(in_flow_style.filter_map(|line| self.flow_map(line.content)));
            let end = lines.iter().find(|line| line.span.start >= last.span.end).map_or(self.mask.len(), |line| line.span.start);
            let all = self.block_map(first.span.start..end, indent);
            let mut current = Map { entries: Vec::new(), ..all.clone() };
            for entry in all.entries {
                let is_head = ["apiVersion", "kind", "metadata"].contains(&entry.key.as_str());
                if is_head && !current.named(&entry.key).is_empty() && !current.named("metadata").is_empty() {
                    let start = self.line_start(entry.start);
                    let next = Map { span: start..end, entries: Vec::new(), indent: Some(indent) };
                    current.span.end = start;
                    documents.push(std::mem::replace(&mut current, next));
                }
                current.entries.push(entry);
            }
            documents.push(current);
        }
        documents
    }
}
