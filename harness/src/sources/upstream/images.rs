//! An image's own registry, for whoever copies the image from there.

use bytes::Bytes;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::{Client, Reference, errors::OciDistributionError, secrets::RegistryAuth};
use url::Url;

use super::registry::{Grant, repository_of};
use super::{Outgoing, Upstream, is_refusal, locked, logins::Secret};
use crate::error::{Attempt, Error, Result, with_causes};
use crate::outward::{Environment, advised, is_loopback};

pub struct ImageOrigin {
    image: Reference,
    client: Client,
    login: RegistryAuth,
    denial: Option<String>,
}

impl ImageOrigin {
    /// With the user's login, proxy and authorities.
    pub async fn of(image: &Reference) -> Result<Self> {
        Self::through(&Upstream::new(Environment::of_user()), image).await
    }

    /// We meet the challenge first. oci-client knows no identity token, and would send a password to any token service.
    pub(super) async fn through(upstream: &Upstream, image: &Reference) -> Result<Self> {
        let (host, version) = (image.resolve_registry(), image.digest().or(image.tag()).unwrap_or("latest"));
        let place = |scheme: &str| {
            let url = format!("{scheme}://{host}/v2/{}/manifests/{version}", image.repository());
            Url::parse(&url).attempt(format!("read the image name {image}"))
        };
        // Like Docker, speak plain HTTP to a registry on loopback.
        let (url, protocol) = match is_loopback(&place("https")?) {
            true => (place("http")?, ClientProtocol::Http),
            false => (place("https")?, ClientProtocol::Https),
        };
        let answer = upstream.pull(Outgoing { method: http::Method::HEAD, ..Outgoing::get(url.clone()) }, None).await?;
        let grant = locked(&upstream.grants).get(&repository_of(&url)).cloned();
        let login = match grant {
            None => RegistryAuth::Anonymous,
            Some(Grant::Basic { user, password }) => RegistryAuth::Basic(user, password),
            Some(Grant::Bearer(token)) => match upstream.logins.of(&url).await.ok().flatten().map(|login| login.secret) {
                // With the password it can renew its token during a long copy.
                Some(Secret::Password { user, password }) => RegistryAuth::Basic(user, password),
                _ => RegistryAuth::Bearer(token),
            },
        };
        let lacks_login =
            || is_refusal(&answer.response).then(|| format!("if it is private, run `docker login {}`", image.registry()));
        let client = Client::try_from(ClientConfig { protocol, ..upstream.environment.registry_settings()? });
        let denial = answer.denial.clone().or_else(lacks_login);
        Ok(Self { image: image.clone(), client: client.attempt("make an HTTP client")?, login, denial })
    }

    /// Its bytes as they are, and their digest.
    pub async fn manifest(&self, media_types: &[&str]) -> Result<(Bytes, String)> {
        self.client.pull_manifest_raw(&self.image, &self.login, media_types).await.map_err(|error| self.failure(error))
    }

    /// Only after [`Self::manifest`], which logs in.
    pub async fn blob(&self, digest: &str) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.client.pull_blob(&self.image, digest, &mut content).await.map_err(|error| self.failure(error))?;
        Ok(content)
    }

    fn failure(&self, error: OciDistributionError) -> Error {
        let cause = match (error, &self.denial) {
            // The signed URL of a blob store is a credential.
            (OciDistributionError::RequestError(error), _) => with_causes(&error.without_url()),
            (error, Some(denial)) => format!("{}; {denial}", with_causes(&error)),
            (error, None) => with_causes(&error),
        };
        advised(Error::action(format!("read {} from its registry", self.image), cause))
    }
}
