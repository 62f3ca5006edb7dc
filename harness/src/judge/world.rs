//! What is known after a prefix of the history: the latest state, and facts that outlive it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::history::{Entry, Header, Question, Record, Request};
use crate::model::{ARGO, App, Fetch, Json, Key, Object, RBAC, Step, Store, glob, workload};

pub type Render = BTreeMap<Key, Object>;

/// An error that an Application showed at some moment, whether or not it still does.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub app: Key,
    /// The Application itself, when the error is not about one object.
    pub object: Key,
    pub message: String,
}

/// What belongs to the running step alone.
#[derive(Default)]
pub struct Current {
    pub index: usize,
    pub started: u64,
    pub bound: u64,
    pub stalled_before: u64,
    /// The objects that existed when the step began.
    pub before: Store,
    /// The root's revisions when the step began.
    pub revisions_before: Vec<String>,
    pub refusals: Vec<Request>,
    pub failures: Vec<Failure>,
    pub warnings: Vec<Object>,
    pub fetches: Vec<Fetch>,
    pub lookups: Vec<(String, String)>,
    /// The objects that the controller has tried to write. One whose creation was refused has no name.
    pub attempted: Vec<Key>,
}

pub struct World {
    pub header: Header,
    pub now: u64,
    pub objects: Store,
    /// What existed before the first step: the cluster's own objects, and the prerequisites.
    pub baseline: BTreeSet<Key>,
    pub root: Key,
    pub wanted_revision: Option<String>,
    pub renders: BTreeMap<Key, Render>,
    /// The Application that last rendered each object.
    pub renderer: HashMap<Key, Key>,
    pub origins: BTreeMap<Key, String>,
    pub mirror: Vec<String>,
    pub logs: BTreeMap<Key, String>,
    /// Every pod that has started, as last seen, with its workload. A deleted hook's pod stays here.
    pub started_pods: BTreeMap<Key, (Object, Key)>,
    /// The last service account that wrote each object.
    pub writers: HashMap<Key, String>,
    /// Answers about rights, forgotten whenever a role or binding changes.
    pub answers: BTreeMap<Question, bool>,
    pub step: Current,
    pub stalled: u64,
    /// When an object last changed in a way that shows progress.
    pub changed: u64,
    pub refreshed: Option<u64>,
    steps_begun: bool,
}

impl World {
    pub fn new(header: Header) -> Self {
        Self {
            header,
            now: 0,
            objects: Store::default(),
            baseline: BTreeSet::new(),
            root: Key::default(),
            wanted_revision: None,
            renders: BTreeMap::new(),
            renderer: HashMap::new(),
            origins: BTreeMap::new(),
            mirror: Vec::new(),
            logs: BTreeMap::new(),
            started_pods: BTreeMap::new(),
            writers: HashMap::new(),
            answers: BTreeMap::new(),
            step: Current::default(),
            stalled: 0,
            changed: 0,
            refreshed: None,
            steps_begun: false,
        }
    }

    pub fn apply(&mut self, record: &Record) {
        self.now = self.now.max(record.at);
        match &record.entry {
            Entry::StepStarted(info) => self.begin_step(info.index, info.bound),
            Entry::Target { root, revision } => (self.root, self.wanted_revision) = (root.clone(), revision.clone()),
            Entry::Object(object) => self.store(object),
            Entry::Deleted(key) => {
                self.objects.remove(key);
                self.note_change(key);
            }
            Entry::Render { app, objects } => {
                let render: Render = objects.iter().map(|object| (object.key(), object.clone())).collect();
                self.renderer.retain(|_, renderer| renderer != app);
                self.renderer.extend(render.keys().map(|key| (key.clone(), app.clone())));
                self.renders.insert(app.clone(), render);
            }
            Entry::Origins(origins) => self.origins.extend(origins.iter().cloned()),
            Entry::Mirror(images) => self.mirror.clone_from(images),
            Entry::Request(request) => self.note_request(request),
            Entry::Fetch(fetch) => self.step.fetches.push(fetch.clone()),
            Entry::Lookup { host, address } => self.step.lookups.push((host.clone(), address.clone())),
            Entry::Access { question, allowed } => self.answers.extend([(question.clone(), *allowed)]),
            Entry::Log { pod, lines } => self.logs.extend([(pod.clone(), lines.clone())]),
            Entry::Refreshed => self.refreshed = Some(self.now),
            Entry::Heartbeat { stalled } => self.stalled = *stalled,
            _ => {}
        }
    }

    fn begin_step(&mut self, index: usize, bound: u64) {
        if !std::mem::replace(&mut self.steps_begun, true) {
            self.baseline = self.objects.iter().map(|(key, _)| key.clone()).collect();
        }
        let revisions_before =
            self.objects.get(&self.root).iter().flat_map(|root| App(root).revisions()).map(Into::into).collect();
        let before = self.objects.clone();
        self.step = Current {
            index,
            started: self.now,
            bound,
            stalled_before: self.stalled,
            before,
            revisions_before,
            ..Current::default()
        };
        (self.changed, self.refreshed) = (self.now, None);
    }

    fn store(&mut self, object: &Object) {
        let key = object.key();
        let old = self.objects.insert(object.clone());
        if key.is_application() {
            let known = old.as_ref().map(failures).unwrap_or_default();
            let new =
                failures(object).into_iter().filter(|failure| !known.contains(failure) && !self.step.failures.contains(failure));
            self.step.failures.extend(new.collect::<Vec<_>>());
            // A refresh rewrites an Application without anything having happened.
            let facts =
                ["/spec", "/operation", "/status/operationState", "/status/resources", "/status/sync", "/status/health/status"];
            if old.is_some_and(|old| facts.iter().all(|fact| old.at(fact) == object.at(fact))) {
                return;
            }
        } else if key.is("", "Event") && object["type"] == "Warning" {
            self.step.warnings.push(object.clone());
        } else if key.is("", "Pod") && matches!(object.text("/status/phase"), "Running" | "Succeeded" | "Failed") {
            let workload =
                self.started_pods.remove(&key).map_or_else(|| self.objects.workload_of(object), |(_, workload)| workload);
            self.started_pods.insert(key.clone(), (object.clone(), workload));
        }
        self.note_change(&key);
    }

    fn note_change(&mut self, key: &Key) {
        if key.group == RBAC {
            self.answers.clear();
        }
        // These are rewritten on timers. So is a lock that a running program keeps in a ConfigMap.
        let is_routine = matches!(key.kind.as_str(), "Event" | "Node" | "HorizontalPodAutoscaler")
            || self.baseline.contains(key) && key.kind == "ConfigMap";
        if !is_routine {
            self.changed = self.now;
        }
    }

    fn note_request(&mut self, request: &Request) {
        if request.user == self.header.controller {
            self.step.attempted.push(request.object.clone());
        }
        if request.code < 300 {
            self.writers.insert(request.object.clone(), request.user.clone());
        } else {
            self.step.refusals.push(request.clone());
        }
    }

    pub fn current_step(&self) -> Option<&Step> {
        self.header.steps.get(self.step.index)
    }

    /// The root and all that it has brought about. The cluster is fresh, so that is every new Application.
    pub fn apps(&self) -> impl Iterator<Item = App<'_>> {
        self.objects.of_kind(ARGO, "Application").filter(|app| !self.baseline.contains(&app.key())).map(App)
    }

    pub fn is_stubbed(&self, app: &Key) -> bool {
        *app != self.root && self.header.stub_children.iter().any(|pattern| glob(pattern, &app.name))
    }

    /// Whether an Application's faults are the subject's.
    pub fn is_judged(&self, app: &Key) -> bool {
        !self.baseline.contains(app) && !self.is_stubbed(app)
    }

    /// The manifest of an object, and the Application that it belongs to.
    pub fn rendered(&self, key: &Key) -> Option<(&Key, &Object)> {
        let app = self.renderer.get(key)?;
        Some((app, self.renders.get(app)?.get(key)?))
    }

    /// Every manifest of every Application that exists, a prerequisite's excepted.
    pub fn manifests(&self) -> impl Iterator<Item = (&Key, &Object)> {
        let live = self.renders.iter().filter(|(app, _)| self.objects.get(app).is_some() && self.is_judged(app));
        live.flat_map(|(app, render)| render.values().map(move |object| (app, object)))
    }

    /// Whether an object is the cluster's or Argo CD's own, as opposed to a chart's or a prerequisite's.
    pub fn is_infrastructure(&self, object: &Object) -> bool {
        let is_argo =
            object.namespace() == self.header.argocd_namespace && object.label("app.kubernetes.io/part-of") == Some("argocd");
        let is_system = matches!(object.namespace(), "kube-system" | "local-path-storage");
        (is_argo || is_system) && !self.renderer.contains_key(&self.objects.workload_of(object))
    }

    pub fn pods_of<'a>(&'a self, workload: &'a Key) -> impl Iterator<Item = &'a Object> {
        self.objects.in_namespace("", "Pod", &workload.namespace).filter(move |pod| self.objects.lineage(pod).contains(workload))
    }

    /// Warnings about an object or anything that it owns, oldest first.
    pub fn warnings_about(&self, key: &Key) -> Vec<&Object> {
        let concerns = |event: &&Object| {
            let subject = Key::referred_by(&event["involvedObject"]);
            subject == *key || self.objects.get(&subject).is_some_and(|object| self.objects.lineage(object).contains(key))
        };
        self.step.warnings.iter().filter(concerns).collect()
    }

    /// Seconds from the start of the step to a time that the cluster wrote.
    pub fn seconds_into_step(&self, time: jiff::Timestamp) -> i64 {
        (time.as_millisecond() - self.header.started.as_millisecond() - self.step.started as i64) / 1000
    }

    /// Whether `user` is the controller, or an account that came with the subject.
    pub fn is_subjects(&self, user: &str) -> bool {
        let Some((namespace, name)) = user.strip_prefix("system:serviceaccount:").and_then(|account| account.split_once(':'))
        else {
            return false;
        };
        let account = Key::new("", "ServiceAccount", namespace, name);
        let is_used_by_subject = |(pod, (object, _)): (&Key, &(Object, Key))| {
            !self.baseline.contains(pod)
                && !self.is_infrastructure(object)
                && workload::account(object).as_ref() == Some(&account)
        };
        let came_with_it =
            self.renderer.contains_key(&account) || namespace != "kube-system" && !self.baseline.contains(&account);
        user == self.header.controller || came_with_it || self.started_pods.iter().any(is_used_by_subject)
    }
}

fn failures(app: &Object) -> Vec<Failure> {
    let failure = |object, message: &str| Failure { app: app.key(), object, message: message.into() };
    let tasks = App(app).tasks().filter(|task| task.has_failed()).map(|task| failure(task.key(), task.message()));
    let conditions = App(app).errors().filter(|condition| condition["type"] != "SyncError");
    tasks.chain(conditions.map(|condition| failure(app.key(), condition.text("/message")))).collect()
}
