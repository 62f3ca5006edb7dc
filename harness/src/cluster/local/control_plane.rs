//! Command lines and credentials of etcd, the API server and its controllers.

use std::net::SocketAddr;

use serde_json::json;

use super::LocalCluster;
use crate::argocd::Component;
use crate::cluster::{ClusterSpec, RunFolder, trusted_authority_file};
use crate::command::{Run, command};
use crate::error::Result;
use crate::{data, digest, files, pki::Authority};

pub type Tuning = [(&'static str, &'static str); 2];

pub const AUDIT_LOG: &str = "audit.jsonl";
pub const EGRESS_SOCKET: &str = "egress.sock";
/// These programs live for seconds, and would spend a good part of them collecting garbage.
pub const GO_TUNING: Tuning = [("GOGC", "400"), ("GOMEMLIMIT", "1GiB")];
/// There may be many spokes, so each gives up a little speed for memory.
pub const THRIFTY: Tuning = [("GOGC", "75"), ("GOMEMLIMIT", "1GiB")];
/// etcd wants a port in the name of a socket.
const ETCD: &str = "unix://etcd.sock:0";

/// etcd 3.6 renamed it, and 3.7 knows only the new name.
fn progress_flag(banner: &str) -> &'static str {
    match ["Version: 3.4.", "Version: 3.5."].iter().any(|old| banner.contains(old)) {
        true => "--experimental-watch-progress-notify-interval",
        false => "--watch-progress-notify-interval",
    }
}

impl LocalCluster {
    fn run(&mut self, program: &'static str, flags: &str) -> Result<()> {
        let mut command = self.supervisor.command(&self.programs[program]);
        // The schedules of CronJobs are judged in UTC.
        command
            .env("TZ", "UTC")
            .env("SSL_CERT_DIR", "/nonexistent")
            .env("SSL_CERT_FILE", trusted_authority_file(EGRESS_SOCKET.as_ref()));
        self.supervisor.spawn(program, command.args(flags.split_whitespace()).envs(self.tuning))
    }

    pub(super) async fn start_api_server(&mut self, address: SocketAddr) -> Result<()> {
        files::write(&self.folder.join("audit-policy.yaml"), data::text("audit-policy.yaml"))?;
        // Every call to a webhook goes to a socket of ours, so the API server never dials an address that a chart chose.
        let tunnel = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": EGRESS_SOCKET}}});
        let selections = ["cluster", "controlplane"].map(|name| json!({"name": name, "connection": tunnel}));
        let egress = json!({"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration", "egressSelections": selections});
        files::write(&self.folder.join("egress.json"), egress.to_string())?;
        let progress = progress_flag(&command(&self.programs["etcd"]).env_clear().arg("--version").text().await?);
        self.run(
            "etcd",
            &format!(
                "--data-dir=etcd --listen-client-urls={ETCD} --advertise-client-urls={ETCD} --listen-peer-urls=unix://peer.sock:0
                 --heartbeat-interval=10 --election-timeout=50 --unsafe-no-fsync --logger=zap --log-level=error
                 {progress}=5s"
            ),
        )?;
        self.run(
            "kube-apiserver",
            &format!(
                "--etcd-servers={ETCD} --bind-address={} --secure-port={} --advertise-address=192.0.2.1 --endpoint-reconciler-type=none
                 --tls-cert-file=server.crt --tls-private-key-file=server.key --token-auth-file=tokens.csv --anonymous-auth=false
                 --authorization-mode=RBAC --allow-privileged --service-cluster-ip-range=10.96.0.0/16 --profiling=false
                 --service-account-issuer=https://kubernetes.default.svc.cluster.local
                 --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
                 --audit-policy-file=audit-policy.yaml --audit-log-path={AUDIT_LOG} --audit-log-maxsize=10000
                 --egress-selector-config-file=egress.json",
                address.ip(),
                address.port()
            ),
        )
    }

    pub(super) fn start_controllers(&mut self) -> Result<()> {
        let shared = "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false";
        // The simulated node sends no heartbeats, so nothing may be waiting for them.
        // The first lists exceed the usual burst of 30.
        self.run(
            "kube-controller-manager",
            &format!("{shared} --controllers=*,-node-lifecycle-controller --root-ca-file=ca.crt --service-account-private-key-file=accounts.key
                 --kube-api-burst=300"),
        )?;
        self.run("kube-scheduler", shared)
    }
}

pub fn write_credentials(folder: &RunFolder, spec: &ClusterSpec<'_>, address: SocketAddr) -> Result<()> {
    let write = |name: &str, text: String| files::write(&folder.join(name), text);
    let authority = Authority::new()?;
    let (certificate, key) = authority.issue(&address.ip().to_string())?;
    let (_, accounts) = authority.issue("accounts")?;
    write("ca.crt", authority.pem())?;
    write("server.crt", certificate.pem())?;
    write("server.key", key.serialize_pem())?;
    write("accounts.key", accounts.serialize_pem())?;
    write("accounts.pub", accounts.public_key_pem())?;
    let namespace = &spec.argocd.namespace;
    let account = |component: Component| {
        let user = format!("system:serviceaccount:{namespace}:{}", spec.argocd.account_of(component));
        (component.name(), user, format!("system:serviceaccounts,system:serviceaccounts:{namespace}"))
    };
    let administrator = ("kubeconfig", "kubernetes-admin".into(), "system:masters".into());
    let mut tokens = String::new();
    for (file, user, groups) in [administrator, account(Component::Controller), account(Component::ApplicationSets)] {
        let token = digest::token();
        tokens += &format!("{token},{user},{user},\"{groups}\"\n");
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "syncproof",
            "clusters": [{"name": "syncproof", "cluster": {"server": format!("https://{address}"), "certificate-authority": folder.join("ca.crt")}}],
            "users": [{"name": "syncproof", "user": {"token": token}}],
            "contexts": [{"name": "syncproof", "context": {"cluster": "syncproof", "user": "syncproof"}}],
        });
        write(file, config.to_string())?;
    }
    if let Some(spoke) = &spec.spoke {
        // The hub may do anything on a spoke, as `argocd cluster add` arranges. Only accounts are audited.
        let user = spec.scenario.controller_user();
        tokens += &format!("{},{user},{user},\"system:masters,system:serviceaccounts\"\n", spoke.token);
    }
    write("tokens.csv", tokens)
}
