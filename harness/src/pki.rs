//! A certificate authority that lives for one scenario.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use rustls::crypto::CryptoProvider;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::error::{Attempt, Result};

/// The process's TLS provider. Calling this installs it, which HTTP clients need done first.
pub fn crypto() -> Arc<CryptoProvider> {
    // ring is deprecated for lacking post-quantum key exchange; the alternative needs CMake to build.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    // It fails only if one is installed already.
    let _ = provider.clone().install_default();
    Arc::new(provider)
}

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "syncproof");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        KeyPair::generate()
            .and_then(|key| CertifiedIssuer::self_signed(params, key))
            .map(Self)
            .attempt("make a certificate authority")
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn key_pem(&self) -> String {
        self.0.key().serialize_pem()
    }

    /// A server certificate for a host name or address.
    pub fn issue(&self, host: &str) -> Result<(rcgen::Certificate, KeyPair)> {
        self.issue_for(vec![host.into()])
    }

    pub fn issue_for(&self, hosts: Vec<String>) -> Result<(rcgen::Certificate, KeyPair)> {
        let action = format!("issue a certificate for {}", hosts.join(", "));
        let issue = || {
            let key = KeyPair::generate()?;
            let mut params = CertificateParams::new(hosts)?;
            params.use_authority_key_identifier_extension = true;
            Ok::<_, rcgen::Error>((params.signed_by(&key, &self.0)?, key))
        };
        issue().attempt(action)
    }

    /// What a TLS server presents as that host.
    pub fn identity(&self, host: &str) -> Result<Arc<CertifiedKey>> {
        let (certificate, key) = self.issue(host)?;
        CertifiedKey::from_der(vec![certificate.der().clone()], key.into(), &crypto()).map(Arc::new).attempt("set up TLS")
    }
}

/// Shakes hands as a server.
pub async fn accept<S: AsyncRead + AsyncWrite + Unpin>(stream: S, identity: Arc<CertifiedKey>) -> Result<TlsStream<S>> {
    let builder = rustls::ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
    let config =
        builder.attempt("set up TLS")?.with_no_client_auth().with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    TlsAcceptor::from(Arc::new(config)).accept(stream).await.attempt("shake hands")
}
