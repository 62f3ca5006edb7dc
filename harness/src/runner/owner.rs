//! Does for children what the people around a real Argo CD would: syncs by hand, pushes to the hydrator, merges what it wrote.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Session;
use crate::error::Result;
use crate::model::{App, Json, Key, REFRESH};
use crate::standins::SKIP_RECONCILE;

#[derive(Default)]
pub struct Owner {
    /// Each sync that was started: of which Application, from what and where to.
    synced: HashSet<Value>,
    /// What the last hydration was asked for.
    hydrated: Value,
    /// Each hydration whose branch was promoted.
    promoted: HashSet<Value>,
}

fn sync_of(app: App) -> Value {
    json!([app.0.uid(), app.inputs(), app.0.at("/spec/destination")])
}

impl Session<'_> {
    /// True if anything was set going.
    pub(super) async fn attend_to_children(&mut self) -> Result<bool> {
        Ok(self.world().must_converge() && (self.hydrate().await? || self.promote().await? || self.sync_by_hand(false).await?))
    }

    /// Once nothing moves by itself: takes a child out of its turn, or else sets those aside that cannot be judged, so that
    /// later waves and steps show the faults of the others. True if that gives the step more to wait for.
    pub(super) async fn get_past_children(&mut self) -> Result<bool> {
        if !self.world().must_converge() || !self.recorder.judge.is_at_rest() {
            return Ok(false);
        } else if self.sync_by_hand(true).await? {
            return Ok(true);
        }
        let entries = self.recorder.judge.unjudgeable_children();
        let has_any = !entries.is_empty();
        entries.into_iter().for_each(|entry| self.recorder.record(entry));
        Ok(has_any)
    }

    async fn sync_by_hand(&mut self, is_forced: bool) -> Result<bool> {
        let mut has_synced = false;
        self.on_each_cluster(async |session| session.sync_by_hand_here(is_forced).await.map(|any| has_synced |= any)).await?;
        Ok(has_synced)
    }

    async fn sync_by_hand_here(&mut self, is_forced: bool) -> Result<bool> {
        let judge = &self.recorder.judge;
        let unsynced = judge.left_to_owners(&self.site.name).filter(|app| !self.owner.synced.contains(&sync_of(*app)));
        let next = judge.next_to_sync(&self.site.name, &unsynced.map(|app| app.0.key()).collect::<Vec<_>>(), is_forced);
        for key in &next {
            let sync = self.world().objects.get(key).map(|app| sync_of(App(app)));
            self.owner.synced.extend(sync);
            self.start_sync(key, true).await?;
        }
        Ok(!next.is_empty())
    }

    fn apps_with_hydrators(&self) -> impl Iterator<Item = App<'_>> {
        let world = self.world();
        let is_looked_after = |app: &App| world.is_watched(app.0.namespace()) && app.0.annotation(SKIP_RECONCILE) != Some("true");
        let hydrated = world.held_apps().filter(|app| world.features.hydrates && app.dry_source().is_some());
        hydrated.filter(is_looked_after).filter(|app| !app.0.is_terminating())
    }

    /// Has all hydrated afresh whenever there is a new one, or a new tree. Argo CD hydrates a commit once for a branch, and
    /// calls an Application that comes a moment later hydrated too, without writing its folder.
    async fn hydrate(&mut self) -> Result<bool> {
        let world = self.world();
        let describe = |app: App| json!([app.0.uid(), app.0["spec"], world.project_of(app).map(|project| &project["spec"])]);
        let wanted = json!([world.served, self.apps_with_hydrators().map(describe).collect::<Vec<_>>()]);
        let is_idle = |app: App| app.hydration().is_some_and(|operation| operation["phase"] != "Hydrating");
        let apps: Vec<(Key, String)> =
            self.apps_with_hydrators().map(|app| (app.0.key(), app.written_sources()[0].text("/repoURL").into())).collect();
        if apps.is_empty() || wanted == self.owner.hydrated || !self.apps_with_hydrators().all(is_idle) {
            return Ok(false);
        }
        self.owner.hydrated = wanted;
        for remote in apps.iter().filter_map(|(_, url)| self.spec.sources.remote(url)) {
            remote.forget_hydrations().await?;
        }
        // The loss of the second starts a hydration, which the first, in any of them, would cut short.
        for field in ["lastSuccessfulOperation", "currentOperation"] {
            for (key, _) in &apps {
                self.amend_application(key, &json!({"status": {"sourceHydrator": {field: null}}})).await?;
            }
        }
        Ok(true)
    }

    /// Moves the sync branch of each Application that has `hydrateTo`.
    async fn promote(&mut self) -> Result<bool> {
        let is_staged = |app: &App| {
            app.0.has("/spec/sourceHydrator/hydrateTo")
                && app.hydration().is_some_and(|operation| operation["phase"] == "Hydrated")
        };
        let staged: Vec<_> = self.apps_with_hydrators().filter(is_staged).map(|app| app.0.clone()).collect();
        let mut has_moved = false;
        for app in staged.iter().filter(|app| self.owner.promoted.insert(json!([app.uid(), App(app).hydration()]))) {
            let [url, from, to] = ["/drySource/repoURL", "/hydrateTo/targetBranch", "/syncSource/targetBranch"]
                .map(|field| app.at("/spec/sourceHydrator").text(field));
            if let Some(remote) = self.spec.sources.remote(url) {
                has_moved |= remote.promote(from, to).await?;
            }
        }
        for app in staged.iter().filter(|_| has_moved) {
            self.amend_application(&app.key(), &json!({"metadata": {"annotations": {REFRESH: "normal"}}})).await?;
        }
        Ok(has_moved)
    }
}
