//! Requests to the API server about objects of any kind.

use std::{collections::HashMap, path::Path, sync::Arc, sync::RwLock};

use http::{Method, Request};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

use crate::error::{Attempt, Error, Result};
use crate::model::{Json, Key, Object, group_of};
use crate::wait;

const MANAGER: &str = "fieldManager=syncproof";
const DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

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

    pub fn path(&self, namespace: &str) -> String {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        let scope = if self.namespaced && !namespace.is_empty() { format!("/namespaces/{namespace}") } else { String::new() };
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }
}

#[derive(Clone)]
pub struct Api {
    pub client: kube::Client,
    config: kube::Config,
    resources: Arc<RwLock<HashMap<(String, String), Resource>>>,
}

/// What the API server said when it understood a request and declined it.
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl Api {
    pub async fn connect(kubeconfig: &Path) -> Result<Self> {
        let file = Kubeconfig::read_from(kubeconfig).attempt("read the cluster's kubeconfig")?;
        let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
            .await
            .attempt("use the cluster's kubeconfig")?;
        // The cluster is on loopback, whatever HTTPS_PROXY says; and callers decide what to retry.
        (config.proxy_url, config.default_retry) = (None, false);
        Ok(Self { client: config.clone().try_into().attempt("make a Kubernetes client")?, config, resources: Arc::default() })
    }

    pub async fn as_account(&self, account: &Key) -> Result<Self> {
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}});
        let answer = self.post(&format!("{}/token", self.path_of(account).await?), &request).await?;
        let mut config = self.config.clone();
        config.auth_info =
            serde_json::from_value(json!({"token": answer.text("/status/token")})).attempt("use an account's token")?;
        Ok(Self { client: config.try_into().attempt("make a Kubernetes client")?, ..self.clone() })
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        header: (&str, &str),
        body: Option<&Value>,
    ) -> Result<Result<String, Refusal>> {
        let action = format!("{method} {path}");
        let request = Request::builder().method(method).uri(path).header(header.0, header.1);
        let request = request.body(body.map(Value::to_string).unwrap_or_default().into_bytes()).attempt(&action)?;
        wait::within(&action, async {
            match self.client.request_text(request).await {
                Ok(text) => Ok(Ok(text)),
                Err(kube::Error::Api(status)) => Ok(Err(Refusal { code: status.code, message: status.message })),
                Err(error) => Err(error).attempt(&action),
            }
        })
        .await
    }

    /// The outer error is the connection's; the inner one is the server's answer.
    pub async fn send(
        &self,
        method: Method,
        path: &str,
        media_type: &str,
        body: Option<&Value>,
    ) -> Result<Result<Object, Refusal>> {
        match self.exchange(method, path, ("content-type", media_type), body).await? {
            Ok(text) => Ok(Ok(serde_json::from_str(&text).attempt(format!("parse the answer for {path}"))?)),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    pub async fn text(&self, path: &str) -> Result<String> {
        self.exchange(Method::GET, path, ("accept", "*/*"), None)
            .await?
            .map_err(|refusal| Error::action(format!("read {path}"), refusal.message))
    }

    pub async fn try_get(&self, path: &str) -> Result<Result<Object, Refusal>> {
        self.send(Method::GET, path, "application/json", None).await
    }

    pub async fn get(&self, key: &Key) -> Result<Object> {
        accepted("read", key, self.try_get(&self.path_of(key).await?).await?)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Object> {
        accepted("post to", &path, self.send(Method::POST, path, "application/json", Some(body)).await?)
    }

    /// Creates the object; one that exists already counts as created.
    pub async fn try_create(&self, object: &Object) -> Result<Result<(), Refusal>> {
        let path = format!("{}?{MANAGER}", self.resource_for(object).await?.path(object.namespace()));
        let answer = self.send(Method::POST, &path, "application/json", Some(object)).await?;
        Ok(answer.map(drop).or_else(|refusal| if refusal.code == 409 { Ok(()) } else { Err(refusal) }))
    }

    pub async fn try_apply(&self, object: &Object) -> Result<Result<Object, Refusal>> {
        let path =
            format!("{}/{}?{MANAGER}&force=true", self.resource_for(object).await?.path(object.namespace()), object.name());
        self.send(Method::PATCH, &path, "application/apply-patch+yaml", Some(object)).await
    }

    /// Creates the object, or replaces its `spec`. Unlike an apply, this prunes unknown fields instead of refusing them.
    pub async fn try_put(&self, object: &Object) -> Result<Result<Object, Refusal>> {
        let collection = self.resource_for(object).await?.path(object.namespace());
        match self.send(Method::POST, &format!("{collection}?{MANAGER}"), "application/json", Some(object)).await? {
            Err(Refusal { code: 409, .. }) => {
                let patch = json!([{"op": "replace", "path": "/spec", "value": object["spec"]}]);
                self.send(
                    Method::PATCH,
                    &format!("{collection}/{}?{MANAGER}", object.name()),
                    "application/json-patch+json",
                    Some(&patch),
                )
                .await
            }
            answer => Ok(answer),
        }
    }

    pub async fn apply(&self, object: impl Into<Object>) -> Result<Object> {
        let object = object.into();
        accepted("apply", &object.key(), self.try_apply(&object).await?)
    }

    pub async fn apply_all(&self, objects: impl IntoIterator<Item = impl Into<Object>>) -> Result<()> {
        futures::future::try_join_all(objects.into_iter().map(|object| self.apply(object))).await.map(drop)
    }

    /// A merge patch. `subresource` is empty, or such as `/status`.
    pub async fn try_patch(&self, key: &Key, subresource: &str, patch: &Value) -> Result<Result<Object, Refusal>> {
        let path = format!("{}{subresource}?{MANAGER}", self.path_of(key).await?);
        self.send(Method::PATCH, &path, "application/merge-patch+json", Some(patch)).await
    }

    pub async fn patch(&self, key: &Key, subresource: &str, patch: &Value) -> Result<Object> {
        accepted("patch", key, self.try_patch(key, subresource, patch).await?)
    }

    /// Patches the version that the caller saw. If the object has moved on, its watch brings the caller back.
    pub async fn amend(&self, seen: &Object, subresource: &str, mut patch: Value) -> Result<()> {
        patch["metadata"]["resourceVersion"] = seen.at("/metadata/resourceVersion").clone();
        match self.try_patch(&seen.key(), subresource, &patch).await? {
            // A chart's own webhook may be down, which is not for the harness to fail on.
            Err(refusal) if matches!(refusal.code, 404 | 409) || refusal.message.contains("webhook") => Ok(()),
            answer => accepted("patch", &seen.key(), answer).map(drop),
        }
    }

    pub async fn delete(&self, key: &Key, options: Value) -> Result<()> {
        match self.send(Method::DELETE, &self.path_of(key).await?, "application/json", Some(&options)).await? {
            Err(Refusal { code: 404 | 409, .. }) => Ok(()),
            answer => accepted("delete", key, answer).map(drop),
        }
    }

    pub async fn path_of(&self, key: &Key) -> Result<String> {
        Ok(format!("{}/{}", self.resource(&key.group, &key.kind).await?.path(&key.namespace), key.name))
    }

    async fn resource_for(&self, object: &Object) -> Result<Resource> {
        let api_version = object.text("/apiVersion");
        Ok(Resource { api_version: api_version.into(), ..self.resource(group_of(api_version), object.kind()).await? })
    }

    pub async fn resource(&self, group: &str, kind: &str) -> Result<Resource> {
        if self.known(group, kind).is_none() {
            self.discover().await?;
        }
        self.known(group, kind)
            .ok_or_else(|| Error::action(format!("find the kind {kind}.{group}"), "the cluster does not serve it"))
    }

    pub fn known(&self, group: &str, kind: &str) -> Option<Resource> {
        self.resources.read().ok()?.get(&(group.into(), kind.into())).cloned()
    }

    pub fn kind_of(&self, group: &str, plural: &str) -> Option<String> {
        self.resources
            .read()
            .ok()?
            .values()
            .find(|known| known.plural == plural && known.group() == group)
            .map(|known| known.kind.clone())
    }

    pub fn learn(&self, resource: Resource) {
        if let Ok(mut resources) = self.resources.write() {
            resources.insert((resource.group().into(), resource.kind.clone()), resource);
        }
    }

    /// Every kind that is served, each in its preferred version.
    pub async fn discover(&self) -> Result<Vec<Resource>> {
        let mut found: Vec<Resource> = Vec::new();
        for root in ["/api", "/apis"] {
            let text = accepted("discover", &root, self.exchange(Method::GET, root, ("accept", DISCOVERY), None).await?)?;
            let listing: Value = serde_json::from_str(&text).attempt("parse the API's discovery document")?;
            for (group, version) in
                listing.list("/items").iter().flat_map(|group| group.list("/versions").iter().map(move |v| (group, v)))
            {
                let api_version =
                    format!("{}/{}", group.text("/metadata/name"), version.text("/version")).trim_start_matches('/').to_owned();
                for entry in version.list("/resources") {
                    let resource = Resource {
                        api_version: api_version.clone(),
                        kind: entry.text("/responseKind/kind").into(),
                        plural: entry.text("/resource").into(),
                        namespaced: entry["scope"] == "Namespaced",
                        watchable: entry.texts("/verbs").any(|verb| verb == "watch"),
                    };
                    if !found.iter().any(|known| known.kind == resource.kind && known.group() == resource.group()) {
                        self.learn(resource.clone());
                        found.push(resource);
                    }
                }
            }
        }
        Ok(found)
    }

    /// Waits for an object to pass `test`. For provisioning, before the recorder's watches exist.
    pub async fn await_object(&self, key: &Key, test: impl Fn(&Object) -> bool) -> Result<Object> {
        wait::until(&key.to_string(), || async {
            let object = self.get(key).await?;
            wait::require(test(&object), object.at("/status")).map(|()| object)
        })
        .await
    }
}

fn accepted<T>(verb: &str, subject: &dyn std::fmt::Display, answer: Result<T, Refusal>) -> Result<T> {
    answer.map_err(|refusal| Error::action(format!("{verb} {subject}"), refusal.message))
}
