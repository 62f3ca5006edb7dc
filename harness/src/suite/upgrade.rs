//! What `--upgrade` starts from, and where it leaves the upgrade out, as chart-testing does.

use std::path::Path;

use crate::files;
use crate::workspace::{git, read_chart, read_chart_at};

/// The commit from which this branch left `target`. Its tip may be newer than the change, which would be a downgrade.
pub fn base(target: &str, remarks: &mut Vec<String>) -> String {
    git::merge_base(target).map(|(_, commit)| commit).unwrap_or_else(|why| {
        remarks.push(format!("upgrading from the tip of {target}: {why}"));
        target.into()
    })
}

/// Why the subject is only installed, if it is.
pub fn excuse(subject: &Path, base: &str, target: &str) -> Option<String> {
    if !git::has_commit_with(subject, base) {
        return Some(format!("is not on {target}, so it is installed and not upgraded"));
    }
    let (old, new) = (read_chart_at(subject, base).ok()?.version, read_chart(subject).ok()?.version);
    may_break(&old, &new).then(|| {
        format!("goes from {old} to {new}, which may break, so it is installed and not upgraded; --upgrade-from {target} tests it anyway")
    })
}

/// Whether the old chart had `ci/` values, but not this file of the new one's.
pub fn is_new_variant(values: &Path, base: &str) -> bool {
    let had_any = || values.parent().is_some_and(|folder| git::has_commit_with(folder, base));
    files::is_input(values) && !git::has_commit_with(values, base) && had_any()
}

/// A higher major version, or below 1.0 a higher minor one. Helm takes `v1` and `1.2` for versions too.
fn may_break(old: &str, new: &str) -> bool {
    let series = |version: &str| {
        let mut numbers = version.trim_start_matches('v').split(['-', '+']).next()?.split('.').map(str::parse::<u64>);
        let (major, minor) = (numbers.next()?.ok()?, numbers.next().unwrap_or(Ok(0)).ok()?);
        Some((major, if major == 0 { minor } else { 0 }))
    };
    series(old).zip(series(new)).is_some_and(|(old, new)| new > old)
}

#[cfg(test)]
mod tests {
    use super::may_break;

    #[test]
    fn only_a_new_major_version_or_a_new_minor_one_below_one_may_break() {
        for (old, new) in [("1.9.0", "2.0.0"), ("0.1.5", "0.2.0"), ("0.9.0", "1.0.0"), ("v1", "2.0.0-rc.1")] {
            assert!(may_break(old, new), "{old} {new}");
        }
        for (old, new) in [("1.0.0", "1.9.0"), ("0.1.0", "0.1.9"), ("1.0.0", "1.1.0-rc.1"), ("2.0.0", "1.0.0"), ("", "2.0.0")] {
            assert!(!may_break(old, new), "{old} {new}");
        }
    }
}
