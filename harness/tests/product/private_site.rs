//! A company's network on loopback: a proxy that wants a login, and behind it hosts under a private authority.
//!
//! The hosts' names resolve nowhere, so a request that skips the proxy fails. The library's own tests use this file too.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::server::WebPkiClientVerifier;
use serde_json::json;

pub const REGISTRY: &str = "registry.corp.invalid";
pub const TOKENS: &str = "tokens.corp.invalid";
pub const BLOBS: &str = "blobs.corp.invalid";
pub const PASSWORD: &str = "planted-password";
pub const IDENTITY_TOKEN: &str = "planted-identity";
pub const ACCESS_TOKEN: &str = "planted-access";
/// Has a character that a URL must encode.
pub const PROXY_PASSWORD: &str = "planted@gate";

#[derive(Clone, Default)]
pub struct Seen {
    pub method: String,
    pub url: String,
    pub authorization: String,
    pub body: String,
    #[allow(dead_code, reason = "only the unit tests that share this file read it")]
    pub has_client_certificate: bool,
    proxy_authorization: String,
}

pub struct Reply(pub u16, pub Vec<(&'static str, String)>, pub Vec<u8>);

type Hosts = dyn Fn(&Seen) -> Reply + Send + Sync;

pub struct Site {
    pub address: String,
    pub authority: CertifiedIssuer<'static, KeyPair>,
    pub seen: Mutex<Vec<Seen>>,
    hosts: Box<Hosts>,
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

pub fn status(code: u16) -> Reply {
    Reply(code, Vec::new(), Vec::new())
}

pub fn content(body: impl Into<Vec<u8>>) -> Reply {
    Reply(200, Vec::new(), body.into())
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes)))
}

/// A registry with `package` as `team/shop:1.0.0`, whose tokens and blobs come from two other hosts.
pub fn registry(package: Vec<u8>) -> impl Fn(&Seen) -> Reply + Send + Sync {
    const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
    let config = json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0"}).to_string().into_bytes();
    let describe = |kind: &str, bytes: &[u8]| json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest(bytes), "size": bytes.len()});
    let (about, layer) = (describe("config.v1+json", &config), describe("chart.content.v1.tar+gzip", &package));
    let manifest =
        json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": about, "layers": [layer]}).to_string().into_bytes();
    move |request| {
        let url = url::Url::parse(&request.url).unwrap();
        let last = url.path().rsplit('/').next().unwrap();
        let is_known =
            request.authorization == basic("me", PASSWORD) || request.body.contains(&format!("token={IDENTITY_TOKEN}"));
        match url.host_str().unwrap() {
            TOKENS if is_known => content(json!({"access_token": ACCESS_TOKEN}).to_string()),
            TOKENS if request.authorization.is_empty() && request.method == "GET" => content(r#"{"token": "anonymous"}"#),
            TOKENS => status(401),
            BLOBS => {
                [&config, &package].into_iter().find(|blob| digest(blob) == last).map_or(status(404), |blob| content(&blob[..]))
            }
            _ if request.authorization != format!("Bearer {ACCESS_TOKEN}") => {
                let challenge =
                    format!(r#"Bearer realm="https://{TOKENS}/token",service="corp",scope="repository:team/shop:pull""#);
                Reply(401, vec![("www-authenticate", challenge)], Vec::new())
            }
            _ if url.path().contains("/blobs/") => Reply(307, vec![("location", format!("https://{BLOBS}/{last}"))], Vec::new()),
            _ if last == "list" => content(r#"{"name": "team/shop", "tags": ["1.0.0"]}"#),
            _ if url.path().starts_with("/v2/team/shop/manifests/") => Reply(
                200,
                vec![("content-type", MANIFEST.into()), ("docker-content-digest", digest(&manifest))],
                manifest.clone(),
            ),
            _ => status(if url.path() == "/v2/" { 200 } else { 403 }),
        }
    }
}

/// Writes `docker-credential-NAME`. A shell does it, since a file that this process had open may not be started.
pub fn install_helper(folder: &Path, name: &str, script: &str) {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#]);
    assert!(shell.arg(folder.join(format!("docker-credential-{name}"))).arg(script).status().unwrap().success());
}

fn receive(stream: &mut impl Read) -> io::Result<Seen> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |wanted: &str| {
        let found = head.iter().filter_map(|line| line.split_once(": ")).find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.map(|(_, value)| value.to_owned()).unwrap_or_default()
    };
    let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').map(String::from);
    let mut body = String::new();
    reader.take(header("content-length").parse().unwrap_or(0)).read_to_string(&mut body)?;
    Ok(Seen {
        method: words.next().unwrap_or_default(),
        url: words.next().unwrap_or_default(),
        authorization: header("authorization"),
        proxy_authorization: header("proxy-authorization"),
        body,
        has_client_certificate: false,
    })
}

fn send(stream: &mut impl Write, request: &Seen, Reply(status, headers, body): Reply) -> io::Result<()> {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let status = http::StatusCode::from_u16(status).unwrap();
    write!(stream, "HTTP/1.1 {status}\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n", body.len())?;
    stream.write_all(if request.method == "HEAD" { &[] } else { &body })?;
    stream.flush()
}

impl Site {
    /// Its address also takes plain HTTP as a host on loopback. The proxy refuses a host whose name begins with `blocked`.
    pub fn start(hosts: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Arc<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "corp");
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let site = Arc::new(Self { address, authority, seen: Mutex::default(), hosts: Box::new(hosts) });
        let serving = site.clone();
        std::thread::spawn(move || {
            for (stream, site) in listener.incoming().flatten().zip(std::iter::repeat(serving)) {
                std::thread::spawn(move || site.connection(stream));
            }
        });
        site
    }

    pub fn proxy_url(&self) -> String {
        format!("http://staff:{}@{}", PROXY_PASSWORD.replace('@', "%40"), self.address)
    }

    pub fn issue(&self, host: &str) -> (rcgen::Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &self.authority).unwrap(), key)
    }

    pub fn requests_to(&self, host: &str) -> Vec<Seen> {
        self.seen.lock().unwrap().iter().filter(|request| request.url.contains(&format!("//{host}/"))).cloned().collect()
    }

    fn answer(&self, stream: &mut impl Write, request: Seen) -> io::Result<()> {
        self.seen.lock().unwrap().push(request.clone());
        send(stream, &request, (self.hosts)(&request))
    }

    fn connection(&self, mut stream: TcpStream) -> io::Result<()> {
        let outer = receive(&mut stream)?;
        if outer.url.starts_with('/') {
            return self.answer(&mut stream, Seen { url: format!("http://{}{}", self.address, outer.url), ..outer });
        } else if outer.proxy_authorization != basic("staff", PROXY_PASSWORD) {
            return send(
                &mut stream,
                &outer,
                Reply(407, vec![("proxy-authenticate", "Basic realm=\"corp\"".into())], Vec::new()),
            );
        } else if outer.url.starts_with("blocked") || outer.url.contains("//127.") {
            return send(&mut stream, &outer, status(403));
        } else if outer.method != "CONNECT" {
            return self.answer(&mut stream, outer);
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let host = outer.url.trim_end_matches(":443");
        let mut tunnel = rustls::StreamOwned::new(rustls::ServerConnection::new(self.tls_as(host).into()).unwrap(), stream);
        let inner = receive(&mut tunnel)?;
        let has_client_certificate = tunnel.conn.peer_certificates().is_some();
        self.answer(&mut tunnel, Seen { url: format!("https://{host}{}", inner.url), has_client_certificate, ..inner })?;
        tunnel.conn.send_close_notify();
        tunnel.flush()
    }

    fn tls_as(&self, host: &str) -> rustls::ServerConfig {
        // As in the product, which has no other provider.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut roots = rustls::RootCertStore::empty();
        roots.add(self.authority.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).allow_unauthenticated();
        let builder = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let (certificate, key) = self.issue(host);
        builder
            .with_client_cert_verifier(clients.build().unwrap())
            .with_single_cert(vec![certificate.der().clone()], key.into())
            .unwrap()
    }
}
