//! The `run` step: the user's own command, against the cluster.

use std::io::{Read, Seek, SeekFrom};
use std::{fs::File, path::PathBuf, process::ExitStatus};

use rustix::process::{Pid, Signal};

use super::Session;
use crate::command::{command, last_lines};
use crate::error::{Attempt, Result};
use crate::history::{Ending, Entry, Exercise};
use crate::model::{Json, Object, Script};

const OUTPUT_LINES: usize = 20;
const OUTPUT_BYTES: u64 = 64 << 10;

/// Ends the command and all that it has started, however the step ends.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        self.0.map(|leader| rustix::process::kill_process_group(leader, Signal::KILL));
    }
}

fn ending(status: ExitStatus) -> Ending {
    match status.code() {
        Some(0) => Ending::Succeeded,
        Some(code @ (126 | 127)) => {
            Ending::Undecided(format!("needs a program that the shell cannot find or start (code {code})"))
        }
        Some(code) => Ending::Failed(format!("exited with {code}")),
        None => Ending::Undecided(format!("was ended from outside ({status})")),
    }
}

fn tail(mut file: File) -> std::io::Result<String> {
    let (start, mut bytes) = (file.metadata()?.len().saturating_sub(OUTPUT_BYTES), Vec::new());
    file.seek(SeekFrom::Start(start))?;
    file.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
    // A line that is cut could show the end of a secret, which nothing would know as one.
    let whole = String::from_utf8_lossy(&bytes).lines().skip(usize::from(start > 0)).collect::<Vec<_>>().join("\n");
    Ok(last_lines(&whole, OUTPUT_LINES))
}

/// What a person can change in an object.
fn content(object: &Object) -> Vec<&serde_json::Value> {
    let fields = object.entries("").filter(|(name, _)| !["metadata", "status"].contains(&name.as_str())).map(|(_, value)| value);
    fields.chain(["/metadata/uid", "/metadata/labels", "/metadata/annotations"].map(|pointer| object.at(pointer))).collect()
}

impl Session<'_> {
    /// The user's own programs come first. Ours fill in.
    async fn search_path(&self) -> Result<std::ffi::OsString> {
        let mut folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        for name in ["kubectl", "helm"] {
            if !folders.iter().any(|folder| folder.join(name).is_file()) {
                folders.extend(self.spec.toolchain.program(name, self.spec.scenario.versions).await?.parent().map(PathBuf::from));
            }
        }
        std::env::join_paths(folders).attempt("build a PATH")
    }

    pub(super) async fn run_command(&mut self, script: &Script) -> Result<()> {
        const ACTION: &str = "start the `run` step";
        // A copy, because such as `kubectl config set-context` would change it for our own programs.
        let (own, scenario) = (crate::cluster::RunFolder::new()?, self.spec.scenario);
        std::fs::copy(self.site.cluster.kubeconfig(), own.join("kubeconfig")).attempt(ACTION)?;
        let output = tempfile::tempfile_in(own.path()).attempt(ACTION)?;
        let mut shell = command("sh");
        shell.args(["-c", script.command()]).current_dir(script.folder()).process_group(0);
        shell
            .env("KUBECONFIG", own.join("kubeconfig"))
            .env("KUBECACHEDIR", own.join("cache"))
            .env("PATH", self.search_path().await?);
        shell
            .env("NAMESPACE", &scenario.namespace)
            .env("RELEASE", &scenario.release)
            .env("ARGOCD_NAMESPACE", scenario.argocd_namespace());
        // They would lead Helm to another cluster.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("HELM_KUBE")) {
            shell.env_remove(name);
        }
        shell.stdout(output.try_clone().attempt(ACTION)?).stderr(output.try_clone().attempt(ACTION)?);
        let mut child = shell.spawn().attempt(ACTION)?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));
        let ending = loop {
            match child.try_wait().attempt("wait for the `run` step")? {
                Some(status) => break ending(status),
                None if self.is_out_of_time() => break Ending::Late,
                None => self.poll().await?,
            }
        };
        drop(group);
        self.refresh("normal").await?;
        // The audit log leaves out the administrator, so what has changed meanwhile and has no owner counts as the command's.
        let world = self.world();
        let is_changed =
            |object: &&Object| world.step.before.get(&object.key()).is_none_or(|old| content(old) != content(object));
        let is_free = |object: &&Object| object.owner().is_none() && object.kind() != "Event" && !object.key().is_application();
        let changed =
            world.objects.iter().map(|(_, object)| object).chain(&world.step.deleted).filter(is_free).filter(is_changed);
        self.recorder.record(Entry::Administered(changed.map(Object::key).collect()));
        let output = tail(output).attempt("read the `run` step's output")?;
        self.recorder.record(Entry::Exercised(Exercise { object: None, ending, output }));
        Ok(())
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.recorder.now() >= self.world().step.started + self.world().step.bound
    }
}
