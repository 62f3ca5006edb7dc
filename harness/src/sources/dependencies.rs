//! Fetches a chart's dependencies as the repo-server would: through the proxy, so that aliases, the mirror and logins apply.

use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, net::Ipv4Addr, sync::Arc};

use tokio::net::TcpListener;

use super::{Listener, Sources};
use crate::command::Run;
use crate::error::{Attempt, Error, Result};
use crate::files;
use crate::workspace::{copy_chart, read_chart};

impl Sources {
    /// A copy of the chart that has its dependencies. It lasts as long as the scenario.
    pub async fn with_dependencies(self: &Arc<Self>, chart: &Path) -> Result<PathBuf> {
        let scratch = self.scratch();
        let (copy, authority) = (copy_chart(chart, &scratch.join("tree"))?, scratch.join("ca.pem"));
        files::write(&authority, self.authority_pem())?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.attempt("listen on loopback")?;
        let proxy_url = self.proxy_url(&listener.local_addr().attempt("name the proxy's address")?.to_string());
        let _proxy = self.serve(Listener::Tcp(listener));
        let helm = || {
            let mut helm = self.helm.command();
            helm.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            helm.env("HOME", &scratch).env("KUBECONFIG", "/dev/null").env("SSL_CERT_FILE", &authority);
            helm.env("HTTP_PROXY", &proxy_url).env("HTTPS_PROXY", &proxy_url);
            helm
        };
        // With a lock file, Helm builds only from repositories that it has been given.
        let urls = read_chart(&copy)?.dependencies.into_iter().flatten().filter_map(|dependency| dependency.repository);
        for (index, url) in urls.filter(|url| url.starts_with("http")).collect::<BTreeSet<_>>().iter().enumerate() {
            let mut add = helm();
            add.args(["repo", "add", "--ca-file"]).arg(&authority).args(["--", &format!("repository-{index}"), url]);
            add.text().await.map_err(|error| self.with_troubles(error))?;
        }
        let mut build = helm();
        build.args(["dependency", "build"]).arg(&copy);
        // Go does not read `SSL_CERT_FILE` on macOS, and an older Helm lacks this flag.
        if cfg!(target_os = "macos") && helm().args(["dependency", "build", "--help"]).text().await?.contains("--ca-file") {
            build.arg("--ca-file").arg(&authority);
        }
        build.text().await.map(|_| copy).map_err(|error| self.with_troubles(error))
    }

    /// Helm sees only the status that the proxy gave it.
    fn with_troubles(&self, mut error: Error) -> Error {
        if let Error::Command { output, .. } = &mut error {
            let troubles = self.served().troubles.clone();
            let named: Vec<_> = troubles.into_iter().filter(|(host, _)| output.contains(host)).collect();
            output.extend(named.iter().map(|(host, why)| format!("\n{host}: {why}")));
        }
        error
    }
}
