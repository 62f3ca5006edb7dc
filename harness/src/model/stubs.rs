//! Which kinds the OpenShift modes stand in for.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Key, group_of};

#[derive(Deserialize)]
struct StubbedKind {
    kind: String,
    api: String,
}

static KINDS: LazyLock<Vec<StubbedKind>> = LazyLock::new(|| crate::data::parsed("stubs/openshift.yaml"));

pub fn is_stubbed_kind(key: &Key) -> bool {
    KINDS.iter().any(|stub| key.is(group_of(&stub.api), &stub.kind))
}

pub fn is_stubbed_group(group: &str) -> bool {
    KINDS.iter().any(|stub| group_of(&stub.api) == group)
}
