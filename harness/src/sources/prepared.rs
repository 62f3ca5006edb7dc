//! A subject as a folder on this machine: unpacked, checked out or downloaded as need be.

use std::path::{Path, PathBuf};

use super::helm::Helm;
use crate::error::{AtPath, Attempt, Error, Result};
use crate::files;
use crate::scenario::{Options, Subject};
use crate::workspace::{Tree, archive, git, is_manifest};

pub struct Prepared {
    pub folder: PathBuf,
    /// The subject in that folder, if it is one file of manifests.
    pub file: Option<PathBuf>,
    /// For a file as it was at a Git ref: what kind of subject it was then.
    pub exported: Option<Subject>,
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
            Subject::AtRef { path, reference, .. } => {
                let copy = Self::in_scratch(|folder| git::export(path, reference, folder))?;
                if !copy.folder.is_file() {
                    return Ok(Some(copy));
                }
                let exported = Subject::parse(&copy.folder.to_string_lossy())?;
                return Ok(Self::local(&exported)?.map(|file| Self {
                    exported: Some(exported),
                    _scratch: copy._scratch,
                    ..file
                }));
            }
            Subject::Remote { .. } => return Ok(None),
        }))
    }

    fn plain(folder: PathBuf) -> Self {
        Self { folder, file: None, exported: None, unpacked: None, _scratch: None }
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

    /// A chart at a Git ref takes a file of its `ci/` folder as it was then, unless the user named its values.
    pub fn values_file(&self, subject: &Subject, options: &Options, file: &Path) -> PathBuf {
        let Subject::AtRef { path, .. } = subject else { return file.into() };
        let is_of_ci = file.canonicalize().is_ok_and(|file| file.parent() == Some(&path.join("ci")));
        let old = self.folder.join("ci").join(files::name(file));
        if is_of_ci && old.is_file() && options.subject.upgrade_from_values.is_empty() { old } else { file.into() }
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
