//! The barrier before any conclusion: what is recorded after it is not stale.

use serde_json::json;

use super::{Session, children, watch::MARKER_PATH};
use crate::error::Result;
use crate::history::Entry;
use crate::model::{App, Key, Object, REFRESH};
use crate::{digest, wait};

/// How long an unanswered refresh is given at first, in milliseconds, before it is asked for again.
const NUDGE: u64 = 3_000;

impl Session<'_> {
    /// Has every Application compared afresh, and reads the audit log up to this moment.
    pub async fn refresh(&mut self, depth: &str) -> Result<()> {
        let world = self.world();
        let is_watched =
            |app: &App| app.0.namespace() == world.header.argocd_namespace && app.0.annotation(children::SKIP).is_none();
        let mut keys: Vec<_> =
            world.apps().filter(is_watched).map(|app| app.0.key()).filter(|key| !world.is_stubbed(key)).collect();
        let read_before = self.read_from.clone();
        // A refresh that was already under way can take the annotation off without rendering again.
        let has_rendered = |session: &Self, key: &Key| {
            let can_render = session.world().objects.get(key).is_some_and(|app| App(app).errors().next().is_none());
            depth != "hard" || !can_render || read_before.get(key).is_none_or(|before| session.read_from.get(key) != Some(before))
        };
        let is_answered = |session: &Self, asked: &Object| {
            let is_done = |app: &Object| {
                app.version() > asked.version() && app.annotation(REFRESH).is_none() && has_rendered(session, &app.key())
            };
            session.world().objects.get(&asked.key()).is_none_or(|app| app.is_terminating() || is_done(app))
        };
        wait::within("Argo CD's refresh", async {
            // The controller can overwrite its cached copy of an Application with an older one, and so miss a
            // request. Only a real change brings it back, which the second annotation is for.
            for (round, patience) in (0..).map(|round| (round, NUDGE << round)) {
                let nudge = (round > 0).then(digest::token);
                let request = json!({"metadata": {"annotations": {REFRESH: depth, "syncproof.test/nudge": nudge}}});
                let answers = futures::future::try_join_all(keys.iter().map(|key| self.api.try_patch(key, "", &request))).await?;
                let mut asked: Vec<Object> = answers.into_iter().filter_map(Result::ok).collect();
                let mut last_answer = self.recorder.now();
                while !asked.is_empty() && self.recorder.now() < last_answer + patience {
                    self.poll().await?;
                    if asked.extract_if(.., |asked| is_answered(self, asked)).count() > 0 {
                        last_answer = self.recorder.now();
                    }
                }
                keys = asked.iter().map(Object::key).collect();
                if keys.is_empty() {
                    break;
                }
            }
            Ok(())
        })
        .await?;
        let marker = digest::token();
        let _ = self.api.try_get(&format!("{MARKER_PATH}{marker}")).await?;
        self.poll_until("the audit log", |session| session.marker == marker).await?;
        self.recorder.record(Entry::Refreshed);
        Ok(())
    }
}
