//! Someone else's GitOps repository, and a change to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{PROGRAM, Sandbox, finish, repository};

const URL: &str = "https://git.syncproof.test/team/gitops";

fn spec(namespace: &str, sources: &str) -> String {
    let destination = format!("{{server: 'https://kubernetes.default.svc', namespace: '{namespace}'}}");
    let policy = "{automated: {prune: true}, syncOptions: [CreateNamespace=true]}";
    format!("{{project: default, destination: {destination}, syncPolicy: {policy}, {sources}}}")
}

fn argo(kind: &str, name: &str, spec: &str) -> String {
    format!("apiVersion: argoproj.io/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}, namespace: argocd}}\nspec: {spec}\n")
}

fn application(name: &str, path: &str) -> String {
    argo("Application", name, &spec(name, &format!("source: {{repoURL: '{URL}', path: {path}}}")))
}

fn settings(name: &str, word: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  word: {word}\n")
}

fn definition() -> &'static str {
    "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.q.example}
spec:
  group: q.example
  names: {kind: Queue, plural: queues}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
"
}

/// A root with a plain child, and a set with a child for each folder of `teams`.
fn gitops() -> Sandbox {
    let sandbox = Sandbox::new();
    let template = spec("{{path.basename}}", &format!("source: {{repoURL: '{URL}', path: '{{{{path}}}}'}}"));
    let generator = format!("{{git: {{repoURL: '{URL}', revision: HEAD, directories: [{{path: teams/*}}]}}}}");
    let set =
        format!("{{generators: [{generator}], template: {{metadata: {{name: '{{{{path.basename}}}}'}}, spec: {template}}}}}");
    sandbox.write("root.yaml", application("root", "apps")).write("apps/teams.yaml", argo("ApplicationSet", "teams", &set));
    sandbox.write("apps/plain.yaml", application("plain", "plain")).write("plain/a.yaml", settings("a", "old"));
    sandbox.write("teams/red/a.yaml", settings("a", "old")).write("teams/blue/a.yaml", settings("a", "old"));
    sandbox.git("init --quiet --initial-branch main");
    sandbox.git(&format!("remote add origin {URL}"));
    sandbox
}

fn commit(sandbox: &Sandbox) {
    ["add .", "commit --quiet -m start"].iter().for_each(|line| sandbox.git(line));
}

#[test]
fn a_diff_shows_every_kind_of_child_and_names_those_it_cannot_render() {
    let sandbox = gitops();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: {{ .Values.password }}}\n";
    let queue = "{{ if .Capabilities.APIVersions.Has \"q.example/v1\" }}\napiVersion: q.example/v1\nkind: Queue\nmetadata: {name: q}\nspec: {size: {{ .Values.size }}}\n{{ end }}";
    let sources = format!(
        "sources: [{{repoURL: '{URL}', ref: v}}, {{repoURL: '{URL}', path: shop, helm: {{valueFiles: [$v/shop.yaml]}}}}]"
    );
    sandbox.chart("shop", &format!("{secret}---\n{queue}")).write("shop.yaml", "password: planted-one\nsize: 1");
    sandbox.write("apps/shop.yaml", argo("Application", "shop", &spec("shop", &sources))).write("plain/crd.yaml", definition());
    sandbox
        .write("apps/overlay.yaml", application("overlay", "overlay"))
        .write("overlay/kustomization.yaml", "resources: [../base]");
    sandbox.write("base/kustomization.yaml", "resources: [a.yaml]").write("base/a.yaml", settings("a", "old"));
    sandbox.write("apps/random.yaml", application("random", "random")).chart("random", &settings("a", "{{ randAlpha 9 }}"));
    sandbox.write("apps/dice.yaml", application("dice", "dice")).chart("dice", &settings("a", "{{ randAlpha 9 }}"));
    sandbox.write("apps/broken.yaml", application("broken", "broken")).chart("broken", &settings("a", "old"));
    let cluster = "apiVersion: v1\nkind: Secret\nmetadata: {name: east, labels: {argocd.argoproj.io/secret-type: cluster, tier: edge}}\nstringData: {name: east, server: 'https://east.syncproof.test'}";
    let template = format!(
        "{{project: edge, destination: {{server: '{{{{server}}}}', namespace: edge}}, source: {{repoURL: '{URL}', path: base}}}}"
    );
    let fleet = format!(
        "{{generators: [{{clusters: {{selector: {{matchLabels: {{tier: edge}}}}}}}}], template: {{metadata: {{name: 'edge-{{{{name}}}}'}}, spec: {template}}}}}"
    );
    sandbox.write("apps/east.yaml", cluster).write("apps/fleet.yaml", argo("ApplicationSet", "fleet", &fleet));
    commit(&sandbox);
    sandbox.write("dice/values.yaml", "");
    sandbox.write("shop.yaml", "password: planted-two\nsize: 2").write("base/a.yaml", settings("a", "newer"));
    sandbox.chart("broken", "{{ fail \"no such size\" }}").git("mv teams/blue teams/green");
    let phrases = [
        "changed shop\n=== Secret/shop/login (changed)",
        "-  size: 1\n+  size: 2",
        "changed overlay\n=== ConfigMap/overlay/a (changed)",
        "changed edge-east\n",
        "+  word: newer",
        "added green\n=== ConfigMap/green/a (added)",
        "removed blue\n",
        "=== Application/argocd/green (added)",
        "+    server: https://kubernetes.default.svc",
        "not compared: broken: ",
        "no such size",
        "=== ConfigMap/dice/a (changed, and differs from render to render)",
        "5 changed, 1 added, 1 removed, 4 unchanged, 1 not compared",
    ];
    let text = sandbox.run("diff root.yaml").expect(3, &phrases).text;
    assert!(["planted", "cGxhbnRl", "random", "syncproof.test/project"].iter().all(|word| !text.contains(word)), "{text}");
    assert_eq!((sandbox.processes().len(), sandbox.leftovers().len()), (0, 0));
    sandbox.run("diff root.yaml --target-branch absent").expect(2, &["Git knows neither origin/absent nor absent"]);
}

#[test]
fn a_change_is_judged_with_what_it_depends_on_and_the_rest_is_named() {
    let sandbox = gitops();
    sandbox.write("apps/kinds.yaml", application("kinds", "kinds")).write("kinds/crd.yaml", definition());
    commit(&sandbox);
    sandbox.write("teams/red/queue.yaml", "apiVersion: q.example/v1\nkind: Queue\nmetadata: {name: q}\n");
    let phrases =
        ["chose red: it renders differently", "chose kinds: red depends on it for CustomResourceDefinition/", ": blue, plain"];
    sandbox.run("check root.yaml --target-branch main --out out").expect(0, &phrases);
    assert_eq!(sandbox.report("out")["scenarios"][0]["leftOut"], json!(["blue", "plain"]));
    let history = sandbox.histories("out").concat();
    let objects = history.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["object"].take());
    let homes: Vec<_> =
        objects.filter(|object| object["metadata"]["name"] == "a").map(|a| a["metadata"]["namespace"].clone()).collect();
    assert!(!homes.is_empty() && homes.iter().all(|home| home == "red"), "{homes:?}");
    sandbox.run("report out --format markdown").expect(0, &["left out 2 Application"]);
}

#[test]
fn the_working_tree_answers_for_the_target_branch() {
    let sandbox = gitops();
    let source = format!("source: {{repoURL: '{URL}', path: plain, targetRevision: staging}}");
    commit(sandbox.write("apps/plain.yaml", argo("Application", "plain", &spec("plain", &source))));
    ["branch staging", "checkout --quiet -b topic"].iter().for_each(|line| sandbox.git(line));
    sandbox.write("plain/a.yaml", settings("a", "["));
    sandbox
        .run("check root.yaml --target-branch staging --steps install")
        .expect(1, &["render-error", "Application/argocd/plain"]);
}

#[test]
fn a_folder_of_charts_is_served_with_their_dependencies_and_a_clone_needs_no_remote() {
    let (sandbox, charts) = (gitops(), "https://charts.syncproof.test/shelf");
    let source = format!("source: {{repoURL: '{charts}', chart: shop, targetRevision: '*'}}");
    let needs =
        |name: &str, repository: &str| format!("dependencies: [{{name: {name}, version: '*', repository: '{repository}'}}]");
    sandbox.write("apps/shop.yaml", argo("Application", "shop", &spec("shop", &source))).chart("common", &settings("a", "old"));
    for (name, more) in
        [("shop", needs("common", "file://../../common")), ("unread", needs("far", "https://far.example.invalid"))]
    {
        sandbox.write(&format!("shelf/{name}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}"));
    }
    sandbox.write("root.yaml", application("root", "apps, targetRevision: main")).git("remote remove origin");
    commit(&sandbox);
    sandbox.chart("common", &settings("a", "newer")).git("checkout --quiet -b topic");
    let aliases = format!("--repo-alias {URL}=. --repo-alias {charts}=shelf");
    sandbox.run(&format!("diff root.yaml {aliases}")).expect(0, &["changed shop\n", "+  word: newer", "1 changed"]);
}

#[test]
fn init_finds_the_root_and_gives_reasons_for_what_it_adds() {
    let sandbox = gitops();
    let with_url = |name: &str, url: &str| application(name, "plain").replace(URL, url);
    sandbox.write("apps/fork.yaml", with_url("fork", "https://git.syncproof.test/upstream/gitops"));
    sandbox.write("apps/far.yaml", with_url("far", "https://git.example.invalid/other/platform"));
    sandbox.write("apps/broken.yaml", application("broken", "charts/broken")).chart("charts/broken", "{{ fail \"no size\" }}");
    sandbox
        .write("teams/red/queue.yaml", "apiVersion: q.example/v1\nkind: Queue\nmetadata: {name: q}\n")
        .chart("charts/idle", "");
    sandbox.write(
        "teams/red/issuer.yaml",
        "apiVersion: cert-manager.io/v1\nkind: Issuer\nmetadata: {name: own}\nspec: {selfSigned: {}}\n",
    );
    let open = "{sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}], clusterResourceWhitelist: [{group: '*', kind: '*'}]}";
    sandbox.write("project.yaml", argo("AppProject", "team", open));
    sandbox.write("apps/plain.yaml", application("plain", "plain").replace("project: default", "project: team"));
    sandbox.run("init --offline").expect(0, &["root.yaml: 6 child Application(s)", "1 chart(s)", "1 root(s)"]);
    let suite = std::fs::read_to_string(sandbox.path("suites/roots.yaml")).unwrap();
    let phrases = [
        "another name of this repository.\n      - https://git.syncproof.test/upstream/gitops=..\n",
        "could not be reached. See repoAliases.\n      - far\n",
        "defines Queue.q.example",
        "applied by hand.\n      - ../project.yaml\n",
        "so the cluster is taken to have it.\n      - cert-manager\n",
        "To do: broken does not render",
    ];
    assert!(phrases.iter().all(|phrase| suite.contains(phrase)) && !suite.contains("- broken"), "{suite}");
    sandbox.chart("charts/broken", &settings("a", "mended")).run("run suites/roots.yaml --steps install").expect(0, &[]);
    sandbox.run("init").expect(2, &["exists already"]);
}

/// As much of GitHub's API as a comment takes. Only the token `write` may write.
fn github(comments: Arc<Mutex<Vec<Value>>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
            let head: Vec<_> = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let sent: Value = serde_json::from_reader(stream.by_ref().take(length.unwrap_or(0))).unwrap_or_default();
            let (mut comments, words) = (comments.lock().unwrap(), head[0].split(' ').collect::<Vec<_>>());
            let page = words[1].strip_prefix("/repos/team/gitops/issues/7/comments?per_page=100&page=");
            let (status, answer) = match (words[0], page) {
                ("GET", Some(page)) => {
                    (200, json!(comments.chunks(100).nth(page.parse::<usize>().unwrap() - 1).unwrap_or_default()))
                }
                _ if words[0] == "GET" || !head.contains(&"authorization: Bearer write".into()) => {
                    (403, json!({"message": "no"}))
                }
                _ if sent["body"].as_str().unwrap().chars().count() > 65_536 => (422, json!({})),
                (method, _) => {
                    let id = words[1]
                        .strip_prefix("/repos/team/gitops/issues/comments/")
                        .map_or(comments.len(), |id| id.parse().unwrap());
                    comments.extend((method == "POST").then(|| json!({"id": id, "user": {"type": "Bot"}})));
                    comments[id]["body"] = sent["body"].clone();
                    (200, json!({}))
                }
            };
            write!(stream.get_mut(), "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{answer}").unwrap();
        }
    });
    address
}

#[test]
fn the_action_keeps_one_comment_within_the_limits_and_survives_a_forks_token() {
    let sandbox = Sandbox::new();
    let lines = "{{ range until 25000 }}  key-{{ . }}: a line that is long enough to fill a job summary\n{{ end }}";
    sandbox.chart("shop", &settings("a", "old")).git("init --quiet --initial-branch main");
    sandbox.write("event.json", json!({"pull_request": {"number": 7, "head": {"sha": "abc123"}}}).to_string());
    commit(&sandbox);
    let action: Value = serde_saphyr::from_str(&std::fs::read_to_string(repository().join("action.yml")).unwrap()).unwrap();
    let run = action["runs"]["steps"].as_array().unwrap().iter().find(|step| step["id"] == "run").unwrap();
    let script = run["run"].as_str().unwrap();
    assert!(run["env"]["SYNCPROOF_COMMENT"] == "${{ inputs.comment }}" && run["env"]["GITHUB_TOKEN"] == "${{ inputs.token }}");
    let comments =
        Arc::new(Mutex::new((0..120).map(|id| json!({"id": id, "user": {"type": "User"}, "body": "hello"})).collect()));
    let api = github(Arc::clone(&comments));
    let push = |token: &str, arguments: &str| {
        let mut step = sandbox.write("../summary", "").program("bash");
        step.args(["-eo", "pipefail", "-c", script]).env("ARGUMENTS", arguments).env("SYNCPROOF_COMMENT", "converge");
        step.env("PROGRAM", PROGRAM).env("RUNNER_TEMP", sandbox.temporary());
        step.env("GITHUB_API_URL", &api).env("GITHUB_REPOSITORY", "team/gitops").env("GITHUB_EVENT_PATH", "event.json");
        finish(step.env("GITHUB_TOKEN", token).env("GITHUB_BASE_REF", "main").env("GITHUB_STEP_SUMMARY", "../summary"))
    };
    let posted =
        || comments.lock().unwrap()[120..].iter().map(|one: &Value| one["body"].as_str().unwrap().to_owned()).collect::<Vec<_>>();

    push("read", "check --chart-dirs shop").expect(0, &["::warning title=syncproof::", "403 Forbidden"]);
    assert!(posted().is_empty());
    sandbox.chart("shop", "{{ fail \"@everyone <b>\" }}");
    push("write", "check shop").expect(1, &[]);
    assert!(posted()[0].contains("render-error") && posted()[0].contains("not compared: shop") && posted()[0].contains("abc123"));
    let copied = posted()[0].clone();
    comments.lock().unwrap()[0]["body"] = copied.clone().into();

    // A Helm test is rendered and never applied, which keeps the run short.
    let test = settings("large", "x").replace("  name:", "  annotations: {helm.sh/hook: test}\n  name:");
    sandbox.chart("shop", &format!("{}---\n{test}{lines}", settings("a", "newer")));
    push("write", "check shop --steps install").expect(0, &[]);
    let (all, summary) = (posted(), std::fs::read_to_string(sandbox.path("../summary")).unwrap());
    assert_eq!((all.len(), &comments.lock().unwrap()[0]["body"]), (1, &json!(copied)));
    for (text, limit) in [(&all[0], 65_536), (&summary, 1 << 20)] {
        assert!(["1 pass", "+  word: newer", "Cut here"].iter().all(|phrase| text.contains(phrase)), "{}", &text[..900]);
        assert!((limit - 200..=limit).contains(&text.len()));
    }
}
