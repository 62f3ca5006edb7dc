//! Gives an authority's certificate to the API server's own clients, as the injectors of OpenShift and cert-manager do.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::cluster::Api;
use crate::error::Result;
use crate::judge::World;
use crate::model::{CRD, EXTENSIONS, Json, Object, network::Callback};

/// Webhook configurations, APIServices and CRDs.
pub fn clients(world: &World) -> impl Iterator<Item = &Object> {
    Callback::KINDS.into_iter().chain([(EXTENSIONS, CRD)]).flat_map(|(group, kind)| world.objects.of_kind(group, kind))
}

/// Sets `caBundle` wherever the object has a client.
pub async fn inject(api: &Api, client: &Object, pem: &[u8]) -> Result<()> {
    let bundle = Value::from(BASE64_STANDARD.encode(pem));
    // The patch holds whole lists, so it is made from the cluster's copy, in which nothing is hidden.
    if patch_for(client, &bundle).is_some()
        && let Ok(live) = api.try_get(&api.path_of(&client.key()).await?).await?
        && let Some(patch) = patch_for(&live, &bundle)
    {
        api.amend(&live, "", patch).await?;
    }
    Ok(())
}

fn patch_for(object: &Object, bundle: &Value) -> Option<Value> {
    let (before, pointers) = match object.kind() {
        // Its schemas are large, and have no part in this.
        CRD => {
            (json!({"spec": {"conversion": object.at("/spec/conversion")}}), vec!["/spec/conversion/webhook/clientConfig".into()])
        }
        // The API server refuses the two together.
        "APIService" if object.is_true("/spec/insecureSkipTLSVerify") => return None,
        "APIService" => (json!({"spec": object["spec"]}), vec!["/spec".into()]),
        _ => {
            let pointers = (0..object.list("/webhooks").len()).map(|index| format!("/webhooks/{index}/clientConfig"));
            (json!({"webhooks": object["webhooks"]}), pointers.collect())
        }
    };
    let mut after = before.clone();
    for pointer in pointers {
        after.pointer_mut(&pointer).into_iter().for_each(|client| client["caBundle"] = bundle.clone());
    }
    (after != before).then_some(after)
}
