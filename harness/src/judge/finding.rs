//! One fault: its code, the objects involved, the evidence and the advice.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::{World, words::named};
use super::fault::Fault;
use crate::model::{Amendment, Code, Key, Object};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub code: Code,
    /// The cause on the first line, and what follows from it on the next.
    pub message: String,
    /// `Kind/namespace/name`, the one at fault first.
    pub objects: Vec<String>,
    pub advice: String,
    /// The spoke that the objects are on. The message then begins with it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    /// The step in which it was found.
    #[serde(default)]
    pub step: String,
    /// The files that rendered the objects, relative to the working directory where they are below it.
    #[serde(default)]
    pub files: Vec<String>,
    /// The line, in the first of `files`, of what is at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// For a deadlock, the things that wait on each other: each on the next, and the last on the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cycle: Vec<String>,
    /// How many of the objects after the first are at fault as well.
    #[serde(skip)]
    pub further_causes: usize,
    /// The code that the first release gave it, which expectations and allowances may still name.
    #[serde(skip)]
    pub former_code: Option<Code>,
    /// The advice as changes that `--verify-advice` can make.
    #[serde(skip)]
    pub fixes: Vec<Fix>,
    /// The same as changes that `--fix` can write.
    #[serde(skip)]
    pub amendments: Vec<Amendment>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fix {
    /// Sets an annotation on a rendered object, or with `None` removes it.
    Annotate { object: Key, name: &'static str, value: Option<String> },
    /// Has the object's Application ignore a difference, in its comparisons and its syncs. With no entry it has one already.
    Ignore { object: Key, entry: Option<serde_json::Value> },
    /// Adds a manifest to an Application.
    Add { app: Key, object: Object },
    /// Has an administrator apply a manifest first.
    Grant(Object),
    /// Runs under this `--argocd-instance`.
    Instance { name: Option<String>, namespace: String },
}

impl Finding {
    pub(super) fn new(world: &World, step: &str, fault: Fault, (advice, fixes): (String, Vec<Fix>)) -> Self {
        let mut files: Vec<_> = fault.objects.iter().filter_map(|key| world.origins.get(key).cloned()).collect();
        files.dedup();
        let line = fault.objects.first().and_then(|key| world.lines.get(&(key.clone(), fault.field)).copied());
        let place = files.first().zip(line).map(|(file, line)| format!("\nSee {file}:{line}."));
        Self {
            code: fault.code,
            former_code: fault.former_code,
            message: on_its_cluster(
                world,
                fault.objects.iter().fold(fault.message, |message, key| with_file_once(world, key, message)),
            ),
            cluster: world.cluster.clone(),
            objects: fault.objects.iter().map(Key::id).collect(),
            step: step.into(),
            cycle: fault.cycle,
            further_causes: fault.further_causes,
            advice: advice + &place.unwrap_or_default(),
            line,
            files,
            fixes,
            amendments: Vec::new(),
        }
    }

    pub fn has_code(&self, code: Code) -> bool {
        self.code == code || self.former_code == Some(code)
    }

    /// The objects at fault, or one `None` if it names none. The other objects are bystanders, which many findings share.
    pub fn causes(&self) -> impl Iterator<Item = Option<&String>> {
        (0..=self.further_causes).map(|index| self.objects.get(index))
    }

    pub fn headline(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// Leaves an object's file at its first mention only.
fn with_file_once(world: &World, key: &Key, message: String) -> String {
    let full = named(world, key);
    match message.split_once(&full) {
        Some((before, after)) => format!("{before}{full}{}", after.replace(&full, &key.to_string())),
        None => message,
    }
}

pub(super) fn on_its_cluster(world: &World, text: String) -> String {
    if world.is_spoke() { format!("on cluster {}, {text}", world.cluster) } else { text }
}
