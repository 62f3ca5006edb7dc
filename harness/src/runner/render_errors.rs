//! What the history needs in order to tell whose fault a failed render is: which Helm ran, and what the template relied on.

use std::{path::PathBuf, sync::LazyLock};

use regex::Regex;

use super::{Session, preview};
use crate::history::Entry;
use crate::model::{App, Json, Key, Provider};
use crate::pins::HELM_VERSION;
use crate::toolchain::ImageSource;
use crate::workspace::templates::{self, Reliance};

/// A chart's own complaint that mentions a release of Helm.
static ASKS_FOR_HELM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?is)execution error at \((?:[^/)]+/)(?<place>[^)]+):\d+\): .*\bhelm(?:[\s<>=]|version|must be|at least)+v?[34]\.\d+",
    )
    .expect("a valid pattern")
});

pub fn entry(app: &Key, Reliance { feature, place }: Reliance) -> Entry {
    Entry::HelmOnly { app: app.clone(), feature: feature.into(), place }
}

fn uses_helm(app: App) -> bool {
    app.0.text("/status/sourceType") == "Helm"
        || app.0.texts("/status/sourceTypes").any(|kind| kind == "Helm")
        || app.errors().any(|error| error.message().contains("`helm "))
}

/// With no chart to read, its words are all the evidence that there is.
fn reliance(charts: &[PathBuf], error: &str) -> Option<Reliance> {
    match charts {
        [] => Some(Reliance { feature: HELM_VERSION, place: ASKS_FOR_HELM.captures(error)?["place"].into() }),
        _ => charts.iter().find_map(|chart| templates::reliance(chart, error)),
    }
}

impl Session<'_> {
    pub fn explain_renders(&mut self) {
        let (spec, world) = (self.spec, self.world());
        let note = spec.scenario.versions.argocd.helm_note();
        let is_our_helm = note.is_some() && (spec.provider == Provider::Local || spec.images == ImageSource::Assembled);
        let note = note.filter(|_| is_our_helm && world.apps().any(uses_helm));
        let explain = |app: App| {
            let charts: Vec<_> =
                app.sources().iter().filter_map(|source| preview::folder_of(spec.sources, app, source)).collect();
            let found = app.errors().find_map(|error| reliance(&charts, error.message()))?;
            (is_our_helm || found.feature != HELM_VERSION).then(|| entry(&app.0.key(), found))
        };
        let entries: Vec<_> = world.apps().filter_map(explain).chain(note.map(Entry::Note)).collect();
        entries.into_iter().for_each(|entry| self.recorder.record(entry));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_chart_that_asks_for_a_release_of_helm_relies_on_its_version() {
        let place = |words: &str| {
            let error =
                format!("`helm template . --kube-version 1.34` failed: execution error at (c/templates/a.yaml:2:4): {words}");
            reliance(&[], &error).map(|reliance| reliance.place)
        };
        assert_eq!(place("This chart needs Helm v3.18.0 or later").as_deref(), Some("templates/a.yaml:2"));
        assert_eq!(place("set a domain with helm --set"), None);
    }
}
