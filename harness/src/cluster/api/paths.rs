//! Requests by path, for what is not one object of a known kind: health checks, reviews, lists and logs.

use http::{Method, Request, header};
use kube::api::GetParams;
use serde_json::{Value, json};

use super::{Api, accepted, answer, demand};
use crate::error::{Attempt, Refusal, Result};
use crate::model::{Json, Key, Object};

const JSON: &str = "application/json";
const OPENAPI_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";

impl Api {
    pub async fn path_of(&self, key: &Key) -> Result<String> {
        let collection = kube::core::Request::new(self.resource(&key.group, &key.kind).await?.path(&key.namespace));
        Ok(collection.get(&key.name, &GetParams::default()).attempt(format!("name {key} in a request"))?.uri().path().into())
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        media_type: &str,
        body: Option<&Value>,
    ) -> Result<Result<Object, Refusal>> {
        let action = format!("{method} {path}");
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, media_type);
        let request = request.body(body.map(Value::to_string).unwrap_or_default().into_bytes()).attempt(&action)?;
        answer(&action, self.client.request(request)).await
    }

    pub async fn text(&self, path: &str) -> Result<String> {
        let action = format!("read {path}");
        let request = Request::get(path).header(header::ACCEPT, "*/*").body(Vec::new()).attempt(&action)?;
        demand(&action, self.client.request_text(request)).await
    }

    /// The API server builds its OpenAPI documents at the first request, which costs it a second, and Argo CD needs them
    /// for its first comparison. Asking now moves that to a time when a core is idle. Nothing depends on the answers.
    pub fn prime_schemas(&self) {
        let client = self.client.clone();
        tokio::spawn(async move {
            for (path, form) in [("/openapi/v2", OPENAPI_PROTOBUF), ("/openapi/v3", JSON), ("/openapi/v3/api/v1", JSON)] {
                let request = Request::get(path).header(header::ACCEPT, form).body(kube::client::Body::empty()).ok()?;
                client.send(request).await.ok()?;
            }
            Some(())
        });
    }

    pub async fn try_get(&self, path: &str) -> Result<Result<Object, Refusal>> {
        self.send(Method::GET, path, JSON, None).await
    }

    /// The authorizer's answer. `attributes` are the API's `ResourceAttributes`.
    pub async fn may(&self, user: &str, groups: &[String], attributes: &Value) -> Result<bool> {
        let spec = json!({"user": user, "groups": groups, "resourceAttributes": attributes});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        Ok(self.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?.is_true("/status/allowed"))
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Object> {
        accepted(format!("post to {path}"), self.send(Method::POST, path, JSON, Some(body)).await?)
    }
}
