//! The command that runs one scenario again.

use crate::command::shell_words;

/// Flags that choose scenarios or place results, and so do not carry over.
const WITH_VALUE: [&str; 5] = ["--filter", "--shard-index", "--shard-count", "--repeat", "--out"];
const ALONE: [&str; 5] = ["--rerun-failed", "--fail-fast", "--watch", "--fix", "--dry-run"];

/// The command with these arguments, narrowed to one scenario. More flags can be put after it.
pub fn rerun_command(arguments: impl IntoIterator<Item = String>, scenario: &str) -> String {
    let (mut words, mut given) = (vec!["syncproof".to_owned()], arguments.into_iter());
    while let Some(word) = given.next() {
        if word == "--" {
            words
                .extend(given.by_ref().map(|path| if path.starts_with('-') && path != "-" { format!("./{path}") } else { path }));
        } else if WITH_VALUE.contains(&word.as_str()) {
            given.next();
        } else if !ALONE.contains(&word.as_str()) && !WITH_VALUE.iter().any(|flag| word.starts_with(&format!("{flag}="))) {
            words.push(word);
        }
    }
    words.extend(if scenario.starts_with('-') {
        vec![format!("--filter={scenario}")]
    } else {
        vec!["--filter".into(), scenario.into()]
    });
    shell_words(words)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_leading_dash_is_not_taken_for_a_flag() {
        let command = super::rerun_command(["check", "--out=o", "--", "-c"].map(String::from), "-c::clean");
        assert_eq!(shlex::split(&command).unwrap(), ["syncproof", "check", "./-c", "--filter=-c::clean"]);
    }
}
