//! What a step says nothing about, so that a pass claims no more than it shows.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::{World, platform, words::some_of};
use crate::model::{ADMISSION, Json, Key, Object, Part, Step, Stub, position, workload};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StandInUse {
    pub name: Part,
    /// The spoke on which it took part.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    pub assumption: String,
    /// All that it stood in for, as `Kind/namespace/name`.
    pub objects: Vec<String>,
}

pub fn stand_ins(world: &World) -> Vec<StandInUse> {
    let simulated = world.started_pods.values().filter(|_| !world.runs_containers()).map(|(_, workload)| workload.clone());
    let mirror_sets = platform::mirror_sets(world).keys();
    let uses = [(Part::Node, simulated.collect()), (Part::MirrorSets, mirror_sets)].into_iter().chain(world.stood_in.clone());
    let describe = |(name, objects): (Part, BTreeSet<Key>)| StandInUse {
        name,
        cluster: world.cluster.clone(),
        assumption: name.assumption().into(),
        objects: objects.iter().map(Key::id).collect(),
    };
    uses.filter(|(_, objects)| !objects.is_empty()).map(describe).collect()
}

/// The CronJobs that have started no Job, in any step.
pub fn idle_cron_jobs(world: &World) -> Option<String> {
    let rendered = world.ever_rendered.iter().filter(|key| key.is("batch", "CronJob") && !world.baseline.contains(key));
    let has_run = |key: &Key| world.started_pods.values().any(|(_, workload)| workload == key);
    let idle: BTreeSet<_> = rendered.filter(|key| !has_run(key)).map(Key::to_string).collect();
    (!idle.is_empty()).then(|| format!("CronJobs that never ran: {}", Vec::from_iter(idle).join(", ")))
}

pub fn not_covered(world: &World) -> Vec<String> {
    let header = &world.header;
    let manifests = || world.manifests().map(|(_, object)| object);
    let mut gaps = Vec::new();
    let mut add =
        |what: &str, names: BTreeSet<String>| gaps.extend((!names.is_empty()).then(|| format!("{what}: {}", some_of(names))));
    let names = |test: &dyn Fn(&Object) -> bool| {
        manifests().filter(|object| test(object)).map(|object| object.key().to_string()).collect()
    };
    let is_test = |object: &Object| {
        !header.steps.contains(&Step::HelmTest)
            && position(object).is_none()
            && object.annotation("helm.sh/hook").is_some_and(|hook| hook.contains("test"))
    };
    add("Helm test hooks, which Argo CD ignores", names(&is_test));
    add("autoscaling on metrics, which this cluster lacks", names(&|object| object.kind() == "HorizontalPodAutoscaler"));
    let has_grown = |claim: &Object| {
        let size = |claim: &Object| claim.at("/spec/resources/requests/storage").clone();
        let (old, new) = (world.step.before.get(&claim.key()), world.objects.get(&claim.key()));
        old.zip(new).is_some_and(|(old, new)| claim.kind() == "PersistentVolumeClaim" && size(old) != size(new))
    };
    add("storage classes that cannot grow a volume, which would refuse", names(&has_grown));
    add(
        "children that were stubbed",
        world
            .apps()
            .map(|app| app.0.key())
            .filter(|key| world.is_stubbed(key) && !header.left_out.contains(&key.name))
            .map(|key| key.name)
            .collect(),
    );
    if !world.runs_containers() {
        add(
            "what webhooks would decide, since none ran",
            names(&|object| object.key().group == ADMISSION && object.has("/webhooks")),
        );
    }
    if header.openshift_stubs && !world.is_spoke() {
        let is_bare_stub = |object: &Object| Stub::of(&object.key()).is_some_and(|stub| !stub.is_attended(&header.stand_ins));
        add("objects of stubbed APIs", names(&is_bare_stub));
        let off = Part::OPENSHIFT.into_iter().filter(|part| !header.stand_ins.is_empty() && !world.has_stand_in(*part));
        add("stand-ins that the mode turned off", off.map(Part::name).collect());
        gaps.push(match world.has_stand_in(Part::Scc) {
            true => "OpenShift itself: stand-ins played its parts".into(),
            false => "OpenShift itself: its APIs were stubs, and SecurityContextConstraints were not enforced".into(),
        });
    }
    if !world.runs_containers() && manifests().any(|object| workload::pod_template(object).is_some()) {
        gaps.push(format!(
            "containers: none ran; they were taken to become ready{}",
            if header.disconnected { "" } else { ", and their images to exist" }
        ));
    }
    if !world.runs_containers() && header.disconnected {
        gaps.push("traffic that ignores proxies, which the local provider does not confine".into());
    }
    gaps
}
