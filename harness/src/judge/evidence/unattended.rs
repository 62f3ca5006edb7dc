//! Custom resources that wait for an operator which does not run here, and would on a user's cluster.

use std::collections::BTreeSet;

use super::{World, platform, rbac::Action, secrets};
use crate::model::{ARGO, Key, Object, Part, Pod, Workload, workload, workload::Need};

/// Whether all that the object lacks is its operator's word.
pub fn can_be_stood_in_for(world: &World, object: &Object) -> bool {
    // The user's own cluster has its operators, or lacks them.
    if world.header.is_borrowed && !world.is_spoke() {
        return false;
    }
    let key = object.key();
    let is_argo_cds = key.group == ARGO && key.kind.starts_with("App");
    let has_own_stand_in = platform::is_attended(world, &key) || secrets::part_for(world, &key).is_some();
    let Some(definition) = world.definition_of(&key).filter(|_| !is_argo_cds && !has_own_stand_in) else {
        return false;
    };
    let health = world.judged_apps().find_map(|app| app.resource(&key)).map(|resource| resource.health());
    let is_awaited =
        || world.judged_apps().flat_map(|app| app.tasks()).any(|task| task.is_hook() && task.is_running() && task.key() == key);
    // Degraded is the health check's own verdict.
    if lacked_by(world, object).is_some() || !(health == Some("Progressing") || health.is_none_or(str::is_empty) && is_awaited())
    {
        return false;
    }
    let reporting = Action::report_on(world, &key);
    let is_operator = |found: &&Object| {
        let is_argo_cd = world.is_infrastructure(found) && found.namespace() == world.header.argocd_namespace;
        Workload::of(found).is_some_and(|found| !found.runs_once() || Pod(found.0).is_long_running())
            && found.kind() != "CronJob"
            && !is_argo_cd
            && reporting.is_granted_to(world, found)
    };
    let pods: Vec<_> = world.objects.of_kind("", "Pod").filter(is_operator).collect();
    let rendered: Vec<_> = world.manifests().map(|(_, manifest)| manifest).filter(is_operator).map(Object::key).collect();
    // Of several with the right, any may be the real operator, so all must be up.
    let is_up = |workload: &Key| world.pods_of(workload).any(|pod| pod.holds("Ready"));
    match pods.is_empty() && rendered.is_empty() {
        // Whoever gave the cluster the definition is taken to run its operator too.
        true => {
            let by_olm = world.stood_in.get(&Part::Olm).is_some_and(|made| made.contains(&definition.0.key()));
            world.baseline.contains(&definition.0.key()) || by_olm
        }
        false => !world.runs_containers() && pods.iter().any(|pod| pod.holds("Ready")) && rendered.iter().all(is_up),
    }
}

/// What the pods that an operator would make of the object could not start without.
pub fn lacked_by(world: &World, object: &Object) -> Option<Need> {
    workload::unmet(&Workload::of(object)?.pod(), &world.objects).into_iter().next().map(|unmet| unmet.need)
}

/// Every such object that keeps an Application waiting.
pub fn awaiting_operators(world: &World) -> BTreeSet<Key> {
    let unhealthy = world.judged_apps().flat_map(|app| app.resources()).filter(|resource| resource.is_unhealthy());
    let hooks = world.judged_apps().flat_map(|app| app.tasks()).filter(|task| task.is_hook() && task.is_running());
    let custom = unhealthy.map(|resource| resource.key()).chain(hooks.map(|task| task.key())).filter(|key| !key.is_built_in());
    custom.filter(|key| world.objects.get(key).is_some_and(|object| can_be_stood_in_for(world, object))).collect()
}
