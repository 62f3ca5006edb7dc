//! `forbidden`: the API server refused the controller, or one of the subject's accounts, a right.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::advice::rights::remedy;
use super::finding::{brief, named};
use super::{Finding, rbac};
use crate::history::Request;
use crate::judge::World;
use crate::model::{Code, Json, Key};

/// The authorizer's own words. Validation also says "Forbidden", and a ReplicaSet that cannot find its account says "forbidden".
pub fn is_refusal(message: &str) -> bool {
    message.contains("is forbidden: User ") && message.contains(" cannot ")
        || message.contains("is attempting to grant RBAC permissions")
}

static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"User \\?"([^"\\]+)\\?" cannot (\w+) resource \\?"([^"\\]+)"#).expect("a valid pattern"));

/// The denial that a sync result or an Event quotes.
pub fn quoted(object: &Key, message: &str) -> Option<Request> {
    let words = DENIAL.captures(message).filter(|_| is_refusal(message))?;
    let (user, verb, resource) = (words[1].into(), words[2].into(), words[3].into());
    Some(Request {
        user,
        verb,
        resource,
        object: object.clone(),
        code: 403,
        denied: true,
        message: message.into(),
        client: String::new(),
    })
}

/// Every refusal of the step. The audit log misses none, but does not name an object whose creation
/// was refused: the body is never read. The sync result does, until a retry erases it.
pub fn refusals(world: &World) -> Vec<Request> {
    let is_deleting = world.current_step() == Some(&crate::model::Step::Delete);
    let results = world.step.failures.iter().filter(|failure| failure.object != failure.app);
    let mut found: Vec<_> = results.filter_map(|failure| quoted(&failure.object, &failure.message)).collect();
    let events = world
        .step
        .warnings
        .iter()
        .filter_map(|event| quoted(&Key::referred_by(&event["involvedObject"]), event.text("/message")));
    let is_same =
        |one: &Request, other: &Request| one.user == other.user && one.resource == other.resource && one.verb == other.verb;
    // After any "not found", kubectl looks whether the namespace exists, only to word its message.
    let is_kubectls_probe =
        |request: &Request| request.client == "kubectl" && request.verb == "get" && request.resource == "namespaces";
    let audited = || world.step.refusals.iter().filter(|request| request.is_forbidden() && !is_kubectls_probe(request));
    for request in audited() {
        if !found.iter().any(|known| is_same(known, request) && known.object.namespace == request.object.namespace)
            || !request.object.name.is_empty()
        {
            found.push(request.clone());
        }
    }
    found.extend(events.filter(|request| !audited().any(|known| is_same(known, request))));
    // A pod that is being deleted may well outlive its binding.
    found.retain(|request| world.is_subjects(&request.user) && (!is_deleting || request.user == world.header.controller));
    found
}

pub fn findings(world: &World) -> Vec<Finding> {
    let mut distinct = BTreeMap::new();
    for request in refusals(world) {
        distinct.entry((request.user.clone(), request.object.clone(), request.verb.clone())).or_insert(request);
    }
    let describe = |request: &Request| {
        let target = match &request.object {
            object if object.name.is_empty() && object.namespace.is_empty() => request.resource.clone(),
            object if object.name.is_empty() => format!("{} in {}", request.resource, object.namespace),
            object => named(world, object),
        };
        let mut message = format!("{} may not {} {target}", request.user, request.verb);
        if request.is_escalation() {
            message += &format!("\n  it would grant rights that the account does not hold: {}", brief(&request.message));
        } else if request.verb == "create" && world.objects.get(&request.object).is_some() {
            message +=
                "\n  a retry succeeded, but only because the rights had arrived by then; behind a gate that retry may never come";
        }
        let (advice, fixes) = remedy(world, request);
        Finding::new(world, Code::Forbidden, message, [&request.object, &rbac::account_of(&request.user)])
            .advise(advice)
            .fixed_by(fixes)
    };
    distinct.values().map(describe).collect()
}
