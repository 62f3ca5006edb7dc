//! What a root needs in order to render: aliases, a place for Argo CD, and a cluster for its generators.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::candidates::Candidate;
use super::draft::{Draft, Line};
use crate::files;
use crate::history::without_logins;
use crate::model::{App, IN_CLUSTER, Json, fleet::SECRET_TYPE, is_ssh, location};
use crate::survey::{Node, Remote, Survey};
use crate::workspace::{git, manifest_files, read_chart};

static ANNOTATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{\{[^}]*?metadata\.annotations(?:\.|\s+")([\w./-]+)[^}]*\}\}"#).expect("a valid pattern"));

fn last_part(url: &str) -> String {
    location(url).rsplit('/').next().unwrap_or_default().into()
}

/// A folder beside this repository that is a clone of `url`.
pub fn checkout_of(url: &str) -> Option<PathBuf> {
    let folder = Path::new("..").join(url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next()?);
    git::remotes(&folder).iter().any(|remote| location(remote) == location(url)).then_some(folder)
}

/// Adds what the survey shows to be lacking. True if there was anything, so that another may show more.
pub fn mend(draft: &mut Draft, survey: &Survey, candidates: &[Candidate]) -> bool {
    let mut lines: Vec<_> =
        survey.nodes.iter().flat_map(|node| node.reads.remotes.iter().filter_map(|remote| alias(survey, node, remote))).collect();
    let children = survey.nodes.iter().filter(|node| node.parent == Some(0));
    let homes: Vec<_> = children.map(|node| node.definition.namespace()).collect::<BTreeSet<_>>().into_iter().collect();
    let has_instance = draft.lines.iter().any(|line| line.key == "argocdInstance");
    if let ([home], Some(root), false) = (homes.as_slice(), survey.nodes.first(), has_instance)
        && ![root.definition.namespace(), ""].contains(home)
    {
        lines.push(Line::new("argocdInstance", *home, "The root puts its Applications there, so that is where Argo CD runs."));
    }
    let mut is_new = false;
    if let Some(line) = cluster(draft, survey, candidates).filter(|line| !draft.lines.contains(line)) {
        draft.lines.retain(|known| known.reason != line.reason);
        is_new = draft.add(line);
    }
    lines.into_iter().fold(is_new, |is_new, line| draft.add(line) | is_new)
}

fn alias(survey: &Survey, node: &Node, remote: &Remote) -> Option<Line> {
    // An alias cannot have an SSH URL or a login, and answers for every spelling.
    let url = match remote.url() {
        url if is_ssh(url) || without_logins(url) != url => format!("https://{}", location(url)),
        url if url.contains(['=', '{']) || url.is_empty() => return None,
        url => url.to_owned(),
    };
    let is_lacking = is_ssh(remote.url()) || survey.is_unreachable(remote.url());
    match remote {
        Remote::Git { .. } => {
            let own = git::remotes(".".as_ref());
            let here = std::env::current_dir().map(|folder| files::name(&folder).to_lowercase()).unwrap_or_default();
            let has_our_name = last_part(&url) == here || own.iter().any(|own| last_part(own) == last_part(&url));
            let sources =
                App(&node.definition).sources().iter().filter(|source| source.text("/repoURL").starts_with(remote.url()));
            let paths: Vec<_> = sources.map(|source| source.text("/path")).filter(|path| !["", "."].contains(path)).collect();
            let are_here = paths.iter().all(|path| Path::new(path).is_dir());
            match checkout_of(&url) {
                Some(folder) => Some(Line::alias(&url, folder, "A checkout of it lies beside this one. CI needs it there too.")),
                None if are_here && (has_our_name || own.is_empty() && is_lacking && !paths.is_empty()) => Some(Line::alias(
                    &url,
                    ".",
                    format!("{} reads this URL, which is taken for another name of this repository.", node.name()),
                )),
                None => None,
            }
        }
        Remote::Chart { name, .. } if is_lacking => {
            let descriptions = manifest_files(".".as_ref()).ok()?.into_iter().filter(|file| file.ends_with("Chart.yaml"));
            let mut folders = descriptions.filter_map(|file| Some(file.parent()?.to_owned()));
            // A chart often wraps the published one of its own name.
            let is_it = |folder: &PathBuf| {
                read_chart(folder)
                    .is_ok_and(|chart| chart.name == *name && chart.dependencies.iter().flatten().all(|one| one.name != *name))
            };
            let beside = || files::list("..".as_ref()).ok()?.into_iter().find(is_it);
            let shelf = folders.find(is_it).and_then(|chart| Some(chart.parent()?.to_owned())).or_else(beside)?;
            Some(Line::alias(&url, shelf, format!("It could not be reached, and this folder holds its chart {name}.")))
        }
        Remote::Chart { .. } => None,
    }
}

/// Sets can take their repository from a cluster's annotations, which something outside the repository has written.
fn cluster(draft: &Draft, survey: &Survey, candidates: &[Candidate]) -> Option<Line> {
    if survey.objects().any(|object| object.label(SECRET_TYPE) == Some("cluster")) {
        return None;
    }
    let holds_others = |folder: &&Path| {
        let inside = candidates.iter().filter(|other| other.path.starts_with(folder));
        inside.into_iter().any(|other| other.path != draft.subject)
    };
    let home = draft.subject.ancestors().skip(1).find(holds_others).filter(|home| !home.as_os_str().is_empty());
    let mut annotations = Map::new();
    for set in survey.nodes.iter().filter(|node| node.has_generator("clusters")) {
        let template = json!({"spec": set.definition.at("/spec/template/spec")}).into();
        for source in App(&template).sources() {
            let named = |text: &str| ANNOTATION.captures_iter(text).map(|found| found[1].to_owned()).collect::<Vec<_>>();
            let mut guess = |name: String, value: &str| {
                annotations.entry(name).or_insert(Value::from(value));
            };
            named(source.text("/repoURL")).into_iter().for_each(|name| guess(name, "@repo@"));
            named(source.text("/targetRevision")).into_iter().for_each(|name| guess(name, "HEAD"));
            let (path, mut parts) = (source.text("/path"), named(source.text("/path")));
            if let Some(home) = home.filter(|_| set.parent == Some(0) && ANNOTATION.replace_all(path, "").is_empty()) {
                parts.pop().into_iter().for_each(|name| guess(name, &home.to_string_lossy()));
            }
            parts.into_iter().for_each(|name| guess(name, ""));
        }
    }
    let metadata =
        json!({"name": "in-cluster", "namespace": "@argocd@", "labels": {SECRET_TYPE: "cluster"}, "annotations": annotations});
    let entries = json!({"name": "in-cluster", "server": IN_CLUSTER, "config": "{}"});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries});
    let reason = "Sets read their repository from the cluster's annotations, and these are guesses.\nAdd the labels by which they select your clusters.";
    (!annotations.is_empty()).then(|| Line::new("prerequisites", secret.to_string(), reason))
}
