//! Removes what a scenario brought into the user's cluster, and nothing else.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use serde_json::json;

use super::listing;
use crate::cluster::{Api, api::Custody};
use crate::error::{Error, Result};
use crate::model::{ADMISSION, ARGO, CRD, Json, Key, Object};
use crate::wait;

/// How long an operator gets to finalize one of our objects.
const GRACE: Duration = Duration::from_secs(30);
/// Kubernetes' own controllers always finish.
const STOCK_FINALIZERS: [&str; 4] = ["kubernetes.io/", "k8s.io", "foregroundDeletion", "orphan"];
const CANARY: &str = "syncproof-canary-";

/// In the order of removal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// What would refuse a deletion, or make Applications again.
    Obstacles,
    /// Before their objects, which they would heal.
    Applications,
    /// While their operators still run.
    CustomResources,
    Rest,
    /// A sync that is under way may still try to write what is the user's.
    Guard,
}

fn turn_of(key: &Key) -> Turn {
    match (key.group.as_str(), key.kind.as_str()) {
        (ADMISSION, _) if key.name == super::guard::NAME => Turn::Guard,
        (ADMISSION | "apiregistration.k8s.io", _) | (ARGO, "ApplicationSet") => Turn::Obstacles,
        (ARGO, "Application") => Turn::Applications,
        _ if !key.is_built_in() => Turn::CustomResources,
        _ => Turn::Rest,
    }
}

/// Tells ours from the rest. It remembers, since an owner may go before what it owns.
struct Ours {
    keys: BTreeSet<Key>,
    uids: HashSet<String>,
}

impl Ours {
    fn has(&self, key: &Key) -> bool {
        self.keys.contains(key) || self.keys.contains(&Key::new("", "Namespace", "", &key.namespace))
    }

    fn includes(&self, object: &Object) -> bool {
        let owners = object.list("/metadata/ownerReferences");
        let is_about_ours = match object.kind() {
            "Event" => {
                let subject = Key::referred_by(object.at("/involvedObject"));
                self.has(&subject) || subject.name.starts_with(CANARY)
            }
            // A volume that a provisioner made for one of our claims.
            "PersistentVolume" => {
                let claim = object.at("/spec/claimRef");
                object.annotation("pv.kubernetes.io/provisioned-by").is_some()
                    && self.has(&Key::new("", "PersistentVolumeClaim", claim.text("/namespace"), claim.text("/name")))
            }
            _ => false,
        };
        // A sync that was cut off has made objects that no status lists.
        let tracker = object.annotation("argocd.argoproj.io/tracking-id").and_then(|id| id.split_once(':')).map(|(app, _)| app);
        self.has(&object.key())
            || tracker.is_some_and(|app| self.keys.iter().any(|key| key.is_application() && key.name == app))
            || is_about_ours
            || !owners.is_empty() && owners.iter().all(|owner| self.uids.contains(owner.text("/uid")))
    }

    /// Of the new objects: ours, and the others.
    fn part(&mut self, mut others: Vec<Object>) -> (Vec<Object>, Vec<Object>) {
        let mut ours = Vec::new();
        loop {
            let found: Vec<_> = others.extract_if(.., |object| self.includes(object)).collect();
            if found.is_empty() {
                return (ours, others);
            }
            self.keys.extend(found.iter().map(Object::key));
            self.uids.extend(found.iter().map(|object| object.uid().to_owned()));
            ours.extend(found);
        }
    }
}

/// Returns the objects that have come since, and are not known to be ours.
pub async fn remove(api: &Api, custody: &Custody, since: jiff::Timestamp) -> Result<Vec<Key>> {
    let mut known = Ours { keys: custody.made().clone(), uids: HashSet::new() };
    let (started, mut turn, mut turn_began) = (Instant::now(), Turn::Obstacles, Instant::now());
    // Polled, because it is a list of every kind that must come out empty.
    let mut rounds = tokio::time::interval(Duration::from_millis(500));
    loop {
        rounds.tick().await;
        // A kind that cannot be listed is one whose definition or server is going, and its namespace waits for it.
        let all = listing::by_kind(api).await?.into_iter().flatten().flatten();
        let is_new = |object: &Object| {
            !custody.before.contains(&object.key()) && object.time("/metadata/creationTimestamp").is_none_or(|made| made >= since)
        };
        let (ours, others) = known.part(all.filter(is_new).collect());
        let Some(first) = ours.iter().min_by_key(|object| turn_of(&object.key())) else {
            let is_news = |object: &&Object| object.kind() != "Event" && object.owner().is_none();
            return Ok(others.iter().filter(is_news).map(Object::key).collect());
        };
        if started.elapsed() > wait::patience() + GRACE {
            let last_seen = format!("{} of them, such as {}", ours.len(), first.key());
            return Err(Error::Deadline { what: "the removal of our objects".into(), waited: started.elapsed(), last_seen });
        }
        // What an operator keeps making again goes once that operator has.
        let due = turn_of(&first.key()).max(if turn_began.elapsed() > GRACE { Turn::Rest } else { turn });
        if due > turn {
            (turn, turn_began) = (due, Instant::now());
        }
        let removals = ours.iter().filter(|object| turn_of(&object.key()) <= turn);
        let removals = removals.map(|object| push_out(api, &known, object, started.elapsed() > GRACE));
        futures::future::try_join_all(removals).await?;
    }
}

/// A refusal is not final: the next round sees what stays.
async fn push_out(api: &Api, known: &Ours, object: &Object, is_late: bool) -> Result<()> {
    let key = object.key();
    let goes_with_its_namespace = known.has(&Key::new("", "Namespace", "", &key.namespace));
    let is_stock = |finalizer: &&str| STOCK_FINALIZERS.iter().any(|mark| finalizer.contains(mark));
    let (finalizers, kept): (Vec<_>, Vec<_>) =
        (object.texts("/metadata/finalizers").collect(), object.texts("/metadata/finalizers").filter(is_stock).collect());
    // Argo CD's own finalizer would run delete hooks, and wait for ever on a chart that is stuck.
    if kept != finalizers && (key.group == ARGO || is_late && object.is_terminating()) && key.kind != "PersistentVolume" {
        let _ = api.try_patch(&key, "", &json!({"metadata": {"finalizers": kept}})).await?;
    }
    let is_wanted = match key.kind.as_str() {
        // Its provisioner removes it with its data, unless its class retains that.
        "PersistentVolume" => object.text("/spec/persistentVolumeReclaimPolicy") != "Delete" || !object.has("/spec/claimRef"),
        "Pod" => object.number("/metadata/deletionGracePeriodSeconds").is_none_or(|seconds| seconds > 1),
        CRD | "Namespace" => !object.is_terminating(),
        _ => !object.is_terminating() && (turn_of(&key) != Turn::Rest || !goes_with_its_namespace),
    };
    let options = json!({"gracePeriodSeconds": 1, "propagationPolicy": "Background", "preconditions": {"uid": object.uid()}});
    match if is_wanted { api.delete(&key, options).await } else { Ok(()) } {
        Err(Error::Refused { .. }) => Ok(()),
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn object(kind: &str, namespace: &str, name: &str, mut body: Value) -> Object {
        let metadata = json!({"namespace": namespace, "name": name, "uid": name});
        json_patch::merge(&mut body, &json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}));
        body.into()
    }

    #[test]
    fn ours_is_what_we_made_and_what_follows_from_that_alone() {
        let owned = |owners: &[&str]| json!({"metadata": {"ownerReferences": owners.iter().map(|uid| json!({"uid": uid})).collect::<Vec<_>>()}});
        let about =
            |name: &str| json!({"involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": "default", "name": name}});
        let claimed = |namespace: &str| json!({"metadata": {"annotations": {"pv.kubernetes.io/provisioned-by": "a"}}, "spec": {"claimRef": {"namespace": namespace, "name": "data"}}});
        let new = vec![
            object("Event", "default", "about-ours", about("grandchild")),
            object("Pod", "default", "grandchild", owned(&["child"])),
            object("ConfigMap", "default", "child", owned(&["made"])),
            object("Service", "default", "made", json!({})),
            object("Secret", "shop", "inside", json!({})),
            object("PersistentVolume", "", "our-volume", claimed("shop")),
            object("PersistentVolume", "", "their-volume", claimed("default")),
            object("Event", "default", "about-theirs", about("theirs")),
            object("Secret", "default", "shared", owned(&["made", "theirs"])),
            object("Secret", "default", "made-meanwhile", json!({})),
        ];
        let keys = [Key::new("", "Service", "default", "made"), Key::new("", "Namespace", "", "shop")].into();
        let (ours, others) = Ours { keys, uids: HashSet::new() }.part(new);
        assert_eq!(ours.len(), 6);
        assert_eq!(
            others.iter().map(Object::name).collect::<Vec<_>>(),
            ["their-volume", "about-theirs", "shared", "made-meanwhile"]
        );
    }
}
