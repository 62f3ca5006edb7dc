//! The Helm plugin and the pre-commit hook, which run the release that their clone names.

use std::path::PathBuf;

use super::page::Page;
use super::{VERSION, copy_sources, path_with_fakes, write_program, yaml};
use crate::format_1::old_results;
use crate::support::{Sandbox, files_below, finish, repository};

fn clone_from(sandbox: &Sandbox, origin: &str) {
    copy_sources(&sandbox.path("clone"));
    sandbox.git("init --quiet clone");
    sandbox.git(&format!("-C clone remote add origin {origin}"));
}

/// Helm 3 and Helm 4, which the pins for Argo CD 3.4 both have.
fn helms() -> [PathBuf; 2] {
    let sandbox = Sandbox::new();
    let folders = sandbox.run("images build --provider local --argocd 3.4").expect(0, &[]).stdout;
    let files = folders.lines().flat_map(|folder| files_below(folder.as_ref()));
    let named: Vec<_> = files.filter(|file| file.to_string_lossy().contains("/bin/helm-")).collect();
    ["v3.", "v4."].map(|major| {
        let is_it = |file: &&PathBuf| {
            finish(sandbox.program(file.to_str().unwrap()).args(["version", "--short"])).stdout.starts_with(major)
        };
        named.iter().find(is_it).unwrap_or_else(|| panic!("no Helm {major} among {named:?}")).clone()
    })
}

#[test]
fn the_plugin_has_the_packages_version() {
    assert_eq!(yaml(&repository().join("plugin.yaml"))["version"], VERSION);
}

#[test]
fn helm_3_and_4_run_the_plugin_and_none_of_their_flags_is_lost() {
    let page = Page::new();
    for program in helms() {
        let sandbox = old_results();
        clone_from(&sandbox, &format!("{}.git", page.repository()));
        sandbox.write("usual", "current-context: a\ncontexts: [{name: a, context: {namespace: usual}}]\n");
        let helm = |line: &str| {
            let mut helm = sandbox.program(program.to_str().unwrap());
            helm.envs(["HELM_DATA_HOME", "HELM_CACHE_HOME", "HELM_CONFIG_HOME"].map(|name| (name, sandbox.path("helm home"))));
            helm.env_remove("HELM_PLUGINS").env("KUBECONFIG", sandbox.path("usual")).env("HELM_KUBECONTEXT", "a");
            finish(helm.args(shlex::split(line).unwrap()))
        };
        helm("plugin install ./clone").expect(0, &[&format!("installed {VERSION}")]);
        assert!(!helm("syncproof report out").expect(1, &["6 of 7 as expected"]).text.contains("installed 0"));
        for (line, received) in [
            ("syncproof check absent", "[check][absent]"),
            ("syncproof check absent --set 'a=b -n c'", "[check][absent][--set][a=b -n c]"),
            ("syncproof check absent --namespace shop", "[check][--namespace=shop][absent]"),
            ("syncproof check absent --namespace=usual", "[check][--namespace=usual][absent]"),
            ("-n default syncproof check -- absent", "[check][--namespace=default][--][absent]"),
            (
                "syncproof check absent --kubeconfig 'my file' --kube-context b",
                "[check][--context=b][--kubeconfig=my file][absent]",
            ),
        ] {
            helm(line).expect(2, &[&format!(": {received} context=\n")]);
        }
        for (flags, reason) in [
            ("--kube-token hidden", "--kube-token has no effect"),
            ("--kubeconfig ''", "--kubeconfig needs a value"),
            ("--namespace=", "--namespace needs a value"),
        ] {
            let text = helm(&format!("syncproof check absent {flags}")).expect(2, &[reason]).text;
            assert!(!text.contains("[check]") && !text.contains("hidden"), "{text}");
        }
    }
}

#[test]
fn the_hook_checks_what_changed_and_a_failed_download_is_not_the_charts_fault() {
    let hook = yaml(&repository().join(".pre-commit-hooks.yaml"))[0].clone();
    assert!(hook["language"] == "script" && hook["pass_filenames"] == false);
    for (page, code, phrase) in [(Page::new().with_other_archives(), 3, "has the checksum"), (Page::new(), 2, "[check] ")] {
        let sandbox = Sandbox::new();
        clone_from(&sandbox, &page.repository());
        sandbox.git("init --quiet");
        // As pre-commit runs a script, inside a Git hook.
        let mut shell = sandbox.program("sh");
        shell.args(["-c", &format!("clone/{}", hook["entry"].as_str().unwrap())]).env("GIT_DIR", sandbox.path(".git"));
        finish(&mut shell).expect(code, &[phrase]);
        assert_eq!(sandbox.path("clone/target").exists(), code != 3);
    }
}

#[test]
fn a_clone_over_ssh_finds_its_release_page() {
    for origin in ["git@git.syncproof.test:tools/syncproof.git", "ssh://git@git.syncproof.test:2222/tools/syncproof/"] {
        let sandbox = Sandbox::new();
        clone_from(&sandbox, origin);
        write_program(&sandbox.path("fakes/curl"), "exit 6");
        let sums = format!("https://git.syncproof.test/tools/syncproof/releases/download/v{VERSION}/SHA256SUMS");
        finish(sandbox.program("sh").arg("clone/scripts/launch").env("PATH", path_with_fakes(&sandbox))).expect(3, &[&sums]);
    }
}
