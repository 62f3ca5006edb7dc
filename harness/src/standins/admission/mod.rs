//! Webhooks that the API server really calls: for OpenShift's admission of pods, Routes and constraints, and for cluster Secrets.

mod pods;
mod review;
mod server;

use std::sync::{Arc, OnceLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::LocalBoxFuture;
use http::Method;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{Clusters, openshift::Ranges};
use crate::cluster::Api;
use crate::error::{AtPath, Error, Result};
use crate::history::Entry;
use crate::model::openshift::{ADMITTED_BY, SECURITY, route};
use crate::model::{ADMISSION, Key, Part, fleet::SECRET_TYPE, own_webhooks::DOMAIN};
use crate::standins::{Context, Reaction, Setting, StandIn};
use crate::{pki::Authority, wait};

/// Configurations are called in the order of their names, and OpenShift's admission comes before any webhook.
const CONFIGURATION: &str = "0-admission.syncproof.test";
const PASSES: [(&str, &str); 2] = [("MutatingWebhookConfiguration", "mutate"), ("ValidatingWebhookConfiguration", "validate")];
/// The most that the API server allows, in seconds.
const TIMEOUT: u32 = 30;
/// Marks the ConfigMap with which we learn that the API server has begun to call.
const PROBE: &str = "syncproof.test/admission-probe";

/// What the webhooks need to answer.
struct Reviewer {
    api: Api,
    ranges: Ranges,
    clusters: Option<Clusters>,
    /// The first request that we could not judge. The refusal that followed must not count against the subject.
    failure: OnceLock<String>,
}

pub struct Admission {
    ranges: Ranges,
    clusters: Option<Clusters>,
    serving: Option<(Arc<Reviewer>, AbortOnDropHandle<()>)>,
}

impl Admission {
    pub fn new(ranges: Ranges, clusters: Option<Clusters>) -> Self {
        Self { ranges, clusters, serving: None }
    }
}

/// For a cluster that outlives the harness, where nothing would answer.
pub async fn retire(api: &Api) -> Result<()> {
    for (kind, _) in PASSES {
        api.delete(&Key::new(ADMISSION, kind, "", CONFIGURATION), json!({})).await?;
    }
    Ok(())
}

/// Each of the `webhooks` has the first part of its name, its rules and its selectors.
fn configuration(kind: &str, url: &str, authority: &Authority, mut webhooks: Vec<Value>) -> Value {
    webhooks.push(json!({"name": "probe", "rules": [rule("", "configmaps", &["CREATE"])], "objectSelector": {"matchLabels": {PROBE: kind}}}));
    for webhook in &mut webhooks {
        let shared = json!({
            "name": format!("{}.{DOMAIN}", webhook["name"].as_str().unwrap_or_default()),
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(authority.pem())},
            "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun", "timeoutSeconds": TIMEOUT,
            // A container that a later webhook adds gets its settings too.
            "reinvocationPolicy": kind.starts_with("Mutating").then_some("IfNeeded"),
        });
        json_patch::merge(webhook, &shared);
    }
    json!({"apiVersion": format!("{ADMISSION}/v1"), "kind": kind, "metadata": {"name": CONFIGURATION}, "webhooks": webhooks})
}

fn in_namespaces(operator: &str, names: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": operator, "values": names}]})
}

fn rule(group: &str, resource: &str, operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": operations})
}

/// Waits until the API server calls this configuration, and we answer.
async fn await_calls(api: &Api, kind: &str) -> Result<()> {
    let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "probe", "labels": {PROBE: kind}}});
    wait::until("our own admission", || async {
        let answer =
            api.send(Method::POST, "/api/v1/namespaces/default/configmaps?dryRun=All", "application/json", Some(&probe)).await?;
        let said = answer.err().map_or("it is not called".into(), |refusal| refusal.message);
        wait::require(said.ends_with(PROBE), said)
    })
    .await
}

impl StandIn for Admission {
    fn install<'a>(&'a mut self, Setting { api, cluster, spec }: Setting<'a>) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let (has, writes) = (|part| spec.scenario.mode.stand_ins.contains(&part), ["CREATE", "UPDATE"]);
            let rules = [
                has(Part::Scc).then(|| rule("", "pods", &["CREATE"])),
                has(Part::Scc).then(|| rule(SECURITY, "securitycontextconstraints", &writes)),
                has(Part::Routes).then(|| rule(route::GROUP, "routes", &writes)),
            ];
            let rules: Vec<_> = rules.into_iter().flatten().collect();
            // The cluster's own pods start whether or not we answer.
            let others = in_namespaces("NotIn", &["kube-system", "local-path-storage"]);
            let openshift =
                (!rules.is_empty()).then(|| json!({"name": "openshift", "rules": rules, "namespaceSelector": others}));
            let secrets = self.clusters.is_some().then(|| {
                json!({
                    "name": "clusters", "rules": [rule("", "secrets", &writes)], "objectSelector": {"matchLabels": {SECRET_TYPE: "cluster"}},
                    "namespaceSelector": in_namespaces("In", &[&spec.argocd.namespace]),
                })
            });
            if openshift.is_none() && secrets.is_none() {
                return Ok(());
            }
            let (route, authority) = (cluster.admission_route().await?, Authority::new()?);
            let (ranges, clusters) = (self.ranges.clone(), self.clusters.take());
            let reviewer = Arc::new(Reviewer { api: api.clone(), ranges, clusters, failure: OnceLock::new() });
            let listener = tokio::net::UnixListener::bind(&route.socket).at(&route.socket)?;
            self.serving = Some((reviewer.clone(), server::serve(listener, authority.identity(&route.host)?, reviewer)));
            if has(Part::Scc) {
                api.apply_all(pods::defaults(spec.scenario.kubernetes_version())).await?;
            }
            let switch_on = async |((kind, pass), webhooks): ((&str, &str), Vec<Value>)| {
                api.apply(configuration(kind, &format!("https://{}:{}/{pass}", route.host, route.port), &authority, webhooks))
                    .await?;
                await_calls(api, kind).await
            };
            let passes = PASSES.into_iter().zip([openshift.iter().cloned().chain(secrets).collect(), Vec::from_iter(openshift)]);
            futures::future::try_join_all(passes.filter(|(_, webhooks)| !webhooks.is_empty()).map(switch_on)).await.map(drop)
        })
    }

    fn reconcile<'a>(&'a mut self, Context { world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            if let Some(cause) = self.serving.as_ref().and_then(|(reviewer, _)| reviewer.failure.get()) {
                return Err(Error::action("take part in admission", cause));
            }
            let pods = world
                .objects
                .of_kind("", "Pod")
                .filter(|pod| pod.annotation(ADMITTED_BY).is_some() && world.is_subjects_pod(pod));
            // A pod can reach us before its owner does.
            let workloads = pods.map(|pod| world.objects.workload_of(pod)).filter(|key| world.objects.get(key).is_some());
            Ok(workloads.map(|object| Entry::StoodIn { part: Part::Scc, object }).collect())
        })
    }
}
