//! Uses the Argo CD that was there without changing it. Repository Secrets of our own lead it to our sources.

use std::collections::BTreeSet;

use super::target::{Instance, entry_of, list};
use crate::argocd::cache::ManifestCache;
use crate::cluster::{Api, ClusterSpec, pods::REDIS_PORT};
use crate::error::{Error, Result};
use crate::model::{App, Json, Key, fleet::SECRET_TYPE, location};
use crate::scenario::Subject;
use crate::sources::OWN_DOMAIN;

pub struct Resident {
    api: Api,
    instance: Instance,
    /// As [`spelling`] has them.
    routed: BTreeSet<String>,
}

/// Argo CD takes two URLs for one repository when this is the same.
fn spelling(url: &str) -> String {
    url.trim().to_lowercase().trim_end_matches(".git").into()
}

fn is_our_own(url: &str) -> bool {
    url.starts_with("http://") && location(url).split('/').next().is_some_and(|host| host.ends_with(OWN_DOMAIN))
}

impl Resident {
    /// `apps` are the names under which it caches the Applications that it already had.
    pub async fn lead(api: &Api, instance: &Instance, spec: &ClusterSpec<'_>, proxy: &str, apps: &[String]) -> Result<Self> {
        let path = format!("/api/v1/namespaces/{}/secrets?labelSelector={SECRET_TYPE}%3Drepository", instance.namespace);
        // With two Secrets for one repository, Argo CD takes either.
        let taken: Vec<_> = list(api, "Secret", &path).await?.iter().map(|secret| spelling(&entry_of(secret, "url"))).collect();
        let served = spec.sources.served_locations();
        let spellings = served.iter().flat_map(|place| ["https", "http"].map(|scheme| format!("{scheme}://{place}")));
        // Helm fetches our values through the proxy of the chart's repository.
        let remote =
            [Some(&spec.scenario.subject), spec.scenario.previous.as_ref()].into_iter().filter_map(|subject| match subject? {
                Subject::Remote { repository, .. } => Some(repository.clone()).filter(|url| url.starts_with("http")),
                _ => None,
            });
        let routed: BTreeSet<_> = spellings
            .chain(remote)
            .map(|url| spelling(&url))
            .filter(|url| !url.contains(OWN_DOMAIN) && !taken.contains(url))
            .collect();
        let own = ["git", "charts"].map(|host| ("repo-creds", format!("http://{host}{OWN_DOMAIN}")));
        let secret = |(index, (kind, url)): (usize, (&str, String))| {
            // Our proxy ends every tunnel under an authority of its own.
            let entries = serde_json::json!({"stringData": {"url": url, "proxy": proxy, "insecure": "true"}});
            let mut secret = spec.argocd.own("v1", "Secret", &format!("syncproof-source-{index}"), entries);
            secret["metadata"]["labels"][SECRET_TYPE] = kind.into();
            secret
        };
        api.apply_all(own.into_iter().chain(routed.iter().map(|url| ("repository", url.clone()))).enumerate().map(secret))
            .await?;
        let resident = Self { api: api.clone(), instance: instance.clone(), routed };
        let is_ours = |url: &str| is_our_own(url) || served.contains(&location(url));
        resident.manifest_cache().await?.forget(apps, is_ours).await?;
        Ok(resident)
    }

    /// Fails if Argo CD would read one of the Application's sources from elsewhere than our copy, or cannot trust our proxy.
    pub fn check(&self, app: App, served: &[String]) -> Result<()> {
        let cannot = |what: String| {
            let whose = &self.instance.namespace;
            Err(Error::input(format!("the Argo CD in {whose} cannot {what}, for {}. Use a cluster without Argo CD", app.0.key())))
        };
        for source in app.written_sources() {
            let url = source.text("/repoURL");
            let has_our_values = source.texts("/helm/valueFiles").any(is_our_own);
            let is_led = is_our_own(url) || self.routed.contains(&spelling(url));
            if !is_led && (has_our_values || served.contains(&location(url))) {
                return cannot(format!(
                    "be led to our {} {}",
                    if has_our_values { "values beside" } else { "copy of" },
                    location(url)
                ));
            }
        }
        match app.errors().any(|error| error.message().contains("x509: ") || error.message().contains("SSL certificate")) {
            true => cannot("fetch a dependency through our proxy".into()),
            false => Ok(()),
        }
    }

    pub async fn manifest_cache(&self) -> Result<ManifestCache> {
        let Instance { namespace, redis, variables, .. } = &self.instance;
        let absent = || Error::input(format!("the Argo CD in {namespace} has no Redis pod, whose cache holds what it renders"));
        let stream = self.api.forward(redis.as_ref().ok_or_else(absent)?, REDIS_PORT).await?;
        ManifestCache::connect(stream, variables.get("REDIS_PASSWORD").map_or("", String::as_str), namespace).await
    }

    pub fn controller(&self) -> &Key {
        &self.instance.controller
    }
}
