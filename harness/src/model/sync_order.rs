//! Where in a sync Argo CD puts an object.

use std::fmt;

use crate::model::Object;

pub const WAVE: &str = "argocd.argoproj.io/sync-wave";
pub const HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    PreSync,
    Sync,
    PostSync,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub phase: Phase,
    pub wave: i64,
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.phase {
            Phase::Sync => write!(out, "wave {}", self.wave),
            phase if self.wave == 0 => write!(out, "the {phase:?} phase"),
            phase => write!(out, "wave {} of the {phase:?} phase", self.wave),
        }
    }
}

fn words<'a>(object: &'a Object, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    object.annotation(annotation).unwrap_or_default().split(',').map(str::trim).filter(|word| !word.is_empty())
}

pub fn is_hook(object: &Object) -> bool {
    object.annotation(HOOK).is_some() || object.annotation(HELM_HOOK).is_some_and(|hook| hook != "crd-install")
}

/// Whether `helm test` would make it.
pub fn is_helm_test(object: &Object) -> bool {
    words(object, HELM_HOOK).any(|word| ["test", "test-success"].contains(&word.to_lowercase().as_str()))
}

pub fn has_sync_option(object: &Object, option: &str) -> bool {
    words(object, "argocd.argoproj.io/sync-options").any(|word| word == option)
}

/// The hook types that count: Argo CD's own if it knows one of them, else Helm's, else those that nobody knows.
pub fn hook_words(object: &Object) -> Vec<&str> {
    let is_known = |word| ["PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete"].contains(&word);
    let has_own = words(object, HOOK).any(is_known) || object.annotation(HELM_HOOK).is_none();
    words(object, if has_own { HOOK } else { HELM_HOOK }).collect()
}

/// The first moment at which a successful sync applies the object; `None` if it never does.
pub fn position(object: &Object) -> Option<Position> {
    let phase_of = |word| match word {
        "PreSync" | "pre-install" | "pre-upgrade" => Some(Phase::PreSync),
        "Sync" => Some(Phase::Sync),
        "PostSync" | "post-install" | "post-upgrade" => Some(Phase::PostSync),
        _ => None,
    };
    let phase = if is_hook(object) { hook_words(object).into_iter().filter_map(phase_of).min()? } else { Phase::Sync };
    let wave = [WAVE, "helm.sh/hook-weight"].into_iter().find_map(|annotation| object.annotation(annotation)?.parse().ok());
    Some(Position { phase, wave: wave.unwrap_or(0) })
}

/// Argo CD runs every manifest but Helm's test and rollback hooks and those it is told to skip.
pub fn may_run(manifest: &Object) -> bool {
    position(manifest).is_some()
        || hook_words(manifest).iter().any(|word| word.to_lowercase().contains("delete") || *word == "SyncFail")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn annotations_place_an_object_as_argo_cd_does() {
        let place = |annotations| {
            position(&json!({"metadata": {"annotations": annotations}}).into()).map(|place| (place.phase, place.wave))
        };
        assert_eq!(place(json!({WAVE: "soon", "helm.sh/hook-weight": "-3"})), Some((Phase::Sync, -3)));
        assert_eq!(place(json!({HELM_HOOK: "post-install, pre-upgrade"})), Some((Phase::PreSync, 0)));
        assert_eq!(place(json!({HELM_HOOK: "pre-install", HOOK: "PostSync", WAVE: "2"})), Some((Phase::PostSync, 2)));
        assert_eq!(place(json!({HELM_HOOK: "test"})), None);
        assert_eq!(place(json!({HELM_HOOK: "post-install", HOOK: "presync"})), Some((Phase::PostSync, 0)));
    }
}
