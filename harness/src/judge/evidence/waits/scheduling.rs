//! A pod that has no node: whether the cluster is too small, or no cluster would do.

use super::{LULL, Obstacle, State, Vertex, Wait, flags, has_been_silent};
use crate::judge::evidence::{World, messages, words::brief, words::named, words::some_of};
use crate::model::selector::{self, HOSTNAME, Term, ZONE};
use crate::model::workload::{self, Need};
use crate::model::{Condition, Json, Key, Object, Pod, Workload};

/// A rollout that is stuck on this many nodes is the chart's fault: many clusters have no more.
const USUAL_NODES: usize = 3;
/// Before Kubernetes 1.33, a pod that has room at last sits out a backoff of up to 10 s.
const BACKOFF: u64 = 10_000 + LULL;

/// `None` if the pod has a node, or is about to.
pub fn standing(world: &World, pod: Pod, owner: &Key) -> Option<Vertex> {
    let condition = Condition::of(pod.0, "PodScheduled").filter(|condition| !condition.is_true());
    let unschedulable = condition.filter(|condition| condition.reason() == "Unschedulable").map(Condition::message);
    if !world.trusts_silence() {
        let (why, way_out) = (unschedulable.filter(|why| messages::needs_other_nodes(why))?, "Add nodes with --nodes");
        return Some(Vertex::undecided(format!("{owner} does not fit this cluster: {}. {way_out}", brief(why))));
    }
    let Some(message) = unschedulable.filter(|_| !pod.is_scheduled()) else { return passed_over(world, pod, owner) };
    let (said, patience) =
        (messages::scheduling_words(message), if world.kubernetes_is_at_least([1, 33]) { LULL } else { BACKOFF });
    // Our own hold-back cordons the nodes.
    if said.contains("were unschedulable") || !has_been_silent(world, patience) {
        return Some(Vertex::new(State::Moving, format!("{owner} is being scheduled")));
    }
    let nodes = world.objects.of_kind("", "Node").count();
    let suitable = if owner.kind == "DaemonSet" { nodes } else { nodes.saturating_sub(messages::unsuitable_nodes(said)) };
    let replicas = world.objects.get(owner).and_then(|workload| Workload(workload).replicas()).unwrap_or(0) as usize;
    let is_rollout =
        replicas <= suitable && world.pods_of(owner).any(|other| Pod(other).is_running() && revision(other) != revision(pod.0));
    let too_small = |way_out: String| Some(Vertex::undecided(format!("{owner} does not fit this cluster: {said}. {way_out}")));
    let labels = lacked_labels(world, pod.0, suitable);
    if !labels.is_empty() {
        let names = some_of(labels.iter().map(|(name, _)| name));
        return too_small(match world.runs_containers() {
            true => format!("If users' nodes have {names}, label ours with --kind-config FILE"),
            false => format!("If users' nodes have {names}, add {}", flags::node_labels(world, &labels)),
        });
    } else if suitable == 0 || said.contains("Insufficient") || said.contains("Too many pods") {
        return too_small("Test with values that ask for what these nodes have".into());
    } else if let Some(later) = later_companion(world, pod.0) {
        let says = format!("{} may run only beside its pods", named(world, owner));
        return Some(Vertex::all(vec![Wait::Missing(Need::whole(later))], says));
    } else if (said.contains("node affinity conflict") || said.contains("PersistentVolume's node"))
        && workload::claims(pod.0).count() > 1
    {
        return too_small("Its volumes were made on different nodes; keep them together with --nodes 1".into());
    }
    if !messages::needs_other_nodes(said) && !said.contains("ReadWriteOncePod") {
        return Some(Vertex::idle(world, owner, BACKOFF, format!("{owner} cannot be scheduled")));
    } else if is_confined(world, pod.0, owner) || is_rollout && suitable >= USUAL_NODES {
        let obstacle = Obstacle::Unplaceable { key: owner.clone(), said: said.into(), is_rollout };
        return Some(Vertex::new(State::Still(obstacle), format!("{owner} cannot be scheduled")));
    }
    let unplaced = world.objects.of_kind("", "Pod").filter(|other| !Pod(other).is_scheduled()).count();
    let wanted = (nodes + unplaced).max(replicas).max(USUAL_NODES);
    too_small(match Term::shunned_by(pod.0).any(|term| term.topology() == ZONE) && nodes >= USUAL_NODES {
        true => "It needs more than three zones, so test with fewer replicas".into(),
        false => format!("If users' clusters are larger, add --nodes {wanted}"),
    })
}

fn revision(pod: &Object) -> Option<&str> {
    pod.label("pod-template-hash").or(pod.label("controller-revision-hash"))
}

/// A pod that the scheduler will not look at.
fn passed_over(world: &World, pod: Pod, owner: &Key) -> Option<Vertex> {
    let (scheduler, node) = (pod.0.text("/spec/schedulerName"), Key::new("", "Node", "", pod.0.text("/spec/nodeName")));
    let needs = match pod.is_scheduled() {
        true => world.objects.get(&node).is_none().then(|| node.to_string()),
        false if pod.0.has("/spec/schedulingGates/0") => Some("a controller that lifts its scheduling gates".into()),
        false => (!matches!(scheduler, "" | "default-scheduler")).then(|| format!("the scheduler `{scheduler}`")),
    };
    // On real nodes, the subject may run that very controller.
    let patience = if world.runs_containers() { super::pod::CONTAINERS_TIME } else { LULL };
    let needs = needs.filter(|_| has_been_silent(world, patience))?;
    Some(Vertex::undecided(format!("{owner} needs {needs}, which this cluster lacks. Test with values that do without")))
}

/// The labels that the pod asks of a node, and that none has.
fn lacked_labels<'a>(world: &World, pod: &'a Object, suitable: usize) -> Vec<(&'a str, &'a str)> {
    let values_of = |name: &'a str| world.objects.of_kind("", "Node").filter_map(move |node| node.label(name));
    let selected =
        selector::node_labels_wanted_by(pod).filter(|(name, value)| suitable == 0 && values_of(name).all(|has| has != *value));
    let topologies = selector::topologies_of(pod).filter(|name| values_of(name).next().is_none());
    selected.chain(topologies.map(|name| (name, "{node}"))).collect()
}

/// A workload that the pod must run beside, and that no sync has applied yet.
fn later_companion(world: &World, pod: &Object) -> Option<Key> {
    let unmet = Term::sought_by(pod).find(|term| !world.objects.of_kind("", "Pod").any(|other| term.means(other)))?;
    let mut manifests = world.manifests().map(|(_, manifest)| manifest);
    manifests.find(|manifest| unmet.means(manifest) && world.objects.get(&manifest.key()).is_none()).map(Object::key)
}

/// Whether a further node would be of no use to the pod.
fn is_confined(world: &World, pod: &Object, owner: &Key) -> bool {
    let pods = || world.objects.of_kind("", "Pod");
    let is_on_every_node = |other: &Object| other.owner().is_some_and(|owner| owner.kind == "DaemonSet");
    let is_unplaced = |other: &Object| !Pod(other).is_scheduled() && world.objects.workload_of(other) != *owner;
    let follows = |term: Term| match pods().find(|other| term.means(other)) {
        // A further node would take that one, and then this one beside it.
        _ if pods().any(|other| term.means(other) && is_unplaced(other)) => false,
        Some(companion) => term.topology() == HOSTNAME && !is_on_every_node(companion),
        None => true,
    };
    let shuns_all = |term: Term| {
        let is_everywhere = term.topology().ends_with("kubernetes.io/os") || term.topology().ends_with("kubernetes.io/arch");
        pods().any(|other| Pod(other).is_scheduled() && term.means(other) && (is_everywhere || is_on_every_node(other)))
    };
    let is_attached = |claim: Key| {
        let is_exclusive = |claim: &Object| claim.texts("/spec/accessModes").all(|mode| mode.starts_with("ReadWriteOnce"));
        let is_in_use = pods().any(|other| Pod(other).is_scheduled() && workload::claims(other).any(|used| used == claim));
        is_in_use && world.objects.get(&claim).is_some_and(is_exclusive)
    };
    owner.kind == "DaemonSet"
        || Term::sought_by(pod).any(follows)
        || Term::shunned_by(pod).any(shuns_all)
        || workload::claims(pod).any(is_attached)
}
