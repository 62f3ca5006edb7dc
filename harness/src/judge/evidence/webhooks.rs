//! Admission webhooks, and what serves them.

use super::{World, messages::webhook_in};
use crate::model::{ADMISSION, Json, Key, Object, Task, workload};

pub fn not_run(webhook: &str, object: &Key) -> String {
    format!("{object} must pass the webhook {webhook}, whose container does not run here. Use --provider kind")
}

/// Why there is no verdict, if the task failed only because pods are simulated.
pub fn simulated(world: &World, task: Task) -> Option<String> {
    webhook_in(task.message()).filter(|_| !world.runs_containers()).map(|webhook| not_run(webhook, &task.key()))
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
    let (_, service) = declaration(world, name)?;
    backend(world, &service).map(Object::key).into_iter().chain([service]).find(|key| world.objects.get(key).is_none())
}
