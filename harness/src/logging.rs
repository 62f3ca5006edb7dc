//! A log of the harness's own work on standard error, for whoever sets `RUST_LOG`.

use tracing::Subscriber;
use tracing_subscriber::{EnvFilter, filter::LevelFilter, filter::Targets, fmt, fmt::MakeWriter, layer::SubscriberExt};

pub fn start() {
    if std::env::var_os(EnvFilter::DEFAULT_ENV).is_some() {
        // A test program that has a subscriber of its own keeps it.
        let _ = tracing::subscriber::set_global_default(subscriber(EnvFilter::from_default_env(), std::io::stderr));
    }
}

fn subscriber(wanted: EnvFilter, writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) -> impl Subscriber + Send + Sync {
    // The libraries log whole answers and URLs, which can hold Secrets and logins.
    let our_own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::TRACE);
    tracing_subscriber::registry().with(our_own).with(wanted).with(fmt::layer().with_writer(writer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_stay_out_of_the_log_even_when_asked_for() {
        let log = tempfile::NamedTempFile::new().unwrap();
        tracing::subscriber::with_default(subscriber(EnvFilter::new("debug,kube_client=trace"), log.reopen().unwrap()), || {
            tracing::debug!("ours");
            tracing::trace!("too fine");
            tracing::warn!(target: "kube_client", "a Secret");
        });
        let text = std::fs::read_to_string(log.path()).unwrap();
        assert!(text.lines().count() == 1 && text.contains("ours"), "{text}");
    }
}
