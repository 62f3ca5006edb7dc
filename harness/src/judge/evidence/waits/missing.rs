//! Who could bring a missing object about: a later wave, a retry, another Application, or a workload.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Analysis, State, Vertex, Wait, flags, producers, secrets::makers};
use crate::judge::evidence::rbac::{self, Action, plural};
use crate::judge::evidence::{World, convergence, graph::Join, platform, secrets, words::named, words::some_of};
use crate::model::secrets::Order;
use crate::model::workload::{self, Need};
use crate::model::{App, Definition, EXTENSIONS, Json, Key, Object, Part, Pod, Workload, openshift::olm, position};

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
        let makers = makers(world, need);
        if makers.is_at_work {
            return Vertex::new(State::Moving, format!("a stand-in may be about to provide {need}"));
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
        waits.extend(makers.waits);
        if key.kind == "Namespace" {
            let creates_it = |app: &App| app.destination_namespace() == key.name && app.has_sync_option("CreateNamespace=true");
            waits.extend(world.apps().filter(creates_it).map(|app| Wait::App(app.0.key())));
        }
        let verbs: &[&str] = if world.objects.get(key).is_some() { &["update", "patch", "create"] } else { &["create", "patch"] };
        let action = Action::new(verbs, &key.group, &plural(world, key), &key.namespace, &key.name);
        let is_spoken_for = key.is("", "Secret") && secrets::sole_maker(world, key).is_some();
        let mut producers = if is_spoken_for { Vec::new() } else { self.producers(&Wait::Missing(need.clone()), &action) };
        producers.retain(|producer| {
            let workload = producer.subject(world);
            !cannot_start_without(world, &workload, need) && !secrets::is_played(world, &workload, key)
        });
        let request =
            request_for(world, key).map(|request| format!("the controller of {request} might create it, and none runs here"));
        let elsewhere = request.or_else(|| self.stubbed_children().filter(|_| renderers.is_empty())).filter(|_| !is_spoken_for);
        // An object that asks for it is a better lead than a simulated workload that merely has the right.
        let way_out =
            if producers.is_empty() || world.runs_containers() { "Supply it: " } else { "Use --provider kind, or supply it: " };
        waits.extend(producers::likeliest(world, producers, &key.name, elsewhere.is_some() && waits.is_empty()));
        if let Some(lead) = elsewhere.filter(|_| waits.is_empty()) {
            return Vertex::undecided(format!("{need} is missing; {lead}. {way_out}{}", flags::supplying(world, key)));
        }
        let fate = match renderers.first() {
            None if let Some(order) = secrets::omitter(world, need) => {
                let keys = some_of(world.objects.get(key).iter().flat_map(|live| live.entries("/data")).map(|(name, _)| name));
                format!("does not exist: {} gives it only {keys}", named(world, &order.object.key()))
            }
            Some((app, _)) if failed_to_apply(world, app, key) => {
                "was refused, and only a retry of the sync would create it".into()
            }
            Some((app, _)) if !is_at_work(app) => format!("is a hook that {app} has already run and deleted"),
            Some((_, manifest)) => {
                position(manifest).map(|position| format!("is not created until {position}")).unwrap_or_default()
            }
            None if waits.is_empty() => match producers::too_late(world, &action) {
                Some(job) => format!("does not exist. {job} has the right to create it, and does not run within the time bound"),
                None => "does not exist, and nothing creates it".into(),
            },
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
        let (subscriptions, lead) = super::platform::for_kind(world, kind);
        waits.extend(subscriptions);
        let elsewhere = lead.or(self.stubbed_children());
        let defining = Action::new(&["create"], EXTENSIONS, "customresourcedefinitions", "", "");
        let producers = self.producers(&Wait::Kind(kind.clone()), &defining);
        waits.extend(producers::likeliest(world, producers, &kind.group, elsewhere.is_some() && waits.is_empty()));
        if let Some(lead) = elsewhere.filter(|_| waits.is_empty()) {
            let way_out = match secrets::declaring(world, kind) {
                Some(flag) => format!("If users' clusters have its operator, add {flag}"),
                None => format!("Supply its CRD with --prerequisite FILE, or a lenient one: {}", flags::definition(world, kind)),
            };
            return Vertex::undecided(format!("the kind {}.{} is not defined; {lead}. {way_out}", kind.kind, kind.group));
        }
        waits.extend(self.unseen_applications());
        Vertex::new(State::Waiting(Join::Any, waits), format!("the kind {}.{} is not defined", kind.kind, kind.group))
    }

    /// Applications whose manifests, or whose children's, are not known yet. They might create anything.
    fn unseen_applications(&self) -> Vec<Wait> {
        let world = self.world;
        let is_unborn = |object: &Object| object.kind().starts_with("Application") && world.objects.get(&object.key()).is_none();
        let parents = world.manifests().filter(|(_, object)| is_unborn(object)).map(|(app, _)| app.clone());
        let unread = world
            .apps()
            .map(|app| app.0.key())
            .filter(|app| !world.renders.contains_key(app) && !world.is_stubbed(app) && !world.is_away(app));
        parents.chain(unread).collect::<BTreeSet<_>>().into_iter().map(Wait::App).collect()
    }

    /// The children that were stood in for. Nobody knows what they would have created.
    fn stubbed_children(&self) -> Option<String> {
        let world = self.world;
        let stubbed: Vec<_> = world.stubbed_children().collect();
        (!stubbed.is_empty() && world.trusts_silence()).then(|| format!("the stubbed child {} may bring it", some_of(stubbed)))
    }

    /// What objects that no sync has reached yet will lack too, so that one more run can settle it all.
    pub(super) fn lacked_later(&self) -> Vec<String> {
        let world = self.world;
        let is_unreached = |manifest: &&Object| position(manifest).is_some() && !world.ever_live.contains(&manifest.key());
        let is_defined = |key: &Key| {
            let defines = |(_, manifest)| Definition::of(manifest).is_some_and(|definition| definition.defines(key));
            let is_declared =
                world.header.operators.iter().flat_map(|package| &package.kinds).any(|own| key.is(&own.group, &own.kind));
            key.is_built_in() || world.definition_of(key).is_some() || world.manifests().any(defines) || is_declared
        };
        let mut lacked = BTreeMap::new();
        for manifest in world.manifests().map(|(_, manifest)| manifest).filter(|_| world.trusts_silence()).filter(is_unreached) {
            let key = manifest.key();
            let kind = Key::new(&key.group, &key.kind, "", "");
            if !is_defined(&key) {
                let flag = secrets::declaring(world, &kind).unwrap_or_else(|| flags::definition(world, &kind));
                let says = format!("{key} will need the kind {}.{} too: {flag}", kind.kind, kind.group);
                lacked.entry(Wait::Kind(kind)).or_insert(says);
            }
            let unmet = Workload::of(manifest).map(|found| workload::unmet(&found.pod(), &world.objects)).unwrap_or_default();
            for Need { object, .. } in unmet.into_iter().map(|unmet| unmet.need) {
                let has_maker = world.started_pods.values().any(|(pod, _)| rbac::may_create(world, pod, &object));
                let is_ordered = !makers(world, &Need::whole(object.clone())).waits.is_empty();
                if world.rendered(&object).is_none()
                    && !is_ordered
                    && !object.is_automatic()
                    && !platform::is_automatic(world, &object)
                    && (!has_maker || !world.runs_containers())
                {
                    let says = format!("{key} will need {object} too: {}", flags::supplying(world, &object));
                    lacked.entry(Wait::Missing(Need::whole(object))).or_insert(says);
                }
            }
        }
        lacked.into_iter().filter(|(wait, _)| !self.vertices.contains_key(wait)).map(|(_, says)| says).collect()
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

fn failed_to_apply(world: &World, app: &Key, key: &Key) -> bool {
    world.objects.get(app).is_some_and(|app| App(app).tasks().any(|task| task.was_rejected() && task.key() == *key))
}

/// An object that asks some absent controller for `key`, such as a Certificate for its Secret.
pub fn request_for(world: &World, key: &Key) -> Option<Key> {
    let asks = |(found, object): &(&Key, &Object)| {
        // These describe a workload; no controller makes anything of them that a pod could need.
        let is_passive = ["Monitor", "Rule", "Route", "OperatorGroup"].iter().any(|suffix| found.kind.ends_with(suffix));
        // What has a stand-in has made all that it will. Only the operator behind a Subscription may do more.
        let is_spent = platform::is_attended(world, found) && !olm::is_installed(object);
        let is_foreign = !found.is_built_in() && found.group != crate::model::ARGO && !is_passive && !is_spent;
        let is_unanswered = |name: &str| !(world.has_stand_in(Part::ServiceCa) && name.contains("openshift.io/"));
        let is_annotated = object
            .entries("/metadata/annotations")
            .any(|(name, value)| name.contains("secret") && is_unanswered(name) && *value == *key.name);
        let is_serving = found.kind == "Service" && is_annotated;
        let is_injected = *found == key
            && object
                .entries("/metadata/annotations")
                .chain(object.entries("/metadata/labels"))
                .any(|(name, _)| name.contains("inject") && is_unanswered(name));
        let is_answered = || Order::of(object).is_some_and(|order| !order.has_other_target() && secrets::is_ours(world, order));
        found.namespace == key.namespace
            && (is_serving
                || is_injected
                || is_foreign
                    && (found.kind == "Subscription"
                        || found.name == key.name
                        || key.name.starts_with(&format!("{}-", found.name))
                        || mentions(&object["spec"], &key.name))
                    && !is_answered())
    };
    world.objects.iter().find(asks).map(|(found, _)| found.clone())
}
