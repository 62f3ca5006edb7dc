//! What a converged upgrade or resync must also show: the right version, and no lost object.

use super::finding::{named, some_of};
use super::{Finding, Ruling};
use crate::judge::World;
use crate::model::{App, Code, Json, Key, Object, Step, is_hook, position};

pub fn rule(world: &World, step: &Step, ruling: &mut Ruling) {
    let has_hooks = |app: &App| {
        world
            .renders
            .get(&app.0.key())
            .is_some_and(|render| render.values().any(|object| is_hook(object) && position(object).is_some()))
    };
    for app in
        world.apps().filter(has_hooks).filter(|app| !app.operation_is_current() && !world.header.steps.contains(&Step::Resync))
    {
        ruling.notes.push(format!(
            "the hooks of {} did not run, because nothing else in it needed a sync; the `resync` step runs them",
            app.0.key()
        ));
    }
    if !matches!(step, Step::Upgrade | Step::Resync) {
        return;
    }
    ruling.findings.extend(unresolved_candidate(world).filter(|_| *step == Step::Upgrade));
    let is_protected =
        |key: &Key| key.kind == "PersistentVolumeClaim" || world.header.keep_uid.iter().any(|pattern| key.matches(pattern));
    let is_lost = |(key, old): &(&Key, &Object)| {
        !world.baseline.contains(key) && world.objects.get(key).is_none_or(|new| new.uid() != old.uid() || new.is_terminating())
    };
    let mut recreated = Vec::new();
    // A pod's own scratch claim goes with the pod, by design.
    for (key, old) in
        world.step.before.iter().filter(is_lost).filter(|(_, old)| old.owner().is_none_or(|owner| owner.kind != "Pod"))
    {
        let is_back = world.objects.get(key).is_some_and(|new| new.uid() != old.uid());
        if is_protected(key) {
            let loss = if key.kind == "PersistentVolumeClaim" { ", and its data is lost" } else { "" };
            let message = format!(
                "{} was {} by the {}{loss}",
                named(world, key),
                if is_back { "recreated" } else { "deleted" },
                step.name()
            );
            let advice = "Keep its name, and do not force or replace it. If the loss is meant, allow `assertion-failed` for it.";
            ruling.findings.push(Finding::new(world, Code::AssertionFailed, message, [key]).advise(advice));
        } else if is_back && world.rendered(key).is_some() && !is_hook(old) {
            recreated.push(key);
        }
    }
    ruling.notes.extend((!recreated.is_empty()).then(|| format!("the {} recreated {}", step.name(), some_of(recreated))));
    for pattern in world.header.keep_uid.iter().filter(|pattern| !world.step.before.iter().any(|(key, _)| key.matches(pattern))) {
        ruling
            .undecided
            .push(format!("no object matched `{pattern}` before the {}, so no UID could be kept. Check --keep-uid", step.name()));
    }
}

/// A version range that still resolves to the old chart has upgraded nothing.
fn unresolved_candidate(world: &World) -> Option<Finding> {
    let root = App(world.objects.get(&world.root)?);
    let source = root.sources().iter().find(|source| source.has("/chart") && world.wanted_revision.is_none())?;
    (root.revisions() == world.step.revisions_before && root.sources().len() == 1).then(|| {
        let (chart, range, old) = (source.text("/chart"), source.text("/targetRevision"), root.revisions().join(", "));
        let message =
            format!("{chart} {range} still resolves to {old}, the version being upgraded from, so no candidate was installed");
        Finding::new(world, Code::RenderError, message, [&world.root])
            .advise("Publish or mirror the new version before the upgrade.")
    })
}
