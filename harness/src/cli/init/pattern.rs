//! A Validated Pattern has no root in its repository: the patterns operator makes one. This writes the same.

use std::path::Path;

use serde_json::{Value, json};

use super::draft::{Draft, Line};
use super::remedies::checkout_of;
use crate::error::Result;
use crate::history::without_logins;
use crate::model::{Json, fleet::GivenCluster, is_ssh, location};
use crate::survey::Remote;
use crate::workspace::git;
use crate::{files, limits, yaml};

const ROOT: &str = "suites/roots/pattern.yaml";
const CLUSTER_GROUP_CHART: &str = "https://github.com/validatedpatterns/clustergroup-chart";
const INSTANCE: &str = "vp-gitops";

/// Writes the root, unless there is one. `None` if this is no pattern.
pub fn draft() -> Result<Option<Draft>> {
    let values = read("values-global.yaml");
    if values.text("/main/clusterGroupName").is_empty() {
        return Ok(None);
    }
    let mut draft = Draft::new(ROOT, "A Validated Pattern. On a real hub, the patterns operator creates this root.");
    draft.add(Line::new("argocdInstance", INSTANCE, "The names that the clustergroup chart's binding expects."));
    let spokes = spokes(values.text("/main/clusterGroupName"));
    if spokes.is_empty() {
        draft.add(Line::new(
            "modes",
            "acm-less",
            "OpenShift's APIs, and no ACM to make the controller cluster-admin beforehand.",
        ));
    }
    for spoke in spokes {
        draft.add(Line::new("modes", "acm", "The hub's Policies install the pattern on its spokes."));
        draft.add(Line::new("rights", "operator", "Policies make the controller cluster-admin on spokes, and not on the hub."));
        draft.add(Line::new("clusters", String::from(spoke), "A spoke for each of the hub's managedClusterGroups."));
    }
    let given = |field: &str| Some(values["main"]["multiSourceConfig"][field].text("")).filter(|text| !text.is_empty());
    let chart = given("clusterGroupGitRepoUrl").unwrap_or(CLUSTER_GROUP_CHART);
    // The chart takes its own dependency from the repository that holds the patterns' other charts.
    let dependency = checkout_of(chart).and_then(|folder| Remote::dependencies_of(&folder).into_iter().next());
    let charts = given("helmRepoUrl").or(dependency.as_ref().map(Remote::url));
    if charts.is_none() {
        draft.remarks.push(format!("in {ROOT}, set global.multiSourceRepoUrl to the patterns' Helm repository"));
    }
    if !Path::new(ROOT).exists() {
        let revision = given("clusterGroupChartGitRevision").unwrap_or("main");
        let source = json!({"repoURL": chart, "targetRevision": revision, "path": "."});
        files::write(ROOT.as_ref(), yaml::to_string(&root(&values, source, charts.unwrap_or("@charts@"))))?;
    }
    Ok(Some(draft))
}

/// One for each group that the hub manages, with the labels by which the acm chart selects it.
fn spokes(hub: &str) -> Vec<GivenCluster> {
    let values = read(&format!("values-{hub}.yaml"));
    let field = "/clusterGroup/managedClusterGroups";
    let groups = values.entries(field).map(|(_, group)| group).chain(values.list(field));
    let spoke = |group: &Value| {
        let mut spoke: GivenCluster = group.text("/name").parse().ok()?;
        let listed = group.list("/acmlabels").iter().map(|label| (label.text("/name"), label.text("/value")));
        let mapped = group.entries("/clusterSelector/matchLabels").chain(group.entries("/acmlabels"));
        let labels = mapped.map(|(name, value)| (name.as_str(), value.text(""))).chain(listed);
        spoke.labels = labels.map(|(name, value)| (name.into(), value.into())).collect();
        if spoke.labels.is_empty() {
            spoke.labels.insert("clusterGroup".into(), spoke.name.clone());
        }
        Some(spoke)
    };
    groups.filter_map(spoke).take(limits::SPOKES).collect()
}

/// Null if the file is absent or broken, which a render then reports.
fn read(file: &str) -> Value {
    files::read_input(file.as_ref()).and_then(|text| yaml::parse_as_helm(file, &text)).unwrap_or_default()
}

fn root(values: &Value, mut chart: Value, charts: &str) -> Value {
    let (pattern, group) = (values.text("/global/pattern"), values.text("/main/clusterGroupName"));
    let is_usable = |url: &String| url.starts_with("http") && without_logins(url) == *url;
    let url = match git::remotes(".".as_ref()).into_iter().next() {
        Some(url) if is_usable(&url) => url,
        Some(url) if is_ssh(&url) || url.starts_with("http") => format!("https://{}", location(&url)),
        _ => "@repo@".into(),
    };
    let version = values.at("/main/multiSourceConfig/clusterGroupChartVersion").as_str();
    let parameters = [
        ("pattern", pattern),
        ("namespace", INSTANCE),
        ("vpArgoNamespace", INSTANCE),
        ("repoURL", &url),
        ("targetRevision", "HEAD"),
        ("hubClusterDomain", "apps.hub.example"),
        ("localClusterDomain", "apps.hub.example"),
        ("clusterDomain", "hub.example"),
        ("clusterVersion", "4.20"),
        ("clusterPlatform", "None"),
        ("multiSourceSupport", "true"),
        ("multiSourceRepoUrl", charts),
        ("multiSourceTargetRevision", version.unwrap_or("*")),
        ("gitOpsSubNamespace", "openshift-gitops-operator"),
    ];
    chart["helm"] = json!({
        "ignoreMissingValueFiles": true,
        "valueFiles": ["$patternref/values-global.yaml", format!("$patternref/values-{group}.yaml")],
        "parameters": parameters.map(|(name, value)| json!({"name": format!("global.{name}"), "value": value})),
    });
    let name = format!("{}-{group}", if pattern.is_empty() { "pattern" } else { pattern });
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name},
        "spec": {
            "project": "default", "destination": {"name": "in-cluster", "namespace": name},
            "syncPolicy": {"automated": {"selfHeal": true}, "retry": {"limit": 20}},
            "sources": [{"repoURL": url, "targetRevision": "HEAD", "ref": "patternref"}, chart],
        },
    })
}
