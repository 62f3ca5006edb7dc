//! The way out of this machine: the user's proxy and certificate authorities, read alike for every client.

use std::{collections::BTreeMap, path::Path, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig};
use reqwest::{ClientBuilder, NoProxy, Proxy};
use rustls::pki_types::CertificateDer;
use rustls_native_certs::load_certs_from_paths;
use url::{Host, Url};

use crate::error::{Attempt, Error, Result};

const CONNECTING: Duration = Duration::from_secs(10);
/// As in Go, and so in Helm and Docker. reqwest would send these to the proxy too.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";
/// Go and OpenSSL go on trusting the system when `SSL_CERT_FILE` alone is set. rustls would not.
const SYSTEM_FILE: &str = "/etc/ssl/cert.pem";
const SYSTEM_FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/// What rustls, hyper, Go and curl say of an obstacle, with the way round it.
const ADVICE: [(&[&str], &str); 4] = [
    (
        &["not valid for name", "certificate is valid for", "certificate expired", "certificate has expired"],
        "The host's certificate is out of date, or is for another name; check the URL and this machine's clock",
    ),
    (
        &["invalid peer certificate", "x509: ", "certificate verif", "SSL certificate"],
        "The host's certificate is not trusted here; name its authority's PEM file in SSL_CERT_FILE, or add that to the system's store",
    ),
    (
        &["proxy authorization required", "Proxy Authentication Required", "response 407", "error: 407", "code 407"],
        "The proxy wants a login, or refused the one given; put USER:PASSWORD@ before the host in HTTPS_PROXY and HTTP_PROXY",
    ),
    (
        &["tunnel error", "proxyconnect", "CONNECT tunnel failed", "resolve proxy"],
        "The proxy cannot be reached, or refused this host; check HTTPS_PROXY, or name the host in NO_PROXY",
    ),
];

/// Every HTTP client that may leave this machine starts here. Pass its errors through [`advised`].
pub fn client() -> Result<ClientBuilder> {
    Environment::of_user().client()
}

/// Adds the way out to an error that a certificate or a proxy caused, in our client or in a program.
pub fn advised(mut error: Error) -> Error {
    if let Error::Action { cause: words, .. } | Error::Command { output: words, .. } = &mut error
        && let Some((_, advice)) = ADVICE.iter().find(|(marks, _)| marks.iter().any(|mark| words.contains(mark)))
        && !words.contains(advice)
    {
        *words = format!("{}. {advice}", words.trim_end_matches('.'));
    }
    error
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The user's variables. An empty one counts as unset.
#[derive(Clone)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    pub fn of_user() -> Self {
        Self(std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn in_either_case(&self, name: &str) -> Option<&str> {
        self.get(name).or_else(|| self.get(&name.to_lowercase()))
    }

    /// An error does not quote the value, which may hold a login.
    fn proxy(&self, variable: &str) -> Result<Option<Url>> {
        let chosen = [variable, "ALL_PROXY"].into_iter().find_map(|name| Some((name, self.in_either_case(name)?)));
        let Some((name, written)) = chosen else { return Ok(None) };
        match Url::parse(&if written.contains("://") { written.into() } else { format!("http://{written}") }) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(Some(url)),
            _ => Err(Error::input(format!(
                "{name} names no HTTP proxy; set {variable} to http://HOST:PORT, and percent-encode a login in it"
            ))),
        }
    }

    /// `NO_PROXY` with loopback, and with Go's spellings in a form that reqwest and curl know.
    fn unproxied(&self) -> String {
        let entries = self.in_either_case("NO_PROXY").unwrap_or_default().split(',').map(str::trim);
        let plain = entries.filter(|entry| !entry.is_empty()).map(|entry| {
            let host = entry.split_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(entry, |(host, _)| host);
            if host == "*" { "*,0.0.0.0/0,::/0" } else { host.trim_start_matches('*') }
        });
        plain.chain([LOOPBACK]).collect::<Vec<_>>().join(",")
    }

    /// All to trust if `SSL_CERT_FILE` or `SSL_CERT_DIR` is set, and otherwise none. On macOS no verifier reads these itself.
    fn authorities(&self) -> Result<Vec<CertificateDer<'static>>> {
        let (file, folders) = (self.get("SSL_CERT_FILE").map(Path::new), self.get("SSL_CERT_DIR"));
        if file.is_none() && folders.is_none() {
            return Ok(Vec::new());
        }
        let mut found = load_certs_from_paths(file.or(Some(SYSTEM_FILE.as_ref())), None).certs;
        if let Some(file) = file.filter(|_| found.is_empty()) {
            return Err(Error::input(format!("SSL_CERT_FILE names {}, which is no PEM file of certificates", file.display())));
        }
        for folder in folders.map_or(SYSTEM_FOLDERS.to_vec(), |list| list.split(':').collect()) {
            found.extend(load_certs_from_paths(None, Some(folder.as_ref())).certs);
        }
        if folders.is_none() {
            found.extend(load_certs_from_paths(Some(SYSTEM_FILE.as_ref()), None).certs);
        }
        found.sort_by(|one, other| one[..].cmp(&other[..]));
        found.dedup();
        // One certificate that rustls cannot read would otherwise spoil the whole client.
        found.retain(|certificate| rustls::RootCertStore::empty().add(certificate.clone()).is_ok());
        Ok(found)
    }

    pub fn client(&self) -> Result<ClientBuilder> {
        crate::pki::crypto();
        let mut builder = reqwest::Client::builder().user_agent("syncproof").connect_timeout(CONNECTING).no_proxy();
        for proxy in [self.proxy("HTTP_PROXY")?.map(Proxy::http), self.proxy("HTTPS_PROXY")?.map(Proxy::https)] {
            if let Some(proxy) = proxy.transpose().map_err(reqwest::Error::without_url).attempt("use the proxy")? {
                builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&self.unproxied())));
            }
        }
        let trusted: Result<Vec<_>, _> = self.authorities()?.iter().map(|der| reqwest::Certificate::from_der(der)).collect();
        Ok(builder.tls_certs_merge(trusted.attempt("read the certificate authorities")?))
    }

    /// The same for oci-client, which heeds `no_proxy` only beside a proxy that it is given.
    pub fn registry_settings(&self) -> Result<ClientConfig> {
        crate::pki::crypto();
        let certificate = |der: &CertificateDer| Certificate { encoding: CertificateEncoding::Der, data: der.to_vec() };
        Ok(ClientConfig {
            http_proxy: self.proxy("HTTP_PROXY")?.map(Into::into),
            https_proxy: self.proxy("HTTPS_PROXY")?.map(Into::into),
            no_proxy: Some(self.unproxied()),
            extra_root_certificates: self.authorities()?.iter().map(certificate).collect(),
            connect_timeout: Some(CONNECTING),
            ..ClientConfig::default()
        })
    }

    /// The same for Git, whose curl ignores `HTTP_PROXY` in capitals. It speaks SOCKS, so such a proxy is left to it.
    pub fn git_proxies(&self) -> Vec<(String, String)> {
        let proxy = |name: &str| Some((name.to_lowercase(), self.proxy(name).ok()??.into()));
        // curl takes `*` only by itself.
        let unproxied = Some(self.unproxied()).filter(|list| !list.split(',').any(|entry| entry == "*")).unwrap_or("*".into());
        let exceptions = ["no_proxy", "NO_PROXY"].map(|name| (name.into(), unproxied.clone()));
        ["HTTP_PROXY", "HTTPS_PROXY"].into_iter().filter_map(proxy).chain(exceptions).collect()
    }

    /// The authorities as one PEM file, for a program that does not read the variables. Empty if neither is set.
    pub fn authorities_pem(&self) -> Result<String> {
        let block = |der: &CertificateDer| {
            let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
            format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
        };
        Ok(self.authorities()?.iter().map(block).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(pairs: &[(&str, &str)]) -> Environment {
        Environment(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
    }

    #[test]
    fn a_proxy_is_read_in_either_case_and_with_no_scheme_and_a_bad_one_is_not_quoted() {
        let proxy = |pairs: &[(&str, &str)]| environment(pairs).proxy("HTTPS_PROXY").map(|url| url.map(String::from));
        assert_eq!(
            proxy(&[("HTTPS_PROXY", ""), ("https_proxy", "me:pw@gate:3128")]).unwrap().unwrap(),
            "http://me:pw@gate:3128/"
        );
        assert_eq!(proxy(&[("all_proxy", "http://gate")]).unwrap().unwrap(), "http://gate/");
        assert_eq!(proxy(&[("HTTP_PROXY", "http://gate")]).unwrap(), None);
        for bad in ["socks5://me:hunter2@gate", "http://me:hunter2/@gate"] {
            let message = proxy(&[("HTTPS_PROXY", bad)]).unwrap_err().to_string();
            assert!(message.contains("HTTPS_PROXY names no HTTP proxy") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn exceptions_take_gos_spellings_and_always_hold_loopback() {
        let unproxied = environment(&[("no_proxy", "*.corp.example, registry:5000,10.0.0.0/8,fd00::1,")]).unproxied();
        assert_eq!(unproxied, format!(".corp.example,registry,10.0.0.0/8,fd00::1,{LOOPBACK}"));
    }

    #[test]
    fn a_named_authority_is_added_to_the_systems_and_a_file_with_none_is_refused() {
        let (folder, own) = (tempfile::tempdir().unwrap(), crate::pki::Authority::new().unwrap().pem());
        let (file, place) = (folder.path().join("own.pem"), folder.path().to_str().unwrap());
        let named = environment(&[("SSL_CERT_FILE", file.to_str().unwrap())]);
        assert!(named.authorities().unwrap_err().to_string().contains("own.pem, which is no PEM file"));
        crate::files::write(&file, &own).unwrap();
        assert!(named.authorities_pem().unwrap().contains(&own) && named.authorities().unwrap().len() > 1);
        assert!(environment(&[("SSL_CERT_DIR", &format!("/nonexistent:{place}"))]).authorities_pem().unwrap().contains(&own));
        assert_eq!(environment(&[]).authorities_pem().unwrap(), "");
    }
}
