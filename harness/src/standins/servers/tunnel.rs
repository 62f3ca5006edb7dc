//! The API server's connections: `CONNECT` to a Service's address, and then TLS as that Service.

use std::{convert::Infallible, path::PathBuf, sync::Arc};

use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::{body::Bytes, body::Incoming, ext::ReasonPhrase, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rustls::sign::CertifiedKey;
use tokio::net::{UnixListener, UnixStream};
use tokio_util::task::AbortOnDropHandle;

use super::{Backend, Switchboard, answers};
use crate::cluster::AdmissionRoute;
use crate::error::{AtPath, Attempt, Result};

type Reply = Response<Full<Bytes>>;

/// The API server quotes the reason in its error.
fn refusal(status: StatusCode, reason: &'static str) -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = status;
    reply.extensions_mut().insert(ReasonPhrase::from_static(reason.as_bytes()));
    reply
}

/// Serves until the handle is dropped. A broken connection is the API server's to report.
pub(super) fn serve(listener: UnixListener, switchboard: Switchboard, own: AdmissionRoute) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (switchboard, own) = (switchboard.clone(), own.clone());
            let service =
                service_fn(move |request| std::future::ready(Ok::<_, Infallible>(connect(&switchboard, &own, request))));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades());
        }
    }))
}

fn connect(switchboard: &Switchboard, own: &AdmissionRoute, request: Request<Incoming>) -> Reply {
    if request.uri().host() == Some(&own.host) {
        tokio::spawn(relay(request, own.socket.clone()));
        return Reply::default();
    }
    let shared = switchboard.lock();
    match shared.backends.get(request.uri().host().unwrap_or_default()) {
        Some(Backend { pods, .. }) if !pods.iter().any(|pod| shared.ready.contains(pod)) => {
            refusal(StatusCode::SERVICE_UNAVAILABLE, "no pod behind the Service is ready")
        }
        Some(Backend { identity: Some(identity), .. }) => {
            tokio::spawn(tunnel(switchboard.clone(), identity.clone(), request));
            Reply::default()
        }
        _ => refusal(StatusCode::NOT_IMPLEMENTED, "no container runs here"),
    }
}

async fn open(connect: Request<Incoming>) -> Result<TokioIo<hyper::upgrade::Upgraded>> {
    hyper::upgrade::on(connect).await.map(TokioIo::new).attempt("open a tunnel")
}

async fn relay(connect: Request<Incoming>, socket: PathBuf) -> Result<()> {
    let (mut near, mut far) = (open(connect).await?, UnixStream::connect(&socket).await.at(&socket)?);
    tokio::io::copy_bidirectional(&mut near, &mut far).await.map(drop).at(&socket)
}

async fn tunnel(switchboard: Switchboard, identity: Arc<CertifiedKey>, connect: Request<Incoming>) -> Result<()> {
    let stream = crate::pki::accept(open(connect).await?, identity).await?;
    let service = service_fn(|request: Request<Incoming>| async {
        let (head, body) = request.into_parts();
        let body = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
        let Some((part, object, answer)) = answers::to(head.uri.path(), &body) else {
            return Ok::<_, hyper::Error>(refusal(StatusCode::NOT_FOUND, "no container runs here"));
        };
        switchboard.lock().answered.push((part, object));
        let mut reply = Reply::new(answer.to_string().into());
        reply.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
        Ok(reply)
    });
    // Each call connects anew, and so learns whether the pod is still there.
    http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service).await.attempt("serve a tunnel")
}
