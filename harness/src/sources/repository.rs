//! A bare Git repository of our own, which takes snapshots of a working tree and speaks smart HTTP.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt};
use std::{fs::File, os::fd::OwnedFd, path::Path, path::PathBuf, sync::Arc};

use tokio::process::Command;

use crate::command::{Run, command};
use crate::error::{AtPath, Attempt, Result};
use crate::files;
use crate::outward::{Environment, advised};
use crate::workspace::{Tree, mending::Overlay};

/// `HEAD` points here, so that it resolves whichever other branches there are.
pub const TREE_BRANCH: &str = "refs/heads/syncproof-working-tree";
/// The rest of a `commit` command of fast-import. It names no time and no parent, so equal trees give equal commits.
pub const TIMELESS: &str = "committer syncproof <> 0 +0000\ndata 0\n";

/// Git streams a larger file, and seeks no delta for it.
const LARGE_FILES: &str = "core.bigFileThreshold=8m";

pub struct Repository {
    folder: PathBuf,
    /// Mended files, which are committed in place of those on disk.
    pub(super) overlay: Option<Arc<Overlay>>,
}

/// Git without the user's settings, which could sign, filter or redirect.
fn plain_git() -> Command {
    let mut git = command("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    Fetch,
    Push,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fetch => "upload-pack",
            Self::Push => "receive-pack",
        }
    }
}

impl Repository {
    pub async fn create(folder: PathBuf) -> Result<Self> {
        plain_git().args(["init", "--quiet", "--bare", "--template="]).arg(&folder).text().await?;
        files::write(&folder.join("HEAD"), format!("ref: {TREE_BRANCH}\n"))?;
        Ok(Self { folder, overlay: None })
    }

    pub fn with(self, overlay: Option<Arc<Overlay>>) -> Self {
        Self { overlay, ..self }
    }

    /// With the user's own Git settings and logins.
    pub async fn mirror(url: &str, folder: PathBuf, environment: &Environment) -> Result<Self> {
        let mut git = command("git");
        git.env("GIT_TERMINAL_PROMPT", "0").envs(environment.git_proxies());
        // Whether Git reads `SSL_CERT_FILE` depends on how it was built. An authority that it was given itself stays.
        let configured = command("git").args(["config", "--get-urlmatch", "http.sslCAInfo", url]).text().await;
        if url.starts_with("https:") && configured.is_err() && environment.get("GIT_SSL_CAINFO").is_none() {
            let (authorities, file) = (environment.authorities_pem()?, folder.with_extension("pem"));
            if !authorities.is_empty() {
                files::write(&file, authorities)?;
                git.env("GIT_SSL_CAINFO", file);
            }
        }
        git.args(["clone", "--quiet", "--bare", "--", url]).arg(&folder).text().await.map_err(advised)?;
        Ok(Self { folder, overlay: None })
    }

    pub fn git(&self) -> Command {
        let mut git = plain_git();
        git.env("GIT_DIR", &self.folder);
        git
    }

    pub fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    /// Reads objects from these folders too. Nothing is written to them.
    pub fn borrow(&self, folders: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        let lines = folders.into_iter().flat_map(|folder| [folder.as_os_str().as_bytes(), b"\n"].concat());
        files::write(&self.objects().join("info/alternates"), lines.collect::<Vec<_>>())
    }

    /// Gives a new repository its refs. One file, because a clone may have thousands.
    pub fn list<'a>(&self, refs: impl Iterator<Item = (&'a String, &'a String)>) -> Result<()> {
        files::write(
            &self.folder.join("packed-refs"),
            refs.map(|(name, commit)| format!("{commit} {name}\n")).collect::<String>(),
        )
    }

    fn importer(&self) -> Command {
        let mut git = self.git();
        // Stored as it will be sent: over loopback, packing anew or compressing would cost more than it saves.
        git.args([
            "-c",
            "core.compression=0",
            "-c",
            "fastimport.unpackLimit=0",
            "-c",
            LARGE_FILES,
            "fast-import",
            "--quiet",
            "--force",
        ]);
        git
    }

    pub async fn import(&self, stream: &[u8]) -> Result<()> {
        self.importer().bytes(stream).await.map(drop)
    }

    /// Stores `tree` as a commit, and returns that.
    pub async fn commit(&self, tree: &Tree) -> Result<String> {
        let (reader, writer) = io::pipe().attempt("make a pipe")?;
        let (root, names, overlay) = (tree.root.clone(), tree.files.clone(), self.overlay.clone());
        let feeding = files::blocking(move || {
            let mut stream = BufWriter::new(writer);
            write!(stream, "commit {TREE_BRANCH}\n{TIMELESS}").at(&root)?;
            names.iter().try_for_each(|name| write_entry(&mut stream, &root, name, overlay.as_deref()).at(root.join(name)))?;
            stream.flush().at(&root)
        });
        // The command holds the pipe's other end, so it must go as soon as Git has.
        let importing = async { self.importer().bytes_from(OwnedFd::from(reader).into()).await };
        match tokio::join!(feeding, importing) {
            (Err(error), Err(_)) if !error.to_string().contains("Broken pipe") => Err(error),
            (fed, imported) => imported.and(fed),
        }?;
        self.git().args(["rev-parse", TREE_BRANCH]).text().await
    }

    pub async fn point(&self, names: impl IntoIterator<Item = impl AsRef<str>>, commit: &str) -> Result<()> {
        let orders: String = names.into_iter().map(|name| format!("update {}\0{commit}\0\0", name.as_ref())).collect();
        self.git().args(["update-ref", "--stdin", "-z"]).bytes(orders.as_bytes()).await.map(drop)
    }

    pub async fn resolve(&self, revision: &str) -> Option<String> {
        self.git().args(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).text().await.ok()
    }

    /// Whether all that a fetch of the commit needs is here.
    pub async fn holds(&self, commit: &str) -> bool {
        self.git().args(["rev-list", "--objects", "--quiet", commit, "--"]).text().await.is_ok()
    }

    /// One request of a fetch or a push: `None` lists the refs. `hidden` are patterns of Git's `hideRefs`.
    pub async fn serve(&self, service: Service, protocol: &str, hidden: &[String], request: Option<&[u8]>) -> Result<File> {
        let mut git = self.git();
        // The refs of the user's repository are not ours to offer.
        let settings =
            ["uploadpack.allowAnySHA1InWant=true", "core.alternateRefsCommand=true", "receive.autogc=false", LARGE_FILES];
        for setting in settings.map(String::from).into_iter().chain(hidden.iter().map(|name| format!("transfer.hideRefs={name}")))
        {
            git.args(["-c", &setting]);
        }
        git.env("GIT_PROTOCOL", protocol).args([service.name(), "--stateless-rpc"]);
        git.args(request.is_none().then_some("--advertise-refs")).arg(&self.folder);
        // A pack is as large as the tree, and a failure must be known before its first byte is sent.
        let mut answer = tempfile::tempfile_in(&self.folder).at(&self.folder)?;
        git.write_to(request.unwrap_or_default(), answer.try_clone().at(&self.folder)?.into()).await?;
        answer.rewind().at(&self.folder).map(|()| answer)
    }
}

/// One file of a commit, for fast-import.
fn write_entry(stream: &mut impl Write, root: &Path, name: &Path, overlay: Option<&Overlay>) -> io::Result<()> {
    let path = root.join(name);
    let (metadata, name) = (path.symlink_metadata()?, name.as_os_str().as_bytes());
    let name: String = name.iter().map(|byte| format!("\\{byte:03o}")).collect();
    if metadata.is_symlink() {
        let target = path.read_link()?.into_os_string();
        write!(stream, "M 120000 inline \"{name}\"\ndata {}\n", target.len())?;
        return stream.write_all(target.as_bytes());
    }
    let file = File::open(overlay.map_or(path.clone(), |overlay| overlay.stand_in(&path)))?;
    let (mode, length) = (if metadata.permissions().mode() & 0o100 == 0 { "100644" } else { "100755" }, file.metadata()?.len());
    write!(stream, "M {mode} inline \"{name}\"\ndata {length}\n")?;
    let is_whole = io::copy(&mut file.take(length), stream)? == length;
    is_whole.then_some(()).ok_or_else(|| io::Error::other("it was cut while it was read"))
}
