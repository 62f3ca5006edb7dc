//! Doing the harm, and only ever to what the cell's own run has started.

use std::os::{fd::OwnedFd, unix::fs::PermissionsExt};
use std::process::{Child, Command};
use std::time::Duration;

use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::cell::Harm;
use crate::support::Sandbox;

/// A starved process runs for the first twentieth of each period.
const PERIOD: Duration = Duration::from_secs(1);

/// A process, held by a descriptor so that a signal cannot reach a later owner of its number.
pub struct Process(OwnedFd);

impl Process {
    pub fn open(id: i32) -> Option<Self> {
        pidfd_open(Pid::from_raw(id)?, PidfdFlags::empty()).ok().map(Self)
    }

    /// The server of this run that has `mark` in its command line. Its own forks have that too, for a moment.
    pub fn find(sandbox: &Sandbox, run: &Child, mark: &str) -> Option<Self> {
        let parent = format!("\nPPid:\t{}\n", run.id());
        let is_child = |id| std::fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(|status| status.contains(&parent));
        let (id, _) = sandbox.processes().into_iter().find(|(id, command)| command.contains(mark) && is_child(*id))?;
        Self::open(id)
    }

    /// Whether it was there to be signalled.
    pub fn signal(&self, signal: Signal) -> bool {
        pidfd_send_signal(&self.0, signal).is_ok()
    }

    pub fn strike(&self, harm: Harm) -> bool {
        self.signal(if matches!(harm, Harm::Kill) { Signal::KILL } else { Signal::STOP })
    }

    /// Lets a stopped process run for its share of one period.
    pub fn ration(&self) {
        for (pause, signal) in [(PERIOD * 19 / 20, Signal::CONT), (PERIOD / 20, Signal::STOP)] {
            std::thread::park_timeout(pause);
            self.signal(signal);
        }
    }
}

/// A `git` in front of the real one. The source proxy is part of the harness, and this is the program behind it.
pub struct GitShim<'a>(pub &'a Sandbox);

impl GitShim<'_> {
    pub fn install(&self, harm: Harm, run: &mut Command) {
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.is_file()).unwrap();
        let [git, armed, hit, temporary] = [git, self.0.path("shim/armed"), self.0.path("shim/hit"), self.0.temporary()]
            .map(|path| shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned());
        let act = match harm {
            Harm::Freeze => "kill -STOP $$".into(),
            Harm::Kill => "kill -KILL $$".into(),
            Harm::Starve => format!("sleep {}", PERIOD.as_secs()),
        };
        // The repo-server has this PATH too, but never serves. In the temporary folder, a leftover shim is noticed.
        let script = format!(
            "#!/bin/sh
case \" $* \" in *' upload-pack --stateless-rpc '*)
  if [ -e {armed} ]; then cd {temporary}; : >{hit}; {act}; fi
esac
exec {git} \"$@\"
"
        );
        self.0.write("shim/git", script);
        std::fs::set_permissions(self.0.path("shim/git"), PermissionsExt::from_mode(0o755)).unwrap();
        run.env("PATH", std::env::join_paths([self.0.path("shim")].into_iter().chain(std::env::split_paths(&path))).unwrap());
    }

    pub fn arm(&self) {
        self.0.write("shim/armed", "");
    }

    pub fn has_hit(&self) -> bool {
        self.0.path("shim/hit").exists()
    }
}
