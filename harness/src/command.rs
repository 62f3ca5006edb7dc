//! Runs a program to its end. A complaint carries the command, ready to paste, and its output.

use std::{ffi::OsStr, fs::File, os::unix::process::ExitStatusExt, path::PathBuf, process::Stdio, time::Instant};

use tokio::{io::AsyncWriteExt, process::Command};

use crate::error::{Attempt, Error, Result};

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.kill_on_drop(true).stdin(Stdio::null());
    command
}

pub trait Run {
    /// Standard output of a successful run.
    async fn bytes(&mut self, input: &[u8]) -> Result<Vec<u8>>;

    /// The same, for input that is too large to hold in memory.
    async fn bytes_from(&mut self, input: File) -> Result<Vec<u8>>;

    /// For output that is too large to hold in memory.
    async fn write_to(&mut self, input: &[u8], output: Stdio) -> Result<()>;

    /// Standard output and standard error of a successful run.
    async fn text_and_warnings(&mut self) -> Result<(String, String)>;

    async fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(&[]).await?).trim_end().to_owned())
    }
}

impl Run for Command {
    async fn bytes(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        Ok(run(self.stdin(Stdio::piped()).stdout(Stdio::piped()), input).await?.stdout)
    }

    async fn bytes_from(&mut self, input: File) -> Result<Vec<u8>> {
        Ok(run(self.stdin(input).stdout(Stdio::piped()), &[]).await?.stdout)
    }

    async fn write_to(&mut self, input: &[u8], output: Stdio) -> Result<()> {
        run(self.stdin(Stdio::piped()).stdout(output), input).await.map(drop)
    }

    async fn text_and_warnings(&mut self) -> Result<(String, String)> {
        let output = run(self.stdout(Stdio::piped()), &[]).await?;
        Ok((String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&output.stderr).into()))
    }
}

/// The log names the program alone, because arguments can hold a chart's values and a URL's login.
#[tracing::instrument(level = "debug", name = "command", skip_all, fields(program = %command.as_std().get_program().display()))]
async fn run(command: &mut Command, input: &[u8]) -> Result<std::process::Output> {
    let (program, started) = (PathBuf::from(command.as_std().get_program()), Instant::now());
    tracing::debug!("starting");
    let spawned = command.stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|source| Error::NotStarted { program: program.clone(), source })?;
    let stdin = child.stdin.take();
    let feed = async move {
        // A program that stops reading early explains itself through its exit status.
        if let Some(mut stdin) = stdin {
            let _ = stdin.write_all(input).await;
        }
    };
    let output = tokio::join!(feed, child.wait_with_output()).1.attempt(format!("wait for {}", program.display()))?;
    tracing::debug!(elapsed = ?started.elapsed(), "ended with {}", output.status);
    if let Some(signal) = output.status.signal() {
        return Err(Error::Killed { program, signal });
    }
    let complained = |output| Error::Command { command: quoted(command.as_std()), output };
    if output.status.success() {
        return Ok(output);
    }
    match String::from_utf8_lossy(&output.stderr).trim() {
        "" => Err(complained(output.status.to_string())),
        complaint => Err(complained(last_lines(complaint, 30))),
    }
}

fn quoted(command: &std::process::Command) -> String {
    shell_words(std::iter::once(command.get_program()).chain(command.get_args()).map(OsStr::to_string_lossy))
}

pub fn shell_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| shlex::try_quote(&word.replace('\0', "")).map(Into::into).unwrap_or_default();
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<String>>().join(" ")
}

pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn failure_of(script: &str) -> Error {
        command("sh").args(["-c", script]).text().await.unwrap_err()
    }

    #[tokio::test]
    async fn a_program_that_cannot_start_has_not_complained() {
        let not_executable = tempfile::NamedTempFile::new().unwrap();
        for path in [not_executable.path(), &not_executable.path().with_extension("absent")] {
            let error = command(path).arg("password=hunter2").text().await.unwrap_err();
            assert!(matches!(&error, Error::NotStarted { program, .. } if program == path), "{error:?}");
            assert!(!error.to_string().contains("hunter2"));
        }
    }

    #[tokio::test]
    async fn a_killed_program_has_not_complained_whatever_it_printed() {
        assert_eq!(failure_of("echo a warning >&2; kill -KILL $$").await.to_string(), "sh was killed by signal 9");
    }

    #[tokio::test]
    async fn a_complaint_is_the_programs_words_or_else_its_status() {
        assert!(matches!(failure_of("echo bad chart >&2; exit 1").await, Error::Command { output, .. } if output == "bad chart"));
        assert!(matches!(failure_of("exit 4").await, Error::Command { output, .. } if output == "exit status: 4"));
    }
}
