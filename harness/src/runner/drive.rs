//! Waits on the judge until a step may end, and answers its questions meanwhile.

use std::collections::BTreeSet;

use serde_json::json;

use super::session::{Session, TICK};
use crate::cluster::Api;
use crate::error::{Error, Result};
use crate::history::{Entry, Question};
use crate::judge::Progress;
use crate::model::{Activity, Json, Step};

/// In milliseconds. It outlasts the wave delay, during which a sync shows no sign of life.
const QUIET: u64 = 3_000;
/// Health can be stale, so a quiet cluster is refreshed now and then.
const STALE: u64 = 10_000;

impl Session<'_> {
    /// The judge's view, once it has the answers that it asks for.
    async fn progress(&mut self) -> Result<Progress> {
        let mut asked = BTreeSet::new();
        loop {
            match self.recorder.judge.progress() {
                Progress::Ask(questions) if questions.iter().all(|question| asked.insert(question.clone())) => {
                    let answers =
                        futures::future::try_join_all(questions.iter().map(|question| ask(&self.api, question))).await?;
                    questions
                        .into_iter()
                        .zip(answers)
                        .for_each(|(question, allowed)| self.recorder.record(Entry::Access { question, allowed }));
                }
                Progress::Ask(_) => return Err(Error::action("judge the step", "an answered question was asked again")),
                progress => return Ok(progress),
            }
        }
    }

    /// Waits until the step is done, proved stuck, or out of time. Each of these is checked again after a refresh.
    pub async fn drive(&mut self) -> Result<()> {
        let (step, deadline) =
            (self.world().current_step().map_or("", |step| step.name()), self.world().step.started + self.world().step.bound);
        let mut judged = 0;
        loop {
            self.poll().await?;
            let now = self.recorder.now();
            if now < judged + TICK.as_millis() as u64 / 2 {
                continue;
            }
            let progress = self.progress().await?;
            judged = self.recorder.now();
            if let Progress::Waiting(awaited) = &progress {
                (self.status)(Activity::Step { name: step, awaiting: Some(awaited.clone()) });
            }
            let is_stale = self.is_quiet() && now >= self.world().changed.max(self.world().refreshed.unwrap_or(0)) + STALE;
            if self.may_end(&progress) || is_stale || now >= deadline {
                if self.rests_on_silence(&progress) {
                    self.run_canary().await?;
                }
                self.refresh("normal").await?;
                let progress = self.progress().await?;
                let is_vouched_for = progress == Progress::Done || self.has_fresh_canary() || self.recorder.judge.is_restless();
                if self.may_end(&progress) && is_vouched_for || now >= deadline {
                    return Ok(());
                }
            }
        }
    }

    /// Whether the step could end on the strength of something not having happened.
    fn rests_on_silence(&self, progress: &Progress) -> bool {
        *progress != Progress::Done || matches!(self.world().current_step(), Some(Step::Settle | Step::Edit(_)))
    }

    fn has_fresh_canary(&self) -> bool {
        self.world().servers.canary >= Some(self.world().changed)
    }

    fn is_quiet(&self) -> bool {
        self.recorder.now() >= self.world().changed + QUIET
    }

    fn may_end(&self, progress: &Progress) -> bool {
        let may_stop_early = || {
            self.spec.scenario.options.judging.no_early_stop != Some(true)
                && (self.is_quiet() || self.recorder.judge.is_restless())
        };
        *progress == Progress::Done || *progress == Progress::Stuck && may_stop_early()
    }
}

async fn ask(api: &Api, question: &Question) -> Result<bool> {
    let (resource, subresource) = question.resource.split_once('/').unwrap_or((&question.resource, ""));
    let namespace = question.user.split(':').nth(2).unwrap_or_default();
    let attributes = json!({
        "verb": question.verb, "group": question.group, "resource": resource, "subresource": subresource,
        "namespace": question.namespace, "name": question.name,
    });
    let groups = ["system:authenticated".into(), "system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
    let spec = json!({"user": question.user, "groups": groups, "resourceAttributes": attributes});
    let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
    Ok(api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?.is_true("/status/allowed"))
}
