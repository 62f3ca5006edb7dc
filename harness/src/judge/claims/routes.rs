//! `unhealthy`: a Service or an Ingress leads nowhere, although Argo CD calls both Healthy whatever is behind them.
//!
//! What is behind them may come from elsewhere, or get its labels as it runs. So that is a note, unless the subject
//! itself shows what was meant.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key, Object, Workload, fleet::is_misspelling, is_hook, network, workload};

pub struct Routes;

impl Rule for Routes {
    fn claim(&self) -> ClaimName {
        ClaimName::Running
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, mut answer) = (end.world, Answer::default());
        for (_, manifest) in world.manifests().filter(|(_, manifest)| end.is_converged() && !is_hook(manifest)) {
            let key = manifest.key();
            let Some(live) = world.objects.get(&key) else { continue };
            for (what, meant) in unselective(world, live).into_iter().chain(absent_backends(world, live)) {
                let headline = format!("{} {what}", named(world, &key));
                match meant {
                    Some((meant, why)) => {
                        let message = format!("{headline}\n  {} {why}", named(world, &meant));
                        answer.faults.push(Fault::new(Code::Unhealthy, message, [&key, &meant], Diagnosis::LeadsNowhere));
                    }
                    None => answer.notes.push(headline),
                }
            }
        }
        answer
    }
}

/// What is wrong and, if the subject shows it, the object that was meant and how it differs.
type DeadEnd = (String, Option<(Key, String)>);

fn unselective(world: &World, service: &Object) -> Option<DeadEnd> {
    let selector = network::selector(service)?;
    if world.objects.iter().any(|(key, object)| key.namespace == service.namespace() && workload::is_selected_by(object, service))
    {
        return None;
    }
    let was_meant = |(_, manifest): (&Key, &Object)| {
        let found = Workload::of(manifest).filter(|found| manifest.namespace() == service.namespace() && !found.runs_once())?;
        let unmatched: Vec<_> = selector.iter().filter(|(name, value)| found.pod_label(name) != Some(value)).collect();
        let why = match unmatched[..] {
            [] if is_hook(manifest) => "would match, but it is a hook, and is not there between syncs".into(),
            [(name, value)] => {
                let label = found.pod_label(name).filter(|label| is_misspelling(value, label))?;
                format!("has the label {name}={label}, and the selector asks for {value}")
            }
            _ => return None,
        };
        Some((manifest.key(), why))
    };
    Some(("selects no pod".into(), world.manifests().find_map(was_meant)))
}

fn absent_backends(world: &World, ingress: &Object) -> Vec<DeadEnd> {
    let describe = |absent: Key| {
        let mut services = world.objects.in_namespace("", "Service", &absent.namespace);
        let meant = services.find(|service| is_misspelling(&absent.name, service.name()));
        (format!("routes to {absent}, which does not exist"), meant.map(|service| (service.key(), "has nearly that name".into())))
    };
    network::backends(ingress).into_iter().filter(|service| world.objects.get(service).is_none()).map(describe).collect()
}
