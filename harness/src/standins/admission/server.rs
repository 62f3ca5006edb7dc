//! The webhooks' connections, and the form of an AdmissionReview.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Bytes, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rustls::sign::CertifiedKey;
use serde_json::{Value, json};
use tokio::net::{UnixListener, UnixStream};
use tokio_util::task::AbortOnDropHandle;

use super::{Reviewer, review::Verdict};
use crate::error::{Attempt, Result};
use crate::model::own_webhooks::NO_ANSWER;

/// Serves until the handle is dropped. A broken connection is the API server's to report.
pub fn serve(listener: UnixListener, identity: Arc<CertifiedKey>, reviewer: Arc<Reviewer>) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        // The API server keeps its connections open, and they end with this set.
        let mut connections = tokio::task::JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(connection(stream, identity.clone(), reviewer.clone()));
        }
    }))
}

async fn connection(stream: UnixStream, identity: Arc<CertifiedKey>, reviewer: Arc<Reviewer>) -> Result<()> {
    let stream = TokioIo::new(crate::pki::accept(stream, identity).await?);
    http1::Builder::new()
        .serve_connection(stream, service_fn(|request| answer(&reviewer, request)))
        .await
        .attempt("serve admission")
}

async fn answer(reviewer: &Reviewer, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, hyper::Error> {
    let may_mutate = request.uri().path() == "/mutate";
    let body: Value = serde_json::from_slice(&request.into_body().collect().await?.to_bytes()).unwrap_or_default();
    let verdict = reviewer.review(&body["request"], may_mutate).await.unwrap_or_else(|error| Verdict::Refused {
        code: 500,
        message: format!("{NO_ANSWER} {}", reviewer.failure.get_or_init(|| error.to_string())),
    });
    let mut response = match verdict {
        Verdict::Admitted(None) => json!({"allowed": true}),
        Verdict::Admitted(Some(changed)) => {
            let patch = json_patch::diff(&body["request"]["object"], &changed);
            json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(json!(patch).to_string())})
        }
        Verdict::Refused { code, message } => json!({"allowed": false, "status": {"code": code, "message": message}}),
    };
    response["uid"] = body["request"]["uid"].clone();
    let mut reply =
        Response::new(json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "response": response}).to_string().into());
    reply.headers_mut().insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
    Ok(reply)
}
