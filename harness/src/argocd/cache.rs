//! Reads manifests from the repo-server's cache. They are exactly what it rendered, hooks that
//! never started and random values included; no status holds them.

use std::io::BufReader;

use redis::aio::MultiplexedConnection;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::error::{Attempt, Result};
use crate::model::{App, Json, Key, Object};

#[derive(Clone)]
pub struct ManifestCache {
    connection: MultiplexedConnection,
    /// Argo CD's namespace. Keys name that of an Application only if it is another.
    home: String,
}

/// A cache entry. Every write restarts its time to live, so a later expiry means a newer render.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CacheKey {
    expires: i64,
    key: String,
}

impl ManifestCache {
    pub async fn connect(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        password: &str,
        home: &str,
    ) -> Result<Self> {
        let login = redis::RedisConnectionInfo::default();
        let login = if password.is_empty() { login } else { login.set_password(password) };
        let config = redis::AsyncConnectionConfig::new().set_response_timeout(Some(crate::wait::patience()));
        // That timeout does not cover the login.
        let connecting =
            async { MultiplexedConnection::new_with_config(&login, stream, config).await.attempt("log in to Redis") };
        let (connection, driver) = crate::wait::within("Redis", connecting).await?;
        tokio::spawn(driver);
        Ok(Self { connection, home: home.into() })
    }

    /// Drops what an Argo CD that outlives our scenarios remembers of them: the renders of all but the Applications in
    /// `apps`, and the refs of our repositories. Either would be taken for this scenario's.
    pub async fn forget(&mut self, apps: &[String], is_ours: impl Fn(&str) -> bool) -> Result<()> {
        let keys: Vec<String> =
            redis::cmd("KEYS").arg("*").query_async(&mut self.connection).await.attempt("list Argo CD's cache")?;
        let is_stale = |key: &&String| match key.split('|').collect::<Vec<_>>()[..] {
            ["mfst", _, app, ..] => !apps.iter().any(|known| known == app),
            ["git-refs" | "helm-index", url, ..] => is_ours(url),
            _ => false,
        };
        for key in keys.iter().filter(is_stale) {
            redis::cmd("DEL").arg(key).exec_async(&mut self.connection).await.attempt("forget an earlier scenario")?;
        }
        Ok(())
    }

    /// Since 3.0, Argo CD keeps the health of an Application's objects in this cache, unless told to put it in the status.
    pub async fn with_health(&mut self, app: Object) -> Result<Object> {
        if app.text("/status/resourceHealthSource") != "appTree" {
            return Ok(app);
        }
        let pattern = format!("app|resources-tree|{}|*", App(&app).instance_name(&self.home));
        let keys: Vec<String> = redis::cmd("KEYS").arg(pattern).query_async(&mut self.connection).await.attempt("list trees")?;
        let mut app = app.into_value();
        for key in keys {
            let packed: Vec<u8> = redis::cmd("GET").arg(key).query_async(&mut self.connection).await.attempt("read a tree")?;
            let tree = unpack(&packed).unwrap_or_default();
            for resource in app["status"].get_mut("resources").and_then(Value::as_array_mut).into_iter().flatten() {
                let node = tree.list("/nodes").iter().find(|node| Key::referred_by(node) == Key::referred_by(resource));
                node.filter(|node| node.has("/health")).into_iter().for_each(|node| resource["health"] = node["health"].clone());
            }
        }
        Ok(app.into())
    }

    /// The newest entry for each of the Application's sources that renders something.
    pub async fn entries(&mut self, app: App<'_>) -> Result<Vec<CacheKey>> {
        // Keys are `mfst|tracking|application|revision|namespace|hash|format`.
        let pattern = format!("mfst|*|{}|*|{}|*", app.instance_name(&self.home), app.destination_namespace());
        let keys: Vec<String> =
            redis::cmd("KEYS").arg(pattern).query_async(&mut self.connection).await.attempt("list Argo CD's renders")?;
        let (revisions, mut entries) = (app.revisions(), Vec::new());
        for key in keys.into_iter().filter(|key| key.split('|').nth(3).is_some_and(|revision| revisions.contains(&revision))) {
            let expires = redis::cmd("PEXPIRETIME").arg(&key).query_async(&mut self.connection).await.attempt("date a render")?;
            entries.push(CacheKey { expires, key });
        }
        entries.sort();
        Ok(entries.split_off(entries.len().saturating_sub(app.rendering_sources())))
    }

    /// Each object that the controller last found OutOfSync in an Application: as a sync would leave it, and as it is.
    pub async fn comparisons(&mut self, app: &str) -> Result<Vec<(Object, Object)>> {
        let pattern = format!("app|managed-resources|{app}|*");
        let keys: Vec<String> =
            redis::cmd("KEYS").arg(pattern).query_async(&mut self.connection).await.attempt("list comparisons")?;
        let Some(key) = keys.first() else { return Ok(Vec::new()) };
        let packed: Vec<u8> = redis::cmd("GET").arg(key).query_async(&mut self.connection).await.attempt("read a comparison")?;
        let forms = |resource: &Value| {
            let form = |field| serde_json::from_str(resource.text(field)).ok().filter(Value::is_object).map(Object::from);
            form("/predictedLiveState").zip(form("/normalizedLiveState")).filter(|_| resource.is_true("/modified"))
        };
        // The entry may have expired since it was listed, and a finding stands without it.
        Ok(unpack(&packed).unwrap_or_default().list("").iter().filter_map(forms).collect())
    }

    /// `None` when the cache holds a failure in place of manifests.
    pub async fn manifests(&mut self, entries: &[CacheKey]) -> Result<Option<Vec<Object>>> {
        let mut objects = Vec::new();
        for entry in entries {
            let packed: Vec<u8> =
                redis::cmd("GET").arg(&entry.key).query_async(&mut self.connection).await.attempt("read a render")?;
            if packed.is_empty() {
                return Ok(None);
            }
            let cached = unpack(&packed).attempt("unpack a render")?;
            if !cached.has("/manifestResponse") {
                return Ok(None);
            }
            for manifest in cached.texts("/manifestResponse/manifests") {
                objects.push(serde_json::from_str(manifest).attempt("parse a rendered manifest")?);
            }
        }
        Ok(Some(objects))
    }
}

/// Reads one value and no further, because Argo CD 2 flushes its gzip stream and never ends it.
fn unpack(packed: &[u8]) -> serde_json::Result<Value> {
    Value::deserialize(&mut serde_json::Deserializer::from_reader(BufReader::new(flate2::read::GzDecoder::new(packed))))
}
