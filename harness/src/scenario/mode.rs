//! Kinds of cluster. The built-in ones are files in `clusters/modes/`.

use std::{collections::BTreeMap, collections::BTreeSet, path::Path, path::PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::Options;
use crate::error::{Error, Result};
use crate::model::{Gate, Json, Part, openshift::olm::Package};
use crate::workspace::operator;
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
    stand_ins: BTreeMap<Part, bool>,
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
    /// Those that a mode can switch, and that are on.
    pub stand_ins: BTreeSet<Part>,
    /// The operators that users' clusters are said to have, so that their kinds are defined from the start.
    pub declared: BTreeSet<Part>,
    /// What `--operator` declares, if there is an OLM to install it.
    pub operators: Vec<Package>,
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
        for written in &options.cluster.stand_ins {
            merged.stand_ins.insert(declarable(written)?, true);
        }
        let stand_ins = merged.switched_on(&name)?;
        let operators = options.cluster.operators.iter().filter(|_| stand_ins.contains(&Part::Olm));
        let operators: Vec<Package> = operators.map(|written| operator::read(written)).collect::<Result<_>>()?;
        let mut names = BTreeSet::new();
        if let Some(twice) = operators.iter().find(|package| !names.insert(&package.name)) {
            return Err(Error::input(format!(
                "--operator {} is given twice; name one folder that holds all its files",
                twice.name
            )));
        }
        Ok(Self {
            operators,
            declared: Part::SECRETS.into_iter().filter(|part| merged.stand_ins.get(part) == Some(&true)).collect(),
            stand_ins,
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

fn declarable(written: &str) -> Result<Part> {
    Part::SECRETS.into_iter().find(|part| part.name() == written).ok_or_else(|| {
        Error::input(format!("--stand-in cannot declare `{written}`; choose from {}", Part::SECRETS.map(Part::name).join(", ")))
    })
}

impl ModeFile {
    fn switched_on(&self, name: &str) -> Result<BTreeSet<Part>> {
        let wrong = |part: &Part, why: &str| Err(Error::input(format!("mode {name}: the stand-in `{}` {why}", part.name())));
        let switches = || Part::OPENSHIFT.into_iter().chain(Part::SECRETS).chain([Part::Acm]);
        let can_run = |part: &Part| self.openshift_stubs || part.makes_secrets();
        for (part, is_on) in &self.stand_ins {
            if !switches().any(|known| known == *part) {
                let known: Vec<_> = switches().map(Part::name).collect();
                return wrong(part, &format!("has no switch; choose from {}", known.join(", ")));
            } else if *is_on && !can_run(part) {
                return wrong(part, "needs OpenShift's APIs; add `implies: [openshift]`");
            }
        }
        let is_on = |part: &Part| self.stand_ins.get(part).copied().unwrap_or(*part != Part::Acm);
        Ok(switches().filter(|part| can_run(part) && is_on(part)).collect())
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
    into.stand_ins.extend(file.stand_ins);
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
    fn a_mode_file_turns_a_stand_in_off() {
        let folder = tempfile::tempdir().unwrap();
        let resolve = |text: &str| {
            let path = folder.path().join(format!("{}.yaml", text.len()));
            std::fs::write(&path, text).unwrap();
            Mode::resolve(&path.display().to_string(), &Options::default()).map_err(|error| error.to_string())
        };
        let on = resolve("implies: [acm-less]\nstandIns: {scc: false}").unwrap().stand_ins;
        assert!(!on.contains(&Part::Scc) && on.contains(&Part::Olm));
        assert!(resolve("standIns: {olm: true}").unwrap_err().contains("implies: [openshift]"));
        assert!(resolve("standIns: {storage: false}").unwrap_err().contains("choose from scc, routes"));
        let mode = resolve("standIns: {cert-manager: true, sealed-secrets: false}").unwrap();
        assert_eq!(
            (mode.stand_ins, mode.declared),
            ([Part::ExternalSecrets, Part::CertManager].into(), [Part::CertManager].into())
        );
    }

    #[test]
    fn the_flag_declares_only_an_operator_that_makes_secrets() {
        let declared = |name: &str| {
            let mut options = Options::default();
            options.cluster.stand_ins.push(name.into());
            Mode::resolve("clean", &options).map(|mode| mode.declared).map_err(|error| error.to_string())
        };
        assert_eq!(declared("sealed-secrets"), Ok([Part::SealedSecrets].into()));
        assert!(declared("olm").unwrap_err().contains("choose from external-secrets, sealed-secrets, cert-manager"));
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
