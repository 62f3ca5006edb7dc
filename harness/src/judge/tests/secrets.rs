//! Who answers an object that asks for a Secret.

use super::*;
use crate::judge::{Attendance, attendance, evidence::secrets::is_played};
use crate::model::secrets::{EXTERNAL_SECRETS, tests::definition};

/// A chart renders the Deployment `keeper`, with this image and with rights over these resources.
fn with_keeper(evidence: &[&str], image: &str, resource: &str) -> Story {
    let mut story = Story::new(json!({"evidence": evidence, "standIns": ["external-secrets"]}));
    let rights = "rbac.authorization.k8s.io/v1";
    let role =
        object(rights, "Role", "keeper", json!({"rules": [{"apiGroups": ["*"], "resources": [resource], "verbs": ["*"]}]}));
    let binding =
        json!({"roleRef": {"kind": "Role", "name": "keeper"}, "subjects": [{"kind": "ServiceAccount", "name": "keeper"}]});
    let template = json!({"spec": {"serviceAccountName": "keeper", "containers": [{"image": image}]}});
    let keeper = object("apps/v1", "Deployment", "keeper", json!({"spec": {"template": template}}));
    story.see(definition(EXTERNAL_SECRETS, "ExternalSecret")).converge_with(&[
        role,
        object(rights, "RoleBinding", "keeper", binding),
        keeper,
    ]);
    story
}

fn who(story: &Story) -> Attendance {
    attendance(story.judge.world(), &Key::new(EXTERNAL_SECRETS, "ExternalSecret", "shop", ""))
}

fn keeper() -> Key {
    Key::new("apps", "Deployment", "shop", "keeper")
}

#[test]
fn the_stand_in_waits_for_a_simulated_operator_and_yields_to_a_real_one() {
    let mut story = with_keeper(&SIMULATED, "any", "externalsecrets/status");
    assert_eq!(who(&story), Attendance::Awaited(vec![keeper()]));
    let mut ready = pod("keeper-1", "keeper", "Running", json!({})).into_value();
    ready["status"]["conditions"] = json!([{"type": "Ready", "status": "True"}]);
    assert_eq!(who(story.see(ready.into())), Attendance::StandIn);
    assert!(is_played(story.judge.world(), &keeper(), &Key::new("", "Secret", "shop", "any")));
    assert_eq!(who(&with_keeper(&["containers"], "any", "externalsecrets/status")), Attendance::NotOurs);
}

#[test]
fn a_wildcard_makes_no_operator_of_a_bystander() {
    assert_eq!(who(&with_keeper(&["containers"], "shop/api", "*")), Attendance::StandIn);
    assert_eq!(who(&with_keeper(&["containers"], "mirror/external-secrets:v1", "*")), Attendance::NotOurs);
}

#[test]
fn a_history_from_before_the_stand_ins_has_none() {
    let mut story = Story::new(json!({"evidence": SIMULATED}));
    assert_eq!(who(story.see(definition(EXTERNAL_SECRETS, "ExternalSecret"))), Attendance::NotOurs);
}
