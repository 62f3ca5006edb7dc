//! Brings pods' connections to our own sockets, over the standard streams of `clusters/relay.pl`.
//!
//! So the harness listens on no network, and shares no folder with the cluster, which may be in a VM or far away.

use std::{collections::HashMap, io, path::Path, path::PathBuf};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::{net::UnixListener, net::UnixStream, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;

use super::AdmissionRoute;
use crate::error::{AtPath, Attempt, Error, Result};
use crate::{data, sources::Listener, wait};

const SOURCES_PORT: u16 = 3128;
const ADMISSION_PORT: u16 = 8443;
const SOURCES_SOCKET: &str = "sources.sock";
const CHUNK: usize = 1 << 16;

const READY: u8 = b'R';
const OPEN: u8 = b'O';
const DATA: u8 = b'D';
const END: u8 = b'E';

struct Frame {
    connection: u32,
    letter: u8,
    text: Vec<u8>,
}

impl Frame {
    async fn read(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        let (connection, letter, length) = (stream.read_u32().await?, stream.read_u8().await?, stream.read_u32().await?);
        if length as usize > CHUNK {
            return Err(io::Error::other("it printed something else than frames"));
        }
        let mut text = vec![0; length as usize];
        stream.read_exact(&mut text).await.map(|_| Self { connection, letter, text })
    }

    fn bytes(&self) -> Vec<u8> {
        [&self.connection.to_be_bytes()[..], &[self.letter], &(self.text.len() as u32).to_be_bytes(), &self.text].concat()
    }
}

pub struct Relay {
    /// Where pods reach it.
    pub host: String,
    folder: PathBuf,
    task: AbortOnDropHandle<io::Result<()>>,
}

/// What to run at the far end.
pub fn command() -> Vec<String> {
    listening_on([SOURCES_PORT, ADMISSION_PORT])
}

fn listening_on(ports: [u16; 2]) -> Vec<String> {
    ["perl", "-e", data::text("relay.pl")].map(String::from).into_iter().chain(ports.map(|port| port.to_string())).collect()
}

impl Relay {
    /// Takes the streams of [`command`]. `host` is asked once its ports are open.
    pub async fn open(
        input: impl AsyncWrite + Send + Unpin + 'static,
        output: impl AsyncRead + Send + Unpin + 'static,
        folder: &Path,
        host: impl Future<Output = Result<String>>,
    ) -> Result<Self> {
        let sockets = [(SOURCES_PORT, SOURCES_SOCKET), (ADMISSION_PORT, AdmissionRoute::SOCKET)];
        let task = carry(input, output, sockets.map(|(port, name)| (port, folder.join(name))).into()).await?;
        Ok(Self { host: host.await?, folder: folder.into(), task })
    }

    pub fn sources_address(&self) -> String {
        format!("{}:{SOURCES_PORT}", self.host)
    }

    pub fn listen_for_sources(&self) -> Result<Listener> {
        let socket = self.vacant_socket(SOURCES_SOCKET)?;
        UnixListener::bind(&socket).map(Listener::Unix).at(&socket)
    }

    pub fn admission_route(&self) -> Result<AdmissionRoute> {
        Ok(AdmissionRoute { host: self.host.clone(), port: ADMISSION_PORT, socket: self.vacant_socket(AdmissionRoute::SOCKET)? })
    }

    /// Without it every fetch fails, which would look like the subject's fault.
    pub fn check(&self) -> Result<()> {
        let stopped = || Error::Stopped { what: "the relay to our sources".into(), detail: "its connection ended".into() };
        if self.task.is_finished() { Err(stopped()) } else { Ok(()) }
    }

    /// The path of a socket, without the one that the scenario before left there.
    fn vacant_socket(&self, name: &str) -> Result<PathBuf> {
        let socket = self.folder.join(name);
        if socket.exists() {
            std::fs::remove_file(&socket).at(&socket)?;
        }
        Ok(socket)
    }
}

/// Returns once the far end listens. `sockets` says where each of its ports leads.
async fn carry(
    mut input: impl AsyncWrite + Send + Unpin + 'static,
    output: impl AsyncRead + Send + Unpin + 'static,
    sockets: HashMap<u16, PathBuf>,
) -> Result<AbortOnDropHandle<io::Result<()>>> {
    let mut output = BufReader::with_capacity(CHUNK, output);
    let greeting = wait::within("the relay", async { Frame::read(&mut output).await.attempt("start the relay") }).await?;
    if greeting.letter != READY {
        return Err(Error::action("start the relay", "it did not say that it is ready"));
    }
    let (answers, mut outgoing) = unbounded_channel::<Frame>();
    let writing = async move {
        while let Some(frame) = outgoing.recv().await {
            input.write_all(&frame.bytes()).await?;
            input.flush().await?;
        }
        Ok(())
    };
    Ok(AbortOnDropHandle::new(tokio::spawn(
        async move { tokio::try_join!(dispatch(output, sockets, answers), writing).map(drop) },
    )))
}

/// Never waits for one connection, so that none holds up another.
async fn dispatch(
    mut output: impl AsyncRead + Unpin,
    sockets: HashMap<u16, PathBuf>,
    answers: UnboundedSender<Frame>,
) -> io::Result<()> {
    let (mut open, mut tasks) = (HashMap::new(), JoinSet::new());
    loop {
        let Frame { connection, letter, text } = Frame::read(&mut output).await?;
        match letter {
            OPEN => {
                let socket = String::from_utf8_lossy(&text).parse().ok().and_then(|port| sockets.get(&port)).cloned();
                let (sender, asked) = unbounded_channel();
                open.insert(connection, sender);
                tasks.spawn(pass_on(connection, socket.unwrap_or_default(), asked, answers.clone()));
            }
            DATA => drop(open.get(&connection).map(|sender| sender.send(text))),
            _ => drop(open.remove(&connection)),
        }
        while tasks.try_join_next().is_some() {}
    }
}

/// A broken connection just ends, and is its client's to report.
async fn pass_on(connection: u32, socket: PathBuf, mut asked: UnboundedReceiver<Vec<u8>>, answers: UnboundedSender<Frame>) {
    let send = |letter, text: &[u8]| drop(answers.send(Frame { connection, letter, text: text.into() }));
    let Ok(stream) = UnixStream::connect(socket).await else { return send(END, &[]) };
    // Dropping the writer tells our server that the client has no more to say.
    let (mut reader, mut writer) = stream.into_split();
    let asking = async move {
        while let Some(text) = asked.recv().await
            && writer.write_all(&text).await.is_ok()
        {}
    };
    let answering = async {
        let mut buffer = vec![0; CHUNK];
        while let Ok(length @ 1..) = reader.read(&mut buffer).await {
            send(DATA, &buffer[..length]);
        }
        send(END, &[]);
    };
    tokio::join!(asking, answering);
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

    use tokio::net::TcpStream;

    use super::*;

    #[tokio::test]
    async fn many_connections_cross_whole_and_apart_and_a_client_that_does_not_read_holds_up_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let free = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let ports @ [echoing, unserved] = free.map(|listener| listener.local_addr().unwrap().port());
        let echo = UnixListener::bind(folder.path().join("echo")).unwrap();
        tokio::spawn(async move {
            while let Ok((stream, _)) = echo.accept().await {
                let (mut reader, mut writer) = stream.into_split();
                tokio::spawn(async move { tokio::io::copy(&mut reader, &mut writer).await });
            }
        });
        let words = listening_on(ports);
        let mut far = crate::command::command(&words[0]);
        let mut far = far.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let sockets = [(echoing, "echo"), (unserved, "absent")].map(|(port, name)| (port, folder.path().join(name)));
        let task = carry(far.stdin.take().unwrap(), far.stdout.take().unwrap(), sockets.into()).await.unwrap();

        let mut deaf = TcpStream::connect(("127.0.0.1", echoing)).await.unwrap();
        deaf.write_all(&vec![0; 16 << 20]).await.unwrap();
        let exchange = async |port: u16, sent: Vec<u8>| {
            let (mut stream, mut heard) = (TcpStream::connect(("127.0.0.1", port)).await.unwrap(), Vec::new());
            stream.write_all(&sent).await.and(stream.shutdown().await).unwrap();
            stream.read_to_end(&mut heard).await.unwrap();
            heard
        };
        let text = |seed: usize| (0..seed * 10_000).map(|index| (index % 251 + seed) as u8).collect::<Vec<_>>();
        let heard = futures::future::join_all((0..40).map(|seed| exchange(echoing, text(seed)))).await;
        assert!(heard.into_iter().enumerate().all(|(seed, heard)| heard == text(seed)));
        assert_eq!(exchange(unserved, Vec::new()).await, b"");

        drop(task);
        assert!(far.wait().await.is_ok(), "it ends when the harness has gone");
    }
}
