//! What a value owes to the way that Helm is run.

use std::collections::BTreeMap;

use crate::pins::HELM_VERSION;

/// Argo CD renders with no cluster and no DNS.
const FUNCTIONS: [&str; 2] = ["lookup", "getHostByName"];
/// To Argo CD every render is a first install. The last is not about Argo CD, but about which Helm runs here.
const FIELDS: [&str; 4] = [".Release.IsUpgrade", ".Release.IsInstall", ".Release.Revision", HELM_VERSION];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reliance {
    pub feature: &'static str,
    /// Such as `templates/a.yaml:12`.
    pub place: String,
}

pub fn feature_in(word: &str) -> Option<&'static str> {
    let is_read = |field: &&str| format!("{word}.").contains(&format!("{field}."));
    FUNCTIONS.into_iter().find(|function| *function == word).or_else(|| FIELDS.into_iter().find(is_read))
}

/// Helm's version goes before the rest, since it may clear the chart.
pub fn foremost(all: impl IntoIterator<Item = Option<Reliance>>) -> Option<Reliance> {
    all.into_iter().flatten().min_by_key(|reliance| reliance.feature != HELM_VERSION)
}

/// Members are kept apart, because a helper's one argument is often a `dict` of unrelated things.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Taint {
    whole: Option<Reliance>,
    members: BTreeMap<String, Reliance>,
}

impl From<Option<Reliance>> for Taint {
    fn from(whole: Option<Reliance>) -> Self {
        Self { whole, members: BTreeMap::new() }
    }
}

impl Taint {
    pub fn any(&self) -> Option<Reliance> {
        foremost(self.members.values().cloned().map(Some).chain([self.whole.clone()]))
    }

    pub fn member(&self, name: &str) -> Self {
        foremost([self.whole.clone(), self.members.get(name).cloned()]).into()
    }

    /// `fields` is empty, or such as `.a.b`.
    pub fn at(&self, fields: &str) -> Self {
        fields.split('.').find(|name| !name.is_empty()).map_or_else(|| self.clone(), |name| self.member(name))
    }

    /// With no name, any member may be meant.
    pub fn with_member(mut self, name: Option<&str>, reliance: Option<Reliance>) -> Self {
        match name {
            Some(name) => self.members.extend(reliance.map(|reliance| (name.into(), reliance))),
            None => self.whole = foremost([self.whole, reliance]),
        }
        self
    }

    pub fn joined(mut self, other: &Self) -> Self {
        self.members.extend(other.members.clone());
        self.with_member(None, other.whole.clone())
    }
}
