//! What OpenShift's own parts did, or will not do.

use super::{World, words::named, words::some_of};
use crate::model::acm::{Findings, POLICIES};
use crate::model::openshift::olm::{self, Hindrance};
use crate::model::openshift::{SERVICE_CA_MAP, mirrors::Lack, mirrors::MirrorSets, route};
use crate::model::{Json, Key, Object, Part, Stub};

/// Whether a stand-in gives objects of this kind their status.
pub fn is_attended(world: &World, key: &Key) -> bool {
    Stub::of(key).is_some_and(|stub| stub.is_attended(&world.header.stand_ins))
}

/// Whether OpenShift puts the object into every namespace.
pub fn is_automatic(world: &World, key: &Key) -> bool {
    let is_own = match key.kind.as_str() {
        "ServiceAccount" => world.has_stand_in(Part::PullSecrets) && matches!(key.name.as_str(), "builder" | "deployer"),
        kind => world.has_stand_in(Part::ServiceCa) && kind == "ConfigMap" && key.name == SERVICE_CA_MAP,
    };
    is_own && !world.ever_rendered.contains(key)
}

/// The part of OpenShift that writes to the object, and goes on doing so whatever Argo CD does.
pub fn writer_of(world: &World, key: &Key) -> Option<Part> {
    let writers = [Part::PullSecrets, Part::ServiceCa, Part::Routes];
    writers.into_iter().find(|part| world.stood_in.get(part).is_some_and(|objects| objects.contains(key)))
}

pub fn mirror_sets(world: &World) -> MirrorSets<'_> {
    match world.has_stand_in(Part::MirrorSets) && world.header.disconnected {
        true => MirrorSets::of(&world.objects, |key| !world.ever_rendered.contains(key)),
        false => MirrorSets::default(),
    }
}

/// Why a disconnected cluster cannot pull the image.
pub fn lack_of(world: &World, image: &str) -> Option<Lack> {
    mirror_sets(world).lack(image, &world.mirror)
}

/// The Subscriptions that exist, and those that a sync has yet to apply.
pub fn subscriptions(world: &World) -> Vec<&Object> {
    let is_due = |manifest: &&Object| olm::is_subscription(&manifest.key()) && world.objects.get(&manifest.key()).is_none();
    let due = world.manifests().map(|(_, manifest)| manifest).filter(is_due);
    world.objects.of_kind(olm::GROUP, "Subscription").chain(due).filter(|_| world.header.openshift_stubs).collect()
}

/// Those of them that are declared to define the kind or, failing that, those that nobody has said anything of.
pub fn sources_of<'a>(world: &'a World, kind: &Key) -> Vec<&'a Object> {
    let package = |subscription: &Object| olm::package_of(&world.header.operators, subscription);
    let defines = |subscription: &&Object| {
        package(subscription).is_some_and(|package| package.kinds.iter().any(|own| own.is(&kind.group, &kind.kind)))
    };
    let (sure, others): (Vec<_>, Vec<_>) = subscriptions(world).into_iter().partition(defines);
    if sure.is_empty() { others.into_iter().filter(|subscription| package(subscription).is_none()).collect() } else { sure }
}

pub fn operator_flags(subscriptions: &[&Object]) -> String {
    some_of(subscriptions.iter().map(|subscription| format!("--operator {}=PATH", subscription.text("/spec/name"))))
}

pub fn hindrance(world: &World, subscription: &Object) -> Option<Hindrance> {
    olm::hindrance(&world.objects, &world.header.operators, &subscriptions(world), subscription)
}

pub fn awaits_approval(world: &World, subscription: &Object) -> bool {
    world.objects.get(&olm::plan_of(subscription)).is_some_and(|plan| !plan.is_true("/spec/approved"))
}

/// What keeps a Route from being served, a Subscription from being installed, or a Policy from being Compliant.
pub fn complaint(world: &World, object: &Object) -> Option<String> {
    let (key, namespace) = (object.key(), object.namespace());
    if key.is(POLICIES, "Policy") && is_attended(world, &key) {
        let is_unbound =
            object["status"].as_object().is_some_and(|fields| fields.is_empty()) && !object.is_true("/spec/disabled");
        let violations = Some(some_of(Findings::of(object).violations)).filter(|all| !all.is_empty());
        return violations
            .map(|all| format!("it is NonCompliant: {all}"))
            .or(is_unbound.then(|| "no PlacementBinding names it".into()));
    } else if !is_attended(world, &key) || !olm::is_subscription(&key) {
        return route::turned_down(object).map(|why| format!("the router does not admit it: {why}"));
    }
    Some(match hindrance(world, object) {
        Some(Hindrance::NoCatalog(catalog)) if world.objects.get(&catalog).is_some() => {
            format!("CatalogSourcesUnhealthy: {catalog} serves only its own namespace")
        }
        Some(Hindrance::NoCatalog(catalog)) => format!("CatalogSourcesUnhealthy: {catalog} does not exist"),
        Some(Hindrance::Groups(groups)) if groups.is_empty() => {
            format!("{namespace} has no OperatorGroup, so OLM makes no InstallPlan")
        }
        Some(Hindrance::Groups(groups)) => {
            let groups = some_of(groups.iter().map(|group| named(world, group)));
            format!("{namespace} has more than one OperatorGroup, so OLM makes no InstallPlan: {groups}")
        }
        Some(Hindrance::Unresolvable { message, .. }) => format!("ResolutionFailed: {message}"),
        None if awaits_approval(world, object) => {
            "InstallPlanPending: RequiresApproval, for `installPlanApproval: Manual`".into()
        }
        None => return None,
    })
}
