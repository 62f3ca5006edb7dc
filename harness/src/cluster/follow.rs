//! Reads a file as it grows.

use std::os::unix::fs::MetadataExt;
use std::{io, path::PathBuf, time::Duration};

use bytes::Bytes;
use tokio::{fs::File, io::AsyncReadExt};
use tokio_util::io::StreamReader;

use super::AuditLog;

/// Polls, because no notice of a change crosses every kind of mount.
const INTERVAL: Duration = Duration::from_millis(20);
const CHUNK: usize = 64 * 1024;

/// From its first byte, and with no end. It waits for the file to appear, goes on with one that is rotated or emptied,
/// and reads only while it is polled.
pub fn follow(path: PathBuf) -> AuditLog {
    let chunks = futures::stream::try_unfold(Follower { path, file: None, position: 0 }, |mut follower| async move {
        let chunk = follower.next().await?;
        io::Result::Ok(Some((chunk, follower)))
    });
    Box::new(StreamReader::new(Box::pin(chunks)))
}

struct Follower {
    path: PathBuf,
    file: Option<File>,
    position: u64,
}

fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    outcome.map(Some).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

impl Follower {
    async fn next(&mut self) -> io::Result<Bytes> {
        let mut chunk = Vec::with_capacity(CHUNK);
        loop {
            if self.file.is_none() {
                (self.file, self.position) = (unless_absent(File::open(&self.path).await)?, 0);
            }
            if let Some(file) = &mut self.file {
                // Looked at before the read, so that the old file's last lines are not lost.
                let named = unless_absent(tokio::fs::metadata(&self.path).await)?;
                if file.read_buf(&mut chunk).await? > 0 {
                    self.position += chunk.len() as u64;
                    return Ok(chunk.into());
                }
                let open = file.metadata().await?;
                if named.is_some_and(|named| named.ino() != open.ino()) || open.len() < self.position {
                    self.file = None;
                }
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, io::Write};

    use tokio::io::AsyncBufReadExt;

    use super::*;

    #[tokio::test]
    async fn every_line_arrives_whole_from_a_file_that_comes_late_grows_and_is_rotated() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("audit");
        let append = |text: &str| fs::File::options().create(true).append(true).open(&path).unwrap().write_all(text.as_bytes());
        let mut lines = follow(path.clone()).lines();
        let mut next =
            async |patience| tokio::time::timeout(patience, lines.next_line()).await.ok().map(|line| line.unwrap().unwrap());
        let (briefly, long) = (INTERVAL * 3, Duration::from_secs(30));
        assert_eq!(next(briefly).await, None);
        append("one\ntw").unwrap();
        assert_eq!(next(long).await.unwrap(), "one");
        assert_eq!(next(briefly).await, None);
        append("o\n").unwrap();
        fs::rename(&path, folder.path().join("older")).unwrap();
        append("three\n").unwrap();
        assert_eq!([next(long).await.unwrap(), next(long).await.unwrap()], ["two", "three"]);
        fs::write(&path, "4\n").unwrap();
        assert_eq!(next(long).await.unwrap(), "4");
    }
}
