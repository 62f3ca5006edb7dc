//! Serving certificates for Services that ask for one, and the authority's bundle wherever that is asked for.

use serde_json::{Map, Value, json};

use super::{namespaces_in_use, owned_by};
use crate::cluster::Api;
use crate::error::Result;
use crate::history::Entry;
use crate::judge::World;
use crate::model::{Json, Key, Object, Part, openshift::SERVICE_CA_MAP};
use crate::pki::Authority;
use crate::standins::{Context, Reaction, StandIn, ca_bundle};

const MANAGER: &str = "service-ca-operator";
const SERVICE_BUNDLE: &str = "service-ca.crt";
const TRUSTED_BUNDLE: &str = "ca-bundle.crt";

/// The annotation under either of its names.
fn asks<'a>(object: &'a Object, what: &str) -> Option<&'a str> {
    let stages = ["beta", "alpha"].into_iter();
    stages.filter_map(|stage| object.annotation(&format!("service.{stage}.openshift.io/{what}"))).find(|value| !value.is_empty())
}

fn wants_bundle(object: &Object) -> bool {
    asks(object, "inject-cabundle").is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub struct ServiceCa {
    authority: Authority,
}

impl ServiceCa {
    pub fn new() -> Result<Self> {
        Ok(Self { authority: Authority::new()? })
    }

    /// A Secret of that name that exists is left as it is, whoever made it. Returns the Secret's key.
    async fn certify(&self, api: &Api, world: &World, service: &Object, name: &str) -> Result<Key> {
        let key = Key::new("", "Secret", service.namespace(), name);
        if world.objects.get(&key).is_none() {
            let host = format!("{}.{}.svc", service.name(), service.namespace());
            let prefixes = if service.text("/spec/clusterIP") == "None" { &["", "*."][..] } else { &[""] };
            let hosts = prefixes.iter().flat_map(|prefix| ["", ".cluster.local"].map(|suffix| format!("{prefix}{host}{suffix}")));
            let (certificate, private) = self.authority.issue_for(hosts.collect())?;
            let annotations = json!({
                "service.beta.openshift.io/originating-service-name": service.name(), "service.beta.openshift.io/originating-service-uid": service.uid(),
            });
            let secret = json!({
                "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls",
                "metadata": {"name": name, "namespace": key.namespace, "annotations": annotations, "ownerReferences": owned_by(service)},
                "stringData": {"tls.crt": certificate.pem() + &self.authority.pem(), "tls.key": private.serialize_pem()},
            });
            // If the name is invalid or a quota is full, the Secret stays missing, as it would on OpenShift.
            let _ = api.try_create(&secret.into()).await?;
        }
        Ok(key)
    }

    /// The manager that fills a ConfigMap, and the `data` that it leaves there as a merge patch.
    fn data_for(&self, map: &Object) -> Option<(&'static str, Map<String, Value>)> {
        let bundle = Value::from(self.authority.pem());
        if wants_bundle(map) {
            let others = map.entries("/data").map(|(name, _)| (name.clone(), Value::Null));
            return Some((MANAGER, others.chain([(SERVICE_BUNDLE.into(), bundle)]).collect()));
        }
        let wants_trusted = map.label("config.openshift.io/inject-trusted-cabundle") == Some("true");
        wants_trusted.then(|| ("cluster-network-operator", [(TRUSTED_BUNDLE.into(), bundle)].into_iter().collect()))
    }
}

impl StandIn for ServiceCa {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let (api, mut served) = (&api.as_manager(MANAGER), Vec::new());
            let lacks_map =
                |namespace: &&Object| world.objects.get(&Key::new("", "ConfigMap", namespace.name(), SERVICE_CA_MAP)).is_none();
            for namespace in namespaces_in_use(world).filter(lacks_map) {
                let annotations = json!({"service.beta.openshift.io/inject-cabundle": "true"});
                let metadata = json!({"name": SERVICE_CA_MAP, "namespace": namespace.name(), "annotations": annotations});
                let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {SERVICE_BUNDLE: self.authority.pem()}});
                let _ = api.try_create(&map.into()).await?;
            }
            for service in world.objects.of_kind("", "Service").filter(|service| !service.is_terminating()) {
                if let Some(name) = asks(service, "serving-cert-secret-name") {
                    served.push(self.certify(api, world, service, name).await?);
                }
            }
            for (map, (manager, data)) in
                world.objects.of_kind("", "ConfigMap").filter_map(|map| Some((map, self.data_for(map)?)))
            {
                if data.iter().any(|(name, value)| map["data"][name] != *value) && !map.is_true("/immutable") {
                    api.as_manager(manager).amend(map, "", json!({"data": data})).await?;
                }
                served.extend((map.name() != SERVICE_CA_MAP).then(|| map.key()));
            }
            for client in ca_bundle::clients(world).filter(|client| wants_bundle(client)) {
                ca_bundle::inject(api, client, self.authority.pem().as_bytes()).await?;
                served.push(client.key());
            }
            Ok(served.into_iter().map(|object| Entry::StoodIn { part: Part::ServiceCa, object }).collect())
        })
    }
}
