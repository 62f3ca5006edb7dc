//! A child that the hub sends to a spoke.

use super::*;
use crate::model::fleet::{Origin, Place, Spoke};

const REFUSED: &str =
    "application destination server 'https://x' and namespace 'shop' do not match any of the allowed destinations";

fn on_north(entry: Entry) -> Entry {
    Entry::On { cluster: "north".into(), entry: Box::new(entry) }
}

fn argo(kind: &str, name: &str, body: Value) -> Object {
    let mut made = object("argoproj.io/v1alpha1", kind, name, body).into_value();
    made["metadata"]["namespace"] = "argocd".into();
    made.into()
}

/// The child `edge` goes to the spoke `north`, and Argo CD has found its spec invalid.
fn refused_child(changes: Value, origin: Origin, allowed: Value) -> Story {
    let mut story = Story::new(changes);
    let spec = json!({"project": "team", "source": {"repoURL": "r"}, "destination": {"name": "north", "namespace": "shop"}});
    let status = json!({"conditions": [{"type": "InvalidSpecError", "message": REFUSED}]});
    let child = argo("Application", "edge", json!({"spec": spec, "status": status}));
    story.converge().see(argo("AppProject", "team", json!({"spec": {"destinations": [allowed]}})));
    story.tell(on_north(Entry::Object(object("v1", "ServiceAccount", "default", json!({})))));
    story.tell(Entry::Joined(Spoke { name: "north".into(), origin, pulls: false }));
    story.tell(Entry::Placed { app: child.key(), place: Place::Spoke("north".into()) }).see(child).tell(Entry::Refreshed);
    story
}

#[test]
fn a_project_refuses_a_spoke_only_by_what_is_known_of_it() {
    let verdict = |origin, allowed| refused_child(json!({}), origin, allowed).result().0;
    let by_server = json!({"server": "https://north.example", "namespace": "shop"});
    assert_eq!(verdict(Origin::Named, by_server.clone()), Verdict::Inconclusive);
    assert_eq!(verdict(Origin::Declared, by_server), Verdict::Fail);
    assert_eq!(verdict(Origin::Named, json!({"name": "south", "namespace": "shop"})), Verdict::Fail);
    assert_eq!(verdict(Origin::Named, json!({"server": "https://north.example", "namespace": "other"})), Verdict::Fail);
}

#[test]
fn an_allowance_for_one_cluster_excuses_nothing_on_another() {
    let clusters = |cluster: Value| {
        let allow = json!({"allow": [{"code": "sync-failed", "cluster": cluster, "reason": "known"}]});
        let findings = refused_child(allow, Origin::Declared, json!({})).end().findings;
        findings.into_iter().map(|finding| finding.cluster).collect::<Vec<_>>()
    };
    assert_eq!([json!("south"), json!("")].map(clusters), [["north"], ["north"]]);
    assert!([json!("north"), Value::Null].map(clusters).iter().all(Vec::is_empty));
}

#[test]
fn a_spoke_that_joins_late_is_not_charged_with_the_load_before_the_step() {
    let mut story = Story::new(json!({}));
    story.tell(Entry::Heartbeat { stalled: 900_000 }).next_step();
    story.tell(Entry::Joined(Spoke { name: "north".into(), origin: Origin::Named, pulls: false }));
    story.tell(Entry::Heartbeat { stalled: 900_001 });
    assert_eq!(story.judge.world_of("north").servers.starvation(), None);
    story.tell(Entry::Heartbeat { stalled: 990_000 });
    assert!(story.judge.world_of("north").servers.starvation().is_some());
}
