//! How each record changes the world.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Current, Failure, Render, World};
use crate::history::{Entry, Record, Request};
use crate::judge::evidence::{convergence, messages, rollout};
use crate::model::{App, Definition, Event, Json, Key, Object, Pod, RBAC, Step};

impl World {
    pub fn apply(&mut self, record: &Record) {
        self.now = self.now.max(record.at);
        self.servers.observe(record);
        match &record.entry {
            Entry::StepStarted(info) => self.begin_step(info.index, info.bound),
            Entry::Target { root, revision } => (self.root, self.wanted_revision) = (root.clone(), revision.clone()),
            Entry::Object(object) => self.store(object),
            Entry::Deleted(key) => {
                self.step.deleted.extend(self.objects.remove(key));
                self.note_change(key);
            }
            Entry::Render { app, objects } => self.store_render(app, objects),
            Entry::Served { locations, commit } => self.served = Some((locations.clone(), commit.clone())),
            Entry::Revision { location, name, meaning } => {
                self.revisions.insert((location.clone(), name.clone()), meaning.clone());
            }
            Entry::Features(features) => self.features = features.clone(),
            Entry::SetAside { app, .. } => self.set_aside.extend([app.clone()]),
            Entry::DroppedByHelm(hook) => self.dropped_hooks.extend([hook.clone()]),
            Entry::Joined(spoke) => self.fleet.spokes.push(spoke.clone()),
            Entry::Placed { app, place } => self.fleet.places.extend([(app.clone(), place.clone())]),
            Entry::Kinds(kinds) => self.kinds.extend(kinds.iter().cloned()),
            Entry::Administered(keys) => {
                self.touched.extend(keys.iter().cloned());
                self.baseline.extend(keys.iter().filter(|key| self.step.before.get(key).is_none()).cloned());
            }
            Entry::Edited { key, .. } => {
                self.touched.insert(key.clone());
                // The administrator may have pointed the root elsewhere.
                self.wanted_revision.take_if(|_| *key == self.root && self.header.format > 1);
            }
            Entry::Admission { workload, refusal } => {
                self.step.refused_pods.extend(refusal.clone().map(|words| (workload.clone(), words)))
            }
            Entry::Origins(origins) => self.origins.extend(origins.iter().cloned()),
            Entry::HelmOnly { app, feature, place } => {
                self.step.helm_only.extend([(app.clone(), (feature.clone(), place.clone()))])
            }
            Entry::Mirror(images) => self.mirror.clone_from(images),
            Entry::Request(request) => self.note_request(request),
            Entry::Fetch(fetch) => self.step.fetches.push(fetch.clone()),
            Entry::Exercised(exercise) => self.step.exercises.push(exercise.clone()),
            Entry::LookupsRead => self.step.has_read_lookups = true,
            Entry::Access { question, allowed } => self.answers.extend([(question.clone(), *allowed)]),
            Entry::Log { pod, lines } => self.logs.extend([(pod.clone(), lines.clone())]),
            Entry::Refreshed => self.refreshed = Some(self.now),
            Entry::ClockBound { object, field } => self.clock_bound.push((object.clone(), field.clone())),
            Entry::Line { object, field, line } => self.lines.extend([((object.clone(), field.clone()), *line)]),
            Entry::Compared { predicted, live } => self.step.compared.extend([(live.key(), (predicted.clone(), live.clone()))]),
            Entry::StoodIn { part, object } => self.stood_in.entry(*part).or_default().extend([object.clone()]),
            Entry::Obstructed { object, words } => self.obstructed.extend([(object.clone(), words.clone())]),
            _ => {}
        }
    }

    fn begin_step(&mut self, index: usize, bound: u64) {
        if !std::mem::replace(&mut self.steps_begun, true) {
            self.baseline = self.objects.iter().map(|(key, _)| key.clone()).collect();
        }
        let revisions_before =
            self.objects.get(&self.root).iter().flat_map(|root| App(root).revisions()).map(Into::into).collect();
        let (before, began_converged) = (self.objects.clone(), convergence::is_converged(self));
        // An administrator's changes are no ground for comparison either, once a sync may undo them.
        if self.current_step().is_some_and(|ended| matches!(ended, Step::Upgrade | Step::Resync)) {
            self.touched.clear();
        }
        self.step = Current {
            index,
            started: self.now,
            bound,
            before,
            began_converged,
            revisions_before,
            renders_before: self.renders.clone(),
            ..Current::default()
        };
        (self.changed, self.refreshed) = (self.now, None);
    }

    fn store_render(&mut self, app: &Key, objects: &[Object]) {
        let mut render = Render::new();
        let shadowed = objects.iter().filter_map(|object| render.insert(object.key(), object.clone())).collect();
        self.shadowed.insert(app.clone(), shadowed);
        self.renderer.retain(|_, renderer| renderer != app);
        self.renderer.extend(render.keys().map(|key| (key.clone(), app.clone())));
        self.ever_rendered.extend(render.keys().cloned());
        self.render_inputs.extend(self.objects.get(app).map(|live| (app.clone(), App(live).inputs())));
        self.renders.insert(app.clone(), render);
    }

    fn store(&mut self, object: &Object) {
        let key = object.key();
        self.ever_live.insert(key.clone());
        self.kinds.extend(Definition::of(object).map(|definition| definition.kind().to_owned()));
        let old = self.objects.insert(object.clone());
        if key.is_application() {
            let known = old.as_ref().map(failures).unwrap_or_default();
            // A cluster is registered only once an Application has named it.
            let is_ours =
                |failure: &Failure| self.is_away(&key) || self.is_visiting(&key) && messages::knows_no_cluster(&failure.message);
            let new = failures(object)
                .into_iter()
                .filter(|failure| !is_ours(failure))
                .filter(|failure| !known.contains(failure) && !self.step.failures.contains(failure));
            self.step.failures.extend(new.collect::<Vec<_>>());
            // A refresh rewrites an Application without anything having happened.
            let facts =
                ["/spec", "/operation", "/status/operationState", "/status/resources", "/status/sync", "/status/health/status"];
            if old.is_some_and(|old| facts.iter().all(|fact| old.at(fact) == object.at(fact))) || self.has_been(object, &facts) {
                return;
            }
        } else if old.is_some_and(|old| rollout::is_flicker(&old, object))
            // Argo CD deletes again and again what does not go, and each time a finalizer comes and goes.
            || object.is_terminating() && key.kind != "Pod" && self.has_been(object, &["/metadata/finalizers", "/spec", "/status"])
        {
            return;
        } else if Event::of(object).is_some_and(Event::is_warning) {
            self.step.warnings.push(object.clone());
        } else if key.is("", "Pod") && Pod(object).has_started() {
            let workload =
                self.started_pods.remove(&key).map_or_else(|| self.objects.workload_of(object), |(_, workload)| workload);
            self.started_pods.insert(key.clone(), (object.clone(), workload));
        }
        self.note_change(&key);
    }

    /// Whether the object was in this very state earlier in the step. Going round in circles is no progress.
    fn has_been(&mut self, object: &Object, facts: &[&str]) -> bool {
        let state: Vec<_> = facts.iter().map(|fact| object.at(fact)).collect();
        self.trusts_silence()
            && !self.step.states.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one((object.uid(), state)))
    }

    fn note_change(&mut self, key: &Key) {
        self.written.insert(key.clone(), self.now);
        self.obstructed.remove(key);
        if key.group == RBAC {
            self.answers.clear();
        }
        // These are rewritten on timers. So is a lock that a running program keeps in a ConfigMap.
        let is_routine = matches!(key.kind.as_str(), "Event" | "Node" | "HorizontalPodAutoscaler")
            || self.baseline.contains(key) && key.kind == "ConfigMap"
            || self.header.is_borrowed && self.is_the_clusters_own(key);
        if !is_routine {
            self.changed = self.now;
        }
    }

    /// Whether it was there before the first step, or belongs to something that was. A cluster in use never rests.
    fn is_the_clusters_own(&self, key: &Key) -> bool {
        let top = self.objects.get(key).map_or(key.clone(), |object| self.objects.workload_of(object));
        self.baseline.contains(&top) && !self.renderer.contains_key(&top)
    }

    fn note_request(&mut self, request: &Request) {
        if request.user == self.header.controller {
            self.has_read_audit = true;
            self.step.attempted.push(request.object.clone());
        }
        if request.code < 300 {
            if request.verb == "delete" {
                self.step.deleters.insert(request.object.clone(), request.user.clone());
            }
            self.writers.insert(request.object.clone(), request.user.clone());
        } else {
            self.step.refusals.push(request.clone());
            self.step.last_refusal = self.now;
        }
    }
}

fn failures(app: &Object) -> Vec<Failure> {
    let failure = |object, message: &str| Failure { app: app.key(), object, message: message.into() };
    let tasks = App(app).tasks().filter(|task| task.has_failed()).map(|task| failure(task.key(), task.message()));
    let conditions = App(app).errors().filter(|condition| condition.kind() != "SyncError");
    tasks.chain(conditions.map(|condition| failure(app.key(), condition.message()))).collect()
}
