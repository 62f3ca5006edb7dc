//! What would get a Route admitted, an operator installed, or an image through a mirror set.

use crate::judge::evidence::{World, platform, words::named, words::some_of};
use crate::model::openshift::olm::{self, Hindrance};
use crate::model::openshift::{ADMITTED_BY, mirrors::Lack, route};
use crate::model::{Json, Key, Part, WAVE, has_sync_option, workload};

pub const SKIP_DRY_RUN: &str = "SkipDryRunOnMissingResource=true";

pub fn mending(world: &World, key: &Key) -> Option<String> {
    let object = world.objects.get(key).filter(|_| platform::is_attended(world, key))?;
    if key.kind == "Policy" {
        return Some(
            "Mend what the message names, in the Policy or its binding. Supply what it reads with --prerequisite FILE.".into(),
        );
    } else if !olm::is_subscription(key) {
        return route::turned_down(object).map(|why| match why.starts_with("HostAlreadyClaimed") {
            true => "Give each Route a host or a path of its own, and keep the Routes of one host in one namespace.".into(),
            false => "Leave `wildcardPolicy` out: the default router takes no wildcards.".into(),
        });
    }
    let (namespace, groups) = (&key.namespace, olm::groups(&world.objects, &key.namespace));
    Some(match platform::hindrance(world, object) {
        Some(Hindrance::NoCatalog(catalog)) if world.objects.get(&catalog).is_some() => {
            format!("Put the CatalogSource into {} or into {namespace}.", olm::GLOBAL_CATALOGS)
        }
        Some(Hindrance::NoCatalog(catalog)) if world.rendered(&catalog).is_some() => {
            format!("Give {} an earlier `{WAVE}` than the Subscription.", named(world, &catalog))
        }
        Some(Hindrance::NoCatalog(_)) if world.header.disconnected => {
            "A disconnected cluster has no default catalogs. Let values set `source`, and supply that CatalogSource with --prerequisite FILE.".into()
        }
        Some(Hindrance::NoCatalog(_)) => {
            let known = some_of(world.objects.of_kind(olm::GROUP, "CatalogSource").map(|found| format!("{}/{}", found.namespace(), found.name())));
            format!("Check `source` and `sourceNamespace`, or supply the CatalogSource with --prerequisite FILE. The cluster has {known}.")
        }
        Some(Hindrance::Unresolvable { subscription, .. }) => {
            let offer = |package: &olm::Package| format!("{} [{}]", package.name, package.channels.join(", "));
            let declared = some_of(world.header.operators.iter().map(offer));
            format!("Mend `name` or `channel` of {}. The declared packages and their channels are: {declared}.", named(world, &subscription))
        }
        _ if groups.is_empty() => format!("Add an OperatorGroup to {namespace}, in the Subscription's wave or an earlier one."),
        _ if groups.len() > 1 => format!("Keep one OperatorGroup in {namespace}; openshift-operators comes with its own."),
        _ if platform::awaits_approval(world, object) => {
            "Set `installPlanApproval: Automatic` on every Subscription of the namespace, or approve the InstallPlan from a Job of the same wave.".into()
        }
        _ => {
            let modes = olm::package_of(&world.header.operators, object).and_then(|package| package.install_modes.as_ref());
            let supported = modes.map(|modes| format!(" It supports {}.", modes.join(", "))).unwrap_or_default();
            format!("Give {} `targetNamespaces` that the operator can watch; none means all.{supported}", named(world, &groups[0].key()))
        }
    })
}

/// For a kind that a Subscription would bring, had the sync got as far. Also whether skipping the dry run is the cure.
pub fn defining(world: &World, key: &Key) -> Option<(String, bool)> {
    let sources = platform::sources_of(world, key);
    let names = some_of(sources.iter().map(|subscription| named(world, &subscription.key())));
    let is_declared = olm::package_of(&world.header.operators, sources.first()?).is_some();
    let (lead, flags) = match is_declared {
        true => (format!("{names} brings the kind"), String::new()),
        false => (
            format!("{names} may bring the kind"),
            format!(" Then say what it installs with {}.", platform::operator_flags(&sources)),
        ),
    };
    let is_skipped = world.rendered(key).is_some_and(|(_, manifest)| has_sync_option(manifest, SKIP_DRY_RUN));
    let cure = match is_skipped {
        true => "but too late. Put this object in a later wave".into(),
        false => format!(
            "but Argo CD checks every kind before it applies anything. Set `argocd.argoproj.io/sync-options: {SKIP_DRY_RUN}` on this object, in a later wave"
        ),
    };
    Some((format!("{lead}, {cure}.{flags}"), !is_skipped))
}

/// For a container that fails under a user which its image may not have been built for.
pub fn assigned_user(world: &World, key: &Key) -> Option<String> {
    let own = workload::pod_template(world.rendered(key)?.1)?;
    let chooses = own.has("/spec/securityContext/runAsUser")
        || workload::containers(own).any(|found| found.has("/securityContext/runAsUser"));
    let mut pods = world.started_pods.values().filter(|(_, workload)| workload == key && !chooses && world.runs_containers());
    let (constraint, user) = pods
        .find_map(|(pod, _)| Some((pod.annotation(ADMITTED_BY)?, pod.number("/spec/containers/0/securityContext/runAsUser")?)))?;
    Some(format!(
        " The constraint {constraint} runs it as user {user} in group 0, so what it writes must be writable by that group."
    ))
}

/// How to stop rendering a field that a part of OpenShift owns.
pub fn yielding(part: Part) -> &'static str {
    match part {
        Part::PullSecrets => {
            "OpenShift adds its own Secret to every account. Leave `imagePullSecrets` off the account, even if empty, and name yours in the pod templates."
        }
        Part::Routes => {
            "OpenShift fills in or drops what a Route leaves empty. Leave the field out of the template when it has no value."
        }
        _ => {
            "OpenShift writes the certificates there. Leave the field out of the template, and keep other keys in another ConfigMap."
        }
    }
}

pub fn redirecting(lack: &Lack) -> &'static str {
    match lack {
        Lack::Unlisted => {
            "Let the chart's registry value govern this image too, or add it to --mirror-list. `syncproof images list` prints all that is needed."
        }
        Lack::OtherReference { by_digest: true, .. } => {
            "Name the image by its digest, or add an ImageTagMirrorSet for its repository."
        }
        Lack::OtherReference { .. } => "Name the image by a tag, or add an ImageDigestMirrorSet for its repository.",
        Lack::Misdirected { .. } => "Mend the set's `mirrors`: they replace `source` at the start of the image's name.",
        Lack::Uncovered => "Add its repository to a mirror set, or let the chart's registry value govern this image too.",
    }
}
