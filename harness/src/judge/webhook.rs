//! `webhook-unavailable`: a request failed because a fail-closed webhook did not answer.

use std::collections::BTreeMap;

use super::Finding;
use super::finding::{brief, named, some_of};
use crate::judge::World;
use crate::model::{ADMISSION, Code, Json, Key, Object, Step, Task, WAVE, position, workload};

pub fn name_in(message: &str) -> Option<&str> {
    message.split_once("failed calling webhook ")?.1.trim_start_matches(['\\', '"']).split(['\\', '"']).next()
}

pub fn not_run(webhook: &str, object: &Key) -> String {
    format!("{object} must pass the webhook {webhook}, whose container does not run here. Use --provider kind")
}

/// Why there is no verdict, if the task failed only because pods are simulated.
pub fn simulated(world: &World, task: Task) -> Option<String> {
    name_in(task.message()).filter(|_| world.header.simulated).map(|webhook| not_run(webhook, &task.key()))
}

/// The configuration that declares the webhook, and the Service that it calls.
fn declaration(world: &World, name: &str) -> Option<(Key, Key)> {
    let mut configurations = world.objects.iter().filter(|(key, _)| key.group == ADMISSION);
    configurations.find_map(|(key, object)| {
        let service = object.list("/webhooks").iter().find(|webhook| webhook["name"] == name)?.at("/clientConfig/service");
        Some((key.clone(), Key::new("", "Service", service["namespace"].as_str()?, service.text("/name"))))
    })
}

/// The rendered workload that serves the webhook.
fn backend<'a>(world: &'a World, service: &Key) -> Option<&'a Object> {
    let service = world.objects.get(service).or_else(|| Some(world.rendered(service)?.1))?;
    world.manifests().map(|(_, object)| object).find(|object| object.kind() != "Job" && workload::is_selected_by(object, service))
}

/// The Service or workload behind the webhook, if it does not exist yet.
pub fn absent_backend(world: &World, name: &str) -> Option<Key> {
    let (_, service) = declaration(world, name)?;
    backend(world, &service).map(Object::key).into_iter().chain([service]).find(|key| world.objects.get(key).is_none())
}

pub fn findings(world: &World) -> Vec<Finding> {
    if world.header.simulated || world.current_step() == Some(&Step::Delete) {
        return Vec::new();
    }
    let in_results = world.step.failures.iter().map(|failure| (failure.object.clone(), failure.message.as_str()));
    let audited = world.step.refusals.iter().filter(|request| request.user == world.header.controller);
    // Pods that a webhook turned away are seen only in their controller's Events.
    let events = world.step.warnings.iter().filter(|event| event["reason"] == "FailedCreate").filter_map(|event| {
        Some((world.objects.workload_of(world.objects.get(&Key::referred_by(&event["involvedObject"]))?), event.text("/message")))
    });
    let mut by_webhook: BTreeMap<&str, (Vec<Key>, &str)> = BTreeMap::new();
    for (object, message) in
        in_results.chain(audited.map(|request| (request.object.clone(), request.message.as_str()))).chain(events)
    {
        if let Some((objects, _)) = name_in(message).map(|name| by_webhook.entry(name).or_insert((Vec::new(), message))) {
            objects.extend((!objects.contains(&object)).then_some(object));
        }
    }
    by_webhook.into_iter().map(|(name, (objects, message))| finding(world, name, &objects, message)).collect()
}

fn finding(world: &World, name: &str, objects: &[Key], message: &str) -> Finding {
    let (configuration, service) = declaration(world, name).unzip();
    let server = service.and_then(|service| backend(world, &service));
    let turned_away = some_of(objects.iter().map(|key| named(world, key)));
    let message = format!("the webhook {name} did not answer when {turned_away} was applied\n  {}", brief(message));
    let after = server.and_then(|server| {
        Some(format!("{}, for example `{WAVE}: \"{}\"`", named(world, &server.key()), position(server)?.wave + 2))
    });
    let advice = format!(
        "Apply them in a later wave than {}. Endpoints lag a ready pod, so put a hook that waits for the webhook to answer in the wave between.",
        after.unwrap_or("the webhook's workload".into())
    );
    Finding::new(world, Code::WebhookUnavailable, message, objects.iter().chain(&configuration).chain(&server.map(Object::key)))
        .advise(advice)
}
