//! A constraint made ready for one namespace, whose ids and label fill what it leaves open.

use serde_json::Value;

use super::constraint::{ANY, Constraint, FIXED, GroupStrategy, IN_RANGE, IdRange, NON_ROOT, SeLinuxLabel};
use super::namespace;
use super::violation::Violation;
use crate::model::Json;

#[derive(Clone, Copy, PartialEq)]
pub enum User {
    Any,
    NonRoot,
    Exactly(i64),
    Within(IdRange),
}

/// `None` allows anything and sets nothing.
pub struct Provider {
    pub constraint: Constraint,
    pub user: User,
    pub se_linux: Option<SeLinuxLabel>,
    pub fs_groups: Option<Vec<IdRange>>,
    pub supplemental_groups: Option<Vec<IdRange>>,
}

impl Provider {
    /// The error is OpenShift's.
    pub fn new(mut constraint: Constraint, namespace: &Value) -> Result<Self, String> {
        let (name, place) = (constraint.name.clone(), namespace.text("/metadata/name"));
        fill(&mut constraint, namespace).map_err(|(what, error)| {
            let missing = format!("unable to find pre-allocated {what} annotation for namespace {place}");
            format!("{missing} while trying to configure SCC {name}: {error}")
        })?;
        Self::of(constraint).map_err(|error| format!("error creating provider for SCC {name} in namespace {place}: {error}"))
    }

    /// From a constraint that leaves nothing to a namespace.
    pub fn of(constraint: Constraint) -> Result<Self, String> {
        let strategy = &constraint.run_as_user;
        let user = match strategy.kind.as_str() {
            ANY => User::Any,
            NON_ROOT => User::NonRoot,
            FIXED => User::Exactly(strategy.uid.ok_or("MustRunAs requires a UID")?),
            IN_RANGE => User::Within(IdRange {
                min: strategy.uid_range_min.ok_or("MustRunAsRange requires a UIDRangeMin")?,
                max: strategy.uid_range_max.ok_or("MustRunAsRange requires a UIDRangeMax")?,
            }),
            other => return Err(format!("Unrecognized RunAsUser strategy type {other}")),
        };
        let se_linux = match constraint.se_linux_context.kind.as_str() {
            ANY => None,
            FIXED => Some(constraint.se_linux_context.options.clone().ok_or("MustRunAs requires SELinuxOptions")?),
            other => return Err(format!("Unrecognized SELinuxContext strategy type {other}")),
        };
        let fs_groups = ranges(&constraint.fs_group, "FSGroup")?;
        let supplemental_groups = ranges(&constraint.supplemental_groups, "SupplementalGroups")?;
        Ok(Self { constraint, user, se_linux, fs_groups, supplemental_groups })
    }

    /// The pod with this constraint's defaults set, if it then keeps every rule.
    pub fn apply(&self, written: &Value) -> Result<Value, Vec<Violation>> {
        let pod = self.assign(written);
        let mut violations = self.check_pod(&pod, written);
        violations.extend(self.check_containers(&pod, written));
        if violations.is_empty() { Ok(pod) } else { Err(violations) }
    }
}

fn ranges(strategy: &GroupStrategy, title: &str) -> Result<Option<Vec<IdRange>>, String> {
    match strategy.kind.as_str() {
        ANY => Ok(None),
        FIXED if strategy.ranges.is_empty() => Err("ranges must be supplied for MustRunAs".into()),
        FIXED => Ok(Some(strategy.ranges.clone())),
        other => Err(format!("Unrecognized {title} strategy type {other}")),
    }
}

/// An error comes with the sort of annotation that it is about.
fn fill(constraint: &mut Constraint, namespace: &Value) -> Result<(), (&'static str, String)> {
    let user = &mut constraint.run_as_user;
    if user.kind == IN_RANGE && user.uid_range_min.is_none() && user.uid_range_max.is_none() {
        let range = namespace::users(namespace).map_err(|error| ("uid", error))?;
        (user.uid_range_min, user.uid_range_max) = (Some(range.min), Some(range.max));
    }
    if constraint.se_linux_context.kind == FIXED {
        let label = constraint.se_linux_context.options.get_or_insert_default();
        if label.level.is_empty() {
            label.level = namespace::level(namespace).map_err(|error| ("mcs", error))?.into();
        }
    }
    let is_open = |strategy: &GroupStrategy| strategy.kind == FIXED && strategy.ranges.is_empty();
    let groups = || namespace::groups(namespace).map_err(|error| ("group", error));
    if is_open(&constraint.fs_group) {
        // Only the very first id, and not its whole range.
        constraint.fs_group.ranges = groups()?.iter().take(1).map(|first| IdRange { min: first.min, max: first.min }).collect();
    }
    if is_open(&constraint.supplemental_groups) {
        constraint.supplemental_groups.ranges = groups()?;
    }
    Ok(())
}
