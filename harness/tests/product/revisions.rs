//! A repository with a history, read by a real Argo CD.

use crate::support::Sandbox;

fn application(name: &str, revision: &str, path: &str, policy: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {name}, namespace: argocd}}
spec:
  project: default
  source: {{repoURL: 'git@git.example.invalid:team/gitops.git', targetRevision: '{revision}', path: {path}}}
  destination: {{server: 'https://kubernetes.default.svc', namespace: default}}
  syncPolicy: {policy}
"
    )
}

const AUTOMATED: &str = "{automated: {prune: true}}";

fn set_state(sandbox: &Sandbox, names: &[&str], state: &str) {
    for name in names {
        let manifest = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{state: {state}}}}}");
        sandbox.write(&format!("services/{name}/settings.yaml"), manifest);
    }
}

/// Commits what has been written, tags it `v1.2.0`, and leaves the refs of a full clone.
fn publish(sandbox: &Sandbox) {
    sandbox.write("root.yaml", application("root", "main", "apps", AUTOMATED));
    for line in [
        "init --quiet --initial-branch main",
        "remote add origin https://git.example.invalid/team/gitops",
        "add .",
        "commit --quiet -m start",
        "tag -a -m release v1.2.0",
        "update-ref refs/remotes/origin/main main",
        "update-ref refs/remotes/origin/stable main",
    ] {
        sandbox.git(line);
    }
}

fn has_state(name: &str, state: &str) -> String {
    format!("--step '{{assert: {{eventually: {{object: ConfigMap/{name}, has: {{data: {{state: {state}}}}}}}}}}}'")
}

#[test]
#[ignore = "starts three clusters"]
fn a_revision_is_the_working_tree_or_what_git_has_or_a_fault() {
    let sandbox = Sandbox::new();
    let children = [("head", "HEAD", "new"), ("branch", "stable", "old"), ("range", "1.*", "old")];
    for (name, revision, _) in children {
        sandbox.write(&format!("apps/{name}.yaml"), application(name, revision, &format!("services/{name}"), AUTOMATED));
    }
    let names = children.map(|(name, ..)| name);
    set_state(&sandbox, &names, "old");
    publish(&sandbox);
    set_state(&sandbox, &names, "new");
    let (check, states) =
        ("check root.yaml --steps install --timeout 1m", children.map(|(name, _, state)| has_state(name, state)));
    sandbox.run(&format!("{check} {}", states.join(" "))).expect(0, &["reads `stable` as it is in Git"]);
    sandbox.write("apps/head.yaml", application("head", "mian", "services/head", AUTOMATED));
    sandbox.run(check).expect(1, &["unable to resolve 'mian'"]);
    sandbox.git("remote set-branches origin main");
    sandbox.run(check).expect(3, &["`mian`", "`1.*`", "fetches only some branches"]);
}

#[test]
#[ignore = "starts a cluster"]
fn an_upgrade_moves_every_kind_of_child_though_the_root_is_unchanged() {
    let sandbox = Sandbox::new();
    let url = "git@git.example.invalid:team/gitops.git";
    let destination = "destination: {server: 'https://kubernetes.default.svc', namespace: default}";
    let set = format!(
        "apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: found, namespace: argocd}}
spec:
  generators: [{{git: {{repoURL: '{url}', revision: main, directories: [{{path: services/found-*}}]}}}}]
  template:
    metadata: {{name: '{{{{path.basename}}}}'}}
    spec: {{project: default, source: {{repoURL: '{url}', path: '{{{{path}}}}'}}, {destination}}}
"
    );
    let hydrated = format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: hydrated, namespace: argocd}}
spec:
  project: default
  sourceHydrator:
    drySource: {{repoURL: '{url}', targetRevision: main, path: services/hydrated}}
    syncSource: {{targetBranch: live, path: hydrated}}
  {destination}
  syncPolicy: {AUTOMATED}
"
    );
    sandbox.write("apps/found.yaml", set).write("apps/hydrated.yaml", hydrated);
    sandbox.write("apps/manual.yaml", application("manual", "main", "services/manual", "{retry: {limit: 1}}"));
    set_state(&sandbox, &["found-early", "hydrated", "manual"], "old");
    sandbox.write("services/manual/retired.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: retired}}");
    publish(&sandbox);
    let names = ["found-early", "found-late", "hydrated", "manual"];
    set_state(&sandbox, &names, "new");
    sandbox.git("rm --quiet services/manual/retired.yaml");
    let states = names.map(|name| has_state(name, "new")).join(" ");
    sandbox.run(&format!("check root.yaml --upgrade-from main --timeout 1m {states}")).expect(0, &["synced by hand"]);
}
