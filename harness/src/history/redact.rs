//! Keeps secrets out of all that is written. A Secret's values become keyed hashes, so that a
//! change still shows; the key is thrown away with the scenario.

use std::{cmp::Reverse, collections::BTreeMap, collections::BTreeSet, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use ring::hmac;
use serde_json::Value;

use crate::model::{Json, Object, secrets::made_up_keys};

/// Shorter values cannot be told from ordinary words in running text.
const SHORTEST: usize = 6;
/// A pattern takes hundreds of bytes for each of its own, so longer values are searched for one by one.
const LONGEST_PATTERN: usize = 256;
/// Fields that identify or classify. They are public, and the judge goes by them.
const STRUCTURE: &[&str] = &[
    "server",
    "project",
    "path",
    "chart",
    "targetRevision",
    "apiVersion",
    "kind",
    "group",
    "name",
    "generateName",
    "namespace",
    "uid",
    "key",
    "secretName",
    "claimName",
    "serviceAccountName",
    "image",
    "type",
    "status",
    "phase",
    "hookPhase",
    "reason",
    "verb",
    "resource",
    "user",
    "revision",
    "manager",
    "plural",
    "storageClassName",
];

static SET_FLAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(--set(?:-string)?[ =][^=\s]+=)\S+").expect("a valid pattern"));
/// A token may stand alone in the user's place, and a password may hold an `@`.
static URL_LOGIN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"://[^/\s"]+@"#).expect("a valid pattern"));
static URL_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)([?&][\w-]*(?:token|signature|sig|password|credential)=)[^&\s"'`]+"#).expect("a valid pattern")
});

pub fn without_logins(text: &str) -> String {
    let login = |found: &regex::Captures| if &found[0] == "://git@" { "://git@" } else { "://hidden@" };
    URL_TOKEN.replace_all(&URL_LOGIN.replace_all(text, login), "${1}hidden").into()
}

pub struct Redactor {
    key: hmac::Key,
    secrets: BTreeSet<String>,
    /// Longest first.
    large_secrets: BTreeSet<(Reverse<usize>, String)>,
    /// Names of objects. A Secret that repeats one, such as a host or user name, does not make it secret.
    public: BTreeSet<String>,
    /// Entries of `data`, by key and value, that a step gave for an object that may be a Secret, with their hashes.
    /// Any object that has one shows that hash, so that the two compare whatever its kind turns out to be.
    given_data: BTreeMap<(String, String), String>,
    /// Environment variables whose values the user gave.
    variables: BTreeSet<String>,
    /// Matches any secret; rebuilt when it is next needed after `secrets` grew.
    matcher: Option<Regex>,
}

impl Default for Redactor {
    fn default() -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &crate::digest::random::<32>());
        Self {
            key,
            secrets: BTreeSet::new(),
            large_secrets: BTreeSet::new(),
            public: BTreeSet::new(),
            given_data: BTreeMap::new(),
            variables: BTreeSet::new(),
            matcher: None,
        }
    }
}

/// A Secret's entries as bytes, from `data` and `stringData`.
fn secret_entries(secret: &Value) -> Vec<(String, Vec<u8>)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let decoded = secret.entries("/data").filter(|(_, value)| !value.is_null()).map(|(name, value)| {
        (name.clone(), BASE64_STANDARD.decode(text(value).replace(['\n', '\r'], "")).unwrap_or_else(|_| text(value).into_bytes()))
    });
    decoded
        .chain(
            secret
                .entries("/stringData")
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name.clone(), text(value).into_bytes())),
        )
        .collect()
}

impl Redactor {
    fn hash(&self, bytes: &[u8]) -> String {
        format!("hidden:{}", hex::encode(&hmac::sign(&self.key, bytes).as_ref()[..6]))
    }

    /// Notes the secrets in `objects`, so that they are also hidden wherever else they turn up.
    pub fn learn<'a>(&mut self, objects: impl IntoIterator<Item = &'a Object> + Clone) {
        self.public.extend(objects.clone().into_iter().map(|object| object.name().to_owned()));
        for secret in objects.into_iter().filter(|object| object.kind() == "Secret") {
            // What a stand-in wrote is a dummy, or a template's own text, which must stay as it was first recorded.
            let real = secret_entries(secret).into_iter().filter(|(name, _)| !made_up_keys(secret).any(|key| key == name));
            real.for_each(|(_, bytes)| self.learn_value(&bytes));
        }
    }

    pub fn learn_value(&mut self, bytes: &[u8]) {
        let plain = String::from_utf8_lossy(bytes).trim().to_owned();
        if plain.len() >= SHORTEST && !self.secrets.contains(&plain) && !self.public.iter().any(|name| name.contains(&plain)) {
            // As an error message would quote it.
            let quoted = Value::from(plain.as_str()).to_string().trim_matches('"').to_owned();
            if plain.len() > LONGEST_PATTERN {
                return self
                    .large_secrets
                    .extend([plain, quoted, BASE64_STANDARD.encode(bytes)].map(|form| (Reverse(form.len()), form)));
            }
            self.secrets.extend([plain, quoted, BASE64_STANDARD.encode(bytes)]);
            self.matcher = None;
        }
    }

    /// Hides this variable's value in any container that has it.
    pub fn learn_variable(&mut self, name: &str) {
        self.variables.insert(name.into());
    }

    /// Notes the values in a step's patch or pattern for an object that may be a Secret.
    pub fn learn_fields(&mut self, fields: &Value, is_surely_secret: bool) {
        for (name, bytes) in secret_entries(fields) {
            let as_data = fields["data"][&name].as_str();
            // A ConfigMap's plain words are hashed where they stand, but must not vanish from all other text.
            let is_encoded = std::str::from_utf8(&bytes).is_ok_and(|decoded| Some(decoded) != as_data);
            if is_surely_secret || is_encoded {
                self.learn_value(&bytes);
            }
            if let Some(text) = as_data.filter(|_| !is_surely_secret) {
                self.given_data.insert((name, text.into()), self.hash(&bytes));
            }
        }
    }

    /// Hashes a step's patch or pattern as its object will be, so that the two compare.
    pub fn step_fields(&mut self, fields: &mut Value, may_be_secret: bool) {
        let given = fields.entries("/data").chain(fields.entries("/stringData"));
        let removed: Vec<_> = given.filter(|(_, value)| value.is_null()).map(|(name, _)| (name.clone(), Value::Null)).collect();
        let hashed = secret_entries(fields).into_iter().map(|(name, bytes)| (name, self.hash(&bytes).into()));
        let data: serde_json::Map<_, _> = hashed.chain(removed).collect();
        self.value(fields);
        if let Some(fields) = fields.as_object_mut().filter(|_| may_be_secret) {
            let misshapen =
                ["stringData", "data"].map(|map| fields.get(map).is_some_and(|value| !value.is_object() && !value.is_null()));
            if !data.is_empty() || misshapen.contains(&true) {
                fields.shift_remove("stringData");
                fields.insert("data".into(), if data.is_empty() { "hidden".into() } else { data.into() });
            }
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        if self.matcher.is_none() && !self.secrets.is_empty() {
            // Longest first, so that a secret is not left half-hidden by one that it starts with.
            let mut literals: Vec<_> = self.secrets.iter().map(|secret| regex::escape(secret)).collect();
            literals.sort_by_key(|literal| Reverse(literal.len()));
            let matcher = regex::RegexBuilder::new(&literals.join("|")).size_limit(usize::MAX).build();
            self.matcher = Some(matcher.expect("escaped text is a valid pattern"));
        }
        let hide = |found: &regex::Captures| self.hash(found[0].as_bytes());
        // Every text passes here, so nothing downstream takes our own webhook for the subject's.
        let mut text = crate::model::own_webhooks::in_own_words(text);
        for (_, secret) in self.large_secrets.range((Reverse(text.len()), String::new())..) {
            if text.contains(secret) {
                text = text.replace(secret, &self.hash(secret.as_bytes())).into();
            }
        }
        let text = self.matcher.as_ref().map_or((*text).into(), |matcher| matcher.replace_all(&text, hide));
        without_logins(&SET_FLAG.replace_all(&text, "${1}hidden"))
    }

    pub fn object(&mut self, object: Object) -> Object {
        self.learn([&object]);
        let mut value = object.into_value();
        let given = self.given_data.iter().filter(|((name, text), _)| value["data"][name] == *text);
        let hashes: Vec<_> = given.map(|((name, _), hash)| (name.clone(), hash.clone())).collect();
        self.value(&mut value);
        hashes.into_iter().for_each(|(name, hash)| value["data"][name] = hash.into());
        value.into()
    }

    /// Redacts any JSON: an object, or a record that holds some.
    pub fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) if text.len() >= SHORTEST => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(_) => self.fields(value),
            _ => {}
        }
    }

    fn fields(&mut self, value: &mut Value) {
        if value["kind"] == "Secret" && (value.has("/data") || value.has("/stringData")) {
            value["data"] = secret_entries(value).into_iter().map(|(name, bytes)| (name, self.hash(&bytes))).collect();
            value.as_object_mut().map(|fields| fields.shift_remove("stringData"));
        }
        if self.variables.contains(value.text("/name")) && value["value"].is_string() {
            value["value"] = self.hash(value.text("/value").as_bytes()).into();
        }
        let Some(fields) = value.as_object_mut() else { return };
        // A copy of the whole object, secrets included.
        fields.shift_remove("kubectl.kubernetes.io/last-applied-configuration");
        for (name, field) in fields {
            match name.as_str() {
                "helm" if field.is_object() => self.helm_values(field),
                // The two hold only the names of fields.
                "fieldsV1" | "openAPIV3Schema" => {}
                "resources" | "verbs" | "apiGroups" | "resourceNames" if field[0].is_string() => {}
                // Like Helm values, these reach a child before its render is known.
                "elements" | "patches" if field[0].is_object() => {
                    field.sort_all_objects();
                    *field = self.hash(field.to_string().as_bytes()).into();
                }
                // Its keys are the user's, and mean nothing to Kubernetes.
                "data" if let Some(entries) = field.as_object_mut() => entries.values_mut().for_each(|one| self.value(one)),
                name if field.is_string() && STRUCTURE.contains(&name) => {}
                _ => self.value(field),
            }
        }
    }

    /// A child's values are recorded before its render shows which of them are secret.
    fn helm_values(&mut self, helm: &mut Value) {
        let hide = |value: &mut Value| {
            if !(value.is_null() || *value == "" || value.as_object().is_some_and(|fields| fields.is_empty())) {
                value.sort_all_objects();
                *value = self.hash(value.to_string().as_bytes()).into();
            }
        };
        for name in ["values", "valuesObject"] {
            helm.get_mut(name).map(hide);
        }
        let parameters = helm.get_mut("parameters").and_then(Value::as_array_mut);
        parameters.into_iter().flatten().filter_map(|parameter| parameter.get_mut("value")).for_each(hide);
        self.fields(helm);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(map: &str, value: &str) -> Object {
        json!({"kind": "Secret", "metadata": {"name": "postgres-login"}, map: {"password": value, "user": ""}}).into()
    }

    #[test]
    fn one_value_has_one_hash_however_it_was_written() {
        let mut redactor = Redactor::default();
        let written = redactor.object(secret("stringData", "hunter2!"));
        assert_eq!(written, redactor.object(secret("data", "aHVudGVyMiE=")));
        assert_ne!(written, redactor.object(secret("stringData", "hunter3!")));
        assert_ne!(written, Redactor::default().object(secret("stringData", "hunter2!")));
    }

    #[test]
    fn a_large_secret_is_hidden_whole_though_a_small_one_is_part_of_it() {
        let (mut redactor, large) = (Redactor::default(), "hunter2!-and-more\n".repeat(40_000));
        redactor.learn([&secret("stringData", "hunter2!"), &secret("stringData", &large)]);
        for form in [large.trim().to_owned(), BASE64_STANDARD.encode(&large), json!(large.trim()).to_string()] {
            assert!(redactor.text(&format!("refused: {form}")).len() < 40);
        }
    }

    #[test]
    fn every_form_of_login_leaves_a_url() {
        for url in ["https://planted@host/a", "oci://me:pl@nted@host/a@1", "https://host/a?ref=b&private_token=planted"] {
            assert!(!without_logins(url).contains("nted"), "{url}");
        }
        for url in ["ssh://git@host/a", "https://host:8443/chart@1.0.0"] {
            assert_eq!(without_logins(url), url);
        }
    }

    #[test]
    fn a_known_secret_is_hidden_in_other_text_but_a_name_is_not() {
        let mut redactor = Redactor::default();
        redactor.learn([&secret("stringData", "hunter2!"), &secret("stringData", "postgres")]);
        let hidden = redactor.text("postgres refused hunter2! and aHVudGVyMiE= with --set a.b=c at https://me:pw@host");
        assert!(
            hidden.starts_with("postgres refused hidden:") && hidden.ends_with("--set a.b=hidden at https://hidden@host"),
            "{hidden}"
        );
        assert!(!hidden.contains("hunter2") && !hidden.contains("aHVu"));
        let settings = redactor.object(serde_json::json!({"kind": "ConfigMap", "data": {"key": "hunter2!"}}).into());
        assert!(!settings.to_string().contains("hunter2"));
    }
}
