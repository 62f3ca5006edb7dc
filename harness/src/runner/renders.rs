//! Keeps the recorded render of each Application in step with what the repo-server made for it.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::argocd::cache::{CacheKey, ManifestCache};
use crate::cluster::Api;
use crate::error::Result;
use crate::model::{App, CRD, Json, Key, Object, group_of};

/// What a recorded render was read from.
#[derive(Clone, PartialEq)]
pub struct Reading {
    inputs: Value,
    /// The same in Argo CD's own spelling, which a spec's zero values do not change.
    compared: Value,
    entries: Vec<CacheKey>,
    /// Entries are chosen by their age. When the inputs change and an old entry is still among the newest,
    /// it may belong to the inputs before.
    is_doubtful: bool,
}

fn inputs(app: App<'_>) -> Value {
    json!([app.sources(), app.revisions(), app.destination_namespace()])
}

/// Whether the status says that the present sources were rendered.
fn has_manifests(app: App<'_>) -> bool {
    app.is_compared() && !app.revisions().is_empty() && app.errors().all(|error| error.kind() == "SyncError")
}

pub struct Renders {
    pub cache: ManifestCache,
    /// Each Application as last seen. The history's copy is redacted.
    apps: HashMap<Key, Object>,
    readings: HashMap<Key, Reading>,
    /// The inputs for which a new render has been asked, so that it is asked once.
    retried: HashMap<Key, Value>,
}

impl Renders {
    pub fn new(cache: ManifestCache) -> Self {
        Self { cache, apps: HashMap::new(), readings: HashMap::new(), retried: HashMap::new() }
    }

    pub fn forget(&mut self, app: &Key) {
        self.apps.remove(app);
        self.readings.remove(app);
        self.retried.remove(app);
    }

    /// The Application's manifests, if they are not those that were last returned.
    pub async fn read(&mut self, object: &Object, api: &Api) -> Result<Option<Vec<Object>>> {
        let (key, app) = (object.key(), App(object));
        self.apps.insert(key.clone(), object.clone());
        if !app.is_compared() || app.revisions().is_empty() {
            return Ok(None);
        }
        let (inputs, before) = (inputs(app), self.readings.get(&key));
        let entries = self.cache.entries(app).await?;
        let is_known = before.is_some_and(|before| before.inputs == inputs && before.entries == entries);
        if is_known || entries.is_empty() {
            return Ok(None);
        }
        let Some(objects) = self.cache.manifests(&entries).await? else { return Ok(None) };
        let compared = json!([object.at("/status/sync/comparedTo"), app.revisions()]);
        let is_doubtful = before.is_some_and(|before| {
            (before.is_doubtful || before.compared != compared) && entries.iter().any(|entry| before.entries.contains(entry))
        });
        self.readings.insert(key, Reading { inputs, compared, entries, is_doubtful });
        Ok(Some(place(objects, app.destination_namespace(), api)))
    }

    /// The Application, if Argo CD has rendered it and the record does not surely hold that render.
    pub fn lacking(&self, key: &Key) -> Option<&Object> {
        let is_on_record = |app| self.readings.get(key).is_some_and(|read| read.inputs == inputs(app) && !read.is_doubtful);
        self.apps.get(key).filter(|app| has_manifests(App(app)) && !is_on_record(App(app)))
    }

    /// Whether to have the Application rendered anew for the record's sake. Says so once for its present inputs.
    pub fn claim_retry(&mut self, key: &Key) -> bool {
        let Some(inputs) = self.lacking(key).map(|app| inputs(App(app))) else { return false };
        self.retried.insert(key.clone(), inputs.clone()) != Some(inputs)
    }

    pub fn reading(&self, key: &Key) -> Option<&Reading> {
        self.readings.get(key)
    }
}

/// Gives each manifest the namespace that it will have once applied.
pub fn place(objects: Vec<Object>, destination: &str, api: &Api) -> Vec<Object> {
    let definitions: Vec<_> = objects.iter().filter(|object| object.kind() == CRD).cloned().collect();
    let placed = |object: Object| {
        let (group, kind) = (group_of(object.text("/apiVersion")), object.kind());
        let definition = definitions.iter().find(|crd| crd.text("/spec/group") == group && crd.text("/spec/names/kind") == kind);
        let namespaced = api
            .known(group, kind)
            .map(|known| known.namespaced)
            .or(definition.map(|crd| crd.text("/spec/scope") == "Namespaced"));
        let namespace = if namespaced == Some(false) {
            ""
        } else {
            Some(object.namespace()).filter(|own| !own.is_empty()).unwrap_or(destination)
        }
        .to_owned();
        let mut value = object.into_value();
        if let Some(metadata) = value["metadata"].as_object_mut() {
            if namespace.is_empty() {
                metadata.shift_remove("namespace")
            } else {
                metadata.insert("namespace".into(), namespace.into())
            };
        }
        value.into()
    };
    objects.into_iter().filter(|object| object["metadata"].is_object()).map(placed).collect()
}
