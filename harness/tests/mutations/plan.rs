//! Which kind is tried on which subject.

use serde_json::{Value, json};

use crate::dice::roll;
use crate::draft::Draft;
use crate::kinds::Kind;
use crate::subjects::Subject;

pub struct Mutant<'a> {
    pub kind: &'static str,
    pub subject: &'a Subject,
    pub site: String,
    pub objects: Vec<Value>,
    /// The version to upgrade from, if the break shows only then.
    pub old: Option<Vec<Value>>,
}

impl<'a> Mutant<'a> {
    pub fn new(kind: &Kind, subject: &'a Subject, seed: u64) -> Option<Self> {
        let mut draft = Draft::new(subject, roll(seed, &["site", kind.name, &subject.name]));
        (kind.apply)(&mut draft)?;
        Some(Self {
            kind: kind.name,
            subject,
            site: draft.site,
            objects: draft.objects,
            old: kind.is_upgrade.then_some(draft.old),
        })
    }

    pub fn name(&self) -> String {
        format!("{}.{}", self.kind, self.subject.name)
    }

    /// The same steps with nothing broken. Unless it passes, a kill says nothing about the break.
    pub fn control(&self) -> Self {
        let mut objects = self.subject.objects.clone();
        let old = self.old.is_some().then(|| objects.clone());
        if old.is_some() {
            // Argo CD starts no sync for an upgrade that changes nothing.
            objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "release-notes"}}));
        }
        let kind = if old.is_some() { "upgrade-control" } else { "control" };
        Self { kind, subject: self.subject, site: "unbroken".into(), objects, old }
    }
}

/// Each kind on `width` fixtures and `width` public charts where it applies, then one mutant of each subject that was left out.
pub fn plan<'a>(kinds: &[&Kind], subjects: &'a [Subject], seed: u64, width: usize) -> Vec<Mutant<'a>> {
    let mut possible: Vec<_> =
        kinds.iter().flat_map(|kind| subjects.iter().filter_map(|subject| Mutant::new(kind, subject, seed))).collect();
    possible.sort_by_cached_key(|mutant| roll(seed, &["order", &mutant.name()]));

    let (mut planned, mut spare) = (Vec::<Mutant>::new(), Vec::new());
    for mutant in possible {
        let alike = planned.iter().filter(|other| other.kind == mutant.kind && other.subject.origin == mutant.subject.origin);
        if alike.count() < width { planned.push(mutant) } else { spare.push(mutant) }
    }
    for mutant in spare {
        if planned.iter().all(|other| other.subject.name != mutant.subject.name) {
            planned.push(mutant);
        }
    }
    planned.sort_by_key(Mutant::name);
    planned
}

mod tests {
    use super::*;
    use crate::kinds;
    use crate::subjects::{Origin, shop};

    fn shops(fixtures: usize, public: usize) -> Vec<Subject> {
        let origin = |index| if index < fixtures { Origin::Fixture } else { Origin::Public };
        (0..fixtures + public).map(|index| Subject { name: format!("shop-{index}"), origin: origin(index), ..shop() }).collect()
    }

    #[test]
    fn the_seed_decides_the_plan() {
        let (kinds, subjects) = (kinds::all().collect::<Vec<_>>(), shops(3, 2));
        let planned = |seed| plan(&kinds, &subjects, seed, 1).into_iter().map(|it| (it.name(), it.objects)).collect::<Vec<_>>();
        assert_eq!(planned(1), planned(1));
        assert_ne!(planned(1), planned(2));
    }

    #[test]
    fn each_kind_meets_as_many_fixtures_and_public_charts_as_the_width() {
        let (kinds, subjects) = (kinds::all().collect::<Vec<_>>(), shops(3, 3));
        let mutants = plan(&kinds, &subjects, 1, 2);
        for (kind, origin) in kinds.iter().flat_map(|kind| [(kind, Origin::Fixture), (kind, Origin::Public)]) {
            assert_eq!(
                mutants.iter().filter(|it| it.kind == kind.name && it.subject.origin == origin).count(),
                2,
                "{}",
                kind.name
            );
        }
    }

    #[test]
    fn no_subject_is_left_out() {
        let (kinds, subjects) = (kinds::all().take(1).collect::<Vec<_>>(), shops(3, 1));
        let names: Vec<_> = plan(&kinds, &subjects, 1, 1).iter().map(|mutant| mutant.subject.name.as_str()).collect();
        assert_eq!(names, ["shop-0", "shop-1", "shop-2", "shop-3"]);
    }
}
