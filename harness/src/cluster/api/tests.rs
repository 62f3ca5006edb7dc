use std::{convert::Infallible, sync::Arc};

use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::Api;
use crate::error::{Error, Refusal};
use crate::model::{Json, Key, Object};

fn served(kind: &str, scope: &str) -> Value {
    json!({"resource": format!("{}s", kind.to_lowercase()), "responseKind": {"kind": kind}, "scope": scope, "verbs": ["watch"]})
}

fn widget() -> Value {
    json!({
        "apiVersion": "shop.example/v1", "kind": "Widget", "top": [1, 2.5, null], "status": {"ready": true},
        "metadata": {
            "name": "whole", "namespace": "shop", "uid": "1", "creationTimestamp": "2020-01-02T03:04:05Z",
            "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:top": {}}, "time": "2020-01-02T03:04:05Z"}],
        },
    })
}

/// Serves discovery and one Widget, refuses another, and answers the rest with what it was asked.
async fn respond(request: Request<Incoming>) -> Result<Response<Full<bytes::Bytes>>, Infallible> {
    let path = request.uri().path().to_owned();
    let sent: Value = serde_json::from_slice(&request.collect().await.unwrap().to_bytes()).unwrap_or_default();
    let (code, body) = match path.as_str() {
        "/api" => (200, json!({"items": [{"versions": [{"version": "v1", "resources": [served("Node", "Cluster")]}]}]})),
        "/apis" => {
            let down = json!({"metadata": {"name": "metrics.example"}, "versions": [{"version": "v1", "freshness": "Stale"}]});
            let shop = json!({"metadata": {"name": "shop.example"}, "versions": [
                {"version": "v1", "resources": [served("Widget", "Namespaced")]},
                {"version": "v2", "resources": [served("Widget", "Namespaced"), served("Gadget", "Cluster")]},
            ]});
            (200, json!({"items": [down, shop]}))
        }
        "/apis/shop.example/v1/namespaces/shop/widgets/whole" => (200, widget()),
        "/apis/shop.example/v1/namespaces/shop/widgets/barred" => (403, json!({"code": 403, "message": "not yours"})),
        _ => (200, json!({"path": path, "sent": sent})),
    };
    Ok(Response::builder().status(code).body(body.to_string().into()).unwrap())
}

fn client_of(listener: &TcpListener) -> Api {
    let address = format!("http://{}", listener.local_addr().unwrap());
    Api::with(kube::Config::new(address.parse().unwrap()), Arc::default()).unwrap()
}

async fn api() -> Api {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let api = client_of(&listener);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(http1::Builder::new().serve_connection(hyper_util::rt::TokioIo::new(stream), service_fn(respond)));
        }
    });
    api
}

fn key(name: &str) -> Key {
    Key::new("shop.example", "Widget", "shop", name)
}

#[tokio::test]
async fn discovery_gives_each_kind_once_and_survives_a_group_that_is_down() {
    let paths: Vec<_> = api().await.discover().await.unwrap().iter().map(|kind| kind.path("shop")).collect();
    assert_eq!(paths, ["/api/v1/nodes", "/apis/shop.example/v1/namespaces/shop/widgets", "/apis/shop.example/v2/gadgets"]);
}

#[tokio::test]
async fn an_object_comes_back_whole() {
    assert_eq!(*api().await.get(&key("whole")).await.unwrap(), widget());
}

#[tokio::test]
async fn an_object_is_sent_as_it_is_written() {
    let (api, mut written) = (api().await, widget());
    written["metadata"] = json!({"name": "new", "namespace": "shop", "labels": {"empty": null}});
    let object = Object::from(written.clone());
    assert_eq!(api.try_put(&object).await.unwrap().unwrap()["sent"], written);
    assert_eq!(api.apply(object).await.unwrap()["sent"], written);
}

#[tokio::test]
async fn names_are_escaped() {
    let (api, escaped) = (api().await, "/apis/shop.example/v1/namespaces/shop/widgets/a%20b%3F");
    assert_eq!(api.path_of(&key("a b?")).await.unwrap(), escaped);
    assert_eq!(api.patch(&key("a b?"), "/status", &json!({})).await.unwrap().text("/path"), format!("{escaped}/status"));
}

#[tokio::test]
async fn a_name_that_no_path_can_hold_is_a_refusal() {
    assert_eq!(api().await.try_patch(&key("a/b"), "", &json!({})).await.unwrap().unwrap_err().code, 400);
}

#[tokio::test]
async fn a_refusal_an_unknown_kind_and_a_lost_connection_are_three_errors() {
    let api = api().await;
    assert!(matches!(api.get(&key("barred")).await, Err(Error::Refused { source: Refusal { code: 403, .. }, .. })));
    assert!(matches!(api.resource("shop.example", "Wodget").await, Err(Error::UnknownKind { kind, .. }) if kind == "Wodget"));

    let hanging_up = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let api = client_of(&hanging_up);
    let (answer, _) = tokio::join!(api.try_get("/version"), async { drop(hanging_up.accept().await) });
    assert!(matches!(answer, Err(Error::Connection { .. })), "{answer:?}");
}
