//! Children that are synced by hand, pinned, or beyond judging.

use super::*;
use crate::model::{Fetch, FetchOutcome, Meaning};

const URL: &str = "https://git.example.invalid/gitops";

fn key(name: &str) -> Key {
    Key::new(ARGO, "Application", "argocd", name)
}

/// Without automated sync, and compared with the branch `stable`.
fn child(name: &str, changes: Value) -> Object {
    let source = json!({"repoURL": URL, "targetRevision": "stable"});
    let status = json!({"sync": {"status": "OutOfSync", "revision": "old", "comparedTo": {"source": source}}});
    let mut body = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name, "namespace": "argocd"},
        "spec": {"source": source}, "status": status,
    });
    json_patch::merge(&mut body, &changes);
    body.into()
}

fn unrendered(name: &str, words: &str) -> Object {
    let condition = json!({"type": "ComparisonError", "message": format!("Failed to load target state: {words}")});
    child(name, json!({"status": {"conditions": [condition]}}))
}

fn story(meaning: Meaning) -> Story {
    let (mut story, location) = (Story::new(json!({})), crate::model::location(URL));
    story.tell(Entry::Served { locations: vec![location.clone()], commit: "new".into() });
    story.tell(Entry::Revision { location, name: "stable".into(), meaning }).converge();
    story
}

#[test]
fn a_child_is_synced_by_hand_only_once_it_has_seen_the_revision_that_it_names() {
    let left = |meaning| story(meaning).see(child("a", json!({}))).judge.left_to_owners("").count();
    assert_eq!([Meaning::AsInGit, Meaning::WorkingTree, Meaning::Unknown("why".into())].map(left), [1, 0, 0]);
}

#[test]
fn a_later_wave_waits_for_an_earlier_one_until_that_stands_still() {
    let in_wave = |name, wave| child(name, json!({"metadata": {"annotations": {"argocd.argoproj.io/sync-wave": wave}}}));
    let (mut story, children) = (story(Meaning::AsInGit), [in_wave("late", "1"), in_wave("early", "0")]);
    story.converge_with(&children).see(children[0].clone()).see(children[1].clone());
    assert_eq!(story.judge.next_to_sync("", &[key("late"), key("early")], false), [key("early")]);
    assert_eq!(story.judge.next_to_sync("", &[key("late")], false), []);
    assert_eq!(story.judge.next_to_sync("", &[key("late")], true), [key("late")]);
}

#[test]
fn a_missing_branch_is_a_fault_only_where_the_clone_can_tell() {
    let result = |meaning| story(meaning).see(unrendered("a", "unable to resolve 'stable' to a commit SHA")).result();
    assert_eq!(result(Meaning::AsInGit), (Verdict::Fail, vec![Code::RenderError]));
    assert_eq!(result(Meaning::Unknown("the clone is shallow".into())), (Verdict::Inconclusive, vec![]));
}

#[test]
fn a_child_that_is_set_aside_lets_the_step_end_and_never_pass() {
    let mut story = story(Meaning::AsInGit);
    story.see(unrendered("a", r#"could not find cmp-server plugin with name "p""#));
    for entry in story.judge.unjudgeable_children() {
        story.tell(entry);
    }
    assert_eq!(story.tell(Entry::Refreshed).progress(), Progress::Done);
    let outcome = story.end();
    assert_eq!((outcome.verdict, outcome.converged), (Verdict::Inconclusive, false));
    assert!(outcome.reasons[0].contains("--plugin"), "{:?}", outcome.reasons);
}

#[test]
fn a_source_out_of_reach_is_our_error_but_hides_no_fault_on_the_same_host() {
    let result = |others: &[Object]| {
        let (mut story, outcome) = (story(Meaning::AsInGit), FetchOutcome::Failed("cannot reach it".into()));
        story.tell(Entry::Fetch(Fetch { host: "git.example.invalid".into(), path: "/b".into(), agent: "git".into(), outcome }));
        story.see(unrendered("b", "https://git.example.invalid/b answered 502"));
        others.iter().fold(&mut story, |story, other| story.see(other.clone())).result()
    };
    assert_eq!(result(&[]), (Verdict::Error, vec![]));
    assert_eq!(result(&[unrendered("a", "a: app path does not exist")]), (Verdict::Fail, vec![Code::RenderError]));
}

/// The outcome when a child's chart on `charts.example` fails with these words, after these requests.
fn after_fetching(words: &str, fetches: &[(&str, FetchOutcome)]) -> Outcome {
    let mut story = story(Meaning::AsInGit);
    for (host, outcome) in fetches.iter().cloned() {
        story.tell(Entry::Fetch(Fetch { host: host.into(), path: "/a".into(), agent: "Helm".into(), outcome }));
    }
    story.see(unrendered("a", &format!("failed to fetch https://charts.example/a : {words}"))).end()
}

#[test]
fn a_source_that_was_not_had_is_not_the_charts_fault_whatever_its_host_answered_last() {
    use FetchOutcome::{Answered, Denied, Failed};
    let (host, lost) = ("charts.example", || Failed("cannot reach it: not trusted".into()));
    for fetches in [[(host, lost()), (host, Answered(200))], [(host, Answered(302)), ("blobs.example", lost())]] {
        assert_eq!(after_fetching("502 Bad Gateway", &fetches).verdict, Verdict::Error);
    }
    let denied = [(host, Denied("the helper failed".into())), (host, Answered(401)), (host, Answered(200))];
    let outcome = after_fetching("401 Unauthorized", &denied);
    assert!(
        outcome.verdict == Verdict::Inconclusive && outcome.reasons[0].contains("the helper failed"),
        "{:?}",
        outcome.reasons
    );
    // It was public after all, and its template is at fault.
    assert_eq!(after_fetching("template: a/templates/all.yaml:401:3: no such key", &denied).verdict, Verdict::Fail);
}

#[test]
fn a_generator_whose_repository_wants_a_login_is_not_at_fault() {
    let is_excused = |status| {
        let mut story = story(Meaning::AsInGit);
        let (host, path, outcome) = ("private.example".into(), "/apps.git/info/refs".into(), FetchOutcome::Answered(status));
        story.tell(Entry::Fetch(Fetch { host, path, agent: "git".into(), outcome }));
        let condition = json!({"type": "ErrorOccurred", "status": "True", "reason": "ApplicationGenerationFromParamsError", "message": "authentication required"});
        let generator = json!({"git": {"repoURL": "https://private.example/apps.git", "revision": "HEAD"}});
        let body = json!({"spec": {"generators": [generator]}, "status": {"conditions": [condition]}});
        let mut set = object("argoproj.io/v1alpha1", "ApplicationSet", "apps", body).into_value();
        set["metadata"]["namespace"] = "argocd".into();
        let set = Object::from(set);
        let outcome = story.converge_with(std::slice::from_ref(&set)).write(CONTROLLER, "create", &set).see(set).end();
        outcome.verdict == Verdict::Inconclusive && outcome.reasons.concat().contains("needs credentials for private.example")
    };
    assert_eq!([401, 200].map(is_excused), [true, false]);
}
