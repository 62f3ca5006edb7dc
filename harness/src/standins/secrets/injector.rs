//! cert-manager's CA injector.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Pass, write};
use crate::error::Result;
use crate::model::secrets::{CERT_MANAGER, Order};
use crate::model::{Json, Key, Object, Store};
use crate::standins::ca_bundle;

#[derive(Default)]
pub struct Injector {
    /// By client, the versions of it and of its Secret that were last dealt with.
    done: HashMap<Key, (u64, u64)>,
}

/// The Secret whose `ca.crt` the object asks for.
pub fn source<'a>(objects: &'a Store, client: &Object) -> Option<&'a Object> {
    let named = |annotation, group, kind| {
        let (namespace, name) = client.annotation(annotation)?.split_once('/')?;
        objects.get(&Key::new(group, kind, namespace, name))
    };
    match named("cert-manager.io/inject-ca-from", CERT_MANAGER, "Certificate") {
        Some(certificate) => objects.get(&Order::of(certificate)?.target()?),
        None => named("cert-manager.io/inject-ca-from-secret", "", "Secret")
            .filter(|secret| secret.annotation("cert-manager.io/allow-direct-injection") == Some("true")),
    }
}

impl Injector {
    /// Returns the objects that it has looked at anew, and that have their bundle.
    pub(super) async fn inject(&mut self, pass: &mut Pass<'_>) -> Result<Vec<Key>> {
        let (api, world, mut served) = (&pass.api.as_manager("cert-manager-cainjector"), pass.world, Vec::new());
        for (client, secret) in ca_bundle::clients(world).filter_map(|client| Some((client, source(&world.objects, client)?))) {
            let (key, versions) = (client.key(), (client.version(), secret.version()));
            if self.done.get(&key) == Some(&versions)
                || !pass.may_act(Key::new(CERT_MANAGER, "Certificate", secret.namespace(), ""))
            {
                continue;
            }
            let bundle =
                write::read(api, &secret.key()).await?.and_then(|live| BASE64_STANDARD.decode(live.text("/data/ca.crt")).ok());
            if let Some(bundle) = bundle.filter(|bundle| !bundle.is_empty()) {
                ca_bundle::inject(api, client, &bundle).await?;
                served.push(key.clone());
            }
            self.done.insert(key, versions);
        }
        Ok(served)
    }
}
