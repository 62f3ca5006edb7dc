//! The ways to break a chart. The line above each says when it applies, which is also why its mutant is really broken.

mod content;
mod hooks;
mod references;
mod upgrades;
mod workloads;

use crate::draft::Draft;

/// Returns `None` if the subject has no site that meets the precondition.
type Break = fn(&mut Draft) -> Option<()>;

pub struct Kind {
    pub name: &'static str,
    pub is_upgrade: bool,
    pub apply: Break,
}

const fn on_install(name: &'static str, apply: Break) -> Kind {
    Kind { name, is_upgrade: false, apply }
}

const fn on_upgrade(name: &'static str, apply: Break) -> Kind {
    Kind { name, is_upgrade: true, apply }
}

pub fn all() -> impl Iterator<Item = &'static Kind> {
    [references::KINDS, hooks::KINDS, content::KINDS, workloads::KINDS, upgrades::KINDS].into_iter().flatten()
}

mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::Manifest;
    use crate::plan::Mutant;
    use crate::subjects::{Subject, shop};

    fn applies(name: &str, subject: &Subject) -> bool {
        Mutant::new(all().find(|kind| kind.name == name).unwrap(), subject, 1).is_some()
    }

    fn shop_with(pointer: &str, value: serde_json::Value) -> Subject {
        let mut subject = shop();
        subject.objects.iter_mut().find(|object| object.kind() == "Deployment").unwrap().set(pointer, value);
        subject
    }

    #[test]
    fn each_kind_changes_the_objects_in_a_way_of_its_own() {
        let subject = shop();
        for seed in 0..8 {
            let mut seen = vec![subject.objects.clone()];
            for kind in all() {
                let mutant = Mutant::new(kind, &subject, seed).unwrap_or_else(|| panic!("{} has no site", kind.name));
                assert!(!seen.contains(&mutant.objects), "{} with seed {seed}", kind.name);
                seen.push(mutant.objects);
            }
        }
    }

    #[test]
    fn a_reference_that_holds_no_pod_back_is_no_site() {
        let pod = |field| format!("{}/{field}", crate::pods::POD);
        assert!(!applies("config-map-misspelt", &shop_with(&pod("volumes/1/configMap/optional"), json!(true))));
        assert!(!applies("config-map-misspelt", &shop_with(&pod("containers/0/volumeMounts"), json!([]))));
        assert!(!applies("config-map-misspelt", &shop_with("/spec/replicas", json!(0))));
    }

    #[test]
    fn what_a_workload_could_make_is_not_dropped() {
        let mut subject = shop();
        subject.objects.push(json!({"kind": "Role", "rules": [{"verbs": ["create"], "resources": ["*"]}]}));
        assert!(!applies("needed-object-dropped", &subject));
    }

    #[test]
    fn the_manual_names_every_kind() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/mutations.md")).unwrap();
        all().for_each(|kind| assert!(manual.contains(&format!("`{}`", kind.name)), "{}", kind.name));
    }
}
