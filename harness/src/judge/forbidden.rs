//! `forbidden`: the API server refused the controller, or one of the subject's accounts, a right.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::finding::{brief, named};
use super::{Finding, Fix, rbac};
use crate::argocd::{HOOK, Phase, Position, WAVE, position};
use crate::history::{Request, World};
use crate::object::{Json, Key, Object, RBAC};
use crate::scenario::Code;
use crate::{workload, yaml};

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
    let is_deleting = world.current_step() == Some(&crate::scenario::Step::Delete);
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

pub fn remedy(world: &World, request: &Request) -> (String, Vec<Fix>) {
    if request.is_escalation() {
        let advice = format!("Give {} the rights that {} grants, or `escalate` and `bind` on it.", request.user, request.object);
        return (advice, Vec::new());
    }
    let (mut advice, mut fixes): (Vec<_>, Vec<_>) = other_instance(world, request).into_iter().unzip();
    match late_grant(world, request) {
        // Both are real ways out. The chart's own is the one to try.
        Some((late, moves)) => {
            advice.insert(0, late);
            fixes = moves;
        }
        None if advice.is_empty() => return least_rules(world, request),
        None => {}
    }
    (advice.join("\n"), fixes)
}

/// The chart has a binding that would have allowed the request, had it come first.
fn late_grant(world: &World, request: &Request) -> Option<(String, Vec<Fix>)> {
    let binding = rbac::grant(world, &request.question())?;
    let (app, _) = world.rendered(&binding.key())?;
    let is_controller = request.user == world.header.controller;
    let refused = refusals(world);
    let is_needy = |(owner, manifest): &(&Key, &Object)| match is_controller {
        true => *owner == app && refused.iter().any(|other| other.user == request.user && other.object == manifest.key()),
        false => *owner == app && workload::account(manifest) == Some(rbac::account_of(&request.user)),
    };
    let needy = world.manifests().filter(is_needy).filter_map(|(_, manifest)| position(manifest)).min();
    // Within a wave, bindings are applied after ServiceAccounts and before workloads.
    let target = needy.or(position(binding)).map(|needy| Position { wave: needy.wave - i64::from(is_controller), ..needy })?;
    let (mut names, mut fixes) = (Vec::new(), Vec::new());
    for key in [binding.key(), rbac::role_of(binding)] {
        if let Some(now) = world.rendered(&key).and_then(|(_, manifest)| position(manifest)).filter(|now| *now > target) {
            names.push(named(world, &key));
            fixes.push(Fix::Annotate { object: key.clone(), name: WAVE, value: Some(target.wave.to_string()) });
            fixes.extend((now.phase != target.phase).then(|| Fix::Annotate {
                object: key,
                name: HOOK,
                value: Some(format!("{:?}", target.phase)),
            }));
        }
    }
    let hook = if target.phase == Phase::Sync { String::new() } else { format!(" and `{HOOK}: {:?}`", target.phase) };
    let advice = format!(
        "The chart grants this right too late. Move {} to an earlier wave: set `{WAVE}: \"{}\"`{hook}.",
        names.join(" and "),
        target.wave
    );
    (!names.is_empty()).then_some((advice, fixes))
}

/// The chart grants the right to the controller of an Argo CD that is named otherwise.
fn other_instance(world: &World, request: &Request) -> Option<(String, Fix)> {
    let ours = Some(rbac::account_of(&request.user)).filter(|_| request.user == world.header.controller)?;
    let bindings = world
        .manifests()
        .map(|(_, object)| object)
        .filter(|binding| binding.has("/roleRef") && rbac::covers(world, binding, &request.question()));
    let mut subjects =
        bindings.flat_map(|binding| binding.list("/subjects").iter().map(move |subject| (binding, Key::referred_by(subject))));
    let (binding, theirs) = subjects.find(|(binding, subject)| {
        let names_ours =
            binding.list("/subjects").iter().any(|other| other["name"] == *ours.name && other["namespace"] == *ours.namespace);
        subject.name.ends_with("argocd-application-controller") && !names_ours
    })?;
    let flag = if theirs.name.starts_with("argocd-a") {
        "without --argocd-instance".into()
    } else {
        format!("with --argocd-instance {}", theirs.namespace)
    };
    let advice = format!(
        "{} grants this right to {theirs}, another Argo CD instance. If that is where the chart runs, test {flag}.",
        named(world, &binding.key())
    );
    Some((advice, Fix::Instance(theirs.namespace)))
}

/// A role with just what this account was refused in this namespace.
fn least_rules(world: &World, request: &Request) -> (String, Vec<Fix>) {
    let (namespace, account) = (&request.object.namespace, rbac::account_of(&request.user));
    let mut verbs: BTreeMap<(String, String), BTreeSet<String>> = BTreeMap::new();
    for other in refusals(world).into_iter().filter(|other| other.user == request.user && other.object.namespace == *namespace) {
        verbs.entry((other.object.group, other.resource)).or_default().insert(other.verb);
    }
    let rules: Vec<Value> = verbs
        .iter()
        .map(|((group, resource), verbs)| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}))
        .collect();
    let (kind, name) = (if namespace.is_empty() { "ClusterRole" } else { "Role" }, format!("{}-needs", account.name));
    let is_controller = request.user == world.header.controller;
    let needy = world.manifests().find(|(_, manifest)| {
        if is_controller { manifest.key() == request.object } else { workload::account(manifest).as_ref() == Some(&account) }
    });
    let mut metadata = if namespace.is_empty() { json!({"name": name}) } else { json!({"name": name, "namespace": namespace}) };
    if let Some(first) = needy
        .and_then(|(_, manifest)| position(manifest))
        .map(|needy| Position { wave: needy.wave - i64::from(is_controller), ..needy })
    {
        metadata["annotations"] = json!({WAVE: first.wave.to_string()});
        if first.phase == Phase::PreSync {
            metadata["annotations"][HOOK] = "PreSync".into();
        }
    }
    let role = json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata, "rules": rules});
    let binding = json!({
        "apiVersion": format!("{RBAC}/v1"), "kind": format!("{kind}Binding"), "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}],
    });
    let label = match is_controller && !namespace.is_empty() && world.header.openshift_stubs {
        true => format!(
            "If users label {namespace} `{}` beforehand, test with --managed-namespace. Otherwise g",
            crate::argocd::MANAGED_BY
        ),
        false => "G".into(),
    };
    let advice = format!("{label}rant what is missing:\n{}---\n{}", yaml::to_string(&role), yaml::to_string(&binding).trim_end());
    let fix = |object: Value| match needy {
        Some((app, _)) => Fix::Add { app: app.clone(), object: object.into() },
        None => Fix::Grant(object.into()),
    };
    (advice, vec![fix(role), fix(binding)])
}
