//! `render-error`: a source gives no manifests, or not the version that was meant.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{
    World, diff::pointer_to, messages::undeclared_field, waits::Obstacle, waits::SourceFault, words::brief, words::named,
};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{App, Code, Json, Key, Step};

pub struct Source;

impl Rule for Source {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let describe = |obstacle: &Obstacle| match obstacle {
            Obstacle::Source { app, words, .. } if let Some((key, field)) = undeclared(world, app, words) => {
                let message =
                    format!("{field} of {} is in no schema, so Argo CD cannot compare {app}\n  {words}", named(world, &key));
                Some(Fault::new(Code::SyncFailed, message, [&key, app], Diagnosis::DroppedField).at(field))
            }
            Obstacle::Source { app, fault, words } => {
                let code = if *fault == SourceFault::Render { Code::RenderError } else { Code::SyncFailed };
                Some(blaming_helm(
                    world,
                    Fault::new(code, format!("{}: {words}", named(world, app)), [app], Diagnosis::Source(*fault)),
                ))
            }
            Obstacle::EmptyRoot => {
                let message = format!("{} renders nothing, which Argo CD would call Synced and Healthy", world.root);
                Some(Fault::new(Code::RenderError, message, [&world.root], Diagnosis::EmptyRoot))
            }
            Obstacle::Generator { set, message } => {
                let message = format!("{} generates no Applications: {}", named(world, set), brief(message));
                Some(Fault::new(Code::RenderError, message, [set], Diagnosis::Generator))
            }
            _ => None,
        };
        let unresolved = (end.reached && world.is_in(&Step::Upgrade)).then(|| unresolved_candidate(world)).flatten();
        Answer::faults(end.obstacles().filter_map(describe).chain(unresolved))
    }
}

/// Helm refused the chart, or the API server the root, before Argo CD saw it.
pub fn template_error(world: &World, words: &str) -> Fault {
    let words =
        words.lines().filter(|line| !line.is_empty() && !line.starts_with("Use --debug")).collect::<Vec<_>>().join("\n  ");
    // The API server's words, about a subject that is an Application.
    let is_of_the_spec = words.starts_with("Application.argoproj.io ");
    let diagnosis = if is_of_the_spec { Diagnosis::Source(SourceFault::InvalidSpec) } else { Diagnosis::TemplateError };
    blaming_helm(world, Fault::new(Code::RenderError, words.trim_start_matches("Error: ").into(), [&world.root], diagnosis))
}

/// Says so if the render fails only because Argo CD does not run `helm install`.
fn blaming_helm(world: &World, fault: Fault) -> Fault {
    let Some((feature, place)) = world.step.helm_only.get(&fault.objects[0]).filter(|_| fault.code == Code::RenderError) else {
        return fault;
    };
    let why = match feature.as_str() {
        "lookup" => "which works under `helm install`; Argo CD runs `helm template`, where it finds nothing",
        "getHostByName" => "which works under `helm install --enable-dns`; under Argo CD it gives an empty string",
        _ => "which changes under `helm upgrade`; Argo CD runs `helm template`, where every render is a first install",
    };
    let message = format!("{}\n  it relies on `{feature}` ({place}), {why}", fault.message);
    Fault { message, diagnosis: Diagnosis::HelmOnly(feature.clone()), ..fault }
}

/// A version range that still resolves to the old chart has upgraded nothing.
fn unresolved_candidate(world: &World) -> Option<Fault> {
    let root = App(world.objects.get(&world.root).filter(|_| world.wanted_revision.is_none())?);
    let index = root.sources().iter().position(|source| source.has("/chart"))?;
    let (source, old) = (&root.sources()[index], world.step.revisions_before.get(index)?);
    let is_unmoved = match root.sources() {
        [_] => root.revisions() == world.step.revisions_before,
        // The other sources may hold the change, as values for instance. Then the manifests show it.
        _ => {
            !world.is_format_1()
                && root.revisions().get(index) == Some(&old.as_str())
                && world.step.renders_before.get(&world.root) == world.renders.get(&world.root)
        }
    };
    is_unmoved.then(|| {
        let (chart, range) = (source.text("/chart"), source.text("/targetRevision"));
        let message =
            format!("{chart} {range} still resolves to {old}, the version being upgraded from, so no candidate was installed");
        Fault::new(Code::RenderError, message, [&world.root], Diagnosis::UnresolvedCandidate)
    })
}

/// The manifest that has the field which a comparison stumbled on. Argo CD names only the field.
fn undeclared<'a>(world: &World, app: &Key, words: &'a str) -> Option<(Key, &'a str)> {
    let field = undeclared_field(words).filter(|_| !world.is_format_1())?;
    let (key, _) = world.renders.get(app)?.iter().find(|(_, manifest)| manifest.has(&pointer_to(field)))?;
    Some((key.clone(), field))
}
