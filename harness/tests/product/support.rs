use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_syncproof");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(name: &str) -> String {
    repository().join("charts").join(name).display().to_string()
}

/// A working directory and a `TMPDIR` of one test's own.
pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    pub code: i32,
    /// Standard output, then standard error.
    pub text: String,
    pub stdout: String,
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.text);
        phrases.iter().for_each(|phrase| assert!(self.text.contains(phrase), "no `{phrase}` in:\n{}", self.text));
        self
    }
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    Ran { code: output.status.code().unwrap_or(-1), text: format!("{stdout}{}", String::from_utf8_lossy(&output.stderr)), stdout }
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        ["work", "tmp"].iter().for_each(|name| std::fs::create_dir(sandbox.0.path().join(name)).unwrap());
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    pub fn temporary(&self) -> PathBuf {
        self.0.path().join("tmp")
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    /// A chart with one template.
    pub fn chart(&self, folder: &str, template: &str) -> &Self {
        let name = folder.rsplit('/').next().unwrap();
        self.write(&format!("{folder}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"));
        self.write(&format!("{folder}/templates/all.yaml"), template)
    }

    /// A program in the sandbox, with none of the caller's settings but those for the cache and images.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let is_kept = |name: &str| ["SYNCPROOF_CACHE_DIR", "SYNCPROOF_CHANNEL", "SYNCPROOF_IMAGES"].contains(&name);
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("SYNCPROOF_") && !is_kept(name) || name.starts_with("GITHUB_"))
        {
            command.env_remove(name);
        }
        command.current_dir(self.path("")).env("TMPDIR", self.temporary()).env("SYNCPROOF_PROVIDER", "local");
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        finish(&mut self.command(line))
    }

    pub fn git(&self, line: &str) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@syncproof.test", "-c", "commit.gpgsign=false"];
        finish(self.program("git").args(identity).args(shlex::split(line).unwrap())).expect(0, &[]);
    }

    pub fn report(&self, out: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.path(out).join("report.json")).unwrap()).unwrap()
    }

    pub fn histories(&self, out: &str) -> Vec<String> {
        let path = |scenario: &Value| self.path(out).join(scenario["folder"].as_str().unwrap()).join("history.jsonl");
        let report = self.report(out);
        report["scenarios"].as_array().unwrap().iter().map(|scenario| std::fs::read_to_string(path(scenario)).unwrap()).collect()
    }

    /// The processes that a run in this sandbox started, known by their working directory.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let describe = |entry: std::fs::DirEntry| {
            std::fs::read_link(entry.path().join("cwd")).ok().filter(|folder| folder.starts_with(self.temporary()))?;
            Some((entry.file_name().to_str()?.parse().ok()?, std::fs::read_to_string(entry.path().join("cmdline")).ok()?))
        };
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
    }

    pub fn leftovers(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.temporary()).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

/// Starts a `check`, and returns when it has reached its install step.
pub fn start_installing(command: &mut Command) -> Child {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.ends_with(": install")), "the run ended before its install step");
    std::thread::spawn(move || lines.count());
    child
}

/// For other processes' deaths, which send us no event.
pub fn eventually(what: &str, reached: impl Fn() -> bool) {
    assert!(comes_true(reached), "gave up on {what}");
}

pub fn comes_true(reached: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !reached() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::park_timeout(Duration::from_millis(20));
    }
    true
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(|entry| entry.unwrap().into_path());
    entries.filter(|path| path.is_file()).collect()
}
