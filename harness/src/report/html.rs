//! One self-contained page: the matrix, and for each scenario its findings, cycle and timeline.

use askama::Template;

use super::{Report, codes};
use crate::error::{Attempt, Result};
use crate::judge::{Finding, Outcome};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    columns: Vec<(String, String)>,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    name: &'a str,
    /// One per column: the scenario's place in the report, and the scenario.
    cells: Vec<Option<(usize, &'a Outcome)>>,
}

struct Lane<'a> {
    name: &'a str,
    bars: Vec<Bar<'a>>,
}

/// `left` and `width` are percentages of the time in the steps.
struct Bar<'a> {
    left: f64,
    width: f64,
    state: &'a str,
    detail: &'a str,
    second: f64,
}

fn column(outcome: &Outcome) -> (String, String) {
    (outcome.mode.clone(), format!("Argo CD {}, Kubernetes {}, {}", outcome.argocd, outcome.kubernetes, outcome.provider))
}

/// The name without the mode and versions, which the column gives.
fn row(outcome: &Outcome) -> (&str, &str) {
    let (subject, rest) = outcome.name.split_once(&format!("::{}::argocd-", outcome.mode)).unwrap_or((&outcome.name, ""));
    (subject, rest.split_once('#').map_or("", |(_, repeat)| repeat))
}

pub fn render(report: &Report) -> Result<String> {
    let mut columns: Vec<_> = report.scenarios.iter().map(column).collect();
    columns.sort_by(|one, other| (one.0 != "clean", one.0.len(), one).cmp(&(other.0 != "clean", other.0.len(), other)));
    columns.dedup();
    let names: std::collections::BTreeSet<_> = report.scenarios.iter().map(row).collect();
    let cell = |name, wanted: &(String, String)| {
        report.scenarios.iter().enumerate().find(|(_, outcome)| row(outcome) == name && column(outcome) == *wanted)
    };
    let rows = names
        .into_iter()
        .map(|name| Row { name: name.0, cells: columns.iter().map(|wanted| cell(name, wanted)).collect() })
        .collect();
    Page { report, columns: columns.clone(), rows }.render().attempt("write the HTML report")
}

impl<'a> Page<'a> {
    fn codes(&self, outcome: &Outcome) -> String {
        codes(outcome)
    }

    fn rest_of<'f>(&self, finding: &'f Finding) -> &'f str {
        finding.message.split_once('\n').map_or("", |(_, rest)| rest)
    }

    fn lanes(&self, outcome: &'a Outcome) -> Vec<Lane<'a>> {
        let (start, length) = (outcome.seconds.provision, outcome.seconds.converge.max(0.1));
        let place = |second: f64| ((second - start) / length * 100.0).clamp(0.0, 100.0);
        let mut lanes: Vec<Lane> = Vec::new();
        for (index, moment) in outcome.timeline.iter().enumerate() {
            let next = outcome.timeline[index + 1..].iter().find(|next| next.lane == moment.lane && next.state != "error");
            let (left, right) = (place(moment.second), next.map_or(100.0, |next| place(next.second)));
            let bar =
                Bar { left, width: right - left, state: &moment.state, detail: &moment.detail, second: moment.second - start };
            match lanes.iter_mut().find(|lane| lane.name == moment.lane) {
                Some(lane) => lane.bars.push(bar),
                None => lanes.push(Lane { name: &moment.lane, bars: vec![bar] }),
            }
        }
        lanes
    }
}
