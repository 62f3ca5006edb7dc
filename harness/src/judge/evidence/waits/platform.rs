//! What a Route, a Subscription or a Policy needs before it is healthy, and which Subscription could bring a kind.

use super::{Analysis, LULL, Obstacle, State, Vertex, Wait, has_been_silent};
use crate::judge::evidence::{World, graph::Join, platform, rbac::Action, words::named, words::some_of};
use crate::model::openshift::olm::{self, Hindrance};
use crate::model::{Key, Object, Part, acm::Findings, is_stubbed_group, workload::Need};

impl Analysis<'_> {
    pub(super) fn platform_object(&mut self, object: &Object) -> Vertex {
        let (world, key) = (self.world, object.key());
        if let Some(doubt) = Findings::of(object).doubts.first() {
            return Vertex::undecided(format!(
                "{} hinges on more than the stand-in for ACM can show: {doubt}",
                named(world, &key)
            ));
        }
        let Some(why) = platform::complaint(world, object) else {
            return Vertex::idle(world, &key, 2 * LULL, format!("OpenShift is at work on {key}"));
        };
        let says = format!("{} is not healthy: {why}", named(world, &key));
        if !olm::is_subscription(&key) {
            return Vertex::new(State::Ailing(Obstacle::Unhealthy { key, why }), says).still_if(has_been_silent(world, LULL / 2));
        }
        let (hindrance, creating) =
            (platform::hindrance(world, object), |plural, namespace| Action::new(&["create"], olm::GROUP, plural, namespace, ""));
        let is_its_group = |found: &&Key| found.is(olm::GROUP, "OperatorGroup") && found.namespace == key.namespace;
        let (due, cure) = match &hindrance {
            Some(Hindrance::NoCatalog(catalog)) if world.objects.get(catalog).is_none() => {
                (world.rendered(catalog).map(|_| catalog), Some(creating("catalogsources", &catalog.namespace)))
            }
            Some(Hindrance::Groups(groups)) if groups.is_empty() => {
                (world.renderer.keys().filter(is_its_group).min(), Some(creating("operatorgroups", &key.namespace)))
            }
            Some(_) => (None, None),
            None => (None, Some(Action::change(world, &olm::plan_of(object)))),
        };
        if let Some(due) = due {
            return Vertex::all(vec![Wait::Missing(Need::whole(due.clone()))], says);
        }
        let helpers = cure.map(|action| self.producers(&Wait::Ready(key.clone()), &action)).unwrap_or_default();
        if !helpers.is_empty() {
            return Vertex::new(State::Waiting(Join::Any, helpers), says);
        }
        // Argo CD calls the others Progressing.
        let obstacle = match hindrance {
            Some(Hindrance::NoCatalog(_) | Hindrance::Unresolvable { .. }) => Obstacle::Unhealthy { key, why },
            _ => Obstacle::Uninstalled { key, why },
        };
        Vertex::new(State::Ailing(obstacle), says).still_if(has_been_silent(world, LULL / 2))
    }
}

/// The Subscriptions on their way that may bring the kind, and the lead if we cannot tell whether something has.
pub fn for_kind(world: &World, kind: &Key) -> (Vec<Wait>, Option<String>) {
    let (sources, has_olm) = (platform::sources_of(world, kind), world.has_stand_in(Part::Olm));
    let is_live = |subscription: &Object| world.objects.get(&subscription.key()).is_some();
    let (done, pending): (Vec<_>, Vec<_>) =
        sources.into_iter().partition(|found| olm::is_installed(found) || !has_olm && is_live(found));
    let wait = |found: &&Object| match world.rendered(&found.key()).filter(|_| !is_live(found)) {
        Some((app, _)) => Wait::App(app.clone()),
        None => Wait::Ready(found.key()),
    };
    let names = some_of(done.iter().map(|subscription| named(world, &subscription.key())));
    // These two groups have no other kinds.
    let may_be_built_in = world.has_stand_in(Part::FreshCluster)
        && is_stubbed_group(&kind.group)
        && kind.group.strip_suffix(".openshift.io").is_some_and(|name| !matches!(name, "route" | "security"));
    let lead = match done.is_empty() {
        true => may_be_built_in.then(|| "a real OpenShift may have it".into()),
        false if has_olm => {
            Some(format!("{names} may bring it. Say what that installs with {}", platform::operator_flags(&done)))
        }
        false => Some(format!("{names} may bring it, but OLM is a stub here")),
    };
    // One that no sync has applied cannot help, and must not outweigh the lead.
    (pending.iter().filter(|found| has_olm && (lead.is_none() || is_live(found))).map(wait).collect(), lead)
}
