//! Answers one request: from what is served, from the outside world, or with a refusal.

use std::{io::Read, sync::Arc};

use bytes::Bytes;
use futures::TryStreamExt;
use http::{HeaderValue, Request, Response, StatusCode, header, request::Parts};
use http_body_util::{BodyExt, Full, StreamBody, combinators::BoxBody};
use hyper::body::{Frame, Incoming};
use tokio_util::io::ReaderStream;

use super::upstream::{Answer, Outgoing};
use super::{Fetch, FetchOutcome, OWN_DOMAIN, Sources, location, repository::Service};
use crate::digest;
use crate::error::{Attempt, Result};
use crate::model::{NOT_SERVED, REDIRECT_HOST};

pub type Reply = Response<BoxBody<Bytes, std::io::Error>>;

fn whole(bytes: Bytes) -> BoxBody<Bytes, std::io::Error> {
    Full::new(bytes).map_err(|never| match never {}).boxed()
}

pub fn reply(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(whole(body.into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    reply
}

fn header_text<'a>(request: &'a Parts, name: &str) -> &'a str {
    request.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

impl Sources {
    pub(super) async fn answer(self: &Arc<Self>, scheme: &str, host: &str, request: Request<Incoming>) -> Reply {
        let (request, body) = request.into_parts();
        let Ok(body) = body.collect().await.map(|body| body.to_bytes()) else {
            return reply(StatusCode::BAD_REQUEST, "text/plain", "");
        };
        let (outcome, answer) = match self.local_answer(host, &request, &body).await {
            Ok(Some(answer)) => return answer,
            Ok(None) if host.ends_with(OWN_DOMAIN) => return reply(StatusCode::NOT_FOUND, "text/plain", "not in the mirror"),
            Ok(None) if self.disconnected => {
                (FetchOutcome::Refused, reply(StatusCode::FORBIDDEN, "text/plain", "disconnected: not in the mirror"))
            }
            Ok(None) => match self.forward(&format!("{scheme}://{host}"), &request, body).await {
                Ok(Answer { response, denial }) => {
                    (denial.map_or(FetchOutcome::Answered(response.status().as_u16()), FetchOutcome::Denied), response.map(whole))
                }
                Err(error) => failure(error),
            },
            Err(error) => failure(error),
        };
        if let FetchOutcome::Failed(why) | FetchOutcome::Denied(why) = &outcome {
            self.served().troubles.insert(host.into(), why.clone());
        }
        let fetch = Fetch {
            host: host.into(),
            path: request.uri.path().into(),
            agent: header_text(&request, "user-agent").into(),
            outcome,
        };
        // Nobody listens once the scenario has ended.
        let _ = self.fetches.send(fetch);
        answer
    }

    async fn local_answer(self: &Arc<Self>, host: &str, request: &Parts, body: &[u8]) -> Result<Option<Reply>> {
        let path = request.uri.path();
        if let Some(values) = self.served().values.get(path).filter(|_| host.ends_with(OWN_DOMAIN)) {
            return Ok(Some(reply(StatusCode::OK, "text/yaml", values.clone())));
        }
        let ends = ["/info/refs", "/git-upload-pack", "/git-receive-pack"];
        match ends.iter().find_map(|end| path.strip_suffix(end)) {
            Some(repository) => self.git_answer(host, repository, request, body).await,
            None => self.chart_answer(host, path).await,
        }
    }

    async fn git_answer(&self, host: &str, path: &str, request: &Parts, body: &[u8]) -> Result<Option<Reply>> {
        let url = if host == REDIRECT_HOST { path.trim_start_matches('/').into() } else { format!("{host}{path}") };
        let is_push = request.uri.path().ends_with("/git-receive-pack")
            || request.uri.query().is_some_and(|query| query.contains("git-receive-pack"));
        let Some(remote) = self.read_remote(&url) else {
            // A hydrator must never write to the real repository.
            let refusal = || reply(StatusCode::NOT_FOUND, "text/plain", format!("{NOT_SERVED} {}", location(&url)));
            return Ok((is_push || host == REDIRECT_HOST).then(refusal));
        };
        let (service, listing, result) = match is_push {
            true => (Service::Push, "application/x-git-receive-pack-advertisement", "application/x-git-receive-pack-result"),
            false => (Service::Fetch, "application/x-git-upload-pack-advertisement", "application/x-git-upload-pack-result"),
        };
        let protocol = header_text(request, "git-protocol");
        if request.method == http::Method::GET {
            let title = format!("# service=git-{}\n", service.name());
            let opening = format!("{:04x}{title}0000", title.len() + 4).into_bytes();
            return Ok(Some(reply(StatusCode::OK, listing, [opening, remote.list_refs(service, protocol).await?].concat())));
        }
        let mut wanted = body.to_vec();
        if header_text(request, "content-encoding") == "gzip" {
            wanted.clear();
            flate2::read::GzDecoder::new(body).read_to_end(&mut wanted).attempt("read a Git request")?;
        }
        Ok(Some(match remote.serve(service, protocol, Some(&wanted)).await {
            Ok(pack) => {
                let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(pack), 1 << 18).map_ok(Frame::data);
                reply(StatusCode::OK, result, "").map(|_| StreamBody::new(chunks).boxed())
            }
            Err(error) if error.to_string().contains("not our ref") => {
                reply(StatusCode::NOT_FOUND, "text/plain", "no such commit")
            }
            Err(error) => return Err(error),
        }))
    }

    async fn chart_answer(self: &Arc<Self>, host: &str, path: &str) -> Result<Option<Reply>> {
        let wanted = format!("{}{}", location(host), path.strip_prefix("/v2").unwrap_or(path).replace("%2B", "+"));
        let repositories = self.served().charts.clone();
        if path == "/v2/" && repositories.keys().any(|place| format!("{place}/").starts_with(&wanted)) {
            return Ok(Some(reply(StatusCode::OK, "application/json", "{}")));
        }
        // Backwards, so that the longest of several matching locations comes first.
        let found = repositories.iter().rev().find(|(place, _)| wanted.to_lowercase().starts_with(&format!("{place}/")));
        let Some((place, repository)) = found else { return Ok(None) };
        self.served().read.insert(place.clone());
        let Some(document) = repository.get(self, &wanted[place.len() + 1..]).await? else {
            return Ok(Some(reply(StatusCode::NOT_FOUND, "text/plain", "not in the mirror")));
        };
        let digest = HeaderValue::try_from(format!("sha256:{}", digest::sha256(&document.bytes))).attempt("name a digest")?;
        let mut answer = reply(StatusCode::OK, document.media_type, document.bytes);
        answer.headers_mut().insert("docker-content-digest", digest);
        Ok(Some(answer))
    }

    async fn forward(&self, origin: &str, request: &Parts, body: Bytes) -> Result<Answer> {
        let url = format!("{origin}{}", request.uri.path_and_query().map_or("/", |path| path.as_str()));
        self.served().has_forwarded = true;
        let mut headers = request.headers.clone();
        for name in ["proxy-authorization", "proxy-connection", "connection", "host", "transfer-encoding"] {
            headers.remove(name);
        }
        let url = url.parse::<url::Url>().attempt(format!("reach {origin}"))?;
        let mut answer = self.upstream.send(Outgoing { method: request.method.clone(), url, headers, body }).await?;
        answer.response.headers_mut().remove(header::TRANSFER_ENCODING);
        Ok(answer)
    }
}

fn failure(error: crate::error::Error) -> (FetchOutcome, Reply) {
    (FetchOutcome::Failed(error.to_string()), reply(StatusCode::BAD_GATEWAY, "text/plain", error.to_string()))
}
