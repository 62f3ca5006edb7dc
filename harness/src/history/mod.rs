//! Everything observed during a scenario, one JSON record per line, appended as it happens.

mod evidence;
mod migrate;
mod record;
mod redact;

use std::io::{BufRead, BufReader, Write};
use std::{fs::File, path::Path, path::PathBuf};

pub use evidence::EvidenceKind;
pub use record::{Ending, Entry, Exercise, FORMAT, Header, Question, Record, Request, StepInfo};
pub use redact::{Redactor, without_logins};

use crate::error::{AtPath, Error, Result};

pub const FILE_NAME: &str = "history.jsonl";

pub struct Writer {
    path: PathBuf,
    file: File,
}

impl Writer {
    pub fn create(path: PathBuf) -> Result<Self> {
        Ok(Self { file: File::create(&path).at(&path)?, path })
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut line = serde_json::to_vec(record).map_err(std::io::Error::from).at(&self.path)?;
        line.push(b'\n');
        self.file.write_all(&line).at(&self.path)
    }
}

/// The header and the records of a stored history.
pub fn read(path: &Path) -> Result<(Header, impl Iterator<Item = Record> + use<>)> {
    let refusal = |cause: String| Error::input(format!("{}: {cause}", path.display()));
    let file = File::open(path).map_err(|error| refusal(error.to_string()))?;
    parse(BufReader::new(file).split(b'\n').map_while(Result::ok)).map_err(|error| refusal(error.to_string()))
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("its format is {0}, and this release reads up to {FORMAT}; upgrade syncproof")]
    Newer(u64),
    #[error("this is not a syncproof history")]
    Foreign,
}

/// A line that is damaged, missing or out of its place becomes a gap.
pub fn parse(mut lines: impl Iterator<Item = Vec<u8>>) -> Result<(Header, impl Iterator<Item = Record>), Unreadable> {
    let mut first: serde_json::Value = serde_json::from_slice(&lines.next().unwrap_or_default()).unwrap_or_default();
    match first["header"]["format"].as_u64() {
        Some(1) => migrate::header_from_format_1(&mut first["header"]),
        Some(newer) if newer > FORMAT.into() => return Err(Unreadable::Newer(newer)),
        _ => {}
    }
    let Ok(Record { entry: Entry::Header(header), .. }) = serde_json::from_value(first) else { return Err(Unreadable::Foreign) };
    let (is_numbered, mut previous) = (header.format > 1, 0);
    let records = lines.zip(2..).flat_map(move |(line, number): (_, u64)| {
        let record = serde_json::from_slice::<Record>(&line).ok();
        let due = previous + 1;
        previous = record.as_ref().map_or(due, |record| record.seq);
        let fault = match &record {
            None => Some(format!("line {number} of the history is damaged")),
            Some(record) if is_numbered && record.seq != due => {
                Some(format!("line {number} of the history holds record {}, where record {due} belongs", record.seq))
            }
            Some(_) => None,
        };
        fault.map(|fault| Record { seq: due, at: 0, entry: Entry::Gap(fault) }).into_iter().chain(record)
    });
    Ok((*header, records))
}
