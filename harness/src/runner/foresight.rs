//! What can be known, before a cluster starts, of the names that a scenario will use.

use super::stage::Stage;
use crate::model::{ARGO, Object, Step};
use crate::scenario::{Scenario, Subject};

/// The text of a chart and of its render. `None` if anything else could reach the cluster too.
pub fn text_of(scenario: &Scenario, stage: &Stage) -> Option<String> {
    let Subject::Folder { path, .. } = &scenario.subject else { return None };
    let rendered: Vec<&Object> = stage.candidate.preview.as_ref()?.values().flatten().collect();
    let has_more = scenario.previous.is_some()
        || scenario.options.subject.root_spec.is_some()
        || !(scenario.options.cluster.prerequisites.is_empty()
            && scenario.mode.manifests.is_empty()
            && scenario.mode.operators.is_empty())
        || scenario.steps.iter().any(|step| matches!(step, Step::Apply(_) | Step::Edit(_) | Step::Assert(_) | Step::Run(_)))
        || rendered.iter().any(|object| object.key().group == ARGO);
    (!has_more).then(|| {
        let files = ignore::WalkBuilder::new(path).standard_filters(false).build().flatten().map(ignore::DirEntry::into_path);
        let templates = files.filter(|file| file.components().any(|part| part.as_os_str() == "templates"));
        let texts = templates.filter_map(|file| std::fs::read_to_string(file).ok());
        texts.chain(rendered.iter().map(|object| object.to_string())).chain([scenario.namespace.clone()]).collect()
    })
}
