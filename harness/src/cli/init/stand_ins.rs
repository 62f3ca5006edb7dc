//! What a rendered tree needs and cannot have here. A fault of the repository's own gets no stand-in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::draft::{Draft, Line};
use crate::argocd::definition;
use crate::files;
use crate::history::Redactor;
use crate::model::{
    ARGO, App, CHARTS_URL, Definition, Json, Key, Object, Store, Stub, Workload, is_ssh, location, may_run, secrets, workload,
};
use crate::survey::{Node, Remote, Survey};
use crate::workspace::{Placeholders, manifest_files, read_chart};

pub fn add(draft: &mut Draft, survey: &Survey, redactor: &mut Redactor) {
    redactor.learn(survey.objects());
    for node in &survey.nodes {
        match (obstacle(survey, node, draft), &node.failure) {
            (Some(reason), _) if node.parent.is_some() => drop(draft.add(Line::new("stubChildren", node.name(), reason))),
            (Some(reason), _) => draft.remarks.push(format!(
                "the root could not be rendered. {reason}\nWith that mended, a new `syncproof init` finds what its children need."
            )),
            (None, Some(words)) => draft.remarks.push(format!("{} does not render: {}", node.name(), redactor.text(words))),
            (None, None) if node.objects.is_empty() => {
                draft.remarks.push(format!("{} renders nothing. If that is meant, add it to stubChildren.", node.name()));
            }
            (None, None) => {}
        }
    }
    let has_mode = draft.lines.iter().any(|line| line.key == "modes");
    let is_defined = |key: &Key| survey.objects().filter_map(Definition::of).any(|known| known.defines(key));
    let of_openshift = |key: &Key| key.group.ends_with(".openshift.io") && Stub::of(key).is_some() && !is_defined(key);
    if let Some(key) = survey.objects().map(Object::key).find(of_openshift).filter(|_| !has_mode) {
        draft.add(Line::new("modes", "openshift", format!("{key} is one of OpenShift's kinds.")));
    }
    let mode = draft.scenario().ok().flatten().map(|scenario| scenario.mode).filter(|mode| mode.openshift_stubs);
    let stubs: Vec<_> = mode.iter().flat_map(|mode| Stub::all(&mode.stand_ins)).collect();
    let mut undefined = BTreeMap::<_, BTreeSet<_>>::new();
    for object in survey.objects() {
        let key = object.key();
        let is_argo = key.group == ARGO && key.kind.starts_with("App");
        if !(key.is_built_in() || is_argo || stubs.iter().any(|stub| key.is(stub.group(), &stub.kind))) {
            undefined
                .entry(Key::new(&key.group, &key.kind, "", ""))
                .or_default()
                .extend(object.text("/apiVersion").rsplit('/').next());
        }
    }
    for (kind, versions) in undefined.into_iter().filter(|(kind, _)| !is_defined(kind)) {
        let reason =
            format!("Nothing that was rendered defines {}.{}, so the cluster is taken to have it.", kind.kind, kind.group);
        draft.add(match secrets::kind_of(&kind) {
            Some((operator, _)) => Line::new("standIns", operator.name(), reason),
            None => Line::new("prerequisites", lenient(&kind, &Vec::from_iter(versions)).to_string(), reason),
        });
    }
    for line in projects_applied_by_hand(survey) {
        draft.add(line);
    }
    for (key, entries) in absent_secrets(survey) {
        let entries: serde_json::Map<_, _> = entries.into_iter().map(|entry| (entry, "xxx".into())).collect();
        let metadata = json!({"name": key.name, "namespace": key.namespace});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries});
        let reason = format!("Pods need {key} and nothing that was rendered makes it, so it is taken to be made by hand.");
        draft.add(Line::new("prerequisites", secret.to_string(), reason));
    }
}

/// The projects that the tree uses and does not render, from the files of the repository that have them.
fn projects_applied_by_hand(survey: &Survey) -> Vec<Line> {
    let is_project = |object: &&Object| object.key().is(ARGO, "AppProject");
    let applications = survey.nodes.iter().filter(|node| !node.is_set());
    let mut lacking: BTreeSet<_> =
        applications.map(|node| App(&node.definition).project()).filter(|name| *name != "default").collect();
    lacking.retain(|name| survey.objects().chain(&survey.given).filter(is_project).all(|known| known.name() != *name));
    let (mut lines, is_wanted) = (Vec::new(), !lacking.is_empty());
    for file in manifest_files(".".as_ref()).into_iter().flatten().filter(|_| is_wanted) {
        let objects = Placeholders::stand_ins().read_objects(&file).unwrap_or_default();
        for project in objects.iter().filter(is_project).filter(|project| lacking.remove(project.name())) {
            let reason = format!("Nothing renders the project {}, so it is taken to be applied by hand.", project.name());
            lines.push(match objects.iter().all(|one| is_project(&one) && !one.namespace().is_empty()) {
                true => Line { path: Some(file.clone()), ..Line::new("prerequisites", "", reason) },
                false => {
                    let metadata = json!({"name": project.name(), "namespace": "@argocd@"});
                    let copy = json!({"apiVersion": project["apiVersion"], "kind": "AppProject", "metadata": metadata, "spec": project["spec"]});
                    Line::new("prerequisites", copy.to_string(), format!("{reason}\nThis is a copy, from {}.", files::for_display(&file)))
                }
            });
        }
    }
    lines
}

/// Why the node cannot be judged here, if that is no fault of its own.
fn obstacle(survey: &Survey, node: &Node, draft: &Draft) -> Option<String> {
    let urls = node.reads.remotes.iter().map(|remote| remote.url());
    let lacking: BTreeSet<_> = urls.filter(|url| is_ssh(url) || *url == CHARTS_URL || survey.is_unreachable(url)).collect();
    Some(match node.failure {
        None if node.objects.is_empty() && node.has_generator("clusters") => {
            "Its generator selects none of the clusters here.".into()
        }
        None => return None,
        _ if let Some(generator) = node.outside_generator() => format!("Its {generator} generator asks a service elsewhere."),
        _ if node.uses_a_plugin() => "It needs a config management plugin. See plugins.".into(),
        _ if let Some(name) = node.reads.remotes.iter().find_map(|remote| lacked_by_alias(remote, draft)) => {
            format!("The folder in repoAliases has no chart {name}. Alias a folder that holds it too.")
        }
        _ if lacking.is_empty() => return None,
        _ => format!("It reads {}, which could not be reached. See repoAliases.", Vec::from_iter(lacking).join(" and ")),
    })
}

fn lacked_by_alias<'a>(remote: &'a Remote, draft: &Draft) -> Option<&'a str> {
    let Remote::Chart { url, name, .. } = remote else { return None };
    let mut aliases = draft.lines.iter().filter(|line| location(line.text.trim_end_matches('=')) == location(url));
    let shelf = aliases.find_map(|line| line.path.as_ref())?;
    let is_it = |path: &PathBuf| files::name(path).starts_with(name) || read_chart(path).is_ok_and(|chart| chart.name == *name);
    (!files::list(shelf).unwrap_or_default().iter().chain([shelf]).any(is_it)).then_some(name)
}

/// Its scope is a guess, by the habit of naming cluster-wide kinds.
fn lenient(kind: &Key, versions: &[&str]) -> Value {
    let singular = kind.kind.to_lowercase();
    let plural = match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if singular.ends_with(['s', 'x']) => format!("{singular}es"),
        _ => format!("{singular}s"),
    };
    let mut crd = definition(&kind.group, versions, &kind.kind, &plural, !kind.kind.starts_with("Cluster"));
    if kind.group.ends_with(".k8s.io") {
        crd["metadata"]["annotations"] = json!({"api-approved.kubernetes.io": "unapproved, a stand-in"});
    }
    crd
}

/// With the keys that pods name. A Secret that a custom resource names may be its operator's to make.
fn absent_secrets(survey: &Survey) -> BTreeMap<Key, BTreeSet<String>> {
    let pods: Vec<_> = survey.objects().filter(|object| may_run(object)).filter_map(Workload::of).map(Workload::pod).collect();
    let unmet =
        |store: &Store| pods.iter().flat_map(|pod| workload::unmet(pod, store)).map(|unmet| unmet.need).collect::<Vec<_>>();
    let is_promised = |secret: &Key| {
        let custom = survey.objects().filter(|object| !object.key().is_built_in() && object.namespace() == secret.namespace);
        custom.into_iter().any(|object| secret.name.starts_with(object.name()) || object.to_string().contains(&secret.name))
    };
    let absent =
        unmet(&survey.objects().cloned().collect()).into_iter().filter(|need| need.entry.is_none()).map(|need| need.object);
    let mut secrets: BTreeMap<_, _> =
        absent.filter(|key| key.kind == "Secret" && !is_promised(key)).map(|key| (key, BTreeSet::new())).collect();
    let empty = |key: &Key| {
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": key.name, "namespace": key.namespace}}).into()
    };
    for need in unmet(&secrets.keys().map(empty).collect()) {
        secrets.get_mut(&need.object).into_iter().for_each(|entries| entries.extend(need.entry.clone()));
    }
    secrets
}
