//! Writes what an order leads to. `None` for an outcome means that admission is in the way, which the judge is told.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};

use super::{content::Content, status::Outcome};
use crate::cluster::Api;
use crate::error::{Refusal, Result};
use crate::model::secrets::{CERT_MANAGER, EXTERNAL_SECRETS, Order, Role, STOOD_IN, made_up_keys, sealing_says};
use crate::model::{Json, Key, Object, Part, Store};

/// The field manager, so that a finding names the controller that was played.
pub fn manager(part: Part) -> &'static str {
    match part {
        Part::ExternalSecrets => "external-secrets",
        Part::SealedSecrets => "sealed-secrets",
        _ => "cert-manager",
    }
}

pub async fn read(api: &Api, key: &Key) -> Result<Option<Object>> {
    Ok(api.try_get(&api.path_of(key).await?).await?.ok())
}

fn controlled_by(owner: &Object) -> Value {
    json!([{"apiVersion": owner["apiVersion"], "kind": owner.kind(), "name": owner.name(), "uid": owner.uid(), "controller": true}])
}

fn belongs_to(object: &Object, owner: &Object) -> bool {
    object.list("/metadata/ownerReferences").iter().any(|reference| reference["uid"] == owner.uid())
}

fn refused(api: &Api, order: Order, key: &Key, refusal: Refusal) -> Option<Outcome> {
    if refusal.is_admissions() {
        api.obstructions().push((order.object.key(), refusal.message));
        return None;
    }
    Some(Outcome::Failed(format!("{key} is refused: {}", refusal.message)))
}

/// A repair only puts keys back, so that two orders for one Secret do not undo each other without end.
pub async fn secret(
    api: &Api,
    objects: &Store,
    order: Order<'_>,
    content: &Content,
    values: BTreeMap<String, String>,
    is_repair: bool,
) -> Result<Option<Outcome>> {
    let done = Outcome::Ready(values.keys().cloned().collect());
    let Some(key) = order.target() else { return Ok(Some(done)) };
    let live = read(api, &key).await?;
    // The history may not have shown yet that another order has taken the Secret.
    let latest = live.iter().cloned().chain(objects.of_kind(CERT_MANAGER, "Certificate").cloned()).collect();
    if let Some(why) = order.conflict(&latest) {
        return Ok(Some(Outcome::Failed(why)));
    }
    let made_up: BTreeSet<_> = values.keys().map(String::as_str).chain(live.iter().flat_map(made_up_keys)).collect();
    let stale = live.iter().filter(|live| order.replaces(Some(live)) && !is_repair).flat_map(|live| live.entries("/data"));
    let written = values.iter().map(|(name, value)| (name.clone(), BASE64_STANDARD.encode(value).into()));
    let data: Map<_, _> = stale.map(|(name, _)| (name.clone(), Value::Null)).chain(written).collect();
    let metadata =
        json!({"name": key.name, "namespace": key.namespace, "labels": content.labels, "annotations": content.annotations});
    let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
    secret["metadata"]["annotations"][STOOD_IN] = Vec::from_iter(made_up).join(",").into();
    let is_only_patched = order.role == Role::SealedSecret
        && live.as_ref().is_some_and(|live| sealing_says(live, "patch") && !sealing_says(live, "managed"));
    if content.is_owned && !is_only_patched {
        secret["metadata"]["ownerReferences"] = controlled_by(order.object);
    }
    // cert-manager leaves a Secret the type that it has.
    if let Some(kind) = content.kind.as_deref().filter(|_| live.is_none() || order.role != Role::Certificate) {
        secret["type"] = kind.into();
    }
    if content.is_immutable {
        secret["immutable"] = true.into();
    }
    let answer = match live {
        None if !order.creates() => Ok(()),
        None => api.try_create(&secret.into()).await?,
        Some(_) if content.is_immutable && order.role == Role::ExternalSecret => Ok(()),
        Some(_) => api.try_patch(&key, "", &secret).await?.map(drop),
    };
    if let Err(refusal) = answer {
        return Ok(refused(api, order, &key, refusal));
    }
    // The Secret that it made under an earlier name.
    for old in
        objects.in_namespace("", "Secret", &key.namespace).filter(|old| old.name() != key.name && belongs_to(old, order.object))
    {
        api.try_delete(&old.key()).await?;
    }
    Ok(Some(done))
}

/// Makes the ExternalSecrets of a ClusterExternalSecret or the Certificates of an Ingress, and deletes those left over.
pub async fn offspring(api: &Api, objects: &Store, order: Order<'_>) -> Result<Option<Outcome>> {
    let (wanted, mut outcome) = (order.offspring(objects), Some(Outcome::Ready(Vec::new())));
    for child in &wanted {
        let (key, mut body) = (child.key(), child.clone().into_value());
        body["metadata"]["ownerReferences"] = controlled_by(order.object);
        if objects.get(&key).is_some_and(|live| !belongs_to(live, order.object)) {
            outcome = outcome.and(Some(Outcome::Failed(format!("{key} exists already"))));
        } else if let Err(refusal) = api.try_put(&body.into()).await? {
            outcome = outcome.and(refused(api, order, &key, refusal));
        }
    }
    let made = objects.of_kind(EXTERNAL_SECRETS, "ExternalSecret").chain(objects.of_kind(CERT_MANAGER, "Certificate"));
    for old in made.filter(|old| belongs_to(old, order.object) && wanted.iter().all(|child| child.key() != old.key())) {
        api.try_delete(&old.key()).await?;
    }
    Ok(outcome)
}
