//! Makes two releases of Helm act as one that is not to be had. `helm.sh` says how.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use crate::error::{AtPath, Result};
use crate::files;

pub const SCRIPT: &str = include_str!("helm.sh");
/// The programs that the script expects beside it.
pub const PARTS: [&str; 2] = ["helm-pinned", "helm-checker"];

/// Puts the script in the place of `bin/helm`.
pub fn combine(bin: &Path, checker: &Path) -> Result<()> {
    let script = bin.join("helm");
    for (program, name) in [script.as_path(), checker].into_iter().zip(PARTS) {
        fs::rename(program, bin.join(name)).at(program)?;
    }
    files::write(&script, SCRIPT)?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).at(&script)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::{Run, command};
    use crate::error::Error;

    const BREAKS: &str = r#"case "$*" in *--skip-schema-validation) echo rendered ;;
        *) echo 'Error: no URLLoader registered for "urn:a"' >&2; exit 1 ;; esac"#;

    /// `helm template` with these two scripts for programs. An empty one cannot start.
    async fn template(pinned: &str, checker: &str) -> Result<String> {
        let bin = tempfile::tempdir().unwrap();
        for (name, text) in PARTS.into_iter().zip([pinned, checker]).filter(|(_, text)| !text.is_empty()) {
            // Written by a child, because a file that another test's fork holds open cannot be run.
            let write = "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\" && chmod +x \"$0\"";
            command("sh").args(["-c", write]).arg(bin.path().join(name)).arg(text).text().await.unwrap();
        }
        command("sh").args(["-c", SCRIPT]).arg(bin.path().join("helm")).arg("template").text().await
    }

    async fn complaint(pinned: &str, checker: &str) -> String {
        match template(pinned, checker).await {
            Err(Error::Command { output, .. }) => output,
            other => panic!("{other:?}"),
        }
    }

    #[tokio::test]
    async fn the_checker_only_checks_and_only_when_the_pinned_one_breaks() {
        assert_eq!(template("echo rendered", "").await.unwrap(), "rendered");
        assert_eq!(complaint("echo Error: bad >&2; exit 1", "").await, "Error: bad");
        assert_eq!(template(BREAKS, "echo other").await.unwrap(), "rendered");
    }

    #[tokio::test]
    async fn values_that_nothing_has_passed_are_not_rendered() {
        let refusal = "values don't meet the specifications";
        assert_eq!(complaint(BREAKS, &format!("echo \"{refusal}\" >&2; exit 1")).await, refusal);
        assert!(complaint(BREAKS, "echo unknown flag >&2; exit 1").await.contains("syncproof has no Helm that can check"));
    }

    #[tokio::test]
    async fn a_part_that_is_killed_or_cannot_start_shows_as_that() {
        for (pinned, checker) in [("kill -9 $$", ""), (BREAKS, "kill -9 $$")] {
            assert!(matches!(template(pinned, checker).await, Err(Error::Killed { signal: 9, .. })));
        }
        assert!(complaint("", "").await.starts_with("syncproof cannot run Helm"));
        assert!(complaint(BREAKS, "").await.starts_with("syncproof cannot run Helm"));
    }
}
