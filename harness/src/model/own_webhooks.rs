//! The webhooks through which stand-ins take part in admission.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// Their host, and the end of each one's name.
pub const DOMAIN: &str = "admission.syncproof.test";
pub const NO_ANSWER: &str = "the harness's own admission did not answer:";

static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!(r#"\\*"\w+\.{}\\*""#, regex::escape(DOMAIN));
    let either =
        format!("admission webhook {name} denied the request: |(failed calling webhook {name}:(?: failed to call webhook:)?)");
    Regex::new(&either).expect("a valid pattern")
});

/// A message as the real platform would give it, where admission is part of the API server.
pub fn in_own_words(message: &str) -> Cow<'_, str> {
    PREAMBLE.replace_all(message, |found: &regex::Captures| found.get(1).map_or("", |_| NO_ANSWER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_webhooks_go_unnamed() {
        let denied =
            |name: &str| format!(r#"Error creating: admission webhook "{name}" denied the request: pods "a-" is forbidden"#);
        assert_eq!(in_own_words(&denied(&format!("openshift.{DOMAIN}"))), r#"Error creating: pods "a-" is forbidden"#);
        assert_eq!(in_own_words(&denied("policy.example")), denied("policy.example"));
        let failed = format!(r#"failed calling webhook "openshift.{DOMAIN}": failed to call webhook: EOF"#);
        assert_eq!(in_own_words(&failed), format!("{NO_ANSWER} EOF"));
    }
}
