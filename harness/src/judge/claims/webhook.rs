//! `webhook-unavailable`: a request failed because a fail-closed webhook did not answer.

use std::collections::BTreeMap;

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, messages::webhook_in, webhooks, words::brief, words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{ADMISSION, Code, Key, Object, Step};

pub struct Webhooks;

impl Rule for Webhooks {
    fn claim(&self) -> ClaimName {
        ClaimName::Permitted
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Audit]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let has_webhooks =
            world.manifests().any(|(_, manifest)| manifest.key().group == ADMISSION && manifest.kind().contains("Webhook"));
        let assumed = (has_webhooks && !world.runs_containers())
            .then(|| "the subject's webhooks, which did not run, answer in time".into());
        if world.is_in(&Step::Delete) {
            return Answer { assumed, ..Answer::default() };
        }
        let in_results = world.step.failures.iter().map(|failure| (failure.object.clone(), failure.message.as_str()));
        let audited = world.step.refusals.iter().filter(|request| request.user == world.header.controller);
        let audited = audited.map(|request| (request.object.clone(), request.message.as_str()));
        // Pods that a webhook turned away are seen only in their controller's Events.
        let events = world.warnings().filter(|event| event.reason() == "FailedCreate");
        let events =
            events.filter_map(|event| Some((world.objects.workload_of(world.objects.get(&event.subject())?), event.message())));
        let mut by_webhook: BTreeMap<&str, (Vec<Key>, &str)> = BTreeMap::new();
        for (object, message) in in_results.chain(audited).chain(events).filter(|(_, message)| webhooks::is_real(world, message))
        {
            if let Some((objects, _)) = webhook_in(message).map(|name| by_webhook.entry(name).or_insert((Vec::new(), message))) {
                objects.extend((!objects.contains(&object)).then_some(object));
            }
        }
        let faults = by_webhook.into_iter().map(|(name, (objects, message))| describe(world, name, &objects, message));
        Answer { assumed, ..Answer::faults(faults) }
    }
}

fn describe(world: &World, name: &str, objects: &[Key], message: &str) -> Fault {
    let (configuration, service) = webhooks::declaration(world, name).unzip();
    let server = service.and_then(|service| webhooks::backend(world, &service)).map(Object::key);
    let turned_away = some_of(objects.iter().map(|key| named(world, key)));
    let message = format!("the webhook {name} did not answer when {turned_away} was applied\n  {}", brief(message));
    let involved = objects.iter().chain(&configuration).chain(&server);
    Fault::new(Code::WebhookUnavailable, message, involved, Diagnosis::WebhookDown(server.clone()))
}
