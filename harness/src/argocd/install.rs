//! The objects and command lines of one Argo CD instance. Both providers run exactly these.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::definitions::own_definitions;
use crate::error::{Attempt, Error, Result};
use crate::model::{CRD, IN_CLUSTER, Json, Object, RBAC};
use crate::scenario::{Rights, Scenario};
use crate::{data, digest, files, yaml};

const SET_CONTROLLER: &str = "argocd-applicationset-controller";

pub struct Installation {
    pub namespace: String,
    pub account: String,
    pub rights: Rights,
    pub definitions: Vec<Object>,
    settings: BTreeMap<String, String>,
    controller_env: Vec<(String, String)>,
    binding: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Component {
    RepoServer,
    Controller,
    ApplicationSets,
}

/// Where the components find each other, which is the provider's business.
#[derive(Clone, Default)]
pub struct Wiring {
    pub redis: String,
    pub redis_password: String,
    pub repo_server: String,
    pub proxy_url: String,
    pub authority_file: String,
    /// A folder that the components may write to.
    pub scratch: String,
}

impl Component {
    pub fn name(self) -> &'static str {
        match self {
            Self::RepoServer => "argocd-repo-server",
            Self::Controller => "argocd-application-controller",
            Self::ApplicationSets => SET_CONTROLLER,
        }
    }
}

async fn upstream_manifests(place: &str) -> Result<Vec<Object>> {
    let text = match place.contains("://") {
        true => {
            async { reqwest::get(place).await?.error_for_status()?.text().await }.await.attempt(format!("download {place}"))?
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
    pub async fn new(scenario: &Scenario) -> Result<Self> {
        let release = scenario.versions.argocd;
        let mut groups: BTreeMap<String, BTreeMap<String, String>> = data::parsed("argocd/settings.yaml");
        groups.retain(|since, _| release.at_least(since));
        let mut definitions = own_definitions(release);
        if let Some(place) = &scenario.options.argocd.manifests {
            let upstream = upstream_manifests(&place.replace("@version@", &release.version)).await?;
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
        Ok(Self {
            binding: if scenario.options.argocd.instance.is_some() { format!("{namespace}-{account}") } else { account.clone() },
            controller_env: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
            rights: scenario.mode.rights.clone(),
            namespace,
            account,
            definitions,
            settings,
        })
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

    pub fn arguments(&self, component: Component, wiring: &Wiring) -> Vec<String> {
        let (host, port) = wiring.repo_server.split_once(':').unwrap_or_default();
        let (redis, server, namespace) = (&wiring.redis, &wiring.repo_server, &self.namespace);
        let line = match component {
            Component::RepoServer => {
                format!("--address={host} --port={port} --metrics-address=127.0.0.1 --metrics-port=0 --disable-tls")
            }
            Component::Controller => {
                format!(
                    "--namespace={namespace} --repo-server={server} --repo-server-plaintext --metrics-port=0 --persist-resource-health"
                )
            }
            // Progressive syncs change only a set that asks for a RollingSync. Without them its steps are ignored.
            Component::ApplicationSets => format!(
                "--namespace={namespace} --argocd-repo-server={server} --repo-server-plaintext --enable-progressive-syncs
                 --metrics-addr=0 --probe-addr=0 --webhook-addr=127.0.0.1:0"
            ),
        };
        let cache = (component != Component::ApplicationSets).then(|| format!("--redis={redis}"));
        line.split_whitespace().chain(["--logformat=text"]).map(Into::into).chain(cache).collect()
    }

    pub fn environment(&self, component: Component, wiring: &Wiring) -> Vec<(String, String)> {
        let scratch = &wiring.scratch;
        let mut variables = vec![
            ("ARGOCD_BINARY_NAME", component.name().to_owned()),
            ("ARGOCD_GPG_ENABLED", "false".into()),
            ("REDIS_PASSWORD", wiring.redis_password.clone()),
            ("HOME", scratch.clone()),
            ("TMPDIR", scratch.clone()),
        ];
        if component == Component::RepoServer {
            variables
                .extend(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, wiring.proxy_url.clone())));
            variables.extend(["SSL_CERT_FILE", "GIT_SSL_CAINFO"].map(|name| (name, wiring.authority_file.clone())));
            variables.extend(
                ["ARGOCD_TLS_DATA_PATH", "ARGOCD_SSH_DATA_PATH", "ARGOCD_PLUGINSOCKFILEPATH"].map(|name| (name, scratch.clone())),
            );
            variables.push(("ARGOCD_ASK_PASS_SOCK", format!("{scratch}/ask-pass.sock")));
        }
        let chosen = self.controller_env.iter().filter(|_| component == Component::Controller).cloned();
        variables.into_iter().map(|(name, value)| (name.into(), value)).chain(chosen).collect()
    }
}
