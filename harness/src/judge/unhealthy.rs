//! `unhealthy`: an object is Degraded, or its containers keep failing.

use serde_json::Value;

use super::Finding;
use super::finding::{brief, named};
use super::waits::State;
use crate::judge::World;
use crate::model::{Code, Json, Key, Object, workload};

/// After this many seconds a pod that runs and is not ready is no longer "starting".
const STARTING: i64 = 60;

pub fn finding(world: &World, key: &Key, why: &str) -> Finding {
    let message = format!("{} is not healthy: {}{}", named(world, key), brief(why), evidence(world, key));
    Finding::new(world, Code::Unhealthy, message, [key]).advise("Its log and Events say why. Run with --keep to look around.")
}

/// The last Warning Events and log lines of an object and its pods, as indented lines.
pub fn evidence(world: &World, key: &Key) -> String {
    let mut events: Vec<_> = world
        .warnings_about(key)
        .iter()
        .map(|event| format!("\n  Event {}: {}", event.text("/reason"), brief(event.text("/message"))))
        .collect();
    events.dedup();
    let is_its = |pod: &Key| pod == key || world.started_pods.get(pod).is_some_and(|(_, workload)| workload == key);
    let log = world
        .logs
        .iter()
        .rfind(|(pod, _)| is_its(pod))
        .into_iter()
        .flat_map(|(_, log)| log.lines())
        .map(|line| format!("\n  log: {}", brief(line)));
    events.split_off(events.len().saturating_sub(3)).into_iter().chain(log).collect()
}

fn has_failed(status: &Value) -> bool {
    ["/state/terminated/exitCode", "/lastState/terminated/exitCode"]
        .iter()
        .any(|pointer| status.number(pointer).is_some_and(|code| code != 0))
}

/// Each pod that has a failing or unready container, with that container's name.
pub fn troubled_containers(world: &World) -> Vec<(Key, String)> {
    let trouble = |pod: &Object| {
        let unready =
            || workload::container_statuses(pod).find(|status| status.has("/state/running") && !status.is_true("/ready"));
        Some((
            pod.key(),
            workload::container_statuses(pod).find(|status| has_failed(status)).or_else(unready)?.text("/name").into(),
        ))
    };
    world.objects.of_kind("", "Pod").filter(|pod| !world.is_infrastructure(pod)).filter_map(trouble).collect()
}

/// How a pod stands that lacks no object.
pub fn pod_state(world: &World, pod: &Object, owner: &Key) -> (State, String) {
    for status in workload::container_statuses(pod) {
        let (name, reason) = (status.text("/name"), status.text("/state/waiting/reason"));
        let why = format!("container {name} is in {reason}: {}", status.text("/state/waiting/message"));
        match reason {
            "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" => {
                return pull_failure(world, pod, owner, status.text("/image"));
            }
            "InvalidImageName" => return (State::Failed(vec![finding(world, owner, &why)]), String::new()),
            "CreateContainerConfigError" if why.contains("not found") || why.contains("couldn't find key") => {}
            "CrashLoopBackOff" | "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                return (State::Ailing(finding(world, owner, &why).into()), format!("{owner} is in {reason}"));
            }
            _ if has_failed(status) && !status.is_true("/ready") && pod.text("/spec/restartPolicy") == "Always" => {
                return (
                    State::Ailing(finding(world, owner, &format!("container {name} exits with an error")).into()),
                    format!("{owner} is restarting"),
                );
            }
            _ => {}
        }
    }
    let age = pod
        .time("/status/startTime")
        .map_or(0, |started| (world.now - world.step.started) as i64 / 1000 - world.seconds_into_step(started));
    let fails_probes = world.warnings_about(&pod.key()).iter().any(|event| event["reason"] == "Unhealthy");
    match fails_probes && age > STARTING {
        true => (State::Ailing(finding(world, owner, "its probes keep failing").into()), format!("{owner} fails its probes")),
        false => (
            State::Moving,
            format!("{owner} is {}", if pod.text("/status/phase") == "Running" { "running and not ready" } else { "starting" }),
        ),
    }
}

fn pull_failure(world: &World, pod: &Object, owner: &Key, image: &str) -> (State, String) {
    let warnings = world.warnings_about(&pod.key());
    let said = warnings
        .iter()
        .map(|event| event.text("/message"))
        .rfind(|message| message.starts_with("Failed to pull") || message.contains("Never"));
    let has = |marks: &[&str]| marks.iter().any(|mark| said.is_some_and(|said| said.contains(mark)));
    let is_listed = workload::is_mirrored(image, &world.mirror);
    let unhealthy =
        || (State::Failed(vec![finding(world, owner, &format!("the image {image} cannot be pulled"))]), String::new());
    match said.map(brief) {
        // The image rule reports it.
        _ if world.header.disconnected && !is_listed => (State::Failed(Vec::new()), String::new()),
        Some(_) if is_listed => (State::Moving, format!("{owner} will pull {image} again")),
        Some(_)
            if has(&["not found", "manifest unknown", "no match for platform"]) || image.starts_with(crate::model::REGISTRY) =>
        {
            unhealthy()
        }
        Some(said) if has(&["401", "403", "denied", "nauthorized", "Never"]) => (
            State::Undecided,
            format!("{owner} needs {image}, which is private or absent ({said}). Bring it in with --load-image"),
        ),
        Some(said) => (State::Broken, format!("{owner} needs {image}, and its registry is out of reach: {said}")),
        None => (State::Moving, format!("{owner} is pulling {image}")),
    }
}
