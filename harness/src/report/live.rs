//! What is shown while scenarios run: a line each that updates on a terminal, plain lines elsewhere.

use std::{cell::RefCell, io::Write, time::Duration};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::inert;

#[derive(Clone, Default)]
pub struct Live {
    pub bars: MultiProgress,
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
        let _ = self.bars.suspend(|| anstream::stdout().write_all(text.as_bytes()));
    }
}

impl Line {
    pub fn update(&self, doing: &str) {
        self.bar.set_message(inert(doing).replace('\n', " "));
        let phase = doing.split(':').next().unwrap_or(doing);
        if self.phase.as_ref().is_some_and(|last| last.replace(phase.into()) != phase) && !phase.starts_with("waiting") {
            let _ = writeln!(std::io::stderr(), "{:>6.1} s {}: {}", self.bar.elapsed().as_secs_f64(), self.name, inert(phase));
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
