//! The command line. Only this module turns errors into messages and exit codes.

mod arguments;
mod choice;
mod diff;
mod doctor;
mod execution;
mod fix;
mod images;
mod init;
mod inventory;
mod list;
mod provider;
mod review;
mod run;
mod settings;
pub mod trials;
mod watch;

use std::{io::Write, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser};

use crate::cluster::{docker::Engine, sweep::sweep};
use crate::error::{Attempt, Error, Result};
use crate::history::without_logins;
use crate::report::{self, Format, Report};
use crate::scenario::Options;
use crate::suite::{self, discover::Selection, discover::Target};
use choice::Choice;
use execution::Execution;
use review::{Comment, Review};
use settings::Settings;

/// Proves that a chart converges under a real Argo CD, and names the cause when it does not.
#[derive(Parser)]
#[command(
    name = "syncproof",
    version,
    after_help = "Exit codes: 0 all as expected, 1 a subject failed, 2 bad usage or input, 3 no verdict."
)]
enum Command {
    /// Test charts, manifests or Applications
    Check {
        /// A chart folder, .tgz, REPOSITORY-URL/CHART@VERSION, folder of manifests, Kustomize folder or Application file
        #[arg(value_name = "SUBJECT")]
        subjects: Vec<String>,
        #[command(flatten)]
        options: Options,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        comment: Comment,
    },
    /// Run suites
    Run {
        /// A suite file, or a folder of them
        #[arg(value_name = "SUITE", default_value = "suites")]
        suites: Vec<PathBuf>,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        comment: Comment,
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        options: Options,
    },
    /// Show what the working tree changes in the rendered objects of every Application
    Diff(diff::DiffArguments),
    /// List the scenarios of suites, and start nothing
    List(list::ListArguments),
    /// Judge stored runs again, and merge shards
    Report {
        /// Folders that --out wrote, or one that holds several of them
        #[arg(value_name = "DIR", required = true)]
        folders: Vec<PathBuf>,
        /// What to print
        #[arg(long, value_enum, default_value = "terminal")]
        format: Format,
        /// Write every form of the report here
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Write a suite and a workflow for the roots and charts in this repository
    Init(init::InitArguments),
    /// Build, list and carry images and programs
    #[command(subcommand)]
    Images(images::ImagesCommand),
    /// Say what this machine lacks
    Doctor,
    /// Remove what killed runs left behind
    Clean {
        /// Also remove the clusters that --keep left
        #[arg(long)]
        kept: bool,
        #[command(flatten)]
        cluster: provider::NamedCluster,
    },
    /// Print a JSON Schema
    Schema {
        #[arg(value_enum, default_value = "suite")]
        of: SchemaOf,
    },
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, clap::ValueEnum)]
enum SchemaOf {
    Suite,
    Report,
}

pub fn finish(outcome: Result<u8>) -> ExitCode {
    ExitCode::from(outcome.unwrap_or_else(|error| {
        error.to_string().lines().for_each(|line| eprintln!("syncproof: {}", report::inert(&without_logins(line))));
        if matches!(error, Error::Input(_)) { 2 } else { 3 }
    }))
}

fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.attempt("write to standard output"),
    }
}

/// Byte for byte, unless a terminal would obey what is in it.
fn print_patch(patch: &str) -> Result<()> {
    match std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        true => print(&report::inert(&patch.replace("\r\n", "\n"))),
        false => std::io::stdout().write_all(patch.as_bytes()).attempt("write to standard output"),
    }
}

fn remark(remarks: &[String]) {
    remarks.iter().for_each(|remark| eprintln!("{}", report::inert(&without_logins(remark))));
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    crate::pki::crypto();
    tokio::runtime::Runtime::new().attempt("start the async runtime")
}

fn suite_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(suite::Suite).as_value())
}

pub fn run() -> Result<u8> {
    match arguments::parse(std::env::args_os()).unwrap_or_else(|error| error.exit()) {
        Command::Check { subjects, options, selection, choice, settings, .. } if settings.watching.watch => {
            let expand = || suite::expand(&selection.clone().entries(&subjects, &mut Vec::new())?, &options);
            // Any chart may become one that has changed.
            watch::run(&expand, &Vec::from_iter(subjects.is_empty().then(|| ".".into())), &choice, &settings)
        }
        Command::Run { suites, choice, settings, options, .. } if settings.watching.watch => {
            watch::run(&|| suite::expand(&suite::load(&suites)?, &options), &suites, &choice, &settings)
        }
        Command::Check { subjects, options, mut selection, choice, settings, comment } => {
            let mut remarks = Vec::new();
            let entries = selection.entries(&subjects, &mut remarks)?;
            remark(&remarks);
            let plan = suite::expand(&entries, &options)?;
            run::run(plan, &choice, &settings, &Review::new(&selection.target, !subjects.is_empty(), &[], comment), true)
        }
        Command::Run { suites, choice, settings, comment, target, options } => {
            let plan = suite::expand(&suite::load(&suites)?, &options)?;
            run::run(plan, &choice, &settings, &Review::new(&target, true, &suites, comment), false)
        }
        Command::Diff(arguments) => diff::run(&arguments),
        Command::List(arguments) => list::run(&arguments),
        Command::Report { folders, format, out } => {
            let merged = report::rejudge::merge(&folders)?;
            out.iter().try_for_each(|folder| merged.write(folder))?;
            print(&merged.render(format)?)?;
            remark(&merged.not_run.iter().map(|name| format!("not run: {name}")).collect::<Vec<_>>());
            report::github::publish(&merged).map(|()| merged.exit_code())
        }
        Command::Init(arguments) => init::run(&arguments),
        Command::Images(command) => images::run(command),
        Command::Doctor => runtime()?.block_on(doctor::run()),
        Command::Clean { kept, cluster } => {
            let removals = runtime()?.block_on(async {
                let mut removals = sweep(Engine::connect().await.ok().as_ref(), kept).await?;
                if let Some(lender) = cluster.open(Default::default()).await? {
                    removals.extend(lender.clean().await?.then(|| Ok("what a run left in the cluster".into())));
                }
                Ok::<_, Error>(removals)
            })?;
            let lines: String = removals.iter().flatten().map(|what| format!("removed {what}\n")).collect();
            print(if removals.is_empty() { "nothing to remove\n" } else { &lines })?;
            removals.into_iter().try_for_each(|removal| removal.map(drop)).map(|()| 0)
        }
        Command::Schema { of: SchemaOf::Suite } => print(&suite_schema()).map(|()| 0),
        Command::Schema { of: SchemaOf::Report } => {
            print(&format!("{:#}\n", schemars::schema_for!(Report).as_value())).map(|()| 0)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "syncproof", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
    }
}
