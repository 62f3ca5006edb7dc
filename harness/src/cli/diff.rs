//! `syncproof diff`: what the working tree changes in every Application's rendered objects.

use std::path::PathBuf;

use super::{Choice, execution::interruptibly};
use crate::error::Result;
use crate::files;
use crate::report::diff::Diff;
use crate::runner::surveyor::Surveyor;
use crate::scenario::{Options, Scenario};
use crate::suite::{self, SuiteEntry, discover::Target};
use crate::survey::{Change, Survey, changes::Changes};
use crate::toolchain::Toolchain;

#[derive(clap::Args)]
pub struct DiffArguments {
    /// A root, as for `check` [default: the subjects of the suites]
    #[arg(value_name = "SUBJECT")]
    subjects: Vec<String>,
    /// A suite file, or a folder of them
    #[arg(long = "suite", value_name = "SUITE", default_value = "suites", conflicts_with = "subjects")]
    suites: Vec<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: DiffFormat,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DiffFormat {
    Text,
    Markdown,
}

/// The scenario's tree before and after the change, and their differences.
pub async fn compare(toolchain: &Toolchain, scenario: &Scenario, change: &Change) -> Result<(Survey, Survey, Changes)> {
    super::remark(&[format!("{}: rendering both sides of the change", scenario.name)]);
    let mut surveyor = Surveyor::new(toolchain, scenario).await?;
    let (before, after) = surveyor.compare(change).await?;
    let mut changes = Changes::between(&before, &after, &change.target, &mut surveyor.redactor());
    let setting = change.changed_setting(&scenario.options).map(|file| files::for_display(file));
    changes.notes.extend(setting.map(|file| format!("{file} changed too, and both sides were rendered with its new form")));
    Ok((before, after, changes))
}

pub fn run(arguments: &DiffArguments) -> Result<u8> {
    let entry = |subject: &String| SuiteEntry { options: Options::default().with_subject(subject.clone()), suite: None };
    let entries = match arguments.subjects.as_slice() {
        [] => suite::load(&arguments.suites)?,
        subjects => subjects.iter().map(entry).collect(),
    };
    let plan = suite::expand(&entries, &arguments.options)?;
    super::remark(&plan.remarks);
    let scenarios = arguments.choice.filtered(plan.scenarios)?;
    let change = Change::since(&arguments.target.resolve()?)?;
    let diff = interruptibly(async || {
        let (toolchain, mut diff) = (Toolchain::new(Default::default()), Diff::since(&change.target));
        for scenario in &scenarios {
            diff.add(&scenario.name, compare(&toolchain, &arguments.target.merged(scenario), &change).await?.2);
        }
        Ok(diff)
    })?;
    super::print(&match arguments.format {
        DiffFormat::Text => diff.text(),
        DiffFormat::Markdown => diff.markdown(),
    })?;
    Ok(if diff.is_complete() { 0 } else { 3 })
}
