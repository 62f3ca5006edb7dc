//! Answers one request: from what is served, from the outside world, or with a refusal.

use std::io::Read;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode, header, request::Parts};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;

use super::{Fetch, FetchOutcome, OWN_DOMAIN, Sources, location};
use crate::digest;
use crate::error::{Attempt, Result};

pub type Reply = Response<Full<Bytes>>;

pub fn reply(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    reply
}

fn header_text<'a>(request: &'a Parts, name: &str) -> &'a str {
    request.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

impl Sources {
    pub(super) async fn answer(&self, scheme: &str, host: &str, request: Request<Incoming>) -> Reply {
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
                Ok(answer) => (FetchOutcome::Answered(answer.status().as_u16()), answer),
                Err(error) => failure(error),
            },
            Err(error) => failure(error),
        };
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

    async fn local_answer(&self, host: &str, request: &Parts, body: &[u8]) -> Result<Option<Reply>> {
        let path = request.uri.path();
        if let Some(values) = self.served().values.get(path).filter(|_| host.ends_with(OWN_DOMAIN)) {
            return Ok(Some(reply(StatusCode::OK, "text/yaml", values.clone())));
        }
        match path.strip_suffix("/info/refs").or(path.strip_suffix("/git-upload-pack")) {
            Some(repository) => self.git_answer(&format!("{host}{repository}"), request, body).await,
            None => self.chart_answer(host, path).await,
        }
    }

    async fn git_answer(&self, url: &str, request: &Parts, body: &[u8]) -> Result<Option<Reply>> {
        let Some(repository) = self.served().repositories.get(&location(url)).cloned() else { return Ok(None) };
        self.served().read.insert(location(url));
        let protocol = header_text(request, "git-protocol");
        if request.method == http::Method::GET {
            let refs = repository.upload_pack(protocol, None).await?;
            return Ok(Some(reply(StatusCode::OK, "application/x-git-upload-pack-advertisement", refs)));
        }
        let mut wanted = body.to_vec();
        if header_text(request, "content-encoding") == "gzip" {
            wanted.clear();
            flate2::read::GzDecoder::new(body).read_to_end(&mut wanted).attempt("read a Git request")?;
        }
        Ok(Some(match repository.upload_pack(protocol, Some(&wanted)).await {
            Ok(pack) => reply(StatusCode::OK, "application/x-git-upload-pack-result", pack),
            Err(error) if error.to_string().contains("not our ref") => {
                reply(StatusCode::NOT_FOUND, "text/plain", "no such commit")
            }
            Err(error) => return Err(error),
        }))
    }

    async fn chart_answer(&self, host: &str, path: &str) -> Result<Option<Reply>> {
        let wanted = format!("{}{}", location(host), path.strip_prefix("/v2").unwrap_or(path).replace("%2B", "+"));
        let repositories = self.served().charts.clone();
        if path == "/v2/" && repositories.keys().any(|place| format!("{place}/").starts_with(&wanted)) {
            return Ok(Some(reply(StatusCode::OK, "application/json", "{}")));
        }
        // Backwards, so that the longest of several matching locations comes first.
        let found = repositories.iter().rev().find(|(place, _)| wanted.to_lowercase().starts_with(&format!("{place}/")));
        let Some((place, repository)) = found else { return Ok(None) };
        self.served().read.insert(place.clone());
        let Some(document) = repository.get(&self.helm, &wanted[place.len() + 1..]).await? else {
            return Ok(Some(reply(StatusCode::NOT_FOUND, "text/plain", "not in the mirror")));
        };
        let digest = HeaderValue::try_from(format!("sha256:{}", digest::sha256(&document.bytes))).attempt("name a digest")?;
        let mut answer = reply(StatusCode::OK, document.media_type, document.bytes);
        answer.headers_mut().insert("docker-content-digest", digest);
        Ok(Some(answer))
    }

    async fn forward(&self, origin: &str, request: &Parts, body: Bytes) -> Result<Reply> {
        let url = format!("{origin}{}", request.uri.path_and_query().map_or("/", |path| path.as_str()));
        self.served().has_forwarded = true;
        let mut headers = request.headers.clone();
        for name in ["proxy-authorization", "proxy-connection", "connection", "host", "transfer-encoding"] {
            headers.remove(name);
        }
        if let Some(login) = self.credentials.header_for(&url).and_then(|login| HeaderValue::try_from(login).ok()) {
            headers.entry(header::AUTHORIZATION).or_insert(login);
        }
        let exchange = async {
            let response = self.upstream.request(request.method.clone(), url).headers(headers).body(body).send().await?;
            let mut answer = Reply::default();
            (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
            answer.headers_mut().remove(header::TRANSFER_ENCODING);
            *answer.body_mut() = Full::new(response.bytes().await?);
            Ok(answer)
        };
        // A signed URL is a credential.
        exchange.await.map_err(reqwest::Error::without_url).attempt(format!("reach {origin}"))
    }
}

fn failure(error: crate::error::Error) -> (FetchOutcome, Reply) {
    (FetchOutcome::Failed(error.to_string()), reply(StatusCode::BAD_GATEWAY, "text/plain", error.to_string()))
}
