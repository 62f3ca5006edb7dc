//! Where Argo CD reads from: repository URLs, and requests to them.

use serde::{Deserialize, Serialize};
use url::Url;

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

/// Git's short form for SSH, `user@host:path`.
fn is_scp_like(url: &str) -> bool {
    !url.contains("://") && url.split('/').next().is_some_and(|authority| authority.contains('@'))
}

/// Also reads the two spellings that have no scheme: Git's for SSH, and Argo CD's for an OCI registry.
fn parse(url: &str) -> Result<Url, url::ParseError> {
    match url {
        _ if url.contains("://") => Url::parse(url),
        _ if is_scp_like(url) => Url::parse(&format!("ssh://{}", url.replacen(':', "/", 1))),
        _ => Url::parse(&format!("https://{url}")),
    }
}

/// A repository URL without scheme, credentials, default port and `.git`, so that its spellings compare equal.
pub fn location(url: &str) -> String {
    let place = parse(url).map_or(url.into(), |url| {
        let port = url.port().filter(|port| ![80, 443].contains(port)).map(|port| format!(":{port}"));
        format!("{}{}{}", url.host_str().unwrap_or_default(), port.unwrap_or_default(), url.path())
    });
    place.trim_end_matches('/').trim_end_matches(".git").to_lowercase()
}

pub fn is_ssh(url: &str) -> bool {
    parse(url).is_ok_and(|url| url.scheme() == "ssh")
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
            "deploy@git.example:org/repo",
            "oci://git.example:443/org/repo",
        ];
        assert!(spellings.iter().all(|url| location(url) == "git.example/org/repo"));
        assert_ne!(location("https://git.example:8443/org/repo"), "git.example/org/repo");
    }
}
