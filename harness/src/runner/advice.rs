//! Tries the advice: on a copy of what Argo CD rendered, on a fresh cluster. The user's files stay as they are.

use std::{collections::BTreeMap, collections::BTreeSet, path::Path};

use serde_json::{Value, json};

use super::{Recorder, Runner, Snapshots, Status, Variant};
use crate::error::{Attempt, Result};
use crate::files;
use crate::history::Entry;
use crate::judge::Fix;
use crate::model::{Activity, Key, Object, Verdict};
use crate::scenario::Scenario;
use crate::sources::Sources;
use crate::workspace::output::ADVICE_FOLDER;

const URL: &str = "http://git.syncproof.test/advice.git";

/// Changed manifests, in a folder for each Application that now reads them from there.
pub struct Rewrite {
    folder: tempfile::TempDir,
    apps: BTreeSet<String>,
}

impl Rewrite {
    fn new(renders: &BTreeMap<Key, Vec<Object>>, fixes: &[Fix]) -> Result<Self> {
        let holder = |key: &Key| {
            renders.iter().find(|(_, objects)| objects.iter().any(|object| object.key() == *key)).map(|(app, _)| app.clone())
        };
        let changed = fixes.iter().filter_map(|fix| match fix {
            Fix::Annotate { object, .. } => holder(object),
            Fix::Add { app, .. } => Some(app.clone()),
            Fix::Grant(_) | Fix::Instance { .. } | Fix::Ignore { .. } => None,
        });
        // A child can only be pointed at the copy by its parent, and so on up to the root.
        let apps =
            changed.flat_map(|app| std::iter::successors(Some(app), holder).take(renders.len())).map(|app| app.name).collect();
        let rewrite = Self { folder: tempfile::tempdir().attempt("make a temporary folder")?, apps };
        for (app, objects) in renders.iter().filter(|(app, _)| rewrite.apps.contains(&app.name)) {
            let added = fixes
                .iter()
                .filter_map(|fix| if let Fix::Add { app: to, object } = fix { (to == app).then_some(object) } else { None });
            let manifests: BTreeMap<_, _> =
                objects.iter().chain(added).map(|object| (object.key(), rewrite.mended(object, fixes))).collect();
            for (index, manifest) in manifests.values().enumerate() {
                files::write(&rewrite.folder.path().join(&app.name).join(format!("{index}.json")), manifest.to_string())?;
            }
        }
        Ok(rewrite)
    }

    fn mended(&self, object: &Object, fixes: &[Fix]) -> Value {
        let mut manifest = object.clone().into_value();
        for fix in fixes {
            if let Fix::Annotate { object: key, name, value } = fix
                && *key == object.key()
            {
                json_patch::merge(&mut manifest, &json!({"metadata": {"annotations": {*name: value}}}));
            }
        }
        if object.key().is_application() {
            self.redirect(&mut manifest);
        }
        manifest
    }

    /// Points an Application at its changed manifests. False if it has none.
    pub fn redirect(&self, application: &mut Value) -> bool {
        let name = application["metadata"]["name"].as_str().and_then(|name| self.apps.get(name));
        name.is_some_and(|name| {
            json_patch::merge(application, &json!({"spec": {"source": null, "sources": null}}));
            application["spec"]["source"] = json!({"repoURL": URL, "path": name, "targetRevision": "main"});
            true
        })
    }

    pub async fn serve(&self, sources: &Sources) -> Result<()> {
        sources.alias(URL, self.folder.path()).await
    }
}

impl Runner {
    pub(super) async fn try_advice(
        &self,
        scenario: &Scenario,
        folder: &Path,
        failed: &Recorder,
        snapshots: Snapshots,
        status: Status<'_>,
    ) -> Entry {
        let mut fixes: Vec<Fix> = failed.judge.outcome_if_ended().findings.into_iter().flat_map(|found| found.fixes).collect();
        fixes.retain(|fix| !matches!(fix, Fix::Ignore { .. }));
        if fixes.is_empty() {
            return Entry::Note("the advice was not tried: it is not a change that can be made to rendered manifests".into());
        }
        let (scenario, rewrite) = match advised(scenario, failed, &fixes) {
            Ok(advised) => advised,
            Err(error) => return Entry::Note(format!("the advice was not tried: {error}")),
        };
        let variant = Variant { rewrite: Some(rewrite), seed: scenario.options.judging.seed, snapshots, ..Variant::default() };
        let mut trial = self
            .attempt(&scenario, &folder.join(ADVICE_FOLDER), variant, &|doing| status(Activity::TryingAdvice(doing.into())))
            .await;
        trial.record(Entry::End);
        let outcome = trial.judge.outcome();
        let findings = outcome.findings.iter().map(|finding| format!("{}: {}", finding.code, finding.headline()));
        let why = findings.chain(outcome.reasons.iter().cloned()).collect::<Vec<_>>().join("; ");
        match outcome.verdict {
            Verdict::Pass => {
                Entry::AdviceTried { passed: true, detail: "the advice was tried on a fresh cluster, and passed".into() }
            }
            Verdict::Fail => Entry::AdviceTried {
                passed: false,
                detail: format!("the advice was tried on a fresh cluster, and did not pass: {why}"),
            },
            _ => Entry::Note(format!("the advice was tried, with no verdict: {why}")),
        }
    }
}

fn advised(scenario: &Scenario, failed: &Recorder, fixes: &[Fix]) -> Result<(Scenario, Rewrite)> {
    let mut scenario = scenario.clone();
    let is_only_a_flag = fixes.iter().all(|fix| matches!(fix, Fix::Instance { .. }));
    let rewrite = Rewrite::new(failed.plain_renders.as_ref().unwrap_or(&BTreeMap::new()), fixes)?;
    for (index, fix) in fixes.iter().enumerate() {
        match fix {
            // Rendered manifests name the old instance, so the two kinds of change do not mix.
            Fix::Instance { name, namespace } if is_only_a_flag => {
                (scenario.options.argocd.instance, scenario.options.argocd.namespace) = (name.clone(), Some(namespace.clone()));
            }
            Fix::Grant(object) => {
                let path = rewrite.folder.path().join(format!("grant-{index}.json"));
                files::write(&path, object.to_string())?;
                scenario.options.cluster.prerequisites.push(path.display().to_string());
            }
            _ => {}
        }
    }
    Ok((scenario, rewrite))
}
