//! One scenario's hold on the user's cluster. A ConfigMap there keeps other runs out, and lists what to remove if we are killed.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::json;

use super::{listing, removal};
use crate::cluster::{Api, api::Custody};
use crate::error::{Attempt, Error, Result};
use crate::model::{Json, Key, Object};

fn ledger() -> Key {
    Key::new("", "ConfigMap", "kube-system", "syncproof-run")
}

#[derive(Clone)]
pub struct Loan {
    /// Not bound by the custody.
    api: Api,
    pub custody: Arc<Custody>,
    /// Nothing that was there before is younger.
    pub newest: jiff::Timestamp,
}

impl Loan {
    /// `flags` name the cluster.
    pub async fn take(api: &Api, flags: &str) -> Result<Self> {
        let Key { namespace, name, .. } = ledger();
        let lock = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"made": "[]"}});
        // Listed first, so that a cluster which cannot be listed is left without a lock.
        let before: Vec<Object> = listing::by_kind(api).await?.into_iter().collect::<Result<Vec<_>>>()?.concat();
        let path = format!("/api/v1/namespaces/{namespace}/configmaps");
        let lock = match api.send(http::Method::POST, &path, "application/json", Some(&lock)).await? {
            Err(refusal) if refusal.code == 409 => {
                return Err(Error::input(format!(
                    "another run is using the cluster, or has left its objects there. If none is running: syncproof clean {flags}"
                )));
            }
            answer => answer.attempt(format!("create {}", ledger()))?,
        };
        let newest = before.iter().chain([&lock]).filter_map(|object| object.time("/metadata/creationTimestamp")).max();
        let custody = Custody::new(before.iter().map(Object::key).chain([ledger()]).collect(), BTreeSet::new());
        Ok(Self { api: api.clone(), custody: custody.into(), newest: newest.unwrap_or_default() })
    }

    /// That of a run which was killed, or which kept its objects.
    pub async fn left_in(api: &Api) -> Result<Option<Self>> {
        let found = match api.try_get(&api.path_of(&ledger()).await?).await? {
            Err(refusal) if refusal.code == 404 => return Ok(None),
            answer => answer.attempt(format!("read {}", ledger()))?,
        };
        let made: Vec<[String; 4]> = serde_json::from_str(found.text("/data/made")).attempt(format!("read {}", ledger()))?;
        let newest = found.time("/metadata/creationTimestamp").unwrap_or_default();
        let made = made.into_iter().map(|[group, kind, namespace, name]| Key { group, kind, namespace, name }).collect();
        Ok(Some(Self { api: api.clone(), custody: Custody::new([ledger()].into(), made).into(), newest }))
    }

    pub async fn write_down(&self) -> Result<()> {
        let made = self.custody.made().clone();
        // What is in a namespace of ours goes with it.
        let is_implied = |key: &Key| made.contains(&Key::new("", "Namespace", "", &key.namespace));
        let listed = made.iter().filter(|key| !is_implied(key)).map(|key| [&key.group, &key.kind, &key.namespace, &key.name]);
        let text = json!(listed.collect::<Vec<_>>()).to_string();
        self.api.patch(&ledger(), "", &json!({"data": {"made": text}})).await.map(drop)
    }

    /// Removes what we made. Returns what else has come since the loan began.
    pub async fn give_back(self) -> Result<Vec<Key>> {
        self.write_down().await?;
        let others = removal::remove(&self.api, &self.custody, self.newest).await?;
        self.api.delete(&ledger(), json!({})).await.map(|()| others)
    }
}
