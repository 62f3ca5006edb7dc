//! The repositories of `helm repo add`, each with its login and its TLS settings.

use std::{collections::BTreeMap, collections::BTreeSet, sync::Mutex};

use bytes::Bytes;
use http::HeaderValue;
use reqwest::{Certificate, Client, Identity};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::{finished, helm_file, locked, registry::Grant};
use crate::error::{Attempt, Result};
use crate::model::{Json, location};
use crate::outward::Environment;
use crate::{files, yaml};

pub struct Repositories(Vec<Repository>);

pub struct Repository {
    /// Ends in a slash.
    base: Url,
    entry: Value,
    /// The packages that its index names, which may be anywhere.
    listed: Mutex<BTreeSet<Url>>,
    client: OnceCell<Client>,
}

#[derive(Default, Deserialize)]
struct Index {
    entries: BTreeMap<String, Vec<Release>>,
}

#[derive(Deserialize)]
struct Release {
    #[serde(default, deserialize_with = "yaml::null_as_default")]
    urls: Vec<String>,
}

impl Repositories {
    pub fn read(environment: &Environment) -> Self {
        let text =
            helm_file(environment, "HELM_REPOSITORY_CONFIG", "repositories.yaml").and_then(|path| files::read_input(&path).ok());
        let file: Value = text.and_then(|text| yaml::parse("repositories.yaml", &text).ok()).unwrap_or_default();
        let repository = |entry: &Value| {
            let base = format!("{}/", entry.text("/url").trim_end_matches('/')).parse().ok()?;
            Some(Repository { base, entry: entry.clone(), listed: Mutex::default(), client: OnceCell::new() })
        };
        Self(file.list("/repositories").iter().filter_map(repository).collect())
    }

    /// The name under which this URL is stored.
    pub fn name_of(&self, url: &str) -> Option<&str> {
        let found = self.0.iter().find(|repository| location(repository.entry.text("/url")) == location(url));
        found.map(|repository| repository.entry.text("/name"))
    }

    pub(super) fn with_login_for(&self, url: &Url) -> Option<&Repository> {
        let is_trusted = |repository: &Repository| {
            // The scheme counts, so a login for HTTPS never goes out in the clear.
            let may_leave =
                repository.entry.is_true("/pass_credentials_all") && ["https", repository.base.scheme()].contains(&url.scheme());
            repository.holds(url) || repository.lists(url) && (repository.base.origin() == url.origin() || may_leave)
        };
        self.closest(url, |repository| repository.login().is_some() && is_trusted(repository))
    }

    pub(super) fn with_tls_for(&self, url: &Url) -> Option<&Repository> {
        self.closest(url, |repository| {
            repository.has_tls() && (repository.base.origin() == url.origin() || repository.lists(url))
        })
    }

    fn closest(&self, url: &Url, suits: impl Fn(&Repository) -> bool) -> Option<&Repository> {
        let suitable = self.0.iter().filter(|repository| suits(repository));
        suitable.max_by_key(|repository| (repository.holds(url), repository.base.path().len()))
    }
}

impl Repository {
    fn holds(&self, url: &Url) -> bool {
        self.base.origin() == url.origin() && url.path().starts_with(self.base.path())
    }

    fn lists(&self, url: &Url) -> bool {
        locked(&self.listed).contains(url)
    }

    fn file(&self, field: &str) -> Option<&str> {
        Some(self.entry.text(field)).filter(|path| !path.is_empty())
    }

    fn has_tls(&self) -> bool {
        self.file("/caFile").or(self.file("/certFile")).is_some() || self.entry.is_true("/insecure_skip_tls_verify")
    }

    pub fn login(&self) -> Option<HeaderValue> {
        let (user, password) = (self.entry.text("/username"), self.entry.text("/password"));
        Grant::Basic { user: user.into(), password: password.into() }.header().filter(|_| !user.is_empty())
    }

    pub fn denial(&self) -> String {
        let name = self.entry.text("/name");
        format!("the login of the Helm repository `{name}` was refused. Give a new one with `helm repo add --force-update`")
    }

    pub fn is_index(&self, url: &Url) -> bool {
        self.holds(url) && url.path().strip_prefix(self.base.path()) == Some("index.yaml")
    }

    /// An index that cannot be read is Helm's to complain of.
    pub async fn learn(&self, index: Bytes) -> Result<()> {
        let parse = move || Ok(yaml::parse::<Index>("index.yaml", &String::from_utf8_lossy(&index)).unwrap_or_default());
        let urls = files::blocking(parse).await?.entries.into_values().flatten().flat_map(|release| release.urls);
        locked(&self.listed).extend(urls.filter_map(|url| self.base.join(&url).ok()));
        Ok(())
    }

    pub async fn client(&self, environment: &Environment) -> Result<&Client> {
        let unusable = |field: &str| format!("use the {field} of the Helm repository `{}`", self.entry.text("/name"));
        let make = async || {
            let mut builder =
                environment.client()?.tls_danger_accept_invalid_certs(self.entry.is_true("/insecure_skip_tls_verify"));
            if let Some(file) = self.file("/caFile") {
                let pem = files::read_bytes(file.as_ref())?;
                builder = builder.tls_certs_merge(Certificate::from_pem_bundle(&pem).attempt(unusable("caFile"))?);
            }
            if let Some((certificate, key)) = self.file("/certFile").zip(self.file("/keyFile")) {
                let (certificate, key) = (files::read_bytes(certificate.as_ref())?, files::read_bytes(key.as_ref())?);
                let pem = [&certificate[..], &b"\n"[..], &key[..]].concat();
                builder = builder.identity(Identity::from_pem(&pem).attempt(unusable("certFile and keyFile"))?);
            }
            finished(builder)
        };
        self.client.get_or_try_init(make).await
    }
}
