//! `--provider existing`. The test with a cluster runs with `cargo test --test product existing:: -- --ignored`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, eventually, finish, fixture, repository, start_installing};

#[test]
fn the_default_kubeconfig_is_never_taken_and_a_named_one_never_ignored() {
    let (sandbox, chart) = (Sandbox::new(), fixture("one-deployment"));
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = json!({
        "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", server.local_addr().unwrap())}}],
    });
    sandbox.write(".kube/config", config.to_string()).write("broken", "users: [{name: a, user: hunter2}]");
    let check = |flags: &str| {
        let mut command = sandbox.command(&format!("check {chart} {flags}"));
        finish(command.env("KUBECONFIG", sandbox.path(".kube/config")).env("HOME", sandbox.path("")))
    };
    check("--provider existing").expect(2, &["needs --kubeconfig FILE"]);
    check("--kubeconfig .kube/config").expect(2, &["only for --provider existing"]);
    check("--without-audit-log").expect(2, &["only for --provider existing"]);
    check("--provider existing --kubeconfig .kube/config --context b").expect(2, &["no context `b`", "from a"]);
    check("--provider existing --kubeconfig absent").expect(2, &["absent"]);
    assert!(!check("--provider existing --kubeconfig broken").expect(2, &["no kubeconfig"]).text.contains("hunter2"));
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "the cluster was contacted");
}

/// Made by `kind create cluster` with no configuration.
struct PlainCluster {
    sandbox: Sandbox,
    name: String,
    /// The programs and images in the cache.
    cached: Vec<PathBuf>,
}

impl PlainCluster {
    fn create() -> Self {
        let sandbox = Sandbox::new();
        let images = std::env::var("SYNCPROOF_IMAGES").unwrap_or("published".into());
        let built = sandbox.run(&format!("images build --provider kind --images {images}")).expect(0, &[]).stdout;
        let cluster =
            Self { sandbox, name: format!("plain-{}", std::process::id()), cached: built.lines().map(Into::into).collect() };
        let mut create = format!("create cluster --name {} --kubeconfig config", cluster.name);
        if images == "assembled" {
            create += &format!(" --image {}", cluster.node_like_a_published_one());
        }
        cluster.tool(cluster.cached("kubernetes-kind").join("bin/kind"), &create);
        for image in ["argocd", "toolbox"] {
            let load = format!("load image-archive --name {} {}", cluster.name, cluster.cached(image).display());
            cluster.tool(cluster.cached("kubernetes-kind").join("bin/kind"), &load);
        }
        if images == "assembled" {
            // Its CoreDNS is older than kubeadm's settings.
            let data = json!({"Corefile": std::fs::read_to_string(repository().join("clusters/kind/Corefile")).unwrap()});
            let metadata = json!({"name": "coredns", "namespace": "kube-system"});
            cluster.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}).to_string());
            cluster.kubectl("delete pods --namespace kube-system --selector k8s-app=kube-dns");
        }
        cluster.kubectl("wait --for=condition=Available --timeout=3m --namespace kube-system deployment/coredns");
        cluster
    }

    fn cached(&self, part: &str) -> &Path {
        let is_it = |path: &&PathBuf| path.file_name().unwrap().to_str().unwrap().contains(part);
        self.cached.iter().filter(is_it).max_by_key(|path| path.is_file()).unwrap()
    }

    fn assembled(&self, role: &str) -> String {
        self.cached(&format!("syncproof.test_{role}_"))
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .replacen('_', "/", 1)
            .replace('_', ":")
    }

    fn node_like_a_published_one(&self) -> String {
        let node = format!("{}-loaded", self.assembled("node"));
        if finish(self.sandbox.program("docker").args(["image", "inspect", &node])).code != 0 {
            self.sandbox.run(&format!("check {} --provider kind --steps install", fixture("overlay"))).expect(0, &[]);
        }
        let container = self.tool("docker", &format!("create {node}"));
        self.tool(
            "docker",
            &format!("cp {}/harness/tests/plain-kind/kubeadm {container}:/usr/local/bin/", repository().display()),
        );
        self.tool("docker", &format!("commit {container} syncproof.test/plain-node:1"));
        self.tool("docker", &format!("rm --volumes {container}"));
        "syncproof.test/plain-node:1".into()
    }

    fn tool(&self, program: impl AsRef<Path>, line: &str) -> String {
        let mut command = self.sandbox.program(program.as_ref().to_str().unwrap());
        finish(command.args(shlex::split(line).unwrap())).expect(0, &[]).stdout.trim().into()
    }

    fn kubectl(&self, line: &str) -> String {
        self.tool("docker", &format!("exec {}-control-plane kubectl {line}", self.name))
    }

    fn apply(&self, manifests: &str) {
        self.sandbox.write("applied.yaml", manifests);
        self.tool("docker", &format!("cp applied.yaml {}-control-plane:/applied.yaml", self.name));
        self.kubectl("apply --filename /applied.yaml");
    }

    /// Every object, with all that anybody but Kubernetes' own controllers can change in it.
    fn listing(&self) -> BTreeSet<String> {
        let kinds =
            self.kubectl("api-resources --verbs=watch --output=name").replace("events.events.k8s.io\n", "").replace('\n', ",");
        let all: Value = serde_json::from_str(&self.kubectl(&format!("get {kinds} --all-namespaces --output=json"))).unwrap();
        let is_the_clusters_event = |object: &Value| {
            let (about, kind) = (&object["involvedObject"], object["involvedObject"]["kind"].as_str().unwrap_or_default());
            let is_stock = ["kube-system", "gitops"].iter().any(|name| about["namespace"] == *name);
            matches!(kind, "Node" | "ServiceCIDR") || is_stock && !about["name"].as_str().unwrap().starts_with("syncproof")
        };
        let describe = |object: &Value| {
            let (own, spec) = (&object["metadata"], if object["kind"] == "Lease" { &Value::Null } else { &object["spec"] });
            let content = [
                &own["labels"],
                &own["annotations"],
                &own["finalizers"],
                spec,
                &object["data"],
                &object["rules"],
                &object["secrets"],
            ];
            format!("{} {} {} {} {}", object["kind"], own["namespace"], own["name"], own["uid"], json!(content))
        };
        all["items"].as_array().unwrap().iter().filter(|object| !is_the_clusters_event(object)).map(describe).collect()
    }

    fn command(&self, line: &str) -> Command {
        self.sandbox.command(&format!("check {line} --provider existing --kubeconfig config --timeout 3m"))
    }

    /// Also holds the run to leaving the cluster as it was.
    #[track_caller]
    fn check(&self, line: &str, code: i32, phrases: &[&str]) -> Ran {
        let before = self.listing();
        let ran = finish(&mut self.command(line)).expect(code, phrases);
        eprintln!("{}", ran.stdout.lines().next().unwrap_or(line));
        assert_eq!(before.symmetric_difference(&self.listing()).collect::<Vec<_>>(), [""; 0], "{}", ran.text);
        ran
    }

    fn claim(&self, name: &str) -> String {
        let claims = self.sandbox.report("out")["scenarios"][0]["claims"].clone();
        claims.as_array().unwrap().iter().find(|claim| claim["name"] == name).unwrap()["state"].as_str().unwrap().into()
    }
}

impl Drop for PlainCluster {
    fn drop(&mut self) {
        let kind = self.cached("kubernetes-kind").join("bin/kind");
        finish(self.sandbox.program(kind.to_str().unwrap()).args([
            "delete",
            "cluster",
            "--kubeconfig=config",
            "--name",
            &self.name,
        ]));
    }
}

const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {owner: '{{ .Values.owner }}'}}";

fn the_main_fault_is_named(cluster: &PlainCluster) {
    let line = format!("{} --mode gated+acm-less --out out", fixture("late-rights/faulty"));
    cluster.check(&line, 1, &["on existing", "may not create ServiceAccount/imperative/runner", "the retry never comes"]);
}

fn without_an_audit_log_a_sound_chart_is_not_passed(cluster: &PlainCluster) {
    let line = format!("{} --namespace default --steps install --out out", fixture("one-deployment"));
    cluster.check(&line, 3, &["no audit log", "--without-audit-log"]);
    assert_eq!(["permitted", "converged"].map(|name| cluster.claim(name)), ["unknown", "assumed"]);
}

fn an_object_of_the_users_is_not_taken_over(cluster: &PlainCluster) {
    cluster.kubectl("create configmap settings --from-literal owner=user");
    cluster.check("chart --namespace default", 2, &["already holds ConfigMap/default/settings"]);
}

fn what_a_killed_run_left_keeps_others_out_until_it_is_cleaned(cluster: &PlainCluster) {
    let before = cluster.listing();
    let mut run = start_installing(&mut cluster.command(&format!("{} --set seconds=100", fixture("slow-start"))));
    let ledger = "get configmap syncproof-run --namespace kube-system --output=jsonpath={.data.made}";
    eventually("the subject's namespace", || cluster.kubectl(ledger).contains(r#""Namespace","","slow-start""#));
    run.kill().and_then(|()| run.wait()).unwrap();
    finish(&mut cluster.command("chart")).expect(2, &["syncproof clean --kubeconfig config"]);
    cluster.kubectl("create configmap made-meanwhile");
    cluster.sandbox.run("clean --kubeconfig config").expect(0, &["what a run left"]);
    cluster.kubectl("delete configmap made-meanwhile");
    assert_eq!(before.symmetric_difference(&cluster.listing()).collect::<Vec<_>>(), [""; 0]);
}

/// One of Argo CD's kinds, which takes any field.
pub fn open_definition(kind: &str) -> Value {
    let (plural, schema) =
        (format!("{}s", kind.to_lowercase()), json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let version = json!({"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let spec =
        json!({"group": "argoproj.io", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]});
    let metadata = json!({"name": format!("{plural}.argoproj.io")});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
}

fn install_an_argo_cd(cluster: &PlainCluster) {
    ["Application", "AppProject"].into_iter().for_each(|kind| cluster.apply(&open_definition(kind).to_string()));
    let images =
        cluster.tool("docker", &format!("exec {}-control-plane ctr --namespace=k8s.io images list --quiet", cluster.name));
    let argocd = images.lines().find(|name| name.contains("/argocd:")).unwrap();
    let manifests = std::fs::read_to_string(repository().join("harness/tests/plain-kind/resident.yaml")).unwrap();
    cluster.apply(
        &manifests.replace("@argocd@", argocd).replace("@redis@", if argocd.contains("syncproof") { argocd } else { "redis:8" }),
    );
    cluster.kubectl("wait --for=condition=Ready --timeout=2m --namespace gitops pods --all");
}

/// The third scenario repeats the first, whose render is then not the newest that Argo CD has made.
fn the_argo_cd_that_is_there_is_used_and_remembers_no_earlier_scenario(cluster: &PlainCluster) {
    install_an_argo_cd(cluster);
    for owner in ["first", "second", "first"] {
        let line = format!("chart --set owner={owner} --steps install --without-audit-log --out out");
        cluster.check(&line, 0, &["with its own Argo CD", "in gitops"]);
        assert_eq!(cluster.claim("permitted"), "assumed");
    }
    cluster.check("chart --mode acm-less", 2, &["is cluster-admin"]);
}

fn with_an_audit_log_nothing_is_taken_on_trust_but_freshness(cluster: &PlainCluster) {
    let node = format!("{}-control-plane", cluster.name);
    cluster.tool("docker", &format!("cp {}/clusters/audit-policy.yaml {node}:/etc/kubernetes/pki/", repository().display()));
    let flags = r"/- kube-apiserver/a \    - --audit-policy-file=/etc/kubernetes/pki/audit-policy.yaml\n    - --audit-log-path=-";
    cluster.tool("docker", &format!("exec {node} sed -i '{flags}' /etc/kubernetes/manifests/kube-apiserver.yaml"));
    let follow = "until grep -qs audit.k8s.io /var/log/containers/kube-apiserver*; do sleep 0.2; done; \
        tail -F -s 0.02 $(grep -l audit.k8s.io /var/log/containers/kube-apiserver*) | sed -un 's/.* stdout F //p'";
    let log = std::fs::File::create(cluster.sandbox.path("audit.log")).unwrap();
    let mut following = cluster.sandbox.program("docker").args(["exec", &node, "sh", "-c", follow]).stdout(log).spawn().unwrap();
    let kubectl =
        |path: &str| finish(cluster.sandbox.program("docker").args(["exec", &node, "kubectl", "get", "--raw", path])).code;
    let is_up = || {
        kubectl("/syncproof/hello") != 0
            && kubectl("/readyz") == 0
            && cluster.sandbox.path("audit.log").metadata().unwrap().len() > 0
    };
    assert!((0..6).any(|_| crate::support::comes_true(is_up)), "the API server did not come back");
    finish(&mut cluster.command("chart --steps install --audit-log audit.log --out out")).expect(0, &[]);
    assert_eq!(["permitted", "converged"].map(|name| cluster.claim(name)), ["held", "assumed"]);
    following.kill().and_then(|()| following.wait()).unwrap();
}

/// One test, because a cluster takes long to make and serves one run at a time.
#[test]
#[ignore = "needs Docker"]
fn a_plain_kind_cluster_is_judged_and_left_as_it_was() {
    let cluster = PlainCluster::create();
    cluster.sandbox.chart("chart", SETTINGS);
    the_main_fault_is_named(&cluster);
    without_an_audit_log_a_sound_chart_is_not_passed(&cluster);
    an_object_of_the_users_is_not_taken_over(&cluster);
    what_a_killed_run_left_keeps_others_out_until_it_is_cleaned(&cluster);
    the_argo_cd_that_is_there_is_used_and_remembers_no_earlier_scenario(&cluster);
    with_an_audit_log_nothing_is_taken_on_trust_but_freshness(&cluster);
}
