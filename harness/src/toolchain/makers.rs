//! Programs from their makers' releases, each verified against a pin or the makers' own checksum file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::{os::unix::fs::OpenOptionsExt, path::Path};

use super::{Toolchain, download::makers_url};
use crate::error::{Attempt, Error, Result};
use crate::files;
use crate::pins::ReleaseFile;

impl Toolchain {
    pub(super) async fn install_release(&self, name: &str, release: &ReleaseFile, prefix: &Path) -> Result<()> {
        let ReleaseFile { version, folder, file, checksums, sha256 } = release;
        self.announce(&format!("downloading {name} {version}"));
        let sha256 = match sha256 {
            Some(pinned) => pinned.clone(),
            None => {
                let listed = self.download_text(&makers_url(&format!("{folder}/{checksums}"))?).await?;
                let unlisted = || Error::action(format!("verify {file}"), format!("{checksums} has no checksum for it"));
                checksum_of(file, &listed).ok_or_else(unlisted)?.into()
            }
        };
        let download = self.download(&makers_url(&format!("{folder}/{file}"))?, Some(&sha256)).await?;
        let (file, program) = (file.clone(), prefix.join("bin").join(name));
        files::blocking(move || extract(&file, download, &program).attempt(format!("unpack {file} as {}", program.display())))
            .await
    }
}

/// Reads what `sha256sum` prints, or a file that holds one sum and nothing else.
fn checksum_of<'a>(file: &str, listed: &'a str) -> Option<&'a str> {
    let named = listed.lines().find_map(|line| {
        let (sum, name) = line.split_once(' ')?;
        (name.trim().trim_start_matches('*') == file).then_some(sum)
    });
    named.or(Some(listed.trim())).filter(|sum| sum.len() == 64 && sum.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// Of an archive, only the file that has the program's name is taken, in whatever folder it lies.
fn extract(file: &str, mut download: File, program: &Path) -> io::Result<()> {
    let write = |contents: &mut dyn Read| -> io::Result<()> {
        fs::create_dir_all(program.parent().unwrap_or(program))?;
        io::copy(contents, &mut File::options().write(true).create_new(true).mode(0o755).open(program)?).map(drop)
    };
    if file.ends_with(".tar.gz") {
        for entry in tar::Archive::new(flate2::read::GzDecoder::new(download)).entries()? {
            let mut entry = entry?;
            if entry.header().entry_type().is_file() && entry.path()?.file_name() == program.file_name() {
                return write(&mut entry);
            }
        }
    } else if file.ends_with(".zip") {
        let mut archive = zip::ZipArchive::new(download)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            if entry.is_file() && entry.enclosed_name().is_some_and(|path| path.file_name() == program.file_name()) {
                return write(&mut entry);
            }
        }
    } else {
        return write(&mut download);
    }
    Err(io::Error::other("it holds no such program"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_checksum_is_that_of_exactly_this_file() {
        let [one, other] = ["a", "b"].map(|digit| digit.repeat(64));
        let listed = format!("{other}  argocd-linux-amd64.sig\n{one} *argocd-linux-amd64\r\n");
        assert_eq!(checksum_of("argocd-linux-amd64", &listed), Some(&*one));
        assert_eq!(checksum_of("argocd-linux-arm64", &listed), None);
        assert_eq!(checksum_of("kubectl", &format!("{one}\n")), Some(&*one));
        assert_eq!([checksum_of("kubectl", &format!("{one}  kubelet")), checksum_of("kubectl", "<html>")], [None, None]);
    }

    #[test]
    fn a_zip_gives_up_its_program_alone() {
        let mut archive = zip::ZipWriter::new(tempfile::tempfile().unwrap());
        let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated);
        for name in ["etcd-v3/etcdctl", "etcd-v3/etcd"] {
            archive.start_file(name, options).unwrap();
            archive.write_all(name.as_bytes()).unwrap();
        }
        let (archive, folder) = (archive.finish().unwrap(), tempfile::tempdir().unwrap());
        assert!(extract("etcd.zip", archive.try_clone().unwrap(), &folder.path().join("helm")).is_err());
        extract("etcd.zip", archive, &folder.path().join("etcd")).unwrap();
        assert_eq!(files::list(folder.path()).unwrap().len(), 1);
        assert_eq!(fs::read_to_string(folder.path().join("etcd")).unwrap(), "etcd-v3/etcd");
    }
}
