//! Logins, authorities and proxies, against a company's network on loopback.

#[path = "../../../tests/product/private_site.rs"]
mod site;

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::*;
use crate::files;
use crate::sources::Repository;
use site::{ACCESS_TOKEN, BLOBS, IDENTITY_TOKEN, PASSWORD, REGISTRY, Reply, Seen, Site, TOKENS, basic, content, status};

const MANIFEST: &str = "https://registry.corp.invalid/v2/team/shop/manifests/1.0.0";
const HELM: &str = "helm/registry/config.json";
const DOCKER: &str = ".docker/config.json";

struct User {
    site: Arc<Site>,
    home: tempfile::TempDir,
    environment: Environment,
}

impl User {
    fn at(hosts: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let (site, home) = (Site::start(hosts), tempfile::tempdir().unwrap());
        let place = home.path().display().to_string();
        files::write(&home.path().join("ca.pem"), site.authority.pem()).unwrap();
        let variables = [
            ("HOME", place.clone()),
            ("XDG_CONFIG_HOME", place.clone()),
            ("PATH", format!("{place}:/usr/bin:/bin")),
            ("SSL_CERT_FILE", format!("{place}/ca.pem")),
            ("SSL_CERT_DIR", "/nonexistent".into()),
            ("https_proxy", site.proxy_url()),
            ("HTTP_PROXY", site.proxy_url()),
        ];
        Self { site, home, environment: Environment(variables.map(|(name, value)| (name.into(), value)).into()) }
    }

    fn of_registry() -> Self {
        Self::at(site::registry(b"layer".into()))
    }

    fn write(&self, name: &str, contents: impl ToString) -> String {
        let path = self.home.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        files::write(&path, contents.to_string()).unwrap();
        path.display().to_string()
    }

    fn set(&mut self, name: &str, value: &str) {
        self.environment.0.insert(name.into(), value.into());
    }

    fn upstream(&self) -> Upstream {
        Upstream::new(self.environment.clone())
    }

    async fn get(&self, url: &str) -> String {
        get(&self.upstream(), url).await
    }

    fn logins_at(&self, host: &str) -> Vec<String> {
        self.site.requests_to(host).into_iter().map(|request| request.authorization).collect()
    }
}

/// The status, and the denial or the error. None may hold a secret.
async fn get(upstream: &Upstream, url: &str) -> String {
    let words = match upstream.send(Outgoing::get(url.parse().unwrap())).await {
        Ok(Answer { response, denial }) => format!("{} {}", response.status().as_u16(), denial.unwrap_or_default()),
        Err(error) => error.to_string(),
    };
    assert!(!words.contains("planted"), "{words}");
    words.trim_end().into()
}

#[track_caller]
fn assert_says(words: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| words.contains(phrase)), "{words}");
}

fn logged_in(host: &str, password: &str) -> Value {
    json!({"auths": {host: {"auth": basic("me", password).trim_start_matches("Basic ")}}})
}

fn challenging(challenge: &'static str) -> impl Fn(&Seen) -> Reply {
    move |request| match request.authorization == basic("me", PASSWORD) {
        true => status(200),
        false => Reply(401, vec![("www-authenticate", challenge.into())], Vec::new()),
    }
}

#[tokio::test]
async fn a_login_goes_to_the_token_service_once_and_to_no_other_host() {
    let user = User::of_registry();
    user.write(HELM, logged_in(REGISTRY, PASSWORD));
    let upstream = user.upstream();
    assert_eq!(get(&upstream, MANIFEST).await, "200");
    assert_eq!(get(&upstream, &MANIFEST.replace("manifests/1.0.0", "blobs/sha256:0")).await, "307");
    assert_eq!(get(&upstream, &format!("https://{BLOBS}/v2/sha256:0")).await, "404");
    assert_eq!(get(&upstream, &format!("https://{REGISTRY}/team/gitops/info/refs")).await, "401");
    let token = format!("Bearer {ACCESS_TOKEN}");
    assert_eq!(user.logins_at(REGISTRY), ["", token.as_str(), token.as_str(), ""]);
    assert_eq!((user.logins_at(TOKENS), user.logins_at(BLOBS)), (vec![basic("me", PASSWORD)], vec![String::new()]));
    assert!(user.site.requests_to(TOKENS)[0].url.ends_with("?scope=repository%3Ateam%2Fshop%3Apull&service=corp"));
}

#[tokio::test]
async fn a_push_and_a_request_with_its_own_login_get_none_of_the_users() {
    let user = User::of_registry();
    user.write(HELM, logged_in(REGISTRY, PASSWORD));
    let request = Outgoing::get(MANIFEST.parse().unwrap());
    for request in [Outgoing { method: Method::PUT, ..request.clone() }, request.authorized("Bearer own".parse().ok())] {
        assert_eq!(user.upstream().send(request).await.unwrap().response.status(), 401);
    }
    assert_eq!(user.logins_at(REGISTRY), ["", "Bearer own"]);
    assert!(user.logins_at(TOKENS).is_empty());
}

#[tokio::test]
async fn each_form_of_a_stored_login_works_and_helms_file_outranks_dockers() {
    let mut user = User::of_registry();
    assert_eq!(user.get(MANIFEST).await, "401");
    let forms = [
        json!({"identitytoken": IDENTITY_TOKEN, "auth": "bWU6"}),
        json!({"registrytoken": ACCESS_TOKEN}),
        json!({"username": "me", "password": PASSWORD}),
    ];
    for form in forms {
        user.write(DOCKER, json!({"auths": {format!("https://{REGISTRY}/v1/"): form}}));
        assert_eq!(user.get(MANIFEST).await, "200");
    }
    let traded = &user.site.requests_to(TOKENS)[0];
    assert!(traded.method == "POST" && traded.body.starts_with("grant_type=refresh_token") && traded.authorization.is_empty());
    let other = user.write("other/config.json", logged_in(REGISTRY, "stale"));
    user.set("DOCKER_CONFIG", other.trim_end_matches("/config.json"));
    assert_says(&user.get(MANIFEST).await, &["401 the login from", &other, "no token from https://tokens.", "Log in again"]);
    user.write(HELM, logged_in(REGISTRY, PASSWORD));
    assert_eq!(user.get(MANIFEST).await, "200");
    assert_says(&user.get(&MANIFEST.replace("shop", "till")).await, &["401 the login", "refused by the registry (403"]);
    user.write(HELM, "{planted");
    assert_says(&user.get(MANIFEST).await, &["401", "config.json is not JSON"]);
}

#[tokio::test]
async fn docker_hub_has_one_login_under_all_its_names() {
    let user = User::of_registry();
    let hub = |host: &str| MANIFEST.replace(REGISTRY, host);
    for stored in ["https://index.docker.io/v1/", "docker.io", "registry-1.docker.io"] {
        user.write(DOCKER, logged_in(stored, PASSWORD));
        assert_eq!([user.get(&hub("registry-1.docker.io")).await, user.get(&hub("index.docker.io")).await], ["200", "200"]);
    }
    assert_eq!(user.get(MANIFEST).await, "401");
    let script = format!(r#"[ "$(cat)" = https://index.docker.io/v1/ ] && echo '{{"Username": "me", "Secret": "{PASSWORD}"}}'"#);
    site::install_helper(user.home.path(), "desktop", &script);
    user.write(DOCKER, json!({"credsStore": "desktop"}));
    assert_eq!(user.get(&hub("registry-1.docker.io")).await, "200");
}

#[tokio::test]
async fn a_hosts_helper_outranks_the_store_and_one_with_no_login_gives_way_to_dockers_file() {
    let user = User::of_registry();
    let script = format!(r#"echo "$1 $(cat)" >>"$0.log"; echo '{{"Username": "<token>", "Secret": "{IDENTITY_TOKEN}"}}'"#);
    site::install_helper(user.home.path(), "cloud", &script);
    site::install_helper(user.home.path(), "empty", "echo credentials not found in native keychain; exit 1");
    user.write(HELM, json!({"credsStore": "empty"}));
    assert_eq!(user.get(MANIFEST).await, "401");
    user.write(DOCKER, json!({"credsStore": "absent", "credHelpers": {REGISTRY: "cloud"}}));
    let upstream = user.upstream();
    assert_eq!([get(&upstream, MANIFEST).await, get(&upstream, &format!("https://{REGISTRY}/v2/")).await], ["200", "200"]);
    let calls = std::fs::read_to_string(user.home.path().join("docker-credential-cloud.log")).unwrap();
    assert_eq!(calls, format!("get {REGISTRY}\n"));
}

#[tokio::test]
async fn a_helper_that_fails_is_named_and_not_quoted_and_the_client_gets_the_challenge() {
    let user = User::of_registry();
    site::install_helper(user.home.path(), "angry", "echo planted; echo planted >&2; exit 3");
    site::install_helper(user.home.path(), "garbled", "echo planted");
    site::install_helper(user.home.path(), "stuck", "exec sleep 600");
    let faults =
        [("angry", "exit status: 3"), ("garbled", "JSON"), ("absent", "cannot be started"), ("stuck", "no answer in 1 s")];
    for (name, fault) in faults {
        user.write(DOCKER, json!({"credsStore": name}));
        let mut upstream = user.upstream();
        if name == "stuck" {
            upstream.logins.patience = Duration::from_secs(1);
        }
        assert_says(&get(&upstream, MANIFEST).await, &[&format!("401 the credential helper docker-credential-{name}"), fault]);
    }
}

#[tokio::test]
async fn a_login_goes_over_plain_http_only_to_loopback_or_by_the_users_choice() {
    let (user, plain) = (User::at(challenging("Basic realm=\"corp\"")), MANIFEST.replace("https", "http"));
    user.write(HELM, logged_in(REGISTRY, PASSWORD));
    assert_eq!([user.get(MANIFEST).await, user.get(&plain).await], ["200", "401"]);
    user.write(HELM, logged_in(&format!("http://{REGISTRY}"), PASSWORD));
    assert_eq!(user.get(&plain).await, "200");
    // The proxy refuses loopback, so this also shows that it is not asked.
    user.write(HELM, logged_in(&user.site.address, PASSWORD));
    assert_eq!(user.get(&plain.replace(REGISTRY, &user.site.address)).await, "200");

    let user = User::at(challenging("Bearer realm=\"http://tokens.corp.invalid/token\""));
    user.write(HELM, logged_in(REGISTRY, PASSWORD));
    assert_says(&user.get(MANIFEST).await, &["401", "held back from the token service http://tokens"]);
    assert!(user.logins_at(TOKENS).is_empty());
}

#[tokio::test]
async fn a_token_service_is_not_followed_elsewhere_and_its_outage_is_no_denial() {
    for (code, words) in [(302, "401 the login from"), (503, "cannot reach the token service https://tokens.corp.invalid")] {
        let registry = site::registry(Vec::new());
        let user = User::at(move |request| match request.url.contains(TOKENS) {
            true => Reply(code, vec![("location", format!("https://{BLOBS}/token"))], Vec::new()),
            false => registry(request),
        });
        user.write(HELM, logged_in(REGISTRY, PASSWORD));
        assert_says(&user.get(MANIFEST).await, &[words]);
        assert!(user.logins_at(BLOBS).is_empty());
    }
}

#[tokio::test]
async fn an_untrusted_certificate_and_a_proxy_that_refuses_name_the_way_out() {
    let mut user = User::at(|_| status(200));
    let (secure, plain) = ("https://charts.corp.invalid/", "http://charts.corp.invalid/");
    assert_eq!([user.get(secure).await, user.get(plain).await], ["200", "200"]);
    assert_says(&user.get("https://blocked.corp.invalid/").await, &["cannot reach https://blocked", "refused this host"]);
    let stranger = user.write("stranger.pem", crate::pki::Authority::new().unwrap().pem());
    user.set("SSL_CERT_FILE", &stranger);
    assert_says(&user.get(secure).await, &["cannot reach https://charts.corp.invalid", "not trusted here", "SSL_CERT_FILE"]);
    let home = user.home.path().display().to_string();
    user.set("SSL_CERT_DIR", &home);
    assert_eq!(user.get(secure).await, "200");
    let wrong = format!("http://staff:planted-wrong@{}", user.site.address);
    ["HTTPS_PROXY", "HTTP_PROXY"].iter().for_each(|name| user.set(name, &wrong));
    for url in [secure, plain] {
        assert_says(&user.get(url).await, &["cannot reach", "The proxy wants a login"]);
    }
}

#[tokio::test]
async fn a_repositorys_login_reaches_its_packages_and_another_host_only_if_all_may_have_it() {
    let packages =
        ["https://charts.corp.invalid/files/a.tgz", "https://blobs.corp.invalid/b.tgz", "http://blobs.corp.invalid/c.tgz"];
    let user = User::at(move |request| match request.authorization == basic("me", PASSWORD) {
        true => content(json!({"apiVersion": "v1", "entries": {"shop": [{"version": 1.5, "urls": packages}]}}).to_string()),
        false => status(401),
    });
    let others = ["https://charts.corp.invalid/teammate/x", "http://charts.corp.invalid/team/x", "https://blobs.corp.invalid/x"];
    let (url, index) = ("https://charts.corp.invalid/team", "https://charts.corp.invalid/team/index.yaml");
    let add = |password: &str, to_all: bool| {
        let entry = json!({"name": "team", "url": url, "username": "me", "password": password, "pass_credentials_all": to_all});
        user.write("helm/repositories.yaml", json!({"repositories": [entry]}));
    };
    for (to_all, elsewhere) in [(false, "401"), (true, "200")] {
        add(PASSWORD, to_all);
        let (upstream, mut statuses) = (user.upstream(), Vec::new());
        for url in [index].into_iter().chain(packages).chain(others) {
            statuses.push(get(&upstream, url).await);
        }
        assert_eq!(statuses, ["200", "200", elsewhere, "401", "401", "401", "401"]);
    }
    add("stale", false);
    assert_says(&user.get(index).await, &["401 the login of the Helm repository `team` was refused", "helm repo add"]);
}

#[tokio::test]
async fn a_repositorys_tls_settings_hold_for_it_alone() {
    let mut user = User::at(|request| status(if request.has_client_certificate { 200 } else { 403 }));
    let (authority, (certificate, key)) = (user.environment.get("SSL_CERT_FILE").unwrap().to_owned(), user.site.issue("me"));
    let stranger = user.write("stranger.pem", crate::pki::Authority::new().unwrap().pem());
    user.set("SSL_CERT_FILE", &stranger);
    let (certificate, key) = (user.write("me.pem", certificate.pem()), user.write("me.key", key.serialize_pem()));
    let settings = [
        (json!({"caFile": authority}), "403"),
        (json!({"insecure_skip_tls_verify": true}), "403"),
        (json!({"caFile": authority, "certFile": certificate, "keyFile": key}), "200"),
        (json!({"caFile": "/nonexistent.pem"}), "cannot reach https://charts.corp.invalid: cannot read /nonexistent.pem"),
        (json!({"certFile": certificate, "keyFile": certificate}), "certFile and keyFile of the Helm repository `team`"),
    ];
    for (mut entry, words) in settings {
        (entry["name"], entry["url"]) = ("team".into(), "https://charts.corp.invalid/team".into());
        user.write("helm/repositories.yaml", json!({"repositories": [entry]}));
        assert_says(&user.get("https://charts.corp.invalid/team/a.tgz").await, &[words]);
        assert_says(&user.get(&format!("https://{BLOBS}/a.tgz")).await, &["not trusted here"]);
    }
}

#[tokio::test]
async fn an_image_is_read_with_a_password_or_an_identity_token_which_the_blob_store_never_sees() {
    let (user, image) = (User::of_registry(), format!("{REGISTRY}/team/shop:1.0.0").parse().unwrap());
    let read = async || {
        let origin = ImageOrigin::through(&user.upstream(), &image).await?;
        origin.manifest(&["application/vnd.oci.image.manifest.v1+json"]).await?;
        origin.blob(&format!("sha256:{}", crate::digest::sha256("layer"))).await
    };
    assert_says(&read().await.unwrap_err().to_string(), &[&format!("docker login {REGISTRY}")]);
    for config in [logged_in(REGISTRY, PASSWORD), json!({"auths": {REGISTRY: {"identitytoken": IDENTITY_TOKEN}}})] {
        user.write(DOCKER, config);
        assert_eq!(read().await.unwrap(), b"layer");
    }
    assert_eq!(user.logins_at(BLOBS), ["", ""]);
    user.write(DOCKER, json!({"credsStore": "absent"}));
    assert_says(&read().await.unwrap_err().to_string(), &["docker-credential-absent"]);
}

#[tokio::test]
async fn the_client_for_the_mirror_leaves_the_proxy_out_on_loopback() {
    let user = User::at(|_| content("{}"));
    let settings = user.environment.registry_settings().unwrap();
    let client = oci_client::Client::new(oci_client::client::ClientConfig {
        protocol: oci_client::client::ClientProtocol::Http,
        ..settings
    });
    let image = format!("{}/shop:1", user.site.address).parse().unwrap();
    let (manifest, _) = client.pull_manifest_raw(&image, &oci_client::secrets::RegistryAuth::Anonymous, &["*/*"]).await.unwrap();
    assert_eq!(manifest, "{}");
}

#[tokio::test]
async fn git_is_mirrored_through_the_proxy_and_under_the_authority() {
    // An empty repository, in Git's dumb protocol.
    let mut user = User::at(|request| content(if request.url.ends_with("/HEAD") { "ref: refs/heads/main\n" } else { "" }));
    let mirror = async |user: &User, scheme: &str| {
        let (url, folder) = (format!("{scheme}://git.corp.invalid/gitops"), user.home.path().join(crate::digest::token()));
        Repository::mirror(&url, folder, &user.environment).await.map(drop).map_err(|error| error.to_string())
    };
    assert_eq!([mirror(&user, "https").await, mirror(&user, "http").await], [Ok(()), Ok(())]);
    let stranger = user.write("stranger.pem", crate::pki::Authority::new().unwrap().pem());
    user.set("SSL_CERT_FILE", &stranger);
    assert_says(&mirror(&user, "https").await.unwrap_err(), &["not trusted here"]);
    let anonymous = format!("http://{}", user.site.address);
    user.set("HTTPS_PROXY", &anonymous);
    assert_says(&mirror(&user, "https").await.unwrap_err(), &["The proxy wants a login"]);
}
