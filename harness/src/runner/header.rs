//! The first record of a history: all that the judge must know about the scenario.

use crate::history::EvidenceKind::{Audit, Barriers, Canaries, Containers, Fetches, Lookups, Objects, Renders};
use crate::history::{self, Header};
use crate::model::{Provider, Step};
use crate::scenario::{self, Scenario};

/// `steps` and `rerun` come with their secrets hidden.
pub fn of(scenario: &Scenario, provider: Provider, steps: Vec<Step>, rerun: String) -> Header {
    let (options, mode) = (&scenario.options, &scenario.mode);
    let (evidence, real) = ([Objects, Renders, Fetches, Barriers, Canaries], crate::cluster::runs_containers(provider));
    let lookups = (provider == Provider::Kind && mode.disconnected).then_some(Lookups);
    let audit = scenario.has_audit_log().then_some(Audit);
    Header {
        format: history::FORMAT,
        started: jiff::Timestamp::now(),
        name: scenario.name.clone(),
        rerun,
        provider,
        evidence: evidence.into_iter().chain(real.then_some(Containers)).chain(lookups).chain(audit).collect(),
        waived: scenario.host.iter().filter(|host| host.audit == scenario::Audit::Waived).map(|_| Audit).collect(),
        is_borrowed: scenario.host.is_some(),
        implied_resync: scenario.implied_resync(),
        soak: options.judging.soak.map_or(0, |soak| soak.0.as_millis() as u64),
        declared: options.cluster.simulate.iter().map(|declared| declared.workload.clone()).collect(),
        mode: mode.name.clone(),
        argocd: scenario.argocd_version().into(),
        kubernetes: scenario.kubernetes_version().into(),
        argocd_namespace: scenario.argocd_namespace().into(),
        controller: scenario.controller_user(),
        gate: mode.gate.clone(),
        require_order: mode.require_order,
        disconnected: mode.disconnected,
        openshift_stubs: mode.openshift_stubs,
        stand_ins: mode.stand_ins.clone(),
        operators: mode.operators.clone(),
        stub_children: options.argocd.stub_children.clone(),
        left_out: scenario.left_out.children.clone(),
        keep_uid: options.judging.keep_uid.clone(),
        allow: options.judging.allow.clone(),
        forbid: options.judging.forbid.clone(),
        expect: options.judging.expect.clone().unwrap_or_default().select(&mode.name, scenario.versions.argocd.minor(), provider),
        steps,
    }
}
