//! Checks a suite against its JSON Schema, so that all wrong keys and words are reported together.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::Json;
use crate::yaml::{self, Spanned};

/// YAML with the line of every key and item.
enum Located {
    Map(Vec<(Spanned<String>, Spanned<Located>)>),
    List(Vec<Spanned<Located>>),
    Word(String),
    Nothing,
}

pub fn check(origin: &str, text: &str, schema: &Value) -> Result<()> {
    let mut checker = Checker { root: schema, mistakes: Vec::new() };
    for document in yaml::parse_documents::<Spanned<Located>>(origin, text)? {
        checker.node(&document, schema);
    }
    let lines: Vec<_> = checker.mistakes.iter().map(|(line, mistake)| format!("{origin}:{line}: {mistake}")).collect();
    if lines.is_empty() { Ok(()) } else { Err(Error::input(lines.join("\n"))) }
}

struct Checker<'a> {
    root: &'a Value,
    mistakes: Vec<(u64, String)>,
}

impl<'a> Checker<'a> {
    /// The schemas that a value may satisfy, with references and alternatives flattened.
    fn alternatives(&self, schema: &'a Value) -> Vec<&'a Value> {
        let nested: Vec<_> = schema.list("/anyOf").iter().chain(schema.list("/oneOf")).collect();
        match schema["$ref"].as_str() {
            Some(reference) => self.alternatives(self.root.at(reference.trim_start_matches('#'))),
            None if nested.is_empty() => vec![schema],
            None => nested.into_iter().flat_map(|alternative| self.alternatives(alternative)).collect(),
        }
    }

    fn node(&mut self, node: &Spanned<Located>, schema: &'a Value) {
        let line = node.referenced.line();
        let options = self.alternatives(schema);
        if options.iter().any(|option| !option.has("/type")) {
            return;
        }
        let allows = |kind: &str| {
            options.iter().any(|option| option["type"] == kind || option.texts("/type").any(|listed| listed == kind))
        };
        match &node.value {
            Located::Map(entries) if allows("object") => self.map(line, entries, &options),
            Located::List(items) if allows("array") => items.iter().for_each(|item| self.node(item, &options[0]["items"])),
            Located::Word(word) if ["string", "integer", "boolean"].into_iter().any(allows) => {
                let words: Vec<_> =
                    options.iter().flat_map(|option| option.texts("/enum").chain(option["const"].as_str())).collect();
                if !words.is_empty() && !words.contains(&word.as_str()) {
                    self.mistakes.push((line, format!("unknown word `{word}`; {}", suggestion(word, &words))));
                }
            }
            Located::Nothing => {}
            _ if allows("array") => self.mistakes.push((line, "expected a list, such as [a, b]".into())),
            _ if allows("object") => self.mistakes.push((line, "expected keys with values".into())),
            Located::Map(entries) if entries.iter().any(|(key, _)| key.value == "kind") => {
                self.mistakes.push((line, "expected a single value; put an inline manifest in quotes, as '{kind: ...}'".into()))
            }
            _ => self.mistakes.push((line, "expected a single value".into())),
        }
    }

    fn map(&mut self, line: u64, entries: &[(Spanned<String>, Spanned<Located>)], options: &[&'a Value]) {
        let properties: Vec<_> = options.iter().flat_map(|option| option.entries("/properties")).collect();
        let names: Vec<_> = properties.iter().map(|(name, _)| name.as_str()).collect();
        let before = self.mistakes.len();
        for (key, value) in entries {
            match properties.iter().find(|(name, _)| **name == key.value) {
                Some((_, schema)) => self.node(value, schema),
                None => self
                    .mistakes
                    .push((key.referenced.line(), format!("unknown key `{}`; {}", key.value, suggestion(&key.value, &names)))),
            }
        }
        // A misspelt key is also a missing one, and is reported once.
        if let ([only], true) = (options, self.mistakes.len() == before) {
            let missing = only.texts("/required").filter(|name| entries.iter().all(|(key, _)| key.value != *name));
            self.mistakes.extend(missing.map(|name| (line, format!("the key `{name}` is missing"))));
        }
    }
}

fn suggestion(wrong: &str, right: &[&str]) -> String {
    let likeness = |word: &&&str| strsim::jaro_winkler(&wrong.to_lowercase(), &word.to_lowercase());
    let nearest = right.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest.map(|word| format!("the nearest is `{word}`")).unwrap_or_default()
}

impl<'de> Deserialize<'de> for Located {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LocatedVisitor)
    }
}

struct LocatedVisitor;

macro_rules! words {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Located, E> {
            Ok(Located::Word(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for LocatedVisitor {
    type Value = Located;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("any YAML")
    }

    words!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Located, E> {
        Ok(Located::Nothing)
    }

    fn visit_none<E>(self) -> Result<Located, E> {
        Ok(Located::Nothing)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Located, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Located::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Located, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Located::Map)
    }
}
