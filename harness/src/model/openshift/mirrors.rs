//! Whether a disconnected cluster can pull an image, given the mirror sets that its nodes follow.

use std::collections::BTreeSet;

use crate::model::workload::{canonical_image, is_mirrored};
use crate::model::{Json, Key, Object, REGISTRY, Store};

/// Each kind with its list of mirrors, and whether it serves pulls by digest or by tag.
const SETS: [(&str, &str, &str, bool); 3] = [
    ("config.openshift.io", "ImageDigestMirrorSet", "/spec/imageDigestMirrors", true),
    ("config.openshift.io", "ImageTagMirrorSet", "/spec/imageTagMirrors", false),
    ("operator.openshift.io", "ImageContentSourcePolicy", "/spec/repositoryDigestMirrors", true),
];

/// The one that runs in the cluster itself.
const INTERNAL_REGISTRY: &str = "image-registry.openshift-image-registry.svc:5000";

#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    Unlisted,
    /// This set covers the image's repository, but only for pulls by digest, or only by tag.
    OtherReference {
        set: Key,
        by_digest: bool,
    },
    /// This set sends the pull to a place where the mirror does not have the image.
    Misdirected {
        set: Key,
        place: String,
    },
    /// The administrator's sets leave the image out, so the node would ask its own registry.
    Uncovered,
}

struct Rule<'a> {
    set: &'a Object,
    source: &'a str,
    mirrors: Vec<&'a str>,
    by_digest: bool,
    blocks_source: bool,
}

#[derive(Default)]
pub struct MirrorSets<'a> {
    rules: Vec<Rule<'a>>,
    /// Whether these are all that the cluster has. A subject's own only add to sets that we cannot see.
    is_complete: bool,
}

impl<'a> MirrorSets<'a> {
    pub fn of(store: &'a Store, is_administrators: impl Fn(&Key) -> bool) -> Self {
        let mut rules = Vec::new();
        for (group, kind, pointer, by_digest) in SETS {
            for set in store.of_kind(group, kind) {
                let rule = |entry: &'a serde_json::Value| Rule {
                    set,
                    source: entry.text("/source"),
                    mirrors: entry.texts("/mirrors").collect(),
                    by_digest,
                    blocks_source: entry["mirrorSourcePolicy"] == "NeverContactSource",
                };
                rules.extend(set.list(pointer).iter().map(rule).filter(|rule| !rule.mirrors.is_empty()));
            }
        }
        Self { is_complete: rules.iter().any(|rule| is_administrators(&rule.set.key())), rules }
    }

    pub fn keys(&self) -> BTreeSet<Key> {
        self.rules.iter().map(|rule| rule.set.key()).collect()
    }

    /// `None` if the pull succeeds. `listed` are the images in the mirror, by canonical name.
    pub fn lack(&self, image: &str, listed: &[String]) -> Option<Lack> {
        let (name, is_listed) = (canonical_image(image).unwrap_or_default(), is_mirrored(image, listed));
        let host = |name: &str| name.split('/').next().map(str::to_owned);
        let covering: Vec<_> = self.rules.iter().filter_map(|rule| Some((rule, below(&name, rule.source)?))).collect();
        // Only the most specific source counts, whichever kind of set names it.
        let closest = covering.iter().map(|(rule, rest)| (rest.len(), rule.source.starts_with('*'))).min();
        let covering = covering.iter().filter(|(rule, rest)| Some((rest.len(), rule.source.starts_with('*'))) == closest);
        let (serving, others): (Vec<&(_, _)>, Vec<_>) = covering.partition(|(rule, _)| rule.by_digest == name.contains('@'));
        let places: Vec<_> =
            serving.iter().flat_map(|(rule, rest)| rule.mirrors.iter().map(move |mirror| format!("{mirror}{rest}"))).collect();
        let mut within_reach = self.rules.iter().flat_map(|rule| &rule.mirrors).chain([&REGISTRY, &INTERNAL_REGISTRY]);
        let is_blocked = serving.iter().chain(&others).any(|(rule, _)| rule.blocks_source);
        let is_on_a_mirror = !is_blocked && within_reach.any(|mirror| host(mirror) == host(&name));
        match (serving.first(), others.first()) {
            _ if places.iter().any(|place| is_mirrored(place, listed)) => None,
            _ if !is_listed => Some(Lack::Unlisted),
            // We know what our own registry holds. Any other is taken to have a listed image where the set says.
            (Some((rule, _)), _) if places.iter().all(|place| place.starts_with(REGISTRY)) && !is_on_a_mirror => {
                Some(Lack::Misdirected { set: rule.set.key(), place: places.join(", ") })
            }
            (None, Some((rule, _))) if !is_on_a_mirror => {
                Some(Lack::OtherReference { set: rule.set.key(), by_digest: rule.by_digest })
            }
            // Every node has our toolbox.
            (None, None) if self.is_complete && !is_on_a_mirror && !name.starts_with("syncproof.test/") => Some(Lack::Uncovered),
            _ => None,
        }
    }
}

/// What follows `source` in an image's name. A source is a registry, a path in one, or `*.domain`.
fn below<'a>(name: &'a str, source: &str) -> Option<&'a str> {
    if let Some(domain) = source.strip_prefix('*') {
        let (host, rest) = name.split_at(name.find('/')?);
        return host.ends_with(domain).then_some(rest);
    }
    name.strip_prefix(source).filter(|rest| rest.starts_with('/') || source.contains('/') && rest.starts_with([':', '@']))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn set(by: &str, source: &str, mirror: &str) -> Object {
        let spec = json!({format!("image{by}Mirrors"): [{"source": source, "mirrors": [mirror]}]});
        let kind = format!("Image{by}MirrorSet");
        json!({"apiVersion": "config.openshift.io/v1", "kind": kind, "metadata": {"name": source}, "spec": spec}).into()
    }

    fn lack(sets: &[Object], is_administrators: bool, image: &str, listed: &[&str]) -> Option<Lack> {
        let listed: Vec<_> = listed.iter().filter_map(|image| canonical_image(image)).collect();
        MirrorSets::of(&sets.iter().cloned().collect(), |_| is_administrators).lack(image, &listed)
    }

    #[test]
    fn a_set_serves_only_its_own_kind_of_reference() {
        let (tagged, pinned) = ("origin.example/team/api:1", format!("origin.example/team/api@sha256:{}", "a".repeat(64)));
        let [digests, tags] = ["Digest", "Tag"].map(|by| set(by, "origin.example/team", "inside.example/team"));
        let of = |sets: &[Object], image: &str| lack(sets, true, image, &[image]);
        let other = |set: &Object, by_digest| Some(Lack::OtherReference { set: set.key(), by_digest });
        assert_eq!(of(std::slice::from_ref(&digests), tagged), other(&digests, true));
        assert_eq!(of(std::slice::from_ref(&tags), &pinned), other(&tags, false));
        assert_eq!(
            [of(std::slice::from_ref(&digests), &pinned), of(&[digests, tags], tagged), of(&[], tagged)],
            [None, None, None]
        );
    }

    #[test]
    fn the_most_specific_source_wins_and_its_prefix_is_replaced() {
        let image = "origin.example/team/api:1";
        let sets = [set("Tag", "*.example", "inside.test/all"), set("Tag", "origin.example/team", "inside.test/ours")];
        assert_eq!(lack(&sets, true, image, &["inside.test/ours/api:1"]), None);
        assert_eq!(lack(&sets, true, image, &["inside.test/all/team/api:1"]), Some(Lack::Unlisted));
        assert_eq!(lack(&sets[..1], true, image, &["inside.test/all/team/api:1"]), None);
        let astray = [set("Tag", "origin.example/team", &format!("{REGISTRY}/taem"))];
        assert!(matches!(lack(&astray, true, image, &[image]), Some(Lack::Misdirected { .. })));
    }

    #[test]
    fn a_registry_within_reach_serves_unless_a_set_forbids_asking_it() {
        let (image, internal) = ("inside.test/team/api:1", &format!("{INTERNAL_REGISTRY}/openshift/cli:1"));
        let mut blocking = set("Digest", "inside.test/team", "inside.test/mirror").into_value();
        assert_eq!([image, internal].map(|image| lack(&[blocking.clone().into()], true, image, &[image])), [None, None]);
        blocking["spec"]["imageDigestMirrors"][0]["mirrorSourcePolicy"] = "NeverContactSource".into();
        assert!(matches!(lack(&[blocking.into()], true, image, &[image]), Some(Lack::OtherReference { .. })));
    }

    #[test]
    fn only_an_administrators_sets_are_all_that_there_are() {
        let sets = [set("Tag", "origin.example/te", "inside.test/team")];
        let of = |is_administrators, image| lack(&sets, is_administrators, image, &[image]);
        assert_eq!(of(true, "origin.example/team/api:1"), Some(Lack::Uncovered));
        assert_eq!([of(false, "origin.example/team/api:1"), of(true, "inside.test/other:1")], [None, None]);
    }
}
