//! Admission webhooks, and what serves them.

use super::{World, messages::has_no_backend, messages::webhook_in, rbac::Action};
use crate::model::{ADMISSION, Json, Key, Object, Task, workload};

pub fn not_run(webhook: &str, object: &Key) -> String {
    format!("{object} must pass the webhook {webhook}, whose container does not run here. Use --provider kind")
}

/// Why there is no verdict, if the task failed only because pods are simulated.
pub fn simulated(world: &World, task: Task) -> Option<String> {
    webhook_in(task.message()).filter(|_| !is_real(world, task.message())).map(|webhook| not_run(webhook, &task.key()))
}

/// Whether a call that failed in these words would have failed with real containers too.
pub fn is_real(world: &World, message: &str) -> bool {
    world.runs_containers() || world.trusts_silence() && has_no_backend(message)
}

/// The configuration that declares the webhook, and the Service that it calls.
pub fn declaration(world: &World, name: &str) -> Option<(Key, Key)> {
    let mut configurations = world.objects.iter().filter(|(key, _)| key.group == ADMISSION);
    configurations.find_map(|(key, object)| {
        let service = object.list("/webhooks").iter().find(|webhook| webhook["name"] == name)?.at("/clientConfig/service");
        Some((key.clone(), Key::new("", "Service", service["namespace"].as_str()?, service.text("/name"))))
    })
}

/// The rendered workload that serves the webhook.
pub fn backend<'a>(world: &'a World, service: &Key) -> Option<&'a Object> {
    let service = world.objects.get(service).or_else(|| Some(world.rendered(service)?.1))?;
    world.manifests().map(|(_, object)| object).find(|object| object.kind() != "Job" && workload::is_selected_by(object, service))
}

/// The Service or workload behind the webhook, if it does not exist yet.
pub fn absent_backend(world: &World, name: &str) -> Option<Key> {
    absent_behind(world, &declaration(world, name)?.1)
}

pub fn absent_behind(world: &World, service: &Key) -> Option<Key> {
    backend(world, service).map(Object::key).into_iter().chain([service.clone()]).find(|key| world.objects.get(key).is_none())
}

pub fn has_ready_pod(world: &World, service: &Key) -> bool {
    let Some(service) = world.objects.get(service) else { return false };
    let mut pods = world.objects.in_namespace("", "Pod", service.namespace());
    pods.any(|pod| workload::is_selected_by(pod, service) && pod.holds("Ready") && !pod.is_terminating())
}

/// Whether something may have given a configuration the certificate authority that its manifest leaves out.
pub fn may_be_injected(world: &World, configuration: &Object) -> bool {
    let is_asked_for = configuration.entries("/metadata/annotations").any(|(name, _)| name.contains("inject"));
    let changing = Action::change(world, &configuration.key());
    is_asked_for || world.started_pods.values().any(|(pod, _)| changing.is_granted_to(world, pod))
}
