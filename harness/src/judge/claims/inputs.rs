//! Every setting that names something has met it by the end. What can be known earlier is refused before the run.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::model::{ARGO, App, Json, Key, Step, glob};

pub struct Inputs;

impl Rule for Inputs {
    fn claim(&self) -> ClaimName {
        ClaimName::InputsUsed
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Barriers]
    }

    fn is_of_the_whole_run(&self) -> bool {
        true
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, header) = (end.world, &end.world.header);
        let is_implied = |index: usize| header.implied_resync == Some(index);
        let mut answer = Answer::default().showing("every input reached the run");
        let is_left = |index: usize| !is_implied(index) || world.is_worth_syncing_again();
        if !end.reached || (world.step.index + 1..header.steps.len()).any(is_left) {
            return answer;
        }
        let known = || world.ever_live.iter().chain(&world.ever_rendered).chain(world.fleet.rendered.keys());
        for pattern in &header.stub_children {
            if !known().any(|key| {
                key.group == ARGO && key.kind.starts_with("Application") && *key != world.root && glob(pattern, &key.name)
            }) {
                answer.doubts.push(format!("--stub-child {pattern} names no child Application. Check it, or leave it out"));
            }
        }
        // A plugin that no source names may have been found by its `discover`.
        let may_use = |app: App, plugin: &str| {
            let is_rendered_by_one =
                app.0.text("/status/sourceType") == "Plugin" || app.0.texts("/status/sourceTypes").any(|kind| kind == "Plugin");
            let is_it = |name: &str| name == plugin || name.is_empty() && is_rendered_by_one;
            app.written_sources().iter().any(|source| is_it(source.text("/plugin/name")))
        };
        let apps = || world.objects.of_kind(ARGO, "Application").map(App);
        let idle = world.features.plugins.iter().filter(|plugin| !apps().any(|app| may_use(app, plugin)));
        answer.notes.extend(idle.map(|plugin| format!("no Application used the plugin {plugin}")));
        if world.runs_containers() {
            answer.notes.extend(
                (!header.declared.is_empty()).then(|| "`simulate` had no effect, because the containers really ran".into()),
            );
        } else {
            let idle = header.declared.iter().filter(|pattern| !known().any(|key| key.matches(pattern)));
            answer.doubts.extend(
                idle.map(|pattern| {
                    format!("--simulate names no workload: nothing is called {pattern}. Check it, or leave it out")
                }),
            );
        }
        for package in &header.operators {
            let is_installed = |made: &Key| world.objects.get(made).is_some_and(|found| found["spec"]["name"] == *package.name);
            let was_rendered = world
                .renders
                .values()
                .flatten()
                .chain(&world.fleet.rendered)
                .any(|(key, found)| key.kind == "Subscription" && found["spec"]["name"] == *package.name);
            let is_used = was_rendered || world.ever_live.iter().filter(|key| key.kind == "Subscription").any(is_installed);
            let idle = || format!("--operator {} names no Subscription's package. Check it, or leave it out", package.name);
            answer.doubts.extend((!is_used && !world.is_in(&Step::Delete)).then(idle));
        }
        let compares_uids =
            |(index, step): (usize, &Step)| matches!(step, Step::Upgrade | Step::Resync) && index <= world.step.index;
        if !header.keep_uid.is_empty() && !header.steps.iter().enumerate().any(compares_uids) {
            answer.doubts.push("--keep-uid had no effect without an `upgrade` or `resync` step. Add one, or leave it out".into());
        }
        answer
    }
}
