//! Child processes that cannot outlive the harness.
//!
//! All of them join the process group of a small shell, which reads a pipe from the harness. The
//! pipe closes however the harness ends, SIGKILL included, and the shell then kills the group.
//! A second shell, outside the group, sees the first one end and removes the folder.

use std::os::unix::process::CommandExt;
use std::{fs, io::Write, path::Path, path::PathBuf, process::Child, process::Command, process::Stdio};

use rustix::process::{Pid, Signal};

use crate::error::{AtPath, Attempt, Error, Result};

pub const STOP_PIPE: &str = "stop";

/// `kill 0` means the shell's own group, whose number therefore cannot have passed to another.
const LEADER: &str = r#"
trap '' PIPE
read -r word
if [ "$word" = keep ]; then read -r word <"$1/stop"; fi
echo ending
kill -s KILL 0
"#;

/// A leader that ends without a word was killed, and its folder is still the harness's. The second `read` awaits its end.
const CLEANER: &str = r#"
read -r word || exit
read -r word
for try in 1 2 3; do chmod -R u+rwX "$1"; rm -rf "$1" && break; done
"#;

pub struct Supervisor {
    folder: PathBuf,
    /// The leader and the cleaner, until the cluster is kept.
    shells: Option<[Child; 2]>,
    children: Vec<(String, Child)>,
}

impl Supervisor {
    pub fn start(folder: &Path) -> Result<Self> {
        let start = |script, input: Stdio, output: Stdio| {
            let mut shell = Command::new("sh");
            shell.args(["-c", script, "syncproof-supervisor"]).arg(folder).process_group(0);
            shell.stdin(input).stdout(output).stderr(Stdio::null()).spawn().attempt("start sh")
        };
        let mut leader = start(LEADER, Stdio::piped(), Stdio::piped())?;
        let cleaner = start(CLEANER, leader.stdout.take().map_or_else(Stdio::null, Stdio::from), Stdio::null())?;
        Ok(Self { folder: folder.into(), shells: Some([leader, cleaner]), children: Vec::new() })
    }

    /// A command that inherits nothing of the user's, a kubeconfig least of all.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("HOME", &self.folder);
        command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .process_group(self.shells.as_ref().map_or(0, |[leader, _]| leader.id() as i32));
        command
    }

    pub fn spawn(&mut self, name: &str, command: &mut Command) -> Result<()> {
        let path = self.log_path(name);
        let log = fs::File::create(&path).at(&path)?;
        let child = command.stdout(log.try_clone().at(&path)?).stderr(log).spawn().attempt(format!("start {name}"))?;
        self.children.push((name.into(), child));
        Ok(())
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
        let ended = self.children.iter_mut().find_map(|(name, child)| Some((name.clone(), child.try_wait().ok()??)));
        ended.map_or(Ok(()), |(what, status)| {
            Err(Error::Stopped { detail: format!("{status}\n{}", crate::command::last_lines(&self.log(&what), 3)), what })
        })
    }

    pub fn keep(&mut self) -> Result<()> {
        let pipe = self.folder.join(STOP_PIPE);
        // Only recent releases of macOS have `mkfifoat`.
        let made = Command::new("mkfifo").args(["-m", "600"]).arg(&pipe).output().attempt("start mkfifo")?;
        if !made.status.success() {
            return Err(Error::action(format!("make the pipe {}", pipe.display()), String::from_utf8_lossy(&made.stderr).trim()));
        }
        self.shells.take().and_then(|[leader, _]| leader.stdin).map_or(Ok(()), |mut input| input.write_all(b"keep\n")).at(&pipe)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let Some([leader, cleaner]) = self.shells.take() else { return };
        // The unreaped leader still holds the group's number, so the signal can reach nobody else.
        let _ = rustix::process::kill_process_group(Pid::from_child(&leader), Signal::KILL);
        for mut child in self.children.drain(..).map(|(_, child)| child).chain([leader, cleaner]) {
            let _ = child.wait();
        }
    }
}
