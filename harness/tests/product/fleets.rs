//! Spokes, as a repository declares them.

use std::net::TcpListener;

use serde_json::json;

use crate::support::{Sandbox, fixture};

#[test]
fn nothing_that_a_cluster_secret_names_is_contacted_or_run() {
    let (sandbox, listener) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, mark) = (listener.local_addr().unwrap(), sandbox.path("ran"));
    let command = json!({"command": "touch", "args": [mark], "apiVersion": "client.authentication.k8s.io/v1"});
    let config =
        json!({"execProviderConfig": command, "proxyUrl": format!("http://{address}"), "bearerToken": "theirs"}).to_string();
    for (name, server) in [("north", format!("https://{address}")), ("hub", "https://kubernetes.default.svc".into())] {
        let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "tier": if name == "hub" { "edge" } else { "core" }});
        let (metadata, entries) = (
            json!({"name": name, "namespace": "argocd", "labels": labels}),
            json!({"name": name, "server": server, "config": config}),
        );
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries});
        sandbox.write(&format!("clusters/{name}.yaml"), secret.to_string());
    }
    // Only the flag's label has the set select the spoke.
    let flags = "--set generator=clusters --prerequisite clusters --cluster north,tier=edge --steps install --out out";
    sandbox.run(&format!("check {} {flags}", fixture("fleet"))).expect(0, &[]);
    assert_eq!(sandbox.report("out")["scenarios"][0]["clusters"], json!([{"name": "north", "origin": "given", "pulls": false}]));
    assert!(sandbox.histories("out").concat().contains("gateway-hub"));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err() && !mark.exists());
}
