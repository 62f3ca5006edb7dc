//! The parts of a pod that constraints read.

use serde_json::Value;

use crate::model::Json;

/// In the order in which a refusal lists them.
const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

pub fn annotation<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][name].as_str()
}

/// The one constraint that the pod asks to be judged by.
pub fn required_constraint(pod: &Value) -> Option<&str> {
    annotation(pod, "openshift.io/required-scc").filter(|name| !name.is_empty())
}

pub fn is_windows(pod: &Value) -> bool {
    pod.text("/spec/os/name") == "windows"
}

pub struct Container<'a> {
    pub list: &'static str,
    pub index: usize,
    pub spec: &'a Value,
    pod_context: &'a Value,
}

pub fn containers(pod: &Value) -> impl Iterator<Item = Container<'_>> {
    let pod_context = pod.at("/spec/securityContext");
    CONTAINER_LISTS.into_iter().flat_map(move |list| {
        pod["spec"][list].list("").iter().enumerate().map(move |(index, spec)| Container { list, index, spec, pod_context })
    })
}

impl<'a> Container<'a> {
    pub fn name(&self) -> &'a str {
        self.spec.text("/name")
    }

    /// A field of the container's own security context.
    pub fn own(&self, field: &str) -> &'a Value {
        &self.spec["securityContext"][field]
    }

    /// A field that the container takes from the pod unless it sets it.
    pub fn effective(&self, field: &str) -> &'a Value {
        if self.own(field).is_null() { &self.pod_context[field] } else { self.own(field) }
    }

    /// OpenShift's name for the container.
    pub fn by_index(&self) -> String {
        format!("{}[{}]", self.list, self.index)
    }

    /// The name by which an author finds it in a template.
    pub fn by_name(&self) -> String {
        format!("{}[{}]", self.list, self.name())
    }

    pub fn own_path(&self, field: &str) -> String {
        format!("{}.securityContext.{field}", self.by_name())
    }

    /// Where the `effective` value is written.
    pub fn effective_path(&self, field: &str) -> String {
        if self.own(field).is_null() { format!("securityContext.{field}") } else { self.own_path(field) }
    }
}
