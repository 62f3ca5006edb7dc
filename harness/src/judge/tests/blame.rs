//! What looks like the subject's fault, and is somebody else's or nobody's.

use super::*;

#[test]
fn a_refusal_of_a_prerequisites_account_is_not_the_subjects() {
    let rendered_by = |name: &str| {
        let mut story = Story::new(json!({}));
        let (app, account) = (Key::new(ARGO, "Application", "argocd", name), object("v1", "ServiceAccount", "worker", json!({})));
        story.converge_with(&Vec::from_iter((name == "root").then(|| account.clone())));
        if name != "root" {
            story.tell(Entry::Administered(vec![app.clone()])).tell(Entry::Render { app, objects: vec![account.clone()] });
        }
        story.see(account).tell(refusal("system:serviceaccount:shop:worker", true, "")).tell(Entry::Refreshed);
        story.result().1.contains(&Code::Forbidden)
    };
    assert!(rendered_by("root") && !rendered_by("prerequisite"));
}

#[test]
fn a_pre_delete_hook_needs_its_image_only_where_argo_cd_runs_it() {
    let lacks_image = |argocd: &str| {
        let body = json!({
            "metadata": {"annotations": {"helm.sh/hook": "pre-delete"}},
            "spec": {"template": {"spec": {"containers": [{"image": "tool:1"}]}}},
        });
        let mut story = Story::new(json!({"argocd": argocd, "disconnected": true}));
        story.converge_with(&[object("batch/v1", "Job", "farewell", body)]).tell(Entry::Refreshed);
        story.result().1.contains(&Code::ImageNotMirrored)
    };
    assert!(lacks_image("3.3.6") && !lacks_image("3.1.9"));
}

#[test]
fn kubernetes_itself_lets_a_deleted_definition_go() {
    let is_stuck_on = |finalizer: &str| {
        let metadata = json!({"deletionTimestamp": START, "finalizers": [finalizer]});
        let going =
            object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.shop.example", json!({"metadata": metadata}));
        Story::new(json!({"steps": ["delete"]})).see(converged()).see(going).progress() == Progress::Stuck
    };
    assert!(is_stuck_on("shop.example/cleanup") && !is_stuck_on("customresourcecleanup.apiextensions.k8s.io"));
}

#[test]
fn a_pull_that_our_own_mirror_fails_is_an_error() {
    let mut story = Story::blocked(json!({}), 600, &[]);
    let waiting = json!({"name": "main", "image": "tool:1", "state": {"waiting": {"reason": "ImagePullBackOff"}}});
    let mut pulling = pod("web-1", "web", "Pending", json!({})).into_value();
    pulling["status"]["containerStatuses"] = json!([waiting]);
    let subject = json!({"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": "web-1"});
    let event = json!({"type": "Warning", "reason": "Failed", "message": "Failed to pull image: EOF", "involvedObject": subject});
    story.tell(Entry::Mirror(vec!["docker.io/library/tool:1".into()])).see(pulling.into()).see(object("v1", "Event", "e", event));
    let outcome = story.end();
    assert!(outcome.verdict == Verdict::Error && outcome.reasons[0].contains("our own mirror"), "{outcome:?}");
}
