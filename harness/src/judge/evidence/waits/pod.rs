//! How a pod stands that lacks no object.

use super::{Obstacle, State, Vertex};
use crate::judge::evidence::messages::{self, PullFailure};
use crate::judge::evidence::{World, words::brief};
use crate::model::{Key, Pod, REGISTRY, workload};

/// After this many seconds a pod that runs and is not ready is no longer "starting".
const STARTING: i64 = 60;

pub fn standing(world: &World, pod: Pod, owner: &Key) -> Vertex {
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
                    false => Vertex::new(State::Ailing(refused), format!("{owner} is in {reason}")),
                };
            }
            "CrashLoopBackOff" | "CreateContainerError" | "RunContainerError" => {
                return Vertex::new(State::Ailing(unhealthy(why)), format!("{owner} is in {reason}"));
            }
            _ if container.has_failed() && !container.is_ready() && pod.is_long_running() => {
                let exits = unhealthy(format!("container {name} exits with an error"));
                return Vertex::new(State::Ailing(exits), format!("{owner} is restarting"));
            }
            _ => {}
        }
    }
    let age =
        pod.started_at().map_or(0, |started| (world.now - world.step.started) as i64 / 1000 - world.seconds_into_step(started));
    let fails_probes = world.warnings_about(&pod.0.key()).iter().any(|event| event.reason() == "Unhealthy");
    match fails_probes && age > STARTING {
        true => Vertex::new(State::Ailing(Obstacle::FailingProbes(owner.clone())), format!("{owner} fails its probes")),
        false => Vertex::new(
            State::Moving,
            format!("{owner} is {}", if pod.is_running() { "running and not ready" } else { "starting" }),
        ),
    }
}

fn pull_failure(world: &World, pod: Pod, owner: &Key, image: &str) -> Vertex {
    let is_listed = workload::is_mirrored(image, &world.mirror);
    if world.header.disconnected && !is_listed {
        return Vertex::reported_elsewhere();
    }
    let warnings = world.warnings_about(&pod.0.key());
    let last = warnings.iter().rev().find_map(|event| Some((messages::pull_failure(event.message())?, brief(event.message()))));
    match last {
        None => Vertex::new(State::Moving, format!("{owner} is pulling {image}")),
        Some(_) if is_listed => Vertex::new(State::Moving, format!("{owner} will pull {image} again")),
        Some((failure, _)) if failure == PullFailure::Absent || image.starts_with(REGISTRY) => {
            Vertex::failed(Obstacle::Unhealthy { key: owner.clone(), why: format!("the image {image} cannot be pulled") })
        }
        Some((PullFailure::Denied, said)) => Vertex::new(
            State::Undecided,
            format!("{owner} needs {image}, which is private or absent ({said}). Bring it in with --load-image"),
        ),
        Some((_, said)) => Vertex::new(State::Broken, format!("{owner} needs {image}, and its registry is out of reach: {said}")),
    }
}
