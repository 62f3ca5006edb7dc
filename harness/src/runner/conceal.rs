//! Keeps the secrets in flags, variables and suites out of a history's header.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::command::shell_words;
use crate::history::{Redactor, without_logins};
use crate::model::{Assertion, Json, Object, Step};
use crate::scenario::{Options, may_name_secret, root::inline_values};
use crate::workspace::values::{KeyPath, split_set};
use crate::workspace::{Placeholders, inline};
use crate::yaml;

const HIDDEN: &str = "hidden";
/// The keys under which a flag's YAML holds an object's contents or Helm's values.
const CONTENT_KEYS: [&str; 6] = ["patch", "has", "creates", "source", "sources", "info"];

/// A chart that fails to render shows no Secret, and its error may still quote one. The key's name is then all there is.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(password|passwd|passphrase|token|(api|access|secret|private)[-_]?key|client[-_]?secret)$")
        .expect("a valid pattern")
});

/// A redactor that knows the secrets which the options show by themselves.
pub fn redactor(options: &Options, steps: &[Step]) -> Redactor {
    let mut redactor = Redactor::default();
    let created = options.cluster.simulate.iter().flat_map(|declared| &declared.creates);
    redactor.learn(&created.cloned().map(Object::from).collect::<Vec<_>>());
    let given = options.cluster.prerequisites.iter().filter(|written| inline::is_inline(written));
    redactor.learn(&given.filter_map(|written| inline::parse(written, &Placeholders::stand_ins()).ok()).collect::<Vec<_>>());
    for step in steps {
        if let Some((object, fields, _)) = parts(&mut step.clone()).filter(|(object, ..)| may_name_secret(object)) {
            redactor.learn_fields(fields, object.split('/').next() == Some("Secret"));
        }
    }
    let mut named: Vec<(String, String)> = Vec::new();
    for pair in options.subject.set.iter().flat_map(|pairs| split_set(pairs)) {
        // Argo CD's errors quote Helm's command line, where nothing shows the end of a value with spaces.
        if pair.contains(char::is_whitespace) {
            [' ', '='].iter().for_each(|joint| redactor.learn_value(format!("--set{joint}{pair}").as_bytes()));
        }
        named.extend(pair.split_once('=').map(|(name, value)| (name.into(), value.replace(r"\,", ","))));
    }
    for (name, value) in options.argocd.controller_env.iter().filter_map(|pair| pair.split_once('=')) {
        redactor.learn_variable(name);
        named.push((name.into(), value.into()));
    }
    for source in options.subject.root_spec.iter().flat_map(|patch| patch.list("/sources").iter().chain([patch.at("/source")])) {
        let inline = inline_values(source.at("/helm"));
        named.extend(KeyPath::leaves(&inline).iter().map(|(key, value)| (key.last().into(), value.text("").into())));
        named.extend(source.list("/helm/parameters").iter().map(|pair| (pair.text("/name").into(), pair.text("/value").into())));
    }
    named.iter().filter(|(name, _)| CREDENTIAL.is_match(name)).for_each(|(_, value)| redactor.learn_value(value.as_bytes()));
    redactor
}

/// A step's object, the fields that it gives, and its CEL expression.
fn parts(step: &mut Step) -> Option<(&str, &mut Value, Option<&mut String>)> {
    match step {
        Step::Edit(edit) => Some((&edit.object, &mut edit.patch, None)),
        Step::Assert(Assertion::Eventually(pattern) | Assertion::Always(pattern) | Assertion::Never(pattern)) => {
            Some((&pattern.object, &mut pattern.has, pattern.condition.as_mut()))
        }
        _ => None,
    }
}

pub fn steps(steps: &[Step], redactor: &mut Redactor) -> Vec<Step> {
    let mut steps = steps.to_vec();
    for step in &mut steps {
        if let Step::Run(script) = step {
            *script = crate::model::Script::Plain(redactor.text(script.command()));
        }
    }
    for (object, fields, condition) in steps.iter_mut().filter_map(parts) {
        redactor.step_fields(fields, may_name_secret(object));
        condition.into_iter().for_each(|expression| *expression = redactor.text(expression));
    }
    steps
}

/// A header is written before a run can show which values are secret, so all that could be are hidden.
pub fn command(command: &str, redactor: &mut Redactor) -> String {
    let words = shlex::split(command).unwrap_or_default();
    let hide = |(index, word): (usize, &String)| {
        let joined =
            word.split_once('=').and_then(|(flag, value)| Some(format!("{flag}={}", flag_value(flag, value, redactor)?)));
        let flag = index.checked_sub(1).map_or("", |before| &words[before]);
        without_logins(&joined.or_else(|| flag_value(flag, word, redactor)).unwrap_or_else(|| word.clone()))
    };
    shell_words(words.iter().enumerate().map(hide).collect::<Vec<_>>())
}

/// `None` for a flag that carries no secrets.
fn flag_value(flag: &str, value: &str, redactor: &mut Redactor) -> Option<String> {
    match flag {
        "--set" => Some(split_set(value).iter().map(|one| pair(one)).collect::<Vec<_>>().join(",")),
        "--controller-env" => Some(pair(value)),
        "--steps" => Some(value.split(',').map(|step| document(step, redactor)).collect::<Vec<_>>().join(",")),
        "--step" | "--root-spec" | "--simulate" => Some(document(value, redactor)),
        "--prerequisite" if inline::is_inline(value) => Some(manifest(value, redactor)),
        _ => None,
    }
}

/// An inline manifest that still applies: a Secret keeps its keys, and any other object all that is not secret.
fn manifest(text: &str, redactor: &mut Redactor) -> String {
    // YAML lets no plain word start with the `@` of a placeholder.
    const AT: &str = "syncproof-at-sign";
    let Ok(mut manifest) = yaml::parse::<Value>("flag", &text.replace('@', AT)) else { return HIDDEN.into() };
    manifest = serde_json::from_str(&manifest.to_string().replace(AT, "@")).unwrap_or_default();
    let is_secret = manifest.text("/kind").eq_ignore_ascii_case("Secret");
    // A registry login must be JSON. The rest is too short for the next run to take it for a secret, and hide that word.
    let stand_in = |key: &str| if key.starts_with(".docker") { "{}" } else { "xxx" };
    let entries = manifest.entries("/data").chain(manifest.entries("/stringData"));
    let keys: serde_json::Map<_, _> = entries.map(|(key, _)| (key.clone(), stand_in(key).into())).collect();
    if let Some(fields) = manifest.as_object_mut().filter(|_| is_secret) {
        fields.retain(|name, _| ["apiVersion", "kind", "metadata", "type", "immutable"].contains(&name.as_str()));
    }
    redactor.value(&mut manifest);
    if is_secret && !keys.is_empty() {
        manifest["stringData"] = keys.into();
    }
    manifest.to_string()
}

/// A switch or a small count is no secret, and a command without it would test something else.
fn is_harmless(value: &str) -> bool {
    ["", "true", "false", "null"].contains(&value) || value.len() <= 2 && value.parse::<u8>().is_ok()
}

fn pair(pair: &str) -> String {
    match pair.split_once('=') {
        Some((_, value)) if is_harmless(value) => pair.into(),
        Some((key, _)) => format!("{key}={HIDDEN}"),
        None => HIDDEN.into(),
    }
}

fn document(text: &str, redactor: &mut Redactor) -> String {
    let Ok(mut document) = yaml::parse::<Value>("flag", text) else { return HIDDEN.into() };
    hide_contents(&mut document, false, redactor);
    // Written anew even if nothing changed, because a comment is text too.
    document.as_str().map_or_else(|| document.to_string(), Into::into)
}

fn hide_contents(value: &mut Value, is_content: bool, redactor: &mut Redactor) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                hide_contents(field, is_content || CONTENT_KEYS.contains(&key.as_str()), redactor);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hide_contents(item, is_content, redactor)),
        Value::String(text) if !is_content => *text = redactor.text(text),
        Value::String(text) if !is_harmless(text) => *text = HIDDEN.into(),
        Value::Number(number) if is_content && !is_harmless(&number.to_string()) => *value = HIDDEN.into(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The step's fields as a header has them, and the redactor that goes on to see the objects.
    fn concealed(object: &str, patch: Value) -> (Value, Redactor) {
        let given = [serde_json::from_value(json!({"edit": {"object": object, "patch": patch}})).unwrap()];
        let mut redactor = redactor(&Options::default(), &given);
        (parts(&mut steps(&given, &mut redactor)[0]).unwrap().1.clone(), redactor)
    }

    #[test]
    fn a_step_still_compares_with_its_object_however_that_is_named() {
        let cases = [
            ("Secret", json!({"stringData": {"k": "planted"}}), "cGxhbnRlZA=="),
            ("Secret", json!({"data": {"k": "cGxhbnRlZA=="}}), "cGxhbnRlZA=="),
            ("ConfigMap", json!({"data": {"k": "cGxhbnRlZA=="}}), "cGxhbnRlZA=="),
            ("ConfigMap", json!({"data": {"k": "fast"}}), "fast"),
        ];
        for (kind, patch, live) in cases {
            for object in [format!("{kind}/login"), "login".into(), "*/login".into(), "*/shop/log*".into()] {
                let (fields, mut redactor) = concealed(&object, patch.clone());
                let mut recorded = |value| redactor.object(json!({"kind": kind, "data": {"k": value}}).into())["data"].clone();
                assert_eq!(fields, json!({"data": recorded(live)}), "{object}");
                assert_ne!(fields["data"], recorded("b3RoZXI="));
                assert!(object == "ConfigMap/login" || fields.text("/data/k").starts_with("hidden:"), "{fields}");
            }
        }
    }

    #[test]
    fn the_removal_of_a_secrets_key_is_kept() {
        assert_eq!(concealed("Secret/login", json!({"data": {"k": null}})).0, json!({"data": {"k": null}}));
    }

    #[test]
    fn a_controllers_variable_is_hidden_in_its_pod() {
        let mut options = Options::default();
        options.argocd.controller_env.push("PIN=4711".into());
        let mut redactor = redactor(&options, &[]);
        let pod = redactor.object(json!({"env": [{"name": "PIN", "value": "4711"}, {"name": "A", "value": "b"}]}).into());
        assert!(pod.text("/env/0/value").starts_with("hidden:") && pod.text("/env/1/value") == "b");
    }

    #[test]
    fn an_inline_prerequisite_still_applies_from_a_command() {
        let shown = |manifest: &str| {
            let words = shlex::split(&command(&shell_words(["--prerequisite", manifest]), &mut Redactor::default())).unwrap();
            inline::parse(&words[1], &Placeholders::stand_ins()).unwrap().into_value()
        };
        let settings = shown("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: @argocd@}, data: {k: 'a, b@c'}}");
        assert_eq!((settings.text("/metadata/namespace"), settings.text("/data/k")), ("argocd", "a, b@c"));
        let secret = shown("{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: MQ==}, stringData: {.dockercfg: '1'}}");
        assert_eq!((&secret["stringData"], secret.has("/data")), (&json!({"k": "xxx", ".dockercfg": "{}"}), false));
    }

    #[test]
    fn a_command_keeps_what_cannot_be_secret() {
        let shown = command("syncproof check c --set on=true,n=3,p=x --steps install,settle", &mut Redactor::default());
        assert_eq!(shlex::split(&shown).unwrap()[3..], ["--set", "on=true,n=3,p=hidden", "--steps", "install,settle"]);
    }
}
