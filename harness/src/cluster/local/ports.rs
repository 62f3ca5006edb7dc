//! Ports for programs that must be told their address before they start.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpSocket;

use crate::digest;
use crate::error::{Attempt, Result};

/// A loopback address for one cluster.
pub fn random_host() -> Ipv4Addr {
    let [second, third, fourth] = digest::random::<3>().map(|byte| byte % 250 + 2);
    Ipv4Addr::new(127, second, third, fourth)
}

/// A port that is bound, but not listened on.
///
/// Linux gives it to nobody who asks for any free port. A server that names it can still listen
/// there if it sets `SO_REUSEADDR`, as Go's servers do.
pub struct Reservation {
    pub address: SocketAddr,
    _socket: TcpSocket,
}

impl Reservation {
    pub fn on(host: Ipv4Addr) -> Result<Self> {
        let reserve = || {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind((host, 0).into())?;
            std::io::Result::Ok(Self { address: socket.local_addr()?, _socket: socket })
        };
        reserve().attempt(format!("reserve a port on {host}"))
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_reserved_port_goes_only_to_the_server_that_names_it() {
        let host = random_host();
        // Linux picks among some 7,000 ports, so without a hold these draws would meet about 40 times.
        let reserved: Vec<_> = (0..100).map(|_| Reservation::on(host).unwrap()).collect();
        for _ in 0..3000 {
            let drawn = TcpListener::bind((host, 0)).unwrap().local_addr().unwrap();
            assert!(reserved.iter().all(|port| port.address != drawn), "{drawn} was given out twice");
        }
        let server = TcpListener::bind(reserved[0].address).unwrap();
        assert_eq!(server.local_addr().unwrap(), reserved[0].address);
    }
}
