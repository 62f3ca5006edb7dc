//! What a Linux kubelet with default settings refuses, whatever the images hold.

use serde_json::Value;

use crate::model::{Json, Object, workload};

/// The kubelet's `SafeSysctlAllowlist`, from Kubernetes 1.32.
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];

/// Why the kubelet does not admit a pod, which then fails for good.
#[derive(Debug, PartialEq)]
pub struct Rejection {
    pub reason: &'static str,
    pub message: String,
}

pub fn at_admission(pod: &Object) -> Option<Rejection> {
    let rejection = |reason, message: &str| Some(Rejection { reason, message: message.into() });
    // A sysctl may be written with slashes.
    let mut sysctls = pod.list("/spec/securityContext/sysctls").iter().map(|sysctl| sysctl.text("/name").replace('/', "."));
    if let Some(name) = sysctls.find(|name| !SAFE_SYSCTLS.contains(&name.as_str())) {
        return rejection("SysctlForbidden", &format!("forbidden sysctl: \"{name}\" not allowlisted"));
    }
    if pod.label("kubernetes.io/os").is_some_and(|system| system != "linux") {
        let message = "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label";
        return rejection("PodOSSelectorNodeLabelDoesNotMatch", message);
    }
    if pod.has("/spec/os") && pod.text("/spec/os/name") != "linux" {
        return rejection("PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS");
    }
    None
}

/// Why the kubelet cannot make this container's configuration.
pub fn of_container(pod: &Object, container: &Value) -> Option<String> {
    workload::is_refused_as_root(pod, container).then(|| {
        let (name, namespace, uid, container) = (pod.name(), pod.namespace(), pod.uid(), container.text("/name"));
        format!("container's runAsUser breaks non-root policy (pod: \"{name}_{namespace}({uid})\", container: {container})")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(spec: Value) -> Object {
        json!({"kind": "Pod", "metadata": {"name": "web", "namespace": "shop", "uid": "1"}, "spec": spec}).into()
    }

    #[test]
    fn each_setting_of_a_container_outranks_the_pods() {
        let rows = [
            (json!({"runAsNonRoot": true, "runAsUser": 0}), json!(null), true),
            (json!({"runAsNonRoot": true, "runAsUser": 1000}), json!({"runAsUser": 0}), true),
            (json!({"runAsUser": 0}), json!({"runAsNonRoot": true}), true),
            (json!({"runAsNonRoot": true, "runAsUser": 0}), json!({"runAsUser": 1000}), false),
            (json!({"runAsNonRoot": true}), json!({"runAsNonRoot": false, "runAsUser": 0}), false),
            // The image's own user decides.
            (json!({"runAsNonRoot": true}), json!(null), false),
            (json!({"runAsUser": 0}), json!(null), false),
        ];
        let words = r#"container's runAsUser breaks non-root policy (pod: "web_shop(1)", container: main)"#;
        for (of_pod, own, is_refused) in rows {
            let refusal =
                of_container(&pod(json!({"securityContext": of_pod})), &json!({"name": "main", "securityContext": own}));
            assert_eq!(refusal.as_deref(), is_refused.then_some(words), "{of_pod} {own}");
        }
    }

    #[test]
    fn unsafe_sysctls_and_other_systems_are_not_admitted() {
        let reason = |spec| at_admission(&pod(spec)).map(|rejection| rejection.reason);
        let sysctl = |name| json!({"securityContext": {"sysctls": [{"name": name, "value": "1"}]}});
        assert_eq!(reason(sysctl("net.core.somaxconn")), Some("SysctlForbidden"));
        assert_eq!(reason(sysctl("net.ipv4.tcp_syncookies")), None);
        assert_eq!(reason(sysctl("net/ipv4/tcp_syncookies")), None);
        assert_eq!(reason(json!({"os": {"name": "windows"}})), Some("PodOSNotSupported"));
        assert_eq!(reason(json!({"os": {"name": "linux"}})), None);
    }
}
