//! The rights that the API server refused the controller, or one of the subject's accounts.

use super::{World, messages::quoted};
use crate::history::Request;
use crate::model::Step;

/// Every refusal of the step. The audit log misses none, but does not name an object whose creation
/// was refused: the body is never read. The sync result does, until a retry erases it.
pub fn refusals(world: &World) -> Vec<Request> {
    let is_deleting = world.is_in(&Step::Delete);
    let results = world.step.failures.iter().filter(|failure| failure.object != failure.app);
    let mut found: Vec<_> = results.filter_map(|failure| quoted(&failure.object, &failure.message)).collect();
    let events = world.warnings().filter_map(|event| quoted(&event.subject(), event.message()));
    let is_same =
        |one: &Request, other: &Request| one.user == other.user && one.resource == other.resource && one.verb == other.verb;
    // After any "not found", kubectl looks whether the namespace exists, only to word its message.
    let is_kubectls_probe =
        |request: &Request| request.client == "kubectl" && request.verb == "get" && request.resource == "namespaces";
    let audited = || world.step.refusals.iter().filter(|request| request.is_forbidden() && !is_kubectls_probe(request));
    for request in audited() {
        if !found.iter().any(|known| is_same(known, request) && known.object.namespace == request.object.namespace)
            || !request.object.name.is_empty()
        {
            found.push(request.clone());
        }
    }
    found.extend(events.filter(|request| !audited().any(|known| is_same(known, request))));
    // A pod that is being deleted may well outlive its binding.
    found.retain(|request| world.is_subjects(&request.user) && (!is_deleting || request.user == world.header.controller));
    found
}
