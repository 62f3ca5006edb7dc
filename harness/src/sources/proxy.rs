//! The proxy's connections: credentials, SOCKS or `CONNECT`, and TLS under our own authority.

use std::{convert::Infallible, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Method, Request, StatusCode, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, UnixListener};
use tokio_util::{either::Either, task::AbortOnDropHandle};

use super::Sources;
use super::routes::{Reply, reply};
use crate::error::{Attempt, Result};

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl Sources {
    /// Serves until the handle is dropped. A broken connection is its client's to report.
    pub fn serve(self: &Arc<Self>, listener: Listener) -> AbortOnDropHandle<()> {
        let sources = self.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                let accepted = match &listener {
                    Listener::Tcp(listener) => listener.accept().await.map(|(stream, _)| Either::Left(stream)),
                    Listener::Unix(listener) => listener.accept().await.map(|(stream, _)| Either::Right(stream)),
                };
                let Ok(stream) = accepted else { return };
                tokio::spawn(sources.clone().connection(stream));
            }
        }))
    }

    async fn connection(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let mut stream = BufReader::new(stream);
        if stream.fill_buf().await.is_ok_and(|start| start.first() == Some(&super::ssh::SOCKS_VERSION)) {
            let _ = self.ssh_connection(stream).await;
            return;
        }
        let service = service_fn(|request| async { Ok::<_, Infallible>(self.clone().proxied(request).await) });
        let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    }

    async fn proxied(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let expected = format!("Basic {}", BASE64_STANDARD.encode(format!("syncproof:{}", self.token)));
        if request.headers().get(header::PROXY_AUTHORIZATION).is_none_or(|given| *given != expected) {
            let mut challenge = reply(StatusCode::PROXY_AUTHENTICATION_REQUIRED, "text/plain", "");
            challenge
                .headers_mut()
                .insert(header::PROXY_AUTHENTICATE, header::HeaderValue::from_static("Basic realm=\"syncproof\""));
            return challenge;
        }
        let Some(authority) = request.uri().authority().cloned() else {
            return reply(StatusCode::BAD_REQUEST, "text/plain", "this is a proxy");
        };
        if request.method() != Method::CONNECT {
            return self.answer("http", authority.as_str(), request).await;
        }
        if self.is_cluster(authority.as_str()) {
            return self.relay(authority.as_str(), hyper::upgrade::on(request)).await;
        }
        tokio::spawn(self.tunnel(authority, request));
        Reply::default()
    }

    /// Every tunnel ends here, because one host can hold both aliased and real repositories.
    async fn tunnel(self: Arc<Self>, authority: http::uri::Authority, connect: Request<Incoming>) -> Result<()> {
        let stream = TokioIo::new(hyper::upgrade::on(connect).await.attempt("open a tunnel")?);
        let stream = TokioIo::new(crate::pki::accept(stream, self.authority.identity(authority.host())?).await?);
        let host = authority.as_str().trim_end_matches(":443");
        let service = service_fn(|request| async { Ok::<_, Infallible>(self.answer("https", host, request).await) });
        http1::Builder::new().serve_connection(stream, service).await.attempt("serve a tunnel")
    }
}
