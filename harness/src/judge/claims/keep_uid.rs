//! `assertion-failed`: an upgrade or resync deleted or recreated an object that `--keep-uid` names.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key, Object, Step, is_hook};

pub struct KeepUid;

impl Rule for KeepUid {
    fn claim(&self) -> ClaimName {
        ClaimName::Asserted
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let Some(step @ (Step::Upgrade | Step::Resync)) = world.current_step().filter(|_| end.reached) else {
            return Answer::default();
        };
        let (step, patterns) = (step.name(), &world.header.keep_uid);
        let is_protected = |key: &Key| match key.kind.as_str() {
            // With barriers, the loss of a claim is `data-loss`.
            "PersistentVolumeClaim" if !world.has(EvidenceKind::Barriers) => true,
            _ => patterns.iter().any(|pattern| key.matches(pattern)),
        };
        let is_lost = |(key, old): &(&Key, &Object)| {
            let is_gone = world.objects.get(key).is_none_or(|new| new.uid() != old.uid() || new.is_terminating());
            // A pod's own scratch claim goes with the pod, by design.
            is_gone && !world.baseline.contains(key) && old.owner().is_none_or(|owner| owner.kind != "Pod")
        };
        let (mut answer, mut recreated) = (Answer::default(), Vec::new());
        for (key, old) in world.step.before.iter().filter(is_lost) {
            let is_back = world.objects.get(key).is_some_and(|new| new.uid() != old.uid());
            if is_protected(key) {
                let loss = if key.kind == "PersistentVolumeClaim" { ", and its data is lost" } else { "" };
                let message =
                    format!("{} was {} by the {step}{loss}", named(world, key), if is_back { "recreated" } else { "deleted" });
                answer.faults.push(Fault::new(Code::AssertionFailed, message, [key], Diagnosis::UidLost));
            } else if is_back && world.rendered(key).is_some() && !is_hook(old) {
                recreated.push(key);
            }
        }
        answer.notes.extend((!recreated.is_empty()).then(|| format!("the {step} recreated {}", some_of(recreated))));
        let is_met = |pattern: &String| {
            world.fleet.kept_away.contains(pattern) || world.step.before.iter().any(|(key, _)| key.matches(pattern))
        };
        for pattern in patterns.iter().filter(|pattern| !world.is_spoke() && !is_met(pattern)) {
            answer
                .doubts
                .push(format!("no object matched `{pattern}` before the {step}, so no UID could be kept. Check --keep-uid"));
        }
        if patterns.is_empty() { answer } else { answer.showing("the named objects kept their UIDs") }
    }
}
