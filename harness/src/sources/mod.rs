//! Serves Git repositories, charts and values to Argo CD, as one proxy with its own authority.
//! Application specs are never rewritten; the proxy answers for their URLs instead.

mod charts;
mod clusters;
mod dependencies;
pub mod helm;
mod mirror;
mod prepared;
mod proxy;
mod remote;
mod repository;
mod routes;
mod ssh;
#[cfg(test)]
mod tests;
mod upstream;

use std::{collections::BTreeMap, collections::BTreeSet, path::Path, path::PathBuf, sync::Arc, sync::Mutex};

use tokio::sync::mpsc::UnboundedSender;

pub use prepared::Prepared;
pub use proxy::Listener;
pub use remote::Remote;
pub use repository::Repository;
pub use upstream::ImageOrigin;

use crate::error::{AtPath, Result};
use crate::model::{Fetch, FetchOutcome, REPO_URL, location, ssh_port};
use crate::workspace::checkout::{Checkout, Hints};
use crate::workspace::{Tree, git, read_chart};
use crate::{digest, outward::Environment, pki::Authority};
use charts::ChartRepository;
use helm::Helm;

pub const OWN_DOMAIN: &str = ".syncproof.test";

#[derive(Default)]
struct Served {
    /// This and `charts` are by [`location`].
    repositories: BTreeMap<String, Arc<Remote>>,
    /// The locations at which the subject's repository answers.
    of_subject: BTreeSet<String>,
    /// The top of the subject's tree that is served now.
    subject_root: Option<PathBuf>,
    ssh_ports: BTreeSet<u16>,
    charts: BTreeMap<String, Arc<ChartRepository>>,
    values: BTreeMap<String, String>,
    /// The locations that have been asked for.
    read: BTreeSet<String>,
    has_forwarded: bool,
    /// By host: why it could last not be reached, or did not take a login.
    troubles: BTreeMap<String, String>,
}

pub struct Sources {
    folder: PathBuf,
    pub helm: Helm,
    authority: Authority,
    host_key: ssh::HostKey,
    token: String,
    disconnected: bool,
    served: Mutex<Served>,
    clusters: clusters::Routes,
    /// Holds every working tree that has been served.
    snapshots: Arc<Repository>,
    upstream: upstream::Upstream,
    fetches: UnboundedSender<Fetch>,
}

impl Sources {
    pub fn new(
        folder: PathBuf,
        snapshots: Arc<Repository>,
        helm: Helm,
        disconnected: bool,
        fetches: UnboundedSender<Fetch>,
    ) -> Result<Arc<Self>> {
        std::fs::create_dir_all(&folder).at(&folder)?;
        Ok(Arc::new(Self {
            folder,
            helm,
            authority: Authority::new()?,
            host_key: ssh::HostKey::generate(),
            token: digest::token(),
            clusters: Default::default(),
            disconnected,
            served: Mutex::default(),
            snapshots,
            upstream: upstream::Upstream::new(Environment::of_user()),
            fetches,
        }))
    }

    fn served(&self) -> std::sync::MutexGuard<'_, Served> {
        self.served.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn scratch(&self) -> PathBuf {
        self.folder.join(digest::token())
    }

    /// The file to read for one of the user's: its mended copy, in the trial of a patch.
    pub fn mended(&self, path: &Path) -> PathBuf {
        self.snapshots.overlay.as_ref().map_or(path.into(), |overlay| overlay.stand_in(path))
    }

    /// For a cluster that starts before these are served.
    pub fn expect_urls(&self, urls: impl Iterator<Item = String>) {
        self.served().ssh_ports.extend(urls.filter_map(|url| ssh_port(&url)));
    }

    pub fn authority_pem(&self) -> String {
        self.authority.pem()
    }

    pub fn proxy_url(&self, address: &str) -> String {
        format!("http://syncproof:{}@{address}", self.token)
    }

    /// Commits the subject's tree as it is on disk. Returns the commit and the subject's path in it.
    /// `named` are further revisions that it stands for. The first tree to be served at a URL gives that its other refs.
    pub async fn commit_subject(&self, tree: &Tree, named: &[String]) -> Result<(String, String)> {
        let (commit, hints) = (self.snapshots.commit(tree).await?, Hints::of(&tree.root, named));
        let aliases = self.served().repositories.clone();
        let own_aliases =
            aliases.iter().filter(|(_, remote)| remote.origin.as_ref() == Some(&tree.root)).map(|(url, _)| url.clone());
        let remotes = [REPO_URL.into()].into_iter().chain(git::remotes(&tree.root));
        for url in remotes.filter(|url| !aliases.contains_key(&location(url))).chain(own_aliases) {
            self.served().ssh_ports.extend(ssh_port(&url));
            if self.served().of_subject.insert(location(&url)) {
                // Our own URL has no branches of its own that a name could be mistaken for.
                let checkout = (url != REPO_URL).then(|| Checkout::read(&tree.root, &url, &hints)).flatten();
                let remote = Remote::of(self.scratch(), &tree.root, checkout, &self.snapshots).await?;
                self.served().repositories.insert(location(&url), remote.into());
            }
        }
        self.served().subject_root = Some(tree.root.clone());
        for remote in self.subject_locations().iter().filter_map(|place| self.remote(place)) {
            remote.follow(&commit).await?;
        }
        Ok((commit, tree.subject.clone()))
    }

    /// Answers for `url` with a folder, both as a Git repository and as a repository of the charts in it.
    pub async fn alias(&self, url: &str, path: &Path) -> Result<()> {
        self.serve_charts(url, vec![path.into()]);
        self.served().ssh_ports.extend(ssh_port(url));
        if path.is_dir() {
            let tree = Tree::whole(path)?;
            let checkout = Checkout::read(&tree.root, url, &Hints::default());
            let remote = Remote::of(self.scratch(), &tree.root, checkout, &self.snapshots).await?;
            remote.follow(&self.snapshots.commit(&tree).await?).await?;
            self.served().repositories.insert(location(url), remote.into());
        }
        Ok(())
    }

    /// Serves another version of an aliased folder, under the names that the one before had.
    pub async fn move_alias(&self, url: &str, path: &Path) -> Result<()> {
        self.serve_charts(url, vec![path.into()]);
        match self.remote(url).filter(|_| path.is_dir() && !self.subject_locations().contains(&location(url))) {
            Some(remote) => remote.follow(&self.snapshots.commit(&Tree::whole(path)?).await?).await,
            None => Ok(()),
        }
    }

    /// Replaces the charts that are served at `url`.
    pub fn serve_charts(&self, url: &str, charts: Vec<PathBuf>) {
        self.served().charts.insert(location(url), Arc::new(ChartRepository::new(charts)));
    }

    /// Values travel by URL, so that Helm reads them as written and no Application holds them.
    pub fn serve_values(&self, text: String) -> String {
        let path = format!("/{}.yaml", digest::short(&text));
        self.served().values.insert(path.clone(), text);
        format!("http://values{OWN_DOMAIN}{path}")
    }

    /// The Git repository that is served at `url`.
    pub fn remote(&self, url: &str) -> Option<Arc<Remote>> {
        self.served().repositories.get(&location(url)).cloned()
    }

    /// The same, for a request of Argo CD's.
    fn read_remote(&self, url: &str) -> Option<Arc<Remote>> {
        self.remote(url).inspect(|_| self.served().read.extend([location(url)]))
    }

    /// The folder behind a served chart, in one of the given versions.
    pub fn chart_folder(&self, url: &str, chart: &str, versions: &[&str]) -> Option<PathBuf> {
        let is_it = |folder: &&PathBuf| {
            read_chart(folder).is_ok_and(|found| found.name == chart && versions.contains(&found.version.as_str()))
        };
        self.served().charts.get(&location(url))?.origins.iter().find(is_it).cloned()
    }

    pub fn was_read(&self, url: &str) -> bool {
        self.served().read.contains(&location(url))
    }

    /// Whether any request has gone to the outside world.
    pub fn has_forwarded(&self) -> bool {
        self.served().has_forwarded
    }

    /// The locations at which the subject's own repository answers.
    pub fn subject_locations(&self) -> Vec<String> {
        self.served().of_subject.iter().cloned().collect()
    }

    /// Every location at which a repository or charts answer.
    pub fn served_locations(&self) -> Vec<String> {
        let served = self.served();
        served.repositories.keys().chain(served.charts.keys()).cloned().collect()
    }

    /// The local folder that is served as `url`.
    pub fn folder_of(&self, url: &str) -> Option<PathBuf> {
        let (served, place) = (self.served(), location(url));
        if served.of_subject.contains(&place) {
            served.subject_root.clone()
        } else {
            served.repositories.get(&place)?.origin.clone()
        }
    }
}
