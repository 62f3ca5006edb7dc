use super::*;
use ComplianceType::{Have, HaveOnly, Lack};

fn thing(rest: &str) -> Value {
    core("Secret", "shop/a", rest).into_value()
}

fn remedy_for(how: ComplianceType, wanted: &str, live: &str) -> Remedy {
    remedy(&Demand::plain(thing(wanted), how), Some(&thing(live)))
}

#[test]
fn only_an_enforced_demand_writes() {
    let (live, demand) = (thing(""), |how| Demand::plain(thing("status: {ready: true}"), how));
    assert_eq!(remedy(&demand(Have), None), Remedy::Create(thing("")));
    assert_eq!(remedy(&demand(Have), Some(&live)), Remedy::Violated, "a status cannot be written");
    assert_eq!(remedy(&demand(Lack), Some(&live)), Remedy::Delete);
    assert_eq!(remedy(&demand(Lack), None), Remedy::Compliant);
    assert_eq!(remedy(&Demand { is_enforced: false, ..demand(Have) }, None), Remedy::Violated);
    assert_eq!(remedy(&Demand { is_enforced: false, ..demand(Lack) }, Some(&live)), Remedy::Violated);
}

#[test]
fn musthave_merges_list_items_by_name_and_keeps_the_rest() {
    let wanted = "spec: {items: [{name: web, image: new}], ports: [80]}";
    let live = "spec: {size: 2, items: [{name: log}, {name: web, image: old, pull: Always}], ports: [443]}";
    let after = "spec: {size: 2, items: [{name: web, image: new, pull: Always}, {name: log}], ports: [80, 443]}";
    assert_eq!(remedy_for(Have, wanted, live), Remedy::Replace(thing(after)));
    assert_eq!(remedy_for(Have, wanted, after), Remedy::Compliant);
}

#[test]
fn mustonlyhave_replaces_all_but_the_status_and_the_metadata_it_leaves_out() {
    let live =
        "metadata: {uid: u, labels: {a: b}, annotations: {c: d}}, spec: {size: 2, old: 1}, extra: 1, status: {ready: true}";
    let after = "metadata: {uid: u, labels: {e: f}, annotations: {c: d}}, spec: {size: 3}, status: {ready: true}";
    assert_eq!(remedy_for(HaveOnly, "metadata: {labels: {e: f}}, spec: {size: 3}", live), Remedy::Replace(thing(after)));
}

#[test]
fn what_the_server_rewrites_asks_for_no_second_write() {
    for how in [Have, HaveOnly] {
        for (wanted, live) in [
            ("stringData: {word: hi}", "data: {word: aGk=}"),
            ("spec: {cpu: 0.5, memory: 1024Mi}", "spec: {cpu: 500m, memory: 1Gi}"),
            ("spec: {list: [a, b]}", "spec: {list: [b, a]}"),
            ("metadata: {finalizers: [x]}", ""),
        ] {
            assert_eq!(remedy_for(how, wanted, live), Remedy::Compliant, "{wanted}");
        }
    }
    assert_eq!(
        remedy_for(Have, "spec: {list: [{a: 1}, {a: 1, b: 2}]}", "spec: {list: [{a: 1, b: 2}, {a: 1, c: 3}]}"),
        Remedy::Compliant
    );
    assert!(matches!(remedy_for(Have, "stringData: {word: ho}", "data: {word: aGk=}"), Remedy::Replace(_)));
}

#[test]
fn only_the_server_can_tell_a_default_from_a_difference() {
    assert_eq!(remedy_for(HaveOnly, "spec: {a: 1}", "spec: {a: 1}, type: Opaque"), Remedy::DryRun(thing("spec: {a: 1}")));
    assert_eq!(remedy_for(Have, "spec: {paused: false}", "spec: {}"), Remedy::DryRun(thing("spec: {paused: false}")));
    assert!(is_unchanged(&thing("metadata: {generation: 1}, type: Opaque"), &thing("metadata: {generation: 2}, type: Opaque")));
    assert!(!is_unchanged(&thing("metadata: {labels: {a: b}}"), &thing("")));
}

#[test]
fn a_sync_that_is_asked_for_is_left_alone() {
    let application = |rest| object("argoproj.io/v1alpha1", "Application", "argo/root", rest).into_value();
    let live = application("spec: {project: default}, operation: {sync: {}}");
    assert_eq!(remedy(&Demand::plain(application("spec: {project: default}"), HaveOnly), Some(&live)), Remedy::Compliant);
}
