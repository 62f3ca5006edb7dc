//! Requests to the API server about objects of any kind.
//!
//! A `try_` method returns two results. The outer error is the connection's; the inner one is the server's answer.

mod custody;
mod discovery;
mod objects;
mod paths;
mod streams;
#[cfg(test)]
mod tests;

use std::{path::Path, sync::Arc, sync::Mutex, sync::RwLock, time::Instant};

use kube::config::{KubeConfigOptions, Kubeconfig};

pub use custody::Custody;
pub use discovery::Resource;

use crate::error::{Attempt, Error, Refusal, Result};
use crate::{model::Key, wait};

#[derive(Clone)]
pub struct Api {
    pub client: kube::Client,
    config: Arc<kube::Config>,
    /// The field manager of its writes.
    manager: &'static str,
    resources: Arc<RwLock<discovery::Resources>>,
    obstructions: Arc<Mutex<Vec<(Key, String)>>>,
    custody: Option<Arc<Custody>>,
}

impl Api {
    pub async fn connect(kubeconfig: &Path) -> Result<Self> {
        let file = Kubeconfig::read_from(kubeconfig).attempt("read the cluster's kubeconfig")?;
        let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
            .await
            .attempt("use the cluster's kubeconfig")?;
        // The cluster is reached directly, whatever HTTPS_PROXY says; and callers decide what to retry.
        (config.proxy_url, config.default_retry) = (None, false);
        Self::with(config, Arc::default())
    }

    fn with(config: kube::Config, resources: Arc<RwLock<discovery::Resources>>) -> Result<Self> {
        Ok(Self {
            client: config.clone().try_into().attempt("make a Kubernetes client")?,
            config: config.into(),
            manager: "syncproof",
            resources,
            obstructions: Arc::default(),
            custody: None,
        })
    }

    /// For a stand-in, so that a finding names the controller that it plays.
    pub fn as_manager(&self, manager: &'static str) -> Self {
        Self { manager, ..self.clone() }
    }
}

/// Gives a request its deadline, and tells a refusal from a failure. `action` completes the sentence "cannot ...".
///
/// Neither a body nor a refusal's message is logged, because both can quote a Secret.
async fn answer<T>(action: &str, request: impl Future<Output = kube::Result<T>>) -> Result<Result<T, Refusal>> {
    let started = Instant::now();
    let answer = wait::within(action, async {
        match request.await {
            Ok(answer) => Ok(Ok(answer)),
            Err(kube::Error::Api(status)) => match (Refusal { code: status.code, message: status.message }) {
                source if source.is_an_outage() => Err(Error::Refused { action: action.into(), source }),
                refusal => Ok(Err(refusal)),
            },
            // kube declines a name that no path can hold. That is the object's fault, and the server would say the same.
            Err(kube::Error::BuildRequest(kube::core::request::Error::Validation(message))) => {
                Ok(Err(Refusal { code: http::StatusCode::BAD_REQUEST.as_u16(), message }))
            }
            Err(error @ (kube::Error::HyperError(_) | kube::Error::Service(_))) => {
                Err(Error::Connection { action: action.into(), source: Box::new(error) })
            }
            Err(error) => Err(error).attempt(action),
        }
    })
    .await;
    let elapsed = started.elapsed();
    match &answer {
        Ok(Ok(_)) => tracing::debug!(action, ?elapsed, "request accepted"),
        Ok(Err(refusal)) => tracing::debug!(action, ?elapsed, code = refusal.code, "request refused"),
        Err(_) => tracing::debug!(action, ?elapsed, "request failed"),
    }
    answer
}

/// For a caller to whom a refusal is an error like any other.
fn accepted<T>(action: impl Into<String>, answer: Result<T, Refusal>) -> Result<T> {
    answer.map_err(|source| Error::Refused { action: action.into(), source })
}

async fn demand<T>(action: &str, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    accepted(action, answer(action, request).await?)
}
