//! Releases that are not pinned. A folder stands for the makers' sites, with the real programs under other numbers.

use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::support::{Sandbox, files_below, finish};

const CHECK: &str = "check chart --steps install --out out";
const RELEASE: &str = "sites/github.com/argoproj/argo-cd/releases/download/v3.99.0";
const SOURCE: &str = "sites/raw.githubusercontent.com/argoproj/argo-cd/v3.99.0";

struct Machine {
    sandbox: Sandbox,
    pinned: Vec<PathBuf>,
}

impl Machine {
    /// With a cache of its own, which has the pinned programs.
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let folders = sandbox.run("images build --provider local").expect(0, &[]).stdout;
        std::fs::create_dir_all(sandbox.path("../cache/programs")).unwrap();
        finish(sandbox.program("ln").arg("-s").args(folders.lines()).arg("../cache/programs")).expect(0, &[]);
        Self { pinned: folders.lines().flat_map(|folder| files_below(folder.as_ref())).collect(), sandbox }
    }

    fn program(&self, end: &str) -> &str {
        self.pinned.iter().find(|file| file.ends_with(end)).unwrap_or_else(|| panic!("no {end}")).to_str().unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command(line);
        command.env("SYNCPROOF_CACHE_DIR", "../cache").env("SYNCPROOF_DOWNLOAD_MIRROR", "sites");
        command
    }

    fn publish(&self, program: &str, folder: &str, file: &str, checksums: &str) {
        let script = r#"mkdir -p "$2" packed && cp "$1" "packed/${3%%[-_]*}" && cd packed &&
            case $3 in *.tar.gz) tar -cf - "${3%%[-_]*}" | gzip -1 ;; *) cat "$1" ;; esac >"../$2/$3" && cd "../$2" && sha256sum "$3" >"$4""#;
        finish(self.sandbox.program("sh").args(["-c", script, "sh", program, folder, file, checksums])).expect(0, &[]);
    }
}

#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "takes its programs from the pinned packages")]
fn a_new_release_is_verified_and_renders_with_the_helm_that_its_source_names() {
    let machine = Machine::new();
    let helm = machine
        .pinned
        .iter()
        .map(|file| file.to_str().unwrap())
        .filter(|file| file.contains("/bin/helm-"))
        .find(|file| finish(machine.sandbox.program(file).args(["version", "--short"])).stdout.starts_with("v4."));
    let archive = "helm-v4.99.0-linux-amd64.tar.gz";
    machine.publish(helm.unwrap(), "sites/get.helm.sh", archive, &format!("{archive}.sha256sum"));
    let kustomize = "sites/github.com/kubernetes-sigs/kustomize/releases/download/kustomize/v5.99.0";
    machine.publish(machine.program("bin/kustomize"), kustomize, "kustomize_v5.99.0_linux_amd64.tar.gz", "checksums.txt");
    machine.publish(machine.program("bin/argocd"), RELEASE, "argocd-linux-amd64", "cli_checksums.txt");
    let definitions =
        ["Application", "ApplicationSet", "AppProject"].map(|kind| format!("{}\n---\n", crate::existing::open_definition(kind)));
    let redis = "kind: Pod\napiVersion: v1\nmetadata: {name: redis}\nspec:\n  containers:\n  - image: redis:9-alpine\n";
    machine.sandbox.write(&format!("{SOURCE}/manifests/core-install.yaml"), definitions.concat() + redis);
    machine.sandbox.write(&format!("{SOURCE}/hack/tool-versions.sh"), "helm4_version=4.99.0\nkustomize5_version=5.99.0\n");
    let data = json!({"helm": "{{ .Capabilities.HelmVersion.Version }}"});
    machine.sandbox.chart("chart", &format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata: {data}\n"));

    let (check, sums) = (format!("{CHECK} --argocd 3.99.0"), format!("{RELEASE}/cli_checksums.txt"));
    let right = std::fs::read(machine.sandbox.path(&sums)).unwrap();
    machine.sandbox.write(&sums, format!("{}  argocd-linux-amd64\n", "0".repeat(64)));
    finish(&mut machine.command(&check)).expect(3, &["argocd-linux-amd64", "its SHA-256 is"]);
    machine.sandbox.write(&sums, right);
    finish(&mut machine.command(&check)).expect(0, &["chart::clean::argocd-3.99.0::k8s-1.34"]);
    assert!(machine.sandbox.histories("out")[0].contains(r#""helm":"v4."#));
    finish(&mut machine.command(&format!("{CHECK} --argocd 3.98.0"))).expect(3, &["for Argo CD 3.98.0"]);
}

#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "takes its programs from the pinned packages")]
fn programs_that_are_given_by_their_paths_are_the_ones_that_run() {
    use std::os::unix::fs::PermissionsExt;
    let machine = Machine::new();
    for name in ["argocd", "kube-apiserver"] {
        let (own, real) = (machine.sandbox.path(&format!("own/{name}")), machine.program(&format!("bin/{name}")));
        machine
            .sandbox
            .write(&format!("own/{name}"), format!("#!/bin/sh\necho \"$*\" >>'{}.log'\nexec '{real}' \"$@\"\n", own.display()));
        std::fs::set_permissions(own, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    machine.sandbox.chart("chart", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}");
    finish(&mut machine.command(&format!("{CHECK} --argocd own/argocd --kubernetes own/"))).expect(0, &["argocd-own::k8s-own"]);
    let log = |name: &str| std::fs::read_to_string(machine.sandbox.path(&format!("own/{name}.log"))).unwrap();
    assert!(log("argocd").contains("--repo-server") && log("kube-apiserver").contains("--etcd-servers"));
    assert_eq!(machine.sandbox.report("out")["scenarios"][0]["argocd"], "3.4.3");
}
