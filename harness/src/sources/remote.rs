//! What Argo CD finds at one URL: a working tree under the names that it stands for, and every other ref as it is in Git.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use tokio::sync::Mutex;

use super::repository::{Repository, Service, TIMELESS, TREE_BRANCH};
use crate::command::Run;
use crate::error::Result;
use crate::model::{Meaning, is_commit};
use crate::workspace::checkout::{self, Checkout, HEADS, TAGS, USUAL_DEFAULTS};

/// A ref that a request of Git's second protocol names, as opposed to a whole folder of refs.
static NAMED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"ref-prefix (refs/(?:heads|tags)/[^\s\x00]+)\n").expect("a valid pattern"));

pub struct Remote {
    repository: Repository,
    /// The folder that it stands for. A mirror has none.
    pub origin: Option<PathBuf>,
    /// Without one, the working tree answers to every name.
    checkout: Option<Checkout>,
    refs: Mutex<Refs>,
}

#[derive(Default)]
struct Refs {
    /// Those that are at the working tree's commit.
    followers: BTreeSet<String>,
    /// Branches of ours, for commits that are named by the start of their hash.
    pins: BTreeSet<String>,
    /// What a hydrator wrote for earlier commits. It would be synced in the moment before the hydrator runs here.
    withheld: BTreeMap<String, String>,
}

/// What a revision means, and whether a ref had to be made for it.
pub struct Resolution {
    pub meaning: Meaning,
    pub is_new: bool,
}

impl From<Meaning> for Resolution {
    fn from(meaning: Meaning) -> Self {
        Self { meaning, is_new: false }
    }
}

/// As Argo CD reads one: a whole hash, or at least seven digits of it.
fn may_be_commit(revision: &str) -> bool {
    revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Remote {
    pub fn mirror(repository: Repository) -> Self {
        Self { repository, origin: None, checkout: None, refs: Mutex::default() }
    }

    /// Has no working tree until [`Self::follow`] gives it one of the commits in `snapshots`.
    pub async fn of(folder: PathBuf, origin: &Path, checkout: Option<Checkout>, snapshots: &Repository) -> Result<Self> {
        let repository = Repository::create(folder).await?;
        repository.borrow([snapshots.objects()].into_iter().chain(checkout::objects_of(origin)))?;
        let mut refs = Refs::default();
        match &checkout {
            Some(checkout) => {
                refs.followers.clone_from(&checkout.followers);
                refs.withheld = copy_refs(&repository, checkout).await?;
            }
            None => refs.followers.extend(USUAL_DEFAULTS.map(|name| format!("{HEADS}{name}"))),
        }
        refs.followers.insert(TREE_BRANCH.into());
        Ok(Self { repository, origin: Some(origin.into()), checkout, refs: refs.into() })
    }

    /// Moves the names that the working tree stands for.
    pub async fn follow(&self, commit: &str) -> Result<()> {
        self.repository.point(&self.refs.lock().await.followers, commit).await
    }

    pub async fn answer_to(&self, revision: &str) -> Result<Resolution> {
        let (mut refs, candidates) = (self.refs.lock().await, Checkout::candidates(revision));
        if self.origin.is_none() {
            return Ok(Meaning::AsInGit.into());
        } else if ["", "HEAD"].contains(&revision) {
            return Ok(Meaning::WorkingTree.into());
        } else if is_commit(revision) {
            return Ok(self.meaning_of_commit(revision).await.into());
        }
        let Some(checkout) = &self.checkout else { return Ok(self.answer_to_any(&mut refs, &candidates[0]).await) };
        let mut resolution = Resolution::from(checkout.meaning(revision));
        if let Some((name, commit)) = refs.withheld.remove_entry(&candidates[0])
            && self.repository.resolve(&name).await.is_none()
        {
            self.repository.point([name], &commit).await?;
            resolution.is_new = true;
        }
        let listed = candidates.iter().find(|name| checkout.refs.contains_key(*name) || refs.followers.contains(*name));
        match listed {
            Some(name) if checkout.is_cut && !self.repository.holds(name).await => {
                resolution.meaning = checkout.excuse().map_or(Meaning::AsInGit, Meaning::Unknown);
            }
            None if may_be_commit(revision) => {
                resolution.meaning = self.meaning_of_commit(revision).await;
                let pin = format!("{HEADS}syncproof-commit-{revision}");
                if let (Meaning::AsInGit, Some(commit)) = (&resolution.meaning, self.repository.resolve(revision).await) {
                    self.repository.point([&pin], &commit).await?;
                    resolution.is_new = refs.pins.insert(pin);
                }
            }
            _ => {}
        }
        Ok(resolution)
    }

    async fn meaning_of_commit(&self, commit: &str) -> Meaning {
        let excuse = match (&self.checkout, self.origin.as_deref().and_then(checkout::objects_of)) {
            _ if self.repository.holds(commit).await => None,
            (Some(checkout), _) => checkout.excuse(),
            (None, None) => Some("the folder that is served for it is no Git repository. Serve a clone".into()),
            (None, Some(_)) => {
                self.repository.resolve(commit).await.map(|_| "the clone holds only a part of it. Use a full clone".into())
            }
        };
        excuse.map_or(Meaning::AsInGit, Meaning::Unknown)
    }

    async fn answer_to_any(&self, refs: &mut Refs, name: &str) -> Resolution {
        let is_new = !refs.followers.contains(name);
        // Git refuses a name such as a range of versions.
        if is_new && self.repository.point([name], TREE_BRANCH).await.is_err() {
            return Meaning::Unknown("what is served for it has no tags. Serve a clone that has them".into()).into();
        }
        refs.followers.insert(name.into());
        let is_usual = USUAL_DEFAULTS.contains(&name.trim_start_matches(HEADS));
        let assumed = || Meaning::Assumed("what is served for it has no branches of its own".into());
        Resolution { meaning: if is_usual { Meaning::WorkingTree } else { assumed() }, is_new }
    }

    /// Moves a branch to where another is, as merging a pull request would. False if there was nothing to move.
    pub async fn promote(&self, from: &str, to: &str) -> Result<bool> {
        let (from, to) = (format!("{HEADS}{from}"), format!("{HEADS}{to}"));
        let Some(commit) = self.repository.resolve(&from).await else { return Ok(false) };
        if self.refs.lock().await.followers.contains(&to) || self.repository.resolve(&to).await.as_ref() == Some(&commit) {
            return Ok(false);
        }
        self.repository.point([to], &commit).await.map(|()| true)
    }

    /// Drops the notes in which the commit server remembers which commits it has hydrated.
    pub async fn forget_hydrations(&self) -> Result<()> {
        let listing = ["for-each-ref", "--format=delete %(refname)", "refs/notes/"];
        let orders = self.repository.git().args(listing).bytes(&[]).await?;
        self.repository.git().args(["update-ref", "--stdin"]).bytes(&orders).await.map(drop)
    }

    /// One request of a fetch or a push: `None` lists the refs.
    pub async fn serve(&self, service: Service, protocol: &str, request: Option<&[u8]>) -> Result<std::fs::File> {
        let refs = self.refs.lock().await;
        let hidden: Vec<String> = match service {
            // Nobody may push over the tree under test.
            Service::Push => refs.followers.iter().cloned().collect(),
            // The repo-server resolves a name in the first protocol, and then fetches every ref in the second. That would
            // copy the whole history. It goes on to ask for a commit that it still lacks, so the others can stay unlisted.
            Service::Fetch if self.checkout.is_some() && protocol.contains("version=2") => {
                let named =
                    NAMED.captures_iter(request.unwrap_or_default()).map(|found| String::from_utf8_lossy(&found[1]).into());
                let shown = refs.followers.iter().chain(&refs.pins).cloned().chain(named);
                [HEADS.into(), TAGS.into()].into_iter().chain(shown.map(|name| format!("!{name}"))).collect()
            }
            Service::Fetch => Vec::new(),
        };
        drop(refs);
        self.repository.serve(service, protocol, &hidden, request).await
    }

    pub async fn list_refs(&self, service: Service, protocol: &str) -> Result<Vec<u8>> {
        let (mut listing, mut bytes) = (self.serve(service, protocol, None).await?, Vec::new());
        crate::error::Attempt::attempt(std::io::Read::read_to_end(&mut listing, &mut bytes), "list refs").map(|_| bytes)
    }
}

/// Returns the branches that a hydrator wrote, which it leaves out.
async fn copy_refs(repository: &Repository, checkout: &Checkout) -> Result<BTreeMap<String, String>> {
    let branches: Vec<_> = checkout.refs.iter().filter(|(name, _)| name.starts_with(HEADS)).collect();
    let questions: String = branches.iter().map(|(_, target)| format!("{}:hydrator.metadata\n", target.tree)).collect();
    let answers = repository.git().args(["cat-file", "--batch-check"]).bytes(questions.as_bytes()).await?;
    let hydrated = branches.iter().zip(answers.split(|byte| *byte == b'\n')).filter(|(_, answer)| !answer.ends_with(b" missing"));
    let withheld: BTreeMap<_, _> = hydrated.map(|((name, target), _)| ((*name).clone(), target.commit.clone())).collect();
    let listed = || checkout.refs.iter().filter(|(name, _)| !withheld.contains_key(*name));
    repository.list(listed().map(|(name, target)| (name, &target.commit)))?;
    if checkout.is_cut {
        // Git will not fetch a commit whose parents are missing, so the same files get a commit that has none.
        let stream: String =
            listed().map(|(name, target)| format!("commit {name}\n{TIMELESS}M 040000 {} \"\"\n\n", target.tree)).collect();
        // A partial clone may lack even the trees. Whoever asks for such a ref is told so.
        let _ = repository.import(stream.as_bytes()).await;
    }
    Ok(withheld)
}
