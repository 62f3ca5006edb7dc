//! The namespaces, catalogs and settings that a new OpenShift cluster has, from `clusters/openshift/fresh.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use futures::future::{LocalBoxFuture, try_join_all};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::history::Entry;
use crate::model::openshift::{APPS_DOMAIN, minor_release, olm};
use crate::model::{Json, Key, Object, Part, RBAC};
use crate::standins::{Context, Reaction, Setting, StandIn};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Contents {
    namespaces: Vec<String>,
    rare_namespaces: Vec<String>,
    catalogs: Vec<String>,
    objects: Vec<Value>,
    roles: BTreeMap<String, Value>,
}

static CONTENTS: LazyLock<Contents> = LazyLock::new(|| crate::data::parsed("openshift/fresh.yaml"));

pub fn has_namespace(name: &str) -> bool {
    CONTENTS.namespaces.iter().chain(&CONTENTS.rare_namespaces).any(|own| own == name)
}

pub struct FreshCluster;

impl StandIn for FreshCluster {
    fn install<'a>(&'a mut self, Setting { api, spec, .. }: Setting<'a>) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let names = CONTENTS.namespaces.iter().chain(CONTENTS.rare_namespaces.iter().filter(|name| spec.may_mention(name)));
            api.apply_all(names.map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))).await?;
            let catalogs = CONTENTS.catalogs.iter().filter(|_| !spec.scenario.mode.disconnected).map(|name| {
                let metadata = json!({"name": name, "namespace": olm::GLOBAL_CATALOGS});
                json!({"apiVersion": format!("{}/v1alpha1", olm::GROUP), "kind": "CatalogSource", "metadata": metadata, "spec": {"sourceType": "grpc"}})
            });
            let roles = CONTENTS.roles.iter().map(|(name, rules)| {
                json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules})
            });
            let version = format!("4.{}.0", minor_release(spec.scenario.kubernetes_version()));
            let filled = CONTENTS.objects.iter().map(|object| {
                let text = object.to_string().replace("@version@", &version).replace("@apps@", APPS_DOMAIN);
                serde_json::from_str(&text).expect("filling in keeps it JSON")
            });
            let is_served =
                |object: &Object| api.known(&object.key().group, object.kind()).is_some() && !api.spares(&object.key());
            let put = async |object: Object| {
                api.apply(object.clone()).await?;
                if object.has("/status") {
                    api.patch(&object.key(), "/status", &json!({"status": object["status"]})).await?;
                }
                Ok::<_, crate::error::Error>(())
            };
            try_join_all(catalogs.chain(roles).chain(filled).map(Object::from).filter(is_served).map(put)).await.map(drop)
        })
    }

    fn reconcile<'a>(&'a mut self, Context { world, .. }: Context<'a>) -> Reaction<'a> {
        let used = world
            .renderer
            .keys()
            .map(|key| key.namespace.as_str())
            .filter(|name| name.starts_with("openshift") && has_namespace(name));
        let entries = used.map(|name| Entry::StoodIn { part: Part::FreshCluster, object: Key::new("", "Namespace", "", name) });
        Box::pin(std::future::ready(Ok(entries.collect())))
    }
}
