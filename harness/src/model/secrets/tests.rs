use serde_json::{Value, json};

use super::*;

/// In the namespace `shop`, unless its kind has none.
pub fn object(kind: &str, name: &str, mut body: Value) -> Object {
    let family = FAMILIES.iter().find(|family| family.kinds.contains_key(kind));
    let version = family.map_or("v1".into(), |family| format!("{}/v1", family.group));
    let namespace = (!is_cluster_wide(kind) && kind != "Namespace").then_some("shop");
    json_patch::merge(
        &mut body,
        &json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}),
    );
    body.into()
}

pub fn definition(group: &str, kind: &str) -> Object {
    let names = json!({"kind": kind, "plural": format!("{}s", kind.to_lowercase())});
    let spec = json!({"group": group, "names": names, "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}}]});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": kind}, "spec": spec})
        .into()
}

pub fn order(object: &Object) -> Order<'_> {
    Order::of(object).unwrap()
}

fn store(objects: &[Object]) -> Store {
    objects.iter().cloned().collect()
}

fn external(store_kind: &str, target: Value) -> Object {
    let spec = json!({"secretStoreRef": {"name": "vault", "kind": store_kind}, "target": target, "data": [{"secretKey": "a"}]});
    object("ExternalSecret", "db", json!({"spec": spec}))
}

#[test]
fn a_store_must_exist_under_the_kind_that_is_named_and_be_ready() {
    let (wanting, defined) = (external("", json!({})), definition(EXTERNAL_SECRETS, "SecretStore"));
    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    let awaited = |other: Object| order(&wanting).awaited(&store(&[defined.clone(), other])).map(|key| key.to_string());
    assert_eq!(awaited(object("ClusterSecretStore", "vault", ready.clone())).unwrap(), "SecretStore/shop/vault");
    assert!(awaited(object("SecretStore", "vault", json!({}))).is_some());
    assert_eq!(awaited(object("SecretStore", "vault", ready)), None);
}

#[test]
fn a_cluster_store_serves_only_the_namespaces_that_its_conditions_admit() {
    let wanting = external("ClusterSecretStore", json!({}));
    let is_refused = |condition: Value| {
        let namespace = object("Namespace", "shop", json!({"metadata": {"labels": {"team": "a"}}}));
        let vault = object("ClusterSecretStore", "vault", json!({"spec": {"conditions": [condition]}}));
        order(&wanting).conflict(&store(&[namespace, vault])).is_some()
    };
    assert!(is_refused(json!({"namespaces": ["other"]})));
    assert!(!is_refused(json!({"namespaceRegexes": ["^sh"]})));
    assert!(!is_refused(json!({"namespaceSelector": {"matchLabels": {"team": "a"}}})));
}

#[test]
fn a_secret_has_one_maker() {
    let owners = json!([{"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "name": "other", "controller": true}]);
    let taken = store(&[object("Secret", "db", json!({"metadata": {"ownerReferences": owners}}))]);
    assert!(order(&external("", json!({}))).conflict(&taken).unwrap().contains("belongs to ExternalSecret/shop/other"));
    assert_eq!(order(&external("", json!({"name": "elsewhere"}))).conflict(&taken), None);
    let sealed = object("SealedSecret", "db", json!({}));
    let managed = json!({"metadata": {"annotations": {"sealedsecrets.bitnami.com/managed": "true"}}});
    assert!(order(&sealed).conflict(&store(&[object("Secret", "db", json!({}))])).is_some());
    assert_eq!(order(&sealed).conflict(&store(&[object("Secret", "db", managed)])), None);
}

#[test]
fn keys_are_unknown_only_where_no_template_names_them() {
    let is_open = |template: Value| {
        let spec = json!({"dataFrom": [{"extract": {}}], "target": {"template": template}});
        order(&object("ExternalSecret", "db", json!({"spec": spec}))).is_open()
    };
    assert!(is_open(json!(null)) && is_open(json!({"data": {"a": "b"}, "mergePolicy": "Merge"})));
    assert!(is_open(json!({"templateFrom": [{"literal": "a: b"}]})));
    assert!(!is_open(json!({"data": {"a": "b"}})));
}

#[test]
fn an_ingress_orders_a_certificate_for_each_complete_tls_entry() {
    let ingress = |annotations: Value| {
        let tls = json!([{"hosts": ["a"], "secretName": "a-tls"}, {"secretName": "no-hosts"}]);
        object("Ingress", "web", json!({"metadata": {"annotations": annotations}, "spec": {"tls": tls}}))
    };
    let made = order(&ingress(json!({"cert-manager.io/cluster-issuer": "acme"}))).offspring(&Store::default());
    assert_eq!(
        Vec::from_iter(made.iter().map(|made| (made.name(), made.text("/spec/issuerRef/kind")))),
        [("a-tls", "ClusterIssuer")]
    );
    assert!(Order::of(&ingress(json!({"cert-manager.io/cluster-issuer": "a", "cert-manager.io/issuer": "b"}))).is_none());
}
