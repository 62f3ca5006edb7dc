//! Unpacks a chart package, within the limits and within its folder.

use std::{io, path::Component, path::Path, path::PathBuf};

use super::chart::ChartFile;
use crate::error::{Attempt, Error, Result, with_causes};
use crate::{files, limits};

pub struct Unpacked {
    pub folder: PathBuf,
    _keep: tempfile::TempDir,
}

/// A file says so by its name. A pipe has none, and is known by gzip's first bytes.
pub fn is_package(path: &Path) -> Result<bool> {
    let name = files::name(path);
    Ok(name.ends_with(".tgz")
        || name.ends_with(".tar.gz")
        || files::is_stream(path) && files::read_bytes(path)?.starts_with(b"\x1f\x8b"))
}

/// Whether it is a chart or a package, or a folder that has one.
pub fn holds_charts(path: &Path) -> bool {
    let is_chart = |path: &Path| path.join("Chart.yaml").is_file() || is_package(path).unwrap_or_default();
    is_chart(path) || files::list(path).unwrap_or_default().iter().any(|member| is_chart(member))
}

/// `None` for an archive that is no chart.
pub fn describe(package: &Path) -> Option<ChartFile> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(files::open(package).ok()?));
    let is_it =
        |path: &Path| path.ends_with("Chart.yaml") && path.components().filter(|part| *part != Component::CurDir).count() == 2;
    let entry = archive.entries().ok()?.map_while(io::Result::ok).find(|entry| entry.path().is_ok_and(|path| is_it(&path)))?;
    let text = io::read_to_string(io::Read::take(entry, limits::TREE_BYTES)).ok()?;
    crate::yaml::parse_as_helm("Chart.yaml", &text).ok()
}

pub fn unpack_chart(package: &Path) -> Result<Unpacked> {
    let refusal = |cause: String| Error::input(format!("{} is not a usable chart package: {cause}", files::for_display(package)));
    let keep = tempfile::Builder::new().prefix("syncproof-chart-").tempdir().attempt("make a temporary folder")?;
    unpack(files::open(package)?, keep.path()).map_err(|error| refusal(with_causes(&error)))?;
    let folder = files::list(keep.path())?.into_iter().find(|folder| folder.join("Chart.yaml").is_file());
    Ok(Unpacked { folder: folder.ok_or_else(|| refusal("it has no Chart.yaml".into()))?, _keep: keep })
}

fn unpack(package: impl io::Read, target: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(package));
    let mut bytes = 0u64;
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        bytes = bytes.saturating_add(entry.size());
        if bytes > limits::TREE_BYTES || count >= limits::TREE_FILES {
            let size = limits::mebibytes(limits::TREE_BYTES);
            return Err(io::Error::other(format!("it expands past the limit of {size} MiB or {} files", limits::TREE_FILES)));
        }
        let climbs = path.components().any(|part| !matches!(part, Component::Normal(_) | Component::CurDir));
        if climbs || entry.link_name()?.is_some_and(|target| super::snapshot::escapes(&path, &target)) {
            return Err(io::Error::other(format!("{} leads out of the package", path.display())));
        }
        entry.unpack_in(target)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Raw headers, because the tar library refuses to write the names under test.
    fn outcome(extra: &str, size: u64, link: Option<&str>) -> Result<Unpacked> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(file.as_file(), Default::default()));
        for (name, size, link) in [("a/Chart.yaml", 0, None), (extra, size, link)] {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_size(size);
            header.set_mode(0o644);
            if let Some(link) = link {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(link).unwrap();
            }
            header.set_cksum();
            archive.append(&header, io::empty()).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap();
        unpack_chart(file.path())
    }

    #[test]
    fn a_package_stays_in_its_folder_and_within_the_limit() {
        assert!(outcome("a/values.yaml", 0, None).unwrap().folder.join("values.yaml").exists());
        let refusal = |outcome: Result<Unpacked>| outcome.err().unwrap().to_string();
        assert!(refusal(outcome("a/../../b", 0, None)).contains("leads out"));
        assert!(refusal(outcome("a/link", 0, Some("../../b"))).contains("leads out"));
        assert!(refusal(outcome("a/huge", 1 << 40, None)).contains("limit of 512 MiB"));
    }
}
