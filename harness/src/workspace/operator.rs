//! `--operator PACKAGE=PATH`: what a Subscription to a package installs.

use std::path::Path;

use serde_json::Value;

use super::manifests::manifest_files;
use crate::error::{Error, Result};
use crate::model::openshift::olm::{CSV, Package};
use crate::model::{CRD, Json, Key, Object};
use crate::{files, yaml};

const BUNDLE: &str = "operators.operatorframework.io.bundle";

/// PATH holds CRDs, one bundle, or a bundle for each version.
pub fn read(written: &str) -> Result<Package> {
    let wrong = |why: String| Error::input(format!("--operator {written}: {why}"));
    let parts = written.split_once('=').filter(|(name, path)| !name.is_empty() && !path.is_empty());
    let (name, path) =
        parts.map(|(name, path)| (name, Path::new(path))).ok_or_else(|| wrong("write it as PACKAGE=PATH".into()))?;
    if !(path.is_dir() || files::is_input(path)) {
        return Err(wrong("no such file".into()));
    }
    let mut package = Package { name: name.into(), ..Package::default() };
    let mut paths = manifest_files(path)?;
    // By the numbers in the folders' names, so that the newest version comes last and wins.
    paths.sort_by_cached_key(|file| numbers(&file.parent().unwrap_or(file).to_string_lossy()));
    for file in paths {
        for document in yaml::parse_documents::<Value>(&files::for_display(&file), &files::read_input(&file)?)? {
            let said = |what: &str| document["annotations"][format!("{BUNDLE}.{what}.v1")].as_str();
            if let Some(other) = said("package").filter(|other| *other != name) {
                return Err(wrong(format!("that is a bundle of the package {other}")));
            }
            package.channels.extend(said("channels").into_iter().flat_map(|list| list.split(',')).map(|name| name.trim().into()));
            let listed = document.list("/items").iter().filter(|_| document.text("/kind").ends_with("List"));
            listed.chain([&document]).for_each(|manifest| add(&mut package, manifest.clone().into()));
        }
    }
    if package.definitions.is_empty() && package.version.is_none() {
        return Err(wrong(format!("it holds no {CRD} and no {CSV}")));
    }
    let kind = |crd: &Object| Key::new(crd.text("/spec/group"), crd.text("/spec/names/kind"), "", "");
    package.kinds = package.definitions.iter().map(kind).collect();
    Ok(package)
}

fn numbers(text: &str) -> Vec<u64> {
    text.split(|character: char| !character.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}

fn add(package: &mut Package, manifest: Object) {
    match manifest.kind() {
        CRD => {
            package.definitions.retain(|known| known.name() != manifest.name());
            package.definitions.push(manifest);
        }
        CSV => {
            let supported = manifest.list("/spec/installModes").iter().filter(|mode| mode.is_true("/supported"));
            package.install_modes =
                manifest.has("/spec/installModes").then(|| supported.map(|mode| mode.text("/type").into()).collect());
            package.version = Some(manifest.name().into());
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_several_bundles_the_newest_wins_and_all_channels_count() {
        let folder = tempfile::tempdir().unwrap();
        for (version, channel) in [("1.9.0", "old"), ("1.10.0", "stable, fast")] {
            let write = |name: &str, text: String| files::write(&folder.path().join(version).join(name), text).unwrap();
            write("manifests/csv.yaml", format!("kind: {CSV}\nmetadata: {{name: queue.v{version}}}\n"));
            let annotations = format!("annotations:\n  {BUNDLE}.package.v1: queue\n  {BUNDLE}.channels.v1: {channel}\n");
            write("metadata/annotations.yaml", annotations);
        }
        let of = |name: &str| read(&format!("{name}={}", folder.path().display()));
        let package = of("queue").unwrap();
        assert_eq!(
            (package.version.unwrap().as_str(), package.channels.join(" ").as_str()),
            ("queue.v1.10.0", "old stable fast")
        );
        assert!(of("other").unwrap_err().to_string().contains("a bundle of the package queue"));
    }

    #[test]
    fn a_path_with_nothing_to_install_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let refusal = |written: &str| read(written).unwrap_err().to_string();
        assert!(refusal(&format!("queue={}", folder.path().display())).contains("holds no"));
        assert!(refusal("queue").contains("PACKAGE=PATH") && refusal("queue=absent").contains("no such file"));
    }
}
