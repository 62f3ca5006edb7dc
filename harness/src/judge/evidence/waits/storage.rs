//! What a volume claim needs before it is bound.

use super::{Analysis, State, Vertex, Wait, flags, ready::PERIOD};
use crate::judge::evidence::{World, graph::Join, rbac::Action, words::named};
use crate::model::workload::{self, Need};
use crate::model::{Json, Key, Object, PROVISIONER};

impl Analysis<'_> {
    pub(super) fn claim(&mut self, claim: &Object) -> Vertex {
        let (world, key) = (self.world, claim.key());
        let class = workload::storage_class(claim);
        let is_ours = is_provisioned_here(world, claim);
        let volume = Key::new("", "PersistentVolume", "", claim.text("/spec/volumeName"));
        if world.trusts_silence() && !volume.name.is_empty() && world.objects.get(&volume).is_none() {
            return Vertex::all(
                vec![Wait::Missing(Need::whole(volume))],
                format!("{} cannot bind without it", named(world, &key)),
            );
        }
        let is_free = |volume: &Object| !world.trusts_silence() || ["", &key.name].contains(&volume.text("/spec/claimRef/name"));
        let mut volumes = world.objects.of_kind("", "PersistentVolume");
        let has_volume = volumes.any(|volume| volume.text("/spec/storageClassName") == class.name && is_free(volume));
        if world.objects.get(&class).is_none() && world.rendered(&class).is_some() {
            return Vertex::all(
                vec![Wait::Missing(Need::whole(class))],
                format!("{} cannot bind without it", named(world, &key)),
            );
        }
        let is_static = world.objects.get(&class).is_some_and(|class| class["provisioner"] == "kubernetes.io/no-provisioner");
        let is_unserved = !world.runs_containers() || is_static && world.trusts_silence() || world.objects.get(&class).is_none();
        if !is_ours && !has_volume && (volume.name.is_empty() || !world.trusts_silence()) && is_unserved {
            let way_out = match world.objects.get(&class).is_none() && !class.name.is_empty() {
                true => format!("If users' clusters have it, add {}", flags::storage_class(&class.name)),
                false => "Test with the default class, or supply volumes with --prerequisite FILE".into(),
            };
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
        let says = format!("{key} is being bound");
        let pods: Vec<_> = users.iter().filter(|user| user.kind() == "Pod").map(|pod| Wait::Ready(pod.key())).collect();
        if !pods.is_empty() && waits_for_its_pod(world, claim) {
            return Vertex::new(State::Waiting(Join::Any, pods), "");
        } else if !is_ours && (has_volume || !volume.name.is_empty()) && (!pods.is_empty() || !is_bound_late(world, claim)) {
            return Vertex::idle(world, &key, PERIOD, says);
        } else if !is_ours && !is_bound_late(world, claim) || owned || claim.text("/status/phase") == "Bound" || !pods.is_empty()
        {
            return Vertex::new(State::Moving, says);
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
}

fn class_of<'a>(world: &'a World, claim: &Object) -> Option<&'a Object> {
    world.objects.get(&workload::storage_class(claim))
}

fn is_provisioned_here(world: &World, claim: &Object) -> bool {
    class_of(world, claim).is_some_and(|class| class["provisioner"] == PROVISIONER) && !claim.has("/spec/volumeName")
}

/// Whether it binds only once a pod uses it.
fn is_bound_late(world: &World, claim: &Object) -> bool {
    let is_late = class_of(world, claim).is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer");
    is_late && world.trusts_silence() && !claim.has("/spec/volumeName")
}

/// Whether it will get a volume as soon as the scheduler finds its pod a node. Then it is not what holds the pod.
pub fn waits_for_its_pod(world: &World, claim: &Object) -> bool {
    is_provisioned_here(world, claim)
        && is_bound_late(world, claim)
        && claim.annotation("volume.kubernetes.io/selected-node").is_none()
}
