//! Rules on handwritten histories, for what a live cluster is too slow or too unlikely to show.

use serde_json::{Value, json};

use super::{Judge, Outcome, Progress};
use crate::history::{Entry, Record, Request, StepInfo};
use crate::model::{ARGO, Code, Key, Object, Verdict};

const CONTROLLER: &str = "system:serviceaccount:argocd:controller";
const START: &str = "2030-01-01T00:00:00Z";

struct Story {
    judge: Judge,
    now: u64,
    /// What the API server says when asked whether a workload has a right.
    grants: bool,
}

fn object(api_version: &str, kind: &str, name: &str, mut body: Value) -> Object {
    json_patch::merge(
        &mut body,
        &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}}),
    );
    body.into()
}

fn root(mut status: Value) -> Object {
    let source = json!({"repoURL": "r"});
    json_patch::merge(&mut status, &json!({"sync": {"comparedTo": {"source": source}, "revision": "new"}}));
    let spec = json!({"source": source, "syncPolicy": {"automated": {}}});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "root", "namespace": "argocd"}, "spec": spec, "status": status}).into()
}

fn converged() -> Object {
    root(
        json!({"sync": {"status": "Synced"}, "health": {"status": "Healthy"}, "resources": [{"kind": "ConfigMap", "name": "c"}]}),
    )
}

/// A sync that waits for the Deployment `web`, and has `others` among its tasks.
fn waiting(others: &[Value]) -> Object {
    let web = json!({"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web", "hookPhase": "Running", "health": {"status": "Progressing"}});
    let tasks: Vec<_> = others.iter().chain([&web]).collect();
    let state = json!({
        "phase": "Running", "message": "waiting for healthy state of apps/Deployment/web",
        "operation": {"retry": {"limit": 5}}, "syncResult": {"resources": tasks},
    });
    root(json!({"resources": [web], "operationState": state}))
}

fn pod(name: &str, owner: &str, phase: &str, spec: Value) -> Object {
    let owners = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": owner}]);
    object("v1", "Pod", name, json!({"metadata": {"ownerReferences": owners}, "spec": spec, "status": {"phase": phase}}))
}

impl Story {
    fn new(changes: Value) -> Self {
        let mut header = json!({
            "format": 1, "started": START, "name": "", "rerun": "", "provider": "kind", "simulated": false, "declared": [], "mode": "",
            "argocd": "", "kubernetes": "", "argocdNamespace": "argocd", "controller": CONTROLLER, "requireOrder": false, "disconnected": false,
            "openshiftStubs": false, "stubChildren": [], "keepUid": [], "allow": [], "forbid": [], "steps": ["install"], "expect": {},
        });
        json_patch::merge(&mut header, &changes);
        let mut story = Self { judge: Judge::new(serde_json::from_value(header).unwrap()), now: 0, grants: false };
        story.tell(Entry::StepStarted(StepInfo { index: 0, bound: 60_000 }));
        story.tell(Entry::Target { root: Key::new(ARGO, "Application", "argocd", "root"), revision: Some("new".into()) });
        story
    }

    /// `web` cannot start without the Secret `token`, which a PostSync hook would create.
    fn blocked(changes: Value, deadline: u64, others: &[Value]) -> Self {
        let mut story = Self::new(changes);
        let spec = json!({"containers": [{"envFrom": [{"secretRef": {"name": "token"}}]}]});
        let status = json!({"conditions": [{"type": "Progressing", "lastUpdateTime": START}]});
        let web = object(
            "apps/v1",
            "Deployment",
            "web",
            json!({"spec": {"progressDeadlineSeconds": deadline, "template": {"spec": spec}}, "status": status}),
        );
        let token = object("v1", "Secret", "token", json!({"metadata": {"annotations": {"helm.sh/hook": "post-install"}}}));
        story.see(waiting(others)).see(web.clone()).see(pod("web-1", "web", "Pending", spec));
        story.tell(Entry::Render { app: story.judge.world.root.clone(), objects: vec![web, token] });
        story
    }

    fn tell(&mut self, entry: Entry) -> &mut Self {
        self.now += 10;
        self.judge.observe(&Record { seq: 0, at: self.now, entry });
        self
    }

    fn see(&mut self, object: Object) -> &mut Self {
        self.tell(Entry::Object(object))
    }

    fn progress(&mut self) -> Progress {
        while let Progress::Ask(questions) = self.judge.progress() {
            for question in questions {
                let allowed = self.grants && question.user.ends_with(":operator");
                self.tell(Entry::Access { question, allowed });
            }
        }
        self.judge.progress()
    }

    fn end(&mut self) -> Outcome {
        self.progress();
        self.tell(Entry::StepEnded).tell(Entry::End).judge.outcome()
    }

    fn result(&mut self) -> (Verdict, Vec<Code>) {
        let outcome = self.end();
        (outcome.verdict, outcome.findings.iter().map(|finding| finding.code).collect())
    }
}

fn refusal(user: &str, denied: bool, message: &str) -> Entry {
    let (object, resource) = (Key::new("", "Secret", "shop", "s"), "secrets".into());
    Entry::Request(Request {
        user: user.into(),
        verb: "get".into(),
        object,
        resource,
        code: 403,
        denied,
        message: message.into(),
        client: "kubectl".into(),
    })
}

#[test]
fn a_pass_needs_convergence_that_a_refresh_confirmed_within_the_bound() {
    assert_eq!(Story::new(json!({})).see(converged()).tell(Entry::Refreshed).result().0, Verdict::Pass);
    assert_ne!(Story::new(json!({})).see(converged()).result().0, Verdict::Pass);
    assert_ne!(
        Story::new(json!({})).see(converged()).tell(Entry::Refreshed).see(waiting(&[])).see(converged()).result().0,
        Verdict::Pass
    );
    let mut late = Story::new(json!({}));
    late.now = 61_000;
    assert_eq!(late.see(converged()).tell(Entry::Refreshed).result(), (Verdict::Fail, vec![Code::Timeout]));
}

#[test]
fn converging_on_another_revision_is_no_pass() {
    let mut story = Story::new(json!({}));
    story.tell(Entry::Target { root: story.judge.world.root.clone(), revision: Some("newer".into()) });
    assert_eq!(story.see(converged()).tell(Entry::Refreshed).result().0, Verdict::Fail);
}

#[test]
fn a_gap_or_a_missing_end_forbids_both_a_pass_and_blame() {
    assert_eq!(
        Story::new(json!({})).see(converged()).tell(Entry::Gap("lost".into())).tell(Entry::Refreshed).result().0,
        Verdict::Error
    );
    assert_eq!(Story::blocked(json!({}), 600, &[]).tell(Entry::Gap("lost".into())).result(), (Verdict::Error, vec![]));
    assert_eq!(
        Story::new(json!({})).see(converged()).tell(Entry::Refreshed).tell(Entry::StepEnded).judge.outcome().verdict,
        Verdict::Error
    );
}

#[test]
fn a_refusal_that_no_status_shows_counts_only_for_the_subjects_accounts() {
    let after = |entry| Story::new(json!({})).tell(entry).see(converged()).tell(Entry::Refreshed).result().1;
    assert_eq!(after(refusal(CONTROLLER, true, "")), [Code::Forbidden]);
    assert_eq!(after(refusal("system:serviceaccount:shop:web", true, "")), [Code::Forbidden]);
    assert_eq!(
        after(refusal(CONTROLLER, false, "is attempting to grant RBAC permissions not currently held")),
        [Code::Forbidden]
    );
    assert_eq!(after(refusal(CONTROLLER, false, "exceeded quota")), []);
    assert_eq!(after(refusal("system:serviceaccount:kube-system:replicaset-controller", true, "")), []);
}

#[test]
fn an_allowance_covers_only_its_object_and_an_idle_one_is_reported() {
    let with = |object| {
        let mut story = Story::new(json!({"allow": [{"code": "forbidden", "object": object, "reason": "known"}]}));
        story.tell(refusal(CONTROLLER, true, "")).see(converged()).tell(Entry::Refreshed).end()
    };
    assert_eq!(with("Secret/shop/s").verdict, Verdict::Pass);
    let other = with("Secret/shop/other");
    assert_eq!(
        (other.verdict, other.notes[0].as_str()),
        (Verdict::Fail, "the allowance forbidden:Secret/shop/other matched nothing")
    );
}

#[test]
fn a_forbidden_pattern_fails_on_a_warning_that_would_otherwise_pass() {
    let with = |forbid: Value| {
        let event = object(
            "v1",
            "Event",
            "e",
            json!({"type": "Warning", "message": "Back-off restarting", "involvedObject": {"kind": "Pod", "name": "p"}}),
        );
        Story::new(json!({"forbid": forbid})).see(event).see(converged()).tell(Entry::Refreshed).result().1
    };
    assert_eq!((with(json!(["Back-?off"])), with(json!(["OOM"]))), (vec![Code::AssertionFailed], vec![]));
}

#[test]
fn a_cycle_is_a_deadlock_unless_a_running_workload_may_break_it() {
    let with_operator = |grants, changes| {
        let mut story = Story { grants, ..Story::blocked(changes, 600, &[]) };
        story.see(pod("operator-1", "operator", "Running", json!({"serviceAccountName": "operator", "containers": [{}]})));
        (story.progress() == Progress::Stuck, story.result())
    };
    assert_eq!(with_operator(false, json!({})), (true, (Verdict::Fail, vec![Code::Deadlock])));
    assert_eq!(with_operator(true, json!({})), (false, (Verdict::Fail, vec![Code::Timeout])));
    assert_eq!(with_operator(true, json!({"simulated": true})), (true, (Verdict::Inconclusive, vec![])));
}

#[test]
fn a_later_workload_that_merely_has_the_right_is_not_part_of_the_advice() {
    let mut story = Story::blocked(json!({}), 600, &[]);
    let (app, rbac) = (story.judge.world.root.clone(), "rbac.authorization.k8s.io/v1");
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
    let objects = story.judge.world.renders[&app].values().cloned().chain(extra).collect();
    story.tell(Entry::Render { app, objects });
    let advice = story.end().findings.remove(0).advice;
    assert!(advice.starts_with("Move Secret/shop/token") && !advice.contains("operator"), "{advice}");
}

#[test]
fn a_workload_that_waits_for_an_object_is_not_named_as_its_producer() {
    let mut story = Story::blocked(json!({}), 600, &[]);
    let (app, rbac) = (story.judge.world.root.clone(), "rbac.authorization.k8s.io/v1");
    let hook = json!({"annotations": {"argocd.argoproj.io/hook": "PostSync"}});
    let binding =
        json!({"roleRef": {"kind": "Role", "name": "all"}, "subjects": [{"kind": "ServiceAccount", "name": "default"}]});
    let extra = [
        object("batch/v1", "Job", "maker", json!({"metadata": hook, "spec": {"template": {"spec": {"containers": [{}]}}}})),
        object(rbac, "Role", "all", json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]})),
        object(rbac, "RoleBinding", "all", binding),
    ];
    let objects =
        story.judge.world.renders[&app].values().filter(|object| object.kind() != "Secret").cloned().chain(extra).collect();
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
    let app = story.judge.world.root.clone();
    let token = object("v1", "Secret", "token", json!({"metadata": {"annotations": {"helm.sh/hook": "test"}}}));
    let objects = story.judge.world.renders[&app].values().cloned().chain([token]).collect();
    let advice = story.tell(Entry::Render { app, objects }).end().findings.remove(0).advice;
    assert_eq!(advice, "Make Secret/shop/token a plain resource: no sync applies a hook of its kind.");
}

#[test]
fn an_allowed_cause_of_a_deadlock_does_not_hide_another() {
    let allowing = |names: &[&str]| {
        let allow: Vec<_> = names.iter().map(|name| json!({"code": "deadlock", "object": name, "reason": "known"})).collect();
        let spec = json!({"containers": [{"envFrom": [{"secretRef": {"name": "other"}}]}]});
        Story::blocked(json!({"allow": allow}), 600, &[]).see(pod("web-2", "web", "Pending", spec)).result().0
    };
    assert_eq!([allowing(&["token"]), allowing(&["other"])], [Verdict::Fail; 2]);
    assert_eq!(allowing(&["token", "other"]), Verdict::Pass);
}

#[test]
fn never_is_not_proved_by_an_expression_that_always_fails() {
    let with = |expression: &str| {
        let steps = json!([{"assert": {"never": {"object": "ConfigMap/c", "where": expression}}}]);
        Story::new(json!({"steps": steps})).see(object("v1", "ConfigMap", "c", json!({"data": {"a": "1"}}))).result().0
    };
    let expressions = ["object.data.a == '2'", "object.data.a == '1'", "object.dtaa.a == '1'"];
    assert_eq!(expressions.map(with), [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive]);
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
