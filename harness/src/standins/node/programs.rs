//! Programs that many charts run in a hook, and whose arguments say all that they create.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::model::{Json, Object, workload};

/// The Secrets that the pod's containers would create, with dummy values.
pub fn created_by(pod: &Object) -> Vec<Value> {
    workload::containers(pod).filter_map(|container| secret_of(pod.namespace(), container)).collect()
}

fn secret_of(namespace: &str, container: &Value) -> Option<Value> {
    let words: Vec<_> = workload::arguments(container).into_iter().flat_map(|word| word.splitn(2, '=')).collect();
    // A `$(VARIABLE)` here is the pod's own namespace.
    let flag =
        |name: &str| words.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1]).filter(|value| !value.contains('$'));
    let (name, keys) = if container.text("/image").contains("kube-webhook-certgen") && words.contains(&"create") {
        let keys = [("--ca-name", "ca"), ("--cert-name", "cert"), ("--key-name", "key")];
        (flag("--secret-name")?, keys.map(|(name, default)| flag(name).unwrap_or(default)).to_vec())
    } else if words.ends_with(&["argocd", "admin", "redis-initial-password"]) {
        ("argocd-redis", vec!["auth"])
    } else {
        return None;
    };
    let entries: BTreeMap<_, _> = keys.into_iter().map(|key| (key, "x")).collect();
    let metadata = json!({"name": name, "namespace": flag("--namespace").unwrap_or(namespace)});
    Some(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_program_creates_what_its_arguments_name() {
        let arguments = json!(["create", "--namespace=$(POD_NAMESPACE)", "--secret-name", "admission", "--key-name=tls.key"]);
        let secret = |image: &str| secret_of("shop", &json!({"image": image, "args": arguments}));
        let made = secret("registry.example/kube-webhook-certgen:1").unwrap();
        assert_eq!(made["metadata"], json!({"name": "admission", "namespace": "shop"}));
        assert_eq!(made["stringData"], json!({"ca": "x", "cert": "x", "tls.key": "x"}));
        assert_eq!(secret("registry.example/other:1"), None);
    }
}
