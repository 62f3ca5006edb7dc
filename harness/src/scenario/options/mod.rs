//! Everything that shapes a scenario. Each field is a suite key, and most are also a flag and a
//! `SYNCPROOF_*` variable.

mod argocd;
mod cluster;
mod fleet;
mod judging;
mod subject;

use std::path::Path;

use clap::builder::BoolishValueParser;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use argocd::ArgoCdOptions;
pub use cluster::{ClusterOptions, Simulation};
pub use fleet::FleetOptions;
pub use judging::JudgingOptions;
pub use subject::SubjectOptions;

use crate::model::{Script, Step};
use crate::workspace::inline::is_inline;

/// A flag that a variable, or `--flag=false`, can also turn off.
trait Switch {
    fn switch(self) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self) -> Self {
        let parser = BoolishValueParser::new();
        self.num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL")
            .value_parser(parser)
            .hide_possible_values(true)
    }
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Options {
    #[command(flatten)]
    #[serde(flatten)]
    pub subject: SubjectOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub cluster: ClusterOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub fleet: FleetOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub argocd: ArgoCdOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub judging: JudgingOptions,
}

impl Options {
    pub fn with_subject(mut self, written: String) -> Self {
        self.subject.written = Some(written);
        self
    }

    /// These options, with every one that `stronger` sets replaced. Allowances add up.
    /// An empty one counts as set only if it is among the keys of `written`.
    pub fn overlaid(&self, stronger: &Options, written: &Value) -> Options {
        let as_json = |options| serde_json::to_value(options).expect("options are plain data");
        let mut merged = as_json(self);
        for (key, value) in as_json(stronger).as_object().into_iter().flatten() {
            if written.get(key).is_some() || !(value.is_null() || value.as_array().is_some_and(Vec::is_empty)) {
                merged[key] = value.clone();
            }
        }
        let allow = self.judging.allow.iter().chain(&stronger.judging.allow).cloned().collect();
        let mut merged: Options = serde_json::from_value(merged).expect("options survive a round trip");
        merged.judging.allow = allow;
        merged
    }

    /// Whether the default steps apply, and no further step has its own ideas about the next sync.
    pub fn implies_resync(&self) -> bool {
        self.judging.steps.is_empty()
            && !self.judging.more_steps.iter().any(|step| matches!(step, Step::Upgrade | Step::Resync | Step::Terminate))
    }

    /// Makes paths, written relative to `folder`, independent of the working directory.
    pub fn anchor(&mut self, folder: &Path) {
        let lists = [&mut self.subject.values, &mut self.subject.upgrade_from_values, &mut self.cluster.mirror_charts];
        let singles =
            [&mut self.argocd.project, &mut self.argocd.settings, &mut self.cluster.mirror_list, &mut self.cluster.kind_config];
        let in_steps = self.judging.steps.iter_mut().chain(&mut self.judging.more_steps).flat_map(|step| match step {
            Step::Apply(path) => std::slice::from_mut(path),
            Step::Mirror(paths) => paths.as_mut_slice(),
            Step::Run(script) => {
                *script = Script::InFolder { command: script.command().into(), folder: folder.join(".").join(script.folder()) };
                &mut []
            }
            _ => &mut [],
        });
        for path in lists.into_iter().flatten().chain(singles.into_iter().flatten()).chain(in_steps) {
            *path = folder.join(&*path);
        }
        for text in self.argocd.versions.iter_mut().chain(&mut self.cluster.kubernetes).filter(|text| crate::pins::is_path(text))
        {
            *text = folder.join(&*text).display().to_string();
        }
        // These name a file only when one is there; otherwise they are names, URLs or refs.
        let anchored = |text: &str| {
            Some(folder.join(text)).filter(|path| path.exists()).map_or(text.into(), |path| path.display().to_string())
        };
        for text in [&mut self.subject.written, &mut self.subject.upgrade_from, &mut self.argocd.manifests]
            .into_iter()
            .flatten()
            .chain(self.cluster.prerequisites.iter_mut().filter(|written| !is_inline(written)))
            .chain(self.subject.plugins.iter_mut().filter(|written| !crate::workspace::Plugin::is_inline(written)))
        {
            *text = anchored(text);
        }
        let anchored_file = |text: &str| if text.contains('.') { anchored(text) } else { text.into() };
        for text in [&mut self.argocd.gate_script, &mut self.argocd.rights].into_iter().flatten() {
            *text = anchored_file(text);
        }
        for text in &mut self.cluster.modes {
            *text = super::mode::parts(text, folder).into_iter().map(anchored_file).collect::<Vec<_>>().join("+");
        }
        for alias in self.subject.repo_aliases.iter_mut().chain(&mut self.cluster.operators) {
            if let Some((url, path)) = alias.split_once('=') {
                *alias = format!("{url}={}", anchored(path));
            }
        }
    }
}
