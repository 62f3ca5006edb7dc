//! `not-applied`: every hook of a sync has run as it is now rendered.
//!
//! Argo CD compares no hook, so a change to hooks alone starts no sync.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, hooks, hooks::HookRun, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key, Object, Step, Workload, hook_words};

pub struct Hooks;

impl Rule for Hooks {
    fn claim(&self) -> ClaimName {
        ClaimName::Applied
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        // The user has said that someone syncs by hand next.
        let is_asked_for = |(index, step): (usize, &Step)| *step == Step::Resync && world.header.implied_resync != Some(index);
        if !end.is_converged() || world.header.steps.iter().enumerate().skip(world.step.index + 1).any(is_asked_for) {
            return Answer::default();
        }
        // The new render of `settle` tells a hook that has changed from one that is random.
        let is_rendered_again = world.header.steps.get(world.step.index + 1) == Some(&Step::Settle);
        let mut answer = Answer::default();
        for app in world.judged_apps().filter(|app| world.has_render_of(*app)) {
            let app_key = app.0.key();
            for hook in hooks::of(world, &app_key) {
                let (key, run) = (hook.key(), end.evidence.hooks.run_of(app, hook));
                let name = named(world, &key);
                let unsynced = format!("nothing else in {app_key} needed a sync, and hooks alone start none");
                let has_synced = !app.phase().is_empty();
                let is_for_installs = has_synced && hook_words(hook).iter().all(|word| word.ends_with("-install"));
                let (message, diagnosis) = match run {
                    HookRun::AsRendered => {
                        answer.held = Some("the hooks have run as rendered".into());
                        answer.faults.extend(served_nobody(world, &app_key, hook));
                        continue;
                    }
                    HookRun::Outdated | HookRun::Never if has_synced && is_rendered_again => continue,
                    HookRun::Outdated | HookRun::Never if has_synced && end.evidence.hooks.is_random(&app_key, hook) => {
                        answer
                            .notes
                            .push(format!("the hook {name} is different on each render, and has not run again: {unsynced}"));
                        continue;
                    }
                    HookRun::Outdated | HookRun::Never if is_for_installs => {
                        answer.notes.push(format!("the install hook {name} has changed and has not run again, as under Helm"));
                        continue;
                    }
                    HookRun::Outdated => {
                        (format!("the hook {name} has changed, and has not run again\n  {unsynced}"), Diagnosis::HookNotRun)
                    }
                    HookRun::Never => (format!("the hook {name} has not run\n  {unsynced}"), Diagnosis::HookNotRun),
                    HookRun::LeftOut => {
                        (format!("the hook {name} is never applied: Argo CD leaves out every {}", key.kind), Diagnosis::Excluded)
                    }
                };
                answer.faults.push(Fault::new(Code::NotApplied, message, [&key, &app_key], diagnosis));
            }
        }
        answer
    }
}

/// A server that lives only during a sync can be there only for other hooks.
fn served_nobody(world: &World, app: &Key, hook: &Object) -> Option<Fault> {
    let key = hook.key();
    let is_gone = world.objects.get(&key).is_none_or(Object::is_terminating);
    let has_clients = hooks::of(world, app).any(|other| Workload(other).runs_once());
    (matches!(hook.kind(), "Deployment" | "StatefulSet") && is_gone && !has_clients).then(|| {
        let message =
            format!("{} is a hook that every sync deletes again, and no hook Job is there to use it", named(world, &key));
        Fault::new(Code::NotApplied, message, [&key, app], Diagnosis::SpentServer)
    })
}
