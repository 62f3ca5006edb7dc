//! Has Argo CD render a subject's whole tree of Applications, on a local cluster where nothing is synced.

mod bench;
mod render;
mod sets;

use std::collections::{BTreeSet, HashSet};
use std::{path::PathBuf, sync::Arc};

use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{Recorder, conceal, renders::place, stage::Stage};
use crate::cluster::RunFolder;
use crate::error::{Error, Result};
use crate::history::Redactor;
use crate::model::{App, CHARTS_URL, Fetch, FetchOutcome, Json, Object, Provider, is_commit, location};
use crate::scenario::{Mode, Options, Scenario, Subject};
use crate::sources::{Repository, Sources, helm::Helm};
use crate::survey::{Change, Node, Survey, is_node};
use crate::toolchain::Toolchain;
use crate::workspace::{MirrorList, Plugin, git, parse_alias};
use crate::{digest, limits};
use bench::{Bench, Setting};

/// Renders in flight. The repo-server takes one checkout of a repository at a time, so more would only wait.
const AT_ONCE: usize = 8;
/// Each new cluster or kind can bring Applications that bring more, but not for long.
const RESTARTS: usize = 4;
/// Stands for the served commit in a survey, so that the two sides of a change compare.
const REVISION: &str = "@revision@";

pub struct Surveyor<'a> {
    toolchain: &'a Toolchain,
    scenario: Scenario,
    sources: Arc<Sources>,
    fetches: UnboundedReceiver<Fetch>,
    unreachable: BTreeSet<(String, String)>,
    bench: Option<Bench>,
    scratch: RunFolder,
}

/// One version of the subject, as it is being served.
struct Side {
    root: Node,
    given: Vec<Object>,
    commit: Option<String>,
    /// By [`location`], the folders and packages that are served as chart repositories.
    shelves: Vec<(String, PathBuf)>,
}

/// The object with some text replaced, wherever it stands.
fn replaced(object: &Object, from: &str, to: &str) -> Object {
    let text = object.to_string();
    Some(&text)
        .filter(|text| text.contains(from))
        .and_then(|text| serde_json::from_str(&text.replace(from, to)).ok())
        .unwrap_or(object.clone())
}

impl Side {
    fn without_commit(&self, object: &Object) -> Object {
        self.commit.as_ref().map_or(object.clone(), |commit| replaced(object, commit, REVISION))
    }

    fn with_commit(&self, object: &Object) -> Object {
        self.commit.as_ref().map_or(object.clone(), |commit| replaced(object, REVISION, commit))
    }
}

/// All of an Application that bears on its render.
fn inputs(node: &Node) -> Value {
    let app = App(&node.definition);
    json!([app.sources(), app.dry_source(), app.destination_namespace()])
}

impl<'a> Surveyor<'a> {
    pub async fn new(toolchain: &'a Toolchain, scenario: &Scenario) -> Result<Self> {
        let mut scenario = Scenario { previous: None, ..scenario.clone() };
        // With fewer rights, the controller would stop before it renders.
        scenario.mode.rights = Mode::resolve("clean", &Options::default())?.rights;
        let scratch = RunFolder::new()?;
        let helm = Helm::for_scenario(toolchain, &scenario).await?;
        let subject = Arc::new(Repository::create(scratch.join("subject.git")).await?);
        let (fetched, fetches) = tokio::sync::mpsc::unbounded_channel();
        let sources = Sources::new(scratch.join("sources"), subject, helm, scenario.mode.disconnected, fetched)?;
        Ok(Self { toolchain, scenario, sources, fetches, unreachable: BTreeSet::new(), bench: None, scratch })
    }

    /// Knows the secrets that the options show by themselves.
    pub fn redactor(&self) -> Redactor {
        conceal::redactor(&self.scenario.options, &[])
    }

    /// The tree of the subject as it is on disk.
    pub async fn survey(&mut self) -> Result<Survey> {
        let side = self.serve(&self.scenario.clone()).await?;
        self.walk_until_settled(&side, &Survey::default(), &|_| false).await
    }

    /// The tree at the merge base, and that of the working tree.
    pub async fn compare(&mut self, change: &Change) -> Result<(Survey, Survey)> {
        change.check_covers(&self.scenario)?;
        let after = self.survey().await?;
        if change.files.is_empty() {
            return Ok((after.clone(), after));
        }
        let checkout = git::export(&change.root, &change.base, &self.scratch.join("before"))?;
        let Some(scenario) = change.before(&self.scenario, &checkout)? else { return Ok((Survey::default(), after)) };
        let side = self.serve(&scenario).await?;
        // Rendering these again would only take time, and make random values look like changes.
        let is_untouched =
            |node: &Node| node.reads.is_complete && node.reads.paths.iter().all(|path| change.file_in(path).is_none());
        // Such a plugin takes sources that do not name it, and can read any file.
        let has_discovery =
            Plugin::read_all(&self.scenario.options.subject.plugins)?.iter().any(|one| one.config.has("/spec/discover"));
        let is_untouched = |node: &Node| !has_discovery && is_untouched(node);
        let mut before = self.walk_until_settled(&side, &after, &is_untouched).await?;
        let is_same = |node: &Node| Survey::differing(node, &after).is_empty();
        if !before.nodes.iter().all(is_same) {
            let again = self.walk_until_settled(&side, &before, &is_same).await?;
            before.unstable = before.nodes.iter().flat_map(|node| Survey::differing(node, &again)).collect();
        }
        Ok((before, after))
    }

    async fn serve(&self, scenario: &Scenario) -> Result<Side> {
        let options = &scenario.options;
        let mut shelves: Vec<_> = options.cluster.mirror_charts.iter().map(|path| (location(CHARTS_URL), path.clone())).collect();
        for alias in &options.subject.repo_aliases {
            let (url, path) = parse_alias(alias)?;
            // The earlier side keeps the names that the clone gave the later one.
            match self.sources.remote(url) {
                Some(_) => self.sources.move_alias(url, &path).await?,
                None => self.sources.alias(url, &path).await?,
            }
            shelves.push((location(url), path));
        }
        self.sources.serve_charts(CHARTS_URL, options.cluster.mirror_charts.clone());
        self.sources
            .mirror(&options.cluster.mirror_list.as_deref().map(MirrorList::read).transpose()?.unwrap_or_default())
            .await?;
        let folder = self.scratch.join(&digest::token());
        let mut recorder = Recorder::open(scenario, Provider::Local, None, &folder);
        let Some(stage) = Stage::new(scenario, self.sources.clone(), &folder, None, &mut recorder).await? else {
            let outcome = recorder.judge.outcome_if_ended();
            let words: Vec<_> = outcome.findings.into_iter().map(|finding| finding.message).chain(outcome.reasons).collect();
            let definition = crate::argocd::root_application(scenario, "default", Value::Null);
            let root = Node { failure: Some(words.join("\n")), ..Node::new(definition.into()) };
            return Ok(Side { root, given: Vec::new(), commit: None, shelves });
        };
        let published = stage.publish(&stage.candidate).await?;
        let commit = Some(stage.placeholders().revision).filter(|revision| is_commit(revision));
        let mut side = Side { root: Node::new(published.application), given: Vec::new(), commit, shelves };
        side.root.definition = side.without_commit(&side.root.definition);
        let written = matches!(scenario.subject, Subject::Application(_)).then(|| side.root.definition.clone());
        side.given = written.into_iter().chain(published.projects.into_iter().map(|(_, project)| project)).collect();
        Ok(side)
    }

    /// Charts can ask for the kinds that the tree defines, and sets for the clusters that it declares. Argo CD gives
    /// no sign when it has noticed either, so the walk is repeated on a cluster that starts with them.
    async fn walk_until_settled(&mut self, side: &Side, known: &Survey, is_valid: &dyn Fn(&Node) -> bool) -> Result<Survey> {
        if side.root.failure.is_some() {
            return Ok(Survey { nodes: vec![side.root.clone()], ..Survey::default() });
        }
        let mut bench = match self.bench.take() {
            Some(bench) => bench,
            None => Bench::start(self, Setting::of(&self.scenario, &Survey::default())).await?,
        };
        let mut survey = self.walk(&mut bench, side, known, is_valid).await?;
        for _ in 0..RESTARTS {
            let mut setting = Setting::of(&self.scenario, &survey);
            let has_other_kinds = setting.definitions != bench.setting.definitions;
            let is_stale = |node: &Node| has_other_kinds && node.reads.asks_for_apis;
            let has_other_clusters = setting.clusters != bench.setting.clusters;
            if !survey.nodes.iter().any(|node| is_stale(node) || has_other_clusters && node.has_generator("clusters")) {
                break;
            }
            bench.sift(&mut setting).await?;
            drop(bench);
            bench = Bench::start(self, setting).await?;
            survey = self.walk(&mut bench, side, &survey, &|node| !is_stale(node)).await?;
        }
        self.bench = Some(bench);
        while let Ok(Fetch { host, path, outcome, .. }) = self.fetches.try_recv() {
            if !matches!(outcome, FetchOutcome::Answered(..400)) {
                self.unreachable.insert((host, path));
            }
        }
        let is_read = |alias: &&String| parse_alias(alias).is_ok_and(|(url, _)| self.sources.was_read(url));
        let read_aliases = self.scenario.options.subject.repo_aliases.iter().filter(is_read).cloned().collect();
        Ok(Survey { unreachable: self.unreachable.clone(), read_aliases, ..survey })
    }

    /// A node of `known` is taken over if it has the same inputs and `is_valid`.
    async fn walk(&self, bench: &mut Bench, side: &Side, known: &Survey, is_valid: &dyn Fn(&Node) -> bool) -> Result<Survey> {
        let mut survey = Survey { given: side.given.clone(), ..Survey::default() };
        let (mut pending, mut seen) = (vec![side.root.clone()], HashSet::from([side.root.key()]));
        while !pending.is_empty() {
            // Copies keep their names, since a render depends on them, so namesakes take turns.
            let mut names = HashSet::new();
            let (level, later): (Vec<_>, _) = pending.into_iter().partition(|node| names.insert(node.name().to_owned()));
            pending = later;
            let sets = level.iter().filter(|node| node.is_set()).map(|node| node.definition.clone()).collect();
            let Bench { cluster, argocd, argo, .. } = bench;
            let argo = &*argo;
            let visit = async |node: Node| match known.find(&node.key()) {
                _ if node.is_set() => sets::generate(self, argo, side, node).await,
                Some(same) if inputs(same) == inputs(&node) && is_valid(same) => {
                    let objects = place(same.objects.clone(), App(&node.definition).destination_namespace(), &argo.api);
                    Ok(Node { objects, definition: node.definition, parent: node.parent, ..same.clone() })
                }
                _ => render::render(self, argo, side, node).await,
            };
            let visits = futures::stream::iter(level).map(visit).buffered(AT_ONCE).try_collect::<Vec<_>>();
            let visited = tokio::select! {
                visited = visits => visited?,
                error = bench::supervise(cluster.as_mut(), self.spec(argocd), sets) => return Err(error),
            };
            for mut node in visited {
                for child in node.objects.iter().filter(|object| is_node(object)) {
                    let child = Node { parent: Some(survey.nodes.len()), ..Node::new(child.clone()) };
                    let rival = survey.find(&child.key()).or(pending.iter().find(|other| other.key() == child.key()));
                    if seen.insert(child.key()) {
                        pending.push(child);
                    } else if rival.is_some_and(|rival| rival.parent.is_some() && inputs(rival) != inputs(&child)) {
                        node.failure = Some(format!("it renders {}, which is also defined with other sources", child.key()));
                    }
                }
                survey.nodes.push(node);
            }
            if seen.len() > limits::APPLICATIONS {
                return Err(Error::input(format!(
                    "the subject has more than the limit of {} Applications",
                    limits::APPLICATIONS
                )));
            }
        }
        Ok(survey)
    }
}
