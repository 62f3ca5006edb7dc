//! What would get a pod past OpenShift's SecurityContextConstraints: an earlier grant, an edit, or a new grant.

use serde_json::{Value, json};

use crate::judge::evidence::{World, constraints::Refused, rbac, words::named};
use crate::judge::finding::Fix;
use crate::model::openshift::{SCC, SECURITY};
use crate::model::{HOOK, Json, Key, Phase, RBAC, WAVE, position, scc};

pub fn remedy(world: &World, workload: &Key, words: &str) -> (String, Vec<Fix>) {
    let Some(refused) = Refused::of(world, workload) else {
        return ("Change what the refusal names in the pod template.".into(), Vec::new());
    };
    if words.contains("sa.scc.") {
        let namespace = named(world, &refused.namespace.key());
        return (
            format!("Give {namespace} all three `openshift.io/sa.scc.*` annotations in their proper form, or none."),
            Vec::new(),
        );
    } else if let Some(late) = late_grant(world, &refused) {
        return late;
    }
    let edit = refused.nearest(words).map(|(constraint, objections)| {
        let edits: String = objections.iter().map(|objection| format!("\n  {}: {}", objection.field, objection.detail)).collect();
        format!("For {constraint} to admit it, change the pod template of {}:{edits}", named(world, workload))
    });
    let Some((constraint, binding)) = grant(&refused) else {
        let none = "No constraint admits it as it is. Check the annotation `openshift.io/required-scc`, if it has one.";
        return (edit.unwrap_or(none.into()), Vec::new());
    };
    let lead = edit.map_or("Let".into(), |edit| format!("{edit}\nOr let"));
    let text = binding.iter().map(crate::yaml::to_string).collect::<Vec<_>>().join("---\n");
    let objects = binding.into_iter().map(Into::into);
    let fixes = match world.rendered(workload) {
        Some((app, _)) => objects.map(|object| Fix::Add { app: app.clone(), object }).collect(),
        None => objects.map(Fix::Grant).collect(),
    };
    (
        format!(
            "{lead} {} use {constraint}, the least constraint that admits it as it is:\n{}",
            refused.account,
            text.trim_end()
        ),
        fixes,
    )
}

/// The subject would let the account use a constraint that fits, but a part of that comes after the workload.
fn late_grant(world: &World, refused: &Refused) -> Option<(String, Vec<Fix>)> {
    let target = position(refused.manifest?)?;
    let late_parts = |constraint: &Value| {
        let key = Key::new(SECURITY, SCC, "", constraint.text("/metadata/name"));
        let binding = rbac::grant(world, &refused.may_use(&key.name));
        let behind = binding.into_iter().flat_map(|binding| [binding.key(), rbac::role_of(binding)]);
        let late = behind
            .chain([key])
            .filter_map(|key| Some((position(world.rendered(&key)?.1)?, key)))
            .filter(|(now, _)| *now > target);
        Some(late.collect::<Vec<_>>()).filter(|late| !late.is_empty() && (binding.is_some() || refused.is_listed_in(constraint)))
    };
    let late = refused.constraints.iter().filter(|constraint| refused.is_admitted_by(constraint)).find_map(late_parts)?;
    let mut fixes = Vec::new();
    for (now, key) in &late {
        fixes.push(Fix::Annotate { object: key.clone(), name: WAVE, value: Some((target.wave - 1).to_string()) });
        let hook = Fix::Annotate { object: key.clone(), name: HOOK, value: Some(format!("{:?}", target.phase)) };
        fixes.extend((now.phase != target.phase).then_some(hook));
    }
    let names: Vec<_> = late.iter().map(|(_, key)| named(world, key)).collect();
    let hook = if target.phase == Phase::PreSync { format!(" and `{HOOK}: PreSync`") } else { String::new() };
    let advice = format!(
        "The chart grants a constraint that fits, but too late. Move {} to an earlier wave: set `{WAVE}: \"{}\"`{hook}.",
        names.join(" and "),
        target.wave - 1
    );
    Some((advice, fixes))
}

/// The least constraint that fits, and the objects that let the account use it. They come with the workload.
fn grant(refused: &Refused) -> Option<(String, Vec<Value>)> {
    let (constraint, account) = (scc::least_grant(&refused.pod, refused.namespace, &refused.constraints)?, &refused.account);
    let mut metadata = json!({"name": format!("{}-{constraint}", account.name), "namespace": account.namespace});
    if let Some(first) = refused.manifest.and_then(position).filter(|first| first.phase == Phase::PreSync || first.wave < 0) {
        metadata["annotations"] = json!({WAVE: first.wave.to_string()});
        if first.phase == Phase::PreSync {
            metadata["annotations"][HOOK] = "PreSync".into();
        }
    }
    let object = |kind: &str, body: Value| {
        let mut whole = json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata});
        json_patch::merge(&mut whole, &body);
        whole
    };
    let rule = json!({"apiGroups": [SECURITY], "resources": ["securitycontextconstraints"], "resourceNames": [constraint], "verbs": ["use"]});
    let binding = json!({
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": metadata["name"]},
        "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}],
    });
    let objects = vec![object("Role", json!({"rules": [rule]})), object("RoleBinding", binding)];
    Some((constraint, objects))
}
