//! The control plane and Argo CD as child processes. It has no node of its own.

mod control_plane;
mod ports;
mod supervisor;

use std::{collections::HashMap, path::PathBuf, process::Stdio, time::Duration};

use futures::{FutureExt, future::LocalBoxFuture};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio_util::task::AbortOnDropHandle;

pub use supervisor::STOP_PIPE;

use super::{Api, AuditLog, Cluster, ClusterSpec, Pool, Profile, RunFolder, Traffic, bootstrap};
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
    api: Api,
    _proxy: AbortOnDropHandle<()>,
    _ports: [Reservation; 2],
}

impl LocalCluster {
    pub async fn start(spec: &ClusterSpec<'_>) -> Result<Self> {
        let fetches =
            PROGRAMS.map(async |name| Ok::<_, Error>((name, spec.toolchain.program(name, spec.scenario.versions).await?)));
        let programs = futures::future::try_join_all(fetches).await?.into_iter().collect();
        let folder = RunFolder::new()?;
        let host = ports::random_host();
        let listener = TcpListener::bind((host, 0)).await.attempt(format!("listen on {host}"))?;
        let ports = [Reservation::on(host)?, Reservation::on(host)?];
        let [api_server, repo_server] = ports.each_ref().map(|port| port.address);
        let wiring = Wiring {
            redis: folder.join("redis.sock").display().to_string(),
            redis_password: digest::token(),
            repo_server: repo_server.to_string(),
            proxy_url: spec.sources.proxy_url(&listener.local_addr().attempt("name the proxy's address")?.to_string()),
            authority_file: folder.join("sources-ca.pem").display().to_string(),
            scratch: folder.join("tmp").display().to_string(),
        };
        files::write(wiring.authority_file.as_ref(), spec.sources.authority_pem())?;
        std::fs::create_dir(&wiring.scratch).at(&wiring.scratch)?;
        let proxy = spec.sources.serve(Listener::Tcp(listener));
        let supervisor = Supervisor::start(folder.path())?;
        control_plane::write_credentials(&folder, spec, api_server)?;
        let api = Api::connect(&folder.kubeconfig()).await?;
        let mut local = Self { supervisor, folder, programs, wiring, api: api.clone(), _proxy: proxy, _ports: ports };

        // Whatever needs no API server starts beside it.
        local.start_api_server(api_server)?;
        local.start_redis()?;
        local.start_argocd(spec, Component::RepoServer)?;
        local.watching(wait::until("the API server", || api.text("/readyz"))).await?;
        tracing::debug!("the API server is ready");
        local.start_controllers()?;
        local.watching(bootstrap::install(&api, spec)).await?;
        local.start_argocd(spec, Component::Controller)?;
        let listening = wait::until("the repo-server", || async { TcpStream::connect(repo_server).await.attempt("connect") });
        local.watching(async { tokio::try_join!(bootstrap::await_controllers(&api, spec), listening) }).await?;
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
        self.supervisor.spawn(component.name(), command.envs(control_plane::GO_TUNING))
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

    fn egress_socket(&self) -> Option<PathBuf> {
        Some(self.folder.join(control_plane::EGRESS_SOCKET))
    }

    fn audit_log(&mut self) -> Result<AuditLog> {
        let mut tail = self.supervisor.command("tail".as_ref());
        tail.args(["-F", "-s", "0.02", "-n", "+1", control_plane::AUDIT_LOG]).stdout(Stdio::piped()).stderr(Stdio::null());
        let output = self
            .supervisor
            .spawn_as_is("the audit log", &mut tail)?
            .ok_or_else(|| Error::action("follow the audit log", "tail has no output"))?;
        Ok(Box::new(tokio::io::BufReader::new(tokio::process::ChildStdout::from_std(output).attempt("follow the audit log")?)))
    }

    fn manifest_cache(&self) -> LocalBoxFuture<'_, Result<ManifestCache>> {
        Box::pin(async {
            let stream =
                wait::until("Redis", || async { UnixStream::connect(&self.wiring.redis).await.at(&self.wiring.redis) }).await?;
            ManifestCache::connect(stream, &self.wiring.redis_password).await
        })
    }

    fn supervise<'a>(&'a mut self, spec: &'a ClusterSpec<'_>, store: &'a Store) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async {
            self.supervisor.check()?;
            if store.of_kind(ARGO, "ApplicationSet").next().is_some()
                && !self.supervisor.is_running(Component::ApplicationSets.name())
            {
                self.start_argocd(spec, Component::ApplicationSets)?;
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

    fn release(self: Box<Self>, _pool: &Pool, _sound: bool) -> LocalBoxFuture<'_, Result<()>> {
        files::blocking(move || {
            drop(self);
            Ok(())
        })
        .boxed_local()
    }
}
