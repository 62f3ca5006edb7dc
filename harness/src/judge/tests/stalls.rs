//! Why a step does not converge.

use super::*;

#[test]
fn a_cycle_is_a_deadlock_unless_a_running_workload_may_break_it() {
    let with_operator = |grants, changes| {
        let mut story = Story { grants, ..Story::blocked(changes, 600, &[]) };
        story.see(pod("operator-1", "operator", "Running", json!({"serviceAccountName": "operator", "containers": [{}]})));
        (story.progress() == Progress::Stuck, story.result())
    };
    assert_eq!(with_operator(false, json!({})), (true, (Verdict::Fail, vec![Code::Deadlock])));
    assert_eq!(with_operator(true, json!({})), (false, (Verdict::Fail, vec![Code::Timeout])));
    assert_eq!(with_operator(true, json!({"evidence": SIMULATED})), (true, (Verdict::Inconclusive, vec![])));
}

#[test]
fn a_later_workload_that_merely_has_the_right_is_not_part_of_the_advice() {
    let mut story = Story::blocked(json!({}), 600, &[]);
    let (app, rbac) = (story.judge.world().root.clone(), "rbac.authorization.k8s.io/v1");
    let late = json!({"annotations": {"argocd.argoproj.io/sync-wave": "5"}});
    let extra = [
        object(
            "apps/v1",
            "Deployment",
            "operator",
            json!({"metadata": late, "spec": {"template": {"spec": {"containers": [{}]}}}}),
        ),
        object(rbac, "Role", "all", json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]})),
        object(
            rbac,
            "RoleBinding",
            "all",
            json!({"roleRef": {"kind": "Role", "name": "all"}, "subjects": [{"kind": "ServiceAccount", "name": "default"}]}),
        ),
    ];
    let objects = story.judge.world().renders[&app].values().cloned().chain(extra).collect();
    story.tell(Entry::Render { app, objects });
    let advice = story.end().findings.remove(0).advice;
    assert!(advice.starts_with("Move Secret/shop/token") && !advice.contains("operator"), "{advice}");
}

#[test]
fn a_workload_that_waits_for_an_object_is_not_named_as_its_producer() {
    let mut story = Story::blocked(json!({}), 600, &[]);
    let (app, rbac) = (story.judge.world().root.clone(), "rbac.authorization.k8s.io/v1");
    let hook = json!({"annotations": {"argocd.argoproj.io/hook": "PostSync"}});
    let binding =
        json!({"roleRef": {"kind": "Role", "name": "all"}, "subjects": [{"kind": "ServiceAccount", "name": "default"}]});
    let extra = [
        object("batch/v1", "Job", "maker", json!({"metadata": hook, "spec": {"template": {"spec": {"containers": [{}]}}}})),
        object(rbac, "Role", "all", json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]})),
        object(rbac, "RoleBinding", "all", binding),
    ];
    let objects =
        story.judge.world().renders[&app].values().filter(|object| object.kind() != "Secret").cloned().chain(extra).collect();
    let finding = story.tell(Entry::Render { app, objects }).end().findings.remove(0);
    assert!(
        finding.message.contains("Job/shop/maker has the right") && !finding.message.contains("web has"),
        "{}",
        finding.message
    );
    assert!(finding.advice.starts_with("Move Job/shop/maker"), "{}", finding.advice);
}

#[test]
fn a_hook_that_no_sync_applies_is_advised_to_become_a_plain_resource() {
    let mut story = Story::blocked(json!({}), 600, &[]);
    let app = story.judge.world().root.clone();
    let token = object("v1", "Secret", "token", json!({"metadata": {"annotations": {"helm.sh/hook": "test"}}}));
    let objects = story.judge.world().renders[&app].values().cloned().chain([token]).collect();
    let advice = story.tell(Entry::Render { app, objects }).end().findings.remove(0).advice;
    assert_eq!(advice, "Make Secret/shop/token a plain resource: no sync applies a hook of its kind.");
}

#[test]
fn an_allowed_cause_of_a_deadlock_does_not_hide_another() {
    let allowing = |names: &[&str]| {
        let allow: Vec<_> = names.iter().map(|name| json!({"code": "deadlock", "object": name, "reason": "known"})).collect();
        let spec = json!({"containers": [{"envFrom": [{"secretRef": {"name": "other"}}]}]});
        Story::blocked(json!({"allow": allow}), 600, &[]).see(pod("web-2", "web", "Pending", spec)).end()
    };
    assert!(!allowing(&["token"]).as_expected && !allowing(&["other"]).as_expected);
    let all_allowed = allowing(&["token", "other"]);
    assert_eq!((all_allowed.verdict, all_allowed.as_expected, all_allowed.converged), (Verdict::Fail, true, false));
}

#[test]
fn an_allowed_failure_of_one_object_does_not_hide_what_another_lacks() {
    let rejected =
        json!({"kind": "Service", "namespace": "shop", "name": "s", "status": "SyncFailed", "message": "s is invalid: port"});
    let mut story = Story::blocked(json!({"allow": [{"code": "sync-failed", "reason": "known"}]}), 600, &[rejected]);
    let (app, web) = (story.judge.world().root.clone(), Key::new("apps", "Deployment", "shop", "web"));
    let objects = vec![story.judge.world().objects.get(&web).unwrap().clone()];
    let outcome = story.tell(Entry::Render { app, objects }).end();
    assert!(!outcome.as_expected && outcome.findings[0].message.starts_with("Secret/shop/token does not exist"), "{outcome:?}");
}

#[test]
fn a_retry_that_has_just_begun_is_not_judged_by_the_tasks_of_the_attempt_before() {
    let mut retrying = waiting(&[]).into_value();
    retrying["status"]["operationState"]["message"] = "Retrying operation. Attempt #1".into();
    let mut story = Story::blocked(json!({}), 600, &[]);
    assert_eq!(story.progress(), Progress::Stuck);
    assert!(matches!(story.see(retrying.into()).progress(), Progress::Waiting(_)));
}

#[test]
fn a_pod_that_waits_for_kubernetes_itself_is_not_stuck() {
    let is_stuck_without = |name: &str| {
        let spec = json!({"containers": [{"envFrom": [{"configMapRef": {"name": name}}]}]});
        Story::blocked(json!({}), 600, &[]).see(pod("web-1", "web", "Pending", spec)).progress() == Progress::Stuck
    };
    assert!(is_stuck_without("settings") && !is_stuck_without("kube-root-ca.crt"));
}

#[test]
fn a_timer_rules_out_a_deadlock_only_if_it_leads_to_a_retry_in_time() {
    let refused =
        [json!({"kind": "Secret", "namespace": "shop", "name": "token", "status": "SyncFailed", "message": "try again"})];
    assert!(matches!(Story::blocked(json!({}), 30, &refused).progress(), Progress::Waiting(_)));
    assert!(
        Story::blocked(json!({}), 600, &refused).end().findings[0].message.contains("600 s into the step, after the time bound")
    );
    assert!(Story::blocked(json!({}), 30, &[]).end().findings[0].message.contains("but only into failure"));
}

#[test]
fn a_timeout_on_a_starved_machine_is_not_the_charts() {
    let after_stall = |stalled| {
        let mut story = Story::new(json!({}));
        story.see(waiting(&[])).now = 60_000;
        story.tell(Entry::Heartbeat { stalled }).result()
    };
    assert_eq!(
        (after_stall(5_000), after_stall(59_000)),
        ((Verdict::Fail, vec![Code::Timeout]), (Verdict::Inconclusive, vec![]))
    );
}

#[test]
fn a_fixture_is_as_expected_only_with_exactly_its_findings() {
    let expecting = |findings: Value| Story::blocked(json!({"expect": {"findings": findings}}), 600, &[]).end().as_expected;
    assert!(expecting(json!(["deadlock"])));
    assert!(!expecting(json!([])) && !expecting(json!(["timeout"])) && !expecting(json!(["deadlock", "forbidden"])));
}
