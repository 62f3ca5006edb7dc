//! Chooses the workloads that `--perturb` holds back, one in each further run.

use std::collections::BTreeMap;

use crate::judge::World;
use crate::model::{ADMISSION, Json, Key, Object, workload};

pub const NOTHING_TO_HOLD: &str = "--perturb held nothing back: the subject has no Deployment or StatefulSet with pods";

/// The workloads of a finished run: webhook servers first, then operators, then the rest.
pub fn workloads(world: &World) -> Vec<Key> {
    // Renders outlive their Applications, which a `delete` step has removed by now.
    let rendered: BTreeMap<&Key, &Object> =
        world.renders.iter().filter(|(app, _)| world.is_judged(app)).flat_map(|(_, render)| render).collect();
    let known = || world.objects.iter().chain(rendered.iter().map(|(key, object)| (*key, *object)));
    let webhooks = known().filter(|(key, _)| key.group == ADMISSION).flat_map(|(_, object)| object.list("/webhooks"));
    let services =
        webhooks.map(|webhook| Key { kind: "Service".into(), ..Key::referred_by(webhook.at("/clientConfig/service")) });
    let services: Vec<_> = services.filter_map(|key| world.objects.get(&key).or(rendered.get(&key).copied())).collect();
    // A DaemonSet's pods pass a cordon, and a Job has no readiness.
    let can_be_held =
        |object: &&&Object| matches!(object.kind(), "Deployment" | "StatefulSet") && object.number("/spec/replicas") != Some(0);
    let mut workloads: Vec<_> = rendered.values().filter(can_be_held).collect();
    let has_own_account = |object: &Object| workload::account(object).is_some_and(|account| account.name != "default");
    workloads.sort_by_key(|object| {
        (!services.iter().any(|service| workload::is_selected_by(object, service)), !has_own_account(object))
    });
    workloads.iter().map(|object| object.key()).collect()
}
