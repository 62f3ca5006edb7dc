//! What a pod needs before a kubelet starts it. The simulated node and the judge share this.

use oci_client::Reference;
use serde_json::Value;

use crate::model::{Json, Key, Object, Store};

/// An object that must exist, and perhaps one key in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub object: Key,
    pub entry: Option<String>,
}

impl Need {
    pub fn whole(object: Key) -> Self {
        Self { object, entry: None }
    }

    pub fn is_met_by(&self, object: &Object) -> bool {
        self.entry
            .as_ref()
            .is_none_or(|entry| ["data", "binaryData", "stringData"].iter().any(|map| !object[map][entry].is_null()))
    }
}

impl std::fmt::Display for Need {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.entry {
            Some(entry) => write!(out, "key `{entry}` of {}", self.object),
            None => self.object.fmt(out),
        }
    }
}

pub struct Unmet {
    pub need: Need,
    /// The volume that cannot be mounted; `None` when a container's environment needs it.
    pub volume: Option<String>,
}

/// The pod, or pod template, of anything that runs containers.
pub fn pod_template(object: &Object) -> Option<&Value> {
    let pointers = ["", "/spec/template", "/spec/jobTemplate/spec/template"];
    let mut templates = pointers.into_iter().skip(usize::from(object.kind() != "Pod")).map(|pointer| object.at(pointer));
    templates.find(|template| template.has("/spec/containers"))
}

pub fn containers(template: &Value) -> impl Iterator<Item = &Value> {
    template.list("/spec/initContainers").iter().chain(template.list("/spec/containers"))
}

pub fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    pod.list("/status/initContainerStatuses").iter().chain(pod.list("/status/containerStatuses"))
}

fn volumes(object: &Object) -> impl Iterator<Item = &Value> {
    pod_template(object).into_iter().flat_map(|template| template.list("/spec/volumes"))
}

pub fn images(object: &Object) -> impl Iterator<Item = &str> {
    let volumes = volumes(object).filter_map(|volume| volume.at("/image/reference").as_str());
    pod_template(object).into_iter().flat_map(containers).map(|container| container.text("/image")).chain(volumes)
}

pub fn account(object: &Object) -> Option<Key> {
    let template = pod_template(object)?;
    let names = [template.text("/spec/serviceAccountName"), template.text("/spec/serviceAccount"), "default"];
    Some(Key::new("", "ServiceAccount", object.namespace(), names.into_iter().find(|name| !name.is_empty())?))
}

/// The groups of every account of a namespace.
pub fn groups_in(namespace: &str) -> [String; 3] {
    ["system:authenticated".into(), "system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")]
}

pub fn is_finished(pod: &Object) -> bool {
    matches!(pod.text("/status/phase"), "Succeeded" | "Failed")
}

/// Whether a Service's selector picks this workload's pods.
pub fn is_selected_by(workload: &Object, service: &Object) -> bool {
    let picks =
        |template: &Value| service.entries("/spec/selector").all(|(name, value)| template["metadata"]["labels"][name] == *value);
    workload.namespace() == service.namespace() && service.has("/spec/selector") && pod_template(workload).is_some_and(picks)
}

pub fn arguments(container: &Value) -> Vec<&str> {
    container.texts("/command").chain(container.texts("/args")).collect()
}

/// The seconds from a container's start before any probe can call it ready.
pub fn readiness_delay(container: &Value) -> i64 {
    let delays = ["/readinessProbe/initialDelaySeconds", "/startupProbe/initialDelaySeconds"];
    delays.into_iter().filter_map(|pointer| container.number(pointer)).max().unwrap_or(0)
}

pub fn storage_class(claim: &Object) -> Key {
    Key::new("storage.k8s.io", "StorageClass", "", claim.text("/spec/storageClassName"))
}

pub fn mounted_secrets(pod: &Object) -> impl Iterator<Item = Key> {
    let sources = volumes(pod).flat_map(|volume| volume.list("/projected/sources").iter().chain([volume]));
    let names = sources.filter_map(|source| source["secret"]["secretName"].as_str().or(source["secret"]["name"].as_str()));
    names.map(|name| Key::new("", "Secret", pod.namespace(), name))
}

pub fn claims(object: &Object) -> impl Iterator<Item = Key> {
    let names = volumes(object).filter_map(|volume| volume.at("/persistentVolumeClaim/claimName").as_str());
    names.map(|name| Key::new("", "PersistentVolumeClaim", object.namespace(), name))
}

/// The Secrets, ConfigMaps and keys that the pod requires and the cluster lacks.
pub fn unmet(pod: &Object, store: &Store) -> Vec<Unmet> {
    let mut found = Vec::new();
    let mut require = |kind: &str, source: &Value, volume: Option<&str>| {
        if source.is_null() || source.is_true("/optional") {
            return;
        }
        let object = Key::new("", kind, pod.namespace(), source["secretName"].as_str().unwrap_or(source.text("/name")));
        let entries = source.list("/items").iter().chain([source]).filter_map(|item| item["key"].as_str());
        let needs = match store.get(&object) {
            None => vec![Need::whole(object)],
            Some(live) => entries
                .map(|entry| Need { object: object.clone(), entry: Some(entry.into()) })
                .filter(|need| !need.is_met_by(live))
                .collect(),
        };
        found.extend(needs.into_iter().map(|need| Unmet { need, volume: volume.map(Into::into) }));
    };
    let mounts: Vec<_> =
        containers(pod).flat_map(|container| container.list("/volumeMounts")).map(|mount| &mount["name"]).collect();
    // The kubelet does not set up a volume that no container mounts.
    for volume in pod.list("/spec/volumes").iter().filter(|volume| mounts.contains(&&volume["name"])) {
        for source in volume.list("/projected/sources").iter().chain([volume]) {
            require("Secret", &source["secret"], Some(volume.text("/name")));
            require("ConfigMap", &source["configMap"], Some(volume.text("/name")));
        }
    }
    for container in containers(pod) {
        for source in container.list("/envFrom") {
            require("Secret", &source["secretRef"], None);
            require("ConfigMap", &source["configMapRef"], None);
        }
        for variable in container.list("/env") {
            require("Secret", variable.at("/valueFrom/secretKeyRef"), None);
            require("ConfigMap", variable.at("/valueFrom/configMapKeyRef"), None);
        }
    }
    found
}

/// An image's full name, with the defaults that a runtime would fill in. A digest outranks a tag.
pub fn canonical_image(image: &str) -> Option<String> {
    let reference: Reference = image.parse().ok()?;
    let name = format!("{}/{}", reference.registry(), reference.repository());
    Some(match reference.digest() {
        Some(digest) => format!("{name}@{digest}"),
        None => format!("{name}:{}", reference.tag().unwrap_or("latest")),
    })
}

pub fn is_mirrored(image: &str, mirror: &[String]) -> bool {
    canonical_image(image).is_some_and(|image| mirror.contains(&image))
}

/// Whether a container must not run as root and is given user 0. Its own settings outrank the pod's.
pub fn is_refused_as_root(pod: &Value, container: &Value) -> bool {
    let setting = |name: &str| match &container["securityContext"][name] {
        Value::Null => &pod["spec"]["securityContext"][name],
        own => own,
    };
    *setting("runAsNonRoot") == true && *setting("runAsUser") == 0
}

/// The first container of a workload that the kubelet refuses to run as root.
pub fn breaks_non_root_policy(object: &Object) -> Option<&str> {
    let template = pod_template(object)?;
    containers(template).find(|container| is_refused_as_root(template, container)).map(|container| container.text("/name"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(volumes: Value, container: Value) -> Object {
        json!({"kind": "Pod", "metadata": {"namespace": "n"}, "spec": {"volumes": volumes, "containers": [container]}}).into()
    }

    fn needs(pod: &Object, store: &Store) -> Vec<String> {
        unmet(pod, store).iter().map(|unmet| unmet.need.to_string()).collect()
    }

    #[test]
    fn only_mounted_and_required_volumes_hold_a_pod() {
        let volumes = json!([
            {"name": "a", "secret": {"secretName": "needed"}},
            {"name": "b", "secret": {"secretName": "spare", "optional": true}},
            {"name": "c", "configMap": {"name": "unmounted"}},
        ]);
        let pod = pod(volumes, json!({"volumeMounts": [{"name": "a"}, {"name": "b"}]}));
        assert_eq!(needs(&pod, &Store::default()), ["Secret/n/needed"]);
    }

    #[test]
    fn a_missing_key_holds_a_pod_whose_secret_exists() {
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "n", "name": "db"}, "data": {"user": ""}});
        let variable = |key| json!({"valueFrom": {"secretKeyRef": {"name": "db", "key": key}}});
        let pod = pod(json!([]), json!({"env": [variable("user"), variable("password")]}));
        assert_eq!(needs(&pod, &[secret.into()].into_iter().collect()), ["key `password` of Secret/n/db"]);
    }

    #[test]
    fn a_volume_can_need_an_image() {
        let pod = pod(json!([{"image": {"reference": "model:1"}}, {"emptyDir": {}}]), json!({"image": "server:1"}));
        assert_eq!(images(&pod).collect::<Vec<_>>(), ["server:1", "model:1"]);
    }

    #[test]
    fn short_and_full_image_names_are_one_image() {
        assert_eq!(canonical_image("nginx"), canonical_image("docker.io/library/nginx:latest"));
        assert_ne!(canonical_image("nginx:1"), canonical_image("nginx:2"));
        assert_eq!(canonical_image(":1"), None);
    }
}
