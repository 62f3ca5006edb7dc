//! Gives a healthy status to the objects of OpenShift's kinds that no stand-in looks after.

use serde_json::json;

use crate::model::{Json, Stub};
use crate::standins::{Context, Reaction, StandIn};

pub struct StubStatus;

impl StandIn for StubStatus {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            for stub in Stub::all(&world.header.stand_ins)
                .filter(|stub| !stub.status.is_null() && !stub.is_attended(&world.header.stand_ins))
            {
                for object in world.objects.of_kind(stub.group(), &stub.kind).filter(|object| !object.has("/status")) {
                    api.amend(object, "/status", json!({"status": stub.status})).await?;
                }
            }
            Ok(Vec::new())
        })
    }
}
