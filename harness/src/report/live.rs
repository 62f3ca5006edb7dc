//! What is shown while scenarios run: a line each that updates on a terminal, plain lines elsewhere.

use std::{cell::RefCell, io::Write, time::Duration};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::inert;
use crate::history::without_logins;
use crate::model::Activity;

#[derive(Clone, Default)]
pub struct Live {
    pub bars: MultiProgress,
    /// Whether standard output is kept for something else.
    pub is_aside: bool,
}

pub struct Line {
    bar: ProgressBar,
    name: String,
    /// Without a terminal only changes of phase are printed; `None` prints nothing.
    phase: Option<RefCell<String>>,
}

impl Live {
    pub fn line(&self, name: &str, is_verbose: bool) -> Line {
        let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = self.bars.add(ProgressBar::new_spinner().with_style(style).with_prefix(inert(name)));
        bar.enable_steady_tick(Duration::from_millis(200));
        Line { phase: (is_verbose && bar.is_hidden()).then(RefCell::default), bar, name: inert(name) }
    }

    /// A reader that has gone, such as `head`, must not end a run that has clusters to remove.
    pub fn print(&self, text: &str) {
        let _ = self.bars.suspend(|| match self.is_aside {
            true => anstream::stderr().write_all(text.as_bytes()),
            false => anstream::stdout().write_all(text.as_bytes()),
        });
    }
}

/// The phase, and what it waits for or does just now.
fn words(activity: &Activity) -> (String, Option<String>) {
    match activity {
        Activity::Queued => ("waiting for a free slot".into(), None),
        Activity::Rendering => ("rendering".into(), None),
        Activity::Provisioning => ("starting the cluster".into(), None),
        Activity::Prerequisite(written) => (format!("installing the prerequisite {}", without_logins(written)), None),
        Activity::Step { name, awaiting } => ((*name).into(), awaiting.clone()),
        Activity::CleaningUp => ("cleaning up".into(), None),
        Activity::TryingAdvice(inner) => ("trying the advice".into(), Some(sentence(inner))),
    }
}

fn sentence(activity: &Activity) -> String {
    let (phase, detail) = words(activity);
    detail.map_or(phase.clone(), |detail| format!("{phase}: {detail}"))
}

impl Line {
    pub fn update(&self, activity: &Activity) {
        self.bar.set_message(inert(&sentence(activity)).replace('\n', " "));
        let (phase, _) = words(activity);
        if self.phase.as_ref().is_some_and(|last| last.replace(phase.clone()) != phase) && *activity != Activity::Queued {
            let _ = writeln!(std::io::stderr(), "{:>6.1} s {}: {}", self.bar.elapsed().as_secs_f64(), self.name, inert(&phase));
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
