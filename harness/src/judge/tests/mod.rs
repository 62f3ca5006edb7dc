//! Rules on handwritten histories, for what a live cluster is too slow or too unlikely to show.

mod blame;
mod children;
mod claims;
mod fleets;
mod movers;
mod secrets;
mod stalls;

use serde_json::{Value, json};

use super::{ClaimName, ClaimState, Judge, Outcome, Progress};
use crate::history::{Entry, Record, Request, StepInfo};
use crate::model::{ARGO, Code, Key, Object, Verdict};

const CONTROLLER: &str = "system:serviceaccount:argocd:controller";
const SIMULATED: [&str; 5] = ["objects", "renders", "audit", "fetches", "barriers"];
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
        json!({"sync": {"status": "Synced"}, "health": {"status": "Healthy"}, "resources": [{"kind": "ConfigMap", "namespace": "shop", "name": "c"}]}),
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
            "format": 2, "started": START, "name": "", "rerun": "", "provider": "kind", "evidence": ["objects", "renders", "audit", "fetches", "barriers", "containers"], "declared": [], "mode": "",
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
        story.tell(Entry::Render { app: story.judge.world().root.clone(), objects: vec![web, token] });
        story
    }

    /// All that a sound install of one ConfigMap leaves in a history, with these further manifests.
    fn converge_with(&mut self, others: &[Object]) -> &mut Self {
        let settings = object("v1", "ConfigMap", "c", json!({"data": {"a": "1"}}));
        let objects = others.iter().cloned().chain([settings.clone()]).collect();
        let app = self.judge.world().root.clone();
        self.see(settings.clone()).write(CONTROLLER, "create", &settings).see(converged()).tell(Entry::Render { app, objects })
    }

    fn converge(&mut self) -> &mut Self {
        self.converge_with(&[])
    }

    fn write(&mut self, user: &str, verb: &str, object: &Object) -> &mut Self {
        let request = json!({"user": user, "verb": verb, "object": object.key(), "resource": "", "code": 200, "denied": false, "message": ""});
        self.tell(Entry::Request(serde_json::from_value(request).unwrap()))
    }

    fn next_step(&mut self) -> &mut Self {
        let index = self.judge.world().step.index + 1;
        self.tell(Entry::Refreshed).tell(Entry::StepEnded).tell(Entry::StepStarted(StepInfo { index, bound: 60_000 }))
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
        while let Progress::Ask(questions) = self.judge.progress().0 {
            for question in questions {
                let allowed = self.grants && question.user.ends_with(":operator");
                self.tell(Entry::Access { question, allowed });
            }
        }
        self.judge.progress().0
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
