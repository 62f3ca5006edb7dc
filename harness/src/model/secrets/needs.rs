//! What else in the cluster keeps an operator from carrying an order out.

use regex::Regex;
use serde_json::Value;

use super::{CERT_MANAGER, CERTIFICATE_NAME, EXTERNAL_SECRETS, Order, Role, is_cluster_wide, or, sealing_says};
use crate::model::{CRD, Definition, EXTENSIONS, Json, Key, Object, Store, selector::picks, workload};

impl Order<'_> {
    /// The first thing that it names and that is absent, or not ready.
    pub fn awaited(self, objects: &Store) -> Option<Key> {
        // A cluster that was given one kind of an operator's cannot hold the others, so nothing is known of those.
        let is_defined =
            |key: &Key| key.is_built_in() || objects.of_kind(EXTENSIONS, CRD).any(|crd| Definition(crd).defines(key));
        self.needs(objects).into_iter().find(|key| match objects.get(key) {
            Some(live) => Order::of(live).is_some_and(|order| !order.is_ready()),
            None => is_defined(key),
        })
    }

    fn needs(self, objects: &Store) -> Vec<Key> {
        let (spec, namespace) = (&self.object["spec"], self.object.namespace());
        let referred = |group: &str, usual_kind: &str, reference: &Value| {
            let kind = or(reference.text("/kind"), usual_kind);
            Key::new(group, kind, if is_cluster_wide(kind) { "" } else { namespace }, reference.text("/name"))
        };
        let store = |reference: &Value| referred(EXTERNAL_SECRETS, "SecretStore", reference);
        let source = |entry: &Value| match (entry.at("/sourceRef/generatorRef"), entry.at("/sourceRef/storeRef")) {
            (Value::Null, Value::Null) => store(&spec["secretStoreRef"]),
            (Value::Null, own) => store(own),
            (generator, _) => referred("generators.external-secrets.io", "", generator),
        };
        let mut needs: Vec<_> = match self.role {
            Role::ExternalSecret => {
                let templates = spec.list("/target/template/templateFrom").iter();
                let read = templates
                    .flat_map(|from| [referred("", "ConfigMap", &from["configMap"]), referred("", "Secret", &from["secret"])]);
                spec.list("/data").iter().chain(spec.list("/dataFrom")).map(source).chain(read).collect()
            }
            Role::PushSecret => spec
                .list("/secretStoreRefs")
                .iter()
                .map(store)
                .chain([referred("", "Secret", spec.at("/selector/secret"))])
                .collect(),
            // Another project's issuer is taken to work.
            Role::Certificate if or(spec.text("/issuerRef/group"), CERT_MANAGER) == CERT_MANAGER => {
                vec![referred(CERT_MANAGER, "Issuer", &spec["issuerRef"])]
            }
            Role::Issuer if let Some(name) = spec.at("/ca/secretName").as_str() => {
                let home = if namespace.is_empty() { cluster_issuers_home(objects, name) } else { namespace };
                vec![Key::new("", "Secret", home, name)]
            }
            _ => Vec::new(),
        };
        needs.retain(|key| !key.name.is_empty());
        needs.dedup();
        needs
    }

    /// Why the operator refuses it, given the other objects.
    pub fn conflict(self, objects: &Store) -> Option<String> {
        let (own, namespace) = (self.object.key(), objects.get(&Key::new("", "Namespace", "", self.object.namespace())));
        let is_closed = |key: &Key| objects.get(key).zip(namespace).is_some_and(|(store, namespace)| !admits(store, namespace));
        if let Some(store) = self.needs(objects).into_iter().filter(|key| key.kind == "ClusterSecretStore").find(is_closed) {
            return Some(format!("the `conditions` of {store} do not admit the namespace {}", own.namespace));
        }
        let target = self.target()?;
        let secret = objects.get(&target)?;
        let controller = secret.list("/metadata/ownerReferences").iter().find(|owner| owner.is_true("/controller"));
        let controller = controller.map(|owner| Key { namespace: own.namespace.clone(), ..Key::referred_by(owner) });
        match (self.role, controller) {
            (_, Some(owner)) if owner == own => None,
            (Role::ExternalSecret, Some(owner)) if owner.is(&own.group, &own.kind) || self.creation_policy() == "Owner" => {
                Some(format!("{target} belongs to {owner}"))
            }
            (Role::SealedSecret, _) if !sealing_says(secret, "managed") && !sealing_says(secret, "patch") => {
                Some(format!("{target} exists already, and lacks the annotation `sealedsecrets.bitnami.com/managed: \"true\"`"))
            }
            (Role::Certificate, _) => {
                let other = Key { name: secret.annotation(CERTIFICATE_NAME)?.into(), ..own.clone() };
                let is_rival = other != own && Order::of(objects.get(&other)?)?.target().as_ref() == Some(&target);
                is_rival.then(|| format!("{target} was issued for {other}; give each Certificate a `secretName` of its own"))
            }
            _ => None,
        }
    }
}

fn admits(store: &Object, namespace: &Object) -> bool {
    let holds = |condition: &Value| {
        picks(&condition["namespaceSelector"], namespace.at("/metadata/labels"))
            || condition.texts("/namespaces").any(|name| name == namespace.name())
            || condition
                .texts("/namespaceRegexes")
                .any(|pattern| Regex::new(pattern).is_ok_and(|regex| regex.is_match(namespace.name())))
    };
    !store.has("/spec/conditions/0") || store.list("/spec/conditions").iter().any(holds)
}

/// Where ClusterIssuers read Secrets. Unless cert-manager is here to say, that is wherever this one is or will be.
fn cluster_issuers_home<'a>(objects: &'a Store, name: &str) -> &'a str {
    let configured = objects.of_kind("apps", "Deployment").find_map(|deployment| {
        let mut arguments = deployment.list("/spec/template/spec/containers").iter().flat_map(workload::arguments);
        let home = arguments.find_map(|argument| argument.strip_prefix("--cluster-resource-namespace="))?;
        // The issuers of other projects have the same flag.
        let is_cert_manager = workload::images(deployment).any(|image| image.contains("cert-manager-controller"));
        is_cert_manager.then(|| if home.starts_with("$(") { deployment.namespace() } else { home })
    });
    let present = || objects.of_kind("", "Secret").find(|secret| secret.name() == name);
    let ordered = || objects.of_kind(CERT_MANAGER, "Certificate").find(|found| found.text("/spec/secretName") == name);
    configured.or_else(|| present().or_else(ordered).map(Object::namespace)).unwrap_or("cert-manager")
}
