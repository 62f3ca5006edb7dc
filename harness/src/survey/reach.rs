//! Which Applications a change reaches, and which others they depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::json;

use super::{Node, Survey, changes::by_key, is_node, needs::Footprint};
use crate::files;
use crate::model::{Json, Key, glob};
use crate::scenario::{LeftOut, Options};

#[derive(Debug, Default)]
pub struct Reach {
    /// Each Application or set that is to be judged, and why.
    pub judged: BTreeMap<Key, String>,
    pub left_out: LeftOut,
}

/// One Application or set, on whichever sides have it.
struct Pair<'a> {
    key: Key,
    old: Option<&'a Node>,
    new: Option<&'a Node>,
    ancestors: BTreeSet<Key>,
    footprint: Footprint<'a>,
}

impl Pair<'_> {
    /// Whether it was added or removed, or is set up differently. What a set generates is compared by itself.
    fn is_redefined(&self) -> bool {
        let form = |node: &Node| match node.is_set() {
            true => {
                json!([node.definition["metadata"], node.definition.at("/spec/strategy"), node.definition.at("/spec/syncPolicy")])
            }
            false => node.definition.clone().into_value(),
        };
        // The root's definition is ours, and names a new commit and new values whatever changed.
        self.new.is_none_or(|node| node.parent.is_some()) && self.old.map(form) != self.new.map(form)
    }

    fn renders_differently(&self, with_children: bool) -> bool {
        let [old, new] = [self.old, self.new].map(|node| {
            by_key(node.into_iter().flat_map(|node| &node.objects).filter(|object| with_children || !is_node(object)))
        });
        old != new
    }

    fn changed_file<'a>(&self, changed: &'a [PathBuf]) -> Option<&'a PathBuf> {
        let is_read = |file: &&PathBuf| {
            self.new.iter().flat_map(|node| &node.reads.paths).any(|path| file.starts_with(path) || path.starts_with(file))
        };
        changed.iter().find(is_read)
    }

    /// Why it is judged, whatever else is.
    fn own_reason(&self, changed: &[PathBuf], options: &Options) -> Option<String> {
        let Some(node) = self.new else { return Some("it is removed".into()) };
        let patterns = options.cluster.simulate.iter().map(|declared| &declared.workload).chain(&options.judging.keep_uid);
        let mut named = patterns.filter(|pattern| node.objects.iter().any(|object| object.key().matches(pattern)));
        Some(match self.old {
            _ if node.parent.is_none() => "it is the root".into(),
            None => "it is new".into(),
            _ if self.is_redefined() => "its definition changed".into(),
            _ if self.renders_differently(true) => "it renders differently".into(),
            _ if let Some(file) = self.changed_file(changed) => format!("it reads {}", files::for_display(file)),
            Some(old) if old.failure.is_some() || node.failure.is_some() => "it could not be rendered beforehand".into(),
            _ if node.has_generator("clusters") => "what it generates depends on the clusters".into(),
            _ if let Some(object) = self.footprint.ambient() => format!("its {object} can bear on any Application"),
            _ => format!("the scenario names {}", named.next()?),
        })
    }
}

impl Reach {
    /// An error is the reason why nothing can be left out.
    pub fn of(before: &Survey, after: &Survey, changed: &[PathBuf], options: &Options) -> Result<Self, String> {
        let is_stub = |key: &Key| options.argocd.stub_children.iter().any(|pattern| glob(pattern, &key.name));
        let (stubs, mut pairs): (Vec<_>, Vec<_>) = pairs(before, after)
            .into_iter()
            .partition(|pair| pair.key.is_application() && !pair.ancestors.is_empty() && is_stub(&pair.key));
        pairs.retain(|pair| stubs.iter().all(|stub| !pair.ancestors.contains(&stub.key)));
        let mut judged: BTreeMap<_, _> =
            pairs.iter().filter_map(|pair| Some((pair.key.clone(), pair.own_reason(changed, options)?))).collect();
        // A stub that never appears would count as a mistake in the scenario.
        for stub in stubs.iter().chain(pairs.iter().filter(|pair| is_stub(&pair.key))) {
            for key in &stub.ancestors {
                judged.entry(key.clone()).or_insert_with(|| format!("it leads to the stub {}", stub.key.name));
            }
        }
        for pair in &pairs {
            let is_changed = pair.is_redefined() || pair.renders_differently(false);
            let is_unknown = pair.new.is_some_and(|node| node.failure.is_some());
            if is_unknown && (is_changed || pair.changed_file(changed).is_some()) {
                return Err(format!("{} changed and could not be rendered beforehand", pair.key.name));
            } else if let Some(object) = pair.footprint.ambient().filter(|_| is_changed) {
                return Err(format!("{} changed, and its {object} can bear on any Application", pair.key.name));
            }
            for other in pairs.iter().filter(|_| is_changed) {
                let is_below = || pair.is_redefined() && other.ancestors.contains(&pair.key);
                let reason = match need(other, pair, &pairs) {
                    Some(what) => format!("it depends on {}, which changed, for {what}", pair.key.name),
                    None if is_below() => format!("it comes from {}, whose definition changed", pair.key.name),
                    None => continue,
                };
                judged.entry(other.key.clone()).or_insert(reason);
            }
        }
        add_dependencies(&pairs, &mut judged);
        // Children are held back by name.
        let names: BTreeSet<_> = judged.keys().filter(|key| key.is_application()).map(|key| &key.name).collect();
        let others = pairs.iter().filter(|pair| pair.key.is_application() && !names.contains(&pair.key.name));
        let children: BTreeSet<_> = others.clone().map(|pair| pair.key.name.clone()).collect();
        // Every set of a judged parent runs. What one generates from the clusters may differ from the survey.
        let makes_it =
            |above: &Node| if above.is_set() { !above.has_generator("clusters") } else { judged.contains_key(&above.key()) };
        let expected = others.filter(|pair| pair.new.is_some_and(|node| after.ancestors(node).all(makes_it)));
        let expected = expected.map(|pair| pair.key.clone()).collect();
        let left_out = LeftOut { children: children.into_iter().collect(), expected, aliases: after.read_aliases.clone() };
        Ok(Self { left_out, judged })
    }
}

fn pairs<'a>(before: &'a Survey, after: &'a Survey) -> Vec<Pair<'a>> {
    let keys: BTreeSet<_> = before.nodes.iter().chain(&after.nodes).map(Node::key).collect();
    let pair = |key: Key| {
        let (old, new) = (before.find(&key), after.find(&key));
        let above = old.into_iter().flat_map(|node| before.ancestors(node));
        let above = above.chain(new.into_iter().flat_map(|node| after.ancestors(node)));
        Pair { ancestors: above.map(Node::key).collect(), footprint: Footprint::of(old.into_iter().chain(new)), key, old, new }
    };
    keys.into_iter().map(pair).collect()
}

/// What `user` needs of `giver`. A namespace that it or an ancestor creates is nobody else's to give.
fn need(user: &Pair, giver: &Pair, all: &[Pair]) -> Option<String> {
    let is_at_hand = |namespace: &str| {
        let mut line = all.iter().filter(|pair| pair.key == user.key || user.ancestors.contains(&pair.key));
        line.any(|pair| pair.footprint.created.contains(namespace))
    };
    let created = || user.footprint.namespaces.intersection(&giver.footprint.created).find(|name| !is_at_hand(name));
    let what = || user.footprint.need_of(&giver.footprint).or_else(|| created().map(|name| format!("the namespace {name}")));
    (user.key != giver.key).then(what).flatten()
}

fn add_dependencies(pairs: &[Pair], judged: &mut BTreeMap<Key, String>) {
    let mut pending: Vec<_> = pairs.iter().filter(|pair| judged.contains_key(&pair.key)).collect();
    while let Some(pair) = pending.pop() {
        let name = &pair.key.name;
        for other in pairs {
            // A set runs as soon as its parent does, and its steps wait for all of its Applications.
            let rolls_out = |one: &Pair| one.new.is_some_and(|set| set.definition.text("/spec/strategy/type") == "RollingSync");
            let reason = match () {
                () if judged.contains_key(&other.key) => continue,
                () if pair.ancestors.contains(&other.key) => format!("it leads to {name}"),
                () if (rolls_out(other) || rolls_out(pair)) && other.ancestors.contains(&pair.key) => {
                    "it is part of a RollingSync".into()
                }
                () if other.key.name == *name && other.key.kind == pair.key.kind => format!("it shares the name of {}", pair.key),
                () if let Some(what) = need(pair, other, pairs) => format!("{name} depends on it for {what}"),
                () => continue,
            };
            judged.insert(other.key.clone(), reason);
            pending.push(other);
        }
    }
}
