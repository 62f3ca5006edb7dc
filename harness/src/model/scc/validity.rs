//! What OpenShift refuses in a constraint that fits the schema.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::check::sysctl_matches;
use super::constraint::{ANY, Constraint, FIXED, GroupStrategy, IN_RANGE, NON_ROOT, with_defaults};
use super::violation::{FieldError, go_slice, quoted};

/// A refusal quotes it.
const SYSCTL_PATTERN: &str = r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?\.)*([a-z0-9][-_a-z0-9]*)?[a-z0-9*]";
const SYSCTL_LENGTH: usize = 253;

/// OpenShift's errors for `scc`, which it judges with its defaults set.
pub fn invalid(scc: &Value) -> Vec<String> {
    let Ok(constraint) = Constraint::read(&with_defaults(scc)) else { return Vec::new() };
    let errors = [
        scalars(&constraint),
        groups("fsGroup", &constraint.fs_group),
        groups("supplementalGroups", &constraint.supplemental_groups),
        powers(&constraint),
        volumes(&constraint),
        sysctls("allowedUnsafeSysctls", &constraint.allowed_unsafe_sysctls),
        sysctls("forbiddenSysctls", &constraint.forbidden_sysctls),
        sysctl_overlaps(&constraint),
    ];
    errors.into_iter().flatten().map(|error| error.0).collect()
}

fn negative(path: &str, value: Option<i64>) -> Option<FieldError> {
    let field = path.rsplit('.').next()?;
    value.filter(|value| *value < 0).map(|value| FieldError::invalid(path, value, format!("{field} cannot be negative")))
}

fn scalars(constraint: &Constraint) -> Vec<FieldError> {
    let strategy = |path: &str, kind: &str, known: &[&str]| {
        let detail = format!("invalid strategy type.  Valid values are {}", known.join(", "));
        (!known.contains(&kind)).then(|| FieldError::invalid(path, quoted(kind), detail))
    };
    let errors = [
        negative("priority", constraint.priority.map(i64::from)),
        strategy("runAsUser.type", &constraint.run_as_user.kind, &[FIXED, NON_ROOT, IN_RANGE, ANY]),
        negative("runAsUser.uid", constraint.run_as_user.uid),
        strategy("seLinuxContext.type", &constraint.se_linux_context.kind, &[FIXED, ANY]),
    ];
    errors.into_iter().flatten().collect()
}

fn groups(field: &str, strategy: &GroupStrategy) -> Vec<FieldError> {
    let mut errors = Vec::new();
    if ![FIXED, ANY].contains(&strategy.kind.as_str()) {
        errors.push(FieldError(format!(
            "{field}.type: Unsupported value: {:?}: supported values: {FIXED:?}, {ANY:?}",
            strategy.kind
        )));
    }
    for (index, range) in strategy.ranges.iter().enumerate() {
        let path = |end| format!("{field}.ranges[{index}].{end}");
        errors.extend(negative(&path("min"), Some(range.min)));
        errors.extend(negative(&path("max"), Some(range.max)));
        if range.min > range.max {
            let value = format!("v1.IDRange{{Min:{}, Max:{}}}", range.min, range.max);
            errors.push(FieldError::invalid(path("min"), value, "min cannot be greater than max"));
        }
    }
    errors
}

fn powers(constraint: &Constraint) -> Vec<FieldError> {
    let (allowed, dropped) = (&constraint.allowed_capabilities, &constraint.required_drop_capabilities);
    let mut errors = Vec::new();
    for (field, names) in [("defaultAddCapabilities", &constraint.default_add_capabilities), ("allowedCapabilities", allowed)] {
        let detail = format!("capability is listed in {field} and requiredDropCapabilities");
        errors.extend(
            names.all().iter().filter(|name| dropped.has(name)).map(|name| FieldError::invalid(field, quoted(name), &detail)),
        );
    }
    if allowed.has("*") && !dropped.all().is_empty() {
        let value = go_slice("v1.Capability", dropped.all().iter().map(|name| quoted(name)));
        let detail = "required capabilities must be empty when all capabilities are allowed by a wildcard";
        errors.push(FieldError::invalid("requiredDropCapabilities", value, detail));
    }
    if constraint.default_allow_privilege_escalation == Some(true) && constraint.allow_privilege_escalation == Some(false) {
        let detail = "Cannot set DefaultAllowPrivilegeEscalation to true without also setting AllowPrivilegeEscalation to true";
        errors.push(FieldError::invalid("defaultAllowPrivilegeEscalation", true, detail));
    }
    errors
}

fn volumes(constraint: &Constraint) -> Vec<FieldError> {
    let (kinds, drivers) = (&constraint.volumes, &constraint.allowed_flex_volumes);
    let mut errors = Vec::new();
    if kinds.has("none") && kinds.all().len() > 1 {
        let value = go_slice("v1.FSType", kinds.all().iter().map(|kind| quoted(kind)));
        errors.push(FieldError::invalid("volumes", value, "if 'none' is specified, no other values are allowed"));
    }
    if kinds.has("flexVolume") || kinds.has("*") {
        let unnamed = drivers.iter().enumerate().filter(|(_, flex)| flex.driver.is_empty());
        errors.extend(
            unnamed
                .map(|(index, _)| FieldError::required(format!("allowedFlexVolumes[{index}].driver"), "must specify a driver")),
        );
    } else if !drivers.is_empty() {
        let each = drivers.iter().map(|flex| format!("v1.AllowedFlexVolume{{Driver:{:?}}}", flex.driver));
        let detail = "volumes does not include 'flexVolume' or '*', so no flex volumes are allowed";
        errors.push(FieldError::invalid("allowedFlexVolumes", go_slice("v1.AllowedFlexVolume", each), detail));
    }
    errors
}

fn sysctls(field: &str, patterns: &[String]) -> Vec<FieldError> {
    static WELL_FORMED: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("^{SYSCTL_PATTERN}$")).expect("a valid pattern"));
    let mut errors = Vec::new();
    for (index, pattern) in patterns.iter().enumerate() {
        let detail = match pattern.len() {
            0 => "empty sysctl not allowed".into(),
            1..=SYSCTL_LENGTH if WELL_FORMED.is_match(pattern) => continue,
            _ => format!("must have at most {SYSCTL_LENGTH} characters and match regex {SYSCTL_PATTERN}"),
        };
        errors.push(FieldError::invalid(format!("{field}[{index}]"), quoted(pattern), detail));
    }
    if patterns.len() > 1 && patterns.iter().any(|pattern| pattern == "*") {
        errors.push(FieldError::forbidden(format!("{field}.items"), "if '*' is present, must not specify other sysctls"));
    }
    errors
}

/// The narrower of two overlapping patterns gets the blame.
fn sysctl_overlaps(constraint: &Constraint) -> Vec<FieldError> {
    let overlap = |path: String, narrow: &str, wide: &str| {
        sysctl_matches(wide, narrow).then(|| FieldError::invalid(path, quoted(narrow), format!("sysctl overlaps with {wide}")))
    };
    let mut errors = Vec::new();
    for (allowed_index, allowed) in constraint.allowed_unsafe_sysctls.iter().enumerate() {
        for (forbidden_index, forbidden) in constraint.forbidden_sysctls.iter().enumerate() {
            let error = overlap(format!("allowedUnsafeSysctls[{allowed_index}]"), allowed, forbidden);
            errors.extend(error.or_else(|| overlap(format!("forbiddenSysctls[{forbidden_index}]"), forbidden, allowed)));
        }
    }
    errors
}
