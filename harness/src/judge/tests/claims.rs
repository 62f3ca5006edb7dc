//! What a pass must prove.

use super::*;

#[test]
fn a_pass_needs_convergence_that_a_refresh_confirmed_within_the_bound() {
    assert_eq!(Story::new(json!({})).converge().tell(Entry::Refreshed).result().0, Verdict::Pass);
    assert_ne!(Story::new(json!({})).converge().result().0, Verdict::Pass);
    assert_ne!(Story::new(json!({})).converge().tell(Entry::Refreshed).see(waiting(&[])).converge().result().0, Verdict::Pass);
    let mut late = Story::new(json!({}));
    late.now = 61_000;
    assert_eq!(late.converge().tell(Entry::Refreshed).result(), (Verdict::Fail, vec![Code::Timeout]));
}

#[test]
fn converging_on_another_revision_is_no_pass() {
    let mut story = Story::new(json!({}));
    story.tell(Entry::Target { root: story.judge.world().root.clone(), revision: Some("newer".into()) });
    assert_eq!(story.converge().tell(Entry::Refreshed).result().0, Verdict::Fail);
}

#[test]
fn a_gap_or_a_missing_end_forbids_both_a_pass_and_blame() {
    assert_eq!(
        Story::new(json!({})).converge().tell(Entry::Gap("lost".into())).tell(Entry::Refreshed).result().0,
        Verdict::Error
    );
    assert_eq!(Story::blocked(json!({}), 600, &[]).tell(Entry::Gap("lost".into())).result(), (Verdict::Error, vec![]));
    assert_eq!(
        Story::new(json!({})).converge().tell(Entry::Refreshed).tell(Entry::StepEnded).judge.outcome().verdict,
        Verdict::Error
    );
}

#[test]
fn a_refusal_that_no_status_shows_counts_only_for_the_subjects_accounts() {
    let after = |entry| Story::new(json!({})).tell(entry).converge().tell(Entry::Refreshed).result().1;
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
        story.tell(refusal(CONTROLLER, true, "")).converge().tell(Entry::Refreshed).end()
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
        Story::new(json!({"forbid": forbid})).see(event).converge().tell(Entry::Refreshed).result().1
    };
    assert_eq!((with(json!(["Back-?off"])), with(json!(["OOM"]))), (vec![Code::AssertionFailed], vec![]));
}

#[test]
fn never_is_not_proved_by_an_expression_that_always_fails() {
    let with = |expression: &str| {
        let steps = json!(["install", {"assert": {"never": {"object": "ConfigMap/c", "where": expression}}}]);
        Story::new(json!({"steps": steps})).converge().next_step().tell(Entry::Refreshed).result().0
    };
    let expressions = ["object.data.a == '2'", "object.data.a == '1'", "object.dtaa.a == '1'"];
    assert_eq!(expressions.map(with), [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive]);
}

fn state(outcome: &Outcome, name: ClaimName) -> ClaimState {
    outcome.claims.iter().find(|claim| claim.name == name).unwrap().state
}

/// A child that is Synced and Healthy on a branch of the subject's repository, at this commit.
fn child(commit: &str, resources: Value) -> Object {
    let mut child = converged().into_value();
    let source = json!({"repoURL": "https://git.example/shop.git", "targetRevision": "main"});
    let status = json!({"sync": {"comparedTo": {"source": source}, "revision": commit}, "resources": resources});
    json_patch::merge(&mut child, &json!({"metadata": {"name": "child"}, "spec": {"source": source}, "status": status}));
    child.into()
}

#[test]
fn convergence_with_no_render_or_no_audit_log_is_no_pass() {
    let settings = object("v1", "ConfigMap", "c", json!({}));
    let unrendered = Story::new(json!({}))
        .see(settings.clone())
        .write(CONTROLLER, "create", &settings)
        .see(converged())
        .tell(Entry::Refreshed)
        .end();
    assert_eq!((unrendered.verdict, state(&unrendered, ClaimName::Applied)), (Verdict::Inconclusive, ClaimState::Unknown));
    let mut unaudited = Story::new(json!({}));
    let render = Entry::Render { app: unaudited.judge.world().root.clone(), objects: vec![settings.clone()] };
    let unaudited = unaudited.see(settings).see(converged()).tell(render).tell(Entry::Refreshed).end();
    assert_eq!((unaudited.verdict, state(&unaudited, ClaimName::Permitted)), (Verdict::Inconclusive, ClaimState::Unknown));
}

#[test]
fn a_header_that_lacks_a_kind_of_evidence_or_a_blind_watch_is_no_pass() {
    for lacking in SIMULATED {
        let evidence: Vec<_> = SIMULATED.into_iter().filter(|kind| *kind != lacking).collect();
        assert_eq!(
            Story::new(json!({"evidence": evidence})).converge().tell(Entry::Refreshed).result().0,
            Verdict::Inconclusive,
            "{lacking}"
        );
    }
    let blind = Entry::Unobserved("widgets could not be watched".into());
    assert_eq!(Story::new(json!({})).converge().tell(blind).tell(Entry::Refreshed).result().0, Verdict::Inconclusive);
}

#[test]
fn a_child_must_have_something_to_sync_and_be_at_the_commit_under_test() {
    let with = |commit: &str, is_empty: bool, stubs: &[&str]| {
        let part = object("v1", "ConfigMap", "part", json!({}));
        let child =
            child(commit, if is_empty { json!([]) } else { json!([{"kind": "ConfigMap", "namespace": "shop", "name": "part"}]) });
        let render = Entry::Render { app: child.key(), objects: if is_empty { vec![] } else { vec![part.clone()] } };
        let mut story = Story::new(json!({"stubChildren": stubs}));
        story.tell(Entry::Served { locations: vec!["git.example/shop".into()], commit: "new".into() });
        story.converge().see(part).see(child).tell(render).tell(Entry::Refreshed).result().0
    };
    assert_eq!([with("new", false, &[]), with("old", false, &[])], [Verdict::Pass, Verdict::Fail]);
    assert_eq!([with("new", true, &[]), with("new", true, &["child"])], [Verdict::Inconclusive, Verdict::Pass]);
}

#[test]
fn a_root_with_several_sources_must_move_to_another_chart_too() {
    let upgraded_to = |version: &str| {
        let at = |revisions: [&str; 2]| {
            let (mut root, sources) =
                (converged().into_value(), json!([{"repoURL": "v", "ref": "values"}, {"repoURL": "r", "chart": "shop"}]));
            let sync = json!({"comparedTo": {"source": null, "sources": sources}, "revision": null, "revisions": revisions});
            json_patch::merge(&mut root, &json!({"spec": {"source": null, "sources": sources}, "status": {"sync": sync}}));
            Object::from(root)
        };
        let mut story = Story::new(json!({"steps": ["install", "upgrade"]}));
        let (app, objects) = (story.judge.world().root.clone(), vec![object("v1", "ConfigMap", "c", json!({}))]);
        let render = Entry::Render { app: app.clone(), objects };
        story
            .tell(Entry::Target { root: app, revision: None })
            .converge()
            .see(at(["a", "1.0.0"]))
            .tell(render.clone())
            .next_step();
        story.see(at(["b", version])).tell(render).tell(Entry::Refreshed).result().1
    };
    assert_eq!([upgraded_to("1.0.0"), upgraded_to("1.1.0")], [vec![Code::RenderError], vec![]]);
}

/// The codes when the controller prunes `doomed`, which `made_by` wrote in the step before.
fn after_pruning(doomed: &Object, made_by: Entry, changes: Value) -> Outcome {
    let mut header = json!({"steps": ["install", {"apply": "x"}, "resync"]});
    json_patch::merge(&mut header, &changes);
    let mut story = Story::new(header);
    story.converge().next_step().see(doomed.clone()).tell(made_by).next_step();
    story.write(CONTROLLER, "delete", doomed).tell(Entry::Deleted(doomed.key())).tell(Entry::Refreshed).end()
}

#[test]
fn a_deletion_is_a_loss_only_if_it_takes_state_along() {
    let codes = |doomed: Object, by_administrator: bool| {
        let maker = Entry::Administered(by_administrator.then(|| doomed.key()).into_iter().collect());
        after_pruning(&doomed, maker, json!({})).findings.iter().map(|finding| finding.code).collect::<Vec<_>>()
    };
    let secret = |body| object("v1", "Secret", "s", body);
    let claim = |body| object("v1", "PersistentVolumeClaim", "data", body);
    assert_eq!(codes(secret(json!({})), false), []);
    assert_eq!(codes(secret(json!({})), true), [Code::DataLoss]);
    assert_eq!(codes(secret(json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})), false), [Code::DataLoss]);
    assert_eq!(codes(claim(json!({})), false), [Code::DataLoss]);
    assert_eq!(codes(claim(json!({"metadata": {"ownerReferences": [{"kind": "Pod", "name": "p"}]}})), false), []);
}

#[test]
fn the_code_that_a_finding_had_before_still_matches_it() {
    let claim = object("v1", "PersistentVolumeClaim", "data", json!({}));
    let with = |changes| after_pruning(&claim, Entry::Administered(Vec::new()), changes);
    for code in ["assertion-failed", "data-loss"] {
        assert!(with(json!({"expect": {"findings": [code]}})).as_expected, "{code}");
        let allowed = with(json!({"allow": [{"code": code, "object": "PersistentVolumeClaim/data", "reason": "meant"}]}));
        assert_eq!((allowed.verdict, state(&allowed, ClaimName::Kept)), (Verdict::Pass, ClaimState::Allowed), "{code}");
    }
    assert!(!with(json!({"expect": {"findings": ["drift"]}})).as_expected);
}

#[test]
fn a_rendered_object_that_vanishes_for_no_reason_is_no_pass() {
    let vanishing = |is_audited: bool| {
        let mut story = Story::new(json!({}));
        let settings = object("v1", "ConfigMap", "c", json!({}));
        story
            .converge()
            .write(CONTROLLER, if is_audited { "delete" } else { "patch" }, &settings)
            .tell(Entry::Deleted(settings.key()));
        story.converge().tell(Entry::Refreshed).result().0
    };
    assert_eq!([vanishing(true), vanishing(false)], [Verdict::Pass, Verdict::Inconclusive]);
}

#[test]
fn a_hook_that_no_sync_applies_needs_a_reason() {
    let with = |annotations: Value| {
        let hook = object("v1", "Pod", "p", json!({"metadata": {"annotations": annotations}}));
        Story::new(json!({})).converge_with(&[hook]).tell(Entry::Refreshed).result().1
    };
    for explained in ["test", "post-delete", "pre-rollback"] {
        assert_eq!(with(json!({"helm.sh/hook": explained})), [], "{explained}");
    }
    for unexplained in ["pre-instal", "", "post-upgrade"] {
        assert_eq!(with(json!({"helm.sh/hook": unexplained})), [Code::NotApplied], "{unexplained}");
    }
}

/// A story in `settle`, whose one container has just started and has a liveness probe that is first due in `delay` seconds.
fn settling(changes: Value, delay: u64) -> (Story, Object) {
    let mut header = json!({"steps": ["install", "settle"]});
    json_patch::merge(&mut header, &changes);
    let container = json!({"name": "main", "livenessProbe": {"initialDelaySeconds": delay, "periodSeconds": 5}});
    let mut pod = pod("web-1", "web", "Running", json!({"restartPolicy": "Always", "containers": [container]})).into_value();
    pod["status"]["containerStatuses"] = json!([{"name": "main", "ready": true, "state": {"running": {}}}]);
    let mut story = Story::new(header);
    story.see(pod.clone().into()).converge().next_step();
    (story, pod.into())
}

fn seconds_held(story: &mut Story) -> u64 {
    while story.progress() != Progress::Done {
        story.now += 990;
        story.tell(Entry::Heartbeat { stalled: 0 });
    }
    story.now / 1000
}

#[test]
fn settle_holds_for_the_first_probe_or_the_soak_and_says_if_the_bound_is_too_short() {
    assert_eq!(seconds_held(&mut settling(json!({}), 20).0), 28);
    assert_eq!(seconds_held(&mut settling(json!({"soak": 40_000}), 20).0), 41);
    let (mut too_late, _) = settling(json!({}), 300);
    assert_eq!(seconds_held(&mut too_late), 59);
    let outcome = too_late.tell(Entry::Refreshed).end();
    assert_eq!((outcome.verdict, state(&outcome, ClaimName::Running)), (Verdict::Inconclusive, ClaimState::Unknown));
}

#[test]
fn one_exit_after_convergence_is_a_note_and_two_are_a_fault() {
    let after = |restarts: u64| {
        let (mut story, pod) = settling(json!({}), 0);
        let mut pod = pod.into_value();
        pod["status"]["containerStatuses"][0]["restartCount"] = restarts.into();
        seconds_held(story.see(pod.into()));
        story.tell(Entry::Refreshed).end()
    };
    assert!(after(1).verdict == Verdict::Pass && after(1).notes[0].contains("exited 1 time(s)"));
    assert_eq!(after(2).findings[0].code, Code::Unhealthy);
}

#[test]
fn a_warning_that_is_no_finding_is_a_note_unless_it_is_harmless() {
    let notes = |reason: &str, message: &str| {
        let event =
            json!({"type": "Warning", "reason": reason, "message": message, "involvedObject": {"kind": "Pod", "name": "p"}});
        Story::new(json!({})).see(object("v1", "Event", "e", event)).converge().tell(Entry::Refreshed).end().notes
    };
    assert_eq!(notes("Unhealthy", "Readiness probe failed"), [""; 0]);
    assert_eq!(notes("Strange", "so it is"), ["Pod/p had the Warning Event Strange: so it is"]);
}

/// The outcome when the root also manages these, and they are live as rendered.
fn managing(objects: &[Object]) -> Outcome {
    let mut root = converged().into_value();
    let mut story = Story::new(json!({}));
    for object in objects {
        root["status"]["resources"].as_array_mut().unwrap().push(json!(object.key()));
        story.see(object.clone());
    }
    story.converge_with(objects).see(root.into()).tell(Entry::Refreshed).end()
}

fn web(container: Value) -> Object {
    let template = json!({"metadata": {"labels": {"app": "web-v1"}}, "spec": {"containers": [container]}});
    object("apps/v1", "Deployment", "web", json!({"spec": {"template": template}}))
}

#[test]
fn a_route_that_leads_nowhere_is_a_fault_only_if_the_subject_shows_what_was_meant() {
    let result = |selected: &str, routed: &str| {
        let service = object("v1", "Service", "front", json!({"spec": {"selector": {"app": selected}}}));
        let ingress =
            object("networking.k8s.io/v1", "Ingress", "door", json!({"spec": {"defaultBackend": {"service": {"name": routed}}}}));
        let outcome = managing(&[web(json!({})), service, ingress]);
        (outcome.verdict, outcome.notes.len())
    };
    assert_eq!(result("web-v1", "front"), (Verdict::Pass, 0));
    assert_eq!([result("wbe-v1", "front"), result("web-v1", "fronnt")], [(Verdict::Fail, 0); 2]);
    assert_eq!([result("web-v2", "front"), result("web-v1", "elsewhere")], [(Verdict::Pass, 1); 2]);
}

#[test]
fn a_probe_must_name_a_port_of_its_container() {
    let probing = |port: Value| {
        managing(&[web(json!({"ports": [{"name": "http"}], "readinessProbe": {"tcpSocket": {"port": port}}}))]).verdict
    };
    assert_eq!([json!("http"), json!(81), json!("web")].map(probing), [Verdict::Pass, Verdict::Pass, Verdict::Fail]);
}

#[test]
fn an_upgrade_may_not_swap_a_volume_for_an_empty_one() {
    let mounting = |claim: &str, path: &str| {
        let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]);
        let containers = json!([{"volumeMounts": [{"name": "data", "mountPath": path}]}]);
        pod("db-0", "db", "Running", json!({"restartPolicy": "Always", "volumes": volumes, "containers": containers}))
    };
    let upgraded_to = |claim: &str, path: &str| {
        let mut story = Story::new(json!({"steps": ["install", "upgrade"]}));
        story.see(object("v1", "PersistentVolumeClaim", "old", json!({}))).see(mounting("old", "/data")).converge().next_step();
        story
            .see(object("v1", "PersistentVolumeClaim", claim, json!({})))
            .see(mounting(claim, path))
            .tell(Entry::Refreshed)
            .result()
            .1
    };
    assert_eq!(
        [upgraded_to("old", "/data"), upgraded_to("new", "/cache"), upgraded_to("new", "/data")],
        [vec![], vec![], vec![Code::DataLoss]]
    );
}

#[test]
fn a_test_hook_may_not_take_the_name_of_a_real_object() {
    let hook = object("v1", "Secret", "s", json!({"metadata": {"annotations": {"helm.sh/hook": "test"}}}));
    let outcome =
        Story::new(json!({})).converge_with(&[object("v1", "Secret", "s", json!({})), hook]).tell(Entry::Refreshed).result();
    assert_eq!(outcome.1, [Code::NotApplied]);
}

#[test]
fn a_second_sync_may_not_wipe_what_others_wrote() {
    let after = |data: Value| {
        let version =
            |version: &str, data| object("v1", "ConfigMap", "c", json!({"metadata": {"resourceVersion": version}, "data": data}));
        let mut story = Story::new(json!({"steps": ["install", "resync"]}));
        story.converge().see(version("1", json!({"a": "1", "state": "x"}))).next_step();
        story.see(version("2", data)).tell(Entry::Refreshed).result().1
    };
    assert_eq!([after(json!({"a": "1", "state": "y"})), after(json!({"a": "1"}))], [vec![], vec![Code::Drift]]);
}

#[test]
fn an_allowed_fall_does_not_end_the_watch_on_the_others() {
    let held_with = |allow: Value| {
        let (mut story, steady) = settling(json!({"allow": allow}), 20);
        let mut falling = steady.into_value();
        json_patch::merge(&mut falling, &json!({"metadata": {"name": "other", "ownerReferences": null}}));
        story.see(falling.clone().into());
        falling["status"]["containerStatuses"][0]["restartCount"] = 2.into();
        seconds_held(story.see(falling.into()))
    };
    assert_eq!([held_with(json!([])), held_with(json!([{"code": "unhealthy", "object": "other", "reason": "known"}]))], [0, 28]);
}

#[test]
fn a_hook_that_a_heal_names_beside_a_drifting_object_does_not_drift() {
    let resources = json!([
        {"kind": "ConfigMap", "namespace": "shop", "name": "c", "status": "OutOfSync"},
        {"group": "batch", "kind": "Job", "namespace": "shop", "name": "setup", "hook": true},
    ]);
    let idle = root(json!({"sync": {"status": "OutOfSync"}, "resources": resources}));
    let mut healing = idle.clone().into_value();
    healing["operation"] = json!({"initiatedBy": {"automated": true}, "sync": {"resources": resources}});
    let mut story = Story::new(json!({}));
    story.converge();
    for _ in 0..3 {
        story.see(idle.clone()).see(healing.clone().into());
    }
    let drifting: Vec<_> = story.end().findings.into_iter().filter(|finding| finding.code == Code::Drift).collect();
    assert_eq!(drifting.iter().map(|finding| &finding.objects[0]).collect::<Vec<_>>(), ["ConfigMap/shop/c"]);
}

#[test]
fn on_the_users_cluster_rights_are_unknown_without_an_audit_log_unless_that_is_waived() {
    let borrowed = |waived: &[&str]| {
        let evidence = ["objects", "renders", "fetches", "barriers", "containers"];
        Story::new(json!({"isBorrowed": true, "evidence": evidence, "waived": waived})).converge().tell(Entry::Refreshed).end()
    };
    let states =
        |outcome: Outcome| (outcome.verdict, state(&outcome, ClaimName::Permitted), state(&outcome, ClaimName::Converged));
    assert_eq!(states(borrowed(&[])), (Verdict::Inconclusive, ClaimState::Unknown, ClaimState::Assumed));
    assert_eq!(states(borrowed(&["audit"])), (Verdict::Pass, ClaimState::Assumed, ClaimState::Assumed));
    assert_eq!(
        states(Story::new(json!({})).converge().tell(Entry::Refreshed).end()),
        (Verdict::Pass, ClaimState::Held, ClaimState::Held)
    );
}

#[test]
fn a_network_policy_that_nothing_enforced_is_an_assumption() {
    let is_assumed = |has_kindnet: bool| {
        let (mut story, policy) = (Story::new(json!({})), object("networking.k8s.io/v1", "NetworkPolicy", "deny", json!({})));
        if has_kindnet {
            let metadata = json!({"name": "kindnet", "namespace": "kube-system"});
            story.see(json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata}).into());
        }
        let outcome = story.see(policy).converge().tell(Entry::Refreshed).end();
        assert_eq!(outcome.verdict, Verdict::Pass);
        state(&outcome, ClaimName::Running) == ClaimState::Assumed
    };
    assert_eq!([false, true].map(is_assumed), [true, false]);
}
