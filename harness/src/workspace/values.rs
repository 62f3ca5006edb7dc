//! Helm values, as files and as `--set` pairs, and which keys they set.

use std::path::Path;

use serde_json::Value;

use crate::error::Result;
use crate::files;

/// The documents of a values file, each as written. Helm 3 would drop all but the first without a word.
pub fn read_values(path: &Path) -> Result<Vec<String>> {
    let mut documents = vec![String::new()];
    for line in files::read_input(path)?.split_inclusive('\n') {
        match documents.last_mut() {
            Some(document) if line.split_whitespace().next() != Some("---") || !line.starts_with('-') => document.push_str(line),
            _ => documents.push(line.into()),
        }
    }
    let has_content =
        |line: &str| !matches!(line.split('#').next().unwrap_or(line).trim(), "" | "---" | "...") && !line.starts_with('%');
    Ok(documents.into_iter().filter(|document| document.lines().any(has_content)).collect())
}

/// Splits `a=1,b=2` as Helm does: at commas that are neither escaped nor in a list. Only a value's first brace opens one.
pub fn split_set(text: &str) -> Vec<String> {
    let (mut pairs, mut pair, mut in_list, mut escaped) = (Vec::new(), String::new(), false, false);
    for character in text.chars() {
        match character {
            _ if escaped => {}
            '{' if pair.split_once('=').is_some_and(|(_, value)| value.is_empty()) => in_list = true,
            '}' => in_list = false,
            ',' if !in_list => {
                pairs.push(std::mem::take(&mut pair));
                continue;
            }
            _ => {}
        }
        pair.push(character);
        escaped = character == '\\' && !escaped;
    }
    pairs.extend((!pair.is_empty() || pairs.is_empty()).then_some(pair));
    pairs
}

/// The keys from the top of the values down to one value. A list's item counts as the key `[N]`.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyPath(Vec<String>);

impl KeyPath {
    /// From the name in a `--set` pair.
    pub fn parse(name: &str) -> Self {
        let (mut keys, mut key, mut characters) = (Vec::new(), String::new(), name.chars());
        while let Some(character) = characters.next() {
            match character {
                '\\' => key.extend(characters.next()),
                '.' => keys.push(std::mem::take(&mut key)),
                '[' => keys.push(std::mem::replace(&mut key, "[".into())),
                _ => key.push(character),
            }
        }
        keys.push(key);
        Self(keys)
    }

    /// All that a document sets. Helm merges maps, and replaces anything else whole.
    pub fn leaves(values: &Value) -> Vec<(Self, &Value)> {
        let mut found = Vec::new();
        for (key, value) in values.as_object().into_iter().flatten() {
            let below = if value.is_object() { Self::leaves(value) } else { vec![(Self(Vec::new()), value)] };
            found.extend(below.into_iter().map(|(path, leaf)| (Self([vec![key.clone()], path.0].concat()), leaf)));
        }
        found
    }

    /// Whether setting one changes the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0) || other.0.starts_with(&self.0)
    }

    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }
}

impl std::fmt::Display for KeyPath {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0.join(".").replace(".[", "["))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn set_splits_only_at_bare_commas() {
        assert_eq!(split_set(r"a=1,b={x,y},c=p\,q,d=x{,e=2,"), ["a=1", "b={x,y}", r"c=p\,q", "d=x{", "e=2"]);
    }

    #[test]
    fn keys_overlap_when_one_lies_within_the_other() {
        let values = serde_json::json!({"a": {"b.c": 1, "list": [1]}});
        let touched = |name| KeyPath::leaves(&values).iter().any(|(path, _)| path.overlaps(&KeyPath::parse(name)));
        assert_eq!(["a", r"a.b\.c", "a.list[0].x", "a.b", "ab"].map(touched), [true, true, true, false, false]);
    }
}
