//! What can still move, and whose fault it is when nothing does.

use super::*;

fn real() -> Value {
    json!({"evidence": ["objects", "renders", "audit", "fetches", "barriers", "containers", "canaries"]})
}

fn web() -> Object {
    object("apps/v1", "Deployment", "web", json!({"spec": {"template": {"spec": {"containers": [{}]}}}}))
}

impl Story {
    fn waiting_for_web(changes: Value) -> Self {
        let mut story = Self::new(changes);
        let app = story.judge.world().root.clone();
        story.see(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}}).into());
        story.see(waiting(&[])).see(web()).tell(Entry::Render { app, objects: vec![web()] });
        story
    }

    fn pass(&mut self, seconds: u64) -> &mut Self {
        (0..seconds).fold(self, |story, _| {
            story.now += 990;
            story.tell(Entry::Heartbeat { stalled: 0 })
        })
    }

    fn canary(&mut self, milliseconds: u64) -> &mut Self {
        self.tell(Entry::Canary([("the scheduler".into(), milliseconds)].into()))
    }

    fn is_stuck(&mut self) -> bool {
        self.progress() == Progress::Stuck
    }

    fn crash(&mut self, run: u32, code: u32) -> &mut Self {
        let end = json!({"terminated": {"exitCode": code, "containerID": run.to_string()}});
        let status =
            json!({"name": "main", "restartCount": run, "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": end});
        let mut pod = pod("web-1", "web", "Running", json!({"nodeName": "n", "restartPolicy": "Always"})).into_value();
        pod["status"]["containerStatuses"] = json!([status]);
        self.see(pod.into())
    }

    fn refuse(&mut self, words: &str) -> &mut Self {
        let subject = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "web"});
        let event = json!({"type": "Warning", "reason": "FailedCreate", "message": words, "involvedObject": subject});
        self.see(object("v1", "Event", "web.1", event))
    }

    fn fail_attempt(&mut self, attempt: u32, words: &str, backoff: &str) -> &mut Self {
        let task = json!({"kind": "Service", "namespace": "shop", "name": "s", "status": "SyncFailed", "message": words});
        let state = json!({
            "phase": "Running", "finishedAt": format!("2030-01-01T00:00:0{attempt}Z"), "retryCount": attempt,
            "operation": {"retry": {"limit": 5, "backoff": {"duration": backoff}}}, "syncResult": {"resources": [task]},
        });
        self.see(root(json!({"resources": [task], "operationState": state})))
    }
}

#[test]
fn silence_is_a_deadlock_only_after_a_canary() {
    let silent = || {
        let mut story = Story::waiting_for_web(real());
        assert!(!story.is_stuck() && story.pass(5).is_stuck());
        story
    };
    assert_eq!(silent().canary(100).result(), (Verdict::Fail, vec![Code::Deadlock]));
    assert_eq!(silent().result(), (Verdict::Error, vec![]));
    assert!(!Story::waiting_for_web(json!({})).pass(50).is_stuck());
}

#[test]
fn time_that_our_own_servers_cost_is_not_the_charts() {
    let starting = || {
        let mut story = Story::waiting_for_web(real());
        story.see(pod("web-1", "web", "Pending", json!({"nodeName": "n"})));
        story
    };
    assert_eq!(starting().pass(61).canary(100).result(), (Verdict::Fail, vec![Code::Timeout]));
    let slow = starting().pass(61).canary(30_000).end();
    assert!(slow.verdict == Verdict::Error && slow.reasons[0].contains("the scheduler held the step up"), "{slow:?}");
    let mut stopped = starting();
    stopped.now += 61_000;
    assert_eq!(stopped.canary(100).result(), (Verdict::Error, vec![]));
}

#[test]
fn a_slow_server_excuses_an_assertion_that_ran_out_of_time() {
    let after_canary = |took| {
        let steps = json!([{"assert": {"eventually": {"object": "Secret/late"}}}]);
        Story::new(json!({"steps": steps, "evidence": real()["evidence"]})).pass(61).canary(took).result()
    };
    assert_eq!(after_canary(100), (Verdict::Fail, vec![Code::AssertionFailed]));
    assert_eq!(after_canary(30_000), (Verdict::Error, vec![]));
}

#[test]
fn a_crash_loop_is_no_mover_once_it_repeats_itself_with_nothing_left_to_arrive() {
    let crashing = |last_code, arrival: Option<Object>| {
        let mut story = Story::waiting_for_web(real());
        assert!(!story.crash(0, 1).pass(1).crash(1, 1).pass(12).crash(2, 1).pass(10).is_stuck());
        if let Some(object) = arrival {
            story.see(object);
        }
        story.pass(12).crash(3, last_code);
        story
    };
    assert_eq!(crashing(1, None).canary(100).result(), (Verdict::Fail, vec![Code::Unhealthy]));
    assert!(crashing(1, None).is_stuck() && !crashing(2, None).is_stuck());
    assert!(!crashing(1, Some(object("v1", "Secret", "login", json!({})))).is_stuck());
    assert!(!crashing(1, None).see(pod("db-1", "db", "Pending", json!({"nodeName": "n"}))).is_stuck());
}

#[test]
fn a_refusal_is_final_only_under_the_present_rules() {
    let (quota, words) =
        (object("v1", "ResourceQuota", "seats", json!({})), r#"pods "w" is forbidden: exceeded quota: seats, requested"#);
    let mut story = Story::waiting_for_web(real());
    assert!(story.see(quota.clone()).pass(2).refuse(words).is_stuck());
    assert!(!story.see(quota).pass(20).is_stuck());
    assert!(story.refuse(words).is_stuck());
    let outcome = story.canary(100).end();
    assert!(
        outcome.findings[0].code == Code::PodRefused && outcome.findings[0].advice.contains("raise ResourceQuota/shop/seats")
    );
}

#[test]
fn a_controller_that_was_refused_in_an_earlier_step_is_still_backing_off() {
    let mut story = Story::waiting_for_web(json!({"steps": ["install", "terminate", "resync"], "evidence": real()["evidence"]}));
    story
        .refuse(r#"pods "w" is forbidden: error looking up service account shop/late"#)
        .canary(100)
        .next_step()
        .canary(100)
        .next_step();
    assert!(!story.pass(30).is_stuck());
}

#[test]
fn an_autoscaler_with_no_target_gets_two_looks_and_advice_that_names_both() {
    let target = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web"});
    let scaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "web", json!({"spec": {"scaleTargetRef": target}}));
    let listed = json!({"group": "autoscaling", "kind": scaler.kind(), "namespace": "shop", "name": "web", "health": {"status": "Degraded"}});
    let mut story = Story::waiting_for_web(real());
    story.see(scaler).see(root(json!({"sync": {"status": "Synced"}, "resources": [listed]})));
    assert!(!story.pass(15).is_stuck() && story.pass(5).is_stuck());
    let advice = story.canary(100).end().findings.remove(0).advice;
    assert!(advice.contains("StatefulSet/shop/web, which does not exist. The subject has Deployment/shop/web"), "{advice}");
}

#[test]
fn a_retry_is_a_mover_until_it_repeats_itself_or_is_due_too_late() {
    let twice = |first, second| Story::new(real()).fail_attempt(1, first, "5s").pass(10).fail_attempt(2, second, "5s").is_stuck();
    assert!(
        twice("no", "no") && !twice("no", "never") && !twice("etcdserver: request timed out", "etcdserver: request timed out")
    );
    let once = |backoff| Story::new(real()).fail_attempt(1, "no", backoff).is_stuck();
    assert!(once("2m") && !once("5s"));
}

#[test]
fn a_sync_that_our_own_servers_failed_is_an_error() {
    let given_up = |words: &str| {
        let state = json!({"phase": "Error", "message": words});
        Story::new(real()).see(root(json!({"resources": [{"kind": "Service"}], "operationState": state}))).canary(100).result()
    };
    assert_eq!(given_up("rpc error: code = DeadlineExceeded"), (Verdict::Error, vec![]));
    assert_eq!(given_up("one or more tasks are not valid"), (Verdict::Fail, vec![Code::SyncFailed]));
}

#[test]
fn a_stand_in_that_cannot_write_leaves_no_verdict() {
    let mut story = Story::waiting_for_web(real());
    story.tell(Entry::Obstructed { object: web().key(), words: "denied by a webhook".into() });
    assert_eq!(story.pass(5).result(), (Verdict::Inconclusive, vec![]));
}
