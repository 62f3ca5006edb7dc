//! The control plane and Argo CD as child processes. It has no node of its own.

mod control_plane;
mod ports;
mod supervisor;

use std::{collections::HashMap, net::Ipv4Addr, path::Path, path::PathBuf, time::Duration};

use futures::future::LocalBoxFuture;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio_util::task::AbortOnDropHandle;

pub use supervisor::STOP_PIPE;

use super::{Api, AuditLog, Cluster, ClusterSpec, Pool, Profile, RunFolder, Traffic, bootstrap, follow::follow};
use crate::argocd::{Component, Wiring, cache::ManifestCache};
use crate::error::{AtPath, Attempt, Error, Result};
use crate::model::{ARGO, Store};
use crate::sources::Listener;
use crate::{digest, files, wait};
use ports::Reservation;
use supervisor::Supervisor;

pub const PROGRAMS: [&str; 8] =
    ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "redis-server", "argocd", "helm", "kustomize"];

pub const PROFILE: Profile = Profile { runs_containers: false, cores: 1, mebibytes: 1_500 };

const DASHBOARD: &str = "dashboard.sh";
/// A dying process closes its connections a moment before its exit can be seen.
const EXIT_TIME: Duration = Duration::from_secs(2);

/// Fields drop in order, so the processes end before their folder goes.
pub struct LocalCluster {
    supervisor: Supervisor,
    folder: RunFolder,
    programs: HashMap<&'static str, PathBuf>,
    wiring: Wiring,
    argocd_namespace: String,
    api: Api,
    _proxy: AbortOnDropHandle<()>,
    /// The API server's comes first.
    ports: [Reservation; 3],
    tuning: control_plane::Tuning,
}

impl LocalCluster {
    pub async fn start(spec: &ClusterSpec<'_>) -> Result<Self> {
        let fetches =
            PROGRAMS.map(async |name| Ok::<_, Error>((name, spec.toolchain.program(name, spec.scenario.versions).await?)));
        let programs = futures::future::try_join_all(fetches).await?.into_iter().collect();
        let folder = RunFolder::new()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.attempt("listen on loopback")?;
        let ports = [Reservation::new()?, Reservation::new()?, Reservation::new()?];
        let [api_server, repo_server, commit_server] = ports.each_ref().map(|port| port.address);
        let wiring = Wiring {
            redis: folder.join("redis.sock").display().to_string(),
            redis_password: digest::token(),
            repo_server: repo_server.to_string(),
            commit_server: commit_server.to_string(),
            proxy_url: spec.sources.proxy_url(&listener.local_addr().attempt("name the proxy's address")?.to_string()),
            authority_file: folder.join("sources-ca.pem").display().to_string(),
            files: folder.join("argocd").display().to_string(),
            shared: folder.path().display().to_string(),
            scratch: folder.join("tmp").display().to_string(),
        };
        let plugin_socket = |plugin| format!("{}/{plugin}.sock", wiring.plugin_sockets());
        let plugin_sockets: Vec<_> = spec.argocd.features.plugins.iter().map(plugin_socket).collect();
        if let Some(socket) = plugin_sockets.iter().find(|socket| socket.len() > super::folder::SOCKET_ROOM) {
            return Err(Error::action(
                format!("make the socket {socket}"),
                "its path is too long; set TMPDIR=/tmp, or shorten the plugin's name",
            ));
        }
        files::write(wiring.authority_file.as_ref(), spec.sources.authority_pem())?;
        for (name, text) in spec.argocd.files(spec.sources.known_hosts()) {
            files::write(&Path::new(&wiring.files).join(name), text)?;
        }
        for folder in [&wiring.scratch, &wiring.plugin_sockets()] {
            std::fs::create_dir(folder).at(folder)?;
        }
        let proxy = spec.sources.serve(Listener::Tcp(listener));
        let supervisor = Supervisor::start(folder.path())?;
        control_plane::write_credentials(&folder, spec, api_server)?;
        let api = Api::connect(&folder.kubeconfig()).await?;
        let argocd_namespace = spec.argocd.namespace.clone();
        let tuning = if spec.spoke.is_some() { control_plane::THRIFTY } else { control_plane::GO_TUNING };
        let mut local =
            Self { supervisor, folder, programs, wiring, argocd_namespace, api: api.clone(), _proxy: proxy, ports, tuning };

        // Whatever needs no API server starts beside it.
        local.start_api_server(api_server).await?;
        if spec.runs_argocd() {
            local.start_redis()?;
            local.start_argocd(spec, Component::RepoServer)?;
            spec.argocd.plugin_servers().try_for_each(|plugin| local.start_argocd(spec, plugin))?;
        }
        local.watching(wait::until("the API server", || api.text(bootstrap::READY_FOR_US))).await?;
        local.watching(bootstrap::install(&api, spec, &[])).await?;
        local.watching(wait::until("the API server", || api.text("/readyz"))).await?;
        tracing::debug!("the API server is ready");
        local.start_controllers()?;
        if !spec.runs_argocd() {
            return local.watching(bootstrap::await_controllers(&api, spec)).await.map(|()| local);
        }
        local.start_argocd(spec, Component::Controller)?;
        let listening = wait::until("the repo-server", || async { TcpStream::connect(repo_server).await.attempt("connect") });
        local.watching(async { tokio::try_join!(bootstrap::await_controllers(&api, spec), listening) }).await?;
        for socket in plugin_sockets {
            local.watching(wait::until("a plugin's server", || async { UnixStream::connect(&socket).await.at(&socket) })).await?;
        }
        Ok(local)
    }

    /// Awaits `work`, unless a process that it depends on dies first.
    async fn watching<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut exits = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::child()).attempt("watch child processes")?;
        let mut work = std::pin::pin!(work);
        loop {
            self.supervisor.check()?;
            tokio::select! {
                outcome = &mut work => return self.supervisor.check().and(outcome),
                _ = exits.recv() => {}
            }
        }
    }

    fn start_redis(&mut self) -> Result<()> {
        let settings = format!("port 0\nunixsocket redis.sock\nsave \"\"\nrequirepass {}\n", self.wiring.redis_password);
        files::write(&self.folder.join("redis.conf"), settings)?;
        self.supervisor.spawn("redis", self.supervisor.command(&self.programs["redis-server"]).arg("redis.conf"))
    }

    fn start_argocd(&mut self, spec: &ClusterSpec<'_>, component: Component) -> Result<()> {
        let tools =
            ["helm", "kustomize", "argocd"].into_iter().filter_map(|name| self.programs[name].parent().map(PathBuf::from));
        let path = std::env::join_paths(tools.chain(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())))
            .attempt("build a PATH")?;
        let mut command = self.supervisor.command(&self.programs["argocd"]);
        command
            .args(spec.argocd.arguments(component, &self.wiring))
            .envs(spec.argocd.environment(component, &self.wiring))
            .env("PATH", path);
        // Without KUBECONFIG the controller would apply to whatever ~/.kube/config names.
        command.env("ARGOCD_FAKE_IN_CLUSTER", "true").env("KUBECONFIG", self.folder.join(component.name()));
        self.supervisor.spawn(&component.label(), command.envs(control_plane::GO_TUNING))
    }
}

impl Cluster for LocalCluster {
    fn api(&self) -> &Api {
        &self.api
    }

    fn kubeconfig(&self) -> PathBuf {
        self.folder.kubeconfig()
    }

    fn dashboard_command(&self) -> String {
        crate::command::shell_words(["sh", &self.folder.join(DASHBOARD).to_string_lossy()])
    }

    fn proxy_url(&self) -> &str {
        &self.wiring.proxy_url
    }

    fn address(&self) -> Option<std::net::SocketAddr> {
        Some(self.ports[0].address)
    }

    fn egress_socket(&self) -> Option<PathBuf> {
        Some(self.folder.join(control_plane::EGRESS_SOCKET))
    }

    fn audit_log(&mut self) -> Result<AuditLog> {
        Ok(follow(self.folder.join(control_plane::AUDIT_LOG)))
    }

    fn manifest_cache(&self) -> LocalBoxFuture<'_, Result<ManifestCache>> {
        Box::pin(async {
            let stream =
                wait::until("Redis", || async { UnixStream::connect(&self.wiring.redis).await.at(&self.wiring.redis) }).await?;
            ManifestCache::connect(stream, &self.wiring.redis_password, &self.argocd_namespace).await
        })
    }

    fn supervise<'a>(&'a mut self, spec: &'a ClusterSpec<'_>, store: &'a Store) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async {
            self.supervisor.check()?;
            if !spec.runs_argocd() {
                return Ok(());
            }
            if store.of_kind(ARGO, "ApplicationSet").next().is_some()
                && !self.supervisor.is_running(Component::ApplicationSets.name())
            {
                self.start_argocd(spec, Component::ApplicationSets)?;
            }
            if spec.argocd.needs_commit_server(store) && !self.supervisor.is_running(Component::CommitServer.name()) {
                self.start_argocd(spec, Component::CommitServer)?;
                let address = self.wiring.commit_server.clone();
                self.watching(wait::until("the commit server", || async {
                    TcpStream::connect(&address).await.attempt("connect")
                }))
                .await?;
            }
            Ok(())
        })
    }

    fn dead_part(&mut self) -> LocalBoxFuture<'_, Option<Error>> {
        Box::pin(async { tokio::time::timeout(EXIT_TIME, self.watching(std::future::pending::<Result<()>>())).await.ok()?.err() })
    }

    /// No container runs, so nothing would mount it.
    fn make_folder<'a>(&'a self, _node: &'a str, _path: &'a str) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    fn logs(&self) -> LocalBoxFuture<'_, Vec<(String, String)>> {
        Box::pin(async { self.supervisor.logs() })
    }

    fn traffic(&self) -> LocalBoxFuture<'_, Result<Traffic>> {
        Box::pin(async { Ok(Traffic::default()) })
    }

    fn keep(mut self: Box<Self>) -> Result<()> {
        let Wiring { redis, redis_password, repo_server, .. } = &self.wiring;
        let server = crate::command::shell_words([
            "env",
            "ARGOCD_BINARY_NAME=argocd-server",
            "ARGOCD_FAKE_IN_CLUSTER=true",
            "ARGOCD_GPG_ENABLED=false",
            &format!("KUBECONFIG={}", self.folder.kubeconfig().display()),
            &format!("REDIS_PASSWORD={redis_password}"),
            "argocd",
            "--insecure",
            "--disable-auth",
            "--address=127.0.0.1",
            "--port=8080",
            "--metrics-address=127.0.0.1",
            "--metrics-port=0",
            "--repo-server-plaintext",
            &format!("--repo-server={repo_server}"),
            &format!("--redis={redis}"),
        ]);
        files::write(&self.folder.join(DASHBOARD), format!("echo 'open http://127.0.0.1:8080'\nexec {server}\n"))?;
        self.supervisor.keep()?;
        self.folder.keep()
    }

    fn release(self: Box<Self>, pool: &Pool, _sound: bool) -> LocalBoxFuture<'_, Result<()>> {
        // The verdict need not wait for the processes' ends.
        pool.removals.spawn_blocking(move || drop(self));
        Box::pin(async { Ok(()) })
    }
}
