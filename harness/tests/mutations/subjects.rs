//! The sound charts of `subjects.yaml`, each rendered once.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use crate::manifest;
use crate::settings::{Settings, chosen};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Fixture,
    Public,
}

pub struct Subject {
    /// Also its release and its namespace.
    pub name: String,
    pub origin: Origin,
    pub objects: Vec<Value>,
}

#[derive(Deserialize)]
struct List {
    fixtures: Vec<Entry>,
    public: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    path: PathBuf,
    #[serde(default)]
    set: Vec<String>,
}

pub fn render(settings: &Settings, helm: &Path) -> Vec<Subject> {
    let List { fixtures, public } = serde_saphyr::from_str(include_str!("subjects.yaml")).unwrap();
    let fixtures = fixtures.into_iter().map(|entry| (entry, Origin::Fixture));
    let entries = fixtures.chain(public.into_iter().map(|entry| (entry, Origin::Public))).collect();
    let mut subjects = Vec::new();
    for (entry, origin) in chosen(entries, &settings.subjects, |(entry, _)| &entry.name) {
        let folder = match (origin, &settings.public) {
            (Origin::Fixture, _) => Path::new(env!("CARGO_MANIFEST_DIR")).join(&entry.path),
            (Origin::Public, Some(public)) if public.exists() => public.join(&entry.name),
            (Origin::Public, _) => {
                println!("skipped {}: MUTATIONS_PUBLIC names no folder of public charts", entry.name);
                continue;
            }
        };
        subjects.push(Subject { objects: template(helm, &entry, &folder), name: entry.name, origin });
    }
    subjects
}

fn template(helm: &Path, entry: &Entry, folder: &Path) -> Vec<Value> {
    let mut command = Command::new(helm);
    command.args(["template", &entry.name, "--namespace", &entry.name, "--include-crds"]).arg(folder);
    let output = command.args(entry.set.iter().flat_map(|value| ["--set", value])).output().unwrap();
    assert!(output.status.success(), "{}: {}", folder.display(), String::from_utf8_lossy(&output.stderr));
    manifest::parse(&String::from_utf8(output.stdout).unwrap())
}

/// The fixture that has a site for every kind. It holds no template call, so unit tests need no Helm.
pub fn shop() -> Subject {
    Subject {
        name: "shop".into(),
        origin: Origin::Fixture,
        objects: manifest::parse(include_str!("shop/templates/objects.yaml")),
    }
}
