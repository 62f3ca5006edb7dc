//! The kinds that the OpenShift modes define, from `clusters/stubs/openshift.yaml`.

use std::{collections::BTreeSet, sync::LazyLock};

use serde::Deserialize;
use serde_json::Value;

use super::{Key, Part, group_of};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stub {
    pub kind: String,
    api: String,
    also: Vec<String>,
    pub plural: String,
    pub cluster: bool,
    pub admin: bool,
    pub rare: bool,
    pub status: Value,
    pub stand_in: Option<Part>,
}

pub static STUBS: LazyLock<Vec<Stub>> = LazyLock::new(|| crate::data::parsed("stubs/openshift.yaml"));
/// What a hub with ACM has besides.
static ACM_STUBS: LazyLock<Vec<Stub>> = LazyLock::new(|| crate::data::parsed("stubs/acm.yaml"));

impl Stub {
    pub fn of(key: &Key) -> Option<&'static Self> {
        STUBS.iter().chain(&*ACM_STUBS).find(|stub| key.is(stub.group(), &stub.kind))
    }

    /// Those of an OpenShift with these stand-ins.
    pub fn all(stand_ins: &BTreeSet<Part>) -> impl Iterator<Item = &'static Self> + Clone + use<> {
        let has_acm = stand_ins.contains(&Part::Acm);
        STUBS.iter().chain(ACM_STUBS.iter().filter(move |_| has_acm))
    }

    pub fn group(&self) -> &str {
        group_of(&self.api)
    }

    /// The stored one first.
    pub fn versions(&self) -> Vec<&str> {
        self.api.rsplit('/').take(1).chain(self.also.iter().map(String::as_str)).collect()
    }

    /// Whether one of these stand-ins gives its objects their meaning.
    pub fn is_attended(&self, stand_ins: &BTreeSet<Part>) -> bool {
        self.stand_in.is_some_and(|part| stand_ins.contains(&part))
    }
}

pub fn is_stubbed_group(group: &str) -> bool {
    STUBS.iter().any(|stub| stub.group() == group)
}
