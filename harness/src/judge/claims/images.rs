//! `image-not-mirrored`: a disconnected cluster could not pull an image.
//!
//! The rule goes by the mirror's list and not by failed pulls. So a node's cache hides nothing, and
//! neither does a CronJob or hook that has not run.

use std::collections::{BTreeMap, BTreeSet};

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key, Object, hook_words, may_run, position, workload};

pub struct Images;

impl Rule for Images {
    fn claim(&self) -> ClaimName {
        ClaimName::Confined
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if !world.header.disconnected {
            return Answer::default();
        }
        // Pre-delete hooks run from Argo CD 3.3 on.
        let is_ignored = |hook: &Object| {
            !world.argocd_is_at_least([3, 3])
                && position(hook).is_none()
                && hook_words(hook).iter().all(|word| !matches!(*word, "PostDelete" | "post-delete" | "SyncFail"))
        };
        let running = world.manifests().map(|(_, object)| object).filter(|object| may_run(object) && !is_ignored(object));
        let rendered = running.map(|object| (object, object.key()));
        // An operator or a webhook can bring images that no manifest names.
        let pods =
            world.objects.of_kind("", "Pod").filter(|pod| !world.is_infrastructure(pod) && !world.baseline.contains(&pod.key()));
        let mut users: BTreeMap<&str, BTreeSet<Key>> = BTreeMap::new();
        for (object, owner) in rendered.chain(pods.map(|pod| (pod, world.objects.workload_of(pod)))) {
            for image in workload::images(object).filter(|image| !workload::is_mirrored(image, &world.mirror)) {
                users.entry(image).or_default().insert(owner.clone());
            }
        }
        let describe = |(image, users): (&str, BTreeSet<Key>)| {
            let message = format!("the mirror lacks {image}, which {} runs", some_of(users.iter().map(|key| named(world, key))));
            Fault::new(Code::ImageNotMirrored, message, &users, Diagnosis::Unmirrored)
        };
        Answer::faults(users.into_iter().map(describe)).showing("every image is in the mirror")
    }
}
