//! What a live object needs before it is healthy.

use super::{Analysis, LULL, Obstacle, State, Vertex, Wait, has_been_silent, secrets};
use crate::judge::evidence::words::{brief, last_said, named, some_of};
use crate::judge::evidence::{graph::Join, messages, platform, rbac::Action, removal, unattended, webhooks};
use crate::model::workload::{self, Need};
use crate::model::{ARGO, Condition, Json, Key, Object};

/// The slowest of Kubernetes' periodic controllers, those of autoscalers and of volumes, look every 15 s.
pub const PERIOD: u64 = 15_000 + LULL;
const SET_RETRY: u64 = 180_000 + LULL;
const AGGREGATOR_BACKOFF: u64 = 30_000 + LULL;

impl Analysis<'_> {
    pub(super) fn ready(&mut self, key: &Key) -> Vertex {
        let world = self.world;
        let Some(object) = world.objects.get(key) else {
            return Vertex::idle(world, key, PERIOD, format!("{key} is being created"));
        };
        if let Some(words) = world.obstructed.get(key) {
            return Vertex::undecided(format!("a stand-in cannot write to {key}: {}. Use --provider kind", brief(words)));
        }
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
            ("", "Pod") => secrets::unless_fed_dummies(world, object, self.pod(object)),
            (_, kind) if object.is_terminating() && world.trusts_silence() => {
                Vertex::idle(world, key, if kind == "Namespace" { 2 * PERIOD } else { LULL }, format!("{key} is being deleted"))
            }
            ("", "PersistentVolumeClaim") => self.claim(object),
            ("apiregistration.k8s.io", _) => self.aggregated_api(object),
            _ if platform::is_attended(world, key) => self.platform_object(object),
            _ if let Some(vertex) = self.order(object) => vertex,
            _ if !key.is_built_in() => self.custom_resource(object, degraded),
            _ if workload::pod_template(object).is_some() => self.workload(object),
            (group, _) => {
                let patience = if group == "autoscaling" { PERIOD } else { LULL };
                let degraded = degraded.map(|degraded| degraded.still_if(has_been_silent(world, patience)));
                degraded.unwrap_or_else(|| Vertex::idle(world, key, patience, format!("{key} is not healthy yet")))
            }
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
            _ if !self.world.has_argocd() => Vertex::undecided(format!(
                "{key} is for an Argo CD on its own cluster, and none runs there. {}; or stand in for it with --stub-child {}",
                super::application::OWN_ARGO_CD,
                key.name
            )),
            _ if key.namespace != *ours => Vertex::new(
                State::Undecided,
                format!(
                    "{key} is not in {ours}, so no controller watches it. Run with {}",
                    super::flags::moving_argocd(self.world, &key.namespace)
                ),
            ),
            Some(error) if messages::is_machines(error.message()) && self.world.trusts_silence() => {
                let why = format!("{key} could not generate its Applications: {}", brief(error.message()));
                Vertex::new(State::Ailing(Obstacle::Machine(why.clone())), why).still_if(has_been_silent(self.world, PERIOD))
            }
            Some(error) => Vertex::new(
                State::Ailing(Obstacle::Generator { set: key.clone(), message: error.message().into() }),
                format!("{key} has an error"),
            )
            .still_if(has_been_silent(self.world, if self.may_be_outdated(&key) { SET_RETRY } else { 2 * LULL })),
            None if let Some(rolling) = super::turn::of_set(self.world, set) => rolling,
            None => Vertex::new(State::Moving, format!("{key} is generating Applications")),
        }
    }

    /// Whether a project, or a cluster's or a repository's Secret, has come since an ApplicationSet's error.
    fn may_be_outdated(&self, set: &Key) -> bool {
        let is_read = |key: &Key| key.namespace == set.namespace && matches!(key.kind.as_str(), "AppProject" | "Secret");
        let (written, since) = (&self.world.written, self.world.written.get(set).map_or(0, |at| at.saturating_sub(1_000)));
        written.iter().any(|(key, at)| is_read(key) && *at >= since.max(self.world.step.started + 1_000))
    }

    /// Kubernetes calls the Service, and tries again after at most 30 s.
    fn aggregated_api(&mut self, api: &Object) -> Vertex {
        let (world, key) = (self.world, api.key());
        let service = Key::new("", "Service", api.text("/spec/service/namespace"), api.text("/spec/service/name"));
        let says = format!("{} is not available", named(world, &key));
        if !world.trusts_silence() && !world.runs_containers() {
            return Vertex::undecided(format!("{key} is served by a container, and none runs here. Use --provider kind"));
        } else if let Some(absent) = webhooks::absent_behind(world, &service) {
            return Vertex::all(vec![Wait::Missing(Need::whole(absent))], format!("{says} without it"));
        }
        match webhooks::has_ready_pod(world, &service) {
            true if !world.runs_containers() && has_been_silent(world, AGGREGATOR_BACKOFF) => Vertex::undecided(format!(
                "{says} ({}), and its container does not run here. Use --provider kind",
                last_said(world, &key)
            )),
            true => Vertex::new(State::Moving, says),
            false => Vertex::idle(world, &key, LULL, says),
        }
    }

    fn custom_resource(&mut self, object: &Object, degraded: Option<Vertex>) -> Vertex {
        let (world, key) = (self.world, object.key());
        if world.trusts_silence() && unattended::can_be_stood_in_for(world, object) {
            let says = format!("{key} is being looked after by a stand-in");
            return match has_been_silent(world, PERIOD) {
                true => Vertex::undecided(format!("{says}, and is still not healthy. Use --provider kind, with its operator")),
                false => Vertex::new(State::Moving, says),
            };
        }
        let operators = self.producers(&Wait::Ready(key.clone()), &Action::report_on(world, &key));
        if operators.is_empty() {
            let way_out =
                "Install its operator with --prerequisite CHART or, to have one assumed, its CRD with --prerequisite FILE";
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
