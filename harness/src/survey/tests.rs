//! Handwritten trees: what differs between two, and how far a change reaches.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::changes::{Changes, Effect};
use super::{Node, Reads, Survey, reach::Reach};
use crate::history::Redactor;
use crate::model::{App, Object};
use crate::scenario::Options;

fn object(api: &str, kind: &str, place: &str, rest: Value) -> Value {
    let (namespace, name) = place.split_once('/').unwrap_or(("", place));
    let mut object = json!({"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    json_patch::merge(&mut object, &rest);
    object
}

fn application(name: &str) -> Value {
    let spec = json!({"project": "default", "destination": {"namespace": name}, "syncPolicy": {"syncOptions": ["CreateNamespace=true"]}});
    object("argoproj.io/v1alpha1", "Application", &format!("argocd/{name}"), json!({"spec": spec}))
}

fn settings(place: &str, word: &str) -> Value {
    object("v1", "ConfigMap", place, json!({"data": {"word": word}}))
}

/// A root with these children. `a/b` is the child `b` of `a`.
fn tree(children: &[(&str, Vec<Value>)]) -> Survey {
    let mut nodes = vec![Node::new(application("root").into())];
    for (path, objects) in children {
        let (above, name) = path.split_once('/').unwrap_or(("root", path));
        let parent = nodes.iter().position(|node| node.name() == above).unwrap();
        nodes[parent].objects.push(application(name).into());
        let objects = objects.iter().cloned().map(Object::from).collect();
        nodes.push(Node { parent: Some(parent), objects, ..Node::new(application(name).into()) });
    }
    Survey { nodes, ..Survey::default() }
}

/// `None` if nothing can be left out.
fn left_out(before: &Survey, after: &Survey) -> Option<Vec<String>> {
    Reach::of(before, after, &[], &Options::default()).ok().map(|reach| reach.left_out.children)
}

/// Whether `other` is judged when `shop`, which has `own`, changes; and whether `shop` is when `other` changes.
fn related(own: Value, theirs: Value) -> [bool; 2] {
    let version = |shop, other| {
        let shop = ("shop", vec![settings("shop/mine", shop), own.clone()]);
        tree(&[shop, ("other", vec![settings("other/yours", other), theirs.clone()]), ("idle", Vec::new())])
    };
    [(version("2", "1"), "other"), (version("1", "2"), "shop")]
        .map(|(after, name)| left_out(&version("1", "1"), &after).is_none_or(|names| !names.contains(&name.into())))
}

#[test]
fn a_change_takes_along_what_it_needs_and_what_needs_it() {
    let pod = |spec| object("v1", "Pod", "shop/web", json!({"spec": spec}));
    let mount = || pod(json!({"volumes": [{"secret": {"secretName": "db-login"}}]}));
    let queue = || object("q.example/v1", "Queue", "shop/orders", json!({}));
    let names = json!({"spec": {"group": "q.example", "names": {"kind": "Queue"}}});
    let rbac = "rbac.authorization.k8s.io/v1";
    let port = |place| object("v1", "Service", place, json!({"spec": {"ports": [{"nodePort": 30080}]}}));
    let subject = json!({"subjects": [{"kind": "ServiceAccount", "name": "runner", "namespace": "shop"}]});
    let cases = [
        (mount(), object("v1", "Secret", "shop/db-login", json!({}))),
        (mount(), object("c.example/v1", "Certificate", "shop/tls", json!({"spec": {"secretName": "db-login"}}))),
        (mount(), object("p.example/v1", "Cluster", "shop/db", json!({}))),
        (mount(), object("v1", "Namespace", "shop", json!({}))),
        (mount(), object("v1", "LimitRange", "shop/limits", json!({}))),
        (mount(), object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard", json!({}))),
        (queue(), object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "queues.q.example", names)),
        (queue(), object(rbac, "ClusterRole", "operator", json!({"rules": [{"apiGroups": ["q.example"]}]}))),
        (pod(json!({"serviceAccountName": "runner"})), object(rbac, "ClusterRoleBinding", "grant", subject)),
        (settings("shop/url", "postgres://db.data.svc:5432"), object("v1", "Service", "data/db", json!({}))),
        (settings("other/same", "a"), settings("other/same", "b")),
        (port("shop/a"), port("other/b")),
    ];
    for (own, theirs) in cases {
        assert_eq!(related(own, theirs.clone()), [true, true], "{theirs}");
    }
    assert_eq!(related(mount(), object("v1", "Secret", "elsewhere/db-login", json!({}))), [false, false]);
    assert_eq!(related(mount(), settings("shop/unnamed", "a")), [true, true], "other lives in the namespace that shop creates");
}

#[test]
fn a_grandchild_brings_its_parent_and_only_what_will_appear_is_expected() {
    let version = |word| {
        let names = ["a", "a/a2", "b", "b/b1"].map(|name| (name, Vec::new()));
        tree(&[&names[..], &[("a/a1", vec![settings("a1/x", word)])]].concat())
    };
    let reach = Reach::of(&version("1"), &version("2"), &[], &Options::default()).unwrap();
    assert_eq!(reach.left_out.children, ["a2", "b", "b1"]);
    assert_eq!(reach.left_out.expected.iter().map(|key| &key.name).collect::<Vec<_>>(), ["a2", "b"]);
}

#[test]
fn what_is_unsure_is_judged() {
    let before = tree(&[("a", Vec::new()), ("b", Vec::new()), ("c", Vec::new())]);
    let mut after = before.clone();
    after.nodes[1].reads.paths.push("/repository/a".into());
    after.nodes[2].failure = Some("no network".into());
    after.nodes[2].reads.paths.push("/repository/b".into());
    let reach = |file: &str| Reach::of(&before, &after, &[PathBuf::from(file)], &Options::default());
    assert_eq!(reach("/repository/a/values.yaml").unwrap().left_out.children, ["c"]);
    assert_eq!(reach("/repository/b/values.yaml").unwrap_err(), "b changed and could not be rendered beforehand");
}

#[test]
fn removing_a_giver_reaches_its_users() {
    let user = ("user", vec![settings("user/url", "db.data")]);
    let before = tree(&[user.clone(), ("idle", Vec::new()), ("data", vec![object("v1", "Service", "data/db", json!({}))])]);
    assert_eq!(left_out(&before, &tree(&[user, ("idle", Vec::new())])).unwrap(), ["idle"]);
}

#[test]
fn a_secret_shows_as_changed_and_never_in_plain() {
    let version = |password: &str| {
        let secret = object("v1", "Secret", "a/login", json!({"stringData": {"password": password, "pin": "42"}}));
        tree(&[("a", vec![secret]), ("b", vec![settings("b/url", &format!("db?with={password}"))])])
    };
    let changes = Changes::between(&version("planted-one"), &version("planted-two"), "main", &mut Redactor::default());
    let hunks: String = changes.applications.iter().flat_map(|app| &app.objects).map(|object| object.hunks.clone()).collect();
    assert!(hunks.contains("-  password: hidden:") && hunks.contains("+  password: hidden:"), "{hunks}");
    assert!(hunks.contains("\n   pin: hidden:") && !hunks.contains("planted") && !hunks.contains("cGxhbnRl"), "{hunks}");
}

#[test]
fn the_children_of_a_parent_that_fails_are_not_called_removed() {
    let (before, mut after) = (tree(&[("a", Vec::new()), ("a/a1", Vec::new()), ("b", Vec::new())]), tree(&[("a", Vec::new())]));
    after.nodes[1].failure = Some("bad template".into());
    let changes = Changes::between(&before, &after, "main", &mut Redactor::default());
    let effects: Vec<_> = changes.applications.iter().map(|app| (app.name.as_str(), app.effect)).collect();
    assert_eq!(effects, [("b", Effect::Removed), ("root", Effect::Changed)]);
    let reasons = [("a", "bad template"), ("a1", "it comes from a, which could not be rendered")];
    assert_eq!(changes.unknown, reasons.map(|(name, reason)| (name.into(), reason.into())));
}

#[test]
fn a_render_is_taken_over_only_where_all_its_files_are_known() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let dependent = "name: c\ndependencies: [{name: d, repository: 'file://../d'}]";
    for (file, text) in [("c/Chart.yaml", dependent), ("d/Chart.yaml", "name: d"), ("k/kustomization.yaml", ""), ("l/a.yaml", "")]
    {
        crate::files::write(&root.join(file), text).unwrap();
    }
    std::os::unix::fs::symlink("../k", root.join("l/link")).unwrap();
    let reads = |source: Value| {
        let app = json!({"spec": {"sources": [{"repoURL": "r", "ref": "v"}, source]}}).into();
        Reads::of(App(&app), &|_| Some(root.clone()), &|_| Vec::new())
    };
    let chart = reads(json!({"path": "c", "helm": {"valueFiles": ["$v/one.yaml", "/two.yaml", "../gone/three.yaml"]}}));
    assert_eq!(chart.paths, ["c", "d", "one.yaml", "two.yaml", "gone/three.yaml"].map(|path| root.join(path)));
    assert!(chart.is_complete && !chart.asks_for_apis);
    let open = [json!({"path": "k"}), json!({"path": "l"}), json!({"path": "d", "helm": {"valueFiles": ["/env/*.yaml"]}})];
    assert_eq!(open.map(|source| reads(source).is_complete), [false; 3]);
}
