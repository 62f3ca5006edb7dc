//! What is known after a prefix of the history: the latest state, and facts that outlive it.

mod fleet;
mod update;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use self::fleet::Fleet;
use super::servers::Servers;
use crate::history::{EvidenceKind, Header, Question, Request};
use crate::model::{
    ARGO, App, CRD, Definition, EXTENSIONS, Event, Features, Fetch, Key, Meaning, Object, Part, Step, Store, glob,
    has_sync_option, is_hook, position, workload,
};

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
    /// The objects that existed when the step began.
    pub before: Store,
    /// The root's revisions when the step began.
    pub revisions_before: Vec<String>,
    pub renders_before: BTreeMap<Key, Render>,
    pub refusals: Vec<Request>,
    pub last_refusal: u64,
    pub failures: Vec<Failure>,
    pub warnings: Vec<Object>,
    pub fetches: Vec<Fetch>,
    pub exercises: Vec<crate::history::Exercise>,
    /// Each object that was deleted, as it was last seen.
    pub deleted: Vec<Object>,
    /// The service account that asked for each deletion.
    pub deleters: HashMap<Key, String>,
    /// Admission's words about workloads that have made no pod yet.
    pub refused_pods: BTreeMap<Key, String>,
    /// What the step before left unconverged is no ground for comparison.
    pub began_converged: bool,
    pub has_read_lookups: bool,
    /// The objects that the controller has tried to write. One whose creation was refused has no name.
    pub attempted: Vec<Key>,
    states: HashSet<u64>,
    /// By Application, the feature of Helm that its failed render relies on, and where.
    pub helm_only: BTreeMap<Key, (String, String)>,
    /// Argo CD's own comparison of each OutOfSync object: as a sync would leave it, and as it is.
    pub compared: BTreeMap<Key, (Object, Object)>,
}

pub struct World {
    pub header: Header,
    /// The spoke that this is. Empty for the hub.
    pub cluster: String,
    pub fleet: Fleet,
    pub now: u64,
    pub objects: Store,
    /// What is not the subject's: the cluster's own objects, the prerequisites, and what `apply` steps made.
    pub baseline: BTreeSet<Key>,
    pub root: Key,
    pub wanted_revision: Option<String>,
    /// Where the subject's repository answers, and the commit under test.
    pub served: Option<(Vec<String>, String)>,
    /// By location and name.
    pub revisions: BTreeMap<(String, String), Meaning>,
    pub features: Features,
    /// The children that were stubbed because they cannot be judged.
    pub set_aside: BTreeSet<Key>,
    /// The kinds that the API server has served.
    pub kinds: BTreeSet<String>,
    pub renders: BTreeMap<Key, Render>,
    /// What each render was made from.
    render_inputs: HashMap<Key, Value>,
    /// By Application, the manifests that a later one of the same name replaced.
    pub shadowed: BTreeMap<Key, Vec<Object>>,
    /// The hook annotations for which Helm left manifests out.
    pub dropped_hooks: BTreeSet<String>,
    pub ever_rendered: HashSet<Key>,
    pub ever_live: HashSet<Key>,
    /// The objects that an administrator has changed since the last sync was asked for.
    pub touched: BTreeSet<Key>,
    /// The Application that last rendered each object.
    pub renderer: HashMap<Key, Key>,
    pub origins: BTreeMap<Key, String>,
    /// The fields of the root's objects that follow the time of the render.
    pub clock_bound: Vec<(Key, Vec<String>)>,
    pub lines: BTreeMap<(Key, Vec<String>), usize>,
    pub stood_in: BTreeMap<Part, BTreeSet<Key>>,
    /// The objects that a stand-in cannot write to, with admission's words.
    pub obstructed: BTreeMap<Key, String>,
    pub mirror: Vec<String>,
    pub logs: BTreeMap<Key, String>,
    /// Every pod that has started, as last seen, with its workload. A deleted hook's pod stays here.
    pub started_pods: BTreeMap<Key, (Object, Key)>,
    /// The last service account that wrote each object.
    pub writers: HashMap<Key, String>,
    /// Answers about rights, forgotten whenever a role or binding changes.
    pub answers: BTreeMap<Question, bool>,
    pub step: Current,
    pub servers: Servers,
    /// When an object last changed in a way that shows progress.
    pub changed: u64,
    /// When each object was last written or deleted.
    pub written: HashMap<Key, u64>,
    pub refreshed: Option<u64>,
    has_read_audit: bool,
    steps_begun: bool,
}

impl World {
    pub fn new(header: Header) -> Self {
        Self {
            header,
            cluster: String::new(),
            fleet: Fleet::default(),
            now: 0,
            objects: Store::default(),
            baseline: BTreeSet::new(),
            root: Key::default(),
            wanted_revision: None,
            served: None,
            revisions: BTreeMap::new(),
            features: Features::default(),
            set_aside: BTreeSet::new(),
            kinds: BTreeSet::new(),
            renders: BTreeMap::new(),
            render_inputs: HashMap::new(),
            shadowed: BTreeMap::new(),
            dropped_hooks: BTreeSet::new(),
            ever_rendered: HashSet::new(),
            ever_live: HashSet::new(),
            touched: BTreeSet::new(),
            renderer: HashMap::new(),
            origins: BTreeMap::new(),
            clock_bound: Vec::new(),
            lines: BTreeMap::new(),
            stood_in: BTreeMap::new(),
            obstructed: BTreeMap::new(),
            mirror: Vec::new(),
            logs: BTreeMap::new(),
            started_pods: BTreeMap::new(),
            writers: HashMap::new(),
            answers: BTreeMap::new(),
            step: Current::default(),
            servers: Servers::default(),
            changed: 0,
            written: HashMap::new(),
            refreshed: None,
            has_read_audit: false,
            steps_begun: false,
        }
    }

    pub fn current_step(&self) -> Option<&Step> {
        self.header.steps.get(self.step.index)
    }

    pub fn is_in(&self, step: &Step) -> bool {
        self.current_step() == Some(step)
    }

    /// Whether the run could collect this kind of evidence.
    pub fn has(&self, kind: EvidenceKind) -> bool {
        self.header.evidence.contains(&kind)
    }

    /// Whether the records bear the header out, at the end of a step that has reached its goal.
    pub fn has_records_of(&self, kind: EvidenceKind) -> bool {
        self.has(kind)
            && match kind {
                EvidenceKind::Objects => !self.ever_live.is_empty(),
                // With a fleet, a cluster may have had nothing to do.
                EvidenceKind::Renders | EvidenceKind::Audit
                    if self.judged_apps().next().is_none() && (self.is_spoke() || self.is_away(&self.root)) =>
                {
                    true
                }
                EvidenceKind::Renders => !self.renders.is_empty(),
                EvidenceKind::Audit => self.has_read_audit,
                EvidenceKind::Barriers => self.refreshed.is_some(),
                EvidenceKind::Lookups => self.step.has_read_lookups,
                // A sound scenario may have none of these.
                EvidenceKind::Fetches | EvidenceKind::Containers | EvidenceKind::Canaries => true,
            }
    }

    /// Whether the mode switched this stand-in on.
    pub fn has_stand_in(&self, part: Part) -> bool {
        self.header.stand_ins.contains(&part)
    }

    pub fn runs_containers(&self) -> bool {
        self.has(EvidenceKind::Containers)
    }

    /// A history of format 1 keeps the verdict that it had, so the stricter readings do not apply to it.
    pub fn is_format_1(&self) -> bool {
        self.header.format == 1
    }

    /// Whether every Application should be converged when the running step ends.
    pub fn must_converge(&self) -> bool {
        let mut so_far = self.header.steps.iter().take(self.step.index + 1).rev();
        let deciding = so_far.find(|step| self.is_format_1() || step.converges() || !step.is_between_syncs());
        deciding.is_some_and(Step::converges)
    }

    pub fn bound_in_words(&self) -> String {
        format!("{:#}", jiff::SignedDuration::from_millis(self.step.bound as i64))
    }

    /// Whether a cluster in which nothing happens proves that nothing will. It takes a canary to rule out a frozen server.
    pub fn trusts_silence(&self) -> bool {
        self.has(EvidenceKind::Canaries)
    }

    /// The milliseconds since anything last happened.
    pub fn silence(&self) -> u64 {
        self.now - self.changed
    }

    pub fn is_after_the_bound(&self, seconds_into_step: i64) -> bool {
        seconds_into_step * 1000 >= self.step.bound as i64
    }

    pub fn judged_apps(&self) -> impl Iterator<Item = App<'_>> {
        self.apps().filter(|app| self.is_judged(&app.0.key()))
    }

    pub fn application_sets(&self) -> impl Iterator<Item = &Object> {
        self.objects.of_kind(ARGO, "ApplicationSet").filter(|set| self.is_format_1() || self.is_judged(&set.key()))
    }

    /// Whether the recorded render is of the Application's present sources and revisions.
    pub fn has_render_of(&self, app: App) -> bool {
        self.render_inputs.get(&app.0.key()) == Some(&app.inputs())
    }

    pub fn definition_of(&self, key: &Key) -> Option<Definition<'_>> {
        self.objects.of_kind(EXTENSIONS, CRD).map(Definition).find(|definition| definition.defines(key))
    }

    pub fn argocd_is_at_least(&self, wanted: [u32; 2]) -> bool {
        is_at_least(&self.header.argocd, wanted)
    }

    pub fn kubernetes_is_at_least(&self, wanted: [u32; 2]) -> bool {
        is_at_least(&self.header.kubernetes, wanted)
    }

    /// Whether argocd-cm ignores some differences in objects of this kind.
    pub fn is_ignored_by_settings(&self, key: &Key) -> bool {
        let settings = self.settings().get(&Key::new("", "ConfigMap", &self.header.argocd_namespace, "argocd-cm"));
        let own = if key.group.is_empty() { key.kind.clone() } else { format!("{}_{}", key.group, key.kind) };
        let is_set = |settings: &Object, kind: &str| {
            !settings["data"][format!("resource.customizations.ignoreDifferences.{kind}")].is_null()
        };
        settings.is_some_and(|settings| is_set(settings, &own) || is_set(settings, "all"))
    }

    /// Whether a sync of unchanged content would do more than apply it again: run hooks, or replace objects.
    pub fn is_worth_syncing_again(&self) -> bool {
        let options = ["Replace=true", "Force=true"];
        let is_redone = |manifest: &Object| {
            is_hook(manifest) && position(manifest).is_some() || options.iter().any(|option| has_sync_option(manifest, option))
        };
        let replaces_all = |app: App| options.iter().any(|option| app.has_sync_option(option));
        !self.header.keep_uid.is_empty()
            || self.manifests().any(|(_, manifest)| is_redone(manifest))
            || self.judged_apps().any(replaces_all)
    }

    pub fn is_subjects_pod(&self, pod: &Object) -> bool {
        !self.is_infrastructure(pod) && !self.baseline.contains(&self.objects.workload_of(pod))
    }

    /// The step's Warning Events, oldest first.
    pub fn warnings(&self) -> impl DoubleEndedIterator<Item = Event<'_>> {
        self.step.warnings.iter().map(Event)
    }

    /// The root and all that it has brought about. The cluster is fresh, so that is every new Application.
    pub fn apps(&self) -> impl Iterator<Item = App<'_>> {
        self.objects.of_kind(ARGO, "Application").filter(|app| !self.baseline.contains(&app.key())).map(App)
    }

    /// Whether `simulate` says what the workload does.
    pub fn is_declared(&self, workload: &Key) -> bool {
        self.header.declared.iter().any(|pattern| workload.matches(pattern))
    }

    pub fn is_stubbed(&self, app: &Key) -> bool {
        let is_left_out = app.is_application() && self.header.left_out.contains(&app.name);
        self.set_aside.contains(app)
            || *app != self.root && (is_left_out || self.header.stub_children.iter().any(|pattern| glob(pattern, &app.name)))
    }

    /// Projects are in Argo CD's namespace, wherever their Applications are.
    pub fn project_of(&self, app: App) -> Option<&Object> {
        self.settings().get(&Key::new(ARGO, "AppProject", &self.header.argocd_namespace, app.project()))
    }

    /// Whether the controller looks after the Applications in this namespace.
    pub fn is_watched(&self, namespace: &str) -> bool {
        namespace == self.header.argocd_namespace || self.features.watches(namespace)
    }

    /// Whether an Application's faults are the subject's.
    pub fn is_judged(&self, app: &Key) -> bool {
        !self.baseline.contains(app) && !self.is_stubbed(app) && !self.is_away(app)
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
    pub fn warnings_about(&self, key: &Key) -> Vec<Event<'_>> {
        let concerns = |event: &Event| {
            let subject = event.subject();
            subject == *key || self.objects.get(&subject).is_some_and(|object| self.objects.lineage(object).contains(key))
        };
        self.warnings().filter(concerns).collect()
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
        // A prerequisite's pod can start, and its Application can sync, after the first step has begun.
        let is_prerequisites = |key: &Key| {
            !self.is_format_1() && self.renderer.get(key).map_or(self.baseline.contains(key), |app| self.baseline.contains(app))
        };
        let is_used_by_subject = |(pod, (object, workload)): (&Key, &(Object, Key))| {
            !self.baseline.contains(pod)
                && !is_prerequisites(workload)
                && !self.is_infrastructure(object)
                && workload::account(object).as_ref() == Some(&account)
        };
        let came_with_it =
            self.renderer.contains_key(&account) || namespace != "kube-system" && !self.baseline.contains(&account);
        user == self.header.controller
            || came_with_it && !is_prerequisites(&account)
            || self.started_pods.iter().any(is_used_by_subject)
    }
}

fn is_at_least(version: &str, wanted: [u32; 2]) -> bool {
    version.split('.').filter_map(|part| part.parse::<u32>().ok()).ge(wanted)
}
