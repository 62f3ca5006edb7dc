//! Child processes that cannot outlive the harness.
//!
//! All of them join the process group of a small shell, which reads a pipe from the harness. The
//! pipe closes however the harness ends, SIGKILL included, and the shell then kills the group.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::{fs, io::Write, path::Path, path::PathBuf, process::Child, process::Command, process::Stdio};

use rustix::process::{Pid, Signal};

use crate::error::{AtPath, Attempt, Error, Result};

pub const STOP_PIPE: &str = "stop";

const SCRIPT: &str = r#"
read -r word
if [ "$word" = keep ]; then read -r word <"$1/stop"; fi
setsid sh -c 'kill -KILL "-$1"; for try in 1 2 3; do chmod -R u+rwX "$2"; rm -rf "$2" && break; done' sh $$ "$1"
"#;

pub struct Supervisor {
    folder: PathBuf,
    shell: Option<Child>,
    children: Vec<(String, Child)>,
}

impl Supervisor {
    pub fn start(folder: &Path) -> Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", SCRIPT, "syncproof-supervisor"]).arg(folder).process_group(0);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().attempt("start sh")?;
        Ok(Self { folder: folder.into(), shell: Some(shell), children: Vec::new() })
    }

    /// A command that inherits nothing of the user's, a kubeconfig least of all.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", &self.folder);
        command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .process_group(self.shell.as_ref().map_or(0, |shell| shell.id() as i32));
        command
    }

    pub fn spawn(&mut self, name: &str, command: &mut Command) -> Result<()> {
        let path = self.log_path(name);
        let log = fs::File::create(&path).at(&path)?;
        self.spawn_as_is(name, command.stdout(log.try_clone().at(&path)?).stderr(log)).map(drop)
    }

    pub fn spawn_as_is(&mut self, name: &str, command: &mut Command) -> Result<Option<std::process::ChildStdout>> {
        let mut child = command.spawn().attempt(format!("start {name}"))?;
        let output = child.stdout.take();
        self.children.push((name.into(), child));
        Ok(output)
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.children.iter().any(|(running, _)| running == name)
    }

    fn log_path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.log"))
    }

    fn log(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path(name)).unwrap_or_default()).into()
    }

    pub fn logs(&self) -> Vec<(String, String)> {
        self.children.iter().map(|(name, _)| (format!("{name}.log"), self.log(name))).filter(|(_, log)| !log.is_empty()).collect()
    }

    /// Fails if a child has ended.
    pub fn check(&mut self) -> Result<()> {
        let mut ended = self.children.iter_mut().filter_map(|(name, child)| Some((name.clone(), child.try_wait().ok()??)));
        // A broken pipe means that we stopped reading, and is never the cause of anything.
        let ended = ended.find(|(_, status)| status.signal() != Some(Signal::PIPE.as_raw()));
        ended.map_or(Ok(()), |(what, status)| {
            Err(Error::Stopped { detail: format!("{status}\n{}", crate::command::last_lines(&self.log(&what), 3)), what })
        })
    }

    pub fn keep(&mut self) -> Result<()> {
        let pipe = self.folder.join(STOP_PIPE);
        rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR)
            .map_err(Into::into)
            .at(&pipe)?;
        self.shell.take().and_then(|shell| shell.stdin).map_or(Ok(()), |mut input| input.write_all(b"keep\n")).at(&pipe)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let Some(shell) = self.shell.take() else { return };
        // The unreaped shell still holds the group's number, so the signal can reach nobody else.
        let _ = rustix::process::kill_process_group(Pid::from_child(&shell), Signal::KILL);
        for mut child in self.children.drain(..).map(|(_, child)| child).chain([shell]) {
            let _ = child.wait();
        }
    }
}
