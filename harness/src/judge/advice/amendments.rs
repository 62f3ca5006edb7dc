//! Says which field of which manifest a fix changes, so that it can be written into the user's files.

use serde_json::json;

use crate::judge::evidence::World;
use crate::judge::finding::Fix;
use crate::model::{ARGO, Amendment, App, Json, Key, Object, Operation};

const RESPECT: &str = "RespectIgnoreDifferences=true";
/// Argo CD adds it to each render.
const TRACKING: &str = "argocd.argoproj.io/tracking-id";

/// Empty unless every fix changes a manifest that is there. New rights are the user's to decide on.
pub fn amendments(world: &World, fixes: &[Fix]) -> Vec<Amendment> {
    let of_fix = |fix: &Fix| match fix {
        Fix::Annotate { object, name, value } => {
            let operation = value.clone().map_or(Operation::Remove, Operation::Set);
            Some(vec![amendment(world, object, &["metadata", "annotations", name], operation)])
        }
        Fix::Ignore { object, entry } => {
            let app = world.objects.get(world.rendered(object)?.0)?;
            let (holder, spec) = match app.owner().filter(|owner| owner.is(ARGO, "ApplicationSet")) {
                Some(set) => (set, &["spec", "template", "spec"][..]),
                None => (app.key(), &["spec"][..]),
            };
            let add = |path: &[&str], item| amendment(world, &holder, &[spec, path].concat(), Operation::Add(item));
            let respect = (!App(app).has_sync_option(RESPECT)).then(|| add(&["syncPolicy", "syncOptions"], json!(RESPECT)));
            Some(entry.iter().map(|entry| add(&["ignoreDifferences"], entry.clone())).chain(respect).collect())
        }
        Fix::Add { .. } | Fix::Grant(_) | Fix::Instance { .. } => None,
    };
    fixes.iter().map(of_fix).collect::<Option<Vec<_>>>().unwrap_or_default().concat()
}

fn amendment(world: &World, object: &Key, path: &[&str], operation: Operation) -> Amendment {
    let file = world.origins.get(object).cloned();
    let is_sibling = |(other, origin): &(&Key, &String)| {
        *other != object && other.kind == object.kind && Some(*origin) == file.as_ref() && world.rendered(other).is_some()
    };
    Amendment {
        object: object.clone(),
        siblings: world.origins.iter().filter(is_sibling).map(|(other, _)| other.clone()).collect(),
        path: path.iter().map(|key| (*key).into()).collect(),
        rendered_depth: world.rendered(object).map_or(0, |(_, manifest)| depth(manifest, path)),
        file,
        operation,
    }
}

fn depth(manifest: &Object, path: &[&str]) -> usize {
    let has_annotations = manifest.entries("/metadata/annotations").any(|(name, _)| name != TRACKING);
    let fields = path.iter().scan(manifest.at(""), |value, key| {
        *value = value.get(key).filter(|inner| !inner.is_null() && (*key != "annotations" || has_annotations))?;
        Some(())
    });
    fields.count()
}
