//! Which objects make pods, and what those pods cannot start without.

use serde_json::Value;

use crate::draft::{Draft, Site};
use crate::manifest::Manifest;

/// Where every workload that serves has its pod.
pub const POD: &str = "/spec/template/spec";
pub const MAIN_CONTAINER: &str = "/spec/template/spec/containers/0";
pub const CLAIM: &str = "PersistentVolumeClaim";
pub const ACCOUNT: &str = "ServiceAccount";
pub const SETTINGS: &[&str] = &["Secret", "ConfigMap"];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Serving,
    Scheduled,
    Hook,
}

/// `None` for what would start no pod under Argo CD.
fn role(object: &Value) -> Option<Role> {
    match object.kind() {
        "Job" => object.runs_in_a_sync().then_some(Role::Hook),
        _ if object.is_hook() => None,
        "Deployment" | "StatefulSet" | "DaemonSet" => (object.at("/spec/replicas") != 0).then_some(Role::Serving),
        "CronJob" => (object.at("/spec/suspend") != true).then_some(Role::Scheduled),
        _ => None,
    }
}

/// A reference that is not optional, from a pod to an object that the chart renders.
pub struct Need {
    pub workload: usize,
    pub role: Role,
    pub of_init_container: bool,
    pub target: usize,
    pub kind: &'static str,
    /// Pointers into the workload.
    pub name: String,
    pub key: Option<String>,
}

impl Draft {
    pub fn workloads(&self, wanted: Role) -> Vec<usize> {
        self.those(|object| role(object) == Some(wanted))
    }

    pub fn serving_where(&self, holds: impl Fn(&Value) -> bool) -> Vec<usize> {
        self.those(|object| role(object) == Some(Role::Serving) && holds(object))
    }

    pub fn pick_serving(&mut self) -> Option<&mut Value> {
        self.pick(self.workloads(Role::Serving))
    }

    pub fn needs(&self) -> Vec<Need> {
        let mut needs = Vec::new();
        for (workload, object) in self.objects.iter().enumerate() {
            let Some(role) = role(object) else { continue };
            let pod = if role == Role::Scheduled { "/spec/jobTemplate/spec/template/spec" } else { POD };
            let mut add = |of_init_container, (kind, holder, field): Reference| {
                let name = format!("{holder}/{field}");
                let key = ["key", "items/0/key"].map(|key| format!("{holder}/{key}"));
                let key = key.into_iter().find(|key| object.at(key).is_string());
                if let Some(target) = self.resolve(object, kind, object.text(&name))
                    && object.at(&holder)["optional"] != true
                {
                    needs.push(Need { workload, role, of_init_container, target, kind, name, key });
                }
            };
            add(false, (ACCOUNT, pod.into(), "serviceAccountName"));
            for (list, is_init) in [("containers", false), ("initContainers", true)] {
                for container in object.items(&format!("{pod}/{list}")) {
                    references(object, pod, &container).into_iter().for_each(|reference| add(is_init, reference));
                }
            }
        }
        needs
    }

    /// Where pods name what they need.
    pub fn names_needed(&self, holds: impl Fn(&Need) -> bool) -> Vec<Site<String>> {
        self.needs().into_iter().filter(holds).map(|need| (need.workload, need.name)).collect()
    }

    /// The needs of serving pods for plain objects of these kinds, which no workload could make by itself.
    pub fn vital_needs(&self, kinds: &[&str]) -> Vec<Need> {
        let is_vital =
            |need: &Need| need.role == Role::Serving && !self.objects[need.target].is_hook() && !self.may_create(need.kind);
        self.needs().into_iter().filter(|need| kinds.contains(&need.kind) && is_vital(need)).collect()
    }

    pub fn vital(&self, kinds: &[&str]) -> Vec<usize> {
        self.vital_needs(kinds).iter().map(|need| need.target).collect()
    }
}

/// The kind that is meant, the pointer to the map that holds the name, and the name's field.
type Reference = (&'static str, String, &'static str);

/// Every place where a container could name an object. A volume counts only if the container mounts it.
fn references(object: &Value, pod: &str, container: &str) -> Vec<Reference> {
    let mounts = object.list(&format!("{container}/volumeMounts"));
    let mut volumes = object.items(&format!("{pod}/volumes"));
    volumes.retain(|volume| mounts.iter().any(|mount| mount["name"] == object.at(volume)["name"]));
    let (variables, sources) = (object.items(&format!("{container}/env")), object.items(&format!("{container}/envFrom")));
    let places = [
        (&volumes, "Secret", "secret", "secretName"),
        (&volumes, "ConfigMap", "configMap", "name"),
        (&volumes, CLAIM, "persistentVolumeClaim", "claimName"),
        (&variables, "Secret", "valueFrom/secretKeyRef", "name"),
        (&variables, "ConfigMap", "valueFrom/configMapKeyRef", "name"),
        (&sources, "Secret", "secretRef", "name"),
        (&sources, "ConfigMap", "configMapRef", "name"),
    ];
    places
        .into_iter()
        .flat_map(|(items, kind, holder, field)| items.iter().map(move |item| (kind, format!("{item}/{holder}"), field)))
        .collect()
}
