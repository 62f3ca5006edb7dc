//! A certificate authority that lives for one scenario.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use rustls::crypto::CryptoProvider;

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

    /// A server certificate for a host name or address.
    pub fn issue(&self, host: &str) -> Result<(rcgen::Certificate, KeyPair)> {
        let issue = || {
            let key = KeyPair::generate()?;
            let mut params = CertificateParams::new([host.to_owned()])?;
            params.use_authority_key_identifier_extension = true;
            Ok::<_, rcgen::Error>((params.signed_by(&key, &self.0)?, key))
        };
        issue().attempt(format!("issue a certificate for {host}"))
    }
}
