//! The one way into the history: every entry is redacted, written, and only then shown to the judge.

use std::{collections::BTreeMap, path::Path, time::Instant};

use crate::command::shell_words;
use crate::error::{AtPath, Error, Result};
use crate::history::{self, Entry, Record, Redactor, Request, Writer};
use crate::judge::Judge;
use crate::model::{Assertion, Fetch, Key, Object, Provider, Step, Verdict};
use crate::scenario::Scenario;
use crate::sources::helm::split_set;

pub struct Recorder {
    pub judge: Judge,
    pub redactor: Redactor,
    /// Renders with their secrets, kept in memory for `--verify-advice` only.
    pub plain_renders: Option<BTreeMap<Key, Vec<Object>>>,
    started: Instant,
    /// How many records there have been.
    count: u64,
    /// After a failure to write, the cause takes the writer's place.
    writer: Result<Writer, String>,
}

/// Hashes what a step says about a Secret as the Secret itself will be, so that the two compare.
fn conceal(step: &mut Step, redactor: &mut Redactor) {
    let (object, fields) = match step {
        Step::Edit(edit) => (&edit.object, &mut edit.patch),
        Step::Assert(Assertion::Eventually(pattern) | Assertion::Always(pattern) | Assertion::Never(pattern)) => {
            (&pattern.object, &mut pattern.has)
        }
        _ => return,
    };
    if object.starts_with("Secret/") && fields.is_object() {
        fields["kind"] = "Secret".into();
        *fields = redactor.object(fields.take().into()).into_value();
    }
}

/// The header is written before any render can show which `--set` values are secret, so all are hidden.
fn without_values(command: &str) -> String {
    let words = shlex::split(command).unwrap_or_default();
    let hide = |pairs: &str| {
        split_set(pairs)
            .iter()
            .map(|pair| format!("{}=hidden", pair.split('=').next().unwrap_or(pair)))
            .collect::<Vec<_>>()
            .join(",")
    };
    shell_words(words.iter().enumerate().map(|(index, word)| match word.strip_prefix("--set=") {
        Some(pairs) => format!("--set={}", hide(pairs)),
        None if index > 0 && words[index - 1] == "--set" => hide(word),
        None => history::without_logins(word),
    }))
}

impl Recorder {
    pub fn open(scenario: &Scenario, provider: Provider, seed: Option<u32>, folder: &Path) -> Self {
        let (options, mut redactor) = (&scenario.options, Redactor::default());
        let mut steps = scenario.steps.clone();
        steps.iter_mut().for_each(|step| conceal(step, &mut redactor));
        let replay = seed.filter(|_| options.seed.is_none()).map(|seed| format!(" --seed {seed}"));
        let header = super::header::of(scenario, provider, steps, without_values(&scenario.rerun) + &replay.unwrap_or_default());
        // The folder's name is ours, and what an earlier run left in it would mislead.
        let emptied = if folder.exists() { std::fs::remove_dir_all(folder) } else { Ok(()) };
        let writer = emptied
            .and_then(|()| std::fs::create_dir_all(folder))
            .at(folder)
            .and_then(|()| Writer::create(folder.join(history::FILE_NAME)));
        let mut recorder = Self {
            judge: Judge::new(header.clone()),
            plain_renders: (options.verify_advice == Some(true)).then(BTreeMap::new),
            started: Instant::now(),
            count: 0,
            writer: writer.map_err(|error| error.to_string()),
            redactor,
        };
        recorder.record(Entry::Header(header.into()));
        recorder
    }

    pub fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    pub fn record(&mut self, entry: Entry) {
        let record = Record { seq: self.count, at: self.now(), entry: self.redact(entry) };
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
            Entry::Request(Request { message: text, .. })
            | Entry::Fetch(Fetch { path: text, .. })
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
