//! What a clone knows of the branches and tags of its remote, and which of them its working tree stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::git::{self, answer};
use crate::model::{Json, Meaning, is_commit, location};

pub const HEADS: &str = "refs/heads/";
pub const TAGS: &str = "refs/tags/";
pub const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];
/// A tag stands for its commit. What is no commit has no tree.
const REF_FORMAT: &str =
    "--format=%(refname) %(if)%(*objectname)%(then)%(*objectname) %(*tree)%(else)%(objectname) %(tree)%(end) %(symref)";

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub commit: String,
    pub tree: String,
}

/// What is known of the working tree that Git does not record.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The names of `--working-tree-as`.
    pub named: Vec<String>,
    /// The branches that a CI job has checked out, or merges into.
    pub branches: Vec<String>,
    pub default_branch: Option<String>,
}

impl Hints {
    /// With what GitHub Actions and GitLab CI say, if `root` is in their workspace. They check out a commit, not a branch.
    pub fn of(root: &Path, named: &[String]) -> Self {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let is_in =
            |name| variable(name).and_then(|path| Path::new(&path).canonicalize().ok()).is_some_and(|ci| root.starts_with(ci));
        let mut hints = Self { named: named.to_vec(), ..Self::default() };
        if is_in("GITHUB_WORKSPACE") {
            let event = variable("GITHUB_EVENT_PATH").and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
            hints.default_branch = event.and_then(|event: Value| event.at("/repository/default_branch").as_str().map(Into::into));
            hints.branches = ["GITHUB_HEAD_REF", "GITHUB_BASE_REF"].into_iter().filter_map(variable).collect();
        } else if is_in("CI_PROJECT_DIR") {
            let names = ["CI_COMMIT_BRANCH", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"];
            hints.default_branch = variable("CI_DEFAULT_BRANCH");
            hints.branches = names.into_iter().filter_map(variable).collect();
        }
        hints
    }
}

pub struct Checkout {
    /// By full name, as the remote would list them. Those that the working tree stands for are left out.
    pub refs: BTreeMap<String, Target>,
    /// The full names that the working tree stands for.
    pub followers: BTreeSet<String>,
    /// Whether commits may lack their parents or their files.
    pub is_cut: bool,
    /// Those of the followers that are only the usual names of a default branch.
    guessed: BTreeSet<String>,
    /// Why the remote may have refs that the clone lacks.
    gap: Option<&'static str>,
    knows_its_default: bool,
}

/// Every ref that leads to a commit, and where the symbolic ones point.
fn list_refs(root: &Path) -> Option<(BTreeMap<String, Target>, BTreeMap<String, String>)> {
    let (mut targets, mut links) = (BTreeMap::new(), BTreeMap::new());
    for line in answer(root, &["for-each-ref", REF_FORMAT, HEADS, TAGS, "refs/remotes/"]).ok()?.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            [name, commit, tree, ""] if is_commit(tree) => {
                targets.insert(name.into(), Target { commit: commit.into(), tree: tree.into() });
            }
            [name, _, _, link] if !link.is_empty() => drop(links.insert(name.into(), link.into())),
            _ => {}
        }
    }
    Some((targets, links))
}

/// Git cannot hold a ref beside a folder of refs of the same name.
fn clashes(name: &str, taken: &BTreeSet<String>) -> bool {
    let below = format!("{name}/");
    taken.contains(name)
        || taken.range(below.clone()..).next().is_some_and(|other| other.starts_with(&below))
        || name.match_indices('/').any(|(end, _)| taken.contains(&name[..end]))
}

impl Checkout {
    /// The clone at `root`, as the repository at `url`. `None` unless `root` is the top of a repository with a commit.
    pub fn read(root: &Path, url: &str, hints: &Hints) -> Option<Self> {
        let facts = ["rev-parse", "--is-shallow-repository", "HEAD", "--symbolic-full-name", "HEAD"];
        let facts = root.join(".git").exists().then(|| answer(root, &facts).ok())??;
        let [shallow, head, checked_out] = facts.lines().collect::<Vec<_>>()[..] else { return None };
        let ((all, links), remote) = (list_refs(root).filter(|_| is_commit(head))?, Remote::of(root, url));
        let tracked = |name: &str| Some(format!("{HEADS}{}", name.strip_prefix(&remote.as_ref()?.prefix)?));
        let mut refs: BTreeMap<_, _> = all.iter().filter_map(|(name, target)| Some((tracked(name)?, target.clone()))).collect();
        let gap = match &remote {
            _ if shallow == "true" => Some("is shallow"),
            Some(remote) if !remote.fetches_all => Some("fetches only some branches or tags"),
            Some(_) if refs.is_empty() => Some("has fetched no branch of its remote"),
            _ => None,
        };
        for (name, local) in all.iter().filter(|(name, _)| name.starts_with(HEADS) || name.starts_with(TAGS)) {
            // A local branch is what would be pushed, unless it has merely fallen behind.
            let is_behind = |theirs: &Target| {
                theirs == local || answer(root, &["merge-base", "--is-ancestor", &local.commit, &theirs.commit]).is_ok()
            };
            if !refs.get(name).is_some_and(is_behind) {
                refs.insert(name.clone(), local.clone());
            }
        }
        let branch = |name: &str| format!("{HEADS}{}", name.trim_start_matches(HEADS));
        let stated = remote.as_ref().and_then(|remote| tracked(links.get(&format!("{}HEAD", remote.prefix))?));
        let mut defaults: Vec<_> = hints.default_branch.as_deref().map(branch).into_iter().chain(stated).collect();
        if defaults.is_empty() {
            defaults.extend(USUAL_DEFAULTS.map(branch).into_iter().filter(|name| refs.contains_key(name)));
        }
        let guessed: BTreeSet<_> =
            USUAL_DEFAULTS.map(branch).into_iter().filter(|_| defaults.is_empty() && gap.is_some()).collect();
        let is_here = |(name, target): &(&String, &Target)| match checked_out {
            "HEAD" => name.starts_with(HEADS) && target.commit == head,
            _ => *name == checked_out,
        };
        let knows_its_default = !defaults.is_empty() || remote.is_none();
        let named = hints.named.iter().flat_map(|name| [branch(name), format!("{TAGS}{name}")]);
        let wanted = named.chain(defaults).chain(hints.branches.iter().map(|name| branch(name)));
        let mut followers = BTreeSet::new();
        for name in wanted.chain(refs.iter().filter(is_here).map(|(name, _)| name.clone())).chain(guessed.clone()) {
            if !clashes(&name, &followers) {
                followers.insert(name);
            }
        }
        let mut taken = followers.clone();
        refs.retain(|name, _| !clashes(name, &taken) && taken.insert(name.clone()));
        let guessed = guessed.into_iter().filter(|name| !hints.named.iter().any(|named| branch(named) == *name)).collect();
        let is_cut = shallow == "true" || remote.is_some_and(|remote| remote.is_partial);
        Some(Self { refs, followers, is_cut, guessed, gap, knows_its_default })
    }

    /// The full names that a revision may stand for, in the order in which Argo CD meets them.
    pub fn candidates(revision: &str) -> Vec<String> {
        match revision.starts_with("refs/") {
            true => vec![revision.into()],
            false => [HEADS, TAGS].map(|kind| format!("{kind}{revision}")).into(),
        }
    }

    /// What a branch, a tag or a range of tags means here. One that a whole clone lacks is left for Argo CD to refuse.
    pub fn meaning(&self, revision: &str) -> Meaning {
        let candidates = Self::candidates(revision);
        let found = candidates.iter().find(|name| self.followers.contains(*name) || self.refs.contains_key(*name));
        let is_foreign = candidates.iter().all(|name| !name.starts_with(HEADS) && !name.starts_with(TAGS));
        match (found, self.gap) {
            (Some(name), _) if self.guessed.contains(name) => {
                Meaning::Assumed("the clone does not say which branch is the default".into())
            }
            (Some(name), _) if self.followers.contains(name) => Meaning::WorkingTree,
            (Some(name), _) if name.starts_with(HEADS) && !self.knows_its_default => Meaning::Unknown(
                "the clone does not say whether that is the default branch. Run `git remote set-head origin --auto`".into(),
            ),
            (None, _) if is_foreign => Meaning::Unknown("a clone holds only branches and tags. Name one of those".into()),
            (None, Some(gap)) => Meaning::Unknown(Self::cannot_tell(gap)),
            _ => Meaning::AsInGit,
        }
    }

    /// Why a commit that is not here in full may be at the remote.
    pub fn excuse(&self) -> Option<String> {
        self.gap.or(self.is_cut.then_some("is partial")).map(Self::cannot_tell)
    }

    fn cannot_tell(gap: &str) -> String {
        format!("the clone {gap}, so it cannot tell what that is. Use a full clone (in GitHub Actions, `fetch-depth: 0`)")
    }
}

/// The remote whose branches a URL has.
struct Remote {
    /// Of its remote-tracking branches.
    prefix: String,
    fetches_all: bool,
    is_partial: bool,
}

impl Remote {
    /// The one at `url`, or else `origin`.
    fn of(root: &Path, url: &str) -> Option<Self> {
        let listing = answer(root, &["config", "--get-regexp", r"^remote\."]).ok()?;
        let split = |line| {
            let (key, value) = str::split_once(line, ' ')?;
            let (name, setting) = key.strip_prefix("remote.")?.rsplit_once('.')?;
            Some((name, setting, value))
        };
        let settings: Vec<_> = listing.lines().filter_map(split).collect();
        let urls = || settings.iter().filter(|(_, setting, _)| *setting == "url");
        let (name, ..) =
            urls().find(|(.., own)| location(own) == location(url)).or_else(|| urls().find(|(name, ..)| *name == "origin"))?;
        let has = |wanted: &str, part: &str| {
            settings.iter().any(|(remote, setting, value)| remote == name && *setting == wanted && value.contains(part))
        };
        Some(Self {
            prefix: format!("refs/remotes/{name}/"),
            fetches_all: has("fetch", "refs/heads/*:") && !has("tagopt", "--no-tags"),
            is_partial: has("promisor", "true"),
        })
    }
}

/// The folder of the objects of the repository whose top is `root`.
pub fn objects_of(root: &Path) -> Option<PathBuf> {
    root.join(".git").exists().then(|| git::object_folder(root))?
}
