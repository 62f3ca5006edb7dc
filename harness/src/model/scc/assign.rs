//! What a constraint sets on a pod that leaves it unset.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::constraint::IdRange;
use super::pod::{Container, annotation, containers};
use super::provider::{Provider, User};
use super::seccomp;
use crate::model::Json;

/// Fields of one security context. A null removes its field.
type Settings = Vec<(&'static str, Value)>;

impl Provider {
    /// Equal to `written` when there is nothing to set, which is how an update is judged.
    pub fn assign(&self, written: &Value) -> Value {
        let mut pod = written.clone();
        let mut settings = self.pod_settings(written.at("/spec/securityContext"));
        if let Some(profile) = seccomp::for_pod(&self.constraint.seccomp_profiles, written) {
            settings.push(("seccompProfile", seccomp::as_field(&profile)));
            pod["metadata"]["annotations"][seccomp::POD_ANNOTATION] = profile.into();
        }
        write(&mut pod["spec"], settings);
        let each: Vec<_> = containers(&pod).map(|one| (one.list, one.index, self.container_settings(&pod, &one))).collect();
        for (list, index, settings) in each {
            write(&mut pod["spec"][list][index], settings);
        }
        pod
    }

    fn pod_settings(&self, context: &Value) -> Settings {
        let first = |ranges: &Option<Vec<IdRange>>| Some(ranges.as_ref()?.first()?.min);
        let mut settings = Settings::new();
        if context.list("/supplementalGroups").is_empty() {
            settings.extend(first(&self.supplemental_groups).map(|group| ("supplementalGroups", json!([group]))));
        }
        if !context.has("/fsGroup") {
            settings.extend(first(&self.fs_groups).map(|group| ("fsGroup", json!(group))));
        }
        if !context.has("/seLinuxOptions") {
            settings.extend(self.se_linux.as_ref().map(|label| ("seLinuxOptions", json!(label))));
        }
        settings
    }

    /// The SELinux label is not among them: a container has the pod's by now.
    fn container_settings(&self, pod: &Value, container: &Container) -> Settings {
        let mut settings = self.user_settings(container);
        let capabilities = self.capabilities(container.own("capabilities"));
        let adds_admin = capabilities.texts("/add").any(|name| name == "CAP_SYS_ADMIN");
        settings.push(("capabilities", capabilities));
        if self.constraint.read_only_root_filesystem && container.own("readOnlyRootFilesystem").is_null() {
            settings.push(("readOnlyRootFilesystem", json!(true)));
        }
        if let Some(profile) = annotation(pod, &seccomp::container_annotation(container)) {
            settings.push(("seccompProfile", seccomp::as_field(profile)));
        }
        if container.own("allowPrivilegeEscalation").is_null() {
            // Kubernetes refuses `false` on a container with these powers, so it gets no mere default.
            let is_powerful = container.own("privileged") == true || adds_admin;
            let default = self.constraint.default_allow_privilege_escalation.filter(|_| !is_powerful);
            let imposed = self.constraint.allow_privilege_escalation.filter(|allowed| !allowed);
            settings.extend(default.or(imposed).map(|allowed| ("allowPrivilegeEscalation", json!(allowed))));
        }
        settings
    }

    fn user_settings(&self, container: &Container) -> Settings {
        let written = container.effective("runAsUser").as_i64();
        let assigned = match (written, self.user) {
            (None, User::Exactly(uid) | User::Within(IdRange { min: uid, .. })) => Some(uid),
            _ => None,
        };
        let mut settings = Settings::from_iter(assigned.map(|uid| ("runAsUser", json!(uid))));
        let is_non_root = written.or(assigned).map_or(self.user == User::NonRoot, |uid| uid > 0);
        if is_non_root && container.effective("runAsNonRoot").is_null() {
            settings.push(("runAsNonRoot", json!(true)));
        }
        settings
    }

    /// Both lists are sorted if either grows, and otherwise stay as written.
    fn capabilities(&self, written: &Value) -> Value {
        let added: BTreeSet<_> = written.texts("/add").collect();
        let dropped: BTreeSet<_> = written.texts("/drop").collect();
        let (mut add, mut drop) = (added.clone(), dropped.clone());
        add.extend(
            self.constraint.default_add_capabilities.all().iter().map(String::as_str).filter(|name| !dropped.contains(name)),
        );
        drop.extend(self.constraint.required_drop_capabilities.all().iter().map(String::as_str));
        if add == added && drop == dropped {
            return written.clone();
        }
        let lists = [("add", add), ("drop", drop)].into_iter().filter(|(_, names)| !names.is_empty());
        lists.map(|(key, names)| (key, json!(names))).collect()
    }
}

fn write(holder: &mut Value, settings: Settings) {
    let Some(holder) = holder.as_object_mut() else { return };
    let mut context = holder.get("securityContext").and_then(Value::as_object).cloned().unwrap_or_default();
    let before = context.clone();
    for (field, value) in settings {
        if !value.is_null() {
            context.insert(field.into(), value);
        } else if context.get(field).is_some_and(|old| !old.is_null()) {
            context.shift_remove(field);
        }
    }
    if context != before {
        holder.insert("securityContext".into(), context.into());
    }
}
