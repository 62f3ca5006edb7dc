//! `image-not-mirrored`: a disconnected cluster could not pull an image.
//!
//! The rule goes by the mirror's list and not by failed pulls. So a node's cache hides nothing, and
//! neither does a CronJob or hook that has not run.

use std::collections::{BTreeMap, BTreeSet};

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{platform, words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key, Object, hook_words, may_run, openshift::mirrors::Lack, position, workload};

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
        let (sets, mut users) = (platform::mirror_sets(world), BTreeMap::<&str, (Lack, BTreeSet<Key>)>::new());
        for (object, owner) in rendered.chain(pods.map(|pod| (pod, world.objects.workload_of(pod)))) {
            let is_catalog = object.kind() == "CatalogSource" && platform::is_attended(world, &object.key());
            let catalog = object["spec"]["image"].as_str().filter(|_| is_catalog);
            // An image trigger fills a blank in.
            let images = workload::images(object).filter(|image| object.kind() != "DeploymentConfig" || !image.trim().is_empty());
            for (image, lack) in images.chain(catalog).filter_map(|image| Some((image, sets.lack(image, &world.mirror)?))) {
                users.entry(image).or_insert((lack, BTreeSet::new())).1.insert(owner.clone());
            }
        }
        let describe = |(image, (lack, users)): (&str, (Lack, BTreeSet<Key>))| {
            let runs = format!("{image}, which {} runs", some_of(users.iter().map(|key| named(world, key))));
            let unreached = |why: String| format!("no node can pull {runs}\n  {why}");
            let message = match &lack {
                Lack::Unlisted => format!("the mirror lacks {runs}"),
                Lack::OtherReference { set, by_digest } => {
                    let (has, serves) = if *by_digest { ("tag", "digest") } else { ("digest", "tag") };
                    unreached(format!("it is named by {has}, and {} serves only pulls by {serves}", named(world, set)))
                }
                Lack::Misdirected { set, place } => {
                    unreached(format!("{} sends the pull to {place}, which the mirror lacks", named(world, set)))
                }
                Lack::Uncovered => unreached("no mirror set covers it, so the node asks its own registry".into()),
            };
            Fault::new(Code::ImageNotMirrored, message, &users, Diagnosis::Unmirrored(lack))
        };
        Answer::faults(users.into_iter().map(describe)).showing("every image is in the mirror")
    }
}
