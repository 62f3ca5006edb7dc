//! The objects of one Argo CD instance. Both providers install exactly these.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::components::{Component, SET_CONTROLLER};
use super::definitions::own_definitions;
use crate::error::{Attempt, Error, Result};
use crate::model::{ARGO, CRD, Features, IN_CLUSTER, Json, Object, RBAC};
use crate::scenario::{Rights, Scenario};
use crate::toolchain::Toolchain;
use crate::workspace::Plugin;
use crate::{data, digest, files, outward, wait, yaml};

pub(super) const APPLICATION_NAMESPACES: &str = "ARGOCD_APPLICATION_NAMESPACES";
pub(super) const HYDRATOR: &str = "ARGOCD_HYDRATOR_ENABLED";

#[derive(Clone)]
pub struct Installation {
    pub namespace: String,
    pub account: String,
    pub rights: Rights,
    pub definitions: Vec<Object>,
    pub features: Features,
    pub(super) plugins: Vec<Plugin>,
    settings: BTreeMap<String, String>,
    pub(super) controller_env: Vec<(String, String)>,
    binding: String,
}

/// Whether the controller may look after Applications in every namespace.
fn may_manage_all_applications(rights: &Rights) -> bool {
    rights.cluster_rules.iter().any(|rule| {
        let covers = |list, wanted| rule.texts(list).any(|listed| listed == "*" || listed == wanted);
        covers("/apiGroups", ARGO) && covers("/resources", "applications") && covers("/verbs", "*")
    })
}

async fn upstream_manifests(place: &str) -> Result<Vec<Object>> {
    let text = match place.contains("://") {
        true => {
            let client = outward::client()?.read_timeout(wait::patience());
            let download = async { client.build()?.get(place).send().await?.error_for_status()?.text().await };
            download.await.attempt(format!("download {place}")).map_err(outward::advised)?
        }
        false => files::read_input(place.as_ref())?,
    };
    let objects: Vec<_> = yaml::parse_manifests(place, &text)?.into_iter().map(Object::from).collect();
    match objects.iter().any(|object| object.name() == "applications.argoproj.io") {
        true => Ok(objects),
        false => {
            Err(Error::input(format!("{place} does not define Application; name Argo CD's install.yaml or core-install.yaml")))
        }
    }
}

impl Installation {
    pub async fn new(toolchain: &Toolchain, scenario: &Scenario) -> Result<Self> {
        let release = scenario.versions.argocd;
        let mut groups: BTreeMap<String, BTreeMap<String, String>> = data::parsed("argocd/settings.yaml");
        groups.retain(|since, _| release.at_least(since));
        let mut definitions = own_definitions(release);
        let chosen = scenario.options.argocd.manifests.as_ref().map(|place| place.replace("@version@", &release.version));
        // Our own definitions would prune the fields that a release has added.
        let shipped = toolchain.shipped(release).await?.map(|shipped| shipped.manifests.display().to_string());
        if let Some(place) = chosen.or(shipped) {
            let upstream = upstream_manifests(&place).await?;
            let data = upstream.iter().filter(|object| object.name() == "argocd-cm").flat_map(|map| map.entries("/data"));
            groups.insert("3.0".into(), data.map(|(key, value)| (key.clone(), value.text("").into())).collect());
            definitions = upstream.into_iter().filter(|object| object.kind() == CRD).collect();
        }
        let mut settings: BTreeMap<_, _> = groups.into_values().flatten().collect();
        let gate = scenario
            .mode
            .gate
            .iter()
            .map(|gate| ("resource.customizations.health.argoproj.io_Application".into(), gate.script.clone()));
        settings.extend(gate.chain(scenario.mode.argocd_cm.clone()));
        let (namespace, account) = (scenario.argocd_namespace().to_owned(), scenario.controller_account());
        let pairs = scenario.options.argocd.controller_env.iter().filter_map(|pair| pair.split_once('='));
        let chosen = |wanted| pairs.clone().rfind(|(name, _)| *name == wanted).map(|(_, value)| value);
        let watched = chosen(APPLICATION_NAMESPACES).or(may_manage_all_applications(&scenario.mode.rights).then_some("*"));
        let plugins = Plugin::read_all(&scenario.options.subject.plugins)?;
        let features = Features {
            application_namespaces: watched.iter().flat_map(|list| list.split(',')).map(|name| name.trim().into()).collect(),
            hydrates: release.at_least("3.1") && chosen(HYDRATOR).is_none_or(|value| value.eq_ignore_ascii_case("true")),
            plugins: plugins.iter().map(|plugin| plugin.name.clone()).collect(),
        };
        Ok(Self {
            features,
            plugins,
            binding: if scenario.options.argocd.instance.is_some() { format!("{namespace}-{account}") } else { account.clone() },
            controller_env: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
            rights: scenario.mode.rights.clone(),
            namespace,
            account,
            definitions,
            settings,
        })
    }

    /// As the GitOps operator installs it on a spoke, where only a Policy can widen its rights.
    pub fn on_a_spoke(&self) -> Self {
        Self { rights: data::parsed("rights/operator.yaml"), ..self.clone() }
    }

    pub fn account_of(&self, component: Component) -> &str {
        if component == Component::ApplicationSets { SET_CONTROLLER } else { &self.account }
    }

    /// An object in Argo CD's namespace, with the label without which Argo CD does not see it.
    pub fn own(&self, api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
        (body["apiVersion"], body["kind"]) = (api_version.into(), kind.into());
        body["metadata"] = json!({"name": name, "namespace": self.namespace, "labels": {"app.kubernetes.io/part-of": "argocd"}});
        body
    }

    /// All but the definitions and the namespace, in no particular order.
    pub fn objects(&self) -> Vec<Value> {
        let set_rules = [
            json!({"apiGroups": ["argoproj.io"], "resources": ["*"], "verbs": ["*"]}),
            json!({"apiGroups": [""], "resources": ["configmaps", "secrets", "events"], "verbs": ["get", "list", "watch", "create", "patch"]}),
        ];
        let mut objects = vec![
            self.own("v1", "ServiceAccount", &self.account, json!({})),
            self.own("v1", "ServiceAccount", SET_CONTROLLER, json!({})),
            self.own("v1", "ConfigMap", "argocd-cm", json!({"data": self.settings})),
            self.own("v1", "Secret", "argocd-secret", json!({"stringData": {"server.secretkey": digest::token()}})),
            self.open_project("default"),
        ];
        objects.extend(self.role(&self.namespace, SET_CONTROLLER, SET_CONTROLLER, &set_rules));
        objects.extend(self.role("", &self.binding, &self.account, &self.rights.cluster_rules));
        objects.extend(self.namespace_grants(&self.namespace));
        objects.extend(self.scope(&[]));
        objects
    }

    pub fn open_project(&self, name: &str) -> Value {
        let spec = json!({
            "sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}], "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        });
        self.own("argoproj.io/v1alpha1", "AppProject", name, json!({"spec": spec}))
    }

    /// What the operator creates in a namespace that Argo CD manages.
    pub fn namespace_grants(&self, namespace: &str) -> Vec<Value> {
        let bind =
            |role: &String| self.binding(namespace, &format!("{}-{role}", self.account), &self.account, "ClusterRole", role);
        let mut grants = self.role(namespace, &self.account, &self.account, &self.rights.namespace_rules);
        grants.extend(self.rights.namespace_roles.iter().map(bind));
        grants
    }

    /// The Secret that confines a namespace-scoped instance to its own and the `managed` namespaces.
    pub fn scope(&self, managed: &[String]) -> Option<Value> {
        let namespaces = std::iter::once(&self.namespace).chain(managed).cloned().collect::<Vec<_>>().join(",");
        let entries = json!({"name": "in-cluster", "server": IN_CLUSTER, "namespaces": namespaces, "config": "{}"});
        let mut secret = self.own("v1", "Secret", "argocd-default-cluster-config", json!({"stringData": entries}));
        secret["metadata"]["labels"]["argocd.argoproj.io/secret-type"] = "cluster".into();
        self.rights.namespace_scoped.then_some(secret)
    }

    fn role(&self, namespace: &str, name: &str, account: &str, rules: &[Value]) -> Vec<Value> {
        let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
        let role = json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": {"name": name, "namespace": namespace}, "rules": rules});
        if rules.is_empty() { Vec::new() } else { vec![role, self.binding(namespace, name, account, kind, name)] }
    }

    fn binding(&self, namespace: &str, name: &str, account: &str, role_kind: &str, role: &str) -> Value {
        json!({
            "apiVersion": format!("{RBAC}/v1"), "kind": if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" },
            "metadata": {"name": name, "namespace": namespace},
            "roleRef": {"apiGroup": RBAC, "kind": role_kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": self.namespace}],
        })
    }
}
