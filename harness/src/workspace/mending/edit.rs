//! Writes one amendment into a file's text, and touches nothing else in it.

use std::ops::Range;

use serde_json::{Value, json};

use super::locate::candidates;
use super::outline::{Block, Entry, Map, Outline};
use crate::model::{Amendment, Key, Operation};

type Edit = (Range<usize>, String);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unplaced {
    #[error("no manifest there spells out its kind and name")]
    NoManifest,
    #[error("the change has no effect on what is rendered")]
    Idle,
    #[error("its `{0}` comes from values or from a helper")]
    Computed(String),
    #[error("its `{0}` is written in a way that cannot be edited safely")]
    Shape(String),
    #[error("the same lines also compute that value for {0}")]
    Shared(Key),
}

struct Editor<'a> {
    outline: Outline<'a>,
    amendment: &'a Amendment,
    line_end: &'a str,
    is_json: bool,
    /// Another object that the same manifest renders, and that needs no such change.
    bystander: Option<&'a Key>,
}

/// `misses` counts the likelier manifests on which a trial has shown it to have no effect. `is_alike` says whether a sibling is to
/// get the same change.
pub fn amended(text: &str, amendment: &Amendment, misses: usize, is_alike: impl Fn(&Key) -> bool) -> Result<String, Unplaced> {
    let outline = Outline::of(text);
    let document = candidates(&outline, &amendment.object, amendment.siblings.is_empty()).into_iter().nth(misses);
    let document = document.ok_or(if misses == 0 { Unplaced::NoManifest } else { Unplaced::Idle })?;
    let is_bystander =
        |other: &&Key| !is_alike(other) && candidates(&outline, other, false).first().is_some_and(|it| it.span == document.span);
    let editor = Editor {
        bystander: amendment.siblings.iter().find(is_bystander),
        is_json: document.indent.is_none() && document.entries.iter().all(|entry| text[entry.start..].starts_with('"')),
        line_end: if text[document.span.start..].split('\n').next().is_some_and(|line| line.ends_with('\r')) {
            "\r\n"
        } else {
            "\n"
        },
        outline,
        amendment,
    };
    let mut edits = editor.descend(&document, 0)?;
    edits.sort_by_key(|(span, _)| span.start);
    Ok(edits.into_iter().rev().fold(text.to_owned(), |mut text, (span, new)| {
        text.replace_range(span, &new);
        text
    }))
}

impl Editor<'_> {
    fn descend(&self, map: &Map, depth: usize) -> Result<Vec<Edit>, Unplaced> {
        let Amendment { path, rendered_depth, operation, .. } = self.amendment;
        let (key, is_rendered) = (&path[depth], depth < *rendered_depth);
        let (found, shape) = (map.named(key), || Unplaced::Shape(key.clone()));
        if found.is_empty() {
            return match is_rendered || *operation == Operation::Remove {
                true => self.around_helper(map, depth).map(|edit| vec![edit]).ok_or(Unplaced::Computed(key.clone())),
                false => Ok(vec![self.insert(map, depth)]),
            };
        }
        let is_missing = *rendered_depth < path.len() && *operation != Operation::Remove;
        let others = if is_missing { self.in_other_branches(map, &map.span, &found, depth).ok_or_else(shape)? } else { vec![] };
        let in_entry = |entry: &&Entry| match operation {
            _ if depth + 1 < path.len() => match self.outline.map_of(entry) {
                Some(inner) => self.descend(&inner, depth + 1),
                None => self.around_computed(entry, depth + 1).map(|edit| vec![edit]).ok_or_else(shape),
            },
            // It stands in a branch that was not taken, and is right for that.
            Operation::Set(_) if !others.is_empty() => Ok(Vec::new()),
            Operation::Set(value) => self.replace(entry, value).map(|edit| vec![edit]),
            Operation::Remove => self.remove(entry).map(|edit| vec![edit]).ok_or_else(shape),
            Operation::Add(item) => self.add(entry, item).map(|edit| vec![edit]).ok_or_else(shape),
        };
        // Of several, some stand in branches that were not taken, and need not have what the render had.
        let (edited, failed): (Vec<_>, Vec<_>) = found.iter().map(in_entry).partition(Result::is_ok);
        match failed.into_iter().next() {
            Some(failure) if edited.is_empty() && (is_rendered || others.is_empty()) => failure,
            _ => Ok(edited.into_iter().flatten().flatten().chain(others).collect()),
        }
    }

    /// The value of the path's key at `depth`, where there is none yet.
    fn new_value(&self, depth: usize) -> Value {
        let leaf = match &self.amendment.operation {
            Operation::Set(value) => json!(value),
            Operation::Add(item) => json!([item]),
            Operation::Remove => Value::Null,
        };
        self.amendment.path[depth + 1..].iter().rev().fold(leaf, |inner, key| json!({key: inner}))
    }

    fn flow(&self, value: &Value) -> String {
        let is_plain = |text: &str| {
            let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "/.=-_".contains(c));
            is_word && !["y", "n", "yes", "no", "on", "off", "true", "false", "null"].contains(&text.to_lowercase().as_str())
        };
        match value {
            Value::String(text) if is_plain(text) && !self.is_json => text.clone(),
            Value::Array(items) => format!("[{}]", items.iter().map(|item| self.flow(item)).collect::<Vec<_>>().join(", ")),
            Value::Object(fields) => {
                format!("{{{}}}", fields.iter().map(|(key, inner)| self.pair(key, inner)).collect::<Vec<_>>().join(", "))
            }
            other => other.to_string(),
        }
    }

    fn pair(&self, key: &str, value: &Value) -> String {
        format!("{}: {}", self.flow(&json!(key)), self.flow(value))
    }

    /// Whole lines.
    fn block(&self, value: &Value, indent: usize) -> String {
        let (margin, end) = (" ".repeat(indent), self.line_end);
        let entry = |(key, inner): (&String, &Value)| match inner.is_object() || inner.is_array() {
            true => format!("{margin}{key}:{end}{}", self.block(inner, indent + 2)),
            false => format!("{margin}{}{end}", self.pair(key, inner)),
        };
        match value {
            Value::Object(fields) => fields.iter().map(entry).collect(),
            Value::Array(items) => {
                items.iter().map(|item| format!("{margin}- {}", self.block(item, indent + 2).trim_start())).collect()
            }
            scalar => format!("{}{end}", self.flow(scalar)),
        }
    }

    /// Lines for the start of a line, or for the end of a file whose last line has no end.
    fn lines_at(&self, at: usize, lines: String) -> Edit {
        let is_line_start = self.outline.line_start(at) == at;
        (at..at, if is_line_start { lines } else { format!("{}{}", self.line_end, lines.trim_end()) })
    }

    /// Last in the brackets, unless an action there may print nothing.
    fn in_brackets(&self, inside: &Range<usize>, item: String) -> Edit {
        let text = &self.outline.text[inside.clone()];
        let end = inside.start + text.trim_end().len();
        match self.outline.byte_before(end) {
            _ if self.outline.has_control(inside) || text.contains(" #") => (inside.start..inside.start, format!("{item}, ")),
            Some(b'{' | b'[') => (end..end, item),
            Some(b',') => (end..end, format!(" {item}")),
            _ => (end..end, format!(", {item}")),
        }
    }

    /// In block style, after the plain lines that the map begins with, where no block or helper can capture it.
    fn insert(&self, map: &Map, depth: usize) -> Edit {
        let (key, value) = (&self.amendment.path[depth], self.new_value(depth));
        let Some(indent) = map.indent else { return self.in_brackets(&map.span, self.pair(key, &value)) };
        let mut at = map.span.start;
        for entry in &map.entries {
            let is_plain = self.outline.inner_indent(entry).is_none()
                && self.outline.lines(&entry.body).is_empty()
                && !self.outline.has_control(&(at..entry.body.start));
            if !is_plain || self.outline.line_start(entry.start) != at {
                break;
            }
            at = entry.body.start;
        }
        self.lines_at(at, self.block(&json!({key: value}), indent))
    }

    /// Gives the entry to each way through `span` that has none of `found`, with an `else` where one is lacking.
    fn in_other_branches(&self, map: &Map, span: &Range<usize>, found: &[&Entry], depth: usize) -> Option<Vec<Edit>> {
        let block_of = |entry: &Entry| {
            self.outline.blocks.iter().find(|block| span.contains(&block.span().start) && block.span().contains(&entry.start))
        };
        let Some(blocks) = found.iter().map(|entry| block_of(entry)).collect::<Option<Vec<&Block>>>() else {
            return Some(vec![]);
        };
        let block = blocks.first().filter(|first| blocks.iter().all(|block| block.span() == first.span()))?;
        let (key, value) = (&self.amendment.path[depth], self.new_value(depth));
        let entry = match (map.indent, self.outline.byte_before(block.span().start)) {
            (Some(indent), _) => self.block(&json!({key: value}), indent),
            (None, Some(b'{' | b',')) => format!(" {}, ", self.pair(key, &value)),
            (None, _) => format!(", {} ", self.pair(key, &value)),
        };
        let mut edits = Vec::new();
        for [before, after] in block.marks.array_windows() {
            let branch = before.end..after.start;
            let inside: Vec<_> = found.iter().copied().filter(|entry| branch.contains(&entry.start)).collect();
            match map.indent {
                _ if !inside.is_empty() => edits.extend(self.in_other_branches(map, &branch, &inside, depth)?),
                None => edits.push((before.end..before.end, entry.clone())),
                Some(_) if self.outline.is_alone(before) => {
                    edits.push(self.lines_at(self.outline.line_end(before.end), entry.clone()))
                }
                Some(_) => return None,
            }
        }
        let end = block.marks.last()?;
        match map.indent {
            _ if block.is_exhaustive => {}
            None => edits.push((end.start..end.start, format!("{{{{ else }}}}{entry}"))),
            Some(_) if self.outline.is_alone(end) => {
                let start = self.outline.line_start(end.start);
                let margin = &self.outline.text[start..end.start];
                edits.push((start..start, format!("{margin}{{{{- else }}}}{}{entry}", self.line_end)));
            }
            Some(_) => return None,
        }
        Some(edits)
    }

    fn replace(&self, entry: &Entry, value: &str) -> Result<Edit, Unplaced> {
        if entry.value.is_empty() || !self.outline.lines(&entry.body).is_empty() {
            return Err(Unplaced::Shape(entry.key.clone()));
        }
        match self.bystander.filter(|_| self.outline.has_actions(&entry.value)) {
            Some(other) => Err(Unplaced::Shared(other.clone())),
            None if self.outline.first_byte(&entry.value) == Some(b'\'') => Ok((entry.value.clone(), format!("'{value}'"))),
            None if self.outline.first_byte(&entry.value) == Some(b'"') => Ok((entry.value.clone(), json!(value).to_string())),
            None => Ok((entry.value.clone(), self.flow(&json!(value)))),
        }
    }

    fn remove(&self, entry: &Entry) -> Option<Edit> {
        let (text, own) = (self.outline.text, entry.start..entry.value.end);
        let span = match (entry.indent, text[own.end..].trim_start().strip_prefix(',')) {
            (Some(_), _) if self.outline.has_control(&(self.outline.line_start(own.start)..own.start)) => return None,
            (Some(_), _) if self.outline.has_control(&(own.end..entry.body.start)) => return None,
            (Some(_), _) => {
                let below = self.outline.lines(&entry.body);
                self.outline.line_start(own.start)..below.last().map_or(entry.body.start, |line| line.span.end)
            }
            (None, Some(rest)) => own.start..text.len() - rest.trim_start().len(),
            (None, None) => text[..own.start].trim_end().strip_suffix(',').map_or(own.start, str::len)..own.end,
        };
        Some((span, String::new()))
    }

    fn add(&self, entry: &Entry, item: &Value) -> Option<Edit> {
        match self.outline.first_byte(&entry.value) {
            Some(b'[') => Some(self.in_brackets(&self.outline.inside(entry.value.start)?, self.flow(item))),
            _ => Some(self.lines_at(entry.body.start, self.block(&json!([item]), self.outline.inner_indent(entry)?))),
        }
    }

    /// A pipeline that gives the map which `pipeline` prints, with the amendment made to its key at `depth`.
    fn corrected(&self, pipeline: &str, depth: usize) -> Option<String> {
        let [key] = &self.amendment.path[depth..] else { return None };
        match &self.amendment.operation {
            _ if self.bystander.is_some() => None,
            Operation::Set(value) => Some(format!("set ({pipeline} | fromYaml) {} {}", json!(key), json!(value))),
            Operation::Remove => Some(format!("omit ({pipeline} | fromYaml) {}", json!(key))),
            Operation::Add(_) => None,
        }
    }

    /// For a map that one action prints, as in `annotations: {{ toJson $all }}`.
    fn around_computed(&self, entry: &Entry, depth: usize) -> Option<Edit> {
        let corrected = self.corrected(self.outline.pipeline(&entry.value)?, depth)?;
        Some((entry.value.clone(), format!("{{{{ {corrected} | toJson }}}}")))
    }

    /// For a key that the one helper of a map prints. The helper itself may serve other manifests.
    fn around_helper(&self, map: &Map, depth: usize) -> Option<Edit> {
        let mut calls =
            self.outline.printing_lines(&map.span).into_iter().filter_map(|span| Some((self.outline.pipeline(&span)?, span)));
        let (pipeline, span) = calls.next().filter(|(pipeline, _)| pipeline.starts_with("include ") && calls.next().is_none())?;
        // Of nothing, `toYaml` prints `{}`, which cannot stand beside other keys.
        if self.amendment.operation == Operation::Remove && !map.entries.is_empty() {
            return None;
        }
        let call =
            pipeline.rsplit_once('|').filter(|(_, last)| last.contains("indent ")).map_or(pipeline, |(call, _)| call.trim_end());
        Some((span, format!("{{{{- {} | toYaml | nindent {} }}}}", self.corrected(call, depth)?, map.indent?)))
    }
}
