//! Finds the manifest that an object was rendered from, by the literal parts of its kind, name and namespace.

use super::outline::{Entry, Map, Outline};
use crate::model::Key;

/// How many characters of `actual` the best of these values spells out. `None` if none could have printed it.
fn fit(outline: &Outline, entries: &[&Entry], actual: &str) -> Option<usize> {
    let of_entry = |entry: &&Entry| {
        let parts = outline.literal_parts(&entry.value);
        let pattern = parts.iter().map(|part| regex::escape(part)).collect::<Vec<_>>().join(".*");
        let could_print = regex::Regex::new(&format!("^{pattern}$")).is_ok_and(|pattern| pattern.is_match(actual));
        could_print.then(|| parts.iter().map(String::len).sum::<usize>() + usize::from(parts.len() == 1))
    };
    entries.iter().filter_map(of_entry).max()
}

fn likeness(outline: &Outline, document: &Map, object: &Key) -> Option<[usize; 3]> {
    let metadata = outline.map_of(document.named("metadata").first()?)?;
    let namespace = match metadata.named("namespace") {
        written if written.is_empty() || object.namespace.is_empty() => 0,
        written => fit(outline, &written, &object.namespace)?,
    };
    let name = [metadata.named("name"), metadata.named("generateName")].concat();
    Some([fit(outline, &document.named("kind"), &object.kind)?, fit(outline, &name, &object.name)?, namespace])
}

/// Those that could be it, the likeliest first. If the file rendered no other of its kind, one outside every block must be it.
pub fn candidates(outline: &Outline, object: &Key, is_the_only: bool) -> Vec<Map> {
    let rate = |document: Map| {
        let kind = document.named("kind").first()?.value.clone();
        let is_sure = !outline.has_actions(&kind) && outline.blocks.iter().all(|block| !block.span().contains(&kind.start));
        Some(((is_the_only && is_sure, likeness(outline, &document, object)?), document))
    };
    let mut rated: Vec<_> = outline.documents().into_iter().filter_map(rate).collect();
    rated.sort_by_key(|(rating, _)| std::cmp::Reverse(*rating));
    rated.into_iter().map(|(_, document)| document).collect()
}
