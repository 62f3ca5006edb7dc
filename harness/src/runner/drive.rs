//! Waits on the judge until a step may end, and answers its questions meanwhile.

use std::collections::BTreeSet;

use serde_json::json;

use super::session::{Session, TICK};
use crate::cluster::Api;
use crate::error::{Error, Result};
use crate::history::{Entry, Question};
use crate::judge::Progress;
use crate::model::{Activity, Step, workload};

/// In milliseconds. It outlasts the wave delay, during which a sync shows no sign of life.
const QUIET: u64 = 3_000;
/// The user's own cluster has controllers that we do not know, some of them outside it.
const QUIET_WHEN_BORROWED: u64 = 30_000;
/// Health can be stale, so a quiet cluster is refreshed now and then.
const STALE: u64 = 10_000;

impl Session<'_> {
    /// The judge's view, once it has the answers that it asks for.
    async fn progress(&mut self) -> Result<Progress> {
        let mut asked = BTreeSet::new();
        loop {
            let (progress, cluster) = self.recorder.judge.progress();
            let cluster = cluster.to_owned();
            match progress {
                Progress::Ask(questions)
                    if questions.iter().all(|question| asked.insert((cluster.clone(), question.clone()))) =>
                {
                    let here = self.visit(&cluster);
                    let answers =
                        futures::future::try_join_all(questions.iter().map(|question| ask(&self.site.api, question))).await?;
                    for (question, allowed) in questions.into_iter().zip(answers) {
                        self.recorder.record(Entry::Access { question, allowed });
                    }
                    self.visit(&here);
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
        let mut next_look = 0;
        loop {
            self.poll().await?;
            let now = self.recorder.now();
            if now < next_look {
                continue;
            }
            if now < deadline && self.attend_to_children().await? {
                continue;
            }
            let began = self.recorder.now();
            let progress = self.progress().await?;
            next_look = self.recorder.now() + pause_after(self.recorder.now() - began);
            if let Progress::Waiting(awaited) = &progress {
                (self.status)(Activity::Step { name: step, awaiting: Some(awaited.clone()) });
            }
            let is_stale = self.is_quiet() && now >= self.world().changed.max(self.world().refreshed.unwrap_or(0)) + STALE;
            if self.may_end(&progress) || is_stale || now >= deadline {
                if self.rests_on_silence(&progress) {
                    self.on_each_cluster(async |session| session.run_canary().await).await?;
                }
                self.refresh("normal").await?;
                let progress = self.progress().await?;
                let is_calm = self.may_end(&progress) || self.is_quiet();
                if now < deadline && (self.attend_to_children().await? || is_calm && self.get_past_children().await?) {
                    continue;
                }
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
        let quiet = if self.spec.is_borrowed() { QUIET_WHEN_BORROWED } else { QUIET };
        let may_stop_early = || {
            self.spec.scenario.options.judging.no_early_stop != Some(true)
                && (self.recorder.now() >= self.world().changed + quiet || self.recorder.judge.is_restless())
        };
        *progress == Progress::Done || *progress == Progress::Stuck && may_stop_early()
    }
}

/// In milliseconds. A look at thousands of objects is costly, and its time is taken from the programs that it waits for.
fn pause_after(cost: u64) -> u64 {
    (cost * 50).clamp(TICK.as_millis() as u64 / 2, 500)
}

async fn ask(api: &Api, question: &Question) -> Result<bool> {
    let (resource, subresource) = question.resource.split_once('/').unwrap_or((&question.resource, ""));
    let namespace = question.user.split(':').nth(2).unwrap_or_default();
    let attributes = json!({
        "verb": question.verb, "group": question.group, "resource": resource, "subresource": subresource,
        "namespace": question.namespace, "name": question.name,
    });
    api.may(&question.user, &workload::groups_in(namespace), &attributes).await
}
