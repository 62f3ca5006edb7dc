//! Runs a program to its end. A failure carries the command, ready to paste, and its output.

use std::{ffi::OsStr, process::Stdio};

use tokio::{io::AsyncWriteExt, process::Command};

use crate::error::{Error, Result};

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.kill_on_drop(true).stdin(Stdio::null());
    command
}

pub trait Run {
    /// Standard output of a successful run.
    async fn bytes(&mut self, input: &[u8]) -> Result<Vec<u8>>;

    async fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(&[]).await?).trim_end().to_owned())
    }
}

impl Run for Command {
    async fn bytes(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let command = quoted(self.as_std());
        let failed = |output: String| Error::Command { command: command.clone(), output };
        let piped = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().map_err(|error| failed(error.to_string()))?;
        let stdin = child.stdin.take();
        let feed = async move {
            // A program that stops reading early explains itself through its exit status.
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(input).await;
            }
        };
        let output = tokio::join!(feed, child.wait_with_output()).1.map_err(|error| failed(error.to_string()))?;
        match String::from_utf8_lossy(&output.stderr).trim() {
            _ if output.status.success() => Ok(output.stdout),
            "" => Err(failed(output.status.to_string())),
            complaint => Err(failed(last_lines(complaint, 30))),
        }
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
