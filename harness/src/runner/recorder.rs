//! The one way into the history: every entry is redacted, written, and only then shown to the judge.

use std::{collections::BTreeMap, path::Path, path::PathBuf, time::Instant};

use super::{Runner, conceal};
use crate::error::{Error, Result};
use crate::history::{self, Ending, Entry, Exercise, Record, Redactor, Request, Writer};
use crate::judge::Judge;
use crate::model::{Fetch, FetchOutcome, Key, Object, Provider, Verdict};
use crate::scenario::Scenario;
use crate::workspace::output;

pub struct Recorder {
    pub judge: Judge,
    pub redactor: Redactor,
    /// Renders with their secrets, kept in memory only for `--verify-advice` and test hooks.
    pub plain_renders: Option<BTreeMap<Key, Vec<Object>>>,
    /// The spoke that entries are about. Empty for the hub.
    pub cluster: String,
    started: Instant,
    /// How many records there have been.
    count: u64,
    /// After a failure to write, the cause takes the writer's place.
    writer: Result<Writer, String>,
    /// Until the first record that is more than a remark.
    opening: Option<Opening>,
}

/// All that it takes to begin the history again.
struct Opening {
    provider: Provider,
    seed: Option<u32>,
    folder: PathBuf,
    remarks: Vec<Entry>,
}

impl Runner {
    /// Refuses if the scenario's results would replace something of the user's.
    pub fn check_folder(out: &Path, scenario: &Scenario) -> Result<()> {
        output::earlier_files(&out.join(super::folder_name(&scenario.name))).map(drop)
    }
}

impl Recorder {
    pub fn open(scenario: &Scenario, provider: Provider, seed: Option<u32>, folder: &Path) -> Self {
        let mut remarks = Vec::new();
        if provider == Provider::Local && scenario.options.cluster.kind_config.is_some() {
            remarks.push(Entry::Undecided("--kind-config has no effect on the local provider; use --provider kind".into()));
        }
        if scenario.host.is_some() {
            let whose = if scenario.resident_argocd().is_some() { "its own" } else { "our" };
            let (kubernetes, argocd, namespace) =
                (scenario.kubernetes_version(), scenario.argocd_version(), scenario.argocd_namespace());
            remarks.push(Entry::Note(format!(
                "the cluster runs Kubernetes {kubernetes}, with {whose} Argo CD {argocd} in {namespace}"
            )));
        }
        let redactor = conceal::redactor(&scenario.options, &scenario.steps);
        Self::begin(scenario, Opening { provider, seed, folder: folder.into(), remarks }, redactor)
    }

    fn begin(scenario: &Scenario, mut opening: Opening, mut redactor: Redactor) -> Self {
        let options = &scenario.options;
        let replay = opening.seed.filter(|_| options.judging.seed.is_none()).map(|seed| format!(" --seed {seed}"));
        let rerun = conceal::command(&scenario.rerun, &mut redactor) + &replay.unwrap_or_default();
        let header = super::header::of(scenario, opening.provider, conceal::steps(&scenario.steps, &mut redactor), rerun);
        let writer = output::renew(&opening.folder).and_then(|()| Writer::create(opening.folder.join(history::FILE_NAME)));
        let mut recorder = Self {
            judge: Judge::new(header.clone()),
            plain_renders: (options.judging.verify_advice == Some(true)
                || scenario.steps.contains(&crate::model::Step::HelmTest))
            .then(BTreeMap::new),
            cluster: String::new(),
            started: Instant::now(),
            count: 0,
            writer: writer.map_err(|error| error.to_string()),
            redactor,
            opening: None,
        };
        recorder.record(Entry::Header(header.into()));
        let remarks = std::mem::take(&mut opening.remarks);
        recorder.opening = Some(opening);
        remarks.into_iter().for_each(|remark| recorder.record(remark));
        recorder
    }

    /// Learns the secrets of a preview. If a step quotes one, the history begins again: its header would
    /// give the value away, and would no longer compare with the objects, where it is hashed.
    pub fn learn_preview(&mut self, scenario: &Scenario, objects: &[Object]) {
        let before = conceal::steps(&scenario.steps, &mut self.redactor);
        self.redactor.learn(objects);
        if before != conceal::steps(&scenario.steps, &mut self.redactor)
            && let Some(opening) = self.opening.take()
        {
            *self = Self::begin(scenario, opening, std::mem::take(&mut self.redactor));
        }
    }

    pub fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    pub fn record(&mut self, entry: Entry) {
        match (&mut self.opening, &entry) {
            (Some(opening), Entry::Note(_) | Entry::Undecided(_)) => opening.remarks.push(entry.clone()),
            _ => self.opening = None,
        }
        let entry = match self.redact(entry) {
            entry if self.cluster.is_empty() || !entry.is_of_one_cluster() => entry,
            entry => Entry::On { cluster: self.cluster.clone(), entry: entry.into() },
        };
        let record = Record { seq: self.count, at: self.now(), entry };
        self.count += 1;
        if let Ok(Err(error)) = self.writer.as_mut().map(|writer| writer.append(&record)) {
            self.judge.observe(&Record {
                seq: record.seq,
                at: record.at,
                entry: Entry::Failure(format!("cannot write the history: {error}")),
            });
            self.writer = Err(error.to_string());
        }
        self.judge.observe(&record);
    }

    fn redact(&mut self, mut entry: Entry) -> Entry {
        let redactor = &mut self.redactor;
        match &mut entry {
            Entry::Object(object) => *object = redactor.object(object.clone()),
            Entry::Render { objects, .. } => objects.iter_mut().for_each(|object| *object = redactor.object(object.clone())),
            Entry::Fetch(Fetch { path, outcome, .. }) => {
                *path = redactor.text(path);
                if let FetchOutcome::Failed(cause) | FetchOutcome::Denied(cause) = outcome {
                    *cause = redactor.text(cause);
                }
            }
            Entry::Exercised(Exercise { ending, output, .. }) => {
                *output = redactor.text(output);
                if let Ending::Failed(words) | Ending::Undecided(words) = ending {
                    *words = redactor.text(words);
                }
            }
            Entry::Request(Request { message: text, .. })
            | Entry::AdviceTried { detail: text, .. }
            | Entry::Unobserved(text)
            | Entry::Gap(text)
            | Entry::Log { lines: text, .. }
            | Entry::RenderFailed(text)
            | Entry::Note(text)
            | Entry::Undecided(text)
            | Entry::Failure(text) => *text = redactor.text(text),
            _ => {}
        }
        entry
    }

    /// Fails if the history can no longer be written.
    pub fn check(&self) -> Result<()> {
        self.writer.as_ref().map(drop).map_err(|cause| Error::action("write the history", cause))
    }

    pub fn failed(mut self, error: &Error) -> Self {
        self.record(Entry::Failure(error.to_string()));
        self
    }

    pub fn verdict_so_far(&self) -> Verdict {
        self.judge.outcome_if_ended().verdict
    }
}
