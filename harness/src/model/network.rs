//! What Services and Ingresses lead to.

use std::collections::BTreeSet;

use super::{ADMISSION, Json, Key, Object, openshift::route};

/// `None` for anything but a Service that picks pods by their labels.
pub fn selector(service: &Object) -> Option<Vec<(&str, &str)>> {
    let picks_pods = service.key().is("", "Service") && service.text("/spec/type") != "ExternalName";
    let labels: Vec<_> = service.entries("/spec/selector").map(|(name, value)| (name.as_str(), value.text(""))).collect();
    (picks_pods && !labels.is_empty()).then_some(labels)
}

/// The Services that an Ingress or a Route leads to.
pub fn backends(ingress: &Object) -> BTreeSet<Key> {
    let paths = ingress.list("/spec/rules").iter().flat_map(|rule| rule.list("/http/paths"));
    let services = paths.map(|path| path.at("/backend/service")).chain([ingress.at("/spec/defaultBackend/service")]);
    // With that port, AWS's controller reads the name as that of an annotation.
    let real = services
        .filter(|service| ingress.kind() == "Ingress" && !service.is_null() && service.text("/port/name") != "use-annotation");
    let targets = ingress.list("/spec/alternateBackends").iter().chain([ingress.at("/spec/to")]);
    let routed = targets.filter(|target| ingress.key().is(route::GROUP, route::KIND) && target.has("/name"));
    real.chain(routed).map(|service| Key::new("", "Service", ingress.namespace(), service.text("/name"))).collect()
}

/// A call that the API server makes to a Service: one admission webhook, or an aggregated API.
#[derive(Clone, Copy)]
pub struct Callback<'a> {
    pub configuration: &'a Object,
    client: &'a serde_json::Value,
}

impl<'a> Callback<'a> {
    pub const KINDS: [(&'static str, &'static str); 3] = [
        (ADMISSION, "ValidatingWebhookConfiguration"),
        (ADMISSION, "MutatingWebhookConfiguration"),
        ("apiregistration.k8s.io", "APIService"),
    ];

    pub fn all(configuration: &'a Object) -> impl Iterator<Item = Self> {
        let clients =
            configuration.list("/webhooks").iter().map(|webhook| &webhook["clientConfig"]).chain([&configuration["spec"]]);
        clients.filter(|client| client.has("/service")).map(move |client| Self { configuration, client })
    }

    pub fn service(self) -> Key {
        Key::new("", "Service", self.client.text("/service/namespace"), self.client.text("/service/name"))
    }

    pub fn names_an_authority(self) -> bool {
        !self.client.text("/caBundle").is_empty()
    }

    pub fn trusts_anyone(self) -> bool {
        self.client.is_true("/insecureSkipTLSVerify")
    }
}
