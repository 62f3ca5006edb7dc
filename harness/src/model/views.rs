//! Typed views of Kubernetes' own objects. A history holds JSON, which may be invalid or of a newer version than
//! any struct that we could parse it into, so these read it in place.

use serde_json::Value;

use super::{CRD, Json, Key, Object, workload};

#[derive(Clone, Copy)]
pub struct Pod<'a>(pub &'a Object);

/// One container of a pod: how it stands, and what was asked for.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    status: &'a Value,
    spec: &'a Value,
}

/// A probe's timing, in milliseconds.
#[derive(Clone, Copy)]
pub struct Probe {
    pub initial_delay: u64,
    /// The longest from one result to the next.
    pub interval: u64,
}

/// Anything with a pod template.
#[derive(Clone, Copy)]
pub struct Workload<'a>(pub &'a Object);

#[derive(Clone, Copy)]
pub struct Event<'a>(pub &'a Object);

/// A CustomResourceDefinition.
#[derive(Clone, Copy)]
pub struct Definition<'a>(pub &'a Object);

/// One of an object's `status.conditions`.
#[derive(Clone, Copy)]
pub struct Condition<'a>(pub &'a Value);

impl<'a> Pod<'a> {
    fn phase(self) -> &'a str {
        self.0.text("/status/phase")
    }

    pub fn is_pending(self) -> bool {
        self.phase() == "Pending"
    }

    pub fn is_running(self) -> bool {
        self.phase() == "Running"
    }

    pub fn has_started(self) -> bool {
        self.is_running() || workload::is_finished(self.0)
    }

    pub fn started_at(self) -> Option<jiff::Timestamp> {
        self.0.time("/status/startTime")
    }

    pub fn address(self) -> &'a str {
        self.0.text("/status/podIP")
    }

    /// Whether its containers are meant to stay up, as opposed to finish.
    pub fn is_long_running(self) -> bool {
        self.0.text("/spec/restartPolicy") == "Always"
    }

    pub fn is_scheduled(self) -> bool {
        self.0.has("/spec/nodeName")
    }

    pub fn has_init_containers(self) -> bool {
        self.0.has("/spec/initContainers/0")
    }

    /// The kubelet's reason and words, if it turned the pod away before it started any container.
    pub fn rejection(self) -> Option<(&'a str, &'a str)> {
        let (reason, message) = (self.0.text("/status/reason"), self.0.text("/status/message"));
        (self.phase() == "Failed" && message.starts_with("Pod was rejected")).then_some((reason, message))
    }

    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        workload::container_statuses(self.0).map(move |status| {
            let spec = workload::containers(self.0).find(|spec| spec["name"] == status["name"]);
            Container { status, spec: spec.unwrap_or(&Value::Null) }
        })
    }
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        self.status.text("/name")
    }

    pub fn image(self) -> &'a str {
        self.status.text("/image")
    }

    pub fn is_running(self) -> bool {
        self.status.has("/state/running")
    }

    /// Whether it runs, and has passed its startup probe if it has one.
    pub fn has_started_up(self) -> bool {
        self.is_running() && self.status["started"] != false
    }

    pub fn is_ready(self) -> bool {
        self.status.is_true("/ready")
    }

    /// The reason and the message; both are empty unless it waits.
    pub fn waits_for(self) -> (&'a str, &'a str) {
        (self.status.text("/state/waiting/reason"), self.status.text("/state/waiting/message"))
    }

    pub fn restarts(self) -> i64 {
        self.status.number("/restartCount").unwrap_or(0)
    }

    /// The exit code of its last run, if one has ended.
    pub fn exit_code(self) -> Option<i64> {
        self.status.number("/state/terminated/exitCode").or(self.status.number("/lastState/terminated/exitCode"))
    }

    pub fn has_failed(self) -> bool {
        ["/state/terminated/exitCode", "/lastState/terminated/exitCode"]
            .iter()
            .any(|pointer| self.status.number(pointer).is_some_and(|code| code != 0))
    }

    /// Its last run that has ended: something that tells it from the other runs, and how it ended.
    pub fn last_end(self) -> Option<(String, String)> {
        let end = ["/state/terminated", "/lastState/terminated"].map(|pointer| self.status.at(pointer));
        let end = end.into_iter().find(|end| !end.is_null())?;
        let run = format!("{}{}", end.text("/containerID"), end.text("/finishedAt"));
        Some((run, format!("code {} ({})", end["exitCode"], end.text("/reason"))))
    }

    pub fn has_readiness_probe(self) -> bool {
        self.spec.has("/readinessProbe") || self.spec.has("/startupProbe")
    }

    pub fn readiness_delay(self) -> i64 {
        workload::readiness_delay(self.spec)
    }

    pub fn running_since(self) -> Option<jiff::Timestamp> {
        self.status.time("/state/running/startedAt")
    }

    pub fn liveness_probe(self) -> Option<Probe> {
        let probe = Some(&self.spec["livenessProbe"]).filter(|probe| !probe.is_null())?;
        let milliseconds = |field: &str, default| probe[field].as_u64().unwrap_or(default) * 1000;
        Some(Probe {
            initial_delay: milliseconds("initialDelaySeconds", 0),
            interval: milliseconds("periodSeconds", 10) + milliseconds("timeoutSeconds", 1),
        })
    }
}

impl<'a> Workload<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        workload::pod_template(object).map(|_| Self(object))
    }

    /// Whether the cluster itself makes pods of the template as it stands.
    pub fn is_stock(self) -> bool {
        self.0.key().is_built_in() || self.0.key().is("apps.openshift.io", "DeploymentConfig")
    }

    pub fn replicas(self) -> Option<i64> {
        self.0.number("/spec/replicas")
    }

    /// Whether it is told to have no pods.
    pub fn is_switched_off(self) -> bool {
        self.replicas() == Some(0) || self.0.is_true("/spec/suspend")
    }

    pub fn runs_once(self) -> bool {
        matches!(self.0.kind(), "Job" | "Pod")
    }

    /// How many seconds after its end Kubernetes deletes a Job.
    pub fn time_to_live(self) -> Option<i64> {
        self.0.number("/spec/ttlSecondsAfterFinished")
    }

    pub fn pod_label(self, name: &str) -> Option<&'a str> {
        workload::pod_template(self.0)?["metadata"]["labels"][name].as_str()
    }

    /// A container whose readiness or startup probe names a port that it does not have, and that name.
    pub fn unknown_probe_port(self) -> Option<(&'a str, &'a str)> {
        let pointers = ["readinessProbe", "startupProbe"]
            .map(|probe| ["httpGet", "tcpSocket"].map(|action| format!("/{probe}/{action}/port")));
        workload::containers(workload::pod_template(self.0)?).find_map(|container| {
            let is_unknown = |port: &&str| container.list("/ports").iter().all(|known| known["name"] != *port);
            let port = pointers.iter().flatten().filter_map(|pointer| container.at(pointer).as_str()).find(is_unknown)?;
            Some((container.text("/name"), port))
        })
    }

    /// The path of each claim that it mounts, with that claim, and of each `emptyDir`.
    pub fn data_mounts(self) -> Vec<(&'a str, Option<Key>)> {
        let Some(template) = workload::pod_template(self.0) else { return Vec::new() };
        let describe = |mount: &'a Value| {
            let volume = template.list("/spec/volumes").iter().find(|volume| volume["name"] == mount["name"])?;
            let name = volume.at("/persistentVolumeClaim/claimName").as_str();
            let claim = name.map(|name| Key::new("", "PersistentVolumeClaim", self.0.namespace(), name));
            (claim.is_some() || volume.has("/emptyDir")).then(|| (mount.text("/mountPath"), claim))
        };
        workload::containers(template).flat_map(|container| container.list("/volumeMounts")).filter_map(describe).collect()
    }

    /// A pod as its controller would ask for it.
    pub fn pod(self) -> Object {
        let template = workload::pod_template(self.0).unwrap_or(self.0);
        let metadata = serde_json::json!({
            "generateName": format!("{}-", self.0.name()), "namespace": self.0.namespace(),
            "labels": template.at("/metadata/labels"), "annotations": template.at("/metadata/annotations"),
        });
        serde_json::json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}).into()
    }

    /// The PriorityClass and RuntimeClass that it names.
    pub fn classes(self) -> impl Iterator<Item = Key> {
        let template = workload::pod_template(self.0).unwrap_or(self.0);
        [
            ("scheduling.k8s.io", "PriorityClass", "/spec/priorityClassName"),
            ("node.k8s.io", "RuntimeClass", "/spec/runtimeClassName"),
        ]
        .map(|(group, kind, pointer)| Key::new(group, kind, "", template.text(pointer)))
        .into_iter()
        .filter(|class| !class.name.is_empty())
    }
}

impl<'a> Event<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        object.key().is("", "Event").then_some(Self(object))
    }

    pub fn is_warning(self) -> bool {
        self.0["type"] == "Warning"
    }

    pub fn reason(self) -> &'a str {
        self.0.text("/reason")
    }

    pub fn message(self) -> &'a str {
        self.0.text("/message")
    }

    pub fn subject(self) -> Key {
        Key::referred_by(&self.0["involvedObject"])
    }

    /// The container that it is about, if it is about one.
    pub fn container(self) -> Option<&'a str> {
        self.0.text("/involvedObject/fieldPath").split_once('{')?.1.strip_suffix('}')
    }
}

impl<'a> Definition<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        (object.kind() == CRD).then_some(Self(object))
    }

    pub fn kind(self) -> &'a str {
        self.0.text("/spec/names/kind")
    }

    pub fn plural(self) -> &'a str {
        self.0.text("/spec/names/plural")
    }

    pub fn defines(self, key: &Key) -> bool {
        key.is(self.0.text("/spec/group"), self.kind())
    }

    pub fn has_status_subresource(self) -> bool {
        self.0.list("/spec/versions").iter().any(|version| version.has("/subresources/status"))
    }

    pub fn serves(self, version: &str) -> bool {
        self.0.list("/spec/versions").iter().any(|listed| listed["name"] == version && listed.is_true("/served"))
    }
}

impl<'a> Condition<'a> {
    pub fn all(object: &'a Object) -> impl Iterator<Item = Self> {
        object.list("/status/conditions").iter().map(Self)
    }

    pub fn of(object: &'a Object, kind: &str) -> Option<Self> {
        object.condition(kind).map(Self)
    }

    pub fn kind(self) -> &'a str {
        self.0.text("/type")
    }

    pub fn status(self) -> &'a str {
        self.0.text("/status")
    }

    pub fn is_true(self) -> bool {
        self.status() == "True"
    }

    pub fn reason(self) -> &'a str {
        self.0.text("/reason")
    }

    pub fn message(self) -> &'a str {
        self.0.text("/message")
    }
}
