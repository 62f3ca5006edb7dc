//! The DNS of a disconnected cluster, whose log says who looked up what.

use serde_json::{Value, json};

use crate::cluster::{Api, Traffic, docker::script};
use crate::error::{Error, Result};
use crate::model::{Json, Key, Object};
use crate::{data, digest, wait};

const PODS: &str = "/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3Dkube-dns";
/// The harness looks up a name in here, and has read the log up to that moment when it sees it.
const MARKER_ZONE: &str = "marker.syncproof.test";

pub async fn ready_pods(api: &Api) -> Result<Vec<Object>> {
    let list = api.try_get(PODS).await?;
    let list = list.map_err(|refusal| Error::action("list the DNS pods", refusal.message))?;
    let with_kind =
        |item: &Value| json!({"apiVersion": "v1", "kind": "Pod", "metadata": item["metadata"], "status": item["status"]}).into();
    Ok(list.list("/items").iter().map(with_kind).filter(|pod: &Object| !pod.is_terminating() && pod.holds("Ready")).collect())
}

/// Replaces the DNS pods with ones that forward nothing. CoreDNS logs a lookup once it has answered, so
/// one that waited for an absent upstream would be missing from the log for seconds.
pub async fn disconnect(api: &Api) -> Result<()> {
    let settings = json!({"data": {"Corefile": data::text("kind/Corefile.disconnected")}});
    api.patch(&Key::new("", "ConfigMap", "kube-system", "coredns"), "", &settings).await?;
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
