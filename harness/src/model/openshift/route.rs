//! What OpenShift's API server and its default router make of a Route.

use serde_json::{Value, json};

use super::APPS_DOMAIN;
use crate::model::{Json, Object};

pub const GROUP: &str = "route.openshift.io";
pub const KIND: &str = "Route";
const LONGEST_LABEL: usize = 63;
const LONGEST_HOST: usize = 253;
const CERTIFICATES: [&str; 4] = ["certificate", "key", "caCertificate", "destinationCACertificate"];

/// The Route as it is stored: with defaults and a host, and without the empty fields that the server does not keep.
pub fn stored(written: &Value, old: Option<&Value>) -> Value {
    let mut route = written.clone();
    let spec = &mut route["spec"];
    if !spec.is_object() {
        return written.clone();
    }
    drop_empty(spec);
    let default = |field: &mut Value, value: Value| *field = Some(field.take()).filter(|own| !own.is_null()).unwrap_or(value);
    let target = |target: &mut Value| {
        // The schema says what is wrong with anything else.
        if target.is_object() || target.is_null() {
            default(&mut target["kind"], "Service".into());
            default(&mut target["weight"], 100.into());
        }
    };
    default(&mut spec["wildcardPolicy"], "None".into());
    target(&mut spec["to"]);
    spec.get_mut("alternateBackends").and_then(Value::as_array_mut).into_iter().flatten().for_each(target);
    if let Some(tls) = spec.get_mut("tls").filter(|tls| tls.is_object()) {
        match tls.text("/termination") {
            "" if !tls.has("/destinationCACertificate") => tls["termination"] = "edge".into(),
            word @ ("Edge" | "Passthrough" | "Reencrypt") => tls["termination"] = word.to_lowercase().into(),
            _ => {}
        }
    }
    match old {
        _ if spec.has("/host") => {}
        Some(old) if old.has("/spec/host") => spec["host"] = old["spec"]["host"].clone(),
        None if !spec.has("/subdomain") && spec["wildcardPolicy"] != "Subdomain" && written.has("/metadata/name") => {
            let (name, namespace) = (written.text("/metadata/name").replace('.', "-"), written.text("/metadata/namespace"));
            spec["host"] = format!("{name}-{namespace}.{APPS_DOMAIN}").into();
            route["metadata"]["annotations"]["openshift.io/host.generated"] = "true".into();
        }
        _ => {}
    }
    route
}

fn drop_empty(value: &mut Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !(field.is_null() || *field == "" || field.as_array().is_some_and(Vec::is_empty)));
        fields.values_mut().for_each(drop_empty);
    }
}

fn is_label(text: &str) -> bool {
    let is_letter = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    text.starts_with(is_letter) && text.ends_with(is_letter) && text.chars().all(|other| is_letter(other) || other == '-')
}

fn label_faults(name: &str) -> impl Iterator<Item = &'static str> {
    name.split('.').flat_map(|label| {
        let too_long = (label.len() > LONGEST_LABEL).then_some("must be no more than 63 characters");
        let spelling = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start and end with an alphanumeric character";
        too_long.into_iter().chain((!is_label(label)).then_some(spelling))
    })
}

/// The complaints about one Route, in the API server's form.
struct Complaints<'a>(&'a Value, Vec<String>);

impl Complaints<'_> {
    fn invalid(&mut self, is_wrong: bool, field: &str, why: &str) {
        let value = match self.0.at(&format!("/{}", field.replace(['.', '['], "/").replace(']', ""))) {
            _ if CERTIFICATES.iter().any(|name| field.ends_with(name)) => &json!("redacted"),
            value => value,
        };
        self.1.extend(is_wrong.then(|| format!("spec.{field}: Invalid value: {value}: {why}")));
    }

    fn required(&mut self, is_absent: bool, field: &str) {
        self.1.extend(is_absent.then(|| format!("spec.{field}: Required value")));
    }

    fn one_of(&mut self, field: &str, value: &str, supported: &[&str]) {
        let (is_wrong, supported) = (!supported.contains(&value), supported.join("\", \""));
        self.1.extend(is_wrong.then(|| format!("spec.{field}: Unsupported value: {value:?}: supported values: \"{supported}\"")));
    }

    fn target(&mut self, field: &str, target: &Value) {
        self.required(!target.has("/name"), &format!("{field}.name"));
        self.invalid(target["kind"] != "Service", &format!("{field}.kind"), "must reference a Service");
        let is_out_of_range = target.number("/weight").is_some_and(|weight| !(0..=256).contains(&weight));
        self.invalid(is_out_of_range, &format!("{field}.weight"), "weight must be an integer between 0 and 256");
    }

    fn tls(&mut self, tls: &Value) {
        let (spec, termination) = (self.0, tls.text("/termination"));
        self.one_of("tls.termination", termination, &["edge", "passthrough", "reencrypt"]);
        let (is_passthrough, has_external) = (termination == "passthrough", tls.has("/externalCertificate/name"));
        for name in CERTIFICATES.into_iter().chain(has_external.then_some("externalCertificate")) {
            let is_wrong = is_passthrough && !tls[name].is_null();
            self.invalid(is_wrong, &format!("tls.{name}"), "passthrough termination does not support certificates");
        }
        self.invalid(is_passthrough && spec.has("/path"), "path", "passthrough termination does not support paths");
        let has_headers = spec.has("/httpHeaders/actions/request") || spec.has("/httpHeaders/actions/response");
        let why = "only edge and re-encrypt routes are supported for providing customized headers.";
        self.invalid(is_passthrough && has_headers, "tls.termination", why);
        let is_wrong = termination == "edge" && tls.has("/destinationCACertificate");
        self.invalid(is_wrong, "tls.destinationCACertificate", "edge termination does not support destination certificates");
        let why = "cannot specify both tls.certificate and tls.externalCertificate";
        self.invalid(has_external && tls.has("/certificate"), "tls.externalCertificate", why);
        let policies: &[&str] = if is_passthrough { &["None", "Redirect"] } else { &["None", "Allow", "Redirect"] };
        let is_wrong = tls["insecureEdgeTerminationPolicy"].as_str().is_some_and(|policy| !policies.contains(&policy));
        let policies = policies.join(", ");
        let why = format!("invalid value for InsecureEdgeTerminationPolicy option, acceptable values are {policies}, or empty");
        self.invalid(is_wrong, "tls.insecureEdgeTerminationPolicy", &why);
    }
}

/// Why the API server refuses a Route, which has been through [`stored`].
pub fn invalid(route: &Value, old: Option<&Value>) -> Vec<String> {
    let spec = &route["spec"];
    let (mut found, host, path) = (Complaints(spec, Vec::new()), spec.text("/host"), spec.text("/path"));
    let is_new = |pointer: &str| old.is_none_or(|old| old.at(pointer) != route.at(pointer));
    if !host.is_empty() {
        let is_subdomain = host.len() <= LONGEST_HOST && host.split('.').all(is_label);
        found.invalid(!is_subdomain, "host", "host must conform to DNS 952 subdomain conventions");
        let is_excused = route["metadata"]["annotations"]["route.openshift.io/allow-non-dns-compliant-host"] == "true";
        label_faults(host).for_each(|why| found.invalid(is_new("/spec/host") && !is_excused, "host", why));
    }
    spec["subdomain"].as_str().into_iter().flat_map(label_faults).for_each(|why| found.invalid(true, "subdomain", why));
    found.one_of("wildcardPolicy", spec.text("/wildcardPolicy"), &["None", "Subdomain"]);
    let lacks_host = spec["wildcardPolicy"] == "Subdomain" && host.is_empty();
    found.invalid(lacks_host, "wildcardPolicy", "host name not specified for wildcard policy");
    found.invalid(old.is_some() && is_new("/spec/wildcardPolicy"), "wildcardPolicy", "field is immutable");
    found.invalid(!path.is_empty() && !path.starts_with('/'), "path", "path must begin with /");
    found.invalid(is_new("/spec/path") && path.contains(['#', ' ']), "path", "cannot contain # or spaces");
    found.target("to", &spec["to"]);
    found.invalid(spec.has("/alternateBackends/3"), "alternateBackends", "cannot specify more than 3 alternate backends");
    for (index, backend) in spec.list("/alternateBackends").iter().enumerate() {
        found.target(&format!("alternateBackends[{index}]"), backend);
    }
    found.required(spec.has("/port") && (!spec.has("/port/targetPort") || spec["port"]["targetPort"] == 0), "port.targetPort");
    if spec.has("/tls") {
        found.tls(&spec["tls"]);
    }
    found.1
}

/// The verb on `routes/custom-host` that this write takes, if any, and the complaint if the writer lacks it.
pub fn needs_custom_host(written: &Value, old: Option<&Value>) -> Option<(&'static str, String)> {
    let sets = |pointer: &str| !written.text(pointer).is_empty() && old.is_none_or(|old| old.at(pointer) != written.at(pointer));
    let complaint =
        |field: &str, what: &str| format!("spec.{field}: Forbidden: you do not have permission to set {what} the route");
    if sets("/spec/host") {
        return Some((if old.is_some() { "update" } else { "create" }, complaint("host", "the host field of")));
    }
    let mut certificates = CERTIFICATES.into_iter().chain(["externalCertificate/name"]);
    certificates.any(|name| sets(&format!("/spec/tls/{name}"))).then(|| ("create", complaint("tls", "certificate fields on")))
}

/// The host that the router serves it under.
pub fn host(route: &Value) -> String {
    route["spec"]["host"].as_str().map_or_else(|| format!("{}.{APPS_DOMAIN}", route.text("/spec/subdomain")), Into::into)
}

/// The reason and the message with which the router turns the Route down. `older` are the Routes that came first, oldest first.
pub fn rejection(route: &Object, older: &[&Object]) -> Option<(&'static str, String)> {
    if route.text("/spec/wildcardPolicy") == "Subdomain" {
        return Some(("RouteNotAdmitted", "wildcard routes are not allowed".into()));
    }
    let own = host(route);
    let rivals: Vec<_> =
        older.iter().filter(|other| host(other) == own && other.text("/spec/wildcardPolicy") != "Subdomain").collect();
    // The oldest Route gives the host to its namespace.
    let message = if rivals.first()?.namespace() != route.namespace() {
        format!("a route in another namespace holds {own} and is older than {}", route.name())
    } else {
        let is_twin =
            |other: &&&&Object| other.namespace() == route.namespace() && other.at("/spec/path") == route.at("/spec/path");
        format!("route {} already exposes {own} and is older", rivals.iter().find(is_twin)?.name())
    };
    Some(("HostAlreadyClaimed", message))
}

/// Why the router has not admitted the Route, if its status says so.
pub fn turned_down(route: &Object) -> Option<String> {
    let condition = route.at("/status/ingress/0/conditions/0");
    (route.key().is(GROUP, KIND) && condition["status"] == "False")
        .then(|| format!("{}: {}", condition.text("/reason"), condition.text("/message")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(namespace: &str, name: &str, spec: Value) -> Value {
        let mut route = json!({"metadata": {"name": name, "namespace": namespace}, "spec": {"to": {"name": "web"}}});
        json_patch::merge(&mut route["spec"], &spec);
        route
    }

    #[test]
    fn a_route_gets_defaults_and_a_host_that_an_empty_one_does_not_replace() {
        let written = route("shop", "web.v1", json!({"host": "", "path": "", "alternateBackends": [], "tls": {"key": ""}}));
        let first = stored(&written, None);
        let to = json!({"name": "web", "kind": "Service", "weight": 100});
        let host = "web-v1-shop.apps.syncproof.test";
        assert_eq!(first["spec"], json!({"to": to, "tls": {"termination": "edge"}, "wildcardPolicy": "None", "host": host}));
        assert_eq!(stored(&written, Some(&first))["spec"], first["spec"]);
        assert_eq!(invalid(&first, None), [""; 0]);
        assert!(!stored(&route("shop", "web", json!({"subdomain": "web"})), None).has("/spec/host"));
    }

    #[test]
    fn a_target_of_the_wrong_type_is_left_to_the_schema() {
        assert_eq!(stored(&json!({"spec": {"to": "web"}}), None)["spec"]["to"], "web");
    }

    #[test]
    fn each_invalid_field_is_named() {
        let passthrough = json!({"termination": "passthrough"});
        let rows = [
            (json!({"host": "Shop.example"}), "spec.host: Invalid value: \"Shop.example\": host must conform"),
            (json!({"host": "https://shop.example"}), "spec.host: "),
            (json!({"path": "api"}), "path must begin with /"),
            (json!({"path": "/", "tls": passthrough}), "passthrough termination does not support paths"),
            (json!({"tls": {"termination": "passthrough", "insecureEdgeTerminationPolicy": "Allow"}}), "are None, Redirect, or"),
            (json!({"tls": {"termination": "passthrough", "key": "private"}}), "spec.tls.key: Invalid value: \"redacted\""),
            (json!({"tls": {"termination": "edge", "destinationCACertificate": "x"}}), "edge termination does not support"),
            (json!({"tls": {"termination": "re-encrypt"}}), "spec.tls.termination: Unsupported value"),
            (json!({"to": {"name": ""}}), "spec.to.name: Required value"),
            (json!({"to": {"kind": "Deployment"}}), "must reference a Service"),
            (
                json!({"alternateBackends": [{"name": "b", "weight": 300}]}),
                "spec.alternateBackends[0].weight: Invalid value: 300",
            ),
            (json!({"port": {"targetPort": ""}}), "spec.port.targetPort: Required value"),
            (json!({"wildcardPolicy": "Subdomain"}), "host name not specified"),
        ];
        for (spec, words) in rows {
            let found = invalid(&stored(&route("shop", "web", spec), None), None).join(", ");
            assert!(found.contains(words), "{words} is not in: {found}");
        }
        let long = |length| invalid(&stored(&route("shop", &"a".repeat(length), json!({})), None), None).join(", ");
        assert_eq!(long(58), "");
        assert!(long(59).ends_with("must be no more than 63 characters"));
    }

    #[test]
    fn a_chosen_host_takes_a_right_and_a_changed_one_another() {
        let [none, one, other] = ["", "a.example", "b.example"].map(|host| route("shop", "web", json!({"host": host})));
        let verb = |new, old| needs_custom_host(new, old).map(|(verb, _)| verb);
        assert_eq!([verb(&none, None), verb(&none, Some(&one)), verb(&one, Some(&one))], [None; 3]);
        assert_eq!([verb(&one, None), verb(&other, Some(&one))], [Some("create"), Some("update")]);
    }

    #[test]
    fn a_host_belongs_to_the_oldest_namespace_and_a_path_to_the_oldest_route() {
        let at = |namespace, path| Object::from(route(namespace, "web", json!({"host": "a.example", "path": path})));
        let (first, squatter) = (at("shop", "/"), at("other", "/api"));
        let is_refused = |route: Object| rejection(&route, &[&first, &squatter]).is_some();
        assert_eq!([at("shop", "/"), at("other", "/x"), at("shop", "/api")].map(is_refused), [true, true, false]);
    }
}
