//! How every version of every object stood against a suite's `eventually`, `always` and `never`.

use std::collections::BTreeMap;

use super::{Progress, World, diff, rbac};
use crate::history::{Entry, Record};
use crate::model::{Assertion, Key, Object, Pattern, Step};

/// Milliseconds of silence after which a simulated cluster has nothing more to show.
const SIMULATED_PATIENCE: u64 = 5_000;

pub struct Check {
    assertion: Assertion,
    program: Option<cel::Program>,
    /// Whether any object has had the name.
    pub named_something: bool,
    /// Whether `where` has given an answer for any version, as opposed to an error.
    pub was_evaluated: bool,
    /// For `always` and `never`, the first version that broke the rule, and how.
    pub breach: Option<(Key, String)>,
}

/// Checks by the index of their step. They watch from the start, so that nothing earlier is missed.
pub struct Assertions(BTreeMap<usize, Check>);

impl Check {
    /// The answer of `where`, which is true if there is none.
    fn evaluate(&self, object: &Object) -> Result<bool, String> {
        let Some(program) = &self.program else { return Ok(true) };
        let mut context = cel::Context::default();
        context.add_variable_from_value("object", to_cel(object));
        match program.execute(&context).map_err(|error| error.to_string())? {
            cel::Value::Bool(answer) => Ok(answer),
            _ => Err("its value is neither true nor false".into()),
        }
    }

    /// How the object fails to match; `None` if it matches.
    pub fn mismatch(&self, object: &Object) -> Option<String> {
        let Pattern { has, condition, .. } = self.assertion.pattern();
        let differences = if has.is_null() { Vec::new() } else { diff::differences(has, object) };
        let mut lines: String = differences.iter().map(diff::Difference::lines).collect();
        let text = condition.as_deref().unwrap_or_default();
        match self.evaluate(object) {
            Ok(true) => {}
            Ok(false) => lines += &format!("\n  `{text}` is not true"),
            Err(error) => lines += &format!("\n  `{text}` cannot be evaluated: {error}"),
        }
        Some(lines).filter(|lines| !lines.is_empty())
    }

    pub fn candidates<'a>(&'a self, world: &'a World) -> impl Iterator<Item = (&'a Key, &'a Object)> {
        world.objects.iter().filter(|(key, _)| key.matches(&self.assertion.pattern().object) && !world.is_away(key))
    }
}

/// Integers become signed, as in Kubernetes' own CEL, so that `replicas - 1` has a meaning.
fn to_cel(value: &serde_json::Value) -> cel::Value {
    use serde_json::Value;
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.clone().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), to_cel(field))).collect::<std::collections::HashMap<_, _>>().into()
        }
    }
}

impl Assertions {
    pub fn new(steps: &[Step]) -> Self {
        let check = |(index, step): (usize, &Step)| {
            let Step::Assert(assertion) = step else { return None };
            let program = assertion.pattern().condition.as_ref().and_then(|text| cel::Env::stdlib().compile(text).ok());
            Some((
                index,
                Check { assertion: assertion.clone(), program, named_something: false, was_evaluated: false, breach: None },
            ))
        };
        Self(steps.iter().enumerate().filter_map(check).collect())
    }

    pub fn observe(&mut self, world: &World, record: &Record) {
        let Entry::Object(object) = &record.entry else { return };
        // Its spoke has the whole of it.
        if world.is_away(&object.key()) {
            return;
        }
        for check in
            self.0.values_mut().filter(|check| check.breach.is_none() && object.key().matches(&check.assertion.pattern().object))
        {
            check.named_something = true;
            check.was_evaluated = check.was_evaluated || check.evaluate(object).is_ok();
            let breach = match &check.assertion {
                Assertion::Always(_) => check.mismatch(object),
                Assertion::Never(_) => check.mismatch(object).is_none().then(String::new),
                Assertion::Eventually(_) => None,
            };
            check.breach = breach.map(|how| (object.key(), format!(" at {:.1} s{how}", record.at as f64 / 1000.0)));
        }
    }

    pub fn is_met_now(&self, world: &World) -> bool {
        self.0
            .get(&world.step.index)
            .is_some_and(|check| check.candidates(world).any(|(_, object)| check.mismatch(object).is_none()))
    }

    pub fn progress(&self, world: &World, assertion: &Assertion) -> Progress {
        match assertion {
            Assertion::Eventually(_) if self.is_met_now(world) => Progress::Done,
            Assertion::Eventually(_) if has_simulated_pods(world) && world.now > world.changed + SIMULATED_PATIENCE => {
                Progress::Stuck
            }
            Assertion::Eventually(pattern) => Progress::Waiting(format!("{} to match", pattern.object)),
            _ => Progress::Done,
        }
    }

    /// The running step's.
    pub fn check(&self, world: &World) -> Option<&Check> {
        self.0.get(&world.step.index)
    }
}

/// Whether a pod that could have written to the API, had it run, was only simulated.
pub fn has_simulated_pods(world: &World) -> bool {
    world.fleet.has_simulated_pods_away
        || !world.runs_containers() && world.started_pods.values().any(|(pod, _)| rbac::has_own_rights(world, pod))
}
