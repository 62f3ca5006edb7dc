//! Requests to the outside world, with the user's logins.
//!
//! A login is added here, on the way out, and tokens are fetched here too. So no cluster, history or report holds either.

mod images;
mod logins;
mod registry;
mod repositories;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, header};
use reqwest::{Client, ClientBuilder, redirect::Policy};
use tokio::sync::OnceCell;
use url::Url;

pub use images::ImageOrigin;
pub use repositories::Repositories;

use crate::error::{Attempt, Error, Result};
use crate::outward::{Environment, advised};

pub struct Upstream {
    environment: Environment,
    /// Made when it is first needed, so that a run which fetches nothing does not depend on the settings.
    client: OnceCell<Client>,
    repositories: Repositories,
    logins: logins::Logins,
    grants: Mutex<registry::Grants>,
}

#[derive(Clone)]
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub struct Answer {
    pub response: Response<Bytes>,
    /// Why a login of the user's did not get the request in, and the way out.
    pub denial: Option<String>,
}

impl From<Response<Bytes>> for Answer {
    fn from(response: Response<Bytes>) -> Self {
        Self { response, denial: None }
    }
}

impl Outgoing {
    fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: HeaderMap::new(), body: Bytes::new() }
    }

    fn authorized(mut self, value: Option<HeaderValue>) -> Self {
        self.headers.extend(value.map(|value| (header::AUTHORIZATION, value)));
        self
    }
}

fn is_refusal(response: &Response<Bytes>) -> bool {
    matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

fn locked<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One of Helm's own files, by Helm's rules.
fn helm_file(environment: &Environment, variable: &str, name: &str) -> Option<PathBuf> {
    let path = |variable: &str| environment.get(variable).map(PathBuf::from);
    let usual = || Some(path("HOME")?.join(if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" }));
    let home = || path("HELM_CONFIG_HOME").or_else(|| Some(path("XDG_CONFIG_HOME").or_else(usual)?.join("helm")));
    path(variable).or_else(|| Some(home()?.join(name)))
}

/// Redirects are the caller's to follow, so a login never travels with one.
fn finished(builder: ClientBuilder) -> Result<Client> {
    builder.redirect(Policy::none()).build().attempt("make an HTTP client")
}

impl Upstream {
    pub fn new(environment: Environment) -> Self {
        Self {
            client: OnceCell::new(),
            repositories: Repositories::read(&environment),
            logins: logins::Logins::new(&environment),
            grants: Mutex::default(),
            environment,
        }
    }

    /// A request that brings a login of its own, from a repository Secret, keeps that.
    pub async fn send(&self, mut request: Outgoing) -> Result<Answer> {
        if request.headers.contains_key(header::AUTHORIZATION) {
            return self.exchange(request).await.map(Answer::from);
        }
        let lender = self.repositories.with_login_for(&request.url);
        let indexed = lender.or(self.repositories.with_tls_for(&request.url)).filter(|found| found.is_index(&request.url));
        if indexed.is_some() {
            request.headers.remove(header::ACCEPT_ENCODING);
        }
        let login = lender.and_then(|repository| repository.login());
        let mut answer = match registry::is_pull(&request) {
            true => self.pull(request, login).await?,
            false => self.exchange(request.authorized(login)).await?.into(),
        };
        if let Some(repository) = lender.filter(|_| is_refusal(&answer.response)) {
            answer.denial.get_or_insert_with(|| repository.denial());
        }
        if let Some(repository) = indexed.filter(|_| answer.response.status().is_success()) {
            repository.learn(answer.response.body().clone()).await?;
        }
        Ok(answer)
    }

    /// One request, as it is. An error begins with "cannot reach", by which the judge knows it.
    async fn exchange(&self, request: Outgoing) -> Result<Response<Bytes>> {
        let action = format!("reach {}", request.url.origin().ascii_serialization());
        let client = match self.repositories.with_tls_for(&request.url) {
            Some(repository) => repository.client(&self.environment).await,
            None => self.client.get_or_try_init(async || finished(self.environment.client()?)).await,
        };
        let client = client.map_err(|error| Error::action(&action, error))?;
        let exchange = async {
            let received = client.request(request.method, request.url).headers(request.headers).body(request.body).send().await?;
            let mut response = Response::new(Bytes::new());
            (*response.status_mut(), *response.headers_mut()) = (received.status(), received.headers().clone());
            *response.body_mut() = received.bytes().await?;
            Ok(response)
        };
        // A signed URL is a credential.
        let response = exchange.await.map_err(reqwest::Error::without_url).attempt(&action).map_err(advised)?;
        match response.status() {
            // Over plain HTTP, the proxy's refusal comes as if from the host.
            StatusCode::PROXY_AUTHENTICATION_REQUIRED => Err(advised(Error::action(action, response.status()))),
            _ => Ok(response),
        }
    }
}
