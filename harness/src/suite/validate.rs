//! Refuses options that cannot work, before any cluster starts.

use std::path::Path;

use super::expand::dns_label;
use crate::error::{Error, Result, all_or_errors};
use crate::model::{Step, UNRECORDED};
use crate::scenario::{Options, Subject};
use crate::{files, sources};

/// The steps to take, with the defaults and the implied `upgrade`.
pub fn steps(options: &Options) -> Result<Vec<Step>> {
    let mut steps =
        if options.steps.is_empty() { vec![Step::Install, Step::Settle, Step::Resync] } else { options.steps.clone() };
    steps.extend(options.more_steps.clone());
    let count = |steps: &[Step], wanted: Step| steps.iter().filter(|step| **step == wanted).count();
    if steps[0] != Step::Install || count(&steps, Step::Install) > 1 {
        return Err(Error::input("steps must start with `install`, and have it once"));
    }
    match (count(&steps, Step::Upgrade), &options.upgrade_from) {
        (0, Some(_)) => steps.insert(if steps.get(1) == Some(&Step::Terminate) { 2 } else { 1 }, Step::Upgrade),
        (0, None) | (1, Some(_)) => {}
        _ => return Err(Error::input("`upgrade` needs --upgrade-from, and may appear once")),
    }
    if steps.iter().skip_while(|step| **step != Step::Delete).any(Step::converges) {
        return Err(Error::input("nothing is left to sync after `delete`; move it later"));
    }
    if steps.iter().rposition(|step| *step == Step::Terminate)
        > steps.iter().rposition(|step| matches!(step, Step::Upgrade | Step::Resync))
    {
        return Err(Error::input("`terminate` must be followed by `upgrade` or `resync`"));
    }
    Ok(steps)
}

pub fn options(options: &Options) -> Result<()> {
    let readable = options.values.iter().chain(&options.upgrade_from_values).chain(&options.project).chain(&options.kind_config);
    let mut checks: Vec<_> = readable.map(|path| files::read_input(path).map(drop)).collect();
    checks.extend(options.mirror_charts.iter().map(|path| exists(path)));
    checks.extend(options.mirror_list.iter().map(|path| sources::MirrorList::read(path).map(drop)));
    checks.extend(options.repo_aliases.iter().map(|alias| sources::parse_alias(alias).and_then(|(_, path)| exists(&path))));
    checks.extend(options.prerequisites.iter().map(|written| Subject::parse(written).map(drop)));
    let pairs = options.set.iter().chain(&options.controller_env).chain(&options.sync_options);
    checks.extend(pairs.map(|pair| refuse(!pair.contains('='), format!("`{pair}` is not KEY=VALUE"))));
    for name in [&options.namespace, &options.release_name, &options.argocd_instance].into_iter().flatten() {
        checks.push(refuse(
            *name != dns_label(name),
            format!("`{name}` is not a valid name: use up to 53 lower-case letters, digits and dashes"),
        ));
    }
    for pattern in options.forbid.iter().chain(options.allow.iter().filter_map(|allowance| allowance.message.as_ref())) {
        checks.push(regex::Regex::new(pattern).map(drop).map_err(|error| Error::input(format!("bad pattern: {error}"))));
    }
    checks.extend(
        options
            .allow
            .iter()
            .map(|allowed| refuse(allowed.reason.trim().is_empty(), format!("allowing {allowed} needs a reason"))),
    );
    let created = options.simulate.iter().flat_map(|declared| &declared.creates);
    checks.extend(
        created.map(|object| refuse(!object["metadata"].is_object(), format!("`creates` takes whole manifests, not {object}"))),
    );
    let manifests = options.argocd_manifests.iter().filter(|place| !place.contains("://") && !place.contains("@version@"));
    checks.extend(manifests.map(|path| exists(path.as_ref())));
    checks.extend(options.steps.iter().chain(&options.more_steps).flat_map(step_checks));
    all_or_errors(checks).map(drop)
}

fn step_checks(step: &Step) -> Vec<Result<()>> {
    let is_recorded = |object: &str| {
        let kind = object.split('/').next().unwrap_or_default();
        refuse(UNRECORDED.contains(&kind), format!("a step cannot name {object}: objects of that kind are not recorded"))
    };
    let compiles = |expression: &String| {
        cel::Env::stdlib().compile(expression).map(drop).map_err(|error| Error::input(format!("bad CEL expression: {error}")))
    };
    match step {
        Step::Apply(path) => vec![exists(path)],
        Step::Mirror(paths) => paths.iter().map(|path| exists(path)).collect(),
        Step::Edit(edit) => vec![
            is_recorded(&edit.object),
            refuse(!edit.patch.is_object(), format!("the patch for {} must be keys with values", edit.object)),
        ],
        Step::Assert(assertion) => {
            let pattern = assertion.pattern();
            pattern.condition.iter().map(compiles).chain([is_recorded(&pattern.object)]).collect()
        }
        _ => Vec::new(),
    }
}

fn refuse(wrong: bool, message: String) -> Result<()> {
    if wrong { Err(Error::input(message)) } else { Ok(()) }
}

fn exists(path: &Path) -> Result<()> {
    refuse(!path.exists(), format!("no such file: {}", files::for_display(path)))
}
