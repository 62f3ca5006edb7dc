//! A prerequisite's own copy of a CRD that the cluster has already.

use serde_json::{Value, json};

use super::Session;
use crate::error::Result;
use crate::history::Entry;
use crate::model::{CRD, Json, Object, Stub};

/// The versions of `first`, then those that only `second` has. Objects may be stored in them, or be about to use them.
fn versions(first: &Object, second: &Object) -> Vec<Value> {
    let own = first.list("/spec/versions");
    let others = second.list("/spec/versions").iter().filter(|other| own.iter().all(|version| version["name"] != other["name"]));
    let unstored = |version: &Value| {
        let mut version = version.clone();
        json_patch::merge(&mut version, &json!({"storage": false}));
        version
    };
    own.iter().cloned().chain(others.map(unstored)).collect()
}

/// The flags that keep these CRDs out of a `helm install`, which would refuse to touch them, or else overwrite them.
pub fn left_out(names: &[String]) -> Vec<String> {
    let names = format!("names={}", names.join("|").replace('.', "[.]"));
    let arguments = ["-v", &names, include_str!("definitions.awk")].map(|argument| format!("--post-renderer-args={argument}"));
    ["--post-renderer=awk".into()].into_iter().chain(arguments).collect()
}

impl Session<'_> {
    pub(super) fn is_second_definition(&self, object: &Object) -> bool {
        object.kind() == CRD && self.world().objects.get(&object.key()).is_some()
    }

    /// Argo CD and the stand-ins write objects that another schema may refuse.
    fn needs_own_schema(&self, definition: &Object) -> bool {
        let is_written =
            |stub: &&Stub| self.spec.scenario.mode.openshift_stubs && (!stub.status.is_null() || stub.stand_in.is_some());
        self.spec.argocd.definitions.iter().any(|own| own.name() == definition.name())
            || Stub::all(&self.spec.scenario.mode.stand_ins)
                .filter(is_written)
                .any(|stub| format!("{}.{}", stub.plural, stub.group()) == definition.name())
    }

    /// The copy takes the place of the cluster's where it can, and no version is lost either way.
    pub(super) async fn merge_definition(&mut self, copy: &Object) -> Result<()> {
        let (key, keeps_own) = (copy.key(), self.needs_own_schema(copy));
        let live = self.site.api.get(&key).await?;
        let mut patch = json!({"spec": if keeps_own { json!({}) } else { copy["spec"].clone() }});
        let versions = if keeps_own { versions(&live, copy) } else { versions(copy, &live) };
        json_patch::merge(&mut patch, &json!({"spec": {"versions": versions}}));
        let why = match self.site.api.try_patch(&key, "", &patch).await? {
            Ok(written) => {
                self.await_echo(&written).await?;
                keeps_own.then(String::new)
            }
            Err(refusal) => Some(format!(", which was rejected: {}", refusal.message)),
        };
        if let Some(why) = why {
            self.recorder.record(Entry::Note(format!("the cluster's own {key} stood in for a prerequisite's copy{why}")));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::{Run, command};

    #[tokio::test]
    async fn only_the_named_definitions_are_left_out() {
        let documents = [
            "kind: CustomResourceDefinition\nmetadata:\n  name: \"as.b.test\"",
            r#"{"kind": "CustomResourceDefinition", "metadata": {"name": "cs.b.test"}}"#,
            "kind: CustomResourceDefinition\nmetadata: {name: as.b.test.other}",
            "kind: ClusterRole\nmetadata: {name: as.b.test}",
        ];
        let flags = left_out(&["as.b.test".into(), "cs.b.test".into()]);
        let words: Vec<_> = flags.iter().map(|flag| flag.split_once('=').unwrap().1).collect();
        let kept = command(words[0]).args(&words[1..]).bytes(documents.join("\n---\n").as_bytes()).await.unwrap();
        assert_eq!(documents.map(|document| String::from_utf8_lossy(&kept).contains(document)), [false, false, true, true]);
    }

    #[test]
    fn no_version_is_lost_and_only_one_is_stored() {
        let definition = |versions: Value| Object::from(json!({"spec": {"versions": versions}}));
        let first = definition(json!([{"name": "v2", "storage": true}, {"name": "v1", "served": false}]));
        let second = definition(json!([{"name": "v1", "served": true}, {"name": "v0", "storage": true}]));
        let merged = json!([{"name": "v2", "storage": true}, {"name": "v1", "served": false}, {"name": "v0", "storage": false}]);
        assert_eq!(Value::from(versions(&first, &second)), merged);
    }
}
