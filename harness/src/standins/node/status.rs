//! A pod's status, as a kubelet writes it.

use serde_json::{Value, json};

use super::refusals::{self, Rejection};
use crate::model::{Json, Object, workload};

pub const CONFIG_ERROR: &str = "CreateContainerConfigError";

#[derive(Clone, PartialEq)]
pub enum PodState {
    Waiting {
        reason: &'static str,
        message: String,
    },
    /// Some container can never be created. Those that do not wait for it have started.
    ContainerRefused,
    Running {
        ready: bool,
    },
    Ended {
        failed: bool,
    },
}

pub fn shows(pod: &Object, state: &PodState) -> bool {
    let shown = pod.at("/status/containerStatuses/0/state");
    match state {
        PodState::Waiting { reason, message } => {
            shown.text("/waiting/reason") == *reason && shown.text("/waiting/message") == message
        }
        PodState::ContainerRefused => {
            let first = workload::containers(pod).find_map(|container| refusals::of_container(pod, container));
            first.is_some_and(|message| {
                workload::container_statuses(pod).any(|status| status.text("/state/waiting/message") == message)
            })
        }
        PodState::Running { ready } => shown.has("/running") && pod.holds("Ready") == *ready,
        PodState::Ended { .. } => false,
    }
}

pub fn rejected(Rejection { reason, message }: &Rejection) -> Value {
    json!({"status": {"phase": "Failed", "reason": reason, "message": format!("Pod was rejected: {message}")}})
}

pub fn of(pod: &Object, state: &PodState, address: &str) -> Value {
    let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    let waiting = |reason: &str, message: &str| json!({"waiting": {"reason": reason, "message": message}});
    let running = json!({"running": {"startedAt": now}});
    let ended = |failed: bool| json!({"terminated": {"exitCode": u8::from(failed), "reason": if failed { "Error" } else { "Completed" }, "finishedAt": now}});
    let phase = match state {
        PodState::Waiting { reason: "CrashLoopBackOff", .. } | PodState::Running { .. } => "Running",
        PodState::Waiting { .. } | PodState::ContainerRefused => "Pending",
        PodState::Ended { failed: true } => "Failed",
        PodState::Ended { failed: false } => "Succeeded",
    };
    let ready = *state == PodState::Running { ready: true };
    let mut initialised = true;
    let mut statuses = |pointer: &str, is_init: bool| -> Vec<Value> {
        let status = |container: &Value| {
            let shown = match state {
                PodState::ContainerRefused if !initialised => waiting("PodInitializing", ""),
                PodState::ContainerRefused => match refusals::of_container(pod, container) {
                    Some(message) => waiting(CONFIG_ERROR, &message),
                    None if is_init => ended(false),
                    None => running.clone(),
                },
                _ if is_init && phase != "Pending" => ended(false),
                PodState::Waiting { reason, message } => waiting(reason, message),
                PodState::Running { .. } => running.clone(),
                PodState::Ended { failed } => ended(*failed),
            };
            initialised &= !is_init || shown.has("/terminated");
            let ready = if is_init { initialised } else { ready };
            json!({"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0, "ready": ready, "state": shown})
        };
        pod.list(pointer).iter().map(status).collect()
    };
    let (init_statuses, main_statuses) = (statuses("/spec/initContainers", true), statuses("/spec/containers", false));
    let condition =
        |kind, holds| json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now});
    json!({"status": {
        "phase": phase, "podIP": address, "podIPs": [{"ip": address}], "startTime": pod.at("/metadata/creationTimestamp"),
        "conditions": [condition("PodScheduled", true), condition("Initialized", initialised), condition("ContainersReady", ready), condition("Ready", ready)],
        "initContainerStatuses": init_statuses, "containerStatuses": main_statuses,
    }})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_init_container_keeps_all_later_ones_waiting() {
        let mut pod = json!({"kind": "Pod", "spec": {
            "securityContext": {"runAsNonRoot": true, "runAsUser": 1000},
            "initContainers": [{"name": "first"}, {"name": "chown", "securityContext": {"runAsUser": 0}}],
            "containers": [{"name": "main"}],
        }});
        assert!(!shows(&pod.clone().into(), &PodState::ContainerRefused));
        pod["status"] = of(&pod.clone().into(), &PodState::ContainerRefused, "")["status"].take();
        let pod = Object::from(pod);
        let reasons: Vec<_> = workload::container_statuses(&pod).map(|status| status.text("/state/waiting/reason")).collect();
        assert_eq!(reasons, ["", CONFIG_ERROR, "PodInitializing"]);
        assert_eq!((pod.text("/status/phase"), pod.holds("Initialized")), ("Pending", false));
        assert!(shows(&pod, &PodState::ContainerRefused));
    }
}
