//! Objects that ask an operator for a Secret, and the stores and issuers behind them. The stand-ins and the judge share this.

mod needs;
#[cfg(test)]
pub mod tests;

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;
use serde_json::Value;

use super::{Json, Key, Object, Part, Store, selector::picks};

pub const EXTERNAL_SECRETS: &str = "external-secrets.io";
pub const CERT_MANAGER: &str = "cert-manager.io";
/// On a Secret, the keys whose values a stand-in wrote. On a definition, the stand-in that it was declared for.
pub const STOOD_IN: &str = "syncproof.test/stand-in";
pub const CERTIFICATE_NAME: &str = "cert-manager.io/certificate-name";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Store,
    Generator,
    ExternalSecret,
    /// A ClusterExternalSecret, which puts an ExternalSecret into each namespace that it picks.
    Spreader,
    PushSecret,
    SealedSecret,
    Issuer,
    Certificate,
    /// An Ingress whose annotations ask for Certificates.
    Ingress,
}

#[derive(Deserialize)]
pub struct Family {
    pub part: Part,
    pub group: String,
    pub versions: Vec<String>,
    pub kinds: BTreeMap<String, Role>,
}

pub static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| crate::data::parsed("stubs/secrets.yaml"));

/// The operator that a kind belongs to, and what the kind is to it.
pub fn kind_of(key: &Key) -> Option<(Part, Role)> {
    FAMILIES
        .iter()
        .filter(|family| family.group == key.group)
        .find_map(|family| Some((family.part, *family.kinds.get(&key.kind)?)))
}

pub fn is_cluster_wide(kind: &str) -> bool {
    kind.starts_with("Cluster")
}

/// The keys of a Secret whose values a stand-in made up.
pub fn made_up_keys(secret: &Object) -> impl Iterator<Item = &str> {
    secret.annotation(STOOD_IN).into_iter().flat_map(|keys| keys.split(','))
}

/// An object that one of these operators acts on.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub object: &'a Object,
    pub part: Part,
    pub role: Role,
}

impl<'a> Order<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        let (part, role) = match object.kind() {
            "Ingress" => shim_issuer(object).map(|_| (Part::CertManager, Role::Ingress))?,
            _ => kind_of(&object.key()).filter(|(_, role)| *role != Role::Generator)?,
        };
        Some(Self { object, part, role })
    }

    /// All that exist, stores and issuers first.
    pub fn all(objects: &'a Store) -> Vec<Self> {
        let kinds = FAMILIES.iter().flat_map(|family| family.kinds.keys().map(|kind| (family.group.as_str(), kind.as_str())));
        let found = kinds.chain([("networking.k8s.io", "Ingress")]).flat_map(|(group, kind)| objects.of_kind(group, kind));
        let mut all: Vec<_> = found.filter(|object| !object.is_terminating()).filter_map(Self::of).collect();
        all.sort_by_key(|order| !matches!(order.role, Role::Store | Role::Issuer));
        all
    }

    /// The kind and namespace in which only its operator writes a status.
    pub fn domain(self) -> Key {
        match self.role {
            Role::Ingress => Key::new(CERT_MANAGER, "Certificate", self.object.namespace(), ""),
            _ => Key { name: String::new(), ..self.object.key() },
        }
    }

    /// The type of the condition that Argo CD's health check reads.
    pub fn condition(self) -> &'static str {
        if self.role == Role::SealedSecret { "Synced" } else { "Ready" }
    }

    pub fn is_ready(self) -> bool {
        self.object.holds(self.condition())
    }

    /// What its status says is wrong.
    pub fn complaint(self) -> Option<&'a str> {
        self.object.condition(self.condition()).filter(|found| found["status"] == "False").map(|found| found.text("/message"))
    }

    /// The Secret that it writes itself.
    pub fn target(self) -> Option<Key> {
        let name = match self.role {
            Role::ExternalSecret if self.creation_policy() == "None" || self.has_other_target() => return None,
            Role::ExternalSecret => or(self.object.text("/spec/target/name"), self.object.name()),
            Role::SealedSecret => self.object.name(),
            Role::Certificate => self.object.text("/spec/secretName"),
            _ => return None,
        };
        Some(Key::new("", "Secret", self.object.namespace(), name))
    }

    /// Whether it is an ExternalSecret that makes some other kind of object.
    pub fn has_other_target(self) -> bool {
        self.object.at("/spec/target/manifest/kind").as_str().is_some_and(|kind| kind != "Secret")
    }

    pub fn creation_policy(self) -> &'a str {
        or(self.object.text("/spec/target/creationPolicy"), "Owner")
    }

    /// Whether it makes its Secret, as opposed to adding to one that exists.
    pub fn creates(self) -> bool {
        self.creation_policy() != "Merge"
    }

    /// Whether its Secret loses the keys that it does not name.
    pub fn replaces(self, secret: Option<&Object>) -> bool {
        match self.role {
            Role::ExternalSecret => !self.creation_policy().ends_with("Merge"),
            Role::SealedSecret => secret.is_none_or(|secret| !sealing_says(secret, "patch")),
            _ => false,
        }
    }

    /// Whether what an ExternalSecret fetches goes into its Secret as it is, and not only through templates.
    pub fn copies_fetched(self) -> bool {
        let template = self.object.at("/spec/target/template");
        template["mergePolicy"] == "Merge" || template.entries("/data").next().is_none() && !template.has("/templateFrom/0")
    }

    /// Whether its Secret has keys that it does not name.
    pub fn is_open(self) -> bool {
        let fills_data = |source: &Value| or(source.text("/target"), "Data").eq_ignore_ascii_case("data");
        match self.role {
            Role::ExternalSecret => {
                self.object.list("/spec/target/template/templateFrom").iter().any(fills_data)
                    || self.copies_fetched() && self.object.has("/spec/dataFrom/0")
            }
            // The oldest format seals the whole Secret as one text.
            Role::SealedSecret => self.object.has("/spec/data"),
            _ => false,
        }
    }

    /// The ExternalSecrets or Certificates that are made of it.
    pub fn offspring(self, objects: &Store) -> Vec<Object> {
        let object = self.object;
        let make = |version: &Value, kind: &str, namespace: &str, name: &str, metadata: &Value, spec: Value| {
            let metadata = serde_json::json!({
                "name": name, "namespace": namespace, "labels": metadata["labels"], "annotations": metadata["annotations"],
            });
            Object::from(serde_json::json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}))
        };
        match self.role {
            Role::Spreader => {
                let (spec, name) = (&object["spec"], or(object.text("/spec/externalSecretName"), object.name()));
                let is_picked = |namespace: &&Object| {
                    let mut selectors = spec.list("/namespaceSelectors").iter().chain([&spec["namespaceSelector"]]);
                    spec.texts("/namespaces").any(|listed| listed == namespace.name())
                        || selectors.any(|selector| picks(selector, namespace.at("/metadata/labels")))
                };
                let (version, metadata) = (&object["apiVersion"], &spec["externalSecretMetadata"]);
                let picked = objects.of_kind("", "Namespace").filter(|namespace| !namespace.is_terminating()).filter(is_picked);
                picked
                    .map(|found| {
                        make(version, "ExternalSecret", found.name(), name, metadata, spec["externalSecretSpec"].clone())
                    })
                    .collect()
            }
            Role::Ingress => {
                let (version, issuer) = (Value::from(format!("{CERT_MANAGER}/v1")), shim_issuer(object));
                let complete =
                    object.list("/spec/tls").iter().filter(|tls| tls.has("/hosts/0") && !tls.text("/secretName").is_empty());
                let certify = |tls: &Value| {
                    let spec =
                        serde_json::json!({"secretName": tls["secretName"], "dnsNames": tls["hosts"], "issuerRef": issuer});
                    make(&version, "Certificate", object.namespace(), tls.text("/secretName"), &Value::Null, spec)
                };
                complete.map(certify).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether the object is made of it, directly or through its offspring.
    pub fn leads_to(self, objects: &Store, key: &Key) -> bool {
        let is_it = |child: &Object| child.key() == *key || Order::of(child).and_then(Order::target).as_ref() == Some(key);
        self.target().as_ref() == Some(key) || self.offspring(objects).iter().any(is_it)
    }
}

/// The `issuerRef` that an Ingress's annotations amount to. Those that contradict each other amount to none.
fn shim_issuer(ingress: &Object) -> Option<Value> {
    let said = |name: &str| ingress.annotation(&format!("{CERT_MANAGER}/{name}"));
    let (kind, group) = (said("issuer-kind"), said("issuer-group"));
    let (name, kind) = match (said("issuer"), said("cluster-issuer")) {
        (Some(name), None) => (name, kind.unwrap_or("Issuer")),
        (None, Some(name)) if kind.or(group).is_none() => (name, "ClusterIssuer"),
        _ => return None,
    };
    (!name.is_empty()).then(|| serde_json::json!({"name": name, "kind": kind, "group": group.unwrap_or(CERT_MANAGER)}))
}

/// Whether one of Sealed Secrets' switches is on in the annotations of an object or a template.
pub fn sealing_says(object: &Value, switch: &str) -> bool {
    object["metadata"]["annotations"][format!("sealedsecrets.bitnami.com/{switch}")] == "true"
}

fn or<'a>(written: &'a str, default: &'a str) -> &'a str {
    if written.is_empty() { default } else { written }
}
