//! How a policy compares and merges values: lists have no order, and a value equals its text.

use serde_json::Value;

use crate::model::Json;

/// Whether `live` says all that `wanted` does. It may say more, and leave out what is empty, as an API server does.
pub fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (_, Value::Null) => true,
        (Value::Object(_) | Value::Null, Value::Object(fields)) => fields.iter().all(|(key, value)| covers(&live[key], value)),
        (Value::Array(live), Value::Array(wanted)) => can_pair(live, wanted, covers),
        (Value::Null, _) => wanted == "" || wanted == false || wanted == 0 || wanted.as_array().is_some_and(Vec::is_empty),
        _ => is_same_scalar(live, wanted),
    }
}

pub fn is_equivalent(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().chain(theirs.keys()).all(|key| is_equivalent(&live[key], &wanted[key]))
        }
        (Value::Array(live), Value::Array(wanted)) => live.len() == wanted.len() && can_pair(live, wanted, is_equivalent),
        (Value::Null, Value::Array(wanted)) => wanted.is_empty(),
        _ => is_same_scalar(live, wanted),
    }
}

/// `wanted`, with all that only `live` has. List items merge if they have one name, or if the live one says it all.
pub fn merged(live: &Value, wanted: &Value) -> Value {
    match (live, wanted) {
        (Value::Object(_), Value::Null) => live.clone(),
        (Value::Object(fields), Value::Object(changes)) => {
            let mut fields = fields.clone();
            fields.extend(changes.iter().map(|(key, value)| (key.clone(), merged(&live[key], value))));
            fields.into()
        }
        (Value::Array(live), Value::Array(wanted)) => {
            let is_same_item = |live: &Value, wanted: &Value| {
                (!live.text("/name").is_empty() && live["name"] == wanted["name"]) || covers(live, wanted)
            };
            let mut items = wanted.clone();
            for (item, partner) in live.iter().zip(pairs(live, wanted, is_same_item)) {
                match partner {
                    Some(index) => items[index] = merged(item, &wanted[index]),
                    None => items.push(item.clone()),
                }
            }
            items.into()
        }
        _ => wanted.clone(),
    }
}

type Fits = fn(&Value, &Value) -> bool;

fn can_pair(live: &[Value], wanted: &[Value], fits: Fits) -> bool {
    pairs(live, wanted, fits).iter().flatten().count() == wanted.len()
}

/// For each live item, the wanted one that it answers. As many as can be are paired: were each to take the first that
/// fits, a list could grow with every write.
fn pairs(live: &[Value], wanted: &[Value], fits: Fits) -> Vec<Option<usize>> {
    fn seat(index: usize, choices: &[Vec<usize>], partners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
        let free = choices[index].iter().filter(|&&choice| partners[choice].is_none());
        let in_order: Vec<_> = free.chain(&choices[index]).copied().collect();
        in_order.into_iter().any(|choice| {
            let is_free = !std::mem::replace(&mut tried[choice], true)
                && partners[choice].is_none_or(|other| seat(other, choices, partners, tried));
            if is_free {
                partners[choice] = Some(index);
            }
            is_free
        })
    }
    let choices: Vec<Vec<_>> = wanted.iter().map(|item| (0..live.len()).filter(|&at| fits(&live[at], item)).collect()).collect();
    let mut partners = vec![None; live.len()];
    for index in 0..wanted.len() {
        seat(index, &choices, &mut partners, &mut vec![false; live.len()]);
    }
    partners
}

fn is_same_scalar(live: &Value, wanted: &Value) -> bool {
    let text = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    };
    let is_same_amount = |one: &str, other: &str| {
        quantity(one).zip(quantity(other)).is_some_and(|(one, other)| (one - other).abs() <= one.abs() * f64::EPSILON)
    };
    live == wanted || text(live).zip(text(wanted)).is_some_and(|(live, wanted)| live == wanted || is_same_amount(&live, &wanted))
}

/// The API server rewrites `0.5` as `500m`, and `1024Mi` as `1Gi`.
fn quantity(text: &str) -> Option<f64> {
    let (digits, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power = |suffixes: &[&str]| (0..).zip(suffixes).find_map(|(power, known)| (*known == suffix).then_some(power));
    let decimal = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|power| 1000_f64.powi(power - 3));
    let factor = decimal.or_else(|| power(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|power| 1024_f64.powi(power)))?;
    // A longer run of digits is an identifier, of which a float would lose the end.
    digits.parse::<f64>().ok().filter(|_| digits.len() <= 15).map(|number| number * factor)
}
