//! Answers a registry's challenge in the client's place. The login goes to the registry, or to the token service that it names.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{HeaderValue, Method, Response, StatusCode, header};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::logins::{Login, Secret};
use super::{Answer, Outgoing, Upstream, is_refusal, locked};
use crate::error::{Error, Result};
use crate::model::Json;

/// What last got a request in, by [`repository_of`]. It is used until the registry refuses it.
pub type Grants = BTreeMap<String, Grant>;

#[derive(Clone)]
pub enum Grant {
    Basic { user: String, password: String },
    Bearer(String),
}

enum Challenge {
    Basic,
    Bearer { realm: Url, service: String, scope: String },
}

/// Why the registry's challenge was not met. Completes "the login from X ...".
type Unmet = String;

impl Grant {
    /// `None` for a token that no header can hold.
    pub fn header(&self) -> Option<HeaderValue> {
        let text = match self {
            Self::Basic { user, password } => format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))),
            Self::Bearer(token) => format!("Bearer {token}"),
        };
        let mut value = HeaderValue::try_from(text).ok()?;
        value.set_sensitive(true);
        Some(value)
    }
}

/// A registry's login is lent for reading only.
pub fn is_pull(request: &Outgoing) -> bool {
    request.url.path().starts_with("/v2/") && [Method::GET, Method::HEAD].contains(&request.method)
}

/// The URL without its `manifests/TAG`, `blobs/DIGEST` or `tags/list`.
pub fn repository_of(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().rsplitn(3, '/').last().unwrap_or_default())
}

fn challenge_of(response: &Response<Bytes>) -> Option<Challenge> {
    let headers = response.headers().get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    headers.flat_map(|text| http_auth::ChallengeParser::new(text).map_while(Result::ok)).find_map(|challenge| {
        let parameter = |wanted: &str| {
            let found = challenge.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.to_unescaped()).unwrap_or_default()
        };
        match challenge.scheme.to_lowercase().as_str() {
            "basic" => Some(Challenge::Basic),
            "bearer" => Some(Challenge::Bearer {
                realm: parameter("realm").parse().ok()?,
                service: parameter("service"),
                scope: parameter("scope"),
            }),
            _ => None,
        }
    })
}

impl Upstream {
    /// If the login does not help, the client gets the challenge. A public chart needs no login, and Argo CD may have its own.
    pub(super) async fn pull(&self, request: Outgoing, otherwise: Option<HeaderValue>) -> Result<Answer> {
        let repository = repository_of(&request.url);
        let earlier = locked(&self.grants).get(&repository).and_then(Grant::header);
        let first = self.exchange(request.clone().authorized(earlier.or(otherwise))).await?;
        let Some(challenge) = challenge_of(&first).filter(|_| first.status() == StatusCode::UNAUTHORIZED) else {
            return Ok(first.into());
        };
        locked(&self.grants).remove(&repository);
        let login = match self.logins.of(&request.url).await {
            Ok(Some(login)) => login,
            Ok(None) => return Ok(first.into()),
            Err(error) => return Ok(Answer { response: first, denial: Some(error.to_string()) }),
        };
        let unmet = match self.meet(challenge, &request.url, &login).await? {
            Ok(grant) => {
                let second = self.exchange(request.authorized(grant.header())).await?;
                if !is_refusal(&second) {
                    locked(&self.grants).insert(repository, grant);
                    return Ok(second.into());
                }
                format!("was refused by the registry ({}). Check the name, and that this login may read it", second.status())
            }
            Err(unmet) => unmet,
        };
        Ok(Answer { response: first, denial: Some(format!("the login from {} {unmet}", login.source)) })
    }

    async fn meet(&self, challenge: Challenge, registry: &Url, login: &Login) -> Result<Result<Grant, Unmet>> {
        let (mut realm, service, scope) = match (challenge, login.secret.clone()) {
            (_, Secret::RegistryToken(token)) => return Ok(Ok(Grant::Bearer(token))),
            (Challenge::Basic, Secret::Password { user, password }) => return Ok(Ok(Grant::Basic { user, password })),
            (Challenge::Basic, _) => return Ok(Err("is a token, and the registry takes only a password. Log in again".into())),
            (Challenge::Bearer { realm, service, scope }, _) => (realm, service, scope),
        };
        let origin = realm.origin().ascii_serialization();
        if !["https", registry.scheme()].contains(&realm.scheme()) {
            return Ok(Err(format!("was held back from the token service {origin}. Have the registry name one with HTTPS")));
        }
        let request = match login.secret.clone() {
            Secret::Password { user, password } => {
                let scopes = scope.split_whitespace().map(|scope| ("scope", scope));
                realm
                    .query_pairs_mut()
                    .extend_pairs(scopes.chain((!service.is_empty()).then_some(("service", service.as_str()))));
                Outgoing::get(realm).authorized(Grant::Basic { user, password }.header())
            }
            Secret::IdentityToken(token) | Secret::RegistryToken(token) => trade(realm, &service, &scope, &token),
        };
        let response = self.exchange(request).await?;
        let (status, answer) = (response.status(), serde_json::from_slice::<Value>(response.body()).unwrap_or_default());
        match [answer.text("/access_token"), answer.text("/token")].into_iter().find(|token| !token.is_empty()) {
            Some(token) if status.is_success() => Ok(Ok(Grant::Bearer(token.into()))),
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(Error::action(format!("reach the token service {origin}"), format!("it answered {status}")))
            }
            _ => Ok(Err(format!(
                "got no token from {origin} ({status}). Log in again with `helm registry login` or `docker login`"
            ))),
        }
    }
}

/// OAuth 2's request for an access token.
fn trade(realm: Url, service: &str, scope: &str, identity_token: &str) -> Outgoing {
    let fields =
        [("grant_type", "refresh_token"), ("refresh_token", identity_token), ("client_id", "syncproof"), ("service", service)];
    let scope = (!scope.is_empty()).then_some(("scope", scope));
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).extend_pairs(scope).finish();
    let mut request = Outgoing { method: Method::POST, body: form.into(), ..Outgoing::get(realm) };
    request.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    request
}
