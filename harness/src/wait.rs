//! Waiting for things that announce no event, such as a port that is not open yet.

use std::time::Duration;

use crate::error::{Error, Result};

const INTERVAL: Duration = Duration::from_millis(50);
const VARIABLE: &str = "SYNCPROOF_PATIENCE";
/// Enough for a slow and busy machine.
const DEFAULT: Duration = Duration::from_secs(180);

/// Refuses a value of the variable that is no time.
pub fn chosen_patience() -> Result<Duration> {
    let Some(text) = std::env::var(VARIABLE).ok().filter(|text| !text.is_empty()) else { return Ok(DEFAULT) };
    let span = text.parse::<jiff::SignedDuration>().ok().filter(|span| span.is_positive() && span.as_hours() <= 24);
    span.map(|span| span.unsigned_abs())
        .ok_or_else(|| Error::input(format!("{VARIABLE} is not a time of up to 24h; write it like 90s")))
}

/// The most that one of our own servers may take to start, or to answer.
pub fn patience() -> Duration {
    chosen_patience().unwrap_or(DEFAULT)
}

/// Repeats `probe` until it succeeds. [`Error::Stopped`] ends the wait at once.
pub async fn until<T, F: Future<Output = Result<T>>>(what: &str, mut probe: impl FnMut() -> F) -> Result<T> {
    let mut last_seen = String::from("no answer");
    let attempts = async {
        loop {
            match probe().await {
                Err(Error::Stopped { what, detail }) => return Err(Error::Stopped { what, detail }),
                Err(error) => last_seen = error.to_string(),
                done => return done,
            }
            tokio::time::sleep(INTERVAL).await;
        }
    };
    let outcome = tokio::time::timeout(patience(), attempts).await;
    outcome.unwrap_or_else(|_| Err(Error::Deadline { what: what.into(), waited: patience(), last_seen }))
}

/// For probes: succeeds when `reached`, and otherwise says what was seen.
pub fn require(reached: bool, seen: impl ToString) -> Result<()> {
    if reached { Ok(()) } else { Err(Error::action("go on yet", seen)) }
}

pub async fn within<T>(what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = || Err(Error::Deadline { what: what.into(), waited: patience(), last_seen: "no answer".into() });
    tokio::time::timeout(patience(), work).await.unwrap_or_else(|_| late())
}
