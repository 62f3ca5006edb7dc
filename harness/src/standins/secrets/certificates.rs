//! The Secret of a Certificate. One authority signs for every issuer.

use std::collections::HashMap;

use super::content::Content;
use crate::error::Result;
use crate::model::secrets::{CERT_MANAGER, CERTIFICATE_NAME, Order, is_cluster_wide};
use crate::model::{Json, Key, Store};
use crate::pki::Authority;

/// The error is why cert-manager would turn it down.
pub fn content(order: Order, objects: &Store) -> Result<Content, String> {
    let (object, spec) = (order.object, &order.object["spec"]);
    let names = ["commonName", "literalSubject", "dnsNames/0", "ipAddresses/0", "uris/0", "emailAddresses/0", "otherNames/0"];
    if let Some(field) = ["secretName", "issuerRef/name"].into_iter().find(|field| spec.text(&format!("/{field}")).is_empty()) {
        return Err(format!("it has no `{}`", field.replace('/', ".")));
    } else if !names.iter().any(|field| spec.has(&format!("/{field}"))) {
        return Err("it has no `commonName`, `dnsNames` or other name to certify".into());
    }
    let kind = spec.at("/issuerRef/kind").as_str().unwrap_or("Issuer");
    let issuer =
        Key::new(CERT_MANAGER, kind, if is_cluster_wide(kind) { "" } else { object.namespace() }, spec.text("/issuerRef/name"));
    // ACME does not tell a client the root.
    let has_root = objects.get(&issuer).is_none_or(|issuer| !issuer.has("/spec/acme"));
    let has_format = |name: &str| spec.list("/additionalOutputFormats").iter().any(|format| format["type"] == name);
    let (jks, pkcs12) = (spec.is_true("/keystores/jks/create"), spec.is_true("/keystores/pkcs12/create"));
    let keys = [
        ("tls.crt", true),
        ("tls.key", true),
        ("ca.crt", has_root),
        ("tls-combined.pem", has_format("CombinedPEM")),
        ("key.der", has_format("DER")),
        ("keystore.jks", jks),
        ("truststore.jks", jks && has_root),
        ("keystore.p12", pkcs12),
        ("truststore.p12", pkcs12 && has_root),
    ];
    let mut content = Content::described_by(&spec["secretTemplate"]);
    content.add(keys.into_iter().filter_map(|(key, is_written)| is_written.then_some(key)));
    content.annotations.insert(CERTIFICATE_NAME.into(), object.name().into());
    Ok(Content {
        kind: Some("kubernetes.io/tls".into()),
        hosts: spec.texts("/dnsNames").chain(spec.texts("/ipAddresses")).map(Into::into).collect(),
        is_authority: spec.is_true("/isCA"),
        ..content
    })
}

#[derive(Clone)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

pub struct Certificates {
    authority: Authority,
    /// By Secret and hosts, so that writing a Secret again changes nothing.
    issued: HashMap<(Key, Vec<String>), Pair>,
}

impl Certificates {
    pub fn new() -> Result<Self> {
        Ok(Self { authority: Authority::new()?, issued: HashMap::new() })
    }

    pub fn root(&self) -> String {
        self.authority.pem()
    }

    /// A Certificate for an authority gets ours, so that what its issuer signs leads back to it.
    pub fn pair(&mut self, secret: &Key, content: &Content) -> Result<Pair> {
        let id = (secret.clone(), content.hosts.clone());
        if content.is_authority {
            return Ok(Pair { certificate: self.root(), key: self.authority.key_pem() });
        } else if let Some(known) = self.issued.get(&id) {
            return Ok(known.clone());
        }
        let (certificate, key) = self.authority.issue_for(content.hosts.clone())?;
        Ok(self.issued.entry(id).or_insert(Pair { certificate: certificate.pem(), key: key.serialize_pem() }).clone())
    }
}
