//! What a namespace says about its pods: whether constraints apply, and the ids and the label set aside for it.

use serde_json::Value;

use super::constraint::IdRange;
use super::pod::annotation;
use crate::model::Json;

const UID_RANGE: &str = "openshift.io/sa.scc.uid-range";
const GROUPS: &str = "openshift.io/sa.scc.supplemental-groups";
const MCS: &str = "openshift.io/sa.scc.mcs";
const EXEMPT: [&str; 6] = ["default", "kube-system", "kube-public", "openshift", "openshift-infra", "openshift-node"];

/// Whether OpenShift admits the namespace's pods without a look at any constraint.
pub fn is_exempt(namespace: &Value) -> bool {
    let run_level = namespace["metadata"]["labels"]["openshift.io/run-level"].as_str();
    EXEMPT.contains(&namespace.text("/metadata/name")) || matches!(run_level, Some("0" | "1"))
}

/// The annotations that admission waits for. They may still be malformed.
pub fn awaited(namespace: &Value) -> Result<(), String> {
    [UID_RANGE, MCS].into_iter().try_for_each(|name| present(namespace, name).map(drop))
}

fn present<'a>(namespace: &'a Value, name: &str) -> Result<&'a str, String> {
    annotation(namespace, name).ok_or_else(|| format!("unable to find annotation {name}"))
}

fn filled<'a>(namespace: &'a Value, name: &str) -> Result<&'a str, String> {
    match present(namespace, name)? {
        "" => Err(format!("found annotation {name} but it was empty")),
        text => Ok(text),
    }
}

pub fn users(namespace: &Value) -> Result<IdRange, String> {
    block(filled(namespace, UID_RANGE)?)
}

pub fn level(namespace: &Value) -> Result<&str, String> {
    filled(namespace, MCS)
}

/// At least one range. The users' range stands in for an absent annotation.
pub fn groups(namespace: &Value) -> Result<Vec<IdRange>, String> {
    let name = namespace.text("/metadata/name");
    match annotation(namespace, GROUPS).or_else(|| annotation(namespace, UID_RANGE)) {
        None => Err(format!("unable to find supplemental group or uid annotation for namespace {name}")),
        Some("") => Err(format!("unable to find groups using {GROUPS} and {UID_RANGE} annotations")),
        Some(blocks) => blocks.split(',').map(block).collect(),
    }
}

/// `START/SIZE` or `START-END`, read as by Go's `Sscanf`: the errors are its own, and what follows is ignored.
fn block(text: &str) -> Result<IdRange, String> {
    let is_sized = text.contains('/');
    let (start, rest) = leading_number(text)?;
    let mismatch = if rest.is_empty() { "unexpected EOF" } else { "input does not match format" };
    let (second, _) = leading_number(rest.strip_prefix(if is_sized { '/' } else { '-' }).ok_or(mismatch)?)?;
    let end = if is_sized { start.wrapping_add(second).wrapping_sub(1) } else { second };
    Ok(IdRange { min: start.into(), max: end.into() })
}

fn leading_number(text: &str) -> Result<(u32, &str), String> {
    let text = text.trim_start_matches([' ', '\t']);
    let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
    match &text[..text.len() - rest.len()] {
        "" if rest.is_empty() => Err("unexpected EOF".into()),
        "" => Err("expected integer".into()),
        digits => digits.parse().map(|number| (number, rest)).map_err(|_| format!("unsigned integer overflow on token {digits}")),
    }
}
