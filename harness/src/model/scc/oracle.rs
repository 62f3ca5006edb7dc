//! Runs the rows of `harness/tests/scc`, which restate OpenShift's own table tests with their expectations.

use std::{cell::RefCell, collections::BTreeMap};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::constraint::Constraint;
use super::pod::annotation;
use super::provider::Provider;
use super::violation::Violation;
use super::{Decision, Request, admit, order, validate};
use crate::model::Json;

const TABLES: [&str; 4] = ["admission", "matching", "order", "strategies"];
const SECCOMP_ANNOTATIONS: [(&str, &str); 2] =
    [("pod", "seccomp.security.alpha.kubernetes.io/pod"), ("container", "container.seccomp.security.alpha.kubernetes.io/main")];

#[derive(Deserialize)]
struct Bases {
    namespace: BTreeMap<String, String>,
    constraints: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    test: String,
    /// The fields of every row that does not have its own.
    #[serde(default)]
    each: Map<String, Value>,
    /// By upstream's name for the case.
    rows: BTreeMap<String, Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    run: Run,
    #[serde(default)]
    pod: Draft,
    old: Option<Draft>,
    /// The row is run with `containers` swapped for each of these lists.
    lists: Option<Vec<String>>,
    /// The annotations below `openshift.io/sa.scc.`.
    namespace: Option<BTreeMap<String, String>>,
    /// Each is a base's name, or a merge patch of the base that it is `like`, by default `plain`.
    constraints: Option<Vec<Value>>,
    /// Short for one such patch.
    #[serde(default)]
    scc: Map<String, Value>,

    passes: Option<bool>,
    /// The winning constraint.
    by: Option<String>,
    /// Parts of the result, by their pointers, each in full.
    gives: Option<Map<String, Value>>,
    points: Option<Vec<i64>>,
    /// Text that the first error has, and text that it must not have.
    says: Option<String>,
    lacks: Option<String>,
    errors: Option<usize>,
}

/// The step that upstream's test calls.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Run {
    Admit,
    AdmitAndValidate,
    Ignore,
    Order,
    OrderInValidation,
    Points,
    Prepare,
    Assign,
    CheckPod,
    CheckContainers,
    /// The volume passes as listed and under `*`, and is refused by name when nothing is listed.
    Volume,
}

/// Additions to a pod of one container.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Draft {
    metadata: Map<String, Value>,
    spec: Map<String, Value>,
    /// The pod's security context, the container's, and the container's other fields.
    context: Map<String, Value>,
    container: Map<String, Value>,
    fields: Map<String, Value>,
    /// The annotations for the `pod` and the `container`.
    seccomp: BTreeMap<String, String>,
    requires: Option<String>,
    /// The sources of one projected volume.
    projected: Option<Value>,
}

impl Draft {
    fn pod(&self, list: &str) -> Value {
        let mut container = json!({"name": "main", "securityContext": self.container});
        json_patch::merge(&mut container, &json!(self.fields));
        let mut pod = json!({"metadata": self.metadata, "spec": {"securityContext": self.context, "containers": [container]}});
        json_patch::merge(&mut pod["spec"], &json!(self.spec));
        let profiles = SECCOMP_ANNOTATIONS.map(|(short, name)| (name, self.seccomp.get(short)));
        for (name, text) in profiles.into_iter().chain([("openshift.io/required-scc", self.requires.as_ref())]) {
            if let Some(text) = text {
                pod["metadata"]["annotations"][name] = json!(text);
            }
        }
        if let Some(sources) = &self.projected {
            pod["spec"]["volumes"] = json!([{"projected": {"sources": sources}}]);
        }
        let spec = &mut pod["spec"];
        (spec["containers"], spec[list]) = (spec[list].clone(), spec["containers"].clone());
        pod
    }
}

impl Bases {
    fn constraint(&self, entry: &Value) -> Value {
        if let Some(name) = entry.as_str() {
            let base = &self.constraints[name];
            let mut object = if base.has("/like") { self.constraint(base) } else { base.clone() };
            object["metadata"] = json!({"name": name});
            return object;
        }
        let mut object = self.constraint(&json!(entry["like"].as_str().unwrap_or("plain")));
        json_patch::merge(&mut object, entry);
        if entry.has("/name") {
            object["metadata"] = json!({"name": entry["name"]});
        }
        object
    }
}

/// What `gives` points into, or the errors.
type Outcome = Result<Value, Vec<String>>;

fn view(pod: &Value, list: &str) -> Value {
    let seccomp: Value = SECCOMP_ANNOTATIONS.iter().filter_map(|(short, name)| Some((*short, annotation(pod, name)?))).collect();
    json!({
        "by": annotation(pod, "openshift.io/scc"),
        "context": pod["spec"]["securityContext"],
        "container": pod["spec"][list][0]["securityContext"],
        "seccomp": seccomp,
    })
}

fn checked(violations: Vec<Violation>) -> Outcome {
    if violations.is_empty() { Ok(Value::Null) } else { Err(violations.into_iter().map(|one| one.error.0).collect()) }
}

fn admitted(decision: Decision) -> Result<Value, Vec<String>> {
    match decision {
        Decision::Admitted { pod, .. } => Ok(pod),
        Decision::Refused(reason) => Err(vec![reason]),
        Decision::Ignored => panic!("the pod was ignored"),
    }
}

fn order_of(pass: fn(&Request) -> Decision, request: &Request) -> Outcome {
    let asked = RefCell::new(Vec::new());
    let note = |constraint: &Value| {
        asked.borrow_mut().push(constraint["metadata"]["name"].clone());
        false
    };
    pass(&Request { may_use: &note, ..*request });
    Ok(json!({"order": asked.into_inner()}))
}

fn run_volume(mut constraint: Value, pod: &Value) -> Outcome {
    let check = |constraint: &Value| checked(Provider::of(Constraint::read(constraint).unwrap()).unwrap().check_pod(pod, pod));
    check(&constraint)?;
    let refusal = format!("{} volumes are not allowed to be used", constraint["volumes"].take().text("/0"));
    match check(&constraint) {
        Err(errors) if errors.len() == 1 && errors[0].ends_with(&refusal) => {}
        other => return Err(vec![format!("with no volume listed: {other:?}")]),
    }
    constraint["volumes"] = json!(["*"]);
    check(&constraint)
}

impl Row {
    fn outcome(&self, bases: &Bases, list: &str) -> Outcome {
        let (pod, old) = (self.pod.pod(list), self.old.as_ref().map(|old| old.pod(list)));
        let ranges = self.namespace.as_ref().unwrap_or(&bases.namespace);
        let annotations: Value =
            ranges.iter().map(|(name, text)| (format!("openshift.io/sa.scc.{name}"), text.as_str())).collect();
        let namespace = json!({"metadata": {"name": "tested", "annotations": annotations}});
        let entries = self.constraints.clone().unwrap_or_else(|| vec![json!(self.scc)]);
        let constraints: Vec<_> = entries.iter().map(|entry| bases.constraint(entry)).collect();
        let may_use = |constraint: &Value| !constraint.list("/groups").is_empty();
        let request =
            Request { pod: &pod, old: old.as_ref(), namespace: &namespace, constraints: &constraints, may_use: &may_use };
        let only = || Constraint::read(&constraints[0]).unwrap();
        let provider = || Provider::of(only()).unwrap();
        match self.run {
            Run::Admit => Ok(view(&admitted(admit(&request))?, list)),
            Run::AdmitAndValidate => {
                let first = admitted(admit(&request));
                let second = admitted(validate(&Request { pod: first.as_ref().unwrap_or(&pod), ..request }));
                assert_eq!(first.is_ok(), second.is_ok(), "the passes disagree: {first:?}, then {second:?}");
                Ok(view(&second?, list))
            }
            Run::Ignore => {
                let is_ignored = admit(&request) == Decision::Ignored;
                assert_eq!(is_ignored, validate(&request) == Decision::Ignored);
                Ok(json!({"ignored": is_ignored}))
            }
            Run::Order => order_of(admit, &request),
            Run::OrderInValidation => order_of(validate, &request),
            Run::Points => Ok(json!({"points": order::points(&Constraint::read(&json!(self.scc)).unwrap())})),
            Run::Prepare => {
                let provider = Provider::new(only(), &namespace).map_err(|error| vec![error])?;
                Ok(json!({"fsGroup": provider.fs_groups, "supplementalGroups": provider.supplemental_groups}))
            }
            Run::Assign => Ok(view(&provider().assign(&pod), list)),
            Run::CheckPod => checked(provider().check_pod(&pod, &pod)),
            Run::CheckContainers => checked(provider().check_containers(&pod, &pod)),
            Run::Volume => run_volume(constraints[0].clone(), &pod),
        }
    }

    fn agrees_with(&self, outcome: &Outcome) -> bool {
        let mut parts = self.gives.clone().unwrap_or_default();
        parts.extend(self.by.as_ref().map(|name| ("by".into(), json!(name))));
        parts.extend(self.points.as_ref().map(|terms| ("points".into(), json!(terms.iter().sum::<i64>()))));
        let implied = if parts.is_empty() { self.says.as_ref().map(|_| false) } else { Some(true) };
        let passes = implied.or(self.passes).expect("a row expects something");
        match outcome {
            Ok(result) => passes && parts.iter().all(|(pointer, part)| result.at(&format!("/{pointer}")) == part),
            Err(errors) => {
                !passes
                    && self.says.as_ref().is_none_or(|text| errors[0].contains(text))
                    && self.lacks.as_ref().is_none_or(|text| !errors[0].contains(text))
                    && self.errors.is_none_or(|count| errors.len() == count)
            }
        }
    }
}

fn read<T: DeserializeOwned>(name: &str) -> T {
    let path = format!("{}/harness/tests/scc/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    crate::yaml::parse(&path, &std::fs::read_to_string(&path).unwrap()).unwrap()
}

#[test]
fn admission_agrees_with_upstreams_tables() {
    let bases: Bases = read("bases");
    let (mut count, mut wrong) = (0, Vec::new());
    for Table { test, each, rows } in TABLES.into_iter().flat_map(read::<Vec<Table>>) {
        for (case, own) in rows {
            let fields = each.clone().into_iter().chain(own).collect();
            let row: Row = serde_json::from_value(fields).unwrap_or_else(|error| panic!("{test}, {case}: {error}"));
            for list in row.lists.clone().unwrap_or_else(|| vec!["containers".into()]) {
                let outcome = row.outcome(&bases, &list);
                if !row.agrees_with(&outcome) {
                    wrong.push(format!("{test}, {case}, in {list}: {outcome:?}"));
                }
            }
            count += 1;
        }
    }
    println!("{count} rows");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(count >= 100, "only {count} rows were read");
}
