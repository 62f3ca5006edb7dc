//! Gives each namespace its own users, groups and SELinux level.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use super::namespaces_in_use;
use crate::model::Object;
use crate::standins::{Context, Reaction, StandIn};

pub const MANAGER: &str = "cluster-policy-controller";
const USERS: &str = "openshift.io/sa.scc.uid-range";
const LEVEL: &str = "openshift.io/sa.scc.mcs";
const SIZE: usize = 10_000;
/// Far from the ranges that manuals quote, so that an id copied from one does not fit by luck.
const FIRST: usize = 1_002_370_000;

/// Each namespace's place in the order of allocation.
#[derive(Clone, Default)]
pub struct Ranges(Arc<Mutex<HashMap<String, usize>>>);

impl Ranges {
    /// The patch that a namespace lacks. One that brings its own users gets nothing, not even a level.
    pub fn patch_for(&self, namespace: &Object) -> Option<Value> {
        namespace.annotation(USERS).is_none().then(|| {
            let mut places = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let next = places.len();
            let place = *places.entry(namespace.name().into()).or_insert(next);
            let range = format!("{}/{SIZE}", FIRST + place * SIZE);
            let level = namespace.annotation(LEVEL).map_or(format!("s0:c{},c{}", 49 + place / 49, place % 49), Into::into);
            json!({"metadata": {"annotations": {USERS: range, "openshift.io/sa.scc.supplemental-groups": range, LEVEL: level}}})
        })
    }
}

impl StandIn for Ranges {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            for (namespace, patch) in
                namespaces_in_use(world).filter_map(|namespace| Some((namespace, self.patch_for(namespace)?)))
            {
                api.as_manager(MANAGER).amend(namespace, "", patch).await?;
            }
            Ok(Vec::new())
        })
    }
}
