//! The kinds that a cluster serves.

use std::collections::{HashMap, HashSet};

use kube::Resource as _;
use kube::api::{ApiResource, DynamicObject};
use kube::discovery::{ApiCapabilities, ApiGroup, Discovery, Scope, verbs};

use super::{Api, demand};
use crate::error::{Error, Result};
use crate::model::{Json, Object, group_of};

/// By group and kind.
pub type Resources = HashMap<(String, String), Resource>;

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub watchable: bool,
}

impl Resource {
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn defined_by(crd: &Object) -> Option<Self> {
        let served = || crd.list("/spec/versions").iter().filter(|version| version.is_true("/served"));
        // The stored version needs no conversion webhook.
        let version = served().find(|version| version.is_true("/storage")).or_else(|| served().next())?;
        Some(Self {
            api_version: format!("{}/{}", crd.text("/spec/group"), version.text("/name")),
            kind: crd.text("/spec/names/kind").into(),
            plural: crd.text("/spec/names/plural").into(),
            namespaced: crd.text("/spec/scope") == "Namespaced",
            watchable: true,
        })
    }

    fn discovered((resource, capabilities): (ApiResource, ApiCapabilities)) -> Self {
        Self {
            api_version: resource.api_version,
            kind: resource.kind,
            plural: resource.plural,
            namespaced: capabilities.scope == Scope::Namespaced,
            watchable: capabilities.supports_operation(verbs::WATCH),
        }
    }

    /// The path of the objects in `namespace`, or of all if that is empty.
    pub fn path(&self, namespace: &str) -> String {
        DynamicObject::url_path(&self.api_resource(), self.scope(namespace))
    }

    pub(super) fn collection(&self, client: &kube::Client, namespace: &str) -> kube::Api<DynamicObject> {
        match self.scope(namespace) {
            Some(namespace) => kube::Api::namespaced_with(client.clone(), namespace, &self.api_resource()),
            None => kube::Api::all_with(client.clone(), &self.api_resource()),
        }
    }

    /// Charts often give a namespace to a kind that has none.
    fn scope<'a>(&self, namespace: &'a str) -> Option<&'a str> {
        (self.namespaced && !namespace.is_empty()).then_some(namespace)
    }

    fn api_resource(&self) -> ApiResource {
        ApiResource {
            group: self.group().into(),
            version: self.api_version.rsplit('/').next().unwrap_or_default().into(),
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            plural: self.plural.clone(),
        }
    }
}

/// Each kind once: in the group's preferred version, or else in the most stable one that has it.
fn kinds_in(group: &ApiGroup) -> impl Iterator<Item = Resource> {
    let mut seen = HashSet::new();
    let versions = group.preferred_version().into_iter().chain(group.versions());
    let resources = versions.flat_map(|version| group.versioned_resources(version)).map(Resource::discovered);
    resources.filter(move |resource| seen.insert(resource.kind.clone()))
}

impl Api {
    /// Every kind that is served, each in its preferred version.
    pub async fn discover(&self) -> Result<Vec<Resource>> {
        // The aggregated form takes two requests in all, and asks nothing of a group whose own server is down.
        let discovery = demand("discover the cluster's kinds", Discovery::new(self.client.clone()).run_aggregated()).await?;
        let found: Vec<_> = discovery.groups_alphabetical().into_iter().flat_map(kinds_in).collect();
        found.iter().cloned().for_each(|resource| self.learn(resource));
        Ok(found)
    }

    pub async fn resource(&self, group: &str, kind: &str) -> Result<Resource> {
        if self.known(group, kind).is_none() {
            self.discover().await?;
        }
        self.known(group, kind).ok_or_else(|| Error::UnknownKind { group: group.into(), kind: kind.into() })
    }

    /// The object's kind, in the version that the object is written in.
    pub(super) async fn resource_for(&self, object: &Object) -> Result<Resource> {
        let api_version = object.text("/apiVersion");
        Ok(Resource { api_version: api_version.into(), ..self.resource(group_of(api_version), object.kind()).await? })
    }

    pub fn known(&self, group: &str, kind: &str) -> Option<Resource> {
        self.resources.read().ok()?.get(&(group.into(), kind.into())).cloned()
    }

    pub fn kind_of(&self, group: &str, plural: &str) -> Option<String> {
        let resources = self.resources.read().ok()?;
        resources.values().find(|known| known.plural == plural && known.group() == group).map(|known| known.kind.clone())
    }

    pub fn learn(&self, resource: Resource) {
        if let Ok(mut resources) = self.resources.write() {
            resources.insert((resource.group().into(), resource.kind.clone()), resource);
        }
    }
}
