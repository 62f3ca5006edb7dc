//! Revisions, as Argo CD's `git` meets them through the proxy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::{Listener, Repository, Sources, helm::Helm};
use crate::command::{Run, command};
use crate::files;
use crate::model::{Meaning, NOT_SERVED, REPO_URL};
use crate::workspace::Tree;

const URL: &str = "http://git.example.invalid/team/gitops";

async fn git(folder: &Path, line: &str) -> String {
    let mut git = command("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "user.name=test", "-c", "user.email=test@syncproof.test", "-C"]);
    git.arg(folder).args(line.split(' ')).text().await.unwrap()
}

async fn commit(folder: &Path, state: &str) {
    files::write(&folder.join("state"), state).unwrap();
    git(folder, "add state").await;
    git(folder, "commit --quiet --message change").await;
}

struct Site {
    folder: tempfile::TempDir,
    clone: PathBuf,
}

struct Serving<'a> {
    site: &'a Site,
    sources: Arc<Sources>,
    proxy_url: String,
    _proxy: AbortOnDropHandle<()>,
}

impl Site {
    /// A clone, made with these flags, of a repository with the default branch `trunk`, the branch `stable` and the tag `v1.0.0`.
    async fn cloned(flags: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (origin, clone) = (top.join("origin"), top.join("clone"));
        git(&top, "init --quiet --initial-branch=trunk origin").await;
        commit(&origin, "first").await;
        commit(&origin, "tagged").await;
        git(&origin, "tag --annotate --message release v1.0.0").await;
        commit(&origin, "stable").await;
        git(&origin, "branch stable").await;
        commit(&origin, "trunk").await;
        git(&top, &format!("clone {flags} file://{} clone", origin.display())).await;
        git(&clone, &format!("remote set-url origin {URL}")).await;
        Self { folder, clone }
    }

    async fn serve(&self, named: &[String]) -> Serving<'_> {
        files::write(&self.clone.join("state"), "edited").unwrap();
        let scratch = self.folder.path().join(crate::digest::token());
        let snapshots = Arc::new(Repository::create(scratch.join("snapshots")).await.unwrap());
        let helm = Helm { program: "helm".into(), kubernetes: String::new(), api_versions: Vec::new() };
        let sources = Sources::new(scratch, snapshots, helm, true, tokio::sync::mpsc::unbounded_channel().0).unwrap();
        sources.commit_subject(&Tree::whole(&self.clone).unwrap(), named).await.unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy_url = sources.proxy_url(&listener.local_addr().unwrap().to_string());
        Serving { site: self, proxy_url, _proxy: sources.serve(Listener::Tcp(listener)), sources }
    }
}

impl Serving<'_> {
    async fn meaning(&self, revision: &str) -> Meaning {
        self.sources.remote(URL).unwrap().answer_to(revision).await.unwrap().meaning
    }

    /// Runs the lines in an empty repository, and returns what the last prints.
    async fn client(&self, lines: &[&str]) -> Result<String, String> {
        let folder = self.site.folder.path().join(crate::digest::token());
        git(self.site.folder.path(), &format!("init --quiet {}", folder.display())).await;
        let mut printed = String::new();
        for line in lines {
            let mut git = command("git");
            git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("http_proxy", &self.proxy_url);
            printed = git.current_dir(&folder).args(line.split(' ')).text().await.map_err(|error| error.to_string())?;
        }
        Ok(printed)
    }

    async fn state_at(&self, revision: &str) -> Option<String> {
        self.meaning(revision).await;
        self.client(&[&format!("fetch {URL} {revision}"), "show FETCH_HEAD:state"]).await.ok()
    }

    async fn is_unknown(&self, revision: &str, why: &str) -> bool {
        matches!(self.meaning(revision).await, Meaning::Unknown(words) if words.contains(why))
    }
}

#[tokio::test]
async fn the_working_tree_answers_for_head_and_two_branches_and_git_for_the_rest() {
    let site = Site::cloned("--quiet").await;
    git(&site.clone, "switch --quiet --create feature").await;
    let (served, old) = (site.serve(&[]).await, git(&site.clone, "rev-parse v1.0.0~1").await);
    for name in ["HEAD", "trunk", "refs/heads/trunk", "feature"] {
        assert_eq!((served.meaning(name).await, served.state_at(name).await), (Meaning::WorkingTree, Some("edited".into())));
    }
    for (name, state) in [("stable", Some("stable")), ("v1.0.0", Some("tagged")), (&old, Some("first")), ("main", None)] {
        assert_eq!((served.meaning(name).await, served.state_at(name).await.as_deref()), (Meaning::AsInGit, state), "{name}");
    }
    assert!(served.is_unknown("refs/pull/1/head", "only branches and tags").await);
}

#[tokio::test]
async fn a_fetch_of_everything_gets_no_history_but_a_commit_that_is_named_by_its_start() {
    let site = Site::cloned("--quiet").await;
    let (served, short) = (site.serve(&[]).await, git(&site.clone, "rev-parse --short=8 v1.0.0~1").await);
    let lines = [&format!("remote add origin {URL}"), "fetch origin --tags", &format!("show {short}:state")];
    assert!(served.client(&lines).await.is_err());
    assert_eq!(served.meaning(&short).await, Meaning::AsInGit);
    assert_eq!(served.client(&lines).await.unwrap(), "first");
    assert!(served.client(&[&format!("-c protocol.version=0 ls-remote {URL}")]).await.unwrap().contains("refs/tags/v1.0.0"));
}

#[tokio::test]
async fn a_local_branch_wins_unless_it_is_behind() {
    let site = Site::cloned("--quiet").await;
    git(&site.clone, "branch stable v1.0.0").await;
    assert_eq!(site.serve(&[]).await.state_at("stable").await.unwrap(), "stable");
    git(&site.clone, "switch --quiet --force stable").await;
    commit(&site.clone, "unpushed").await;
    git(&site.clone, "switch --quiet trunk").await;
    assert_eq!(site.serve(&[]).await.state_at("stable").await.unwrap(), "unpushed");
}

#[tokio::test]
async fn a_clone_that_lacks_refs_serves_what_it_has_and_cannot_tell_the_rest() {
    let shallow = Site::cloned("--depth=1 --no-single-branch").await;
    let served = shallow.serve(&[]).await;
    assert_eq!(served.state_at("stable").await.unwrap(), "stable");
    assert!(served.is_unknown("v2.0.0", "shallow").await && served.is_unknown("1.*", "shallow").await);
    assert!(served.is_unknown(&"a".repeat(40), "shallow").await);
    let narrow = Site::cloned("--single-branch").await;
    assert!(narrow.serve(&[]).await.is_unknown("stable", "only some branches").await);
    assert_eq!(narrow.serve(&["stable".into()]).await.state_at("stable").await.unwrap(), "edited");
}

#[tokio::test]
async fn a_detached_head_stands_for_its_branches_and_no_other_is_taken_to_be_not_the_default() {
    let site = Site::cloned("--quiet").await;
    git(&site.clone, "remote set-head origin --delete").await;
    git(&site.clone, "switch --quiet --detach origin/stable").await;
    let served = site.serve(&[]).await;
    assert_eq!(served.meaning("stable").await, Meaning::WorkingTree);
    assert!(served.is_unknown("trunk", "the default branch").await);
    let shallow = Site::cloned("--depth=1 --branch=v1.0.0").await;
    assert!(matches!(shallow.serve(&[]).await.meaning("main").await, Meaning::Assumed(_)));
}

#[tokio::test]
async fn our_own_url_and_a_plain_folder_answer_to_any_name() {
    let site = Site::cloned("--quiet").await;
    let served = site.serve(&[]).await;
    served.sources.remote(REPO_URL).unwrap().answer_to("stable").await.unwrap();
    assert_eq!(served.client(&[&format!("fetch {REPO_URL} stable"), "show FETCH_HEAD:state"]).await.unwrap(), "edited");
    files::write(&site.clone.join("inner/state"), "inner").unwrap();
    served.sources.alias(URL, &site.clone.join("inner")).await.unwrap();
    assert_eq!(served.state_at("anything").await.unwrap(), "inner");
    assert!(served.is_unknown("1.*", "no tags").await);
}

#[tokio::test]
async fn a_push_reaches_neither_the_tree_under_test_nor_the_users_clone_nor_the_outside() {
    let site = Site::cloned("--quiet").await;
    let served = site.serve(&[]).await;
    let push = async |to: String| served.client(&[&format!("fetch {URL} stable"), &format!("push --force {to}")]).await;
    push(format!("{URL} FETCH_HEAD:refs/heads/hydrated")).await.unwrap();
    assert_eq!(served.state_at("hydrated").await.unwrap(), "stable");
    assert!(!git(&site.clone, "for-each-ref").await.contains("hydrated"));
    assert!(push(format!("{URL} FETCH_HEAD:refs/heads/trunk")).await.unwrap_err().contains("hidden ref"));
    assert!(push(format!("{URL}-other FETCH_HEAD:refs/heads/a")).await.unwrap_err().contains(NOT_SERVED));
}

#[tokio::test]
async fn a_hydrated_branch_is_withheld_until_a_plain_source_names_it() {
    let site = Site::cloned("--quiet").await;
    git(&site.clone, "switch --quiet --create live").await;
    files::write(&site.clone.join("hydrator.metadata"), "{}").unwrap();
    git(&site.clone, "add .").await;
    commit(&site.clone, "hydrated").await;
    git(&site.clone, "switch --quiet trunk").await;
    let served = site.serve(&[]).await;
    assert!(served.client(&[&format!("fetch {URL} live")]).await.is_err());
    assert_eq!(served.state_at("live").await.unwrap(), "hydrated");
}
