//! Leads the controller's tunnels to the spokes. A server that a cluster Secret names is never dialled.

use std::{collections::BTreeMap, net::SocketAddr};

use http::StatusCode;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, sync::watch};

use super::Sources;
use super::routes::{Reply, reply};

/// By the host and port that the controller asks for. There is no address until the spoke has started.
pub type Routes = watch::Sender<BTreeMap<String, Option<SocketAddr>>>;

impl Sources {
    /// From now on, a tunnel to `authority` waits for [`Self::lead_to`].
    pub fn expect_cluster(&self, authority: String) {
        self.clusters.send_modify(|routes| _ = routes.entry(authority).or_default());
    }

    pub fn lead_to(&self, authority: String, address: SocketAddr) {
        self.clusters.send_if_modified(|routes| routes.insert(authority, Some(address)) != Some(Some(address)));
    }

    pub(super) fn is_cluster(&self, authority: &str) -> bool {
        self.clusters.borrow().contains_key(authority)
    }

    /// Answers once the spoke is there. The controller allows a minute for that answer, and only 10 s for the handshake after it.
    pub(super) async fn relay(&self, authority: &str, tunnel: OnUpgrade) -> Reply {
        let mut routes = self.clusters.subscribe();
        let address = routes.wait_for(|routes| routes[authority].is_some()).await.ok().and_then(|routes| routes[authority]);
        let Ok(mut far) = TcpStream::connect(address.as_slice()).await else {
            return reply(StatusCode::BAD_GATEWAY, "text/plain", "no spoke stands for this cluster");
        };
        tokio::spawn(async move {
            far.set_nodelay(true)?;
            let mut near = TokioIo::new(tunnel.await.map_err(std::io::Error::other)?);
            tokio::io::copy_bidirectional(&mut near, &mut far).await
        });
        Reply::default()
    }
}
