//! The `helmTest` step: makes the test hooks that Argo CD has rendered and ignores, in the order of `helm test`.

use serde_json::json;

use super::Session;
use crate::error::Result;
use crate::history::{Ending, Entry, Exercise};
use crate::model::{Json, Key, Object, Pod, is_helm_test};

const LOG_LINES: usize = 20;
/// How long a container may be unable to start, in milliseconds. Helm would wait out its timeout.
const PATIENCE: u64 = 30_000;

fn weight(hook: &Object) -> i64 {
    hook.annotation("helm.sh/hook-weight").and_then(|weight| weight.parse().ok()).unwrap_or(0)
}

/// Helm waits for these alone.
fn runs(key: &Key) -> bool {
    key.is("", "Pod") || key.is("batch", "Job")
}

impl Session<'_> {
    pub(super) async fn run_helm_tests(&mut self) -> Result<()> {
        let world = self.world();
        let renders = self.recorder.plain_renders.iter().flatten();
        let renders = renders.filter(|(app, _)| world.objects.get(app).is_some() && world.is_judged(app));
        let mut hooks: Vec<_> = renders.flat_map(|(app, all)| all.iter().map(move |it| (app.clone(), it.clone()))).collect();
        hooks.retain(|(_, object)| is_helm_test(object));
        hooks.sort_by_key(|(app, hook)| (app.clone(), weight(hook), hook.name().to_owned()));
        let runs_containers = world.runs_containers();
        for (_, hook) in hooks {
            let (ending, output) = match runs_containers {
                true => self.run_hook(&hook).await?,
                false => (Ending::Undecided("cannot run where no container does. Use --provider kind".into()), String::new()),
            };
            let goes_on = ending == Ending::Succeeded;
            self.recorder.record(Entry::Exercised(Exercise { object: Some(hook.key()), ending, output }));
            if !goes_on {
                break;
            }
        }
        Ok(())
    }

    async fn run_hook(&mut self, hook: &Object) -> Result<(Ending, String)> {
        let (key, mut manifest) = (hook.key(), hook.clone().into_value());
        json_patch::merge(&mut manifest, &json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": null}}}));
        self.recorder.record(Entry::Administered(vec![key.clone()]));
        // One that has ended before says nothing of now.
        if runs(&key) && self.world().objects.get(&key).is_some() {
            self.site.api.try_delete(&key).await?;
            self.poll_until(&key.to_string(), |session| session.world().objects.get(&key).is_none()).await?;
        }
        let ending = match self.site.api.try_create(&manifest.into()).await? {
            Err(refusal) => Ending::Failed(format!("was rejected: {}", refusal.message)),
            Ok(()) if runs(&key) => self.await_end(&key).await?,
            Ok(()) => Ending::Succeeded,
        };
        let mut output = String::new();
        if let Some(pod) = self.world().pods_of(&key).last().filter(|_| ending != Ending::Succeeded).map(Pod) {
            let container = pod.containers().find(|container| container.has_failed()).or(pod.containers().last());
            let query = format!("container={}&tailLines={LOG_LINES}", container.map_or("", |container| container.name()));
            // A finding stands without its log.
            output = self
                .site
                .api
                .text(&format!("{}/log?{query}", self.site.api.path_of(&pod.0.key()).await?))
                .await
                .unwrap_or_default();
        }
        Ok((ending, output))
    }

    async fn await_end(&mut self, key: &Key) -> Result<Ending> {
        let mut last_moving = self.recorder.now();
        while !self.is_out_of_time() {
            self.poll().await?;
            let world = self.world();
            let Some(hook) = world.objects.get(key).or(world
                .step
                .deleted
                .iter()
                .rfind(|gone| gone.key() == *key && world.step.before.get(key).is_none()))
            else {
                continue;
            };
            let containers = || world.pods_of(key).flat_map(|pod| Pod(pod).containers());
            if hook.text("/status/phase") == "Succeeded" || hook.holds("Complete") {
                return Ok(Ending::Succeeded);
            } else if hook.text("/status/phase") == "Failed" || hook.holds("Failed") {
                let end = containers().filter(|container| container.has_failed()).find_map(|container| container.last_end());
                return Ok(Ending::Failed(end.map_or("failed".into(), |(_, how)| format!("failed with {how}"))));
            }
            let is_stuck = |reason: &str| ["Image", "Error"].iter().any(|mark| reason.contains(mark));
            match containers().map(|container| container.waits_for()).find(|(reason, _)| is_stuck(reason)) {
                None => last_moving = self.recorder.now(),
                Some(_) if self.recorder.now() < last_moving + PATIENCE => {}
                // The registry may be out of this machine's reach.
                Some((reason, words)) if reason.contains("Pull") => {
                    return Ok(Ending::Undecided(format!("has no image: {words}")));
                }
                Some((reason, words)) => return Ok(Ending::Failed(format!("cannot start: {reason}: {words}"))),
            }
        }
        Ok(Ending::Late)
    }
}
