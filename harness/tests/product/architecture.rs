//! Imports run one way. `docs/architecture.md` has the same table.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::support::{files_below, repository};

/// Files of their own at the top, which know nothing of charts. Any module may use them.
const PLUMBING: [&str; 12] =
    ["command", "data", "digest", "error", "files", "limits", "logging", "outward", "pins", "pki", "wait", "yaml"];

/// Each part with those that it may use, and through them all that they may use. A part names only parts above it.
const PARTS: &[(&str, &[&str])] = &[
    ("model", &[]),
    ("history", &["model"]),
    ("judge/evidence", &["history"]),
    ("judge/fault", &["judge/evidence"]),
    ("judge/finding", &["judge/fault"]),
    ("judge/claim", &["model"]),
    ("judge/claims", &["judge/claim", "judge/fault"]),
    ("judge/advice", &["judge/finding"]),
    ("judge", &["judge/claims", "judge/advice"]),
    ("workspace", &["model"]),
    ("scenario", &["workspace"]),
    ("suite", &["scenario"]),
    ("survey", &["scenario", "history"]),
    ("toolchain", &["model"]),
    ("sources", &["scenario", "toolchain"]),
    ("argocd", &["scenario", "toolchain"]),
    ("cluster", &["sources", "argocd"]),
    ("standins", &["cluster", "judge"]),
    ("runner", &["standins", "survey"]),
    ("report", &["judge", "survey"]),
    ("cli", &["runner", "report", "suite"]),
];

fn part_of(path: &str) -> &str {
    let names = PARTS.iter().map(|(name, _)| *name).chain(PLUMBING);
    names.filter(|name| format!("{path}/").starts_with(&format!("{name}/"))).max_by_key(|name| name.len()).unwrap_or(path)
}

fn usable_by(part: &str) -> BTreeSet<&str> {
    let direct = PARTS.iter().filter(|(name, _)| *name == part).flat_map(|(_, used)| *used);
    direct.flat_map(|used| usable_by(used)).chain([part]).chain(PLUMBING).collect()
}

/// The paths of a `use` tree, such as `a::{b, c::d}`.
fn leaves(tree: &str) -> Vec<String> {
    let (mut stems, mut word, mut found) = (Vec::new(), String::new(), Vec::new());
    for character in tree.chars().filter(|character| !character.is_whitespace()).chain([',']) {
        match character {
            '{' => stems.push(std::mem::take(&mut word)),
            ',' | '}' => {
                found.extend((!word.is_empty()).then(|| stems.concat() + &std::mem::take(&mut word)));
                stems.truncate(stems.len() - usize::from(character == '}'));
            }
            other => word.push(other),
        }
    }
    found
}

/// The modules that a file names, as paths from the top of the crate.
fn imports(module: &str, code: &str) -> Vec<String> {
    static MENTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\buse ((?:crate|super)::[ -:<-~\n]+);|\b((?:crate|super)(?:::\w+)+)").unwrap());
    let written = MENTION.captures_iter(code).flat_map(|found| leaves(found.get(1).or(found.get(2)).unwrap().as_str()));
    let resolve = |path: String| {
        let mut place: Vec<&str> = module.split('/').collect();
        for segment in path.split("::") {
            match segment {
                "crate" => place.clear(),
                "super" => drop(place.pop()),
                name => place.push(name),
            }
        }
        place.join("/")
    };
    written.map(resolve).collect()
}

/// Each module's path, with its code up to its tests.
fn modules() -> Vec<(String, String)> {
    let root = repository().join("harness/src");
    let read = |file: std::path::PathBuf| {
        let path = file.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (path.trim_end_matches("/mod").to_owned(), code)
    };
    let is_product =
        |path: &str| !matches!(path, "lib" | "main") && !path.split('/').any(|name| matches!(name, "tests" | "recorded"));
    files_below(&root).into_iter().map(read).filter(|(path, _)| is_product(path)).collect()
}

#[test]
fn a_module_imports_only_from_those_below_it() {
    let (mut wrong, mut count) = (Vec::new(), 0);
    for (module, code) in modules() {
        let usable = usable_by(part_of(&module));
        for imported in imports(&module, &code) {
            count += 1;
            wrong.extend((!usable.contains(part_of(&imported))).then(|| format!("{module} imports {imported}")));
        }
    }
    assert!(wrong.is_empty() && count > 500, "{count} imports: {wrong:#?}");
}

#[test]
fn no_rule_knows_another_and_the_judge_never_asks_which_provider_ran() {
    let all = modules();
    let rules: Vec<_> = all.iter().filter(|(module, _)| module.starts_with("judge/claims/")).collect();
    assert!(rules.len() > 20);
    for (module, code) in &rules {
        let is_rule = |imported: &String| rules.iter().any(|(other, _)| format!("{imported}/").starts_with(&format!("{other}/")));
        assert_eq!(imports(module, code).into_iter().find(is_rule), None, "{module}");
    }
    for (module, code) in all.iter().filter(|(module, _)| module.starts_with("judge")) {
        assert!(!code.contains("Provider::"), "{module}");
    }
}
