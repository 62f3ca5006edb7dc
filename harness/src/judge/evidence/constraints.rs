//! A pod that SecurityContextConstraints have refused, set beside the constraints that the cluster has or will have.

use serde_json::Value;

use super::{World, messages, rbac};
use crate::history::Question;
use crate::model::openshift::{SCC, SECURITY};
use crate::model::scc::{self, Objection};
use crate::model::{Json, Key, Object, Workload, workload};

pub struct Refused<'a> {
    pub pod: Object,
    pub account: Key,
    pub namespace: &'a Object,
    /// The workload's, if the subject renders it.
    pub manifest: Option<&'a Object>,
    pub constraints: Vec<Value>,
}

impl<'a> Refused<'a> {
    pub fn of(world: &'a World, key: &Key) -> Option<Self> {
        let manifest = world.rendered(key).map(|(_, manifest)| manifest);
        let pod = Workload::of(world.objects.get(key).or(manifest)?)?.pod();
        let is_due = |found: &&Object| found.key().is(SECURITY, SCC) && world.objects.get(&found.key()).is_none();
        let all = world.objects.of_kind(SECURITY, SCC).chain(world.manifests().map(|(_, found)| found).filter(is_due));
        Some(Self {
            account: workload::account(&pod)?,
            namespace: world.objects.get(&Key::new("", "Namespace", "", &key.namespace))?,
            constraints: all.map(|constraint| scc::with_defaults(constraint)).collect(),
            manifest,
            pod,
        })
    }

    pub fn is_admitted_by(&self, constraint: &Value) -> bool {
        scc::least_grant(&self.pod, self.namespace, std::slice::from_ref(constraint)).is_some()
    }

    pub fn is_listed_in(&self, constraint: &Value) -> bool {
        let groups = workload::groups_in(&self.account.namespace);
        constraint.texts("/users").any(|user| user == rbac::user_of(&self.account))
            || constraint.texts("/groups").any(|group| groups.iter().any(|own| own == group))
    }

    pub fn may_use(&self, constraint: &str) -> Question {
        Question {
            user: rbac::user_of(&self.account),
            verb: "use".into(),
            group: SECURITY.into(),
            resource: "securitycontextconstraints".into(),
            namespace: self.account.namespace.clone(),
            name: constraint.into(),
        }
    }

    /// Of the constraints that the refusal shows to be usable, the one that asks for the fewest edits, and those edits.
    pub fn nearest(&self, words: &str) -> Option<(&str, Vec<Objection>)> {
        let named = self.constraints.iter().map(|constraint| (constraint.text("/metadata/name"), constraint));
        let required = self.pod.annotation("openshift.io/required-scc");
        let usable = named.filter(|(name, _)| !messages::is_unusable(words, name) && required.is_none_or(|only| only == *name));
        let live = usable.filter(|(_, constraint)| constraint.has("/metadata/uid"));
        let edits = live.map(|(name, constraint)| (name, scc::objections(&self.pod, self.namespace, constraint)));
        // One that wants a user namespace changes how the whole pod runs, however few its edits.
        let cost =
            |objections: &[Objection]| (objections.iter().any(|objection| objection.field == "hostUsers"), objections.len());
        edits.filter(|(_, objections)| !objections.is_empty()).min_by_key(|(_, objections)| cost(objections))
    }

    /// The first field at fault, as a path from the pod's spec.
    pub fn field(world: &World, key: &Key, words: &str) -> Option<String> {
        Some(Refused::of(world, key).filter(|_| messages::is_by_constraints(words))?.nearest(words)?.1.into_iter().next()?.field)
    }
}
