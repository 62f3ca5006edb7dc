//! The user's Helm logins. The proxy adds them on the way out, so no cluster or report holds them.

use std::path::PathBuf;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use url::Url;

use super::location;
use crate::model::Json;
use crate::{files, yaml};

/// Basic credentials, by the location that they are for.
pub struct Credentials(Vec<(Url, String)>);

fn helm_file(variable: &str, name: &str) -> Value {
    let home = || std::env::var_os("HELM_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(dirs::config_dir()?.join("helm")));
    let path = std::env::var_os(variable).map(PathBuf::from).or_else(|| Some(home()?.join(name)));
    path.and_then(|path| yaml::parse(name, &files::read_input(&path).ok()?).ok()).unwrap_or_default()
}

fn repositories() -> Value {
    helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")
}

/// The name under which `helm repo add` stored this URL.
pub fn repository_name(url: &str) -> Option<String> {
    repositories()
        .list("/repositories")
        .iter()
        .find(|entry| location(entry.text("/url")) == location(url))
        .map(|entry| entry.text("/name").into())
}

impl Credentials {
    pub fn of_user() -> Self {
        let (repositories, registries) = (repositories(), helm_file("HELM_REGISTRY_CONFIG", "registry/config.json"));
        let logins = repositories.list("/repositories").iter().filter(|entry| !entry.text("/username").is_empty()).map(|entry| {
            let pair = format!("{}:{}", entry.text("/username"), entry.text("/password"));
            (format!("{}/", entry.text("/url").trim_end_matches('/')), BASE64_STANDARD.encode(pair))
        });
        let registries = registries
            .entries("/auths")
            .map(|(host, entry)| (format!("https://{}/", location(host)), entry.text("/auth").to_owned()));
        let known = logins.chain(registries).filter(|(_, secret)| !secret.is_empty());
        Self(known.filter_map(|(url, secret)| Some((Url::parse(&url).ok()?, secret))).collect())
    }

    /// The `Authorization` header for a URL. The scheme counts, so a login for HTTPS never goes out in the clear.
    pub fn header_for(&self, url: &str) -> Option<String> {
        let url = Url::parse(url).ok()?;
        let matching = self.0.iter().filter(|(base, _)| base.origin() == url.origin() && url.path().starts_with(base.path()));
        matching.max_by_key(|(base, _)| base.path().len()).map(|(_, secret)| format!("Basic {secret}"))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_login_goes_only_to_its_own_repository() {
        let credentials = super::Credentials(vec![("https://charts.example/team/".parse().unwrap(), "secret".into())]);
        assert_eq!(credentials.header_for("https://charts.example/team/index.yaml").as_deref(), Some("Basic secret"));
        for other in
            ["http://charts.example/team/index.yaml", "https://charts.example/teammate/x", "https://charts.example.org/team/x"]
        {
            assert_eq!(credentials.header_for(other), None);
        }
    }
}
