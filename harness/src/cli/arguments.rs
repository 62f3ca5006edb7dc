//! Parses a command line so that neither an error nor the help repeats a secret.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::history::without_logins;

const PRIVATE_FLAGS: [&str; 6] = ["--set", "--step", "--steps", "--root-spec", "--simulate", "--controller-env"];
const NOT_SHOWN: &str = "(not shown)";

pub fn parse<T: clap::Parser>(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<T, clap::Error> {
    let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    let mut command = without_variable_values(T::command());
    let matches = command.try_get_matches_from_mut(&words).map_err(|error| without_secrets(error, &words))?;
    T::from_arg_matches(&matches).map_err(|error| error.format(&mut command))
}

fn without_variable_values(command: clap::Command) -> clap::Command {
    let hide = |argument: clap::Arg| if argument.get_action().takes_values() { argument.hide_env_values(true) } else { argument };
    command.mut_args(hide).mut_subcommands(without_variable_values)
}

fn is_private(word: &str) -> bool {
    word.split([' ', '=']).next().is_some_and(|flag| PRIVATE_FLAGS.contains(&flag))
}

fn without_secrets(mut error: clap::Error, words: &[OsString]) -> clap::Error {
    let text = |error: &clap::Error, kind| error.get(kind).map(ToString::to_string);
    let argument = text(&error, ContextKind::InvalidArg).unwrap_or_default();
    if let Some(value) = text(&error, ContextKind::InvalidValue).filter(|value| !value.is_empty()) {
        let shown = if is_private(&argument) { NOT_SHOWN.into() } else { without_logins(&value) };
        error.insert(ContextKind::InvalidValue, ContextValue::String(shown));
    }
    if error.kind() == ErrorKind::UnknownArgument {
        // A value that lacks its quotes falls apart into stray words.
        let may_be_a_value = !argument.starts_with("--") && words.iter().any(|word| is_private(&word.to_string_lossy()));
        let shown = if may_be_a_value { NOT_SHOWN.into() } else { without_logins(&argument) };
        if shown != argument {
            error.remove(ContextKind::Suggested);
            error.insert(ContextKind::InvalidArg, ContextValue::String(shown));
        }
    }
    if let Some(word) = text(&error, ContextKind::InvalidSubcommand) {
        error.insert(ContextKind::InvalidSubcommand, ContextValue::String(without_logins(&word)));
    }
    error
}
