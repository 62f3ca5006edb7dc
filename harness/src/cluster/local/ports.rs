//! Ports for programs that must be told their address before they start.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpSocket;

use crate::error::{Attempt, Result};

/// A port of 127.0.0.1 that is bound, but not listened on.
///
/// The system gives it to nobody who asks for any free port. A server that names it can still listen there if it sets
/// `SO_REUSEADDR`, as Go's servers do. macOS allows that only for different addresses, so the hold is on the wildcard.
pub struct Reservation {
    pub address: SocketAddr,
    _socket: TcpSocket,
}

impl Reservation {
    pub fn new() -> Result<Self> {
        let reserve = || {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind((Ipv4Addr::UNSPECIFIED, 0).into())?;
            std::io::Result::Ok(Self { address: (Ipv4Addr::LOCALHOST, socket.local_addr()?.port()).into(), _socket: socket })
        };
        reserve().attempt("reserve a port")
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_reserved_port_goes_only_to_the_server_that_names_it() {
        let host = Ipv4Addr::LOCALHOST;
        // Linux picks among some 7,000 ports, so without a hold these draws would meet about 40 times.
        let reserved: Vec<_> = (0..100).map(|_| Reservation::new().unwrap()).collect();
        for _ in 0..3000 {
            let drawn = TcpListener::bind((host, 0)).unwrap().local_addr().unwrap();
            assert!(reserved.iter().all(|port| port.address != drawn), "{drawn} was given out twice");
        }
        let server = TcpListener::bind(reserved[0].address).unwrap();
        assert_eq!(server.local_addr().unwrap(), reserved[0].address);
    }
}
