//! The steps of a scenario, and what makes one impossible.

use std::sync::LazyLock;

use regex::Regex;

use super::validate::{holds_charts, holds_objects, refuse};
use crate::error::{Error, Result};
use crate::model::{Json, Pattern, Step, UNRECORDED};
use crate::scenario::{Options, may_name_secret};

/// The steps to take, with the defaults and the implied `upgrade`.
pub fn resolve(options: &Options) -> Result<Vec<Step>> {
    let mut steps =
        if options.judging.steps.is_empty() { vec![Step::Install, Step::Settle] } else { options.judging.steps.clone() };
    steps.extend(options.implies_resync().then_some(Step::Resync));
    steps.extend(options.judging.more_steps.clone());
    let count = |steps: &[Step], wanted: Step| steps.iter().filter(|step| **step == wanted).count();
    if steps[0] != Step::Install || count(&steps, Step::Install) > 1 {
        return Err(Error::input("steps must start with `install`, and have it once"));
    }
    match (count(&steps, Step::Upgrade), &options.subject.upgrade_from) {
        (0, Some(_)) => steps.insert(if steps.get(1) == Some(&Step::Terminate) { 2 } else { 1 }, Step::Upgrade),
        (0, None) | (1, Some(_)) => {}
        _ => return Err(Error::input("`upgrade` needs --upgrade-from, and may appear once")),
    }
    if options.judging.helm_test == Some(true) && !steps.contains(&Step::HelmTest) {
        steps.insert(steps.iter().rposition(Step::converges).map_or(0, |last| last + 1), Step::HelmTest);
    }
    if steps.iter().skip_while(|step| **step != Step::Delete).any(|step| step.converges() || *step == Step::HelmTest) {
        return Err(Error::input("nothing is left to sync after `delete`; move it later"));
    }
    if steps.iter().rposition(|step| *step == Step::Terminate)
        > steps.iter().rposition(|step| matches!(step, Step::Upgrade | Step::Resync))
    {
        return Err(Error::input("`terminate` must be followed by `upgrade` or `resync`"));
    }
    if options.judging.soak.is_some() && !steps.contains(&Step::Settle) {
        return Err(Error::input("--soak holds in `settle`, which is not among the steps; add it, or drop --soak"));
    }
    Ok(steps)
}

pub fn checks(step: &Step) -> Vec<Result<()>> {
    let is_recorded = |object: &str| {
        let kind = object.split('/').next().unwrap_or_default();
        refuse(UNRECORDED.contains(&kind), format!("a step cannot name {object}: objects of that kind are not recorded"))
    };
    match step {
        Step::Run(script) => vec![
            refuse(script.command().trim().is_empty(), "`run` needs a command".to_owned()),
            refuse(!script.folder().is_dir(), format!("`run` has no folder {}", script.folder().display())),
        ],
        Step::Apply(path) => vec![holds_objects(path)],
        Step::Mirror(paths) => paths.iter().map(|path| holds_charts(path)).collect(),
        Step::Edit(edit) => vec![
            is_recorded(&edit.object),
            refuse(!edit.patch.is_object(), format!("the patch for {} must be keys with values", edit.object)),
        ],
        Step::Assert(assertion) => {
            let pattern = assertion.pattern();
            let is_misshapen = !(pattern.has.is_object() || pattern.has.is_null());
            let shape = refuse(is_misshapen, format!("`has` for {} must be keys with values", pattern.object));
            let mut sources = pattern.has.list("/spec/sources").iter().chain([pattern.has.at("/spec/source")]);
            let visible = refuse(
                sources.any(|source| source.has("/helm/valuesObject")),
                format!(
                    "`has` for {} cannot look into Helm values, which are recorded as one hash; assert on what they render",
                    pattern.object
                ),
            );
            vec![check_condition(pattern), is_recorded(&pattern.object), shape, visible]
        }
        _ => Vec::new(),
    }
}

fn check_condition(Pattern { object, condition, .. }: &Pattern) -> Result<()> {
    /// Ways to ask which keys there are, which a history does show.
    static ABOUT_KEYS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"has\([\w.]+\)|in\s+object\.data\s*($|[)&|?])|size\(object\.data\)|object\.data\.size\(\)")
            .expect("a valid pattern")
    });
    static DATA: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"object(\.|\[["'])(data|stringData)\b"#).expect("a valid pattern"));
    let Some(expression) = condition else { return Ok(()) };
    match cel::Env::stdlib().compile(expression) {
        // The parser's words quote the expression.
        Err(_) if may_name_secret(object) => Err(Error::input(format!("bad CEL expression for {object}"))),
        Err(error) => Err(Error::input(format!("bad CEL expression: {error}"))),
        Ok(_) => refuse(
            may_name_secret(object) && DATA.is_match(&ABOUT_KEYS.replace_all(expression, "")),
            format!(
                "`where` for {object} cannot read a Secret's values, which are recorded as hashes; use `has`, or name another kind"
            ),
        ),
    }
}
