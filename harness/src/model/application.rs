//! An Application's status, read with its traps in mind.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Condition, Json, Key, Object, glob};

/// Argo CD removes this annotation when it has compared the Application afresh.
pub const REFRESH: &str = "argocd.argoproj.io/refresh";

pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";
/// The label that asks the GitOps operator for rights in a namespace.
pub const MANAGED_BY: &str = "argocd.argoproj.io/managed-by";

/// The user in whose name the harness syncs by hand.
pub const SYNCER: &str = "syncproof";

/// What this Argo CD does that a stock one has switched off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Features {
    /// Its `application.namespaces`: globs, or regular expressions between slashes.
    pub application_namespaces: Vec<String>,
    pub hydrates: bool,
    pub plugins: Vec<String>,
}

impl Features {
    pub fn watches(&self, namespace: &str) -> bool {
        self.application_namespaces.iter().any(|pattern| {
            match pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
                Some(expression) => regex::Regex::new(expression).is_ok_and(|expression| expression.is_match(namespace)),
                None => glob(pattern, namespace),
            }
        })
    }
}

/// The health check of child Applications.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub script: String,
    /// Whether a Degraded child is known to keep its parent waiting.
    pub holds_degraded: bool,
}

#[derive(Clone, Copy)]
pub struct App<'a>(pub &'a Object);

/// One object's part in a sync attempt.
#[derive(Clone, Copy)]
pub struct Task<'a>(&'a Value, App<'a>);

/// One of `status.resources`: an object that the Application manages.
#[derive(Clone, Copy)]
pub struct ManagedResource<'a>(&'a Value);

impl<'a> ManagedResource<'a> {
    pub fn key(self) -> Key {
        Key::referred_by(self.0)
    }

    pub fn is_hook(self) -> bool {
        self.0.is_true("/hook")
    }

    pub fn is_out_of_sync(self) -> bool {
        self.0["status"] == "OutOfSync"
    }

    pub fn needs_pruning(self) -> bool {
        self.0.is_true("/requiresPruning")
    }

    /// Empty for a kind with no health check.
    pub fn health(self) -> &'a str {
        self.0.text("/health/status")
    }

    pub fn health_message(self) -> &'a str {
        self.0.text("/health/message")
    }

    pub fn is_unhealthy(self) -> bool {
        !self.is_hook() && !matches!(self.health(), "" | "Healthy")
    }
}

impl<'a> Task<'a> {
    pub fn key(self) -> Key {
        let key = Key::referred_by(self.0);
        // A sync result lists a cluster-wide object under the destination namespace; `resources` does not.
        let is_cluster_wide =
            |listed: &Value| listed["name"] == *key.name && listed["kind"] == *key.kind && !listed.has("/namespace");
        if key.kind.starts_with("ClusterRole") || self.1.resources().any(|listed| is_cluster_wide(listed.0)) {
            Key { namespace: String::new(), ..key }
        } else {
            key
        }
    }

    pub fn message(self) -> &'a str {
        self.0.text("/message")
    }

    pub fn is_hook(self) -> bool {
        self.0.has("/hookType")
    }

    pub fn is_running(self) -> bool {
        self.0["hookPhase"] == "Running"
    }

    /// Refused by the API server or by Argo CD, as opposed to applied and then unhealthy.
    pub fn was_rejected(self) -> bool {
        self.0["status"] == "SyncFailed"
    }

    pub fn has_failed(self) -> bool {
        self.was_rejected() || matches!(self.0.text("/hookPhase"), "Failed" | "Error")
    }
}

/// Go leaves zero values out of what it writes, so they must not tell a spec from its echo.
fn without_zero_values(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let is_zero =
                |value: &Value| value.is_null() || *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty);
            let kept = fields
                .iter()
                .map(|(name, value)| (name.clone(), without_zero_values(value)))
                .filter(|(_, value)| !is_zero(value));
            Some(kept.collect::<serde_json::Map<_, _>>()).filter(|fields| !fields.is_empty()).map_or(Value::Null, Value::Object)
        }
        Value::Array(items) => items.iter().map(without_zero_values).collect(),
        other => other.clone(),
    }
}

/// `sources` if there are any, else `source`; likewise for revisions.
fn one_or_many<'a>(holder: &'a Value, one: &str) -> &'a [Value] {
    match holder[format!("{one}s")].list("") {
        [] if holder[one].is_null() => &[],
        [] => std::slice::from_ref(&holder[one]),
        many => many,
    }
}

fn same_sources(one: &Value, other: &Value) -> bool {
    one_or_many(one, "source").iter().map(without_zero_values).eq(one_or_many(other, "source").iter().map(without_zero_values))
}

impl<'a> App<'a> {
    /// What it syncs. With a hydrator that is the sync branch, which only the status spells out as a source.
    pub fn sources(self) -> &'a [Value] {
        one_or_many(self.source_holder(), "source")
    }

    fn source_holder(self) -> &'a Value {
        self.0.at(if self.dry_source().is_some() { "/status/sync/comparedTo" } else { "/spec" })
    }

    /// The sources that its author wrote: a hydrator's dry source, or else what it syncs.
    pub fn written_sources(self) -> &'a [Value] {
        self.dry_source().map_or_else(|| self.sources(), std::slice::from_ref)
    }

    /// The hydrator's last or running operation, if that is for the present spec.
    pub fn hydration(self) -> Option<&'a Value> {
        let (operation, wanted) = (self.0.at("/status/sourceHydrator/currentOperation"), self.0.at("/spec/sourceHydrator"));
        (!wanted.is_null() && without_zero_values(&operation["sourceHydrator"]) == without_zero_values(wanted))
            .then_some(operation)
    }

    /// Its name in Argo CD's caches, where the instance is in the namespace `home`.
    pub fn instance_name(self, home: &str) -> String {
        if self.0.namespace() == home { self.0.name().into() } else { format!("{}_{}", self.0.namespace(), self.0.name()) }
    }

    /// The source from which Argo CD's hydrator would write the branch that it syncs. It outranks `source` and `sources`.
    pub fn dry_source(self) -> Option<&'a Value> {
        self.0["spec"]["sourceHydrator"].get("drySource")
    }

    pub fn destination_namespace(self) -> &'a str {
        self.0.text("/spec/destination/namespace")
    }

    pub fn revisions(self) -> Vec<&'a str> {
        one_or_many(self.0.at("/status/sync"), "revision").iter().filter_map(Value::as_str).collect()
    }

    pub fn sync(self) -> &'a str {
        self.0.text("/status/sync/status")
    }

    pub fn health(self) -> &'a str {
        self.0.text("/status/health/status")
    }

    pub fn resources(self) -> impl Iterator<Item = ManagedResource<'a>> {
        self.0.list("/status/resources").iter().map(ManagedResource)
    }

    pub fn resource(self, key: &Key) -> Option<ManagedResource<'a>> {
        self.resources().find(|resource| resource.0["name"] == *key.name && resource.key() == *key)
    }

    /// Whether it has nothing that could ever be OutOfSync.
    pub fn is_empty(self) -> bool {
        self.resources().all(ManagedResource::is_hook)
    }

    /// How many sources give manifests, as opposed to only values.
    pub fn rendering_sources(self) -> usize {
        let renders = |source: &&Value| !source.has("/ref") || source.has("/path") || source.has("/chart");
        self.sources().iter().filter(renders).count()
    }

    pub fn project(self) -> &'a str {
        self.0.text("/spec/project")
    }

    pub fn deploys_elsewhere(self) -> bool {
        let destination = self.0.at("/spec/destination");
        destination["server"].as_str().is_some_and(|server| server != IN_CLUSTER)
            || !matches!(destination.text("/name"), "" | "in-cluster")
    }

    pub fn has_sync_option(self, option: &str) -> bool {
        self.0.texts("/spec/syncPolicy/syncOptions").any(|listed| listed == option)
    }

    pub fn prunes(self) -> bool {
        self.0.is_true("/spec/syncPolicy/automated/prune")
    }

    pub fn retry_count(self) -> Option<i64> {
        self.0.number("/status/operationState/retryCount")
    }

    /// What the last comparison was rendered from. Equal inputs should give equal renders.
    pub fn inputs(self) -> Value {
        let sources: Vec<_> =
            one_or_many(self.0.at("/status/sync/comparedTo"), "source").iter().map(without_zero_values).collect();
        serde_json::json!([sources, self.revisions()])
    }

    /// The objects that a self-heal is about to restore. No other automated sync lists any.
    pub fn healing(self) -> impl Iterator<Item = Key> {
        self.0.list("/operation/sync/resources").iter().map(Key::referred_by)
    }

    /// Whether the last operation synced all that is now wanted, hooks included.
    pub fn has_synced_in_full(self) -> bool {
        let is_partial = self.0.has("/status/operationState/operation/sync/resources/0");
        self.phase() == "Succeeded" && self.is_compared() && self.operation_is_current() && !is_partial
    }

    /// Whether `ignoreDifferences` may cover this field. What is chosen by jq or by manager counts as covered.
    pub fn ignores(self, key: &Key, pointer: &str) -> bool {
        self.0.list("/spec/ignoreDifferences").iter().any(|entry| {
            let names = |field: &str, actual: &str| entry[field].as_str().is_none_or(|named| named.is_empty() || named == actual);
            let is_about_it = glob(entry.text("/group"), &key.group) && glob(entry.text("/kind"), &key.kind);
            let covers = entry.texts("/jsonPointers").any(|ignored| format!("{pointer}/").starts_with(&format!("{ignored}/")))
                || entry.has("/jqPathExpressions/0")
                || entry.has("/managedFieldsManagers/0");
            is_about_it && names("name", &key.name) && names("namespace", &key.namespace) && covers
        })
    }

    pub fn phase(self) -> &'a str {
        self.0.text("/status/operationState/phase")
    }

    pub fn message(self) -> &'a str {
        self.0.text("/status/operationState/message")
    }

    pub fn tasks(self) -> impl Iterator<Item = Task<'a>> {
        self.0.list("/status/operationState/syncResult/resources").iter().map(move |task| Task(task, self))
    }

    /// Conditions that block a comparison or a sync. `SyncError` only repeats a failed operation.
    pub fn errors(self) -> impl Iterator<Item = Condition<'a>> {
        Condition::all(self.0).filter(|condition| condition.kind().ends_with("Error"))
    }

    pub fn warnings(self) -> impl Iterator<Item = Condition<'a>> {
        Condition::all(self.0).filter(|condition| !condition.kind().ends_with("Error"))
    }

    pub fn is_automated(self) -> bool {
        let policy = self.0.at("/spec/syncPolicy/automated");
        !policy.is_null() && policy["enabled"] != false
    }

    /// Whether its last sync was one that the harness started, for want of an automated one.
    pub fn was_synced_by_hand(self) -> bool {
        !self.is_automated() && self.0.text("/status/operationState/operation/initiatedBy/username") == SYNCER
    }

    pub fn heals_itself(self) -> bool {
        self.is_automated() && self.0.is_true("/spec/syncPolicy/automated/selfHeal")
    }

    pub fn has_operation(self) -> bool {
        self.0.has("/operation") || matches!(self.phase(), "Running" | "Terminating")
    }

    /// An attempt has failed and the next is scheduled.
    pub fn is_backing_off(self) -> bool {
        self.phase() == "Running" && self.0.has("/status/operationState/finishedAt")
    }

    /// Whether the last pass over the sync ended in a wait. While a retry makes its first pass, which
    /// can take seconds, the tasks in the status are still those of the attempt before.
    pub fn is_waiting(self) -> bool {
        self.message().starts_with("waiting for")
    }

    pub fn has_retries_left(self) -> bool {
        let state = self.0.at("/status/operationState");
        let limit = state.number("/operation/retry/limit").unwrap_or(0);
        limit < 0 || state.number("/retryCount").unwrap_or(0) < limit
    }

    /// Whether the status is about the present spec. After a change the old verdict lingers.
    pub fn is_compared(self) -> bool {
        let compared = self.0.at("/status/sync/comparedTo");
        let is_the_sync_source = |dry: &Value| {
            let (source, wanted) = (&compared["source"], self.0.at("/spec/sourceHydrator/syncSource"));
            [&source["repoURL"], &source["path"], &source["targetRevision"]]
                == [&dry["repoURL"], &wanted["path"], &wanted["targetBranch"]]
        };
        !compared.is_null()
            && self.dry_source().map_or_else(|| same_sources(compared, &self.0["spec"]), is_the_sync_source)
            && compared.text("/destination/namespace") == self.destination_namespace()
    }

    /// Whether the last operation was for what is now wanted.
    pub fn operation_is_current(self) -> bool {
        let result = self.0.at("/status/operationState/syncResult");
        let revisions = one_or_many(result, "revision").iter().filter_map(Value::as_str);
        result.is_null() && !self.phase().is_empty()
            || same_sources(result, self.source_holder()) && revisions.eq(self.revisions())
    }

    /// What a gate should wait for.
    pub fn is_ready(self) -> bool {
        self.sync() == "Synced" && self.health() == "Healthy" && self.is_compared()
    }

    pub fn is_converged(self) -> bool {
        let settled = !self.has_operation() && matches!(self.phase(), "" | "Succeeded") && self.errors().next().is_none();
        settled && self.is_ready() && !self.0.is_terminating()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn converged_after(change: impl FnOnce(&mut Value)) -> bool {
        let source = json!({"repoURL": "r", "path": "p"});
        let mut app = json!({
            "spec": {"source": source},
            "status": {"sync": {"status": "Synced", "comparedTo": {"source": source}}, "health": {"status": "Healthy"}},
        });
        change(&mut app);
        App(&app.into()).is_converged()
    }

    #[test]
    fn synced_and_healthy_is_not_enough() {
        assert!(converged_after(|_| {}));
        assert!(!converged_after(|app| app["spec"]["source"]["path"] = "moved".into()));
        assert!(!converged_after(|app| app["operation"] = json!({"sync": {}})));
        assert!(!converged_after(|app| app["status"]["operationState"] = json!({"phase": "Running"})));
        assert!(!converged_after(|app| app["status"]["operationState"] = json!({"phase": "Failed"})));
        assert!(!converged_after(|app| app["status"]["conditions"] = json!([{"type": "ComparisonError"}])));
    }

    #[test]
    fn zero_values_that_argo_cd_drops_do_not_make_a_status_stale() {
        assert!(converged_after(|app| app["spec"]["source"]["directory"] = json!({"recurse": false, "jsonnet": {}})));
        assert!(converged_after(|app| app["status"]["conditions"] = json!([{"type": "OrphanedResourceWarning"}])));
    }
}
