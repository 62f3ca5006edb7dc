//! Judges stored histories again, with no cluster, and merges the shards of one run.

use std::path::{Path, PathBuf};

use super::{FILE_NAME, Report};
use crate::error::{Error, Result};
use crate::judge::{Judge, Outcome};
use crate::{files, history};

pub fn outcome(folder: &Path) -> Result<Outcome> {
    let (header, records) = history::read(&folder.join(history::FILE_NAME))?;
    let mut judge = Judge::new(header);
    records.for_each(|record| judge.observe(&record));
    Ok(Outcome { folder: files::name(folder), ..judge.outcome() })
}

/// A folder may be a run's, one scenario's, or hold several runs, as downloaded shards do.
fn runs_in(folder: &Path) -> Result<Vec<Report>> {
    if folder.join(FILE_NAME).is_file() {
        let mut report = Report::read(folder)?;
        for stored in &mut report.scenarios {
            // A report may travel without its histories. Its verdicts then stand as they were.
            let own = folder.join(files::name(stored.folder.as_ref()));
            if own.join(history::FILE_NAME).is_file() {
                // A patch's trial has a history of its own.
                let (judged, patch) = (outcome(&own)?, std::mem::take(&mut stored.patch));
                *stored =
                    Outcome { advice_passed: judged.advice_passed.or((!patch.is_empty()).then_some(true)), patch, ..judged };
            }
        }
        Ok(vec![report])
    } else if folder.join(history::FILE_NAME).is_file() {
        Ok(vec![Report { scenarios: vec![outcome(folder)?], ..Report::default() }])
    } else {
        let has_results = |inner: &PathBuf| [FILE_NAME, history::FILE_NAME].iter().any(|name| inner.join(name).is_file());
        let inner: Vec<_> = files::list(folder).unwrap_or_default().into_iter().filter(has_results).collect();
        match inner.is_empty() {
            true => {
                Err(Error::input(format!("{} holds no report and no history; name a folder that --out wrote", folder.display())))
            }
            false => Ok(inner.iter().map(|inner| runs_in(inner)).collect::<Result<Vec<_>>>()?.concat()),
        }
    }
}

pub fn merge(folders: &[PathBuf]) -> Result<Report> {
    let runs = folders.iter().map(|folder| runs_in(folder)).collect::<Result<Vec<_>>>()?.concat();
    let mut merged = Report::default();
    let shards: Vec<_> = runs.iter().filter_map(|run| run.shard).collect();
    for count in shards.iter().map(|shard| shard.count).collect::<std::collections::BTreeSet<_>>() {
        let missing = (0..count).filter(|index| !shards.iter().any(|shard| shard.count == count && shard.index == *index));
        merged.not_run.extend(missing.map(|index| format!("shard {index} of {count} is missing")));
    }
    for run in runs {
        merged.not_run.extend(run.not_run);
        merged.scenarios.extend(run.scenarios);
    }
    // Not `add`: two runs of one scenario, on two providers perhaps, are two results.
    merged.scenarios.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(merged)
}
