//! The Sprig functions that policies commonly use. A template that calls another is not judged.
//!
//! The engine's own set lacks `semver` and `split`, and has a `merge` and a `set` that answer differently from Sprig's.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use gtmpl_ng::{Func, Value};
use regex::Regex;
use semver::{Version, VersionReq};
use serde_json::json;

use super::in_scope;
use super::value::{
    Outcome, as_integer, error, exactly, from_json, integer, is_empty, is_missing, list, map, structure, text, texts, to_json,
};
use crate::model::acm::unsupported;

/// The most spaces or numbers that one call may make.
const LONGEST: i64 = 10_000;

pub const FUNCTIONS: &[(&str, Func)] = &[
    ("base64enc", encode),
    ("b64enc", encode),
    ("base64dec", decode),
    ("b64dec", decode),
    ("toInt", to_integer),
    ("int", to_integer),
    ("int64", to_integer),
    ("atoi", |all| texts(all).map(|[text]| text.parse::<i64>().unwrap_or_default().into())),
    ("toBool", |all| texts(all).map(|[text]| is_true(text).into())),
    ("toString", |all| exactly(all).map(|[value]| if is_missing(value) { "<nil>".into() } else { value.to_string().into() })),
    ("toJson", write_json),
    ("toJSON", write_json),
    ("mustToJson", write_json),
    ("toRawJson", write_raw_json),
    ("toRawJSON", write_raw_json),
    ("mustToRawJson", write_raw_json),
    ("fromJson", |all| read_json(all, false)),
    ("fromJSON", |all| read_json(all, false)),
    ("mustFromJson", |all| read_json(all, true)),
    ("toYaml", write_yaml),
    ("toYAML", write_yaml),
    ("fromYaml", read_yaml),
    ("fromYAML", read_yaml),
    ("lower", |all| texts(all).map(|[text]| text.to_lowercase().into())),
    ("upper", |all| texts(all).map(|[text]| text.to_uppercase().into())),
    ("trim", |all| texts(all).map(|[text]| text.trim().into())),
    ("trimAll", |all| texts(all).map(|[cut, text]| text.trim_matches(|c| cut.contains(c)).into())),
    ("trimPrefix", |all| texts(all).map(|[prefix, text]| text.strip_prefix(prefix).unwrap_or(text).into())),
    ("trimSuffix", |all| texts(all).map(|[suffix, text]| text.strip_suffix(suffix).unwrap_or(text).into())),
    ("contains", |all| texts(all).map(|[part, text]| text.contains(part).into())),
    ("hasPrefix", |all| texts(all).map(|[prefix, text]| text.starts_with(prefix).into())),
    ("hasSuffix", |all| texts(all).map(|[suffix, text]| text.ends_with(suffix).into())),
    ("replace", |all| texts(all).map(|[old, new, text]| text.replace(old, new).into())),
    ("cat", |all| Ok(joined(all, " ", |text| text))),
    ("quote", |all| Ok(joined(all, " ", |text| json!(text).to_string()))),
    ("squote", |all| Ok(joined(all, " ", |text| format!("'{text}'")))),
    ("nindent", |all| exactly(all).and_then(|[width, lines]| Ok(on_new_line(integer(width)?, text(lines)?)?.into()))),
    ("trunc", truncate),
    ("substr", |all| {
        let [start, end, whole] = exactly(all)?;
        cut(text(whole)?, integer(start)?.max(0), Some(integer(end)?).filter(|end| *end >= 0).unwrap_or(i64::MAX))
    }),
    ("splitList", |all| texts(all).map(|[separator, text]| parts(text, separator, usize::MAX).into())),
    ("split", |all| texts(all).map(|[separator, text]| numbered(parts(text, separator, usize::MAX)))),
    ("splitn", |all| {
        let [separator, count, whole] = exactly(all)?;
        Ok(numbered(parts(text(whole)?, text(separator)?, integer(count)?.try_into().unwrap_or(usize::MAX))))
    }),
    ("join", |all| {
        let [separator, items] = exactly(all)?;
        Ok(joined(list(items).unwrap_or(std::slice::from_ref(items)), text(separator)?, |text| text))
    }),
    ("regexMatch", |all| texts(all).and_then(|[pattern, text]| Ok(regex(pattern)?.is_match(text).into()))),
    ("regexFind", |all| {
        texts(all).and_then(|[pattern, text]| Ok(regex(pattern)?.find(text).map_or("", |it| it.as_str()).into()))
    }),
    ("regexReplaceAll", |all| texts(all).and_then(|[pattern, text, new]| Ok(regex(pattern)?.replace_all(text, new).into()))),
    ("default", |all| match all {
        [_, given, ..] if !is_empty(given) => Ok(given.clone()),
        [fallback, ..] => Ok(fallback.clone()),
        [] => error("default needs an argument"),
    }),
    ("empty", |all| exactly(all).map(|[value]| is_empty(value).into())),
    ("coalesce", |all| Ok(all.iter().find(|value| !is_empty(value)).cloned().into())),
    ("ternary", |all| match exactly(all)? {
        [yes, no, Value::Bool(truth)] => Ok(if *truth { yes } else { no }.clone()),
        _ => error("invalid value; expected bool"),
    }),
    ("fail", |all| texts(all).and_then(|[message]| error(message))),
    ("add", |all| Ok(all.iter().map(as_integer).fold(0, i64::wrapping_add).into())),
    ("mul", |all| Ok(all.iter().map(as_integer).fold(1, i64::wrapping_mul).into())),
    ("max", |all| Ok(all.iter().map(as_integer).max().into())),
    ("min", |all| Ok(all.iter().map(as_integer).min().into())),
    ("add1", |all| exactly(all).map(|[number]| as_integer(number).wrapping_add(1).into())),
    ("sub", |all| arithmetic(all, i64::checked_sub)),
    ("div", |all| arithmetic(all, i64::checked_div)),
    ("mod", |all| arithmetic(all, i64::checked_rem)),
    ("until", |all| {
        let count = integer(&exactly::<1>(all)?[0])?;
        Ok((0..within_limit(count.saturating_abs())?).map(|step| step * count.signum()).collect::<Vec<_>>().into())
    }),
    ("list", |all| Ok(Value::Array(all.into()))),
    ("first", |all| exactly(all).and_then(|[items]| Ok(list(items)?.first().cloned().into()))),
    ("last", |all| exactly(all).and_then(|[items]| Ok(list(items)?.last().cloned().into()))),
    ("has", |all| exactly(all).and_then(|[item, items]| Ok((!is_missing(items) && list(items)?.contains(item)).into()))),
    ("append", |all| exactly(all).and_then(|[items, item]| Ok([list(items)?, std::slice::from_ref(item)].concat().into()))),
    ("prepend", |all| exactly(all).and_then(|[items, item]| Ok([std::slice::from_ref(item), list(items)?].concat().into()))),
    ("concat", |all| Ok(all.iter().map(list).collect::<Outcome<Vec<_>>>()?.concat().into())),
    ("sortAlpha", |all| {
        let mut words: Vec<_> = list(&exactly::<1>(all)?[0])?.iter().map(Value::to_string).collect();
        words.sort();
        Ok(words.into())
    }),
    ("dict", |all| {
        Ok(Value::Map(all.chunks(2).map(|pair| (pair[0].to_string(), pair.get(1).cloned().unwrap_or("".into()))).collect()))
    }),
    ("get", |all| exactly(all).and_then(|[fields, key]| Ok(map(fields)?.remove(text(key)?).unwrap_or("".into())))),
    ("hasKey", |all| exactly(all).and_then(|[fields, key]| Ok(map(fields)?.contains_key(text(key)?).into()))),
    ("dig", dig),
    ("semver", |all| {
        let Version { major, minor, patch, pre, build } = version(texts::<1>(all)?[0])?;
        let (pre, build) = (pre.as_str(), build.as_str());
        Ok(structure(
            &json!({"Major": major, "Minor": minor, "Patch": patch, "Prerelease": pre, "Metadata": build, "Original": to_json(&all[0])}),
        ))
    }),
    ("semverCompare", compare_versions),
];

/// As Go's `ParseBool`.
pub fn is_true(text: &str) -> bool {
    ["1", "t", "T", "true", "True", "TRUE"].contains(&text)
}

pub fn on_new_line(width: i64, lines: &str) -> Outcome<String> {
    let Ok(width) = within_limit(width)?.try_into() else { return error("the indentation is negative") };
    let gap = format!("\n{}", " ".repeat(width));
    Ok(format!("{gap}{}", lines.replace('\n', &gap)))
}

fn beyond_model<T>(what: &str) -> Outcome<T> {
    in_scope(|_| unsupported(what))
}

fn within_limit(count: i64) -> Outcome<i64> {
    if count <= LONGEST { Ok(count) } else { beyond_model("a template of this size") }
}

fn encode(all: &[Value]) -> Outcome {
    texts(all).map(|[text]| BASE64_STANDARD.encode(text).into())
}

/// Go's hands back the error's text as the result.
fn decode(all: &[Value]) -> Outcome {
    match BASE64_STANDARD.decode(texts::<1>(all)?[0].replace(['\r', '\n'], "")) {
        Ok(bytes) => String::from_utf8(bytes).map(Value::from).or_else(|_| beyond_model("binary data in a template")),
        Err(_) => Ok("illegal base64 data".into()),
    }
}

fn to_integer(all: &[Value]) -> Outcome {
    exactly(all).map(|[value]| as_integer(value).into())
}

fn arithmetic(all: &[Value], operation: fn(i64, i64) -> Option<i64>) -> Outcome {
    let [left, right] = exactly(all)?;
    operation(as_integer(left), as_integer(right))
        .map_or_else(|| error("division by zero, or overflow"), |result| Ok(result.into()))
}

fn write_raw_json(all: &[Value]) -> Outcome {
    exactly(all).map(|[value]| to_json(value).to_string().into())
}

fn write_json(all: &[Value]) -> Outcome {
    Ok(text(&write_raw_json(all)?)?.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026").into())
}

fn read_json(all: &[Value], must: bool) -> Outcome {
    match serde_json::from_str(texts::<1>(all)?[0]) {
        Err(refusal) if must => error(refusal.to_string()),
        read => Ok(from_json(&read.unwrap_or_default())),
    }
}

fn write_yaml(all: &[Value]) -> Outcome {
    exactly(all).map(|[value]| super::text::to_yaml(&to_json(value)).trim_end_matches('\n').into())
}

fn read_yaml(all: &[Value]) -> Outcome {
    super::read(texts::<1>(all)?[0]).map(|json| from_json(&json)).or_else(error)
}

fn joined(items: &[Value], separator: &str, dress: fn(String) -> String) -> Value {
    items.iter().filter(|item| !is_missing(item)).map(|item| dress(item.to_string())).collect::<Vec<_>>().join(separator).into()
}

fn parts<'a>(text: &'a str, separator: &str, count: usize) -> Vec<&'a str> {
    if separator.is_empty() { text.split_inclusive(|_| true).collect() } else { text.splitn(count, separator).collect() }
}

fn numbered(parts: Vec<&str>) -> Value {
    parts.into_iter().enumerate().map(|(index, part)| (format!("_{index}"), part)).collect::<HashMap<_, _>>().into()
}

fn cut(text: &str, start: i64, end: i64) -> Outcome {
    let part = text.as_bytes().get(start as usize..(end as usize).min(text.len()));
    part.map_or_else(|| error("slice bounds out of range"), |bytes| Ok(String::from_utf8_lossy(bytes).into()))
}

fn truncate(all: &[Value]) -> Outcome {
    let [count, whole] = exactly(all)?;
    match (integer(count)?, text(whole)?) {
        (count @ ..0, whole) => cut(whole, (whole.len() as i64 + count).max(0), i64::MAX),
        (count, whole) => cut(whole, 0, count),
    }
}

/// Go's dialect accepts a little more.
fn regex(pattern: &str) -> Outcome<Regex> {
    Regex::new(pattern).or_else(|_| beyond_model("a template's regular expression"))
}

fn dig(all: &[Value]) -> Outcome {
    let [keys @ .., fallback, fields] = all else { return error("dig needs a key, a default and a map") };
    let mut found = fields.clone();
    for key in keys {
        match map(&found)?.remove(text(key)?) {
            Some(inner) => found = inner,
            None => return Ok(fallback.clone()),
        }
    }
    Ok(found)
}

/// Sprig also takes `v4.20`.
fn version(text: &str) -> Outcome<Version> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let zeros = ".0".repeat(2_usize.saturating_sub(numbers.matches('.').count()));
    Version::parse(&format!("{numbers}{zeros}{rest}")).or_else(|_| error("invalid semantic version"))
}

fn compare_versions(all: &[Value]) -> Outcome {
    let [constraint, given] = texts(all)?;
    let given = version(given)?;
    if !given.pre.is_empty() {
        return beyond_model("semverCompare of a pre-release");
    }
    let mut holds = false;
    for alternative in constraint.split("||") {
        let term = regex(r"(!=|[<>]=?|[=~^]|)\s*v?([\dxX*][^\s,]*)")?;
        if term.replace_all(alternative, "").contains(|c: char| c != ',' && !c.is_whitespace()) {
            return beyond_model("this constraint of semverCompare");
        }
        let mut all_hold = true;
        for found in term.captures_iter(alternative) {
            // A bare version means `^` to Cargo's rules, and `=` to Sprig's.
            let operator = if ["", "!="].contains(&&found[1]) { "=" } else { &found[1] };
            let range = VersionReq::parse(&format!("{operator}{}", &found[2]))
                .or_else(|_| beyond_model("this constraint of semverCompare"))?;
            all_hold &= range.matches(&given) != (&found[1] == "!=");
        }
        holds |= all_hold;
    }
    Ok(holds.into())
}
