//! A private chart, behind a proxy that wants a login, under a private authority, with its token service on another host.

use std::process::Command;
use std::sync::Arc;

use serde_json::json;

use crate::private_site::{
    ACCESS_TOKEN, BLOBS, PASSWORD, PROXY_PASSWORD, REGISTRY, Site, TOKENS, basic, install_helper, registry,
};
use crate::support::{Ran, Sandbox, files_below, finish};

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: from-the-private-chart}\n";

struct Company {
    sandbox: Sandbox,
    site: Arc<Site>,
}

impl Company {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        // The pinned programs do not come through this proxy, so a run without it puts them in the cache.
        sandbox.chart("shop", SETTINGS).run("check shop --steps install --out warm").expect(0, &[]);
        let mut package = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        package.append_dir_all("shop", sandbox.path("shop")).unwrap();
        let site = Site::start(registry(package.into_inner().unwrap().finish().unwrap()));
        sandbox.write("ca.pem", site.authority.pem());
        sandbox.write("docker/config.json", json!({"credHelpers": {REGISTRY: "vault"}}).to_string());
        install_helper(&sandbox.path("docker"), "vault", &format!(r#"echo '{{"Username": "me", "Secret": "{PASSWORD}"}}'"#));
        Self { sandbox, site }
    }

    fn command(&self, line: &str) -> Command {
        let (mut command, path) = (self.sandbox.command(line), |name| self.sandbox.path(name));
        command.env("PATH", format!("{}:{}", path("docker").display(), std::env::var("PATH").unwrap()));
        command.env("DOCKER_CONFIG", path("docker")).env("HELM_CONFIG_HOME", path("helm")).env("HELM_CACHE_HOME", path("helm"));
        command.env("SSL_CERT_FILE", path("ca.pem")).env_remove("NO_PROXY").env_remove("no_proxy").env("RUST_LOG", "trace");
        command.envs(["HTTPS_PROXY", "HTTP_PROXY"].map(|name| (name, self.site.proxy_url())));
        command
    }

    /// Also searches all that it printed and wrote for the secrets.
    #[track_caller]
    fn run(&self, command: &mut Command) -> Ran {
        let ran = finish(command);
        let encoded = [basic("me", PASSWORD), basic("staff", PROXY_PASSWORD)].map(|header| header["Basic ".len()..].to_owned());
        let written = if self.sandbox.path("out").exists() { files_below(&self.sandbox.path("out")) } else { Vec::new() };
        let texts = written.into_iter().map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
        for text in texts.chain([ran.text.clone()]) {
            assert!(!text.contains("planted") && !encoded.iter().any(|secret| text.contains(secret)), "{text}");
        }
        ran
    }
}

fn check() -> String {
    format!("check oci://{REGISTRY}/team/shop@1.0.0 --steps install --out out")
}

#[test]
fn argo_cd_installs_a_private_chart_and_nothing_holds_the_login() {
    let company = Company::new();
    company.run(&mut company.command(&check())).expect(0, &[]);
    assert!(company.sandbox.histories("out")[0].contains("from-the-private-chart"));
    let logins_at = |host| company.site.requests_to(host).into_iter().map(|request| request.authorization).collect::<Vec<_>>();
    assert!(logins_at(TOKENS).contains(&basic("me", PASSWORD)));
    assert!(logins_at(REGISTRY).iter().all(|login| login.is_empty() || *login == format!("Bearer {ACCESS_TOKEN}")));
    assert!(!logins_at(BLOBS).is_empty() && logins_at(BLOBS).iter().all(String::is_empty));
}

#[test]
fn a_failed_helper_and_an_untrusted_certificate_are_named_and_are_not_the_charts_fault() {
    let company = Company::new();
    let untrusted = ["which could not be had", "not trusted here", "SSL_CERT_FILE"];
    company.run(company.command(&check()).env_remove("SSL_CERT_FILE")).expect(3, &untrusted);
    install_helper(&company.sandbox.path("docker"), "vault", "echo planted; exit 1");
    company.run(&mut company.command(&check())).expect(3, &["needs credentials", "docker-credential-vault", "exit status: 1"]);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "Helm trusts only the keychain there")]
fn a_prerequisites_dependency_helms_own_pull_and_argo_cds_manifests_take_the_same_way_out() {
    let company = Company::new();
    let dependency = json!({"name": "shop", "version": "1.0.0", "repository": format!("oci://{REGISTRY}/team")});
    let description = json!({"apiVersion": "v2", "name": "base", "version": "1.0.0", "dependencies": [dependency]});
    company.sandbox.write("base/Chart.yaml", description.to_string());
    let (mut check, users_cache) =
        (company.command("check shop --prerequisite base --steps install --out out"), company.sandbox.path("kube"));
    company.run(check.env("KUBECACHEDIR", &users_cache)).expect(0, &[]);
    assert!(!users_cache.exists(), "Helm wrote to the user's cache");
    assert!(!company.site.requests_to(BLOBS).is_empty());

    let (anonymous, refused) = (format!("http://{}", company.site.address), "The proxy wants a login");
    let pull = format!("images list oci://{REGISTRY}/team/shop@1.0.0");
    company.run(&mut company.command(&pull)).expect(0, &[&format!("chart oci://{REGISTRY}/team/shop@1.0.0")]);
    company.run(company.command(&pull).env("HTTPS_PROXY", &anonymous)).expect(2, &[refused]);

    let download = format!("check shop --argocd-manifests https://{BLOBS}/install.yaml --out out");
    company.run(&mut company.command(&download)).expect(3, &["404 Not Found"]);
    company.run(company.command(&download).env("HTTPS_PROXY", &anonymous)).expect(3, &[refused]);
}
