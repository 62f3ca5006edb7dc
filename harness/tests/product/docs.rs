//! The manual's commands and examples work, and it has a page for every finding.

use std::path::PathBuf;

use crate::support::{PROGRAM, Sandbox, files_below, finish, repository};

fn pages() -> Vec<(PathBuf, String)> {
    let files = files_below(&repository().join("docs")).into_iter().chain([repository().join("README.md")]);
    files
        .filter(|file| file.extension().is_some_and(|extension| extension == "md"))
        .map(|file| (file.clone(), std::fs::read_to_string(file).unwrap()))
        .collect()
}

fn blocks(language: &str) -> Vec<String> {
    let in_page = |text: &str| {
        text.split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.strip_prefix(&format!("{language}\n")).map(str::to_owned))
            .collect::<Vec<_>>()
    };
    pages().iter().flat_map(|(_, text)| in_page(text)).collect()
}

/// A sandbox that looks like the repository's root.
fn checkout() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(repository().join("charts"), sandbox.path("charts")).unwrap();
    for file in files_below(&repository().join("suites")) {
        sandbox.write(&format!("suites/{}", file.file_name().unwrap().to_str().unwrap()), std::fs::read(&file).unwrap());
    }
    sandbox
}

/// Runs the `syncproof` lines of `sh` blocks, in order, and holds each to its `# exits N` comment.
fn run_commands(is_chosen: impl Fn(&str) -> bool) {
    let (sandbox, blocks) = (checkout(), blocks("sh"));
    let commands: Vec<_> =
        blocks.iter().flat_map(|block| block.lines()).filter(|line| line.starts_with("syncproof ") && is_chosen(line)).collect();
    assert!(!commands.is_empty());
    for line in commands {
        let code = line.split_once("# exits ").map_or(0, |(_, code)| code.trim().parse().unwrap());
        let ran = finish(sandbox.program("sh").args(["-c", &line.replacen("syncproof", "\"$0\"", 1), PROGRAM]));
        assert_eq!(ran.code, code, "{line}\n{}", ran.text);
    }
}

#[test]
fn commands_that_start_no_cluster_work() {
    run_commands(|line| !["check", "run", "report"].iter().any(|command| line.starts_with(&format!("syncproof {command}"))));
}

#[test]
#[ignore = "starts a cluster for each example; the nightly run has it"]
fn all_commands_work() {
    run_commands(|_| true);
}

#[test]
fn example_suites_expand() {
    let (sandbox, blocks) = (checkout(), blocks("yaml"));
    let suites: Vec<_> = blocks.iter().filter(|block| block.starts_with("version: 1") && block.contains("scenarios:")).collect();
    assert!(!suites.is_empty());
    for suite in suites {
        sandbox.write("suites/example.yaml", suite).run("list suites/example.yaml").expect(0, &["::argocd-"]);
    }
}

#[test]
fn links_lead_somewhere() {
    for (page, text) in pages() {
        let targets =
            text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()).filter(|target| !target.contains("://"));
        targets.for_each(|target| assert!(page.parent().unwrap().join(target).exists(), "{}: {target}", page.display()));
    }
}

#[test]
fn every_finding_has_a_page_and_a_scenario_that_raises_it() {
    let schema: serde_json::Value = serde_json::from_str(&Sandbox::new().run("schema").stdout).unwrap();
    let suites: String =
        files_below(&repository().join("suites")).iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let expected: Vec<_> =
        suites.split("findings: [").skip(1).flat_map(|rest| rest.split(']').next().unwrap().split(", ")).collect();
    for code in schema["$defs"]["Code"]["enum"].as_array().unwrap().iter().map(|code| code.as_str().unwrap()) {
        assert!(repository().join(format!("docs/findings/{code}.md")).exists() && expected.contains(&code), "{code}");
    }
}
