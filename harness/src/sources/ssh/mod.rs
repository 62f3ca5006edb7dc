//! Lists the refs of a served repository over SSH, which Argo CD's Git library cannot be talked out of.
//!
//! The library dials through the SOCKS proxy that `ALL_PROXY` names, so every host ends here. The `git` program, which
//! does the fetching, is sent to HTTP by its settings instead.

mod socks;
mod transport;

use std::collections::BTreeSet;
use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::io::{AsyncRead, AsyncWrite};

pub use socks::VERSION as SOCKS_VERSION;
pub use transport::HostKey;

use super::{Sources, repository::Service};
use crate::model::{NOT_SERVED, location};
use transport::{Fields, Message, Transport};

/// SSH's own, and those of the common Git servers. A list of known hosts has no wildcard for a port.
const USUAL_PORTS: [u16; 10] = [22, 222, 443, 2022, 2222, 2224, 7999, 10022, 29418, 30022];
/// Every client must take a packet of this much data.
const CHUNK: usize = 16 * 1024;

// The numbers of messages, from RFC 4250.
const DISCONNECT: u8 = 1;
const SERVICE_REQUEST: u8 = 5;
const SERVICE_ACCEPT: u8 = 6;
const USERAUTH_REQUEST: u8 = 50;
const USERAUTH_SUCCESS: u8 = 52;
const CHANNEL_OPEN: u8 = 90;
const CHANNEL_OPEN_CONFIRMATION: u8 = 91;
const CHANNEL_WINDOW_ADJUST: u8 = 93;
const CHANNEL_DATA: u8 = 94;
const CHANNEL_EXTENDED_DATA: u8 = 95;
const CHANNEL_EOF: u8 = 96;
const CHANNEL_CLOSE: u8 = 97;
const CHANNEL_REQUEST: u8 = 98;
const CHANNEL_SUCCESS: u8 = 99;

/// The one channel of a connection.
#[derive(Default)]
struct Channel {
    /// The client's number for it.
    number: u32,
    /// How many more bytes the client will take.
    window: usize,
    /// What the command has yet to print. `None` before it runs, and after it has ended.
    output: Option<bytes::Bytes>,
}

impl Sources {
    /// A file of known hosts that trusts our key for every host.
    pub fn known_hosts(&self) -> String {
        let ports: BTreeSet<_> = USUAL_PORTS.into_iter().chain(self.served().ssh_ports.clone()).collect();
        let hosts: Vec<_> = ports.iter().map(|port| format!("[*]:{port}")).collect();
        format!("*,{} {} {}\n", hosts.join(","), transport::KEY_TYPE, BASE64_STANDARD.encode(self.host_key.public()))
    }

    /// The proxy's token is the only login, so whoever has come through it is let in.
    pub(super) async fn ssh_connection(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let host = socks::accept(&mut stream, &self.token).await?;
        let (mut transport, mut channel) = (Transport::accept(stream, &self.host_key).await?, Channel::default());
        loop {
            let message = transport.receive().await?;
            let mut fields = Fields(&message);
            match fields.byte()? {
                SERVICE_REQUEST => transport.send(Message::new(SERVICE_ACCEPT).string(fields.string()?)).await?,
                USERAUTH_REQUEST => transport.send(Message::new(USERAUTH_SUCCESS)).await?,
                CHANNEL_OPEN => {
                    fields.string()?;
                    channel = Channel { number: fields.number()?, window: fields.number()? as usize, output: None };
                    let confirmation = Message::new(CHANNEL_OPEN_CONFIRMATION).number(channel.number).number(0);
                    transport.send(confirmation.number(1 << 20).number(CHUNK as u32)).await?;
                }
                CHANNEL_REQUEST => {
                    let (_, kind, wants_reply) = (fields.number()?, fields.string()?, fields.byte()? != 0);
                    if wants_reply {
                        transport.send(Message::new(CHANNEL_SUCCESS).number(channel.number)).await?;
                    }
                    if kind == b"exec" {
                        match self.list_refs(&host, &String::from_utf8_lossy(fields.string()?)).await {
                            Ok(refs) => channel.output = Some(refs.into()),
                            Err(why) => channel.fail(&mut transport, &why).await?,
                        }
                    }
                }
                CHANNEL_WINDOW_ADJUST => channel.window += fields.number().and_then(|_| fields.number())? as usize,
                CHANNEL_CLOSE => transport.send(Message::new(CHANNEL_CLOSE).number(channel.number)).await?,
                DISCONNECT => return Ok(()),
                _ => {}
            }
            channel.flush(&mut transport).await?;
        }
    }

    async fn list_refs(&self, host: &str, command: &str) -> Result<Vec<u8>, String> {
        let path = command.strip_prefix("git-upload-pack ").unwrap_or_default().trim_matches('\'').trim_start_matches('/');
        let place = location(&format!("ssh://{host}/{path}"));
        let remote = self.read_remote(&place).ok_or_else(|| format!("{NOT_SERVED} {place}"))?;
        remote.list_refs(Service::Fetch, "").await.map_err(|error| error.to_string())
    }
}

impl Channel {
    async fn flush(&mut self, transport: &mut Transport<impl AsyncRead + AsyncWrite + Unpin>) -> io::Result<()> {
        while let Some(mut output) = self.output.take_if(|_| self.window > 0) {
            let chunk = output.split_to(output.len().min(self.window).min(CHUNK));
            self.window -= chunk.len();
            transport.send(Message::new(CHANNEL_DATA).number(self.number).string(&chunk)).await?;
            match output.is_empty() {
                true => self.end(transport, 0).await?,
                false => self.output = Some(output),
            }
        }
        Ok(())
    }

    async fn fail(&self, transport: &mut Transport<impl AsyncRead + AsyncWrite + Unpin>, why: &str) -> io::Result<()> {
        const STANDARD_ERROR: u32 = 1;
        let complaint = Message::new(CHANNEL_EXTENDED_DATA).number(self.number).number(STANDARD_ERROR);
        transport.send(complaint.string(format!("{why}\n"))).await?;
        self.end(transport, 1).await
    }

    /// The channel stays open, because the client still has its goodbye to write.
    async fn end(&self, transport: &mut Transport<impl AsyncRead + AsyncWrite + Unpin>, status: u32) -> io::Result<()> {
        transport.send(Message::new(CHANNEL_REQUEST).number(self.number).string("exit-status").raw([0]).number(status)).await?;
        transport.send(Message::new(CHANNEL_EOF).number(self.number)).await
    }
}
