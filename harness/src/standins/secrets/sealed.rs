//! The Secret of a SealedSecret.

use serde_json::Value;

use super::content::Content;
use crate::model::secrets::{Order, sealing_says};
use crate::model::{Json, Object};

/// The error is why no key could unseal it.
pub fn content(order: Order) -> Result<Content, String> {
    let (object, template) = (order.object, order.object.at("/spec/template"));
    if let Some((key, _)) = object.entries("/spec/encryptedData").find(|(_, text)| text.text("").trim().is_empty()) {
        return Err(format!("the value of `{key}` is empty, so no key can decrypt it"));
    } else if let Some(why) = misplacement(object) {
        return Err(format!("no key can decrypt it: {why}. Seal it again, or deploy it as it was sealed"));
    }
    let mut content = Content::templated_by(template);
    content.add(object.entries("/spec/encryptedData").map(|(key, _)| key.as_str()));
    Ok(Content {
        is_owned: !sealing_says(template, "skip-set-owner-references"),
        is_immutable: template.is_true("/immutable"),
        ..content
    })
}

fn scope(object: &Value) -> &'static str {
    ["cluster-wide", "namespace-wide"].into_iter().find(|scope| sealing_says(object, scope)).unwrap_or("strict")
}

/// The ciphertext is bound to a scope, and within that to a namespace and a name. The controller takes all three from the
/// object's own metadata, while the template still has what kubeseal sealed it for.
fn misplacement(object: &Object) -> Option<String> {
    let template = object.at("/spec/template");
    let (name, namespace) = (template.text("/metadata/name"), template.text("/metadata/namespace"));
    match (scope(template), scope(object)) {
        (sealed, own) if sealed != "strict" && sealed != own => {
            Some(format!("it was sealed {sealed}, and its own annotations make it {own}"))
        }
        // kubeseal writes both, so such a template is somebody's own.
        _ if name.is_empty() || namespace.is_empty() => None,
        (_, "strict" | "namespace-wide") if namespace != object.namespace() => {
            Some(format!("it was sealed for the namespace {namespace}"))
        }
        (_, "strict") if name != object.name() => Some(format!("it was sealed for the name {name}")),
        _ => None,
    }
}
