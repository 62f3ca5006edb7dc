//! Who answers the objects that ask for a Secret: a stand-in, or an operator that really runs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{World, rbac, rbac::Action};
use crate::model::secrets::{self, CERTIFICATE_NAME, FAMILIES, Order, Role, STOOD_IN};
use crate::model::{Json, Key, Object, Part, Pod, Store, Workload, workload, workload::Need};

#[derive(Clone, Debug, PartialEq)]
pub enum Attendance {
    StandIn,
    /// The stand-in plays these simulated workloads, once they are up.
    Awaited(Vec<Key>),
    /// The real operator is here, or the stand-in is off.
    NotOurs,
}

/// The stand-in that the kind belongs to, if that is on.
pub fn part_for(world: &World, key: &Key) -> Option<Part> {
    secrets::kind_of(key).map(|(part, _)| part).filter(|part| world.has_stand_in(*part))
}

/// `domain` is a kind, and a namespace.
pub fn attendance(world: &World, domain: &Key) -> Attendance {
    let Some((part, definition)) = part_for(world, domain).zip(world.definition_of(domain)) else { return Attendance::NotOurs };
    let operators = operators(world, part, domain);
    let is_down = |workload: &Key| !world.pods_of(workload).any(|pod| pod.holds("Ready"));
    let is_declared = definition.0.annotation(STOOD_IN).is_some();
    match operators.iter().any(is_down) {
        _ if world.runs_containers() && !operators.is_empty() => Attendance::NotOurs,
        true if !is_declared => Attendance::Awaited(operators.into_iter().filter(is_down).collect()),
        _ => Attendance::StandIn,
    }
}

pub fn is_ours(world: &World, order: Order) -> bool {
    attendance(world, &order.domain()) != Attendance::NotOurs
}

fn runs_program_of(part: Part, workload: &Object) -> bool {
    let containers = workload::pod_template(workload).map_or(&[][..], |template| template.list("/spec/containers"));
    let name = part.name();
    containers.iter().filter_map(|container| container.text("/image").rsplit('/').next()).any(|image| image.starts_with(&name))
}

/// The workloads, live or rendered, that may write the kind's status. A right that comes with a wildcard or with `admin`
/// makes no operator of a workload, unless its image has the operator's name.
fn operators(world: &World, part: Part, domain: &Key) -> BTreeSet<Key> {
    let status = format!("{}/status", rbac::plural(world, domain));
    let names_status = |binding: &&Object| {
        let key = rbac::role_of(binding);
        let role = world.rendered(&key).map(|(_, role)| role).or(world.objects.get(&key));
        let names_it = |rule: &Value| rule.texts("/resources").any(|resource| resource == status);
        role.is_some_and(|role| !role.has("/aggregationRule") && role.list("/rules").iter().any(names_it))
    };
    let subjects = rbac::bindings(world).filter(names_status).flat_map(|binding| binding.list("/subjects"));
    let accounts: BTreeSet<_> = subjects.map(|subject| subject.text("/name")).collect();
    let kinds = [("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("", "Pod")];
    let live = kinds.into_iter().flat_map(|(group, kind)| world.objects.of_kind(group, kind));
    let stays_up = |object: &&Object| match object.kind() {
        "Pod" => Pod(object).is_long_running(),
        kind => kinds.iter().any(|(_, known)| *known == kind),
    };
    let is_likely = |object: &&Object| {
        runs_program_of(part, object) || workload::account(object).is_some_and(|account| accounts.contains(account.name.as_str()))
    };
    let reporting = Action::report_on(world, domain);
    let all = live.chain(world.manifests().map(|(_, manifest)| manifest)).filter(stays_up).filter(is_likely);
    let (named, others): (Vec<_>, Vec<_>) =
        all.filter(|object| reporting.is_granted_to(world, object)).partition(|object| runs_program_of(part, object));
    if named.is_empty() { others } else { named }.into_iter().map(|object| world.objects.workload_of(object)).collect()
}

/// Whether a stand-in does all that this simulated workload would do about the object.
pub fn is_played(world: &World, workload: &Key, wanted: &Key) -> bool {
    let object = world.objects.get(workload).or_else(|| Some(world.rendered(workload)?.1));
    let is_concerned = wanted.is("", "Secret") || secrets::kind_of(wanted).is_some();
    let families = FAMILIES.iter().filter(|family| is_concerned && !world.runs_containers() && world.has_stand_in(family.part));
    let mut makers = families.flat_map(|family| family.kinds.iter().map(move |(kind, role)| (family, kind, role)));
    makers.any(|(family, kind, role)| {
        let domain = Key::new(&family.group, kind, &wanted.namespace, "");
        matches!(role, Role::ExternalSecret | Role::SealedSecret | Role::Certificate)
            && world.definition_of(&domain).is_some()
            && (object.is_some_and(|object| runs_program_of(family.part, object))
                || operators(world, family.part, &domain).contains(workload))
    })
}

/// The live object that a stand-in makes the Secret of, if nobody else has a say in its keys.
pub fn sole_maker<'a>(world: &'a World, key: &Key) -> Option<Order<'a>> {
    let decides = |order: &Order| {
        order.target().as_ref() == Some(key) && (order.role == Role::Certificate || order.replaces(world.objects.get(key)))
    };
    Order::all(&world.objects).into_iter().filter(decides).find(|order| is_ours(world, *order))
}

/// That object, if it has made the Secret and does not name the key.
pub fn omitter<'a>(world: &'a World, need: &Need) -> Option<Order<'a>> {
    sole_maker(world, &need.object).filter(|order| need.entry.is_some() && order.is_ready() && !order.is_open())
}

/// A Secret with dummy values that the workload's containers read. A stand-in's certificate is a real one.
pub fn dummy_read_by(world: &World, workload: &Object) -> Option<Key> {
    let is_dummy = |secret: &Object| secret.annotation(STOOD_IN).is_some() && secret.annotation(CERTIFICATE_NAME).is_none();
    let mut read = workload::unmet(&Workload::of(workload)?.pod(), &Store::default()).into_iter().map(|unmet| unmet.need.object);
    read.find(|key| world.objects.get(key).is_some_and(is_dummy))
}

/// The flag that says that users' clusters have the kind's operator.
pub fn declaring(world: &World, kind: &Key) -> Option<String> {
    part_for(world, kind).map(|part| format!("--stand-in {}", part.name()))
}
