//! What Services and Ingresses lead to.

use std::collections::BTreeSet;

use super::{Json, Key, Object};

/// `None` for anything but a Service that picks pods by their labels.
pub fn selector(service: &Object) -> Option<Vec<(&str, &str)>> {
    let picks_pods = service.key().is("", "Service") && service.text("/spec/type") != "ExternalName";
    let labels: Vec<_> = service.entries("/spec/selector").map(|(name, value)| (name.as_str(), value.text(""))).collect();
    (picks_pods && !labels.is_empty()).then_some(labels)
}

/// The Services that an Ingress routes to.
pub fn backends(ingress: &Object) -> BTreeSet<Key> {
    let paths = ingress.list("/spec/rules").iter().flat_map(|rule| rule.list("/http/paths"));
    let services = paths.map(|path| path.at("/backend/service")).chain([ingress.at("/spec/defaultBackend/service")]);
    // With that port, AWS's controller reads the name as that of an annotation.
    let real = services
        .filter(|service| ingress.kind() == "Ingress" && !service.is_null() && service.text("/port/name") != "use-annotation");
    real.map(|service| Key::new("", "Service", ingress.namespace(), service.text("/name"))).collect()
}
