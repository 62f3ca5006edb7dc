//! The text that ACM hands to the template engine. Quoting and indentation decide what a result means.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::{Captures, Regex};
use serde_json::Value;

use crate::model::acm::Side;

/// Marks a value that travels encrypted from the hub. Base64 stands in for the cipher.
pub const PROTECTED: &str = "$ocm_encrypted:";
/// The hub's `indent` adds this to what it is asked for.
pub const HUB_INDENT: i64 = 8;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Laid out as by go-yaml: sorted keys, two spaces a level, and lists indented.
pub fn to_yaml(value: &Value) -> String {
    block(value, 0) + "\n"
}

/// Its first line goes without indentation.
fn block(value: &Value, depth: usize) -> String {
    let (next_line, deeper) = (format!("\n{}", " ".repeat(depth)), depth + 2);
    let is_nested = |value: &Value| value.as_object().map(|map| map.len()).or(value.as_array().map(Vec::len)).unwrap_or(0) > 0;
    match value {
        Value::Object(fields) if is_nested(value) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            let field = |(key, value): (&String, &Value)| {
                let gap = if is_nested(value) { format!("{next_line}  ") } else { " ".into() };
                let key = if key.contains('\n') { Value::from(key.as_str()).to_string() } else { scalar(key, deeper) };
                format!("{key}:{gap}{}", block(value, deeper))
            };
            fields.into_iter().map(field).collect::<Vec<_>>().join(&next_line)
        }
        Value::Array(items) if is_nested(value) => {
            items.iter().map(|item| format!("- {}", block(item, deeper))).collect::<Vec<_>>().join(&next_line)
        }
        Value::String(text) => scalar(text, depth.max(2)),
        _ => value.to_string(),
    }
}

fn scalar(text: &str, depth: usize) -> String {
    static OTHER_TYPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^(|~|null|true|false|y|n|yes|no|on|off|<<|[-+]?\.(inf|nan)|[-+.]?\d[\da-fxo_.:+-]*)$"));
    static NOT_PLAIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^([ #,\[\]{}&*!|>'"%@`]|[-?]( |$)|---|\.\.\.)|:( |$)| #| $"#));
    let is_lines = text.contains('\n');
    let is_unprintable = |c: char| c.is_control() && c != '\n' && !(c == '\t' && is_lines);
    if text.contains(is_unprintable) || OTHER_TYPE.is_match(text) || (is_lines && (text.contains(" \n") || text.ends_with(' '))) {
        Value::from(text).to_string()
    } else if is_lines {
        let hint = if text.starts_with([' ', '\n']) { "2" } else { "" };
        let (body, chomping) = match text.strip_suffix('\n') {
            None => (text, "-"),
            Some(body) if body.is_empty() || body.ends_with('\n') => (body, "+"),
            Some(body) => (body, ""),
        };
        let line = |line: &str| format!("\n{}{line}", " ".repeat(if line.is_empty() { 0 } else { depth }));
        format!("|{hint}{chomping}{}", body.split('\n').map(line).collect::<String>())
    } else if NOT_PLAIN.is_match(text) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        text.into()
    }
}

pub fn asks_for_encryption(source: &str) -> bool {
    static ASKS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\{\{hub-?\s*(fromSecret|copySecretData)\s|\|\s*protect\s*-?hub\}\}"));
    ASKS.is_match(source)
}

pub fn protect(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{PROTECTED}{}", BASE64_STANDARD.encode(text)) }
}

fn reveal(source: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{}([A-Za-z0-9+/=]+)", regex::escape(PROTECTED))));
    let plain =
        |found: &Captures| String::from_utf8_lossy(&BASE64_STANDARD.decode(&found[1]).unwrap_or_default()).replace('\n', "\\n");
    HIDDEN.replace_all(source, plain).into()
}

struct Rewrites {
    /// A value that is to be a number, a boolean or a map, with the quotes or block header that would keep it text.
    typed: Regex,
    /// An action that ends in `autoindent`, with the spaces before it.
    indented: Regex,
}

impl Rewrites {
    fn between(open: &str, close: &str) -> Self {
        let typing = r"(?:\|\s*to(?:Int|Bool|Literal)|copy(?:ConfigMap|Secret)Data)";
        Self {
            typed: pattern(&format!(r":\s+(?:[|>]-?\s+)?'?\s*({open}.*{typing}.*{close})\s*'?")),
            indented: pattern(&format!(r#"( *)(['"]?{open}.*\| *)autoindent( *-?{close})"#)),
        }
    }
}

pub fn prepare(source: &str, side: Side) -> String {
    static HUB: LazyLock<Rewrites> = LazyLock::new(|| Rewrites::between(r"\{\{hub", r"hub\}\}"));
    static SPOKE: LazyLock<Rewrites> = LazyLock::new(|| Rewrites::between(r"\{\{", r"\}\}"));
    let (rewrites, source, added) =
        if side == Side::Hub { (&HUB, source.into(), HUB_INDENT) } else { (&SPOKE, reveal(source), 0) };
    let source = rewrites.typed.replace_all(&source, ": $1");
    let indent = |found: &Captures| format!("{}{}indent {}{}", &found[1], &found[2], found[1].len() as i64 - added, &found[3]);
    let source = rewrites.indented.replace_all(&source, indent);
    if side == Side::Hub { with_plain_delimiters(&source) } else { source.into() }
}

/// The engine knows only `{{`, so the hub's actions get that, and the spoke's become text that prints itself.
fn with_plain_delimiters(source: &str) -> String {
    let quoted = |text: &str| text.replace('{', r#"{{"{"}}"#);
    let mut parts = source.split("{{hub");
    let first = quoted(parts.next().unwrap_or_default());
    parts.fold(first, |done, part| match part.split_once("hub}}") {
        Some((action, text)) => done + "{{" + action + "}}" + &quoted(text),
        // Left open, for the engine to refuse.
        None => done + "{{(" + part,
    })
}
