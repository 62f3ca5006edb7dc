//! Everything that shapes a scenario. Each field is a suite key, and most are also a flag and a
//! `SYNCPROOF_*` variable.

use std::{path::Path, path::PathBuf, str::FromStr};

use clap::builder::BoolishValueParser;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Allowance, Expect, Span, Step};
use crate::yaml::null_as_default;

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
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[command(next_help_heading = "Scenario")]
pub struct Options {
    /// The first part of the test's name. The default is the subject's.
    #[arg(skip)]
    pub name: Option<String>,
    /// A chart, package, folder of manifests, Kustomize folder, Application file or chart reference.
    #[arg(skip)]
    pub subject: Option<String>,
    /// A Helm values file; later ones win
    #[arg(short = 'f', long, value_name = "FILE", env = "SYNCPROOF_VALUES")]
    #[serde(deserialize_with = "null_as_default")]
    pub values: Vec<PathBuf>,
    /// A Helm value
    #[arg(long, value_name = "KEY=VALUE", env = "SYNCPROOF_SET")]
    #[serde(deserialize_with = "null_as_default")]
    pub set: Vec<String>,
    /// Modes to run, each a name or a YAML file; join with + to combine [default: clean]
    #[arg(long = "mode", value_name = "MODE", value_delimiter = ',', env = "SYNCPROOF_MODE")]
    #[serde(deserialize_with = "null_as_default")]
    pub modes: Vec<String>,
    /// Argo CD versions to run: 3.4, 3.3, 3.1, 2.12 [default: 3.4]
    #[arg(long, value_name = "VERSION", value_delimiter = ',', env = "SYNCPROOF_ARGOCD")]
    #[serde(deserialize_with = "null_as_default")]
    pub argocd: Vec<String>,
    /// Kubernetes versions to run: 1.34, 1.33, 1.32 [default: 1.34]
    #[arg(long, value_name = "VERSION", value_delimiter = ',', env = "SYNCPROOF_KUBERNETES")]
    #[serde(deserialize_with = "null_as_default")]
    pub kubernetes: Vec<String>,
    /// Steps to take: install, settle, resync, upgrade, terminate, delete [default: install,settle]
    #[arg(long, value_name = "STEP", value_delimiter = ',', env = "SYNCPROOF_STEPS")]
    #[serde(deserialize_with = "null_as_default")]
    pub steps: Vec<Step>,
    /// One more step, written as in a suite, such as '{apply: extra.yaml}'
    #[arg(long = "step", value_name = "YAML")]
    #[serde(deserialize_with = "null_as_default")]
    pub more_steps: Vec<Step>,
    /// The time bound of each step [default: 10m]
    #[arg(long, value_name = "TIME", env = "SYNCPROOF_TIMEOUT")]
    pub timeout: Option<Span>,
    /// Hold at least this long in `settle`, and watch the containers
    #[arg(long, value_name = "TIME", env = "SYNCPROOF_SOAK")]
    pub soak: Option<Span>,
    /// The destination namespace [default: the chart's name]
    #[arg(long, env = "SYNCPROOF_NAMESPACE")]
    pub namespace: Option<String>,
    /// The Helm release and root Application [default: the chart's name]
    #[arg(long, value_name = "NAME", env = "SYNCPROOF_RELEASE_NAME")]
    pub release_name: Option<String>,
    /// Install this first, then upgrade: a folder, package, chart reference or Git ref
    #[arg(long, value_name = "SUBJECT", env = "SYNCPROOF_UPGRADE_FROM")]
    pub upgrade_from: Option<String>,
    /// Values for the old version, in place of --values and --set
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_UPGRADE_FROM_VALUES")]
    #[serde(deserialize_with = "null_as_default")]
    pub upgrade_from_values: Vec<PathBuf>,
    /// Objects that an upgrade or resync must not recreate, besides PersistentVolumeClaims
    #[arg(long, value_name = "OBJECT", env = "SYNCPROOF_KEEP_UID")]
    #[serde(deserialize_with = "null_as_default")]
    pub keep_uid: Vec<String>,
    /// Turn a finding into a note
    #[arg(long, value_name = "CODE[:OBJECT]", value_delimiter = ',', env = "SYNCPROOF_ALLOW")]
    #[serde(deserialize_with = "null_as_default")]
    pub allow: Vec<Allowance>,
    /// Fail on any sync error or Warning Event that matches this regular expression
    #[arg(long, value_name = "PATTERN", env = "SYNCPROOF_FORBID")]
    #[serde(deserialize_with = "null_as_default")]
    pub forbid: Vec<String>,
    /// Judge the order of waves among child Applications in any mode
    #[arg(long, env = "SYNCPROOF_REQUIRE_ORDER", switch())]
    pub require_order: Option<bool>,
    /// The health check of child Applications: strict, upstream or a Lua file
    #[arg(long, value_name = "SCRIPT", env = "SYNCPROOF_GATE_SCRIPT")]
    pub gate_script: Option<String>,
    /// Name Argo CD as its operator would: namespace NAME, account NAME-argocd-application-controller
    #[arg(long, value_name = "NAME", env = "SYNCPROOF_ARGOCD_INSTANCE")]
    pub argocd_instance: Option<String>,
    /// Label the destination namespace managed-by before the first sync
    #[arg(long, env = "SYNCPROOF_MANAGED_NAMESPACE", switch())]
    pub managed_namespace: Option<bool>,
    /// The controller's rights: cluster-admin, operator, namespace-scoped or a YAML file
    #[arg(long, value_name = "PROFILE", env = "SYNCPROOF_RIGHTS")]
    pub rights: Option<String>,
    /// A file with the AppProject of the root Application
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_PROJECT")]
    pub project: Option<PathBuf>,
    /// A YAML file of argocd-cm keys, or a whole ConfigMap
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_ARGOCD_CM")]
    pub argocd_cm: Option<PathBuf>,
    /// A variable of the application controller, such as ARGOCD_SYNC_WAVE_DELAY=5
    #[arg(long, value_name = "NAME=VALUE", env = "SYNCPROOF_CONTROLLER_ENV")]
    #[serde(deserialize_with = "null_as_default")]
    pub controller_env: Vec<String>,
    /// Take the CRDs and argocd-cm from upstream's install manifest; @version@ is filled in
    #[arg(long, value_name = "FILE|URL", env = "SYNCPROOF_ARGOCD_MANIFESTS")]
    pub argocd_manifests: Option<String>,
    /// A sync option of the root Application, such as ServerSideApply=true
    #[arg(long = "sync-option", value_name = "OPTION", value_delimiter = ',', env = "SYNCPROOF_SYNC_OPTION")]
    #[serde(deserialize_with = "null_as_default")]
    pub sync_options: Vec<String>,
    /// A merge patch for the root Application's spec, such as '{syncPolicy: {automated: {prune: false}}}'
    #[arg(long, value_name = "YAML", env = "SYNCPROOF_ROOT_SPEC", value_parser = |text: &str| crate::yaml::parse_private::<Value>("patch", text))]
    pub root_spec: Option<Value>,
    /// Manifests or a chart to install first; their faults are not the subject's
    #[arg(long = "prerequisite", value_name = "SUBJECT", env = "SYNCPROOF_PREREQUISITE")]
    #[serde(deserialize_with = "null_as_default")]
    pub prerequisites: Vec<String>,
    /// Serve a local folder in place of a Git or chart repository
    #[arg(long = "repo-alias", value_name = "URL=PATH", env = "SYNCPROOF_REPO_ALIAS")]
    #[serde(deserialize_with = "null_as_default")]
    pub repo_aliases: Vec<String>,
    /// Stand in for child Applications with matching names
    #[arg(long = "stub-child", value_name = "GLOB", value_delimiter = ',', env = "SYNCPROOF_STUB_CHILD")]
    #[serde(deserialize_with = "null_as_default")]
    pub stub_children: Vec<String>,
    /// A file that lists the images, charts and Git repositories in the mirror
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_MIRROR_LIST")]
    pub mirror_list: Option<PathBuf>,
    /// A chart folder or package that the mirror serves as @charts@
    #[arg(long = "mirror-chart", value_name = "PATH", env = "SYNCPROOF_MIRROR_CHART")]
    #[serde(deserialize_with = "null_as_default")]
    pub mirror_charts: Vec<PathBuf>,
    /// Bring an image from the local Docker engine into kind
    #[arg(long = "load-image", value_name = "IMAGE", value_delimiter = ',', env = "SYNCPROOF_LOAD_IMAGE")]
    #[serde(deserialize_with = "null_as_default")]
    pub load_images: Vec<String>,
    /// A kind configuration to build on
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_KIND_CONFIG")]
    pub kind_config: Option<PathBuf>,
    /// What a container would do on the local provider, written as in a suite
    #[arg(long, value_name = "YAML", value_parser = |text: &str| crate::yaml::parse_private::<Simulation>("declaration", text))]
    #[serde(deserialize_with = "null_as_default")]
    pub simulate: Vec<Simulation>,
    /// Run again with each workload held back in turn
    #[arg(long, env = "SYNCPROOF_PERTURB", switch())]
    pub perturb: Option<bool>,
    /// Run only the perturbation that printed this seed
    #[arg(long, env = "SYNCPROOF_SEED")]
    pub seed: Option<u32>,
    /// Try the advice on a copy of the rendered manifests, on a fresh cluster
    #[arg(long, env = "SYNCPROOF_VERIFY_ADVICE", switch())]
    pub verify_advice: Option<bool>,
    /// Wait out the time bound even when the outcome is already proved
    #[arg(long, env = "SYNCPROOF_NO_EARLY_STOP", switch())]
    pub no_early_stop: Option<bool>,
    /// Under `cargo test`, run it only with `--include-ignored` or a filter.
    #[arg(skip)]
    pub nightly: Option<bool>,
    #[arg(skip)]
    pub expect: Option<Expect>,
}

/// What a workload's containers would do. Only the local provider reads this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Simulation {
    /// `Kind/name` or `Kind/namespace/name`; `*` is a wildcard.
    pub workload: String,
    /// Objects that it creates, with its own account's rights. A refusal fails the container.
    #[serde(default, deserialize_with = "null_as_default")]
    pub creates: Vec<Value>,
    /// How long it takes to finish, or to become ready.
    #[serde(default)]
    pub takes: Option<Span>,
    /// Whether it exits with an error.
    #[serde(default, deserialize_with = "null_as_default")]
    pub fails: bool,
}

/// A name, or a step with arguments written as in a suite: `{apply: extra.yaml}`.
impl FromStr for Step {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        crate::yaml::parse_private("step", text).map_err(|error| match text.contains(':') {
            true => error.to_string(),
            false => "choose from install, settle, resync, upgrade, terminate, delete; see docs/steps.md for the rest".into(),
        })
    }
}

impl Options {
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
        let allow = self.allow.iter().chain(&stronger.allow).cloned().collect();
        Options { allow, ..serde_json::from_value(merged).expect("options survive a round trip") }
    }

    /// Whether the default steps apply, and no further step has its own ideas about the next sync.
    pub fn implies_resync(&self) -> bool {
        self.steps.is_empty()
            && !self.more_steps.iter().any(|step| matches!(step, Step::Upgrade | Step::Resync | Step::Terminate))
    }

    /// Makes paths, written relative to `folder`, independent of the working directory.
    pub fn anchor(&mut self, folder: &Path) {
        let lists = [&mut self.values, &mut self.upgrade_from_values, &mut self.mirror_charts];
        let singles = [&mut self.project, &mut self.argocd_cm, &mut self.mirror_list, &mut self.kind_config];
        let in_steps = self.steps.iter_mut().chain(&mut self.more_steps).flat_map(|step| match step {
            Step::Apply(path) => std::slice::from_mut(path),
            Step::Mirror(paths) => paths.as_mut_slice(),
            _ => &mut [],
        });
        for path in lists.into_iter().flatten().chain(singles.into_iter().flatten()).chain(in_steps) {
            *path = folder.join(&*path);
        }
        // These name a file only when one is there; otherwise they are names, URLs or refs.
        let anchored = |text: &str| {
            Some(folder.join(text)).filter(|path| path.exists()).map_or(text.into(), |path| path.display().to_string())
        };
        for text in [&mut self.subject, &mut self.upgrade_from, &mut self.argocd_manifests]
            .into_iter()
            .flatten()
            .chain(&mut self.prerequisites)
        {
            *text = anchored(text);
        }
        let anchored_file = |text: &str| if text.contains('.') { anchored(text) } else { text.into() };
        for text in [&mut self.gate_script, &mut self.rights].into_iter().flatten() {
            *text = anchored_file(text);
        }
        for text in &mut self.modes {
            *text = super::mode::parts(text, folder).into_iter().map(anchored_file).collect::<Vec<_>>().join("+");
        }
        for alias in &mut self.repo_aliases {
            if let Some((url, path)) = alias.split_once('=') {
                *alias = format!("{url}={}", anchored(path));
            }
        }
    }
}
