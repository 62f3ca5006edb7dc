//! What differs between two surveys, object by object, with secrets hidden.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Node, Survey};
use crate::history::Redactor;
use crate::model::{Key, Object};
use crate::yaml;

/// After this, the differences of one object are still right, but may not be the fewest.
const SEARCH_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub applications: Vec<ApplicationChange>,
    /// How many Applications were rendered on both sides, and are the same.
    pub unchanged: usize,
    /// Each Application or set that could not be compared, and why.
    pub unknown: Vec<(String, String)>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApplicationChange {
    pub name: String,
    pub effect: Effect,
    pub objects: Vec<ObjectChange>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectChange {
    pub key: Key,
    pub effect: Effect,
    /// The hunks of a unified diff.
    pub hunks: String,
    /// Whether two renders of the same files differ too, as with a random value.
    pub is_unstable: bool,
}

impl Effect {
    fn of(existed: bool, exists: bool) -> Self {
        match (existed, exists) {
            (false, _) => Self::Added,
            (_, false) => Self::Removed,
            _ => Self::Changed,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Removed => "removed",
        }
    }
}

impl ApplicationChange {
    /// How many lines start with this sign.
    pub fn lines(&self, sign: char) -> usize {
        self.objects.iter().flat_map(|object| object.hunks.lines()).filter(|line| line.starts_with(sign)).count()
    }
}

/// Several objects can have one key: hooks with a `generateName`, or one that two sources render.
pub(super) fn by_key<'a>(objects: impl IntoIterator<Item = &'a Object>) -> BTreeMap<Key, Vec<&'a Object>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    objects.into_iter().for_each(|object| groups.entry(object.key()).or_default().push(object));
    groups
}

fn object_changes(before: &[Object], after: &[Object], unstable: &BTreeSet<Key>, redactor: &mut Redactor) -> Vec<ObjectChange> {
    let (before, after) = (by_key(before), by_key(after));
    let mut shown = |objects: Option<&Vec<&Object>>| {
        let documents = objects.into_iter().flatten().map(|object| {
            let mut value = redactor.object((*object).clone()).into_value();
            value.sort_all_objects();
            yaml::to_string(&value)
        });
        documents.collect::<Vec<_>>().join("---\n")
    };
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).filter(|key| before.get(key) != after.get(key)).collect();
    let describe = |key: &Key| {
        let (old, new) = (shown(before.get(key)), shown(after.get(key)));
        let hunks = match old == new {
            true => "@@ only in what is hidden, or in how it is written @@\n".into(),
            false => similar::TextDiff::configure().timeout(SEARCH_TIME).diff_lines(&old, &new).unified_diff().to_string(),
        };
        ObjectChange {
            key: key.clone(),
            effect: Effect::of(before.contains_key(key), after.contains_key(key)),
            hunks,
            is_unstable: unstable.contains(key),
        }
    };
    keys.into_iter().map(describe).collect()
}

/// Why a node that `own` has may be absent from `other` for no better reason than a failure above it.
fn obscured(node: &Node, own: &Survey, other: &Survey) -> Option<String> {
    let root = other.nodes.first().filter(|root| root.failure.is_some());
    let nearest = own.ancestors(node).find_map(|ancestor| other.find(&ancestor.key())).or(root)?;
    nearest.failure.as_ref().map(|_| format!("it comes from {}, which could not be rendered", nearest.name()))
}

impl Changes {
    /// `redactor` knows the secrets of the options, and learns those of both trees.
    pub fn between(before: &Survey, after: &Survey, target: &str, redactor: &mut Redactor) -> Self {
        redactor.learn(before.objects().chain(after.objects()));
        let mut changes = Self::default();
        let keys: BTreeSet<_> = before.nodes.iter().chain(&after.nodes).map(Node::key).collect();
        let label = |key: &Key| {
            let has_twin = keys.iter().any(|other| other != key && other.kind == key.kind && other.name == key.name);
            let name = if has_twin { format!("{}/{}", key.namespace, key.name) } else { key.name.clone() };
            if key.is_application() { name } else { format!("{} {name}", key.kind) }
        };
        let given = object_changes(&before.given, &after.given, &before.unstable, redactor);
        if !given.is_empty() {
            let effect = Effect::of(!before.nodes.is_empty(), true);
            changes.applications.push(ApplicationChange { name: "the root's own file".into(), effect, objects: given });
        }
        for key in &keys {
            let (old, new) = (before.find(key), after.find(key));
            let failure = |node: Option<&Node>| node.and_then(|node| node.failure.clone());
            let reason = match (old, new) {
                _ if failure(new).is_some() => failure(new),
                _ if failure(old).is_some() => failure(old).map(|words| format!("on {target}: {words}")),
                (Some(old), None) => obscured(old, before, after),
                (None, Some(new)) => obscured(new, after, before).map(|words| format!("on {target}, {words}")),
                _ => None,
            };
            if let Some(reason) = reason {
                changes.unknown.push((label(key), redactor.text(&reason)));
                continue;
            }
            if new.is_some_and(|set| set.objects.is_empty() && set.has_generator("clusters")) {
                changes.unknown.push((label(key), "its generator selects none of the clusters that are declared here".into()));
            }
            let [old_objects, new_objects] = [old, new].map(|node| node.map_or(&[][..], |node| &node.objects));
            let (objects, effect) =
                (object_changes(old_objects, new_objects, &before.unstable, redactor), Effect::of(old.is_some(), new.is_some()));
            if objects.is_empty() && effect == Effect::Changed {
                changes.unchanged += usize::from(key.is_application());
            } else {
                changes.applications.push(ApplicationChange { name: label(key), effect, objects });
            }
        }
        changes
    }
}
