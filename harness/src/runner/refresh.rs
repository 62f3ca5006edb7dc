//! The barrier before any conclusion: what is recorded after it is not stale, and what is not recorded did not happen.

use std::collections::HashMap;

use serde_json::json;

use super::{Session, watch};
use crate::cluster::MARKER_PATH;
use crate::error::Result;
use crate::history::Entry;
use crate::model::{App, Key, Object, REFRESH, git_generators};
use crate::standins::SKIP_RECONCILE;
use crate::{digest, wait};

/// How long an unanswered refresh is given at first, in milliseconds, before it is asked for again.
const NUDGE: u64 = 3_000;
const NUDGE_ANNOTATION: &str = "syncproof.test/nudge";
const HARD: &str = "hard";
/// The ApplicationSet controller removes this annotation when it has generated afresh.
pub const REFRESH_SET: &str = "argocd.argoproj.io/application-set-refresh";

/// A request for a refresh that never reached Argo CD.
struct RefusedRefresh {
    app: Key,
    message: String,
    by_admission: bool,
}

impl Session<'_> {
    /// Has every Application compared afresh, and brings every watch and the audit log up to that moment.
    /// Records [`Entry::Refreshed`] if all of that was done, and otherwise why not.
    #[tracing::instrument(name = "barrier", skip(self))]
    pub async fn refresh(&mut self, depth: &str) -> Result<()> {
        let mut refused = Vec::new();
        self.on_each_cluster(async |session| {
            refused.extend(session.compare(session.reconciled(session.world().apps()), depth).await?);
            if refused.is_empty() {
                let unread = session.reread_renders().await?;
                refused = session.compare(unread, HARD).await?;
            }
            Ok(())
        })
        .await?;
        tracing::debug!(refused = refused.len(), "the Applications are compared");
        self.on_each_cluster(async |session| session.catch_up().await).await?;
        if refused.is_empty() {
            self.recorder.record(Entry::Refreshed);
        }
        for RefusedRefresh { app, message, by_admission } in refused {
            let reason = self.recorder.redactor.text(&format!("{app} could not be refreshed: {message}"));
            if by_admission {
                self.record_unobserved(app.id(), &reason);
            } else {
                self.recorder.record(Entry::Gap(reason));
            }
        }
        Ok(())
    }

    /// Has every ApplicationSet that reads Git generate afresh. By itself it would look again only after minutes.
    pub async fn refresh_sets(&mut self) -> Result<()> {
        let world = self.world();
        let reads_git = |set: &&Object| {
            world.has_argocd() && set.namespace() == world.header.argocd_namespace && !git_generators(set).is_empty()
        };
        for key in world.application_sets().filter(reads_git).map(Object::key).collect::<Vec<_>>() {
            let request = json!({"metadata": {"annotations": {REFRESH_SET: "true"}}});
            let Ok(asked) = self.site.api.try_patch(&key, "", &request).await? else { continue };
            // One that fails keeps the annotation.
            let is_done =
                |set: &Object| set.annotation(REFRESH_SET).is_none() || set.holds("ErrorOccurred") || set.is_terminating();
            self.poll_until(&key.to_string(), |session| {
                session.world().objects.get(&key).is_none_or(|set| set.version() >= asked.version() && is_done(set))
            })
            .await?;
        }
        Ok(())
    }

    /// Those of the Applications that the controller looks after.
    fn reconciled<'a>(&self, apps: impl Iterator<Item = App<'a>>) -> Vec<Key> {
        let world = self.world();
        let is_reconciled =
            |app: &App| world.has_argocd() && world.is_watched(app.0.namespace()) && app.0.annotation(SKIP_RECONCILE).is_none();
        apps.filter(is_reconciled)
            .map(|app| app.0.key())
            .filter(|key| !world.is_stubbed(key) && !world.is_visiting(key))
            .collect()
    }

    /// Tries the cache again for each render that the record lacks. Returns those that must be made anew.
    async fn reread_renders(&mut self) -> Result<Vec<Key>> {
        // An administrator's Applications too: their renders say which objects are not the subject's.
        let mut keys = self.reconciled(self.world().objects.of_kind(crate::model::ARGO, "Application").map(App));
        for key in &keys {
            let destination = self.destination_of(key);
            if let Some(app) = self.site.renders.lacking(key).cloned()
                && let Some(objects) = self.site.renders.read(&app, &destination).await?
            {
                self.recorder.redactor.learn(objects.iter());
                self.record_render(key.clone(), objects);
            }
        }
        keys.retain(|key| self.site.renders.claim_retry(key));
        Ok(keys)
    }

    async fn compare(&mut self, mut keys: Vec<Key>, depth: &str) -> Result<Vec<RefusedRefresh>> {
        let read_before: HashMap<_, _> =
            keys.iter().filter_map(|key| Some((key.clone(), self.site.renders.reading(key)?.clone()))).collect();
        // A refresh that was already under way can take the annotation off without rendering again.
        let has_rendered = |session: &Self, app: &Object| {
            let is_new = |before| session.site.renders.reading(&app.key()) != Some(before);
            depth != HARD || App(app).errors().next().is_some() || read_before.get(&app.key()).is_none_or(is_new)
        };
        let is_answered = |session: &Self, asked: &Object| {
            let is_done =
                |app: &Object| app.version() > asked.version() && app.annotation(REFRESH).is_none() && has_rendered(session, app);
            session.world().objects.get(&asked.key()).is_none_or(|app| app.is_terminating() || is_done(app))
        };
        wait::within("Argo CD's refresh", async {
            self.await_earlier_requests(keys.clone()).await?;
            let mut given_up = Vec::new();
            // The controller can overwrite its cached copy of an Application with an older one, and so miss a
            // request. Only a real change brings it back, which the second annotation is for.
            for (round, patience) in (0..).map(|round| (round, NUDGE << round)) {
                let (mut asked, mut refused) = self.request_refresh(&keys, depth, (round > 0).then(digest::token)).await?;
                // A webhook that is only starting gets the first round's time.
                if round > 0 {
                    given_up.append(&mut refused);
                }
                let mut last_answer = self.recorder.now();
                while !(asked.is_empty() && refused.is_empty()) && self.recorder.now() < last_answer + patience {
                    self.poll().await?;
                    if asked.extract_if(.., |asked| is_answered(self, asked)).count() > 0 {
                        last_answer = self.recorder.now();
                    }
                }
                keys = asked.iter().map(Object::key).chain(refused.into_iter().map(|refusal| refusal.app)).collect();
                if keys.is_empty() {
                    break;
                }
            }
            Ok(given_up)
        })
        .await
    }

    /// The answer to an earlier request would pass for the answer to ours, though its comparison began before.
    async fn await_earlier_requests(&mut self, mut keys: Vec<Key>) -> Result<()> {
        let (mut patience, mut since) = (NUDGE, self.recorder.now());
        loop {
            let is_asked = |app: &Object| app.annotation(REFRESH).is_some() && !app.is_terminating();
            keys.retain(|key| self.world().objects.get(key).is_some_and(is_asked));
            if keys.is_empty() {
                return Ok(());
            }
            if self.recorder.now() >= since + patience {
                let nudge = json!({"metadata": {"annotations": {NUDGE_ANNOTATION: digest::token()}}});
                futures::future::try_join_all(keys.iter().map(|key| self.site.api.try_patch(key, "", &nudge))).await?;
                (patience, since) = (patience * 2, self.recorder.now());
            }
            self.poll().await?;
        }
    }

    /// Returns the Applications as they were once asked, and the requests that did not get through.
    async fn request_refresh(
        &self,
        keys: &[Key],
        depth: &str,
        nudge: Option<String>,
    ) -> Result<(Vec<Object>, Vec<RefusedRefresh>)> {
        let request = json!({"metadata": {"annotations": {REFRESH: depth, NUDGE_ANNOTATION: nudge}}});
        let answers = futures::future::try_join_all(keys.iter().map(|key| self.site.api.try_patch(key, "", &request))).await?;
        let (mut asked, mut refused) = (Vec::new(), Vec::new());
        for (key, answer) in keys.iter().zip(answers) {
            match answer {
                Ok(app) if app.annotation(REFRESH).is_some() => asked.push(app),
                Ok(_) => refused.push(RefusedRefresh {
                    app: key.clone(),
                    message: format!("admission removed the annotation {REFRESH}"),
                    by_admission: true,
                }),
                Err(refusal) if refusal.code == 404 => {}
                Err(refusal) => refused.push(RefusedRefresh {
                    app: key.clone(),
                    by_admission: refusal.is_admissions(),
                    message: refusal.message,
                }),
            }
        }
        Ok((asked, refused))
    }

    /// Returns once every write and every audited request before this moment is on record.
    async fn catch_up(&mut self) -> Result<()> {
        let (revision, marker) = (watch::current_revision(&self.site.api).await?, digest::token());
        if self.site.spec.has_audit_log() {
            let _ = self.site.api.try_get(&format!("{MARKER_PATH}{marker}")).await?;
            self.poll_until("the audit log", |session| session.site.marker == marker).await?;
        }
        let is_counted = |session: &Self| session.site.watches.revisions.reach(revision);
        let by_count = is_counted(self);
        if !by_count {
            // A write is still on its way, or is one that no watch shows. Only a list of each kind can tell.
            self.site.watches.request_checkpoint();
            self.poll_until("the watches", |session| is_counted(session) || session.site.watches.have_caught_up()).await?;
            self.site.watches.revisions.close_up_to(revision);
        }
        tracing::debug!(revision, by_count, "the watches have caught up");
        Ok(())
    }
}
