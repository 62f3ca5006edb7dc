//! What a pod needs before it is ready, or has finished.

use super::{Analysis, Obstacle, State, Vertex, Wait, has_been_silent, scheduling, storage::waits_for_its_pod};
use crate::judge::evidence::messages::{self, PullFailure};
use crate::judge::evidence::{World, awaited, awaited::Awaited, rbac, words::brief, words::last_said, words::named};
use crate::model::workload::{self, Need};
use crate::model::{Json, Key, Object, Pod, REGISTRY};

/// After this many seconds a pod that runs and is not ready is no longer "starting".
const STARTING: i64 = 60;
/// How long what involves a real container must keep failing, in milliseconds. That is three of the kubelet's restarts.
pub const CONTAINERS_TIME: u64 = 28_000;

impl Analysis<'_> {
    pub(super) fn pod(&mut self, pod: &Object) -> Vertex {
        let (world, owner) = (self.world, self.world.objects.workload_of(pod));
        if pod.is_terminating() && world.trusts_silence() {
            return Vertex::new(State::Moving, format!("{} is stopping", pod.key()));
        }
        // No claim binds until the pod can be scheduled, which takes all of them.
        let has_all = workload::claims(pod).all(|claim| world.objects.get(&claim).is_some());
        let claims = workload::claims(pod).filter_map(|claim| match world.objects.get(&claim) {
            None => Some(Wait::Missing(Need::whole(claim))),
            Some(live) => (has_all && live.text("/status/phase") != "Bound" && !waits_for_its_pod(world, live))
                .then_some(Wait::Ready(claim)),
        });
        let waits: Vec<_> =
            workload::unmet(pod, &world.objects).into_iter().map(|unmet| Wait::Missing(unmet.need)).chain(claims).collect();
        // An init container that is at work may be making what the others need.
        let is_at_work = Pod(pod).containers().any(|container| container.is_running());
        let needs_at_once = |spec: serde_json::Value| {
            let first = serde_json::json!({"metadata": pod["metadata"], "spec": spec}).into();
            !workload::unmet(&first, &world.objects).is_empty()
                || workload::unmet(pod, &world.objects).iter().any(|unmet| unmet.volume.is_some())
        };
        if !world.runs_containers()
            && Pod(pod).has_init_containers()
            && !needs_at_once(serde_json::json!({"containers": pod["spec"]["initContainers"]}))
        {
            let may_make = |wait: &&Wait| matches!(wait, Wait::Missing(need) if rbac::may_create(world, pod, &need.object));
            if let Some(Wait::Missing(need)) = waits.iter().find(may_make) {
                return Vertex::new(
                    State::Undecided,
                    format!("an init container of {owner} may create {need}, and none runs here. Use --provider kind"),
                );
            }
        }
        if !waits.is_empty() && !is_at_work && Pod(pod).is_pending() {
            return Vertex::all(waits, format!("{} cannot start without it", named(world, &owner)));
        }
        scheduling::standing(world, Pod(pod), &owner)
            .or_else(|| self.awaiting(Pod(pod), &owner))
            .unwrap_or_else(|| self.standing(Pod(pod), &owner))
    }

    /// A container that waits for a later object is no mover. One that only names it must have shown that it fails without.
    pub(super) fn awaiting(&self, pod: Pod, owner: &Key) -> Option<Vertex> {
        let world = self.world;
        let is_unmet = |awaited: &Awaited| {
            !world.ever_live.contains(&awaited.object) && (awaited.is_certain || self.crash_loop(pod, owner).is_some())
        };
        let Awaited { container, object, .. } = awaited::by(world, owner).into_iter().find(is_unmet)?;
        let says = format!("container {container} of {} cannot finish without it", named(world, owner));
        Some(Vertex::all(vec![Wait::Missing(Need::whole(object))], says))
    }

    /// How a pod stands that lacks no object, and has its node.
    fn standing(&self, pod: Pod, owner: &Key) -> Vertex {
        let world = self.world;
        if let Some(hopeless) = self.crash_loop(pod, owner) {
            return hopeless;
        }
        let unhealthy = |why: String| Obstacle::Unhealthy { key: owner.clone(), why };
        for container in pod.containers() {
            let (name, (reason, message)) = (container.name(), container.waits_for());
            let why = format!("container {name} is in {reason}: {message}");
            match reason {
                "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" => {
                    return pull_failure(world, pod, owner, container.image());
                }
                "InvalidImageName" => return Vertex::failed(unhealthy(why)),
                "CreateContainerConfigError" if messages::lacks_an_object(message) => {}
                "CreateContainerConfigError" => {
                    let refused = Obstacle::PodRefused { key: owner.clone(), why };
                    return match messages::is_final_kubelet_refusal(message) {
                        true => Vertex::failed(refused),
                        false => Vertex::new(State::Ailing(refused), format!("{owner} is in {reason}"))
                            .still_if(has_been_silent(world, CONTAINERS_TIME)),
                    };
                }
                "CrashLoopBackOff" | "CreateContainerError" | "RunContainerError" => {
                    // A simulated container fails as it was declared to, and one that cannot be created has no runs to count.
                    let is_final = !world.runs_containers() && world.trusts_silence()
                        || container.last_end().is_none() && has_been_silent(world, CONTAINERS_TIME);
                    return Vertex::new(State::Ailing(unhealthy(why)), format!("{owner} is in {reason}")).still_if(is_final);
                }
                _ if container.has_failed() && !container.is_ready() && pod.is_long_running() => {
                    let exits = unhealthy(format!("container {name} exits with an error"));
                    return Vertex::new(State::Ailing(exits), format!("{owner} is restarting"));
                }
                _ => {}
            }
        }
        if let Some(vertex) = without_a_running_container(world, pod, owner).or_else(|| late_probe(world, pod, owner)) {
            return vertex;
        }
        let age = pod
            .started_at()
            .map_or(0, |started| (world.now - world.step.started) as i64 / 1000 - world.seconds_into_step(started));
        let fails_probes = world.warnings_about(&pod.0.key()).iter().any(|event| event.reason() == "Unhealthy");
        match fails_probes && age > STARTING {
            true => Vertex::new(State::Ailing(Obstacle::FailingProbes(owner.clone())), format!("{owner} fails its probes")),
            false => Vertex::new(
                State::Moving,
                format!("{owner} is {}", if pod.is_running() { "running and not ready" } else { "starting" }),
            ),
        }
    }

    /// Still, if one of the pod's containers has failed the same way several times running, with nothing left to arrive.
    pub(super) fn crash_loop(&self, pod: Pod, owner: &Key) -> Option<Vertex> {
        let (world, repeats) = (self.world, &self.evidence.repeats);
        // A neighbour with no probe is called ready before it is.
        let may_be_warming_up = |other: &Object| {
            !world.is_infrastructure(other)
                && world.objects.workload_of(other) != *owner
                && Pod(other).containers().any(|container| container.is_running() && !container.has_readiness_probe())
        };
        let (count, span) = match world.objects.of_kind("", "Pod").any(may_be_warming_up) {
            _ if !world.runs_containers() => (2, 0),
            true => (4, 2 * CONTAINERS_TIME),
            false => (3, CONTAINERS_TIME),
        };
        let mut stopped = pod.containers().filter(|container| !container.is_running() && world.trusts_silence());
        stopped.find_map(|container| {
            let is_done = container.is_ready() || container.exit_code() == Some(0) && !pod.is_long_running();
            let series = repeats.crashes_of(world, pod, container.name()).filter(|_| !is_done)?;
            series.is_hopeless(count, span, repeats.last_arrival(world, owner)).then(|| {
                let (name, times, outcome) = (container.name(), series.times.len(), &series.outcome);
                let why = format!("container {name} is in a crash loop: it ended with {outcome} {times} times running");
                Vertex::new(State::Still(Obstacle::Unhealthy { key: owner.clone(), why }), format!("{owner} keeps crashing"))
            })
        })
    }
}

fn without_a_running_container(world: &World, pod: Pod, owner: &Key) -> Option<Vertex> {
    let key = pod.0.key();
    if !world.trusts_silence() {
        return None;
    } else if pod.0.text("/status/phase") == "Failed" && pod.0.owner().is_none() {
        let exit = pod.containers().find(|container| container.has_failed()).and_then(|container| container.last_end());
        let why =
            exit.map_or_else(|| last_said(world, &key), |(_, outcome)| format!("it ended with {outcome}, and is not restarted"));
        return Some(Vertex::failed(Obstacle::Unhealthy { key, why }));
    }
    // Folders, drivers and runtimes are a node's own, and users' nodes may have them.
    let event = *world.warnings_about(&key).last()?;
    let is_held = matches!(event.reason(), "FailedMount" | "FailedAttachVolume" | "FailedCreatePodSandBox")
        && pod.containers().all(|container| matches!(container.waits_for().0, "ContainerCreating" | "PodInitializing"));
    let is_nodes = ["hostPath", "driver name", "CSIDriver", "no runtime for"].iter().any(|mark| event.message().contains(mark));
    (is_held && is_nodes && has_been_silent(world, CONTAINERS_TIME)).then(|| {
        let way_out = "Give the nodes what it needs with --kind-config FILE or --prerequisite CHART";
        Vertex::undecided(format!("{owner} cannot start on this cluster's nodes: {}. {way_out}", brief(event.message())))
    })
}

/// Still, if a container cannot be called ready within the time bound whatever it does.
fn late_probe(world: &World, pod: Pod, owner: &Key) -> Option<Vertex> {
    let waiting = pod.containers().filter(|container| !container.is_ready() && pod.is_long_running() && world.trusts_silence());
    let due = waiting.filter_map(|container| {
        let delay = Some(container.readiness_delay()).filter(|delay| world.is_after_the_bound(*delay))?;
        Some((world.seconds_into_step(container.running_since()?) + delay, container.name()))
    });
    let (second, name) = due.max().filter(|(second, _)| world.is_after_the_bound(*second))?;
    let late = Obstacle::LateTimer { key: owner.clone(), timer: format!("the first probe of container {name}"), second };
    Some(Vertex::new(State::Still(late), format!("{owner} waits for its first probe")))
}

fn pull_failure(world: &World, pod: Pod, owner: &Key, image: &str) -> Vertex {
    let is_listed = workload::is_mirrored(image, &world.mirror);
    if world.header.disconnected && crate::judge::evidence::platform::lack_of(world, image).is_some() {
        return Vertex::reported_elsewhere();
    } else if world.header.disconnected && !is_listed {
        let way_out = "Add it to --mirror-list under that name too";
        return Vertex::undecided(format!("{owner} needs {image}, and these nodes do not follow mirror sets. {way_out}"));
    }
    let warnings = world.warnings_about(&pod.0.key());
    let last = warnings.iter().rev().find_map(|event| Some((messages::pull_failure(event.message())?, brief(event.message()))));
    match last {
        None => Vertex::new(State::Moving, format!("{owner} is pulling {image}")),
        Some((_, said)) if is_listed && !world.is_format_1() => Vertex::new(
            State::Ailing(Obstacle::Machine(format!("our own mirror did not give {owner} the image {image}: {said}"))),
            format!("{owner} will pull {image} again"),
        ),
        Some(_) if is_listed => Vertex::new(State::Moving, format!("{owner} will pull {image} again")),
        Some((failure, _)) if failure == PullFailure::Absent || image.starts_with(REGISTRY) => {
            Vertex::failed(Obstacle::Unhealthy { key: owner.clone(), why: format!("the image {image} cannot be pulled") })
        }
        Some((PullFailure::Denied, said)) => Vertex::new(
            State::Undecided,
            format!("{owner} needs {image}, which is private or absent ({said}). Bring it in with --load-image {image}"),
        ),
        Some((_, said)) => Vertex::new(State::Broken, format!("{owner} needs {image}, and its registry is out of reach: {said}")),
    }
}
