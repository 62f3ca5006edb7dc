//! Custom resources that wait for an operator which does not run here, and would on a user's cluster.

use std::collections::BTreeSet;

use super::{World, rbac::Action};
use crate::model::{ARGO, Key, Object, Pod, Workload, workload};

/// Whether all that the object lacks is its operator's word.
pub fn can_be_stood_in_for(world: &World, object: &Object) -> bool {
    let key = object.key();
    let is_argo_cds = key.group == ARGO && key.kind.starts_with("App");
    let Some(definition) = world.definition_of(&key).filter(|_| !is_argo_cds) else { return false };
    let health = world.judged_apps().find_map(|app| app.resource(&key)).map(|resource| resource.health());
    let is_awaited =
        || world.judged_apps().flat_map(|app| app.tasks()).any(|task| task.is_hook() && task.is_running() && task.key() == key);
    // Degraded is the health check's own verdict, and an operator would pass a pod template's faults on.
    let lacks_more = Workload::of(object).is_some_and(|own| !workload::unmet(&own.pod(), &world.objects).is_empty());
    if lacks_more || !(health == Some("Progressing") || health.is_none_or(str::is_empty) && is_awaited()) {
        return false;
    }
    let reporting = Action::report_on(world, &key);
    let is_operator = |found: &&Object| {
        Workload::of(found).is_some_and(|found| !found.runs_once() || Pod(found.0).is_long_running())
            && found.kind() != "CronJob"
            && !world.is_infrastructure(found)
            && reporting.is_granted_to(world, found)
    };
    let pods = world.objects.of_kind("", "Pod");
    let mut operators = pods.chain(world.manifests().map(|(_, manifest)| manifest)).filter(is_operator).peekable();
    match operators.peek() {
        // Whoever gave the cluster the definition is taken to run its operator too.
        None => world.baseline.contains(&definition.0.key()),
        Some(_) => !world.runs_containers() && operators.any(|pod| pod.kind() == "Pod" && pod.holds("Ready")),
    }
}

/// Every such object that keeps an Application waiting.
pub fn awaiting_operators(world: &World) -> BTreeSet<Key> {
    let unhealthy = world.judged_apps().flat_map(|app| app.resources()).filter(|resource| resource.is_unhealthy());
    let hooks = world.judged_apps().flat_map(|app| app.tasks()).filter(|task| task.is_hook() && task.is_running());
    let custom = unhealthy.map(|resource| resource.key()).chain(hooks.map(|task| task.key())).filter(|key| !key.is_built_in());
    custom.filter(|key| world.objects.get(key).is_some_and(|object| can_be_stood_in_for(world, object))).collect()
}
