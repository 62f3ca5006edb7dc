//! Where Argo CD reads from: repository URLs, and requests to them.

use serde::{Deserialize, Serialize};

pub const REPO_URL: &str = "http://git.syncproof.test/subject.git";
pub const CHARTS_URL: &str = "http://charts.syncproof.test";
pub const REGISTRY: &str = "mirror.syncproof.test";

/// A request for something outside the scenario.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fetch {
    pub host: String,
    pub path: String,
    /// The client's `User-Agent`.
    pub agent: String,
    pub outcome: FetchOutcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FetchOutcome {
    /// The mode allows no way out.
    Refused,
    Answered(u16),
    /// The request was allowed, and the harness or its network failed it.
    Failed(String),
}

/// A repository URL without scheme, credentials, default port and `.git`, so that its spellings compare equal.
pub fn location(url: &str) -> String {
    let rest = match url.split_once("://") {
        Some((_, rest)) => rest.into(),
        None if url.starts_with("git@") => url.replacen(':', "/", 1),
        None => url.to_owned(),
    };
    let (authority, path) = rest.split_once('/').unwrap_or((&rest, ""));
    let host = authority.rsplit('@').next().unwrap_or(authority).trim_end_matches(":443").trim_end_matches(":80");
    format!("{host}/{path}").trim_end_matches('/').trim_end_matches(".git").to_lowercase()
}

pub fn is_ssh(url: &str) -> bool {
    url.starts_with("ssh://") || !url.contains("://") && url.split('/').next().is_some_and(|authority| authority.contains('@'))
}

pub fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_have_one_location() {
        let spellings = [
            "https://Git.example/Org/Repo.git",
            "git@git.example:org/repo.git",
            "http://me:pw@git.example:80/org/repo/",
            "git.example/org/repo",
        ];
        assert!(spellings.iter().all(|url| location(url) == "git.example/org/repo"));
        assert_ne!(location("https://git.example:8443/org/repo"), "git.example/org/repo");
    }
}
