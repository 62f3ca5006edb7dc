//! The engine's values: to and from JSON, and as functions' arguments with Go's strict types.

use std::collections::HashMap;

use gtmpl_ng::{FuncError, Value};
use serde_json::{Value as Json, json};

pub type Outcome<T = Value> = Result<T, FuncError>;

pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(truth) => (*truth).into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => Value::Array(items.iter().map(from_json).collect()),
        Json::Object(fields) => Value::Map(fields.iter().map(|(key, value)| (key.clone(), from_json(value))).collect()),
    }
}

/// Unlike a map, a Go struct makes an unknown field an error.
pub fn structure(json: &Json) -> Value {
    match from_json(json) {
        Value::Map(fields) => Value::Object(fields),
        other => other,
    }
}

/// With keys in order, as Go writes them.
pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(truth) => json!(truth),
        Value::String(text) => json!(text),
        Value::Number(number) => number.as_i64().map_or_else(|| json!(number.as_f64()), Json::from),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Map(fields) | Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            fields.into_iter().map(|(key, value)| (key, to_json(value))).collect()
        }
        Value::Nil | Value::NoValue | Value::Function(_) => Json::Null,
    }
}

pub fn error<T>(message: impl Into<String>) -> Outcome<T> {
    Err(FuncError::Generic(message.into()))
}

pub fn exactly<const N: usize>(arguments: &[Value]) -> Outcome<&[Value; N]> {
    arguments.try_into().or_else(|_| error(format!("wrong number of arguments: want {N}, got {}", arguments.len())))
}

pub fn texts<const N: usize>(arguments: &[Value]) -> Outcome<[&str; N]> {
    let mut texts = [""; N];
    for (slot, argument) in texts.iter_mut().zip(exactly::<N>(arguments)?) {
        *slot = text(argument)?;
    }
    Ok(texts)
}

pub fn text(value: &Value) -> Outcome<&str> {
    if let Value::String(text) = value { Ok(text) } else { error("invalid value; expected string") }
}

pub fn integer(value: &Value) -> Outcome<i64> {
    to_json(value).as_i64().map_or_else(|| error("invalid value; expected int"), Ok)
}

pub fn list(value: &Value) -> Outcome<&[Value]> {
    if let Value::Array(items) = value { Ok(items) } else { error("invalid value; expected a list") }
}

/// What is missing passes for an empty map.
pub fn map(value: &Value) -> Outcome<HashMap<String, Value>> {
    match value {
        Value::Map(fields) => Ok(fields.clone()),
        Value::Nil | Value::NoValue => Ok(HashMap::new()),
        _ => error("invalid value; expected a map"),
    }
}

pub fn is_missing(value: &Value) -> bool {
    matches!(value, Value::Nil | Value::NoValue)
}

pub fn is_empty(value: &Value) -> bool {
    [Json::Null, json!(false), json!(0), json!(""), json!([]), json!({})].contains(&to_json(value))
}

/// The loose conversion of `int` and `toInt`: what is not a number is 0.
pub fn as_integer(value: &Value) -> i64 {
    match value {
        Value::Number(number) => number.as_i64().unwrap_or_else(|| number.as_f64().unwrap_or_default() as i64),
        Value::String(text) => text.strip_suffix(".0").unwrap_or(text).parse().unwrap_or_default(),
        other => i64::from(*other == Value::Bool(true)),
    }
}
