//! Reads and writes one object.

use std::sync::{MutexGuard, PoisonError};

use k8s_openapi::api::{authentication::v1::TokenRequest, core::v1::ServiceAccount};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams, Preconditions, PropagationPolicy};
use kube::config::AuthInfo;
use serde_json::{Value, json};

use super::{Api, accepted, answer, demand};
use crate::error::{Attempt, Error, Refusal, Result};
use crate::model::{Json, Key, Object};
use crate::wait;

impl Api {
    pub async fn as_account(&self, account: &Key) -> Result<Self> {
        let accounts = kube::Api::<ServiceAccount>::namespaced(self.client.clone(), &account.namespace);
        let (action, request) = (format!("get a token for {account}"), TokenRequest::default());
        let granted = demand(&action, accounts.create_token_request(&account.name, &PostParams::default(), &request)).await?;
        let token = granted.status.ok_or_else(|| Error::action(action, "the answer holds none"))?.token;
        let auth_info = AuthInfo { token: Some(token.into()), ..AuthInfo::default() };
        let mut config = kube::Config::clone(&self.config);
        config.auth_info = auth_info;
        Self::with(config, self.resources.clone())
    }

    pub async fn get(&self, key: &Key) -> Result<Object> {
        let collection = self.collection_of(key).await?;
        demand(&format!("read {key}"), as_object(collection.get(&key.name))).await
    }

    /// Waits for an object to pass `test`. For provisioning, before the recorder's watches exist.
    pub async fn await_object(&self, key: &Key, test: impl Fn(&Object) -> bool) -> Result<Object> {
        wait::until(&key.to_string(), || async {
            let object = self.get(key).await?;
            wait::require(test(&object), object.at("/status")).map(|()| object)
        })
        .await
    }

    /// Creates the object; one that exists already counts as created.
    pub async fn try_create(&self, object: &Object) -> Result<Result<(), Refusal>> {
        Ok(match self.create(object).await? {
            Ok(_) | Err(Refusal { code: 409, .. }) => Ok(()),
            Err(refusal) => Err(refusal),
        })
    }

    /// Creates the object, or replaces its `spec`. Unlike an apply, this prunes unknown fields instead of refusing them.
    pub async fn try_put(&self, object: &Object) -> Result<Result<Object, Refusal>> {
        match self.create(object).await? {
            Err(Refusal { code: 409, .. }) if let Some(refusal) = self.refusal_to_change(&object.key()) => Ok(Err(refusal)),
            Err(Refusal { code: 409, .. }) => {
                let action = format!("replace the spec of {}", object.key());
                let operations = json!([{"op": "replace", "path": "/spec", "value": object["spec"]}]);
                let patch = Patch::<()>::Json(serde_json::from_value(operations).attempt(&action)?);
                let collection = self.collection_for(object).await?;
                answer(&action, as_object(collection.patch(object.name(), &PatchParams::apply(self.manager), &patch))).await
            }
            answer => Ok(answer),
        }
    }

    /// Sends the object as it is written. A `DynamicObject` cannot hold all that the server accepts, such as a null label.
    async fn create(&self, object: &Object) -> Result<Result<Object, Refusal>> {
        let action = format!("create {}", object.key());
        let collection = kube::core::Request::new(self.resource_for(object).await?.path(object.namespace()));
        let parameters = PostParams { field_manager: Some(self.manager.into()), ..PostParams::default() };
        let request = collection.create(&parameters, serde_json::to_vec(object).attempt(&action)?).attempt(&action)?;
        // Beforehand, since the request may be cut off and still have its effect.
        let is_claimed_now = self.claim(&object.key());
        let answer = answer(&action, self.client.request(request)).await?;
        if is_claimed_now && answer.is_err() {
            self.disclaim(&object.key());
        }
        Ok(answer)
    }

    pub async fn try_apply(&self, object: &Object) -> Result<Result<Object, Refusal>> {
        let (collection, parameters) = (self.collection_for(object).await?, PatchParams::apply(self.manager).force());
        if let Some(refusal) = self.refusal_to_change(&object.key()) {
            return Ok(Err(refusal));
        }
        self.claim(&object.key());
        answer(&format!("apply {}", object.key()), as_object(collection.patch(object.name(), &parameters, &Patch::Apply(object))))
            .await
    }

    pub async fn apply(&self, object: impl Into<Object>) -> Result<Object> {
        let object = object.into();
        accepted(format!("apply {}", object.key()), self.try_apply(&object).await?)
    }

    /// An object that was there before us stays as it is.
    pub async fn apply_all(&self, objects: impl IntoIterator<Item = impl Into<Object>>) -> Result<()> {
        let absent = objects.into_iter().map(Into::into).filter(|object: &Object| !self.spares(&object.key()));
        futures::future::try_join_all(absent.map(|object| self.apply(object))).await.map(drop)
    }

    /// A merge patch. `subresource` is empty, or such as `/status`.
    pub async fn try_patch(&self, key: &Key, subresource: &str, patch: &Value) -> Result<Result<Object, Refusal>> {
        if let Some(refusal) = self.refusal_to_change(key) {
            return Ok(Err(refusal));
        }
        let (collection, parameters, patch) =
            (self.collection_of(key).await?, PatchParams::apply(self.manager), Patch::Merge(patch));
        let request = async {
            match subresource.trim_start_matches('/') {
                "" => collection.patch(&key.name, &parameters, &patch).await,
                subresource => collection.patch_subresource(subresource, &key.name, &parameters, &patch).await,
            }
        };
        answer(&format!("patch {key}{subresource}"), as_object(request)).await
    }

    pub async fn patch(&self, key: &Key, subresource: &str, patch: &Value) -> Result<Object> {
        accepted(format!("patch {key}"), self.try_patch(key, subresource, patch).await?)
    }

    /// Patches the version that the caller saw. If the object has moved on, its watch brings the caller back.
    pub async fn amend(&self, seen: &Object, subresource: &str, mut patch: Value) -> Result<()> {
        patch["metadata"]["resourceVersion"] = seen.at("/metadata/resourceVersion").clone();
        match self.try_patch(&seen.key(), subresource, &patch).await? {
            Err(Refusal { code: 404 | 409, .. }) => Ok(()),
            Err(_) if self.spares(&seen.key()) => Ok(()),
            Err(refusal) if refusal.is_admissions() => {
                self.obstructions().push((seen.key(), refusal.message));
                Ok(())
            }
            answer => accepted(format!("patch {}", seen.key()), answer).map(drop),
        }
    }

    /// The writes of [`Self::amend`] that admission has refused, for the recorder to take. That is no failure of the harness.
    pub fn obstructions(&self) -> MutexGuard<'_, Vec<(Key, String)>> {
        self.obstructions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Deletes the object and what it owns, unless the server refuses.
    pub async fn try_delete(&self, key: &Key) -> Result<()> {
        if self.spares(key) {
            return Ok(());
        }
        let collection = self.collection_of(key).await?;
        answer(&format!("delete {key}"), collection.delete(&key.name, &DeleteParams::background())).await.map(drop)
    }

    /// `options` are the API's `DeleteOptions`. An object that is gone, or fails their preconditions, counts as deleted.
    pub async fn delete(&self, key: &Key, options: Value) -> Result<()> {
        let action = format!("delete {key}");
        accepted(&action, self.refusal_to_change(key).map_or(Ok(()), Err))?;
        let parameters = delete_parameters(serde_json::from_value(options).attempt(&action)?);
        let collection = self.collection_of(key).await?;
        match answer(&action, collection.delete(&key.name, &parameters)).await? {
            Err(Refusal { code: 404 | 409, .. }) => Ok(()),
            answer => accepted(action, answer).map(drop),
        }
    }

    async fn collection_of(&self, key: &Key) -> Result<kube::Api<DynamicObject>> {
        Ok(self.resource(&key.group, &key.kind).await?.collection(&self.client, &key.namespace))
    }

    async fn collection_for(&self, object: &Object) -> Result<kube::Api<DynamicObject>> {
        Ok(self.resource_for(object).await?.collection(&self.client, object.namespace()))
    }
}

async fn as_object(request: impl Future<Output = kube::Result<DynamicObject>>) -> kube::Result<Object> {
    serde_json::to_value(request.await?).map(Object::from).map_err(kube::Error::SerdeError)
}

fn delete_parameters(options: DeleteOptions) -> DeleteParams {
    DeleteParams {
        dry_run: options.dry_run.is_some_and(|stages| !stages.is_empty()),
        grace_period_seconds: options.grace_period_seconds.and_then(|seconds| seconds.try_into().ok()),
        propagation_policy: match options.propagation_policy.as_deref() {
            Some("Orphan") => Some(PropagationPolicy::Orphan),
            Some("Background") => Some(PropagationPolicy::Background),
            Some("Foreground") => Some(PropagationPolicy::Foreground),
            _ => None,
        },
        preconditions: options
            .preconditions
            .map(|given| Preconditions { resource_version: given.resource_version, uid: given.uid }),
    }
}
