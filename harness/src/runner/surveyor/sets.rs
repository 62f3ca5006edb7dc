//! Has Argo CD's own controller generate an ApplicationSet's Applications.
//!
//! It refuses one whose project or cluster does not exist. So in a copy of the set, those fields travel as annotations,
//! which are templated too, and are put back afterwards.

use kube::api::ListParams;
use serde_json::{Value, json};

use super::bench::{Argo, plain};
use super::{Side, Surveyor, render::reach, replaced};
use crate::digest;
use crate::error::{Attempt, Result};
use crate::model::{IN_CLUSTER, Json, Object};
use crate::standins::SKIP_RECONCILE;
use crate::survey::{Node, Remote};

/// Also makes Git generators resolve their branches anew.
const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";
/// Each field that is set aside, its annotation, and what takes its place.
const SET_ASIDE: [(&str, &str, &str); 3] = [
    ("/spec/project", "syncproof.test/project", "default"),
    ("/spec/destination/server", "syncproof.test/server", IN_CLUSTER),
    ("/spec/destination/name", "syncproof.test/cluster", ""),
];

pub async fn generate(surveyor: &Surveyor<'_>, argo: &Argo, side: &Side, mut node: Node) -> Result<Node> {
    let spec = &node.definition["spec"];
    let urls =
        parts(spec, "").into_iter().filter(|(_, is_template)| !is_template).map(|(place, _)| spec.at(&place).text("/repoURL"));
    node.reads.remotes =
        urls.filter(|url| surveyor.sources.folder_of(url).is_none()).map(|url| Remote::Git { url: url.into() }).collect();
    match ask(surveyor, argo, side, &node).await? {
        Ok(objects) => node.objects = objects,
        Err(words) => node.failure = Some(words),
    }
    Ok(node)
}

async fn ask(surveyor: &Surveyor<'_>, argo: &Argo, side: &Side, node: &Node) -> Result<Result<Vec<Object>, String>> {
    if let Some(generator) = node.outside_generator() {
        return Ok(Err(format!("its {generator} generator asks a service outside the repository")));
    }
    let quoted = |text: &str| format!("\"{text}\"");
    let written = side.with_commit(&node.definition);
    // A merge generator may match a list's entries with clusters by their servers.
    let written = argo.servers.iter().fold(written, |set, (real, harmless)| replaced(&set, &quoted(real), &quoted(harmless)));
    let mut spec = written["spec"].clone();
    if !spec.at("/template/spec/destination").is_object() || !spec.at("/template/metadata").is_object() {
        return Ok(Err("its template lacks `metadata` or `spec.destination`".into()));
    }
    // With a prefix, what it generates is never in the way of a copy that is being rendered.
    let name = format!("set-{}", digest::short(digest::token()));
    let prefix = format!("{name}-");
    spec.as_object_mut().map(|fields| fields.shift_remove("strategy"));
    disguise(&mut spec["template"], &prefix, true);
    for (place, is_template) in parts(&spec, "") {
        let Some(part) = spec.pointer_mut(&place) else { continue };
        if is_template {
            disguise(part, &prefix, false);
        } else if let Some(words) = reach(surveyor, part, "revision").await? {
            return Ok(Err(words));
        }
    }
    let metadata = json!({"name": name, "namespace": argo.namespace, "annotations": {REFRESH: "true"}});
    let copy = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": metadata, "spec": spec}).into();
    if let Err(refusal) = argo.api.try_create(&copy).await? {
        return Ok(Err(refusal.message.replace(&name, node.name())));
    }
    let bound = surveyor.scenario.timeout();
    let is_answered = |seen: &Object| seen.holds("ErrorOccurred") || seen.holds("ResourcesUpToDate");
    let Some(answer) = argo.await_answer(&copy, bound, is_answered).await? else {
        return Ok(Err(format!("Argo CD gave no answer in {} s; see --timeout", bound.as_secs())));
    };
    if let Some(error) = answer.condition("ErrorOccurred").filter(|_| answer.holds("ErrorOccurred")) {
        return Ok(Err(error.text("/message").replace(&prefix, "").replace(&name, node.name())));
    }
    let all = argo.collection("Application").list(&ListParams::default()).await.attempt("list generated Applications")?;
    let own = all.items.iter().map(plain).filter(|app| app.owner().is_some_and(|owner| owner.name == name));
    let restore = |app: Object| {
        let app = replaced(&restored(&app, node.definition.namespace()), &prefix, "");
        side.without_commit(&argo.servers.iter().fold(app, |app, (real, harmless)| replaced(&app, harmless, real)))
    };
    Ok(Ok(own.map(restore).collect()))
}

/// The pointers of the generators' own templates, marked true, and of the Git generators.
fn parts(holder: &Value, at: &str) -> Vec<(String, bool)> {
    let mut found = Vec::new();
    for (index, generator) in holder.list("/generators").iter().enumerate() {
        for (kind, body) in generator.entries("") {
            let place = format!("{at}/generators/{index}/{kind}");
            found.extend(body.at("/template").is_object().then(|| (format!("{place}/template"), true)));
            found.extend((kind == "git").then(|| (place.clone(), false)));
            found.extend(parts(body, &place));
        }
    }
    found
}

/// A generator's template is laid over the main one, so it only changes the fields that it has.
fn disguise(template: &mut Value, prefix: &str, is_main: bool) {
    let mut patch = json!({"metadata": {"annotations": {SKIP_RECONCILE: "true"}}, "spec": {"destination": {}}});
    if let Some(name) = template.at("/metadata/name").as_str().filter(|name| !name.is_empty()) {
        patch["metadata"]["name"] = format!("{prefix}{name}").into();
    }
    for (field, annotation, stand_in) in SET_ASIDE {
        let written = template.text(field);
        if !written.is_empty() {
            patch["metadata"]["annotations"][annotation] = written.into();
        }
        if is_main || !written.is_empty() {
            *slot(&mut patch, field) = stand_in.into();
        }
    }
    json_patch::merge(template, &patch);
}

fn slot<'a>(value: &'a mut Value, pointer: &str) -> &'a mut Value {
    pointer.split('/').skip(1).fold(value, |value, name| &mut value[name])
}

/// The Application as the set itself would have generated it.
fn restored(app: &Object, namespace: &str) -> Object {
    let mut metadata = json!({"name": app.name(), "namespace": namespace});
    for field in ["labels", "finalizers"].into_iter().filter(|field| !app["metadata"][field].is_null()) {
        metadata[field] = app["metadata"][field].clone();
    }
    let is_ours = |name: &str| name == SKIP_RECONCILE || SET_ASIDE.iter().any(|(_, annotation, _)| name == *annotation);
    for (name, value) in app.entries("/metadata/annotations").filter(|(name, _)| !is_ours(name)) {
        metadata["annotations"][name] = value.clone();
    }
    let mut value =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": app["spec"]});
    let mut patch = json!({});
    // Any other value has come from a `templatePatch`, which has the last word.
    for (field, annotation, _) in SET_ASIDE.into_iter().filter(|(field, _, stand_in)| app.text(field) == *stand_in) {
        *slot(&mut patch, field) = app.annotation(annotation).filter(|text| !text.is_empty()).into();
    }
    json_patch::merge(&mut value, &patch);
    value.into()
}
