//! `forbidden`: the API server refused the controller, or one of the subject's accounts, a right.

use std::collections::BTreeMap;

use super::{Answer, Rule, StepEnd};
use crate::history::{EvidenceKind, Request};
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, rbac, refusals::refusals, words::brief, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::Code;

pub struct Forbidden;

impl Rule for Forbidden {
    fn claim(&self) -> ClaimName {
        ClaimName::Permitted
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Audit]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let mut distinct = BTreeMap::new();
        for request in refusals(end.world) {
            distinct.entry((request.user.clone(), request.object.clone(), request.verb.clone())).or_insert(request);
        }
        Answer::faults(distinct.into_values().map(|request| describe(end.world, request)))
            .showing("the audit log has no refusal of a right")
    }
}

fn describe(world: &World, request: Request) -> Fault {
    let target = match &request.object {
        object if object.name.is_empty() && object.namespace.is_empty() => request.resource.clone(),
        object if object.name.is_empty() => format!("{} in {}", request.resource, object.namespace),
        object => named(world, object),
    };
    let mut message = format!("{} may not {} {target}", request.user, request.verb);
    if request.is_escalation() {
        message += &format!("\n  it would grant rights that the account does not hold: {}", brief(&request.message));
    } else if request.verb == "create" && world.objects.get(&request.object).is_some() {
        message +=
            "\n  a retry succeeded, but only because the rights had arrived by then; behind a gate that retry may never come";
    }
    let objects = [request.object.clone(), rbac::account_of(&request.user)];
    Fault::new(Code::Forbidden, message, &objects, Diagnosis::Refused(request))
}
