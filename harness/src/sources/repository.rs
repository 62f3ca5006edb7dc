//! A bare Git repository that holds snapshots of a working tree, and speaks smart HTTP.

use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt};
use std::{collections::BTreeSet, fs, io::Write, path::PathBuf, sync::Mutex};

use tokio::process::Command;

use crate::command::{Run, command};
use crate::error::{AtPath, Result};
use crate::files;
use crate::workspace::{Tree, git};

pub struct Repository {
    folder: PathBuf,
    refs: Mutex<Refs>,
}

#[derive(Default)]
struct Refs {
    /// `None` for a mirror, whose refs are its own.
    origin: Option<PathBuf>,
    branches: BTreeSet<String>,
}

/// Git without the user's settings, which could sign, filter or redirect.
fn plain_git() -> Command {
    let mut git = command("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

impl Repository {
    pub async fn create(folder: PathBuf) -> Result<Self> {
        plain_git().args(["init", "--quiet", "--bare", "--template=", "--initial-branch=main"]).arg(&folder).text().await?;
        Ok(Self { folder, refs: Mutex::default() })
    }

    pub async fn mirror(url: &str, folder: PathBuf) -> Result<Self> {
        command("git")
            .env("GIT_TERMINAL_PROMPT", "0")
            .args(["clone", "--quiet", "--bare", "--", url])
            .arg(&folder)
            .text()
            .await?;
        Ok(Self { folder, refs: Mutex::default() })
    }

    fn git(&self) -> Command {
        let mut git = plain_git();
        git.env("GIT_DIR", &self.folder);
        git
    }

    fn refs(&self) -> std::sync::MutexGuard<'_, Refs> {
        self.refs.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn origin(&self) -> Option<PathBuf> {
        self.refs().origin.clone()
    }

    /// Moves every branch to a commit of `tree`. Equal trees give equal commits.
    pub async fn commit(&self, tree: &Tree) -> Result<String> {
        let mut stream = b"commit refs/heads/main\ncommitter syncproof <> 0 +0000\ndata 0\n".to_vec();
        for file in &tree.files {
            let path = tree.root.join(file);
            let metadata = path.symlink_metadata().at(&path)?;
            let (mode, bytes) = match metadata.is_symlink() {
                true => ("120000", path.read_link().at(&path)?.as_os_str().as_bytes().to_vec()),
                false => {
                    (if metadata.permissions().mode() & 0o100 == 0 { "100644" } else { "100755" }, fs::read(&path).at(&path)?)
                }
            };
            let name: String = file.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
            write!(stream, "M {mode} inline \"{name}\"\ndata {}\n", bytes.len()).at(&path)?;
            stream.extend(bytes);
        }
        let branches = {
            let mut refs = self.refs();
            refs.origin = Some(tree.root.clone());
            refs.branches.insert("master".into());
            refs.branches.clone()
        };
        stream.extend(branches.iter().flat_map(|name| format!("\nreset refs/heads/{name}\nfrom refs/heads/main\n").into_bytes()));
        self.git().args(["-c", "core.compression=1", "fast-import", "--quiet", "--force"]).bytes(&stream).await?;
        self.git().args(["rev-parse", "main"]).text().await
    }

    pub async fn answer_to(&self, revision: &str) -> Result<bool> {
        let name = revision.trim_start_matches("refs/heads/");
        let Some(origin) = self.origin() else { return Ok(false) };
        if ["", "HEAD", "main"].contains(&name) || self.refs().branches.contains(name) {
            return Ok(false);
        }
        if name.len() == 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            // A commit means itself. One of the user's history is borrowed from their repository.
            let borrowed = self.folder.join("objects/info/alternates");
            let objects = git::object_folder(&origin).filter(|_| !borrowed.exists() && git::has_commit(&origin, name));
            return objects.map_or(Ok(false), |objects| files::write(&borrowed, objects.as_os_str().as_bytes()).map(|()| true));
        }
        // A name that Git refuses, such as a version range, is left for Argo CD to report.
        let created = self.git().args(["update-ref", &format!("refs/heads/{name}"), "main"]).text().await.is_ok();
        Ok(created && self.refs().branches.insert(name.into()))
    }

    /// The two requests of a fetch: `None` lists the refs, and a body asks for a pack.
    pub async fn upload_pack(&self, protocol: &str, request: Option<&[u8]>) -> Result<Vec<u8>> {
        let mut git = self.git();
        git.env("GIT_PROTOCOL", protocol).args(["-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", "--stateless-rpc"]);
        match request {
            Some(body) => git.arg(&self.folder).bytes(body).await,
            None => Ok([
                b"001e# service=git-upload-pack\n0000".to_vec(),
                git.arg("--advertise-refs").arg(&self.folder).bytes(&[]).await?,
            ]
            .concat()),
        }
    }
}
