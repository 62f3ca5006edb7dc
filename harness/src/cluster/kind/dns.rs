//! A cluster's DNS. In a disconnected one, its log says who looked up what.

use serde_json::{Value, json};

use crate::cluster::{Api, Traffic, docker::script, pods::direct_api_access};
use crate::error::{Error, Result};
use crate::model::{Json, Key, Object};
use crate::{data, digest, wait};

const PODS: &str = "/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3Dkube-dns";
/// The harness looks up a name in here, and has read the log up to that moment when it sees it.
const MARKER_ZONE: &str = "marker.syncproof.test";
const ADJUSTED: &str = "syncproof.test/adjusted";

fn coredns(group: &str, kind: &str) -> Key {
    Key::new(group, kind, "kube-system", "coredns")
}

async fn pods(api: &Api) -> Result<Vec<Object>> {
    let list = api.try_get(PODS).await?;
    let list = list.map_err(|refusal| Error::action("list the DNS pods", refusal.message))?;
    let with_kind =
        |item: &Value| json!({"apiVersion": "v1", "kind": "Pod", "metadata": item["metadata"], "status": item["status"]}).into();
    Ok(list.list("/items").iter().map(with_kind).collect())
}

pub async fn ready_pods(api: &Api) -> Result<Vec<Object>> {
    Ok(pods(api).await?.into_iter().filter(|pod| !pod.is_terminating() && pod.holds("Ready")).collect())
}

/// Leaves one pod that is ready soon. Returns once it exists, or each restore would go through the rollout again.
pub async fn adjust(api: &Api, control_plane: &str) -> Result<()> {
    // kubeadm makes it after the ConfigMap.
    api.await_object(&coredns("apps", "Deployment"), |_| true).await?;
    api.patch(&coredns("", "ConfigMap"), "", &json!({"data": {"Corefile": data::text("kind/Corefile")}})).await?;
    let quick = json!({"name": "coredns", "readinessProbe": {"periodSeconds": 1}, "env": direct_api_access(control_plane)});
    let template = json!({"metadata": {"annotations": {ADJUSTED: "true"}}, "spec": {"containers": [quick]}});
    let patch = json!({"spec": {"replicas": 1, "strategy": {"type": "Recreate", "rollingUpdate": null}, "template": template}});
    let path = api.path_of(&coredns("apps", "Deployment")).await?;
    let answer = api.send(http::Method::PATCH, &path, "application/strategic-merge-patch+json", Some(&patch)).await?;
    answer.map_err(|refusal| Error::action("adjust CoreDNS", refusal.message))?;
    wait::until("the new CoreDNS pod", || async {
        let pods = pods(api).await?;
        // Nothing has asked them yet, so they need no time to finish.
        for old in pods.iter().filter(|pod| pod.is_terminating()) {
            api.delete(&old.key(), json!({"gracePeriodSeconds": 0})).await?;
        }
        wait::require(pods.iter().any(|pod| pod.annotation(ADJUSTED).is_some()), "there is none")
    })
    .await
}

/// Replaces the DNS pods with ones that forward nothing. CoreDNS logs a lookup once it has answered, so
/// one that waited for an absent upstream would be missing from the log for seconds.
pub async fn disconnect(api: &Api) -> Result<()> {
    let settings = json!({"data": {"Corefile": data::text("kind/Corefile.disconnected")}});
    api.patch(&coredns("", "ConfigMap"), "", &settings).await?;
    let answer = api.send(http::Method::DELETE, PODS, "application/json", Some(&json!({"gracePeriodSeconds": 1}))).await?;
    answer.map(drop).map_err(|refusal| Error::action("replace the DNS pods", refusal.message))
}

/// Every lookup that has reached the cluster's DNS. `node` is where the marker is sent from.
pub async fn lookups(api: &Api, node: &str) -> Result<Traffic> {
    let marker = format!("{}.{MARKER_ZONE}", digest::short(digest::token()));
    wait::until("the log of the cluster's DNS", || async {
        let (pods, mut logs) = (ready_pods(api).await?, String::new());
        wait::require(!pods.is_empty(), "no ready CoreDNS pod")?;
        for pod in pods {
            script(node, "look-up", &[marker.clone(), pod.text("/status/podIP").into()]).await?;
            let log = api.text(&format!("{}/log", api.path_of(&pod.key()).await?)).await?;
            wait::require(log.contains(&marker), format!("the log of {} lags behind", pod.key()))?;
            logs += &log;
        }
        Ok(parse(&logs))
    })
    .await
}

fn parse(log: &str) -> Traffic {
    let after = |label: &str| {
        let words = log.lines().filter_map(|line| line.split_once(label)?.1.split_once(' '));
        let lookups = words.map(|(address, name)| (name.trim_end_matches('.').to_owned(), address.to_owned()));
        lookups.filter(|(name, _)| !name.ends_with(MARKER_ZONE)).collect()
    };
    Traffic { outside: after("lookup-by "), resolved: after("resolved-for ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_tells_who_answered_and_leaves_out_our_marker() {
        let log = "CoreDNS-1.8.4
[INFO] lookup-by 10.244.0.7 example.dev.
[INFO] lookup-by 10.244.0.7 example.dev.
[INFO] resolved-for 10.244.0.8 db.shop.svc.cluster.local.
[INFO] lookup-by 10.244.0.1 0a1b.marker.syncproof.test.
";
        let only = |name: &str, address: &str| [(name.into(), address.into())].into();
        let (outside, resolved) = (only("example.dev", "10.244.0.7"), only("db.shop.svc.cluster.local", "10.244.0.8"));
        assert_eq!(parse(log), Traffic { outside, resolved });
    }
}
