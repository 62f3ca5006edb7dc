//! The GitHub workflow that `init` writes.

use crate::workspace::git;

/// Empty unless the release workflow built this program or its crate.
const REPOSITORY: &str = env!("CARGO_PKG_REPOSITORY");

fn filled(repository: &str, branch: &str) -> String {
    let releases = if repository.is_empty() { String::new() } else { format!("{repository}/releases") };
    include_str!("../../../templates/workflow.yaml")
        .replace("@version@", env!("CARGO_PKG_VERSION"))
        .replace("@releases@", &releases)
        .replace("\"@branch@\"", &serde_json::Value::from(branch).to_string())
}

pub fn text() -> String {
    filled(REPOSITORY, &git::default_branch().unwrap_or_else(|| "main".into()))
}

/// What the user must supply before the workflow can run.
pub fn lack() -> Option<String> {
    let advice = "this build knows no release page; for the workflow, name one in the repository variable SYNCPROOF_RELEASES_URL";
    REPOSITORY.is_empty().then(|| advice.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_program_names_its_own_release_page() {
        let text = filled("https://git.syncproof.test/tools/syncproof", "trunk");
        assert!(text.contains("vars.SYNCPROOF_RELEASES_URL || 'https://git.syncproof.test/tools/syncproof/releases' }}"));
        assert!(filled("", "trunk").contains("vars.SYNCPROOF_RELEASES_URL || '' }}"));
    }
}
