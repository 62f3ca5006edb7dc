//! Plays External Secrets, Sealed Secrets and cert-manager: makes each Secret with dummy values, and says so in the status.

mod certificates;
mod content;
mod external;
mod injector;
mod sealed;
mod status;
#[cfg(test)]
mod tests;
mod values;
mod write;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde_json::json;

use super::{Context, Reaction, StandIn};
use crate::cluster::Api;
use crate::error::Result;
use crate::history::Entry;
use crate::judge::{Attendance, World, attendance};
use crate::model::secrets::{Order, Role};
use crate::model::{Json, Key, Object, Part, Store, Workload, workload};
use status::Outcome;

/// How long a failure goes untold, in milliseconds. The objects of one wave arrive in any order, and a Degraded would fail it.
const GRACE: u64 = 3_000;

/// What was last made of an object.
struct Attempt {
    /// A hash of all that the object asks for.
    asked: u64,
    /// A hash of the rest of the cluster, as far as it bears on the object.
    circumstances: u64,
    outcome: Outcome,
    at: u64,
}

pub struct SecretOperators {
    certificates: certificates::Certificates,
    injector: injector::Injector,
    /// By UID.
    attempts: HashMap<String, Attempt>,
    looked_at: u64,
    /// Whether a failure is yet to be told.
    owes_status: bool,
}

/// One look at the world.
struct Pass<'a> {
    api: &'a Api,
    world: &'a World,
    /// By kind and namespace, whether it is the stand-in's turn. Finding out takes a look at every binding.
    turns: HashMap<Key, bool>,
}

impl Pass<'_> {
    fn may_act(&mut self, domain: Key) -> bool {
        *self.turns.entry(domain).or_insert_with_key(|domain| attendance(self.world, domain) == Attendance::StandIn)
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// For each Secret whose keys cannot be known, those that workloads ask of it, live or rendered.
fn keys_in_demand(world: &World, orders: &[Order]) -> BTreeMap<Key, BTreeSet<String>> {
    let open = orders.iter().filter(|order| order.is_open()).filter_map(|order| order.target());
    let mut demand: BTreeMap<_, _> = open.map(|key| (key, BTreeSet::new())).collect();
    if demand.is_empty() {
        return demand;
    }
    let empty =
        |key: &Key| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": key.name, "namespace": key.namespace}});
    let store: Store = demand.keys().map(|key| empty(key).into()).collect();
    let namespaces: BTreeSet<_> = demand.keys().map(|key| key.namespace.clone()).collect();
    let all = world.objects.of_kind("", "Pod").chain(world.manifests().map(|(_, manifest)| manifest));
    for workload in all.filter(|object| namespaces.contains(object.namespace())).filter_map(Workload::of) {
        for unmet in workload::unmet(&workload.pod(), &store) {
            demand.get_mut(&unmet.need.object).into_iter().for_each(|keys| keys.extend(unmet.need.entry.clone()));
        }
    }
    demand
}

impl SecretOperators {
    pub fn new() -> Result<Self> {
        Ok(Self {
            certificates: certificates::Certificates::new()?,
            injector: injector::Injector::default(),
            attempts: HashMap::new(),
            looked_at: 0,
            owes_status: false,
        })
    }

    /// Returns whether the stand-in has ever acted on the object.
    async fn attend(&mut self, pass: &mut Pass<'_>, order: Order<'_>, demand: Option<&BTreeSet<String>>) -> Result<bool> {
        let (world, object) = (pass.world, order.object);
        let (objects, api) = (&world.objects, &pass.api.as_manager(write::manager(order.part)));
        let (secret, offspring) = (order.target().and_then(|key| objects.get(&key)), order.offspring(objects));
        let (awaited, conflict) = (order.awaited(objects), order.conflict(objects));
        let children: Vec<_> = offspring.iter().map(Object::key).collect();
        let present: Vec<_> = children.iter().map(|key| objects.get(key).map(Object::uid)).collect();
        let asked = hash((["/spec", "/metadata/labels", "/metadata/annotations"].map(|part| object.at(part)), demand, &children));
        let circumstances = hash((&awaited, &conflict, secret.map(Object::version), &present));
        let last = self.attempts.get_mut(object.uid()).filter(|last| last.asked == asked);
        let is_repair = last.as_ref().is_some_and(|last| matches!(last.outcome, Outcome::Ready(_)));
        // What is done stays done when a store or an issuer goes, as it does until a real operator's next refresh.
        let is_settled = last.is_some_and(|last| {
            let is_intact = matches!(&last.outcome, Outcome::Ready(keys) if !present.contains(&None)
                && order.target().is_none_or(|_| secret.is_some_and(|secret| keys.iter().all(|key| !secret["data"][key].is_null()))));
            if is_intact {
                last.circumstances = circumstances;
            }
            last.circumstances == circumstances
        });
        if !is_settled && pass.may_act(order.domain()) {
            let outcome = match (awaited, conflict) {
                (Some(key), _) => Some(Outcome::Awaits { exists: objects.get(&key).is_some(), key }),
                (None, Some(why)) => Some(Outcome::Failed(why)),
                (None, None) => self.carry_out(api, objects, order, demand, is_repair).await?,
            };
            if let Some(outcome) = outcome {
                let same = self.attempts.get(object.uid()).filter(|last| last.outcome == outcome);
                let at = same.map_or(world.now, |last| last.at);
                self.attempts.insert(object.uid().into(), Attempt { asked, circumstances, outcome, at });
            }
        }
        let Some(attempt) = self.attempts.get(object.uid()) else { return Ok(false) };
        if let Some(conditions) = status::update(order, &attempt.outcome) {
            let is_early = !matches!(attempt.outcome, Outcome::Ready(_)) && world.now < attempt.at + GRACE;
            self.owes_status |= is_early;
            // The Ready of an earlier version goes at once, or an upgrade would pass on it.
            let conditions = (!is_early).then_some(conditions);
            if (!is_early || order.is_ready()) && pass.may_act(order.domain()) {
                let is_apart = world.definition_of(&object.key()).is_none_or(|definition| definition.has_status_subresource());
                api.amend(object, if is_apart { "/status" } else { "" }, json!({"status": {"conditions": conditions}})).await?;
            }
        }
        Ok(true)
    }

    /// `None` if it must be tried again: the object has gone, or admission is in the way.
    async fn carry_out(
        &mut self,
        api: &Api,
        objects: &Store,
        order: Order<'_>,
        demand: Option<&BTreeSet<String>>,
        is_repair: bool,
    ) -> Result<Option<Outcome>> {
        if matches!(order.role, Role::Store | Role::Issuer | Role::PushSecret) {
            return Ok(Some(Outcome::Ready(Vec::new())));
        }
        // From the cluster, because the history hides any word that some Secret holds.
        let live = write::read(api, &order.object.key()).await?.filter(|live| !live.is_terminating());
        let Some(order) = live.as_ref().and_then(Order::of) else { return Ok(None) };
        let content = match order.role {
            Role::ExternalSecret => external::content(order),
            Role::SealedSecret => sealed::content(order),
            Role::Certificate => certificates::content(order, objects),
            _ => return write::offspring(api, objects, order).await,
        };
        let (content, target) = match (content, order.target()) {
            (Err(why), _) => return Ok(Some(Outcome::Failed(why))),
            (Ok(_), None) => return Ok(Some(Outcome::Ready(Vec::new()))),
            (Ok(content), Some(target)) => (content.with_assumed(demand), target),
        };
        match values::fill(&content, &target, &mut self.certificates) {
            Ok(values) => write::secret(api, objects, order, &content, values, is_repair).await,
            Err(error) => Ok(Some(Outcome::Failed(error.to_string()))),
        }
    }
}

impl StandIn for SecretOperators {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            // Records of the same millisecond may come in the next batch.
            let last = std::mem::replace(&mut self.looked_at, world.now);
            if last > world.changed && !(self.owes_status && last < world.now) {
                return Ok(Vec::new());
            }
            self.owes_status = false;
            let (mut pass, mut entries) = (Pass { api, world, turns: HashMap::new() }, Vec::new());
            let mut orders = Order::all(&world.objects);
            orders.retain(|order| world.has_stand_in(order.part));
            let demand = keys_in_demand(world, &orders);
            for order in orders {
                let open = order.target().filter(|_| order.is_open());
                if self.attend(&mut pass, order, open.as_ref().and_then(|key| demand.get(key))).await? {
                    entries.push(Entry::StoodIn { part: order.part, object: order.object.key() });
                    entries.extend(open.map(|object| Entry::StoodIn { part: Part::SecretKeys, object }));
                }
            }
            if world.has_stand_in(Part::CertManager) {
                let injected = self.injector.inject(&mut pass).await?;
                entries.extend(injected.into_iter().map(|object| Entry::StoodIn { part: Part::CertManager, object }));
            }
            Ok(entries)
        })
    }
}
