//! Turns entries into scenarios: one for each values file, mode and pair of versions.

use std::path::PathBuf;

use super::{rerun_command, steps, upgrade, validate};
use crate::error::{Error, Result, all_or_errors};
use crate::model::{App, Step};
use crate::pins::{Origin, Purpose, Versions, pins};
use crate::scenario::{Layout, Mode, Options, Scenario, Subject, SubjectOptions, root};
use crate::workspace::{read_chart, values::read_values};
use crate::{files, limits};

#[derive(Clone)]
pub struct SuiteEntry {
    pub options: Options,
    /// The file that the entry came from; `None` for `check`.
    pub suite: Option<PathBuf>,
}

#[derive(Default)]
pub struct Expansion {
    pub scenarios: Vec<Scenario>,
    /// Things that the user should know, such as a chart that was skipped.
    pub remarks: Vec<String>,
}

/// `overrides` are the flags and variables, which beat every entry.
pub fn expand(entries: &[SuiteEntry], overrides: &Options) -> Result<Expansion> {
    expand_for(Purpose::Running, entries, overrides)
}

pub fn expand_for(purpose: Purpose, entries: &[SuiteEntry], overrides: &Options) -> Result<Expansion> {
    let mut plan = Expansion::default();
    all_or_errors(entries.iter().map(|entry| {
        expand_entry(entry, entry.options.overlaid(overrides, &serde_json::Value::Null), purpose, &mut plan).map_err(|error| {
            match (&entry.suite, error) {
                (Some(suite), Error::Input(text)) => Error::input(
                    text.lines().map(|line| format!("{}: {line}", files::for_display(suite))).collect::<Vec<_>>().join("\n"),
                ),
                (_, error) => error,
            }
        })
    }))?;
    let mut names = std::collections::HashSet::new();
    match plan.scenarios.iter().find(|scenario| !names.insert(&scenario.name)) {
        Some(twin) => Err(Error::input(format!("two scenarios are called {}; give one of them another `name`", twin.name))),
        None => Ok(plan),
    }
}

impl SuiteEntry {
    /// The commit that `--upgrade` chose, unless the user has said more of the upgrade.
    fn chosen_base(&self, options: &Options) -> Option<&str> {
        let (subject, judging) = (&options.subject, &options.judging);
        let is_left_to_us = subject.upgrade_from == self.options.subject.upgrade_from
            && subject.upgrade_from_values.is_empty()
            && !judging.steps.iter().chain(&judging.more_steps).any(|step| *step == Step::Upgrade);
        self.options.subject.upgrade_from.as_deref().filter(|_| self.suite.is_none() && is_left_to_us)
    }
}

fn or_default<'a>(chosen: &'a [String], default: &'a str) -> Vec<&'a str> {
    let mut words: Vec<&str> = Vec::new();
    for word in chosen.iter().map(|word| word.trim()) {
        if !words.contains(&word) {
            words.push(word);
        }
    }
    if words.is_empty() { vec![default] } else { words }
}

/// What each release is called in a scenario's name. The user's own are numbered, since a listing may not ask for their versions.
fn labels<'a>(releases: impl Iterator<Item = (&'a Origin, &'a String)>) -> Vec<String> {
    let mut paths = 0;
    let label = |(origin, version): (&Origin, &String)| {
        paths += usize::from(origin.path().is_some());
        match origin {
            Origin::Path(_) if paths == 1 => "own".into(),
            Origin::Path(_) => format!("own{paths}"),
            _ => origin.written(version),
        }
    };
    releases.map(label).collect()
}

fn expand_entry(entry: &SuiteEntry, options: Options, purpose: Purpose, plan: &mut Expansion) -> Result<()> {
    // Alone, because a value that is parted from its key by a space would be quoted as a subject that does not exist.
    validate::private(&options)?;
    let defaults = Versions::default();
    let subject =
        options.subject.written.as_deref().ok_or_else(|| Error::input("a scenario has no `subject`")).and_then(Subject::parse);
    let modes = all_or_errors(or_default(&options.cluster.modes, "clean").into_iter().map(|mode| Mode::resolve(mode, &options)));
    let argocd = all_or_errors(
        or_default(&options.argocd.versions, &defaults.argocd.version).into_iter().map(|v| pins().argocd(v, purpose)),
    );
    let kubernetes = all_or_errors(
        or_default(&options.cluster.kubernetes, &defaults.kubernetes.version).into_iter().map(|v| pins().kubernetes(v, purpose)),
    );
    let (steps, checked) = (steps::resolve(&options), validate::options(&options));
    let (Ok(subject), Ok(modes), Ok(argocd), Ok(kubernetes), Ok(steps), Ok(())) =
        (&subject, &modes, &argocd, &kubernetes, &steps, &checked)
    else {
        let all = [subject.map(drop), modes.map(drop), argocd.map(drop), kubernetes.map(drop), steps.map(drop), checked];
        return all_or_errors(all).map(drop);
    };
    let own_name = subject.name()?;
    if matches!(subject, Subject::Folder { path, layout: Layout::Chart } if read_chart(path).is_ok_and(|chart| chart.kind == "library"))
    {
        plan.remarks.push(format!("skipped {own_name}: a library chart installs nothing"));
        return Ok(());
    }
    if options.argocd.gate_script.is_some() && modes.iter().all(|mode| mode.gate.is_none()) {
        return Err(Error::input("--gate-script has no effect without a gated mode; add --mode gated"));
    }
    if !options.cluster.operators.is_empty() && modes.iter().all(|mode| mode.operators.is_empty()) {
        return Err(Error::input("--operator has no effect without OLM; add --mode openshift"));
    }
    let previous =
        options.subject.upgrade_from.as_deref().map(|written| Subject::parse_previous(written, subject)).transpose()?;
    validate::versions(subject, previous.as_ref(), &options)?;
    let destination =
        Some(App(&root::outline(subject, &options)?).destination_namespace().to_owned()).filter(|name| !name.is_empty());
    let namespace = options.subject.namespace.clone().or(destination).unwrap_or_else(|| dns_label(&own_name));
    let prefix = entry.suite.iter().map(|suite| files::label(suite)).chain([options
        .subject
        .name
        .clone()
        .unwrap_or_else(|| own_name.clone())]);
    let argocd_labels = labels(argocd.iter().map(|release| (&release.origin, &release.version)));
    let kubernetes_labels = labels(kubernetes.iter().map(|release| (&release.origin, &release.version)));
    let mut pairs = Vec::new();
    for (argocd, first) in argocd.iter().zip(&argocd_labels) {
        for (kubernetes, second) in kubernetes.iter().zip(&kubernetes_labels) {
            pairs.push((Versions { argocd, kubernetes }, format!("argocd-{first}::k8s-{second}")));
        }
    }
    for (variant, values) in value_variants(subject, &options, &mut plan.remarks)? {
        for file in values.iter().filter(|file| read_values(file).is_ok_and(|documents| documents.len() > 1)) {
            plan.remarks.push(format!(
                "{} has several documents, which are applied in order; Helm 3 by itself reads only the first",
                files::for_display(file)
            ));
        }
        let mut options = Options { subject: SubjectOptions { values, ..options.subject.clone() }, ..options.clone() };
        let (mut previous, mut steps) = (previous.clone(), steps.clone());
        if let (Some(_), Some(base), [file]) = (&variant, entry.chosen_base(&options), &options.subject.values[..])
            && upgrade::is_new_variant(file, base)
        {
            plan.remarks.push(format!("{} is new, so it is installed and not upgraded", files::for_display(file)));
            (previous, options.subject.upgrade_from) = (None, None);
            steps = steps::resolve(&options)?;
        }
        for mode in modes {
            for (versions, label) in &pairs {
                if plan.scenarios.len() == limits::SCENARIOS {
                    return Err(Error::input(format!("more than the limit of {} scenarios; split the run", limits::SCENARIOS)));
                }
                let axes = [mode.name.clone(), label.clone()];
                let name = prefix.clone().chain(variant.clone()).chain(axes).collect::<Vec<_>>().join("::");
                let rerun =
                    entry.suite.iter().map(|suite| rerun_command(["run".into(), "--".into(), files::for_display(suite)], &name));
                plan.scenarios.push(Scenario {
                    rerun: rerun.collect(),
                    name,
                    left_out: Default::default(),
                    host: None,
                    overlay: None,
                    subject: subject.clone(),
                    previous: previous.clone(),
                    mode: mode.clone(),
                    versions: *versions,
                    steps: steps.clone(),
                    namespace: namespace.clone(),
                    release: options.subject.release_name.clone().unwrap_or_else(|| dns_label(&own_name)),
                    options: options.clone(),
                });
            }
        }
    }
    Ok(())
}

/// chart-testing's habit: one run per `ci/*-values.yaml`, unless values were given.
fn value_variants(
    subject: &Subject,
    options: &Options,
    remarks: &mut Vec<String>,
) -> Result<Vec<(Option<String>, Vec<PathBuf>)>> {
    let mut variants = Vec::new();
    if let (Subject::Folder { path, layout: Layout::Chart }, []) = (subject, options.subject.values.as_slice()) {
        for file in files::list(&path.join("ci")).unwrap_or_default().into_iter().filter(|file| files::is_yaml(file)) {
            match files::stem(&file).strip_suffix("-values") {
                Some(name) => variants.push((Some(name.into()), files::read_input(&file).map(|_| vec![file.clone()])?)),
                None => {
                    remarks.push(format!("{} is not tested: its name does not end in -values.yaml", files::for_display(&file)))
                }
            }
        }
    }
    Ok(if variants.is_empty() { vec![(None, options.subject.values.clone())] } else { variants })
}

/// Helm refuses release names over 53 characters.
pub(super) fn dns_label(name: &str) -> String {
    let label: String = name.to_lowercase().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(53).collect();
    Some(label.trim_matches('-')).filter(|label| !label.is_empty()).unwrap_or("subject").into()
}
