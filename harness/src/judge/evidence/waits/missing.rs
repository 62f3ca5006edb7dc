//! Who could bring a missing object about: a later wave, a retry, another Application, or a workload.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Analysis, State, Vertex, Wait};
use crate::judge::evidence::rbac::{Action, plural};
use crate::judge::evidence::{World, convergence, graph::Join, words::named};
use crate::model::workload::{self, Need};
use crate::model::{App, Definition, EXTENSIONS, Json, Key, Object, Pod, Workload, position};

fn mentions(value: &Value, name: &str) -> bool {
    match value {
        Value::String(text) => text == name,
        Value::Array(items) => items.iter().any(|item| mentions(item, name)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, name)),
        _ => false,
    }
}

impl Analysis<'_> {
    pub(super) fn missing(&mut self, need: &Need) -> Vertex {
        let (world, key) = (self.world, &need.object);
        if world.objects.get(key).is_some_and(|live| need.is_met_by(live)) {
            return Vertex::new(State::Moving, format!("{need} has just appeared"));
        }
        if is_made_by_kubernetes(world, need) {
            return Vertex::new(State::Moving, format!("Kubernetes is about to provide {need}"));
        }
        let makes_it =
            |(_, manifest): &(&Key, &Object)| manifest.key() == *key && need.is_met_by(manifest) && position(manifest).is_some();
        let renderers: Vec<_> = world.manifests().filter(makes_it).collect();
        let is_at_work = |app: &Key| {
            world.objects.get(app).is_some_and(|app| {
                !convergence::is_settled(world, App(app)) && (App(app).has_operation() || App(app).sync() != "Synced")
            })
        };
        let mut waits: Vec<_> =
            renderers.iter().filter(|(app, _)| is_at_work(app)).map(|(app, _)| Wait::App((*app).clone())).collect();
        if key.kind == "Namespace" {
            let creates_it = |app: &App| app.destination_namespace() == key.name && app.has_sync_option("CreateNamespace=true");
            waits.extend(world.apps().filter(creates_it).map(|app| Wait::App(app.0.key())));
        }
        let verbs: &[&str] = if world.objects.get(key).is_some() { &["update", "patch", "create"] } else { &["create", "patch"] };
        let action = Action::new(verbs, &key.group, &plural(world, key), &key.namespace, &key.name);
        let producers = self.producers(&Wait::Missing(need.clone()), &action);
        let is_blocked = |node: &Wait| matches!(node, Wait::Producer(workload, _) if cannot_start_without(world, workload, need));
        waits.extend(producers.into_iter().filter(|producer| !is_blocked(producer)));
        if let Some(request) = request_for(world, key).filter(|_| waits.is_empty()) {
            let way_out = "Install what makes it, or supply it, with --prerequisite";
            return Vertex::new(
                State::Undecided,
                format!("{need} is missing. The controller of {request} might create it, and none runs here. {way_out}"),
            );
        }
        let fate = match renderers.first() {
            Some((app, _)) if failed_to_apply(world, app, key) => {
                "was refused, and only a retry of the sync would create it".into()
            }
            Some((app, _)) if !is_at_work(app) => format!("is a hook that {app} has already run and deleted"),
            Some((_, manifest)) => {
                position(manifest).map(|position| format!("is not created until {position}")).unwrap_or_default()
            }
            None if waits.is_empty() => "does not exist, and nothing creates it".into(),
            None => "does not exist".to_owned(),
        };
        let name = if need.entry.is_some() { need.to_string() } else { named(world, key) };
        waits.extend(self.unseen_applications());
        Vertex::new(State::Waiting(Join::Any, waits), format!("{name} {fate}"))
    }

    pub(super) fn missing_kind(&mut self, kind: &Key) -> Vertex {
        let world = self.world;
        let defines = |manifest| Definition::of(manifest).is_some_and(|definition| definition.defines(kind));
        if world.definition_of(kind).is_some() {
            return Vertex::new(State::Moving, format!("the definition of {} has just appeared", kind.kind));
        }
        let mut waits: Vec<_> =
            world.manifests().filter(|(_, manifest)| defines(manifest)).map(|(app, _)| Wait::App(app.clone())).collect();
        waits.extend(
            self.producers(&Wait::Kind(kind.clone()), &Action::new(&["create"], EXTENSIONS, "customresourcedefinitions", "", "")),
        );
        // OLM would install an operator for a Subscription, and with it definitions.
        let subscribes =
            world.header.openshift_stubs && world.objects.of_kind("operators.coreos.com", "Subscription").next().is_some();
        if subscribes && waits.is_empty() {
            let why = "a Subscription may bring it, but OLM is a stub here. Supply the CRD with --prerequisite";
            return Vertex::new(State::Undecided, format!("the kind {}.{} is not defined; {why}", kind.kind, kind.group));
        }
        waits.extend(self.unseen_applications());
        Vertex::new(State::Waiting(Join::Any, waits), format!("the kind {}.{} is not defined", kind.kind, kind.group))
    }

    /// Applications whose manifests, or whose children's, are not known yet. They might create anything.
    fn unseen_applications(&self) -> Vec<Wait> {
        let world = self.world;
        let is_unborn = |object: &Object| object.kind().starts_with("Application") && world.objects.get(&object.key()).is_none();
        let parents = world.manifests().filter(|(_, object)| is_unborn(object)).map(|(app, _)| app.clone());
        let unread = world.apps().map(|app| app.0.key()).filter(|app| !world.renders.contains_key(app) && !world.is_stubbed(app));
        parents.chain(unread).collect::<BTreeSet<_>>().into_iter().map(Wait::App).collect()
    }

    /// The workloads that could take `action`: now, on their schedule, or once they have been started.
    pub(super) fn producers(&mut self, wanted: &Wait, action: &Action) -> Vec<Wait> {
        let world = self.world;
        let mut found = BTreeSet::new();
        let is_granted = |workload: &Object| action.is_granted_to(world, workload);
        let runs_or_will =
            |object: &&Object| !workload::is_finished(object) && !object.holds("Complete") && !object.holds("Failed");
        let live = world
            .objects
            .iter()
            .map(|(_, object)| object)
            .filter(|object| workload::pod_template(object).is_some())
            .filter(runs_or_will);
        for object in live.filter(|object| !world.is_infrastructure(object) && Workload(object).replicas() != Some(0)) {
            // The server knows the rights of now. The manifests know those that a later wave will grant.
            if action.by(object).into_iter().filter(|question| self.may(question.clone())).count() > 0 || is_granted(object) {
                found.insert(world.objects.workload_of(object));
            }
        }
        let has_run = |key: &Key| {
            world
                .started_pods
                .values()
                .any(|(_, workload)| workload == key || key.name.ends_with('-') && workload.name.starts_with(&key.name))
        };
        let unstarted = world
            .manifests()
            .map(|(_, object)| object)
            .filter(|object| workload::pod_template(object).is_some() && position(object).is_some());
        found.extend(
            unstarted
                .filter(|object| world.objects.get(&object.key()).is_none() && !has_run(&object.key()) && is_granted(object))
                .map(Object::key),
        );
        if !world.runs_containers() {
            let simulated = world.started_pods.values().filter(|(pod, _)| !world.is_infrastructure(pod) && is_granted(pod));
            found.extend(simulated.map(|(_, workload)| workload.clone()));
            // A declaration is the whole of what a workload does, and this one has done it.
            found.retain(|key| {
                !(is_declared(world, key)
                    && has_run(key)
                    && world.pods_of(key).all(|pod| workload::is_finished(pod) || pod.holds("Ready")))
            });
        }
        found.into_iter().map(|workload| Wait::Producer(workload, wanted.clone().into())).collect()
    }

    pub(super) fn producer(&mut self, key: &Key, wanted: &Wait) -> Vertex {
        let world = self.world;
        let may = format!(
            "{} has the right to {}",
            named(world, key),
            if matches!(wanted, Wait::Ready(_)) { "look after it" } else { "create it" }
        );
        let is_up = |pod: &Object| Pod(pod).is_running();
        let has_started =
            world.started_pods.values().any(|(pod, workload)| workload == key && (!world.runs_containers() || is_up(pod)));
        if !has_started && key.kind != "CronJob" {
            let start =
                if world.objects.get(key).is_some() { Wait::Ready(key.clone()) } else { Wait::Missing(Need::whole(key.clone())) };
            return Vertex::all(vec![start], format!("{may}, and is its likely producer, but has not started"));
        }
        if world.runs_containers() || is_declared(world, key) {
            return Vertex::new(State::Moving, format!("{key} may yet provide {}", describe(wanted)));
        }
        let declaration = match wanted {
            Wait::Missing(Need { object, entry }) if matches!(object.kind.as_str(), "Secret" | "ConfigMap") => {
                let entries: serde_json::Map<_, _> =
                    needed_entries(world, object).into_iter().chain(entry.clone()).map(|name| (name, "x".into())).collect();
                let metadata = json!({"name": object.name, "namespace": object.namespace});
                let created = json!({"apiVersion": "v1", "kind": object.kind, "metadata": metadata, if object.kind == "Secret" { "stringData" } else { "data" }: entries});
                let declared = json!({"workload": key.id(), "creates": [created]}).to_string();
                format!(", or declare it: --simulate {}", crate::command::shell_words([declared]))
            }
            _ => String::new(),
        };
        Vertex::new(
            State::Undecided,
            format!("{} depends on {key}, whose containers do not run here. Use --provider kind{declaration}", describe(wanted)),
        )
    }
}

/// Each namespace gets the cluster's certificate, and a token Secret of an existing account gets its keys.
pub fn is_made_by_kubernetes(world: &World, need: &Need) -> bool {
    let Need { object: key, entry } = need;
    let is_token = world.objects.get(key).is_some_and(|secret| secret["type"] == "kubernetes.io/service-account-token");
    match entry.as_deref() {
        None => key.kind == "ConfigMap" && key.name == "kube-root-ca.crt",
        Some(entry) => is_token && ["token", "ca.crt", "namespace"].contains(&entry),
    }
}

/// Such a workload may have the right to create what it needs, but never the chance.
fn cannot_start_without(world: &World, workload: &Key, need: &Need) -> bool {
    let lacks_it = |pod: &Object| {
        Pod(pod).is_pending()
            && !Pod(pod).has_init_containers()
            && workload::unmet(pod, &world.objects).iter().any(|unmet| unmet.need.object == need.object)
    };
    let mut pods = world.pods_of(workload).peekable();
    pods.peek().is_some() && pods.all(lacks_it) && !world.started_pods.values().any(|(_, started)| started == workload)
}

/// The keys that pods would go on to ask of an object once it exists.
fn needed_entries(world: &World, key: &Key) -> BTreeSet<String> {
    let empty = json!({"apiVersion": "v1", "kind": key.kind, "metadata": {"name": key.name, "namespace": key.namespace}});
    let store = [empty.into()].into_iter().collect();
    let unmet = world.objects.in_namespace("", "Pod", &key.namespace).flat_map(|pod| workload::unmet(pod, &store));
    unmet.filter(|unmet| unmet.need.object == *key).filter_map(|unmet| unmet.need.entry).collect()
}

fn describe(node: &Wait) -> String {
    match node {
        Wait::Missing(need) => need.to_string(),
        Wait::Kind(kind) => format!("the definition of {}", kind.kind),
        Wait::App(key) | Wait::Ready(key) | Wait::Producer(key, _) => format!("the health of {key}"),
    }
}

fn is_declared(world: &World, workload: &Key) -> bool {
    world.header.declared.iter().any(|pattern| workload.matches(pattern))
}

fn failed_to_apply(world: &World, app: &Key, key: &Key) -> bool {
    world.objects.get(app).is_some_and(|app| App(app).tasks().any(|task| task.was_rejected() && task.key() == *key))
}

/// An object that asks some absent controller for `key`, such as a Certificate for its Secret.
pub fn request_for(world: &World, key: &Key) -> Option<Key> {
    let asks = |(found, object): &(&Key, &Object)| {
        // These describe a workload; no controller makes anything of them that a pod could need.
        let is_passive = ["Monitor", "Rule", "Route", "OperatorGroup"].iter().any(|suffix| found.kind.ends_with(suffix));
        let is_foreign = !found.is_built_in() && found.group != crate::model::ARGO && !is_passive;
        let is_annotated =
            object.entries("/metadata/annotations").any(|(name, value)| name.contains("secret") && *value == *key.name);
        let is_serving = found.kind == "Service" && is_annotated;
        let is_injected = *found == key
            && object
                .entries("/metadata/annotations")
                .chain(object.entries("/metadata/labels"))
                .any(|(name, _)| name.contains("inject"));
        found.namespace == key.namespace
            && (is_serving
                || is_injected
                || is_foreign
                    && (found.kind == "Subscription"
                        || found.name == key.name
                        || key.name.starts_with(&format!("{}-", found.name))
                        || mentions(&object["spec"], &key.name)))
    };
    world.objects.iter().find(asks).map(|(found, _)| found.clone())
}
