//! `image-not-mirrored`: a disconnected cluster could not pull an image.
//!
//! The rule goes by the mirror's list and not by failed pulls. So a node's cache hides nothing, and
//! neither does a CronJob or hook that has not run.

use std::collections::{BTreeMap, BTreeSet};

use super::Finding;
use super::finding::{named, some_of};
use crate::judge::World;
use crate::model::{Code, Key, Object, position, workload};

/// Argo CD runs every manifest but Helm's test and rollback hooks and those it is told to skip.
pub fn may_run(manifest: &Object) -> bool {
    let hooks = manifest.annotation(crate::model::HOOK).or(manifest.annotation("helm.sh/hook")).unwrap_or_default();
    position(manifest).is_some() || hooks.to_lowercase().contains("delete") || hooks.contains("SyncFail")
}

pub fn findings(world: &World) -> Vec<Finding> {
    if !world.header.disconnected {
        return Vec::new();
    }
    let rendered =
        world.manifests().map(|(_, object)| object).filter(|object| may_run(object)).map(|object| (object, object.key()));
    // An operator or a webhook can bring images that no manifest names.
    let pods =
        world.objects.of_kind("", "Pod").filter(|pod| !world.is_infrastructure(pod) && !world.baseline.contains(&pod.key()));
    let mut users: BTreeMap<&str, BTreeSet<Key>> = BTreeMap::new();
    for (object, owner) in rendered.chain(pods.map(|pod| (pod, world.objects.workload_of(pod)))) {
        for image in workload::images(object).filter(|image| !workload::is_mirrored(image, &world.mirror)) {
            users.entry(image).or_default().insert(owner.clone());
        }
    }
    let finding = |(image, users): (&str, BTreeSet<Key>)| {
        let message = format!("the mirror lacks {image}, which {} runs", some_of(users.iter().map(|key| named(world, key))));
        let advice = "Let the chart's registry value govern this image too, or add it to --mirror-list. `syncproof images list` prints all that is needed.";
        Finding::new(world, Code::ImageNotMirrored, message, &users).advise(advice)
    };
    users.into_iter().map(finding).collect()
}
