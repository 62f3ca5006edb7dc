//! Renders one Application: Argo CD compares a copy that has the same name and sources, and no sync policy.

use serde_json::{Value, json};

use super::{Side, Surveyor, bench::Argo, replaced};
use crate::error::Result;
use crate::model::{App, IN_CLUSTER, Json, Object, REFRESH, is_ssh, location};
use crate::runner::renders::place;
use crate::survey::{Node, Reads};

const TRACKING: &str = "argocd.argoproj.io/tracking-id";
/// How the controller begins when the repo-server has failed. Its other errors leave the render whole.
const NO_TARGET_STATE: &str = "Failed to load target state: ";
const RPC: &str = "rpc error: code = Unknown desc = ";
const HELM_HINT: &str = "\n\nUse --debug flag to render out invalid YAML";

pub async fn render(surveyor: &Surveyor<'_>, argo: &Argo, side: &Side, mut node: Node) -> Result<Node> {
    let written = side.with_commit(&node.definition);
    let app = App(&written);
    let mut sources = app.dry_source().map_or(app.sources(), std::slice::from_ref).to_vec();
    let mut obstacle = None;
    for source in &mut sources {
        obstacle = obstacle.or(reach(surveyor, source, "targetRevision").await?);
    }
    let mut spec = json!({"project": "default", "destination": {"server": IN_CLUSTER, "namespace": app.destination_namespace()}});
    match sources.as_slice() {
        [only] if !written.has("/spec/sources/0") => spec["source"] = only.clone(),
        all => spec["sources"] = all.into(),
    }
    // A hard refresh reports a failure at once, and resolves branches anew.
    let metadata = json!({"name": written.name(), "namespace": argo.namespace, "annotations": {REFRESH: "hard"}});
    let mut copy =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}).into();
    for variable in ["${ARGOCD_APP_PROJECT_NAME}", "$ARGOCD_APP_PROJECT_NAME"] {
        copy = replaced(&copy, variable, app.project());
    }
    let outcome = match obstacle {
        Some(words) => Err(words),
        None => ask(surveyor, argo, &mut copy).await?,
    };
    let shelf =
        |url: &str| side.shelves.iter().filter(|(place, _)| *place == location(url)).map(|(_, path)| path.clone()).collect();
    node.reads = Reads::of(App(&copy), &|url| surveyor.sources.folder_of(url), &shelf);
    match outcome {
        Ok(objects) => {
            let objects = objects.into_iter().map(|object| side.without_commit(&untracked(object))).collect();
            node.objects = place(objects, app.destination_namespace(), &argo.api);
        }
        Err(words) => node.failure = Some(words),
    }
    Ok(node)
}

/// Readies the repository that a source or a Git generator names. Returns why it cannot be read, if that is known.
pub async fn reach(surveyor: &Surveyor<'_>, source: &mut Value, revision_field: &str) -> Result<Option<String>> {
    let url = source.text("/repoURL").to_owned();
    if let Some(remote) = surveyor.sources.remote(&url).filter(|_| !source.has("/chart") && !url.starts_with("oci://")) {
        remote.answer_to(source[revision_field].text("")).await?;
    }
    if !is_ssh(&url) {
        return Ok(None);
    } else if surveyor.sources.folder_of(&url).is_none() {
        return Ok(Some(format!("{url} needs an SSH key; serve a checkout of it with --repo-alias")));
    }
    source["repoURL"] = format!("https://{}", location(&url)).into();
    Ok(None)
}

/// The manifests, or Argo CD's words on why there are none. `copy` gets its status.
async fn ask(surveyor: &Surveyor<'_>, argo: &Argo, copy: &mut Object) -> Result<Result<Vec<Object>, String>> {
    if copy.name().is_empty() {
        return Ok(Err("it has no name".into()));
    }
    argo.api.try_delete(&copy.key()).await?;
    if let Err(refusal) = argo.api.try_create(copy).await? {
        return Ok(Err(refusal.message));
    }
    let bound = surveyor.scenario.timeout();
    match argo.await_answer(copy, bound, |seen| seen.annotation(REFRESH).is_none()).await? {
        Some(answer) => *copy = answer,
        None => return Ok(Err(format!("Argo CD gave no answer in {} s; see --timeout", bound.as_secs()))),
    }
    let app = App(copy);
    let errors: Vec<_> = app.errors().map(|error| error.message()).collect();
    if let Some(words) = errors.iter().find_map(|error| error.strip_prefix(NO_TARGET_STATE)) {
        return Ok(Err(without_wrapping(words, app)));
    }
    let mut cache = argo.cache.lock().await;
    let entries = cache.entries(app).await?;
    let manifests = cache.manifests(&entries).await?.filter(|_| app.is_compared() && entries.len() == app.rendering_sources());
    Ok(manifests.ok_or_else(|| if errors.is_empty() { "Argo CD kept no render of it".into() } else { errors.join("\n") }))
}

fn without_wrapping(words: &str, app: App) -> String {
    let only_source = "failed to generate manifest for source 1 of 1: ";
    let words = words.strip_prefix(only_source).unwrap_or(words).replace(RPC, "").replace(HELM_HINT, "");
    // The command line holds the values, and hundreds of API versions.
    let command = regex::Regex::new(r"(?s)`helm template .*?` failed").expect("a valid pattern");
    let is_plugin = app.sources().iter().any(|source| source.has("/plugin"));
    format!(
        "{}{}",
        if is_plugin { "its plugin did not render it: " } else { "" },
        command.replace(&words, "`helm template` failed")
    )
}

/// Argo CD's own mark repeats the object's name, and would only lengthen a diff.
fn untracked(object: Object) -> Object {
    let mut value = object.into_value();
    let annotations = value.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
    if annotations.is_some_and(|annotations| annotations.shift_remove(TRACKING).is_some() && annotations.is_empty()) {
        value["metadata"].as_object_mut().map(|metadata| metadata.shift_remove("annotations"));
    }
    value.into()
}
