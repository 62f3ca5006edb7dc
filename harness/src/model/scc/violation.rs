//! One thing that a constraint has against a pod, in OpenShift's words and in the author's terms.

use std::{collections::BTreeSet, fmt::Display};

/// A field of the pod's spec as its author wrote it, and the least edit that a constraint asks of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub field: String,
    pub detail: String,
}

pub const REMOVE: &str = "remove it";
pub const SET_FALSE: &str = "set it to false";
pub const SET_TRUE: &str = "set it to true";

pub struct Violation {
    pub error: FieldError,
    pub objection: Objection,
}

/// An error as Kubernetes 1.33 prints it. A value must come formatted as Go would.
pub struct FieldError(pub String);

impl FieldError {
    pub fn invalid(path: impl Display, value: impl Display, detail: impl Display) -> Self {
        Self(format!("{path}: Invalid value: {value}: {detail}"))
    }

    pub fn forbidden(path: impl Display, detail: impl Display) -> Self {
        Self(format!("{path}: Forbidden: {detail}"))
    }

    pub fn required(path: impl Display, detail: &str) -> Self {
        Self(format!("{path}: Required value{}{detail}", if detail.is_empty() { "" } else { ": " }))
    }

    pub fn mended_by(self, field: impl Into<String>, detail: impl Into<String>) -> Violation {
        Violation { error: self, objection: Objection { field: field.into(), detail: detail.into() } }
    }
}

/// How an unset pointer is printed.
pub const NULL: &str = "\"null\"";

pub fn quoted(text: &str) -> String {
    format!("{text:?}")
}

/// Go's `%#v` of a slice.
pub fn go_slice(element_type: &str, elements: impl IntoIterator<Item = impl ToString>) -> String {
    let elements: Vec<_> = elements.into_iter().map(|element| element.to_string()).collect();
    format!("[]{element_type}{{{}}}", elements.join(", "))
}

/// Kubernetes' aggregate of errors: no repeats, and brackets only around several.
pub fn aggregate(errors: &[String]) -> String {
    let mut seen = BTreeSet::new();
    let distinct: Vec<_> = errors.iter().map(String::as_str).filter(|error| seen.insert(*error)).collect();
    match distinct.as_slice() {
        [] => "<nil>".into(),
        [only] => (*only).into(),
        several => format!("[{}]", several.join(", ")),
    }
}
