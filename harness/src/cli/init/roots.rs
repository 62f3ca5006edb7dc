//! Finds a repository's roots by rendering the candidates: a root is one that no other's tree holds.

use std::path::{Path, PathBuf};

use super::candidates::{self, Candidate};
use super::draft::{Draft, Line};
use super::{InitArguments, pattern, remedies, stand_ins};
use crate::error::{Error, Result};
use crate::files;
use crate::runner::surveyor::Surveyor;
use crate::scenario::Subject;
use crate::survey::Survey;
use crate::toolchain::Toolchain;
use crate::workspace::parse_alias;

/// An alias can bring children to light that need another.
const ROUNDS: usize = 5;
/// Each takes a cluster of its own. Further ones are written down unrendered.
const SURVEYED_ROOTS: usize = 25;

pub struct Root {
    candidate: Candidate,
    pub draft: Draft,
    survey: Survey,
}

impl Root {
    /// Whether this root's scenario installs the chart, as a parent or with its parent's values.
    pub fn covers(&self, chart: &Path) -> bool {
        let reads_it = |chart: PathBuf| self.survey.nodes.iter().any(|node| node.reads.paths.contains(&chart));
        self.survey.nodes.len() > 1 && chart.canonicalize().is_ok_and(reads_it)
    }

    pub fn summary(&self) -> String {
        let applications = self.survey.nodes.iter().skip(1).filter(|node| !node.is_set()).count();
        let count = |key| self.draft.lines.iter().filter(|line| line.key == key).count();
        let counts = [
            (count("repoAliases"), "alias(es)"),
            (count("stubChildren"), "stubbed"),
            (count("prerequisites"), "prerequisite(s)"),
            (self.draft.remarks.len(), "thing(s) to do"),
        ];
        let rest: String =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")).collect();
        format!("{}: {applications} child Application(s){rest}", self.draft.subject.display())
    }
}

/// `charts` have a suite of their own, and are roots only if their children come from this repository.
pub async fn find(arguments: &InitArguments, charts: &[PathBuf]) -> Result<Vec<Root>> {
    let (toolchain, all) = (Toolchain::new(Default::default()), candidates::find()?);
    let mut roots: Vec<Root> = Vec::new();
    let is_pattern = if let Some(draft) = pattern::draft()? {
        let candidate = Candidate { path: draft.subject.clone(), definitions: Vec::new() };
        roots.push(explore(&toolchain, arguments, candidate, draft, &all).await?);
        true
    } else {
        false
    };
    for candidate in &all {
        if roots.iter().any(|root| candidate.path.starts_with(&root.candidate.path) || candidate.is_in(&root.survey)) {
            continue;
        }
        let candidate = candidate.clone().with_its_neighbours(&all);
        let mut draft = first_draft(&candidate);
        if roots.len() >= SURVEYED_ROOTS {
            draft.remarks.push(format!("only the first {SURVEYED_ROOTS} roots were rendered, so this one may need more"));
            roots.push(Root { candidate, draft, survey: Survey::default() });
            continue;
        }
        let root = explore(&toolchain, arguments, candidate, draft, &all).await?;
        let is_listed = charts.iter().any(|chart| chart.canonicalize().ok() == root.candidate.path.canonicalize().ok());
        let is_at_home = root.survey.nodes.iter().skip(1).any(|node| !node.reads.paths.is_empty());
        // A pattern's charts render with its values alone.
        if is_at_home || !(is_listed || is_pattern && root.candidate.definitions.is_empty()) {
            roots.retain(|earlier| !earlier.candidate.is_in(&root.survey));
            roots.push(root);
        }
    }
    name_apart(&mut roots);
    Ok(roots)
}

fn first_draft(candidate: &Candidate) -> Draft {
    let mut draft = Draft::new(&candidate.path, "It declares Applications, and nothing else in this repository renders it.");
    let Ok(subject) = Subject::parse(&candidate.path.to_string_lossy()) else { return draft };
    if !matches!(subject, Subject::Application(_)) {
        draft.add(Line::new("namespace", "argocd", "Applications that name no namespace must land in Argo CD's."));
        if candidate
            .definitions
            .iter()
            .any(|one| one.key().is_application() && subject.name().is_ok_and(|name| name == one.name()))
        {
            draft.add(Line::new("releaseName", "syncproof-root", "The default is the name of one of its own Applications."));
        }
    }
    draft
}

/// Renders the candidate and mends its entry, in turn, until nothing more comes to light.
async fn explore(
    toolchain: &Toolchain,
    arguments: &InitArguments,
    candidate: Candidate,
    mut draft: Draft,
    all: &[Candidate],
) -> Result<Root> {
    super::super::remark(&[format!("rendering {}", candidate.path.display())]);
    for alias in &arguments.repo_aliases {
        let (url, path) = parse_alias(alias)?;
        draft.add(Line::alias(url, path, "Given to `syncproof init`."));
    }
    let mut survey = Survey::default();
    for round in 1..=ROUNDS {
        let attempt = async {
            let mut scenario = draft.scenario()?.ok_or_else(|| Error::input("it installs nothing"))?;
            scenario.mode.disconnected = arguments.offline;
            let mut surveyor = Surveyor::new(toolchain, &scenario).await?;
            Ok::<_, Error>((surveyor.survey().await?, surveyor.redactor()))
        };
        match attempt.await {
            Ok((seen, mut redactor)) => {
                survey = seen;
                if !remedies::mend(&mut draft, &survey, all) || round == ROUNDS {
                    stand_ins::add(&mut draft, &survey, &mut redactor);
                    break;
                }
            }
            Err(error) => {
                draft.remarks.push(format!("it could not be rendered, so it may need more: {error}"));
                break;
            }
        }
        let instance = draft.lines.iter().find(|line| line.key == "argocdInstance").map(|line| line.text.clone());
        draft.lines.iter_mut().filter(|line| line.key == "namespace").zip(instance).for_each(|(line, home)| line.text = home);
    }
    let is_idle = |line: &Line| line.key == "repoAliases" && !survey.read_aliases.iter().any(|read| read.starts_with(&line.text));
    // An alias that nothing reads makes a run inconclusive. One that a failure kept from being read may yet be needed.
    let is_whole = survey.nodes.first().is_some_and(|root| root.failure.is_none());
    draft.lines.retain(|line| !(is_whole && is_idle(line)));
    Ok(Root { candidate, draft, survey })
}

/// Each environment's root may have the same name.
fn name_apart(roots: &mut [Root]) {
    let name = |root: &Root| Subject::parse(&root.draft.subject.to_string_lossy()).and_then(|subject| subject.name()).ok();
    let names: Vec<_> = roots.iter().map(name).collect();
    for (root, own) in roots.iter_mut().zip(&names).filter(|(_, own)| names.iter().filter(|other| other == own).count() > 1) {
        let reason = format!("Another root is called {} too.", own.as_deref().unwrap_or_default());
        root.draft.add(Line::new("name", files::for_display(&root.draft.subject), reason));
    }
}
