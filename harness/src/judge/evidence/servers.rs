//! How well our own servers and the machine served the running step. What they cost is never held against the chart.

use crate::history::{Entry, Record};

/// A step during which processes waited for a CPU for more than this share of the time proves nothing slow.
const STARVED_PERCENT: u64 = 80;
/// Nor does one that lost more than this share to servers that were slow to answer.
const LOST_PERCENT: u64 = 10;
/// In milliseconds. A heartbeat is due every second, and a sound server needs about as long for a canary.
const PROMPT: u64 = 4_000;

#[derive(Clone, Default)]
pub struct Servers {
    started: u64,
    now: u64,
    /// Since boot: at the start of the step, and now.
    cpu_stall: (u64, u64),
    /// When the step's last canary ended.
    pub canary: Option<u64>,
    lost: u64,
    /// The longest single loss, and whose it was.
    worst: (u64, String),
}

impl Servers {
    pub fn observe(&mut self, record: &Record) {
        let pause = record.at.saturating_sub(self.now);
        self.now += pause;
        self.lose(pause, "the harness, or a server that it was waiting for,");
        match &record.entry {
            Entry::StepStarted(_) => {
                let cpu_stall = (self.cpu_stall.1, self.cpu_stall.1);
                *self = Self { started: self.now, now: self.now, cpu_stall, ..Self::default() };
            }
            Entry::Heartbeat { stalled } => self.cpu_stall.1 = *stalled,
            Entry::Canary(answers) => {
                self.canary = Some(self.now);
                answers.iter().max_by_key(|(_, took)| **took).into_iter().for_each(|(server, took)| self.lose(*took, server));
            }
            _ => {}
        }
    }

    fn lose(&mut self, took: u64, whose: &str) {
        let loss = took.saturating_sub(PROMPT);
        self.lost += loss;
        if loss > self.worst.0 {
            self.worst = (loss, whose.into());
        }
    }

    fn share(&self, milliseconds: u64) -> u64 {
        milliseconds * 100 / (self.now - self.started).max(1)
    }

    /// The percentage of the step for which the machine was short of CPU, if that is too much.
    pub fn starvation(&self) -> Option<u64> {
        Some(self.share(self.cpu_stall.1.saturating_sub(self.cpu_stall.0))).filter(|share| *share > STARVED_PERCENT)
    }

    /// A clause that says who held the step up, if that cost too much of it.
    pub fn delay(&self) -> Option<String> {
        (self.share(self.lost) > LOST_PERCENT).then(|| format!("{} held the step up for {} s", self.worst.1, self.lost / 1000))
    }
}
