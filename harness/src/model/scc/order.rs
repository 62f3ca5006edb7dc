//! The order in which constraints are tried.

use std::cmp::Reverse;

use super::constraint::{ANY, Constraint, FIXED, IN_RANGE, NON_ROOT, Names};

/// Highest priority first, then the strictest, then by name.
pub fn rank(constraint: &Constraint) -> (Reverse<i32>, i64, String) {
    (Reverse(constraint.priority.unwrap_or(0)), points(constraint), constraint.name.clone())
}

/// How much a constraint allows, by OpenShift's weights. Each power outweighs all lesser ones together.
pub fn points(constraint: &Constraint) -> i64 {
    1_600_000 * i64::from(constraint.allow_privileged_container)
        + 800_000 * i64::from(constraint.allow_host_ports)
        + 400_000 * i64::from(constraint.allow_host_network)
        + constraint.volumes.all().iter().map(|kind| volume_points(kind)).max().unwrap_or(0)
        + strategy_points(&constraint.run_as_user.kind)
        + strategy_points(&constraint.se_linux_context.kind)
        + capability_points(constraint)
}

fn volume_points(kind: &str) -> i64 {
    match kind {
        "hostPath" | "*" => 200_000,
        "secret" | "configMap" | "emptyDir" | "downwardAPI" | "projected" | "none" => 0,
        _ => 100_000,
    }
}

fn strategy_points(kind: &str) -> i64 {
    match kind {
        ANY => 40_000,
        NON_ROOT => 30_000,
        IN_RANGE => 20_000,
        FIXED => 10_000,
        _ => 0,
    }
}

fn capability_points(constraint: &Constraint) -> i64 {
    let count = |names: &Names| names.all().len() as i64;
    let has_all = |names: &Names| names.all().iter().any(|name| name.eq_ignore_ascii_case("ALL"));
    let (allowed, dropped) = (&constraint.allowed_capabilities, &constraint.required_drop_capabilities);
    let for_allowed = if allowed.has("*") || has_all(allowed) { 4000 } else { 10 * count(allowed) };
    let for_dropped = if has_all(dropped) { 3000 } else { 50 * count(dropped) };
    (5000 + 300 * count(&constraint.default_add_capabilities) + for_allowed - for_dropped).clamp(0, 9999)
}
