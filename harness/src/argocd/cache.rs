//! Reads manifests from the repo-server's cache. They are exactly what it rendered, hooks that
//! never started and random values included; no status holds them.

use std::io::BufReader;

use redis::aio::MultiplexedConnection;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::error::{Attempt, Result};
use crate::model::{App, Json, Object};

pub struct ManifestCache(MultiplexedConnection);

/// A cache entry. Every write restarts its time to live, so a later expiry means a newer render.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CacheKey {
    expires: i64,
    key: String,
}

impl ManifestCache {
    pub async fn connect(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, password: &str) -> Result<Self> {
        let login = redis::RedisConnectionInfo::default().set_password(password);
        let config = redis::AsyncConnectionConfig::new().set_response_timeout(Some(crate::wait::patience()));
        // That timeout does not cover the login.
        let connecting =
            async { MultiplexedConnection::new_with_config(&login, stream, config).await.attempt("log in to Redis") };
        let (connection, driver) = crate::wait::within("Redis", connecting).await?;
        tokio::spawn(driver);
        Ok(Self(connection))
    }

    /// The newest entry for each of the Application's sources that renders something.
    pub async fn entries(&mut self, app: App<'_>) -> Result<Vec<CacheKey>> {
        // Keys are `mfst|tracking|application|revision|namespace|hash|format`.
        let pattern = format!("mfst|*|{}|*|{}|*", app.0.name(), app.destination_namespace());
        let keys: Vec<String> =
            redis::cmd("KEYS").arg(pattern).query_async(&mut self.0).await.attempt("list Argo CD's renders")?;
        let (revisions, mut entries) = (app.revisions(), Vec::new());
        for key in keys.into_iter().filter(|key| key.split('|').nth(3).is_some_and(|revision| revisions.contains(&revision))) {
            let expires = redis::cmd("PEXPIRETIME").arg(&key).query_async(&mut self.0).await.attempt("date a render")?;
            entries.push(CacheKey { expires, key });
        }
        entries.sort();
        Ok(entries.split_off(entries.len().saturating_sub(app.rendering_sources())))
    }

    /// Each object that the controller last found OutOfSync in an Application: as a sync would leave it, and as it is.
    pub async fn comparisons(&mut self, app: &str) -> Result<Vec<(Object, Object)>> {
        let pattern = format!("app|managed-resources|{app}|*");
        let keys: Vec<String> = redis::cmd("KEYS").arg(pattern).query_async(&mut self.0).await.attempt("list comparisons")?;
        let Some(key) = keys.first() else { return Ok(Vec::new()) };
        let packed: Vec<u8> = redis::cmd("GET").arg(key).query_async(&mut self.0).await.attempt("read a comparison")?;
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
            let packed: Vec<u8> = redis::cmd("GET").arg(&entry.key).query_async(&mut self.0).await.attempt("read a render")?;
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
