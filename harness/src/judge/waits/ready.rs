//! What a live object needs before it is healthy.

use super::missing::Action;
use super::{Analysis, Node, State, Vertex};
use crate::judge::{
    Finding, delete, finding::brief, finding::named, finding::some_of, graph::Join, render_error, unhealthy, webhook,
};
use crate::model::{ARGO, App, Code, Json, Key, Object, workload, workload::Need};

impl Analysis<'_> {
    pub(super) fn ready(&mut self, key: &Key) -> Vertex {
        let world = self.world;
        let Some(object) = world.objects.get(key) else { return Vertex::new(State::Moving, format!("{key} is being created")) };
        let health = world
            .apps()
            .flat_map(App::resources)
            .find(|resource| Key::referred_by(resource) == *key)
            .map(|found| &found["health"]);
        if health.is_some_and(|health| health["status"] == "Suspended") {
            return Vertex::new(
                State::Undecided,
                format!("{key} is suspended, so its Application is never Healthy. Test with values that resume it"),
            );
        }
        if let Some(finalizer) = delete::foreign_finalizer(object) {
            return self.pruned(key, finalizer);
        }
        match (key.group.as_str(), key.kind.as_str()) {
            (ARGO, "Application") => Vertex::all(vec![Node::App(key.clone())], ""),
            (ARGO, "ApplicationSet") => self.application_set(object),
            ("", "Pod") => self.pod(object),
            ("", "PersistentVolumeClaim") => self.claim(object),
            ("apiregistration.k8s.io", _) if world.header.simulated => {
                Vertex::new(State::Undecided, format!("{key} is served by a container, and none runs here. Use --provider kind"))
            }
            _ if !key.is_built_in() => self.custom_resource(object, health.map_or("", |health| health.text("/message"))),
            _ if workload::pod_template(object).is_some() => self.workload(object),
            _ if health.is_some_and(|health| health["status"] == "Degraded") => {
                let why = health.map_or("", |health| health.text("/message"));
                Vertex::new(State::Ailing(unhealthy::finding(world, key, why).into()), format!("{key} is Degraded"))
            }
            _ => Vertex::new(State::Moving, format!("{key} is not healthy yet")),
        }
    }

    fn pruned(&mut self, key: &Key, finalizer: &str) -> Vertex {
        let action =
            Action::new(&["update", "patch"], &key.group, &super::missing::plural(self.world, key), &key.namespace, &key.name);
        let operators = self.producers(&Node::Ready(key.clone()), &action);
        let says = format!("{key} was pruned, and is held by the finalizer {finalizer}");
        if operators.is_empty() {
            let finding = Finding::new(
                self.world,
                Code::DeleteStuck,
                format!("{says}, which nothing removes\n  so the sync never ends"),
                [key],
            );
            return Vertex::failed(vec![
                finding.advise("Keep what removes the finalizer for one release longer than the object."),
            ]);
        }
        Vertex::new(State::Waiting(Join::Any, operators), says)
    }

    fn application_set(&self, set: &Object) -> Vertex {
        let (key, ours) = (set.key(), &self.world.header.argocd_namespace);
        match set.condition("ErrorOccurred").filter(|_| set.holds("ErrorOccurred")) {
            _ if key.namespace != *ours => Vertex::new(
                State::Undecided,
                format!("{key} is not in {ours}, so no controller watches it. Run with --argocd-instance {}", key.namespace),
            ),
            Some(error) => Vertex::new(
                State::Ailing(render_error::generator(self.world, &key, error.text("/message")).into()),
                format!("{key} has an error"),
            ),
            None => Vertex::new(State::Moving, format!("{key} is generating Applications")),
        }
    }

    fn workload(&mut self, object: &Object) -> Vertex {
        let (world, key) = (self.world, object.key());
        if let Some(failure) = object.condition("Failed").filter(|_| object.holds("Failed")) {
            return Vertex::failed(vec![unhealthy::finding(world, &key, failure.text("/message"))]);
        }
        let is_unready = |pod: &&Object| !pod.is_terminating() && !workload::is_finished(pod) && !pod.holds("Ready");
        let pods: Vec<_> = world.pods_of(&key).filter(is_unready).map(|pod| Node::Ready(pod.key())).collect();
        if !pods.is_empty() {
            return Vertex::all(pods, "");
        }
        let is_done = object.holds("Complete") || object.number("/spec/replicas") == Some(0);
        let account =
            workload::account(object).filter(|account| account.name != "default" && world.objects.get(account).is_none());
        if let Some(account) = account.filter(|_| !is_done) {
            return Vertex::all(
                vec![Node::Missing(Need::whole(account))],
                format!("{} cannot create a pod without that account", named(world, &key)),
            );
        }
        let refusal = world.warnings_about(&key).into_iter().rfind(|event| event["reason"] == "FailedCreate");
        match refusal
            .map(|event| event.text("/message"))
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
        let template = workload::pod_template(object).unwrap_or(object);
        let classes = [
            ("scheduling.k8s.io", "PriorityClass", "/spec/priorityClassName"),
            ("node.k8s.io", "RuntimeClass", "/spec/runtimeClassName"),
        ];
        let mut classes = classes.into_iter().map(|(group, kind, pointer)| Key::new(group, kind, "", template.text(pointer)));
        let absent = classes.find(|class| !class.name.is_empty() && world.objects.get(class).is_none());
        let hook = webhook::name_in(message);
        match absent.or_else(|| webhook::absent_backend(world, hook?)) {
            Some(absent) => Vertex::all(
                vec![Node::Missing(Need::whole(absent))],
                format!("{} cannot create a pod without it", named(world, &key)),
            ),
            None if hook.is_some() && world.header.simulated => {
                Vertex::new(State::Undecided, webhook::not_run(hook.unwrap_or_default(), &key))
            }
            // The account has come since, and the controller will try again.
            None if message.contains("serviceaccount") => {
                Vertex::new(State::Moving, format!("{key} will try again to create its pods"))
            }
            None if message.contains(" is invalid: ") => Vertex::failed(vec![unhealthy::finding(world, &key, message)]),
            None => Vertex::new(
                State::Ailing(unhealthy::finding(world, &key, message).into()),
                format!("{key} cannot create its pods"),
            ),
        }
    }

    fn pod(&mut self, pod: &Object) -> Vertex {
        let (world, owner) = (self.world, self.world.objects.workload_of(pod));
        // No claim binds until the pod can be scheduled, which takes all of them.
        let has_all = workload::claims(pod).all(|claim| world.objects.get(&claim).is_some());
        let claims = workload::claims(pod).filter_map(|claim| match world.objects.get(&claim) {
            None => Some(Node::Missing(Need::whole(claim))),
            Some(live) => (has_all && live.text("/status/phase") != "Bound").then_some(Node::Ready(claim)),
        });
        let waits: Vec<_> =
            workload::unmet(pod, &world.objects).into_iter().map(|unmet| Node::Missing(unmet.need)).chain(claims).collect();
        // An init container that is at work may be making what the others need.
        let is_at_work = workload::container_statuses(pod).any(|status| status.has("/state/running"));
        let needs_at_once = |spec: serde_json::Value| {
            let first = serde_json::json!({"metadata": pod["metadata"], "spec": spec}).into();
            !workload::unmet(&first, &world.objects).is_empty()
                || workload::unmet(pod, &world.objects).iter().any(|unmet| unmet.volume.is_some())
        };
        if world.header.simulated
            && pod.has("/spec/initContainers/0")
            && !needs_at_once(serde_json::json!({"containers": pod["spec"]["initContainers"]}))
        {
            let may_make =
                |wait: &&Node| matches!(wait, Node::Missing(need) if super::missing::may_create(world, pod, &need.object));
            if let Some(Node::Missing(need)) = waits.iter().find(may_make) {
                return Vertex::new(
                    State::Undecided,
                    format!("an init container of {owner} may create {need}, and none runs here. Use --provider kind"),
                );
            }
        }
        if !waits.is_empty() && !is_at_work && pod.text("/status/phase") == "Pending" {
            return Vertex::all(waits, format!("{} cannot start without it", named(world, &owner)));
        }
        if let Some(scheduling) = pod.condition("PodScheduled").filter(|condition| condition["reason"] == "Unschedulable") {
            let why = scheduling.text("/message");
            if ["Insufficient", "affinity", "selector", "free ports", "topology spread"].iter().any(|mark| why.contains(mark)) {
                let way_out = "Test with values that fit one small node, or add nodes with --kind-config";
                return Vertex::new(State::Undecided, format!("{owner} does not fit this cluster: {}. {way_out}", brief(why)));
            }
        }
        let (state, says) = unhealthy::pod_state(world, pod, &owner);
        Vertex::new(state, says)
    }

    fn claim(&mut self, claim: &Object) -> Vertex {
        let (world, key) = (self.world, claim.key());
        let class = Key::new("storage.k8s.io", "StorageClass", "", claim.text("/spec/storageClassName"));
        let is_ours = world.objects.get(&class).is_some_and(|class| class.text("/provisioner").starts_with("syncproof"));
        let has_volume =
            world.objects.of_kind("", "PersistentVolume").any(|volume| volume.text("/spec/storageClassName") == class.name);
        if world.objects.get(&class).is_none() && world.rendered(&class).is_some() {
            return Vertex::all(
                vec![Node::Missing(Need::whole(class))],
                format!("{} cannot bind without it", named(world, &key)),
            );
        }
        if !is_ours && !has_volume && (world.header.simulated || world.objects.get(&class).is_none()) {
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
            users.iter().filter(|user| user.owner().is_none() && user.kind() != "CronJob").map(|user| Node::Ready(user.key()));
        let later =
            world.manifests().map(|(_, object)| object).filter(uses_it).filter(|user| world.objects.get(&user.key()).is_none());
        let mut waits: Vec<_> = live.chain(later.map(|user| Node::Missing(Need::whole(user.key())))).collect();
        let this = Node::Ready(key.clone());
        waits.extend(
            users.iter().filter(|user| user.kind() == "CronJob").map(|job| Node::Producer(job.key(), this.clone().into())),
        );
        waits.extend(self.producers(&this, &Action::new(&["create"], "", "pods", &key.namespace, "")));
        Vertex::new(State::Waiting(Join::Any, waits), format!("{} binds only when a pod uses it", named(world, &key)))
    }

    fn custom_resource(&mut self, object: &Object, why: &str) -> Vertex {
        let (world, key) = (self.world, object.key());
        let status = format!("{}/status", super::missing::plural(world, &key));
        let action = Action::new(&["update", "patch"], &key.group, &status, &key.namespace, &key.name);
        let operators = self.producers(&Node::Ready(key.clone()), &action);
        if operators.is_empty() {
            let way_out = "Install its operator with --prerequisite, or turn it off in the values";
            return Vertex::new(
                State::Undecided,
                format!("{key} is not healthy, and no workload here looks after a {}. {way_out}", key.kind),
            );
        }
        let degraded = world
            .apps()
            .flat_map(App::resources)
            .any(|found| Key::referred_by(found) == key && found.text("/health/status") == "Degraded");
        if degraded && !world.header.simulated {
            return Vertex::new(State::Ailing(unhealthy::finding(world, &key, why).into()), format!("{key} is Degraded"));
        }
        let names =
            operators.iter().filter_map(|node| if let Node::Producer(workload, _) = node { Some(workload) } else { None });
        let says = format!("{} needs its operator, {}", named(world, &key), some_of(names));
        Vertex::new(State::Waiting(Join::Any, operators), says)
    }
}
