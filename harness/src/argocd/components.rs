//! The programs of one Argo CD instance, with their command lines, variables and files. Both providers run exactly these.

use super::install::{APPLICATION_NAMESPACES, HYDRATOR, Installation};
use crate::model::{ARGO, App, REDIRECT_HOST, Store};

pub(super) const SET_CONTROLLER: &str = "argocd-applicationset-controller";
const KNOWN_HOSTS: &str = "ssh_known_hosts";
/// Argo CD would dial even a Unix socket through `ALL_PROXY`. It spares a path that reads as a host and a port, where
/// `NO_PROXY` names that host. So every socket of the repo-server has this in its path.
const UNPROXIED: (&str, &str) = ("*.unix", ".unix:0");

#[derive(Clone, Copy, PartialEq)]
pub enum Component {
    RepoServer,
    Controller,
    ApplicationSets,
    CommitServer,
    /// The server of a config management plugin, by its place among them.
    Plugin(usize),
}

/// Where the components find each other, which is the provider's business.
#[derive(Clone, Default)]
pub struct Wiring {
    pub redis: String,
    pub redis_password: String,
    pub repo_server: String,
    pub commit_server: String,
    pub proxy_url: String,
    pub authority_file: String,
    /// The folder that holds [`Installation::files`].
    pub files: String,
    /// A folder that the components may write to.
    pub scratch: String,
    /// One that the repo-server shares with the plugins.
    pub shared: String,
}

impl Wiring {
    /// The same proxy, for connections that are not HTTP.
    pub fn socks_url(&self) -> String {
        self.proxy_url.replacen("http", "socks5", 1)
    }

    /// Must exist before a plugin's server starts.
    pub fn plugin_sockets(&self) -> String {
        format!("{}/cmp{}", self.shared, UNPROXIED.1)
    }
}

impl Component {
    /// Which program the one binary is to be.
    pub fn name(self) -> &'static str {
        match self {
            Self::RepoServer => "argocd-repo-server",
            Self::Controller => "argocd-application-controller",
            Self::ApplicationSets => SET_CONTROLLER,
            Self::CommitServer => "argocd-commit-server",
            Self::Plugin(_) => "argocd-cmp-server",
        }
    }

    /// The name of its process or container, which no other has.
    pub fn label(self) -> String {
        match self {
            Self::Plugin(index) => format!("{}-{index}", self.name()),
            _ => self.name().into(),
        }
    }
}

/// Sends the `git` program to our proxy for every URL that it would otherwise dial itself. The longest prefix wins.
fn git_settings(component: Component) -> String {
    let kept = ["http://", "https://", "file://", "/", "."].map(|prefix| format!("'url.{prefix}.insteadof={prefix}' "));
    // In the second protocol, a fetch of every branch gets only those of the working tree.
    let protocol = if component == Component::CommitServer { 0 } else { 2 };
    format!("{}'url.http://{REDIRECT_HOST}/.insteadof=' 'protocol.ssh.allow=never' 'protocol.version={protocol}'", kept.concat())
}

impl Installation {
    pub fn plugin_servers(&self) -> impl Iterator<Item = Component> + use<> {
        (0..self.plugins.len()).map(Component::Plugin)
    }

    /// What the components read, by its path below [`Wiring::files`].
    pub fn files(&self, known_hosts: String) -> Vec<(String, String)> {
        let configs = self.plugin_servers().zip(&self.plugins);
        let configs = configs.map(|(server, plugin)| (format!("{}/plugin.yaml", server.label()), plugin.config.to_string()));
        configs.chain([(KNOWN_HOSTS.into(), known_hosts)]).collect()
    }

    pub fn arguments(&self, component: Component, wiring: &Wiring) -> Vec<String> {
        let listening = |address: &str| {
            let (host, port) = address.split_once(':').unwrap_or_default();
            format!("--address={host} --port={port} --metrics-address=127.0.0.1 --metrics-port=0")
        };
        let (server, namespace) = (&wiring.repo_server, &self.namespace);
        let line = match component {
            Component::RepoServer => format!("{} --disable-tls", listening(server)),
            Component::CommitServer => listening(&wiring.commit_server),
            Component::Plugin(_) => String::new(),
            Component::Controller => {
                format!(
                    "--namespace={namespace} --repo-server={server} --repo-server-plaintext --metrics-port=0 --persist-resource-health"
                )
            }
            // Progressive syncs change only a set that asks for a RollingSync. Without them its steps are ignored.
            Component::ApplicationSets => format!(
                "--namespace={namespace} --argocd-repo-server={server} --repo-server-plaintext --enable-progressive-syncs
                 --metrics-addr=0 --probe-addr=0 --webhook-addr=127.0.0.1:0 --preserved-annotations=argocd.argoproj.io/skip-reconcile"
            ),
        };
        // Apart, because a path may have spaces.
        let place = match component {
            Component::RepoServer | Component::Controller => Some(format!("--redis={}", wiring.redis)),
            Component::Plugin(_) => Some(format!("--config-dir-path={}/{}", wiring.files, component.label())),
            Component::ApplicationSets | Component::CommitServer => None,
        };
        line.split_whitespace().chain(["--logformat=text"]).map(Into::into).chain(place).collect()
    }

    pub fn environment(&self, component: Component, wiring: &Wiring) -> Vec<(String, String)> {
        let scratch = &wiring.scratch;
        let mut variables = vec![
            ("ARGOCD_BINARY_NAME", component.name().to_owned()),
            ("ARGOCD_GPG_ENABLED", "false".into()),
            ("HOME", scratch.clone()),
            ("TMPDIR", scratch.clone()),
        ];
        if !matches!(component, Component::Controller | Component::ApplicationSets) {
            variables
                .extend(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, wiring.proxy_url.clone())));
            variables.extend(["SSL_CERT_FILE", "GIT_SSL_CAINFO"].map(|name| (name, wiring.authority_file.clone())));
            variables.extend([
                ("ARGOCD_TLS_DATA_PATH", scratch.clone()),
                ("ARGOCD_SSH_DATA_PATH", wiring.files.clone()),
                ("ARGOCD_PLUGINSOCKFILEPATH", wiring.plugin_sockets()),
                ("GIT_CONFIG_PARAMETERS", git_settings(component)),
            ]);
        }
        let ask_pass = format!("{scratch}/ask-pass{}", UNPROXIED.1);
        variables.extend(match component {
            Component::RepoServer => vec![
                ("REDIS_PASSWORD", wiring.redis_password.clone()),
                ("ALL_PROXY", wiring.socks_url()),
                ("NO_PROXY", UNPROXIED.0.into()),
                ("SSH_KNOWN_HOSTS", format!("{}/{KNOWN_HOSTS}", wiring.files)),
                // With no key, its Git library insists on reaching an agent. Our server asks for no key, so any socket will do.
                ("SSH_AUTH_SOCK", ask_pass.clone()),
                ("ARGOCD_ASK_PASS_SOCK", ask_pass),
            ],
            Component::Controller => vec![
                ("REDIS_PASSWORD", wiring.redis_password.clone()),
                (APPLICATION_NAMESPACES, self.features.application_namespaces.join(",")),
                (HYDRATOR, self.features.hydrates.to_string()),
                ("ARGOCD_APPLICATION_CONTROLLER_COMMIT_SERVER", wiring.commit_server.clone()),
            ],
            // Each empties its folder when it starts.
            Component::Plugin(_) => vec![("ARGOCD_CMP_WORKDIR", format!("{scratch}/{}", component.label()))],
            Component::ApplicationSets | Component::CommitServer => Vec::new(),
        });
        let chosen: Vec<_> = self.controller_env.iter().filter(|_| component == Component::Controller).cloned().collect();
        variables.retain(|(name, _)| chosen.iter().all(|(other, _)| other != name));
        variables.into_iter().map(|(name, value)| (name.into(), value)).chain(chosen).collect()
    }

    /// Whether the commit server is needed. It is started no sooner, since few subjects do.
    pub fn needs_commit_server(&self, store: &Store) -> bool {
        self.features.hydrates && store.of_kind(ARGO, "Application").any(|app| App(app).dry_source().is_some())
    }
}
