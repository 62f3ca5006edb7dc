//! Serves Git repositories, charts and values to Argo CD, as one proxy with its own authority.
//! Application specs are never rewritten; the proxy answers for their URLs instead.

mod charts;
mod credentials;
pub mod helm;
mod mirror;
mod prepared;
mod proxy;
mod repository;
mod routes;

use std::{collections::BTreeMap, collections::BTreeSet, path::Path, path::PathBuf, sync::Arc, sync::Mutex};

use tokio::sync::mpsc::UnboundedSender;

pub use prepared::Prepared;
pub use proxy::Listener;
pub use repository::Repository;

use crate::error::{AtPath, Attempt, Result};
use crate::model::{Fetch, FetchOutcome, REPO_URL, location};
use crate::workspace::{Tree, git, read_chart};
use crate::{digest, pki::Authority};
use charts::ChartRepository;
use helm::Helm;

const OWN_DOMAIN: &str = ".syncproof.test";

#[derive(Default)]
struct Served {
    /// Both maps are by [`location`].
    repositories: BTreeMap<String, Arc<Repository>>,
    charts: BTreeMap<String, Arc<ChartRepository>>,
    values: BTreeMap<String, String>,
    /// The locations that have been asked for.
    read: BTreeSet<String>,
    has_forwarded: bool,
}

pub struct Sources {
    folder: PathBuf,
    pub helm: Helm,
    authority: Authority,
    token: String,
    disconnected: bool,
    served: Mutex<Served>,
    subject: Arc<Repository>,
    upstream: reqwest::Client,
    credentials: credentials::Credentials,
    fetches: UnboundedSender<Fetch>,
}

impl Sources {
    pub fn new(
        folder: PathBuf,
        subject: Arc<Repository>,
        helm: Helm,
        disconnected: bool,
        fetches: UnboundedSender<Fetch>,
    ) -> Result<Arc<Self>> {
        std::fs::create_dir_all(&folder).at(&folder)?;
        let client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(std::time::Duration::from_secs(10));
        let served = Served { repositories: [(location(REPO_URL), subject.clone())].into(), ..Served::default() };
        Ok(Arc::new(Self {
            folder,
            helm,
            authority: Authority::new()?,
            token: digest::token(),
            disconnected,
            served: Mutex::new(served),
            subject,
            upstream: client.build().attempt("make an HTTP client")?,
            credentials: credentials::Credentials::of_user(),
            fetches,
        }))
    }

    fn served(&self) -> std::sync::MutexGuard<'_, Served> {
        self.served.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn scratch(&self) -> PathBuf {
        self.folder.join(digest::token())
    }

    pub fn authority_pem(&self) -> String {
        self.authority.pem()
    }

    pub fn proxy_url(&self, address: &str) -> String {
        format!("http://syncproof:{}@{address}", self.token)
    }

    /// Commits the subject's tree as it is on disk. Returns the commit and the subject's path in it.
    pub async fn commit_subject(&self, tree: &Tree) -> Result<(String, String)> {
        for remote in git::remotes(&tree.root) {
            self.served().repositories.entry(location(&remote)).or_insert_with(|| self.subject.clone());
        }
        Ok((self.subject.commit(tree).await?, tree.subject.clone()))
    }

    /// Answers for `url` with a folder, both as a Git repository and as a repository of the charts in it.
    pub async fn alias(&self, url: &str, path: &Path) -> Result<()> {
        self.serve_charts(url, vec![path.into()]);
        if path.is_dir() {
            let repository = Repository::create(self.scratch()).await?;
            repository.commit(&Tree::whole(path)?).await?;
            self.served().repositories.insert(location(url), Arc::new(repository));
        }
        Ok(())
    }

    /// Replaces the charts that are served at `url`.
    pub fn serve_charts(&self, url: &str, charts: Vec<PathBuf>) {
        self.served().charts.insert(location(url), Arc::new(ChartRepository::new(self.scratch(), charts)));
    }

    /// Values travel by URL, so that Helm reads them as written and no Application holds them.
    pub fn serve_values(&self, text: String) -> String {
        let path = format!("/{}.yaml", digest::short(&text));
        self.served().values.insert(path.clone(), text);
        format!("http://values{OWN_DOMAIN}{path}")
    }

    /// Makes a served working tree answer to whatever branch an Application names. True if that was new.
    pub async fn answer_to(&self, url: &str, revision: &str) -> Result<bool> {
        let repository = self.served().repositories.get(&location(url)).cloned();
        match repository {
            Some(repository) => repository.answer_to(revision).await,
            None => Ok(false),
        }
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
        let served = self.served();
        served
            .repositories
            .iter()
            .filter(|(_, found)| Arc::ptr_eq(found, &self.subject))
            .map(|(place, _)| place.clone())
            .collect()
    }

    /// The local folder that is served as `url`.
    pub fn folder_of(&self, url: &str) -> Option<PathBuf> {
        self.served().repositories.get(&location(url))?.origin()
    }
}
