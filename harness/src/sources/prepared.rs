//! A subject as a folder on this machine: unpacked, checked out or downloaded as need be.

use std::path::{Path, PathBuf};

use super::{archive, git, helm::Helm};
use crate::error::{Attempt, Error, Result};
use crate::scenario::Subject;

pub struct Prepared {
    pub folder: PathBuf,
    _unpacked: Option<archive::Unpacked>,
    _exported: Option<tempfile::TempDir>,
}

impl Prepared {
    /// `None` for a chart that Argo CD fetches itself.
    pub fn local(subject: &Subject) -> Result<Option<Self>> {
        let plain = |folder: &Path| Self { folder: folder.into(), _unpacked: None, _exported: None };
        Ok(Some(match subject {
            Subject::Folder { path, .. } => plain(path),
            Subject::Manifest(file) | Subject::Application(file) => plain(file.parent().unwrap_or(file)),
            Subject::Package(package) => Self::unpack(package)?,
            Subject::AtRef { path, reference, .. } => {
                let keep = tempfile::Builder::new().prefix("syncproof-ref-").tempdir().attempt("make a temporary folder")?;
                Self {
                    folder: git::export(path, reference, &keep.path().canonicalize().attempt("find a temporary folder")?)?,
                    _unpacked: None,
                    _exported: Some(keep),
                }
            }
            Subject::Remote { .. } => return Ok(None),
        }))
    }

    fn unpack(package: &Path) -> Result<Self> {
        archive::unpack_chart(package).map(|unpacked| Self {
            folder: unpacked.folder.clone(),
            _unpacked: Some(unpacked),
            _exported: None,
        })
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
}
