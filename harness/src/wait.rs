//! Waiting for things that announce no event, such as a port that is not open yet.

use std::time::Duration;

use crate::error::{Error, Result};

/// The most that one part of provisioning may take, on a slow and busy machine.
pub const PATIENCE: Duration = Duration::from_secs(180);
const INTERVAL: Duration = Duration::from_millis(50);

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
    let outcome = tokio::time::timeout(PATIENCE, attempts).await;
    outcome.unwrap_or_else(|_| Err(Error::Deadline { what: what.into(), waited: PATIENCE, last_seen }))
}

/// For probes: succeeds when `reached`, and otherwise says what was seen.
pub fn require(reached: bool, seen: impl ToString) -> Result<()> {
    if reached { Ok(()) } else { Err(Error::action("go on yet", seen)) }
}

pub async fn within<T>(what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = || Err(Error::Deadline { what: what.into(), waited: PATIENCE, last_seen: "no answer".into() });
    tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| late())
}
