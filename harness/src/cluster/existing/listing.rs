//! Every object of a cluster at one moment, with as much of each as tells whose it is.

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::cluster::{Api, Resource};
use crate::error::{Attempt, Error, Result};
use crate::model::{Json, Object};
use crate::wait;

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const AT_ONCE: usize = 16;

/// A result for each kind.
pub async fn by_kind(api: &Api) -> Result<Vec<Result<Vec<Object>>>> {
    // The other group serves the same Events again.
    let kinds = api.discover().await?.into_iter().filter(|kind| kind.watchable && kind.group() != "events.k8s.io");
    Ok(stream::iter(kinds).map(|kind| of_kind(api, kind)).buffer_unordered(AT_ONCE).collect().await)
}

async fn of_kind(api: &Api, kind: Resource) -> Result<Vec<Object>> {
    let action = format!("list every {}", kind.kind);
    let names_its_owner_elsewhere = matches!(kind.kind.as_str(), "Event" | "PersistentVolume");
    let accepted = if names_its_owner_elsewhere { "application/json" } else { METADATA_ONLY };
    let listing = wait::until(&action, || async {
        let request = http::Request::get(kind.path("")).header("accept", accepted).body(Vec::new()).attempt(&action)?;
        match api.client.request::<Value>(request).await {
            // A kind's cache fills at its first use.
            Err(kube::Error::Api(refusal)) if refusal.code == 429 => Err(Error::action(&action, &refusal.message)),
            answer => Ok(answer),
        }
    });
    let list = listing.await?.attempt(&action)?;
    let complete = |mut item: Value| {
        (item["apiVersion"], item["kind"]) = (kind.api_version.as_str().into(), kind.kind.as_str().into());
        item.into()
    };
    Ok(list.list("/items").iter().cloned().map(complete).collect())
}
