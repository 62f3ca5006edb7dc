//! What a live object needs before it is healthy.

use super::{Analysis, Obstacle, State, Vertex, Wait};
use crate::judge::evidence::rbac::{self, Action};
use crate::judge::evidence::words::{brief, named, some_of};
use crate::judge::evidence::{graph::Join, messages, removal, webhooks};
use crate::model::workload::{self, Need};
use crate::model::{ARGO, Condition, Json, Key, Object, Pod, Workload};

impl Analysis<'_> {
    pub(super) fn ready(&mut self, key: &Key) -> Vertex {
        let world = self.world;
        let Some(object) = world.objects.get(key) else { return Vertex::new(State::Moving, format!("{key} is being created")) };
        let listed = world.apps().find_map(|app| app.resource(key));
        let (health, why) = listed.map_or(("", ""), |resource| (resource.health(), resource.health_message()));
        let degraded = (health == "Degraded").then(|| {
            Vertex::new(State::Ailing(Obstacle::Unhealthy { key: key.clone(), why: why.into() }), format!("{key} is Degraded"))
        });
        if health == "Suspended" {
            return Vertex::new(
                State::Undecided,
                format!("{key} is suspended, so its Application is never Healthy. Test with values that resume it"),
            );
        }
        if let Some(finalizer) = removal::foreign_finalizer(object) {
            return self.pruned(key, finalizer);
        }
        match (key.group.as_str(), key.kind.as_str()) {
            (ARGO, "Application") => Vertex::all(vec![Wait::App(key.clone())], ""),
            (ARGO, "ApplicationSet") => self.application_set(object),
            ("", "Pod") => self.pod(object),
            ("", "PersistentVolumeClaim") => self.claim(object),
            ("apiregistration.k8s.io", _) if !world.runs_containers() => {
                Vertex::new(State::Undecided, format!("{key} is served by a container, and none runs here. Use --provider kind"))
            }
            _ if !key.is_built_in() => self.custom_resource(object, degraded),
            _ if workload::pod_template(object).is_some() => self.workload(object),
            _ => degraded.unwrap_or_else(|| Vertex::new(State::Moving, format!("{key} is not healthy yet"))),
        }
    }

    fn pruned(&mut self, key: &Key, finalizer: &str) -> Vertex {
        let action = Action::change(self.world, key);
        let operators = self.producers(&Wait::Ready(key.clone()), &action);
        let says = format!("{key} was pruned, and is held by the finalizer {finalizer}");
        if operators.is_empty() {
            return Vertex::failed(Obstacle::Finalizer { key: key.clone(), finalizer: finalizer.into() });
        }
        Vertex::new(State::Waiting(Join::Any, operators), says)
    }

    fn application_set(&self, set: &Object) -> Vertex {
        let (key, ours) = (set.key(), &self.world.header.argocd_namespace);
        match Condition::of(set, "ErrorOccurred").filter(|error| error.is_true()) {
            _ if key.namespace != *ours => Vertex::new(
                State::Undecided,
                format!("{key} is not in {ours}, so no controller watches it. Run with --argocd-instance {}", key.namespace),
            ),
            Some(error) => Vertex::new(
                State::Ailing(Obstacle::Generator { set: key.clone(), message: error.message().into() }),
                format!("{key} has an error"),
            ),
            None if let Some(rolling) = super::turn::of_set(self.world, set) => rolling,
            None => Vertex::new(State::Moving, format!("{key} is generating Applications")),
        }
    }

    fn workload(&mut self, object: &Object) -> Vertex {
        let (world, key) = (self.world, object.key());
        let rejection =
            world.pods_of(&key).filter_map(|pod| Pod(pod).rejection()).find(|(reason, _)| messages::is_final_rejection(reason));
        if let Some((_, why)) = rejection {
            return Vertex::failed(Obstacle::PodRefused { key: key.clone(), why: why.into() });
        }
        if let Some(failure) = Condition::of(object, "Failed").filter(|failure| failure.is_true()) {
            return Vertex::failed(Obstacle::Unhealthy { key, why: failure.message().into() });
        }
        let is_unready = |pod: &&Object| !pod.is_terminating() && !workload::is_finished(pod) && !pod.holds("Ready");
        let pods: Vec<_> = world.pods_of(&key).filter(is_unready).map(|pod| Wait::Ready(pod.key())).collect();
        if !pods.is_empty() {
            return Vertex::all(pods, "");
        }
        let is_done = object.holds("Complete") || Workload(object).replicas() == Some(0);
        let account =
            workload::account(object).filter(|account| account.name != "default" && world.objects.get(account).is_none());
        if let Some(account) = account.filter(|_| !is_done) {
            return Vertex::all(
                vec![Wait::Missing(Need::whole(account))],
                format!("{} cannot create a pod without that account", named(world, &key)),
            );
        }
        let refusal = world.warnings_about(&key).into_iter().rfind(|event| event.reason() == "FailedCreate");
        match refusal
            .map(|event| event.message())
            .filter(|_| !is_done && (object.holds("ReplicaFailure") || world.pods_of(&key).next().is_none()))
        {
            Some(message) => self.refused_pods(object, message),
            None => {
                Vertex::new(State::Moving, format!("{key} is not {} yet", if key.kind == "Job" { "finished" } else { "ready" }))
            }
        }
    }

    fn refused_pods(&mut self, object: &Object, message: &str) -> Vertex {
        let (world, key) = (self.world, object.key());
        let absent = Workload(object).classes().find(|class| world.objects.get(class).is_none());
        let refused = Obstacle::PodRefused { key: key.clone(), why: message.into() };
        let hook = messages::webhook_in(message);
        match absent.or_else(|| webhooks::absent_backend(world, hook?)) {
            Some(absent) => Vertex::all(
                vec![Wait::Missing(Need::whole(absent))],
                format!("{} cannot create a pod without it", named(world, &key)),
            ),
            None if hook.is_some() && !world.runs_containers() => {
                Vertex::new(State::Undecided, webhooks::not_run(hook.unwrap_or_default(), &key))
            }
            // The account has come since, and the controller will try again.
            None if message.contains("serviceaccount") => {
                Vertex::new(State::Moving, format!("{key} will try again to create its pods"))
            }
            None if message.contains(" is invalid: ") => Vertex::failed(refused),
            None => Vertex::new(State::Ailing(refused), format!("{key} cannot create its pods")),
        }
    }

    fn pod(&mut self, pod: &Object) -> Vertex {
        let (world, owner) = (self.world, self.world.objects.workload_of(pod));
        // No claim binds until the pod can be scheduled, which takes all of them.
        let has_all = workload::claims(pod).all(|claim| world.objects.get(&claim).is_some());
        let claims = workload::claims(pod).filter_map(|claim| match world.objects.get(&claim) {
            None => Some(Wait::Missing(Need::whole(claim))),
            Some(live) => (has_all && live.text("/status/phase") != "Bound").then_some(Wait::Ready(claim)),
        });
        let waits: Vec<_> =
            workload::unmet(pod, &world.objects).into_iter().map(|unmet| Wait::Missing(unmet.need)).chain(claims).collect();
        // An init container that is at work may be making what the others need.
        let is_at_work = Pod(pod).containers().any(|container| container.is_running());
        let needs_at_once = |spec: serde_json::Value| {
            let first = serde_json::json!({"metadata": pod["metadata"], "spec": spec}).into();
            !workload::unmet(&first, &world.objects).is_empty()
                || workload::unmet(pod, &world.objects).iter().any(|unmet| unmet.volume.is_some())
        };
        if !world.runs_containers()
            && Pod(pod).has_init_containers()
            && !needs_at_once(serde_json::json!({"containers": pod["spec"]["initContainers"]}))
        {
            let may_make = |wait: &&Wait| matches!(wait, Wait::Missing(need) if rbac::may_create(world, pod, &need.object));
            if let Some(Wait::Missing(need)) = waits.iter().find(may_make) {
                return Vertex::new(
                    State::Undecided,
                    format!("an init container of {owner} may create {need}, and none runs here. Use --provider kind"),
                );
            }
        }
        if !waits.is_empty() && !is_at_work && Pod(pod).is_pending() {
            return Vertex::all(waits, format!("{} cannot start without it", named(world, &owner)));
        }
        if let Some(scheduling) = Condition::of(pod, "PodScheduled").filter(|condition| condition.reason() == "Unschedulable") {
            let why = scheduling.message();
            if messages::needs_other_nodes(why) {
                let way_out = "Test with values that fit one small node, or add nodes with --kind-config";
                return Vertex::new(State::Undecided, format!("{owner} does not fit this cluster: {}. {way_out}", brief(why)));
            }
        }
        super::pod::standing(world, Pod(pod), &owner)
    }

    fn claim(&mut self, claim: &Object) -> Vertex {
        let (world, key) = (self.world, claim.key());
        let class = Key::new("storage.k8s.io", "StorageClass", "", claim.text("/spec/storageClassName"));
        let is_ours = world.objects.get(&class).is_some_and(|class| class.text("/provisioner").starts_with("syncproof"));
        let has_volume =
            world.objects.of_kind("", "PersistentVolume").any(|volume| volume.text("/spec/storageClassName") == class.name);
        if world.objects.get(&class).is_none() && world.rendered(&class).is_some() {
            return Vertex::all(
                vec![Wait::Missing(Need::whole(class))],
                format!("{} cannot bind without it", named(world, &key)),
            );
        }
        if !is_ours && !has_volume && (!world.runs_containers() || world.objects.get(&class).is_none()) {
            let way_out = "Test with the default class, or supply volumes with --prerequisite";
            return Vertex::new(
                State::Undecided,
                format!("{key} wants the storage class `{}`, for which nothing here makes volumes. {way_out}", class.name),
            );
        }
        let uses_it = |object: &&Object| workload::claims(object).any(|used| used == key);
        let users: Vec<_> = world.objects.iter().map(|(_, object)| object).filter(uses_it).collect();
        let owned = world.objects.in_namespace("apps", "StatefulSet", &key.namespace).any(|set| {
            set.list("/spec/volumeClaimTemplates")
                .iter()
                .any(|template| key.name.starts_with(&format!("{}-{}-", template.text("/metadata/name"), set.name())))
        });
        if !is_ours || owned || claim.text("/status/phase") == "Bound" || users.iter().any(|user| user.kind() == "Pod") {
            return Vertex::new(State::Moving, format!("{key} is being bound"));
        }
        let live =
            users.iter().filter(|user| user.owner().is_none() && user.kind() != "CronJob").map(|user| Wait::Ready(user.key()));
        let later =
            world.manifests().map(|(_, object)| object).filter(uses_it).filter(|user| world.objects.get(&user.key()).is_none());
        let mut waits: Vec<_> = live.chain(later.map(|user| Wait::Missing(Need::whole(user.key())))).collect();
        let this = Wait::Ready(key.clone());
        waits.extend(
            users.iter().filter(|user| user.kind() == "CronJob").map(|job| Wait::Producer(job.key(), this.clone().into())),
        );
        waits.extend(self.producers(&this, &Action::new(&["create"], "", "pods", &key.namespace, "")));
        Vertex::new(State::Waiting(Join::Any, waits), format!("{} binds only when a pod uses it", named(world, &key)))
    }

    fn custom_resource(&mut self, object: &Object, degraded: Option<Vertex>) -> Vertex {
        let (world, key) = (self.world, object.key());
        let status = format!("{}/status", rbac::plural(world, &key));
        let action = Action::new(&["update", "patch"], &key.group, &status, &key.namespace, &key.name);
        let operators = self.producers(&Wait::Ready(key.clone()), &action);
        if operators.is_empty() {
            let way_out = "Install its operator with --prerequisite, or turn it off in the values";
            return Vertex::new(
                State::Undecided,
                format!("{key} is not healthy, and no workload here looks after a {}. {way_out}", key.kind),
            );
        }
        if let Some(degraded) = degraded.filter(|_| world.runs_containers()) {
            return degraded;
        }
        let names =
            operators.iter().filter_map(|node| if let Wait::Producer(workload, _) = node { Some(workload) } else { None });
        let says = format!("{} needs its operator, {}", named(world, &key), some_of(names));
        Vertex::new(State::Waiting(Join::Any, operators), says)
    }
}
