//! The rules of a constraint, in the order in which OpenShift reports their breaches.
//!
//! `pod` has the constraint's defaults set, and `written` is the same pod before that.

use serde_json::Value;

use super::constraint::IdRange;
use super::pod::{Container, containers};
use super::provider::{Provider, User};
use super::violation::{FieldError, NULL, REMOVE, SET_FALSE, SET_TRUE, Violation, go_slice, quoted};
use super::{seccomp, volumes};
use crate::model::Json;

/// The last three need Linux 4.15, which every OpenShift 4 has.
const SAFE_SYSCTLS: [&str; 12] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_wmem",
];

impl Provider {
    fn path(&self, below: &str) -> String {
        format!("provider {}: .{below}", self.constraint.name)
    }

    pub fn check_pod(&self, pod: &Value, written: &Value) -> Vec<Violation> {
        let (context, path) = (pod.at("/spec/securityContext"), self.path("spec.securityContext"));
        let supplemental: Vec<_> = context.list("/supplementalGroups").iter().filter_map(Value::as_i64).collect();
        let mut found = check_groups(self.fs_groups.as_deref(), context.number("/fsGroup").as_slice(), &path, "fsGroup");
        found.extend(check_groups(self.supplemental_groups.as_deref(), &supplemental, &path, "supplementalGroups"));
        found.extend(seccomp::check_pod(&self.constraint.seccomp_profiles, pod, written));
        found.extend(self.check_se_linux(&context["seLinuxOptions"], &path, "securityContext.seLinuxOptions"));
        found.extend(self.check_host_network(pod, &path));
        found.extend(self.check_host_processes(pod, &path));
        found.extend(self.check_host_users(pod, &path));
        found.extend(context.list("/sysctls").iter().enumerate().filter_map(|(index, sysctl)| self.check_sysctl(index, sysctl)));
        found.extend(volumes::check(&self.constraint, pod, &path));
        found
    }

    /// OpenShift repeats the pod's host namespaces, and every container's host ports, under each container.
    pub fn check_containers(&self, pod: &Value, written: &Value) -> Vec<Violation> {
        let mut found = Vec::new();
        for container in containers(pod) {
            let path = self.path(&container.by_index());
            let label_path = container.effective_path("seLinuxOptions");
            found.extend(self.check_user(&container, &path));
            found.extend(self.check_se_linux(container.effective("seLinuxOptions"), &path, &label_path));
            found.extend(seccomp::check_container(&self.constraint.seccomp_profiles, pod, &container, written));
            found.extend(self.check_privileged(&container, &path));
            found.extend(self.check_capabilities(&container, &path));
            found.extend(self.check_host_network(pod, &path));
            found.extend(containers(pod).flat_map(|any| self.check_host_ports(pod, &any, &path)));
            found.extend(self.check_host_processes(pod, &path));
            found.extend(self.check_read_only_root(&container, &path));
            found.extend(self.check_escalation(&container, &path));
        }
        found
    }

    pub fn check_user(&self, container: &Container, path: &str) -> Option<Violation> {
        let (uid_path, flag_path) = (format!("{path}.runAsUser"), format!("{path}.runAsNonRoot"));
        let (uid, is_non_root) = (container.effective("runAsUser").as_i64(), container.effective("runAsNonRoot").as_bool());
        let on_uid = |error: FieldError, edit| Some(error.mended_by(container.effective_path("runAsUser"), edit));
        let on_flag = |error: FieldError| Some(error.mended_by(container.effective_path("runAsNonRoot"), SET_TRUE));
        match (self.user, uid, is_non_root) {
            (User::NonRoot, None, None) => on_flag(FieldError::required(flag_path, "must be true")),
            (User::NonRoot, _, Some(false)) => on_flag(FieldError::invalid(flag_path, false, "must be true")),
            (User::NonRoot, Some(0), _) => on_uid(
                FieldError::invalid(uid_path, 0, "running with the root UID is forbidden"),
                "set it to a user other than 0",
            ),
            (User::Exactly(_) | User::Within(_), None, _) => on_uid(FieldError::required(uid_path, ""), "set it"),
            (User::Exactly(only), Some(uid), _) if uid != only => {
                on_uid(FieldError::invalid(uid_path, uid, format!("must be: {only}")), REMOVE)
            }
            (User::Within(range), Some(uid), _) if !range.contains(uid) => on_uid(
                FieldError::invalid(uid_path, uid, format!("must be in the ranges: [{}, {}]", range.min, range.max)),
                REMOVE,
            ),
            _ => None,
        }
    }

    fn check_se_linux(&self, label: &Value, path: &str, field: &str) -> Vec<Violation> {
        let Some(wanted) = &self.se_linux else { return Vec::new() };
        if label.is_null() {
            return vec![FieldError::required(format!("{path}.seLinuxOptions"), "").mended_by(field, "set it")];
        }
        let parts = [("level", &wanted.level), ("role", &wanted.role), ("type", &wanted.kind), ("user", &wanted.user)];
        let breach = |(part, wanted): (&str, &String)| {
            let given = label[part].text("");
            let agrees = given == wanted || part == "level" && level_parts(given) == level_parts(wanted);
            let error = FieldError::invalid(format!("{path}.seLinuxOptions.{part}"), quoted(given), format!("must be {wanted}"));
            // Even `{}` is refused, so no single part can be taken out.
            (!agrees).then(|| error.mended_by(field, REMOVE))
        };
        parts.into_iter().filter_map(breach).collect()
    }

    fn check_privileged(&self, container: &Container, path: &str) -> Option<Violation> {
        (container.own("privileged") == true && !self.constraint.allow_privileged_container).then(|| {
            FieldError::invalid(format!("{path}.privileged"), true, "Privileged containers are not allowed")
                .mended_by(container.own_path("privileged"), SET_FALSE)
        })
    }

    fn check_capabilities(&self, container: &Container, path: &str) -> Vec<Violation> {
        let (given, allowed) = (container.own("capabilities"), &self.constraint.allowed_capabilities);
        let (defaults, required) = (&self.constraint.default_add_capabilities, self.constraint.required_drop_capabilities.all());
        if given.is_null() && !(defaults.all().is_empty() && required.is_empty()) {
            let detail = "required capabilities are not set on the securityContext";
            let error = FieldError::invalid(format!("{path}.capabilities"), NULL, detail);
            return vec![error.mended_by(container.own_path("capabilities"), "set it")];
        }
        if allowed.has("*") {
            return Vec::new();
        }
        let surplus: Vec<_> = given.texts("/add").filter(|name| !allowed.has(name) && !defaults.has(name)).collect();
        let added = surplus.iter().map(|name| {
            FieldError::invalid(format!("{path}.capabilities.add"), quoted(name), "capability may not be added")
                .mended_by(container.own_path("capabilities.add"), format!("remove {}", surplus.join(", ")))
        });
        let kept = required.iter().filter(|name| given.texts("/drop").all(|dropped| dropped != *name)).map(|name| {
            let dropped = go_slice("core.Capability", given.texts("/drop").map(quoted));
            FieldError::invalid(
                format!("{path}.capabilities.drop"),
                dropped,
                format!("{name} is required to be dropped but was not found"),
            )
            .mended_by(container.own_path("capabilities.drop"), format!("add {name}"))
        });
        added.chain(kept).collect()
    }

    fn check_host_network(&self, pod: &Value, path: &str) -> Option<Violation> {
        check_host(self.constraint.allow_host_network, pod, path, "hostNetwork", "network")
    }

    fn check_host_processes(&self, pod: &Value, path: &str) -> impl Iterator<Item = Violation> {
        let pid = check_host(self.constraint.allow_host_pid, pod, path, "hostPID", "PID");
        pid.into_iter().chain(check_host(self.constraint.allow_host_ipc, pod, path, "hostIPC", "IPC"))
    }

    fn check_host_users(&self, pod: &Value, path: &str) -> Option<Violation> {
        let given = pod.at("/spec/hostUsers").as_bool();
        (self.constraint.user_namespace_level == "RequirePodLevel" && given != Some(false)).then(|| {
            FieldError::invalid(format!("{path}.hostUsers"), flag(given), "Host Users must be set to false")
                .mended_by("hostUsers", SET_FALSE)
        })
    }

    fn check_host_ports(&self, pod: &Value, container: &Container, path: &str) -> Vec<Violation> {
        let breach = |port: &Value| {
            let number = port.number("/hostPort").filter(|number| *number > 0 && !self.constraint.allow_host_ports)?;
            let path = format!("{path}.{}.hostPort", container.by_index());
            let error = FieldError::invalid(path, number, "Host ports are not allowed to be used");
            // On the host's network, Kubernetes itself copies each container port to `hostPort`.
            Some(if pod.is_true("/spec/hostNetwork") {
                error.mended_by("hostNetwork", SET_FALSE)
            } else {
                error.mended_by(format!("{}.ports[{}].hostPort", container.by_name(), port["containerPort"]), REMOVE)
            })
        };
        container.spec.list("/ports").iter().filter_map(breach).collect()
    }

    fn check_read_only_root(&self, container: &Container, path: &str) -> Option<Violation> {
        let given = container.own("readOnlyRootFilesystem").as_bool();
        (self.constraint.read_only_root_filesystem && given != Some(true)).then(|| {
            let also = if given.is_none() { "may not be nil and " } else { "" };
            let detail = format!("ReadOnlyRootFilesystem {also}must be set to true");
            FieldError::invalid(format!("{path}.readOnlyRootFilesystem"), flag(given), detail)
                .mended_by(container.own_path("readOnlyRootFilesystem"), SET_TRUE)
        })
    }

    fn check_escalation(&self, container: &Container, path: &str) -> Option<Violation> {
        let given = container.own("allowPrivilegeEscalation").as_bool();
        (self.constraint.allow_privilege_escalation == Some(false) && given != Some(false)).then(|| {
            let detail = "Allowing privilege escalation for containers is not allowed";
            FieldError::invalid(format!("{path}.allowPrivilegeEscalation"), flag(given), detail)
                .mended_by(container.own_path("allowPrivilegeEscalation"), SET_FALSE)
        })
    }

    fn check_sysctl(&self, index: usize, sysctl: &Value) -> Option<Violation> {
        let name = sysctl.text("/name");
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| sysctl_matches(pattern, name));
        let sort = if is_among(&self.constraint.forbidden_sysctls) {
            "sysctl"
        } else if SAFE_SYSCTLS.contains(&name) || is_among(&self.constraint.allowed_unsafe_sysctls) {
            return None;
        } else {
            "unsafe sysctl"
        };
        let error = FieldError::forbidden(
            format!("pod.spec.securityContext.sysctls[{index}]"),
            format!("{sort} {name:?} is not allowed"),
        );
        Some(error.mended_by(format!("securityContext.sysctls[{name}]"), REMOVE))
    }
}

pub fn sysctl_matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

fn flag(value: Option<bool>) -> String {
    value.map_or(NULL.into(), |value| value.to_string())
}

/// The sensitivity and the categories, whose order means nothing.
fn level_parts(level: &str) -> (&str, Vec<&str>) {
    let Some((sensitivity, categories)) = level.split_once(':') else { return (level, Vec::new()) };
    let mut categories: Vec<_> = categories.split(',').collect();
    categories.sort_unstable();
    (sensitivity, categories)
}

fn check_host(is_allowed: bool, pod: &Value, path: &str, field: &str, title: &str) -> Option<Violation> {
    (pod["spec"][field] == true && !is_allowed).then(|| {
        FieldError::invalid(format!("{path}.{field}"), true, format!("Host {title} is not allowed to be used"))
            .mended_by(field, SET_FALSE)
    })
}

fn check_groups(allowed: Option<&[IdRange]>, groups: &[i64], path: &str, field: &str) -> Vec<Violation> {
    let Some(allowed) = allowed else { return Vec::new() };
    let breach = |detail: &str, edit: &str| {
        FieldError::invalid(format!("{path}.{field}"), go_slice("int64", groups), detail)
            .mended_by(format!("securityContext.{field}"), edit)
    };
    if groups.is_empty() {
        return vec![breach("unable to validate empty groups against required ranges", "set it")];
    }
    let outside: Vec<_> =
        groups.iter().filter(|group| !allowed.iter().any(|range| range.contains(**group))).map(i64::to_string).collect();
    let edit = if outside.len() == groups.len() { REMOVE.into() } else { format!("remove {}", outside.join(", ")) };
    outside.iter().map(|group| breach(&format!("{group} is not an allowed group"), &edit)).collect()
}
