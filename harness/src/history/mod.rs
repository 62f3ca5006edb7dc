//! Everything observed during a scenario, one JSON record per line, appended as it happens.

mod record;
mod redact;

use std::io::{BufRead, BufReader, Write};
use std::{fs::File, path::Path, path::PathBuf};

pub use record::{Entry, FORMAT, Header, Question, Record, Request, StepInfo};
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

/// The header and the records of a stored history. A line that cannot be read becomes a gap.
pub fn read(path: &Path) -> Result<(Header, impl Iterator<Item = Record> + use<>)> {
    let refusal = |cause: String| Error::input(format!("{}: {cause}", path.display()));
    let mut lines =
        BufReader::new(File::open(path).map_err(|error| refusal(error.to_string()))?).split(b'\n').map_while(Result::ok);
    let first: serde_json::Value = serde_json::from_slice(&lines.next().unwrap_or_default()).unwrap_or_default();
    if let Some(format) = first["header"]["format"].as_u64().filter(|format| *format > FORMAT.into()) {
        return Err(refusal(format!("its format is {format}, and this release reads up to {FORMAT}; upgrade syncproof")));
    }
    let Ok(Record { entry: Entry::Header(header), .. }) = serde_json::from_value(first) else {
        return Err(refusal("this is not a syncproof history".into()));
    };
    let gap = |index: usize| Record { seq: 0, at: 0, entry: Entry::Gap(format!("line {} of the history is damaged", index + 2)) };
    Ok((*header, lines.enumerate().map(move |(index, line)| serde_json::from_slice(&line).unwrap_or_else(|_| gap(index)))))
}
