//! A subject as a folder on this machine: unpacked, checked out or downloaded as need be.

use std::path::{Path, PathBuf};

use super::helm::Helm;
use crate::error::{AtPath, Attempt, Error, Result};
use crate::files;
use crate::scenario::Subject;
use crate::workspace::{Tree, archive, git, is_manifest};

pub struct Prepared {
    pub folder: PathBuf,
    /// The subject in that folder, if it is one file of manifests.
    pub file: Option<PathBuf>,
    unpacked: Option<archive::Unpacked>,
    _scratch: Option<tempfile::TempDir>,
}

impl Prepared {
    /// `None` for a chart that Argo CD fetches itself.
    pub fn local(subject: &Subject) -> Result<Option<Self>> {
        let beside = |file: &Path| Self::plain(file.parent().unwrap_or(file).into());
        Ok(Some(match subject {
            Subject::Folder { path, .. } => Self::plain(path.clone()),
            // Argo CD would skip a file of any other name, and then have nothing to do.
            Subject::Manifest(file) if files::is_stream(file) || !is_manifest(file) => {
                let mut copy = Self::in_scratch(|folder| Ok(folder.into()))?;
                files::write(copy.file.insert(copy.folder.join("manifests.yaml")), files::read_input(file)?)?;
                copy
            }
            Subject::Manifest(file) => Self { file: Some(file.clone()), ..beside(file) },
            Subject::Application(file) if files::is_stream(file) => Self::plain(std::env::current_dir().at(".")?),
            Subject::Application(file) => beside(file),
            Subject::Package(package) => Self::unpack(package)?,
            Subject::AtRef { path, reference, .. } => Self::in_scratch(|folder| git::export(path, reference, folder))?,
            Subject::Remote { .. } => return Ok(None),
        }))
    }

    fn plain(folder: PathBuf) -> Self {
        Self { folder, file: None, unpacked: None, _scratch: None }
    }

    /// `fill` is given an empty folder, and returns where the subject is in it.
    fn in_scratch(fill: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("syncproof-subject-").tempdir().attempt("make a temporary folder")?;
        let folder = fill(&scratch.path().canonicalize().attempt("find a temporary folder")?)?;
        Ok(Self { _scratch: Some(scratch), ..Self::plain(folder) })
    }

    fn unpack(package: &Path) -> Result<Self> {
        let unpacked = archive::unpack_chart(package)?;
        let folder = unpacked.folder.canonicalize().at(package)?;
        Ok(Self { unpacked: Some(unpacked), ..Self::plain(folder) })
    }

    /// Like [`Self::local`], and fetches a remote chart.
    pub async fn download(subject: &Subject, helm: &Helm) -> Result<Self> {
        match subject {
            Subject::Remote { repository, chart, version } => {
                let folder = tempfile::tempdir().attempt("make a temporary folder")?;
                Self::unpack(&helm.pull(repository, chart, version, folder.path()).await?)
            }
            _ => Self::local(subject)?.ok_or_else(|| Error::action("prepare the subject", "it has no folder")),
        }
    }

    /// The files that Argo CD is to see.
    pub fn tree(&self) -> Result<Tree> {
        match (&self.unpacked, &self.file) {
            (Some(_), _) => Tree::unfiltered(&self.folder),
            (None, Some(file)) => Ok(Tree::around(&self.folder)?.with(file)),
            (None, None) => Tree::around(&self.folder),
        }
    }
}
