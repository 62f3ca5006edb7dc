//! Gives objects of OpenShift's stubbed kinds the status that their controllers would.

use serde_json::json;

use super::{Context, Reaction, StandIn};
use crate::cluster::STUBS;
use crate::model::Json;

pub struct StubStatus;

impl StandIn for StubStatus {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            for stub in STUBS.iter().filter(|stub| !stub.status.is_null()) {
                for object in world.objects.of_kind(stub.group(), &stub.kind).filter(|object| !object.has("/status")) {
                    api.amend(object, "/status", json!({"status": stub.status})).await?;
                }
            }
            Ok(Vec::new())
        })
    }
}
