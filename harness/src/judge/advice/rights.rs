//! What would have prevented a refusal: an earlier grant, another instance name, or the rules that are missing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::history::Request;
use crate::judge::evidence::{World, rbac, refusals::refusals, words::named};
use crate::judge::finding::Fix;
use crate::model::{HOOK, Json, Key, MANAGED_BY, Object, Phase, Position, RBAC, WAVE, position, workload};
use crate::yaml;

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
    let instance = theirs.name.strip_suffix("-argocd-application-controller").map(str::to_owned);
    let flag = match (&instance, theirs.namespace.as_str()) {
        (None, "argocd") => "without --argocd-instance".into(),
        (None, namespace) => format!("without --argocd-instance, and with --argocd-namespace {namespace}"),
        (Some(name), namespace) if name == namespace => format!("with --argocd-instance {name}"),
        (Some(name), namespace) => format!("with --argocd-instance {name} --argocd-namespace {namespace}"),
    };
    let advice = format!(
        "{} grants this right to {theirs}, another Argo CD instance. If that is where the chart runs, test {flag}.",
        named(world, &binding.key())
    );
    Some((advice, Fix::Instance { name: instance, namespace: theirs.namespace }))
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
    let lead = match is_controller && !namespace.is_empty() && world.header.openshift_stubs {
        true => format!("If users label {namespace} `{MANAGED_BY}` beforehand, test with --managed-namespace. Otherwise grant"),
        false => "Grant".into(),
    };
    let advice = format!("{lead} what is missing:\n{}---\n{}", yaml::to_string(&role), yaml::to_string(&binding).trim_end());
    let fix = |object: Value| match needy {
        Some((app, _)) => Fix::Add { app: app.clone(), object: object.into() },
        None => Fix::Grant(object.into()),
    };
    (advice, vec![fix(role), fix(binding)])
}
