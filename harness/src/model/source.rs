//! Where Argo CD reads from: repository URLs, and requests to them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::{Json, Object};

pub const REPO_URL: &str = "http://git.syncproof.test/subject.git";
pub const CHARTS_URL: &str = "http://charts.syncproof.test";
pub const REGISTRY: &str = "mirror.syncproof.test";
/// The `git` program asks this host for every URL that is not HTTP, with that URL as the path.
pub const REDIRECT_HOST: &str = "ssh.syncproof.test";
/// Begins our answer to what is never forwarded: a read over SSH, and a push. Argo CD quotes it.
pub const NOT_SERVED: &str = "syncproof does not serve";

/// What a revision of a served repository stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Meaning {
    WorkingTree,
    /// The working tree, for want of better knowledge.
    Assumed(String),
    /// What it is in the repository, which may be nothing.
    AsInGit,
    /// Why that cannot be told here, and the way out.
    Unknown(String),
}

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
    /// The host wants a login, and the user's did not get the request in: why, and the way out.
    Denied(String),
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
/// One for SSH gets the place that the same repository has over HTTPS.
pub fn location(url: &str) -> String {
    let place = parse(url.trim()).map_or(url.into(), |url| {
        let (host, path) = (url.host_str().unwrap_or_default().to_lowercase(), url.path().trim_start_matches('/'));
        match url.port().filter(|port| ![80, 443].contains(port)) {
            _ if url.scheme() == "ssh" => over_https(&host, path),
            Some(port) => format!("{host}:{port}/{path}"),
            None => format!("{host}/{path}"),
        }
    });
    place.to_lowercase().trim_end_matches('/').trim_end_matches(".git").into()
}

/// The large hosts take SSH under names of their own, and Azure DevOps under other paths too.
fn over_https(host: &str, path: &str) -> String {
    match (host, path.strip_prefix("v3/").and_then(|path| path.rsplit_once('/'))) {
        ("ssh.dev.azure.com", Some((project, name))) => format!("dev.azure.com/{project}/_git/{name}"),
        ("ssh.github.com" | "altssh.gitlab.com" | "altssh.bitbucket.org", _) => {
            format!("{}/{path}", host.split_once('.').map_or(host, |(_, domain)| domain))
        }
        _ => format!("{host}/{path}"),
    }
}

pub fn is_ssh(url: &str) -> bool {
    parse(url).is_ok_and(|url| url.scheme() == "ssh")
}

/// The port that an SSH URL names, if it names one.
pub fn ssh_port(url: &str) -> Option<u16> {
    parse(url).ok().filter(|url| url.scheme() == "ssh")?.port()
}

/// The URL and revision of each Git generator of an ApplicationSet, but those that another generator fills in.
pub fn git_generators(set: &Object) -> Vec<(&str, &str)> {
    let nested =
        |generator| ["/matrix/generators", "/merge/generators"].into_iter().flat_map(move |list| Value::list(generator, list));
    let (mut pending, mut found): (Vec<&Value>, _) = (set.list("/spec/generators").iter().collect(), Vec::new());
    while let Some(generator) = pending.pop() {
        pending.extend(nested(generator));
        found.push((generator.text("/git/repoURL"), generator.text("/git/revision")));
    }
    found.retain(|(url, revision)| !url.is_empty() && !url.contains("{{") && !revision.contains("{{"));
    found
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
            "ssh://git@git.example:2222/org/repo.git",
            "git@git.example:/org/repo",
            "oci://git.example:443/org/repo",
        ];
        assert!(spellings.iter().all(|url| location(url) == "git.example/org/repo"));
        assert_ne!(location("https://git.example:8443/org/repo"), "git.example/org/repo");
        assert_eq!(location("ssh://git@ssh.github.com:443/a/b"), location("https://github.com/a/b"));
        assert_eq!(location("git@ssh.dev.azure.com:v3/org/team/b"), location("https://org@dev.azure.com/org/team/_git/b"));
    }
}
