//! One fault: its code, the objects involved, the evidence and the advice.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::judge::World;
use crate::model::{Code, Key, Object};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub code: Code,
    /// The cause on the first line, and what follows from it on the next.
    pub message: String,
    /// `Kind/namespace/name`, the one at fault first.
    pub objects: Vec<String>,
    pub advice: String,
    /// The step in which it was found.
    #[serde(default)]
    pub step: String,
    /// The files that rendered the objects, relative to the working directory where they are below it.
    #[serde(default)]
    pub files: Vec<String>,
    /// For a deadlock, the things that wait on each other: each on the next, and the last on the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cycle: Vec<String>,
    /// How many of the objects after the first are at fault as well.
    #[serde(skip)]
    pub further_causes: usize,
    /// The advice as changes that `--verify-advice` can make.
    #[serde(skip)]
    pub fixes: Vec<Fix>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fix {
    /// Sets an annotation on a rendered object, or with `None` removes it.
    Annotate { object: Key, name: &'static str, value: Option<String> },
    /// Adds a manifest to an Application.
    Add { app: Key, object: Object },
    /// Has an administrator apply a manifest first.
    Grant(Object),
    /// Runs under this `--argocd-instance`.
    Instance(String),
}

impl Finding {
    pub fn new<'a>(world: &World, code: Code, message: String, objects: impl IntoIterator<Item = &'a Key>) -> Self {
        let mut keys: Vec<&Key> = Vec::new();
        for key in objects {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        let mut files: Vec<_> = keys.iter().filter_map(|key| world.origins.get(key).cloned()).collect();
        files.dedup();
        Self {
            code,
            message: keys.iter().fold(message, |message, key| with_file_once(world, key, message)),
            objects: keys.iter().map(|key| key.id()).collect(),
            advice: String::new(),
            step: String::new(),
            files,
            cycle: Vec::new(),
            further_causes: 0,
            fixes: Vec::new(),
        }
    }

    /// The objects at fault, or one `None` if it names none. The other objects are bystanders, which many findings share.
    pub fn causes(&self) -> impl Iterator<Item = Option<&String>> {
        (0..=self.further_causes).map(|index| self.objects.get(index))
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    pub fn fixed_by(self, fixes: Vec<Fix>) -> Self {
        Self { fixes, ..self }
    }

    pub fn headline(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// An object's name, with the file that rendered it where that is known.
pub fn named(world: &World, key: &Key) -> String {
    world.origins.get(key).map_or_else(|| key.to_string(), |file| format!("{key} ({file})"))
}

/// Leaves an object's file at its first mention only.
fn with_file_once(world: &World, key: &Key, message: String) -> String {
    let full = named(world, key);
    match message.split_once(&full) {
        Some((before, after)) => format!("{before}{full}{}", after.replace(&full, &key.to_string())),
        None => message,
    }
}

/// A message on one line, and without its middle if it is long: servers put the useful part last.
pub fn brief(message: &str) -> String {
    const ROOM: usize = 420;
    let characters: Vec<char> = message.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
    if characters.len() <= ROOM {
        return characters.into_iter().collect();
    }
    let (head, tail) = (&characters[..ROOM / 3], &characters[characters.len() - ROOM * 2 / 3..]);
    format!("{} [...] {}", String::from_iter(head), String::from_iter(tail))
}

/// Lists a few, and counts the rest.
pub fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 6;
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    match names.len().checked_sub(SHOWN).filter(|more| *more > 1) {
        Some(more) => format!("{} and {more} more", names[..SHOWN].join(", ")),
        None => names.join(", "),
    }
}
