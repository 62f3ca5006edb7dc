//! Answers for the webhooks and aggregated APIs whose pods are simulated.
//!
//! The API server really calls, and verifies the certificate. A call is answered only while a pod behind the Service is
//! ready, so a chart that needs its webhook too early fails as it would for real.

mod answers;
mod tunnel;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::{Engine, prelude::BASE64_STANDARD};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::sign::CertifiedKey;
use tokio_util::task::AbortOnDropHandle;

use super::{Context, Reaction, StandIn};
use crate::cluster::{AdmissionRoute, Api, trusted_authority_file};
use crate::error::{AtPath, Result};
use crate::history::Entry;
use crate::judge::{World, may_be_injected};
use crate::model::{Json, Key, Object, Part, Pod, network::Callback, workload};
use crate::{files, pki};

/// What lies behind a Service.
struct Backend {
    /// The UIDs of its pods that run.
    pods: Vec<String>,
    /// `None` if they have no certificate that the API server would accept, as far as we can tell.
    identity: Option<Arc<CertifiedKey>>,
}

#[derive(Default)]
struct Shared {
    /// By the Service's address.
    backends: HashMap<String, Backend>,
    /// The UIDs of the pods that have become ready.
    ready: HashSet<String>,
    answered: Vec<(Part, Key)>,
}

#[derive(Clone, Default)]
pub struct Switchboard(Arc<Mutex<Shared>>);

impl Switchboard {
    /// For the node to call before it writes Ready. The next wave may come sooner than our own watch.
    pub fn expect_ready(&self, pod: &Object) {
        self.lock().ready.insert(pod.uid().into());
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Servers {
    /// The API server trusts it where a configuration names no authority.
    authority: pki::Authority,
    switchboard: Switchboard,
    /// By Service or Secret, and its version.
    identities: HashMap<(Key, u64), Option<Arc<CertifiedKey>>>,
    looked_at: u64,
    _listener: AbortOnDropHandle<()>,
}

/// Each call that the API server is told to make, or soon will be: a chart's next object may need it at once.
pub fn callbacks(world: &World) -> impl Iterator<Item = Callback<'_>> {
    let live = Callback::KINDS.into_iter().flat_map(|(group, kind)| world.objects.of_kind(group, kind));
    let is_due = |key: &&Key| Callback::KINDS.iter().any(|(group, kind)| key.is(group, kind)) && world.objects.get(key).is_none();
    live.chain(world.renderer.keys().filter(is_due).filter_map(|key| Some(world.rendered(key)?.1))).flat_map(Callback::all)
}

impl Servers {
    pub fn listen(socket: &Path, switchboard: Switchboard) -> Result<Self> {
        let authority = pki::Authority::new()?;
        files::write(&trusted_authority_file(socket), authority.pem())?;
        let listener = tunnel::serve(
            tokio::net::UnixListener::bind(socket).at(socket)?,
            switchboard.clone(),
            AdmissionRoute::through(socket),
        );
        Ok(Self { authority, switchboard, identities: HashMap::new(), looked_at: 0, _listener: listener })
    }

    async fn backend(&mut self, api: &Api, world: &World, callback: Callback<'_>, service: &Object) -> Result<Backend> {
        let all = world.objects.in_namespace("", "Pod", service.namespace());
        let pods: Vec<_> =
            all.filter(|pod| workload::is_selected_by(pod, service) && Pod(pod).is_running() && !pod.is_terminating()).collect();
        let identity = match pods.first() {
            Some(pod) if callback.names_an_authority() => self.mounted_identity(api, world, pod).await?,
            Some(_) if callback.trusts_anyone() || may_be_injected(world, callback.configuration) => Some(self.issue(service)?),
            _ => None,
        };
        Ok(Backend { pods: pods.iter().map(|pod| pod.uid().into()).collect(), identity })
    }

    async fn mounted_identity(&mut self, api: &Api, world: &World, pod: &Object) -> Result<Option<Arc<CertifiedKey>>> {
        for secret in workload::mounted_secrets(pod).filter_map(|key| world.objects.get(&key)) {
            let id = (secret.key(), secret.version());
            if !self.identities.contains_key(&id) {
                // From the cluster, because the history hides secrets.
                let read = api.try_get(&api.path_of(&id.0).await?).await?;
                self.identities.insert(id.clone(), read.ok().as_ref().and_then(identity_in));
            }
            if let Some(identity) = &self.identities[&id] {
                return Ok(Some(identity.clone()));
            }
        }
        Ok(None)
    }

    fn issue(&mut self, service: &Object) -> Result<Arc<CertifiedKey>> {
        if let Some(Some(known)) = self.identities.get(&(service.key(), 0)) {
            return Ok(known.clone());
        }
        let identity = self.authority.identity(&format!("{}.{}.svc", service.name(), service.namespace()))?;
        self.identities.insert((service.key(), 0), Some(identity.clone()));
        Ok(identity)
    }
}

/// A certificate in the Secret with its key. An authority's own pair comes last.
fn identity_in(secret: &Object) -> Option<Arc<CertifiedKey>> {
    let mut entries: Vec<_> =
        secret.entries("/data").filter_map(|(name, value)| Some((name, BASE64_STANDARD.decode(value.text("")).ok()?))).collect();
    entries.sort_by_key(|(name, _)| name.starts_with("ca"));
    let keys = || entries.iter().filter_map(|(_, bytes)| PrivateKeyDer::from_pem_slice(bytes).ok());
    let chains = entries.iter().map(|(_, bytes)| CertificateDer::pem_slice_iter(bytes).flatten().collect::<Vec<_>>());
    let mut pairs = chains.filter(|chain| !chain.is_empty()).flat_map(|chain| keys().map(move |key| (chain.clone(), key)));
    pairs.find_map(|(chain, key)| CertifiedKey::from_der(chain, key, &pki::crypto()).ok()).map(Arc::new)
}

impl StandIn for Servers {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            if std::mem::replace(&mut self.looked_at, world.now) <= world.changed {
                let mut backends = HashMap::new();
                for callback in callbacks(world) {
                    if let Some(service) = world.objects.get(&callback.service()).filter(|service| service.has("/spec/selector"))
                    {
                        backends
                            .insert(service.text("/spec/clusterIP").into(), self.backend(api, world, callback, service).await?);
                    }
                }
                self.switchboard.lock().backends = backends;
            }
            let answered = std::mem::take(&mut self.switchboard.lock().answered);
            Ok(answered.into_iter().map(|(part, object)| Entry::StoodIn { part, object }).collect())
        })
    }
}
