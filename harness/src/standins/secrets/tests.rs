use serde_json::{Value, json};

use super::{certificates, content::Content, external, sealed, status, status::Outcome, values};
use crate::history::Redactor;
use crate::model::secrets::tests::{object, order};
use crate::model::{Json, Key, Store, secrets::STOOD_IN};

fn external(target: Value) -> Result<Content, String> {
    let spec = json!({"secretStoreRef": {"name": "vault"}, "target": target, "data": [{"secretKey": "user"}]});
    external::content(order(&object("ExternalSecret", "db", json!({"metadata": {"labels": {"own": "yes"}}, "spec": spec}))))
}

fn keys(content: &Content) -> Vec<&str> {
    content.entries.keys().map(String::as_str).collect()
}

#[test]
fn a_template_replaces_the_fetched_keys_and_the_objects_own_labels() {
    let plain = external(json!({})).unwrap();
    assert!(keys(&plain) == ["user"] && plain.labels.contains_key("own") && plain.is_owned);
    let templated = external(json!({"creationPolicy": "Orphan", "template": {"data": {"url": "db://{{ .user }}"}}})).unwrap();
    assert!(keys(&templated) == ["url"] && !templated.labels.contains_key("own") && !templated.is_owned);
    assert_eq!(keys(&external(json!({"template": {"mergePolicy": "Merge", "data": {"url": ""}}})).unwrap()), ["url", "user"]);
}

#[test]
fn a_template_cannot_read_what_is_not_fetched() {
    let read = |text: &str| external(json!({"template": {"data": {"url": text}}})).map(drop);
    assert!(read("{{ .password | quote }}").unwrap_err().contains("`.password`"));
    assert_eq!(read("{{ with .user | fromJson }}{{ .password }}{{ end }}"), Ok(()));
}

#[test]
fn argo_cd_gets_a_repositorys_own_address_and_no_key_to_choke_on() {
    let data = json!({"url": "https://git.example/a", "sshPrivateKey": "{{ .user }}", "enableOCI": "{{ .user }}", "username": "{{ .user }}"});
    let content =
        external(json!({"template": {"metadata": {"labels": {"argocd.argoproj.io/secret-type": "repository"}}, "data": data}}));
    let filled = values::fill(&content.unwrap(), &Key::default(), &mut certificates::Certificates::new().unwrap()).unwrap();
    assert_eq!(
        json!(filled),
        json!({"enableOCI": "false", "sshPrivateKey": "", "url": "https://git.example/a", "username": values::DUMMY})
    );
}

#[test]
fn a_sealed_secret_opens_only_where_its_scope_lets_it() {
    let opens = |name: &str, namespace: &str, sealed: &str, own: &str, text: &str| {
        let scope = |scope: &str| json!({format!("sealedsecrets.bitnami.com/{scope}"): "true"});
        let template = json!({"metadata": {"name": name, "namespace": namespace, "annotations": scope(sealed)}});
        let body = json!({"metadata": {"annotations": scope(own)}, "spec": {"encryptedData": {"a": text}, "template": template}});
        sealed::content(order(&object("SealedSecret", "db", body))).is_ok()
    };
    let (text, wide, widest) = ("AgBy3i4O", "namespace-wide", "cluster-wide");
    assert!(
        opens("db", "shop", "", "", text) && opens("old", "shop", wide, wide, text) && opens("old", "old", widest, widest, text)
    );
    assert!(
        !opens("old", "shop", "", "", text) && !opens("db", "old", wide, wide, text) && !opens("db", "shop", widest, "", text)
    );
    assert!(!opens("db", "shop", "", "", ""));
}

#[test]
fn an_acme_issuer_gives_no_root_and_an_absent_one_keeps_a_certificate_issuing() {
    let wanted =
        object("Certificate", "web", json!({"spec": {"secretName": "tls", "dnsNames": ["a"], "issuerRef": {"name": "i"}}}));
    let by = |spec: Value| {
        certificates::content(order(&wanted), &Store::from_iter([object("Issuer", "i", json!({"spec": spec}))])).unwrap()
    };
    assert_eq!(keys(&by(json!({"acme": {}}))), ["tls.crt", "tls.key"]);
    assert_eq!(keys(&by(json!({"selfSigned": {}}))), ["ca.crt", "tls.crt", "tls.key"]);
    let told = status::update(order(&wanted), &Outcome::Awaits { key: Key::default(), exists: false }).unwrap();
    assert_eq!(
        Vec::from_iter(told.iter().map(|told| (told.text("/type"), told.text("/status")))),
        [("Ready", "False"), ("Issuing", "True")]
    );
}

#[test]
fn what_a_stand_in_wrote_is_not_hidden_in_other_text_but_its_neighbours_are() {
    let body = json!({"metadata": {"annotations": {STOOD_IN: "url"}}, "stringData": {"url": "git.example", "own": "hunter2!"}});
    let mut redactor = Redactor::default();
    redactor.learn([&object("Secret", "db", body)]);
    assert!(redactor.text("git.example hunter2!").starts_with("git.example hidden:"));
}
