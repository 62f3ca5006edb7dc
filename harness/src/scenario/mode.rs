//! Kinds of cluster. The built-in ones are files in `clusters/modes/`.

use std::{collections::BTreeMap, path::Path, path::PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::Options;
use crate::error::{Error, Result};
use crate::model::{Gate, Json};
use crate::{data, files, yaml};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct ModeFile {
    implies: Vec<String>,
    rights: Option<String>,
    gate: Option<String>,
    require_order: bool,
    disconnected: bool,
    openshift_stubs: bool,
    argocd_cm: BTreeMap<String, String>,
    manifests: Vec<PathBuf>,
}

/// What the application controller may do.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Rights {
    pub cluster_rules: Vec<Value>,
    /// Granted in Argo CD's namespace and in those labelled `managed-by`.
    pub namespace_rules: Vec<Value>,
    /// ClusterRoles bound in the same namespaces.
    pub namespace_roles: Vec<String>,
    /// Whether Argo CD is told to look only at those namespaces.
    pub namespace_scoped: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Mode {
    pub name: String,
    pub rights: Rights,
    pub gate: Option<Gate>,
    pub require_order: bool,
    pub disconnected: bool,
    pub openshift_stubs: bool,
    pub argocd_cm: BTreeMap<String, String>,
    /// Applied before the subject, like prerequisites.
    pub manifests: Vec<PathBuf>,
}

/// The text of a built-in file called `wanted`, or of the user's file at that path.
fn built_in_or_file(what: &str, folder: &str, extension: &str, wanted: &str) -> Result<String> {
    match data::find(&format!("{folder}/{wanted}.{extension}")) {
        Some(text) => Ok(text.into()),
        None if files::is_input(wanted.as_ref()) => files::read_input(wanted.as_ref()),
        None => {
            let known = data::names(folder).join(", ");
            Err(Error::input(format!("unknown {what} `{wanted}`; choose from {known}, or name a .{extension} file")))
        }
    }
}

/// The parts of `a+b`. A `+` in the path of a file, which is relative to `folder`, does not part it.
pub(super) fn parts<'a>(written: &'a str, folder: &Path) -> Vec<&'a str> {
    let mut ends = written.match_indices('+').map(|(index, _)| index).chain([written.len()]);
    let first = ends.clone().next().unwrap_or_default();
    let end = ends.rfind(|end| folder.join(&written[..*end]).is_file()).unwrap_or(first);
    std::iter::once(&written[..end]).chain(written.get(end + 1..).into_iter().flat_map(|rest| parts(rest, folder))).collect()
}

impl Mode {
    /// Combines the parts of `a+b`, then applies the options that adjust a mode.
    pub fn resolve(written: &str, options: &Options) -> Result<Self> {
        let parts = parts(written, Path::new(""));
        let name = parts.iter().map(|part| files::label(part.as_ref())).collect::<Vec<_>>().join("+");
        let (mut merged, mut seen) = (ModeFile::default(), Vec::new());
        parts.iter().try_for_each(|part| merge(part, &mut merged, &mut seen))?;
        let rights = options.argocd.rights.as_deref().or(merged.rights.as_deref()).unwrap_or("cluster-admin");
        // A script replaces the gate of a gated mode; it does not gate the other modes of a matrix.
        let gate = merged.gate.as_deref().map(|own| options.argocd.gate_script.as_deref().unwrap_or(own));
        let gate = gate.map(|gate| {
            built_in_or_file("gate script", "gates", "lua", gate).map(|script| Gate { script, holds_degraded: gate == "strict" })
        });
        if let Some(path) = &options.argocd.settings {
            merged.argocd_cm.extend(read_settings(path)?);
        }
        Ok(Self {
            name,
            rights: yaml::parse(rights, &built_in_or_file("rights profile", "rights", "yaml", rights)?)?,
            gate: gate.transpose()?,
            require_order: options.judging.require_order.unwrap_or(merged.require_order),
            disconnected: merged.disconnected,
            openshift_stubs: merged.openshift_stubs,
            argocd_cm: merged.argocd_cm,
            manifests: merged.manifests,
        })
    }
}

fn merge(part: &str, into: &mut ModeFile, seen: &mut Vec<String>) -> Result<()> {
    if seen.iter().any(|name| name == part) {
        return Ok(());
    }
    seen.push(part.into());
    let file: ModeFile = yaml::parse(part, &built_in_or_file("mode", "modes", "yaml", part)?)?;
    let folder = Path::new(part).parent().filter(|_| !files::is_stream(part.as_ref())).unwrap_or(Path::new(""));
    let beside = |name: String| if name.contains('.') { folder.join(name).display().to_string() } else { name };
    file.implies.into_iter().try_for_each(|implied| merge(&beside(implied), into, seen))?;
    into.rights = file.rights.map(beside).or(into.rights.take());
    into.gate = file.gate.map(beside).or(into.gate.take());
    into.require_order |= file.require_order;
    into.disconnected |= file.disconnected;
    into.openshift_stubs |= file.openshift_stubs;
    into.argocd_cm.extend(file.argocd_cm);
    into.manifests.extend(file.manifests.iter().map(|path| folder.join(path)));
    Ok(())
}

fn read_settings(path: &Path) -> Result<BTreeMap<String, String>> {
    let document: Value = yaml::parse(&files::for_display(path), &files::read_input(path)?)?;
    let as_text = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => yaml::to_string(other).trim_end().into(),
    };
    let pointer = if document["kind"] == "ConfigMap" { "/data" } else { "" };
    let is_other_object = document.has("/apiVersion") && document["kind"] != "ConfigMap";
    if is_other_object || !(document.at(pointer).is_object() || document.at(pointer).is_null()) {
        return Err(Error::input(format!(
            "--argocd-cm {} must hold keys with values, or one ConfigMap",
            files::for_display(path)
        )));
    }
    Ok(document.entries(pointer).map(|(key, value)| (key.clone(), as_text(value))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn combined_modes_have_the_traits_of_each_part_in_any_order() {
        for written in ["gated+acm-less+disconnected", "disconnected+acm-less+clean+gated"] {
            let mode = Mode::resolve(written, &Options::default()).unwrap();
            assert!(mode.require_order && mode.disconnected && mode.openshift_stubs && mode.gate.is_some());
            assert_eq!(mode.rights.namespace_roles, ["admin"]);
        }
        let clean = Mode::resolve("clean", &Options::default()).unwrap();
        assert!(!clean.require_order && !clean.disconnected && clean.gate.is_none());
    }

    #[test]
    fn a_users_mode_builds_on_others_and_may_imply_itself() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("edge.yaml");
        std::fs::write(&path, "implies: [disconnected, edge.yaml]\nargocdCm: {a: b}\n").unwrap();
        let mode = Mode::resolve(&format!("gated+{}", path.display()), &Options::default()).unwrap();
        assert_eq!((mode.name.as_str(), mode.disconnected, mode.argocd_cm["a"].as_str()), ("gated+edge", true, "b"));
    }
}
