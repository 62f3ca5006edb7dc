//! What an object that asks for a Secret needs before it is healthy, and which of them could bring a Secret.

use super::{Analysis, LULL, Obstacle, State, Vertex, Wait, has_been_silent};
use crate::judge::evidence::secrets::{self, Attendance};
use crate::judge::evidence::{World, words::named, words::some_of};
use crate::model::secrets::{Order, Role};
use crate::model::{App, Key, Object, Pod, position, workload::Need};

fn wait_for(world: &World, key: &Key) -> Wait {
    if world.objects.get(key).is_some() { Wait::Ready(key.clone()) } else { Wait::Missing(Need::whole(key.clone())) }
}

impl Analysis<'_> {
    /// `None` unless a stand-in gives the object its status.
    pub(super) fn order(&self, object: &Object) -> Option<Vertex> {
        let (world, key) = (self.world, object.key());
        let order = Order::of(object).filter(|order| order.role != Role::Ingress)?;
        let name = named(world, &key);
        Some(match (secrets::attendance(world, &order.domain()), order.complaint()) {
            (Attendance::NotOurs, _) => return None,
            (Attendance::Awaited(operators), _) if !order.is_ready() => {
                let waits = operators.iter().map(|operator| wait_for(world, operator)).collect();
                Vertex::all(waits, format!("{name} needs its operator, {}", some_of(&operators)))
            }
            (_, None) => Vertex::idle(world, &key, 2 * LULL, format!("{key} is being looked after by a stand-in")),
            (_, Some(_)) if let Some(awaited) = order.awaited(&world.objects) => {
                Vertex::all(vec![wait_for(world, &awaited)], format!("{name} is not ready without {awaited}"))
            }
            (_, Some(why)) => {
                Vertex::new(State::Ailing(Obstacle::Unhealthy { key, why: why.into() }), format!("{name} has failed: {why}"))
                    .still_if(has_been_silent(world, LULL))
            }
        })
    }
}

/// The orders that could meet a need.
#[derive(Default)]
pub struct Makers {
    pub waits: Vec<Wait>,
    /// One has only just changed, so what the stand-in makes of it may not be on record yet.
    pub is_at_work: bool,
}

pub fn makers(world: &World, need: &Need) -> Makers {
    let (key, mut makers) = (&need.object, Makers::default());
    if !key.is("", "Secret") || !world.header.stand_ins.iter().any(|part| part.makes_secrets()) {
        return makers;
    }
    let exists = world.objects.get(key).is_some();
    let could_help = |order: &Order| order.leads_to(&world.objects, key) && (exists || order.creates());
    for order in Order::all(&world.objects).into_iter().filter(could_help) {
        let own = order.object.key();
        match secrets::attendance(world, &order.domain()) {
            Attendance::NotOurs => continue,
            _ if order.target().is_some() && (!order.is_ready() || !exists || order.is_open()) => {
                makers.waits.push(Wait::Ready(own.clone()))
            }
            Attendance::Awaited(operators) => makers.waits.extend(operators.iter().map(|operator| wait_for(world, operator))),
            Attendance::StandIn => makers.is_at_work |= world.written.get(&own).is_some_and(|at| world.now < at + LULL),
        }
        // A sync may be about to give it the key.
        let will_change = |app: &App| app.resource(&own).is_some_and(|resource| resource.is_out_of_sync());
        makers.waits.extend(world.judged_apps().filter(will_change).map(|app| Wait::App(app.0.key())));
    }
    // On a cluster with the real operator too, nothing comes of an order before it exists.
    let due = world.manifests().filter_map(|(_, manifest)| Order::of(manifest)).filter(|order| world.has_stand_in(order.part));
    let due = due.filter(|order| world.objects.get(&order.object.key()).is_none() && position(order.object).is_some());
    makers.waits.extend(due.filter(could_help).map(|order| Wait::Missing(Need::whole(order.object.key()))));
    makers
}

/// A real container that fails may only dislike a dummy value.
pub fn unless_fed_dummies(world: &World, pod: &Object, vertex: Vertex) -> Vertex {
    let has_failed = match vertex.state {
        State::Still(Obstacle::Unhealthy { .. }) => Pod(pod).containers().any(|found| found.has_failed() || found.restarts() > 0),
        State::Ailing(Obstacle::FailingProbes(_)) => true,
        _ => false,
    };
    match (has_failed && world.runs_containers()).then(|| secrets::dummy_read_by(world, pod)).flatten() {
        Some(secret) => Vertex::undecided(format!(
            "{}, and reads {secret}, whose values are dummies. Give real ones: install the operator and a store with --prerequisite",
            vertex.says
        )),
        None => vertex,
    }
}
