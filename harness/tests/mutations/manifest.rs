//! Reading and editing one rendered object.

use serde_json::Value;

pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
pub const HELM_HOOK: &str = "helm.sh/hook";
pub const WAVE: &str = "argocd.argoproj.io/sync-wave";

/// As Kubernetes reads manifests: a file mode such as 0644 is octal, and the last of two keys wins.
pub fn parse(text: &str) -> Vec<Value> {
    let mut options = serde_saphyr::Options::default();
    options.legacy_octal_numbers = true;
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options).unwrap();
    documents.into_iter().filter(Value::is_object).collect()
}

pub trait Manifest {
    /// Null where there is nothing.
    fn at(&self, pointer: &str) -> &Value;
    /// Makes the maps on the way that are missing.
    fn entry(&mut self, pointer: &str) -> &mut Value;

    fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }

    /// The pointers to the items of a list.
    fn items(&self, pointer: &str) -> Vec<String> {
        (0..self.list(pointer).len()).map(|index| format!("{pointer}/{index}")).collect()
    }

    fn kind(&self) -> &str {
        self.text("/kind")
    }

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn annotation(&self, name: &str) -> &str {
        self.at("/metadata/annotations")[name].as_str().unwrap_or_default()
    }

    fn is_hook(&self) -> bool {
        [ARGO_HOOK, HELM_HOOK].iter().any(|name| !self.annotation(name).is_empty())
    }

    /// Test, rollback and delete hooks do not.
    fn runs_in_a_sync(&self) -> bool {
        ["PreSync", "Sync", "PostSync"].contains(&self.annotation(ARGO_HOOK))
            || ["-install", "-upgrade"].iter().any(|phase| self.annotation(HELM_HOOK).contains(phase))
    }

    fn set(&mut self, pointer: &str, value: impl Into<Value>) {
        *self.entry(pointer) = value.into();
    }

    fn push(&mut self, pointer: &str, item: Value) {
        self.set(pointer, [self.list(pointer), &[item]].concat());
    }

    fn remove(&mut self, parent: &str, field: &str) -> Option<Value> {
        self.entry(parent).as_object_mut()?.shift_remove(field)
    }

    fn annotate(&mut self, name: &str, value: &str) {
        self.entry("/metadata/annotations")[name] = value.into();
    }

    fn misspell(&mut self, pointer: &str) {
        self.set(pointer, misspelt(self.text(pointer)));
    }
}

impl Manifest for Value {
    fn at(&self, pointer: &str) -> &Value {
        self.pointer(pointer).unwrap_or(&Value::Null)
    }

    fn entry(&mut self, pointer: &str) -> &mut Value {
        pointer.split('/').skip(1).fold(self, |value, step| match step.parse::<usize>() {
            Ok(index) => &mut value[index],
            Err(_) => &mut value[step],
        })
    }
}

/// Doubling the last letter keeps a name valid, so the fault is the reference and not its syntax.
pub fn misspelt(word: &str) -> String {
    word.chars().chain(word.chars().last()).collect()
}
