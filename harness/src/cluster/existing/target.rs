//! The cluster that the user names, and the Argo CD that runs in it. Looking changes nothing.

use std::{collections::BTreeMap, path::Path, path::PathBuf};

use kube::config::Kubeconfig;
use serde_json::json;

use crate::cluster::{Api, RunFolder};
use crate::error::{Attempt, Error, Result};
use crate::model::{IN_CLUSTER, Json, Key, Object, fleet::SECRET_TYPE, openshift::SECURITY, workload};
use crate::scenario::{Audit, Host, HostArgoCd};
use crate::{files, yaml};

const NAME: &str = "app.kubernetes.io/name";
/// The first with admission policies, which keep Argo CD off what was there before.
const OLDEST: [u32; 2] = [1, 30];

pub struct Target {
    pub(super) api: Api,
    pub(super) host: Host,
    pub(super) instances: Vec<Instance>,
    /// The chosen context alone.
    pub(super) kubeconfig: String,
    /// The flags that name this cluster.
    pub(super) flags: String,
}

/// An Argo CD that was there.
#[derive(Clone)]
pub struct Instance {
    pub namespace: String,
    pub argocd: HostArgoCd,
    pub controller: Key,
    pub redis: Option<Key>,
    pub variables: BTreeMap<String, String>,
    pub settings: Object,
    pub is_cluster_admin: bool,
    /// The Secrets with which it would change something beyond this cluster.
    pub ways_out: Vec<Key>,
}

fn only_context(mut config: Kubeconfig, wanted: Option<&str>) -> Result<Kubeconfig, String> {
    let names: Vec<_> = config.contexts.iter().map(|context| context.name.clone()).collect();
    let name = wanted.map(str::to_owned).or(config.current_context.clone()).unwrap_or_default();
    config.contexts.retain(|context| context.name == name);
    let context = config.contexts.first().and_then(|named| named.context.clone()).ok_or_else(|| match name.as_str() {
        _ if names.is_empty() => "it has no context".to_owned(),
        "" => format!("it has no current context; choose with --context from {}", names.join(", ")),
        _ => format!("it has no context `{name}`; choose with --context from {}", names.join(", ")),
    })?;
    config.clusters.retain(|cluster| cluster.name == context.cluster);
    config.auth_infos.retain(|user| Some(&user.name) == context.user.as_ref());
    Ok(Kubeconfig { current_context: Some(name), ..config })
}

/// `v1.34.3` from such as `v1.34.3+k3s1` and `argocd: v3.4.3+1801122`.
fn version_in(text: &str) -> Option<String> {
    regex::Regex::new(r"\d+\.\d+\.\d+").ok()?.find(text).map(|found| found.as_str().into())
}

impl Target {
    pub async fn open(file: &Path, context: Option<&str>, audit: Audit) -> Result<Self> {
        let unusable = |cause: String| Error::input(format!("cannot use --kubeconfig {}: {cause}", file.display()));
        // Paths in a file are relative to it. The parser's words may quote a key, so they are left out.
        let config = match files::is_stream(file) {
            true => Kubeconfig::from_yaml(&files::read_input(file)?),
            false => files::read_input(file).map(|_| Kubeconfig::read_from(std::path::absolute(file).unwrap_or(file.into())))?,
        };
        let config = only_context(config.map_err(|_| unusable("it is no kubeconfig".into()))?, context).map_err(unusable)?;
        let (folder, kubeconfig) = (RunFolder::new()?, yaml::to_string(&config));
        files::write(&folder.kubeconfig(), &kubeconfig)?;
        let api = Api::connect(&folder.kubeconfig()).await.map_err(|error| unusable(error.to_string()))?;
        let about: Object = serde_json::from_str(&api.text("/version").await?).attempt("read the cluster's version")?;
        let kubernetes = version_in(about.text("/gitVersion")).unwrap_or_default();
        if kubernetes.split('.').filter_map(|part| part.parse::<u32>().ok()).lt(OLDEST) {
            return Err(unusable(format!(
                "it runs Kubernetes {kubernetes}, and {}.{} is the oldest that will do",
                OLDEST[0], OLDEST[1]
            )));
        }
        let review = json!({"spec": {"resourceAttributes": {"verb": "*", "group": "*", "resource": "*"}}});
        if !api.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await?.is_true("/status/allowed") {
            return Err(unusable(
                "its user is not cluster-admin, and could neither see nor remove all that a chart makes".into(),
            ));
        }
        // Constraints alone may be stubs. Only OpenShift's own server has this kind.
        let is_openshift = api.discover().await?.iter().any(|kind| kind.group() == SECURITY && kind.kind == "RangeAllocation");
        let instances = instances(&api).await?;
        let words = ["--kubeconfig".into(), file.display().to_string()].into_iter();
        let flags = crate::command::shell_words(words.chain(context.map(|name| format!("--context={name}"))));
        Ok(Self { api, host: Host { kubernetes, argocd: None, is_openshift, audit }, instances, kubeconfig, flags })
    }

    pub(super) fn write_kubeconfig(&self, folder: &RunFolder) -> Result<PathBuf> {
        files::write(&folder.kubeconfig(), &self.kubeconfig).map(|()| folder.kubeconfig())
    }
}

pub(super) async fn list(api: &Api, kind: &str, path: &str) -> Result<Vec<Object>> {
    let list = api.try_get(path).await?.attempt(format!("list {path}"))?;
    let complete = |mut item: serde_json::Value| {
        (item["apiVersion"], item["kind"]) = ("v1".into(), kind.into());
        Object::from(item)
    };
    Ok(list.list("/items").iter().cloned().map(complete).collect())
}

/// A Secret's entry as text.
pub(super) fn entry_of(secret: &Object, name: &str) -> String {
    use base64::{Engine, prelude::BASE64_STANDARD};
    String::from_utf8_lossy(&BASE64_STANDARD.decode(secret["data"][name].text("")).unwrap_or_default()).into()
}

/// Upstream's manifests, its chart and both operators all label their pods alike.
async fn instances(api: &Api) -> Result<Vec<Instance>> {
    let pods = list(api, "Pod", &format!("/api/v1/pods?labelSelector={NAME}&fieldSelector=status.phase%3DRunning")).await?;
    let is = |pod: &Object, part: &str| !pod.is_terminating() && pod.label(NAME).is_some_and(|name| name.ends_with(part));
    let mut found: Vec<Instance> = Vec::new();
    for controller in pods.iter().filter(|pod| is(pod, "application-controller")) {
        let namespace = controller.namespace();
        if found.iter().all(|instance| instance.namespace != namespace) {
            let mut own = pods.iter().filter(|pod| pod.namespace() == namespace);
            let redis = own.find(|pod| is(pod, "redis") || is(pod, "redis-ha-haproxy")).map(Object::key);
            found.push(look_into(api, controller, redis).await?);
        }
    }
    Ok(found)
}

async fn look_into(api: &Api, controller: &Object, redis: Option<Key>) -> Result<Instance> {
    let (key, namespace) = (controller.key(), controller.namespace());
    let containers = controller.list("/spec/containers").iter().map(|container| container.text("/name"));
    let container = containers.min_by_key(|name| !name.contains("application-controller")).unwrap_or_default();
    let output = api.output_of(&key, container, "ARGOCD_BINARY_NAME=argocd argocd version --client --short; env").await?;
    let version = output.lines().next().filter(|line| line.starts_with("argocd")).and_then(version_in);
    let version = version.ok_or_else(|| Error::action(format!("use {key}"), "it does not tell its version of Argo CD"))?;
    let account = workload::account(controller).unwrap_or_default().name;
    let (user, all) =
        (format!("system:serviceaccount:{namespace}:{account}"), json!({"verb": "*", "group": "*", "resource": "*"}));
    let secrets = list(api, "Secret", &format!("/api/v1/namespaces/{namespace}/secrets?labelSelector={SECRET_TYPE}")).await?;
    let leads_out = |secret: &&Object| match secret.label(SECRET_TYPE) {
        Some("cluster") => entry_of(secret, "server").trim_end_matches('/') != IN_CLUSTER,
        other => other.is_some_and(|kind| kind.contains("write")),
    };
    Ok(Instance {
        namespace: namespace.into(),
        variables: output
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        settings: api.get(&Key::new("", "ConfigMap", namespace, "argocd-cm")).await?,
        is_cluster_admin: api.may(&user, &workload::groups_in(namespace), &all).await?,
        ways_out: secrets.iter().filter(leads_out).map(Object::key).collect(),
        argocd: HostArgoCd { version, account },
        controller: key,
        redis,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO: &str = "
current-context: production
contexts: [{name: production, context: {cluster: big, user: boss}}, {name: scratch, context: {cluster: small, user: tester}}]
clusters: [{name: big, cluster: {server: 'https://big.invalid'}}, {name: small, cluster: {server: 'https://small.invalid'}}]
users: [{name: boss, user: {token: precious}}, {name: tester, user: {token: cheap}}]
";

    #[test]
    fn our_copy_holds_the_chosen_context_and_nothing_of_another() {
        let only = |wanted| only_context(Kubeconfig::from_yaml(TWO).unwrap(), wanted).map(|config| yaml::to_string(&config));
        let copy = only(Some("scratch")).unwrap();
        assert!(copy.contains("cheap") && copy.contains("small.invalid"), "{copy}");
        assert!(!["precious", "big", "production"].iter().any(|word| copy.contains(word)), "{copy}");
        assert!(only(Some("scrach")).unwrap_err().ends_with("from production, scratch"));
    }

    #[test]
    fn a_version_is_read_without_its_makers_additions() {
        let versions = ["v1.30.4-eks-a737599", "argocd: v3.4.3+1801122", "unknown"].map(version_in);
        assert_eq!(versions, [Some("1.30.4".into()), Some("3.4.3".into()), None]);
    }
}
