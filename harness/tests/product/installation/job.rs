//! Runs the steps of an Action or a workflow as GitHub's runner does. Whatever it does not know fails the test.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regex::{Captures, Regex};
use serde_json::Value;

use super::path_with_fakes;
use crate::support::{Ran, Sandbox, finish};

/// A repository on GitHub: its cache outlives a job, and the home folder does not.
pub struct Runner<'a> {
    sandbox: &'a Sandbox,
    /// The values of expressions, such as `inputs.out`.
    pub context: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    /// Oldest first.
    entries: Vec<CacheEntry>,
}

struct CacheEntry {
    key: String,
    paths: Vec<String>,
    archive: PathBuf,
}

pub struct Job {
    /// The output of all steps, and the exit code of the first that failed.
    pub ran: Ran,
    /// The ids of the steps that were not skipped.
    pub steps: Vec<String>,
}

struct State {
    context: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
}

impl State {
    fn term(&self, term: &str) -> String {
        match term.trim() {
            text if text.starts_with('\'') => text.trim_matches('\'').into(),
            name if name.starts_with("env.") => self.variables[&name[4..]].clone(),
            name if name.starts_with("steps.") || name.starts_with("vars.") => {
                self.context.get(name).cloned().unwrap_or_default()
            }
            name => self.context.get(name).unwrap_or_else(|| panic!("unknown expression: {name}")).clone(),
        }
    }

    fn fill(&self, text: &Value) -> String {
        let value = |found: &Captures| {
            found[1].split("||").map(|term| self.term(term)).find(|value| !value.is_empty()).unwrap_or_default()
        };
        let text = text.as_str().map_or_else(|| text.to_string(), String::from);
        Regex::new(r"\$\{\{(.*?)\}\}").unwrap().replace_all(&text, value).into()
    }

    fn filled(&self, map: &Value) -> BTreeMap<String, String> {
        map.as_object().into_iter().flatten().map(|(name, text)| (name.clone(), self.fill(text))).collect()
    }

    /// A condition with no `always()` also asks that no step has failed.
    fn holds(&self, condition: &Value, has_failed: bool) -> bool {
        let parts: Vec<_> = condition.as_str().into_iter().flat_map(|text| text.split(" && ")).collect();
        let holds = |part: &&str| match part.split(' ').collect::<Vec<_>>()[..] {
            ["always()"] => true,
            [left, "==", right] => self.term(left) == self.term(right),
            [left, "!=", right] => self.term(left) != self.term(right),
            _ => panic!("unknown condition: {part}"),
        };
        (!has_failed || parts.contains(&"always()")) && parts.iter().all(holds)
    }
}

impl<'a> Runner<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        let [home, temporary] = ["../home", "../runner"].map(|name| sandbox.path(name).display().to_string());
        let pairs = |pairs: &[(&str, &str)]| pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Self {
            sandbox,
            context: pairs(&[("runner.arch", "X64"), ("runner.temp", &temporary), ("github.token", "token")]),
            variables: pairs(&[
                ("HOME", &home),
                ("PATH", &path_with_fakes(sandbox)),
                ("RUNNER_ARCH", "X64"),
                ("RUNNER_OS", "Linux"),
                ("RUNNER_TEMP", &temporary),
            ]),
            entries: Vec::new(),
        }
    }

    pub fn run(&mut self, steps: &Value, job_variables: &Value) -> Job {
        for folder in ["HOME", "RUNNER_TEMP"].map(|name| PathBuf::from(&self.variables[name])) {
            if folder.exists() {
                std::fs::remove_dir_all(&folder).unwrap();
            }
            std::fs::create_dir(folder).unwrap();
        }
        let mut state = State { context: self.context.clone(), variables: self.variables.clone() };
        state.variables.extend(state.filled(job_variables));
        let mut job = Job { ran: Ran { code: 0, text: String::new(), stdout: String::new() }, steps: Vec::new() };
        for step in steps.as_array().unwrap() {
            let is_known = |key: &String| ["id", "if", "run", "shell", "env", "uses", "with"].contains(&key.as_str());
            assert!(step.as_object().unwrap().keys().all(is_known), "{step}");
            if !state.holds(&step["if"], job.ran.code != 0) {
                continue;
            }
            let (code, outputs) = match step["uses"].as_str() {
                Some(action) => (0, self.act(action, &state.filled(&step["with"]))),
                None => self.run_script(step, &mut state, &mut job.ran.text),
            };
            if job.ran.code == 0 {
                job.ran.code = code;
            }
            let Some(id) = step["id"].as_str() else { continue };
            job.steps.push(id.into());
            state.context.insert(format!("steps.{id}.outcome"), if code == 0 { "success" } else { "failure" }.into());
            for (name, value) in outputs.lines().map(|line| line.split_once('=').unwrap()) {
                state.context.insert(format!("steps.{id}.outputs.{name}"), value.into());
            }
        }
        job
    }

    /// Returns its exit code and its outputs.
    fn run_script(&self, step: &Value, state: &mut State, log: &mut String) -> (i32, String) {
        let options: &[&str] = match step["shell"].as_str() {
            None => &["-e"],
            Some("bash") => &["--noprofile", "--norc", "-eo", "pipefail"],
            Some(other) => panic!("unknown shell: {other}"),
        };
        self.sandbox.write("../step", state.fill(&step["run"])).write("../outputs", "").write("../path", "");
        let [script, outputs, path] = ["../step", "../outputs", "../path"].map(|name| self.sandbox.path(name));
        let mut bash = self.sandbox.program("bash");
        for name in ["SYNCPROOF_CACHE_DIR", "SYNCPROOF_PROVIDER", "XDG_CACHE_HOME"] {
            bash.env_remove(name);
        }
        bash.envs(&state.variables).envs(state.filled(&step["env"])).env("GITHUB_OUTPUT", &outputs).env("GITHUB_PATH", &path);
        let ran = finish(bash.args(options).arg(script));
        log.push_str(&ran.text);
        for folder in std::fs::read_to_string(path).unwrap().lines() {
            state.variables.get_mut("PATH").unwrap().insert_str(0, &format!("{folder}:"));
        }
        (ran.code, std::fs::read_to_string(outputs).unwrap())
    }

    /// Returns the outputs of one of GitHub's own actions.
    fn act(&mut self, action: &str, inputs: &BTreeMap<String, String>) -> String {
        let home = format!("{}/", self.variables["HOME"]);
        let paths: Vec<_> = inputs.get("path").iter().flat_map(|all| all.lines()).map(|path| path.replace("~/", &home)).collect();
        match action.split_once('@').unwrap().0 {
            "actions/checkout" | "actions/upload-artifact" => String::new(),
            "actions/cache/restore" => {
                let fits = |entry: &&CacheEntry| entry.paths == paths && entry.key.starts_with(&inputs["restore-keys"]);
                let Some(entry) = self.entries.iter().rev().find(fits) else { return String::new() };
                finish(self.sandbox.program("tar").arg("-xPf").arg(&entry.archive)).expect(0, &[]);
                format!("cache-matched-key={}", entry.key)
            }
            "actions/cache/save" => {
                let (key, archive) = (inputs["key"].clone(), self.sandbox.path(&format!("../cache-{}", self.entries.len())));
                assert!(self.entries.iter().all(|entry| entry.key != key), "{key} is saved already");
                finish(self.sandbox.program("tar").arg("-cPf").arg(&archive).args(&paths)).expect(0, &[]);
                self.entries.push(CacheEntry { key, paths, archive });
                String::new()
            }
            other => panic!("unknown action: {other}"),
        }
    }
}
