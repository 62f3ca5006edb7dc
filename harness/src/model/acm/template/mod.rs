//! Go templates in policies. ACM writes the object as YAML, runs that text as one template, and reads the result.

mod cluster;
mod sprig;
mod text;
mod value;

use std::{cell::RefCell, sync::LazyLock};

use gtmpl_ng::{Context, FuncError, Template};
use regex::Regex;
use serde_json::Value;

use super::{Lookups, Resolved, Side, Unresolved, failed, unsupported};
use crate::yaml;

pub use sprig::is_true;

/// Where a template runs, and what its functions have noted.
pub struct Scope {
    side: Side,
    lookups: Lookups,
    /// The template's dot.
    context: Value,
    /// Whether the hub reads with the rights of an account that the Policy names.
    has_account: bool,
    encrypts: bool,
    has_read_secret: bool,
    is_skipped: bool,
    /// Why a function ended the run. The engine keeps only an error's text.
    stop: Option<Unresolved>,
}

impl Scope {
    pub fn spoke(lookups: &Lookups, context: Value) -> Self {
        Self {
            side: Side::Spoke,
            lookups: lookups.clone(),
            context,
            has_account: false,
            encrypts: false,
            has_read_secret: false,
            is_skipped: false,
            stop: None,
        }
    }

    pub fn hub(lookups: &Lookups, context: Value, has_account: bool) -> Self {
        Self { side: Side::Hub, has_account, ..Self::spoke(lookups, context) }
    }

    fn has_work_in(&self, text: &str) -> bool {
        match self.side {
            Side::Hub => text.contains("{{hub"),
            Side::Spoke => text.contains("{{") || text.contains(text::PROTECTED),
        }
    }
}

thread_local! {
    /// The engine takes plain function pointers, so they find their scope here while it runs.
    static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

fn in_scope<T>(work: impl FnOnce(&mut Scope) -> Resolved<T>) -> Result<T, FuncError> {
    SCOPE.with_borrow_mut(|scope| {
        let scope = scope.as_mut().ok_or_else(|| FuncError::Generic("no template is running".into()))?;
        work(scope).map_err(|why| FuncError::Generic(scope.stop.insert(why).to_string()))
    })
}

/// `None` if the template called `skipObject`.
pub fn resolve(object: &Value, scope: Scope) -> Resolved<Option<Value>> {
    if scope.has_work_in(&object.to_string()) { run(&text::to_yaml(object), scope) } else { Ok(Some(object.clone())) }
}

pub fn resolve_text(source: &str, scope: Scope) -> Resolved<Option<Value>> {
    if scope.has_work_in(source) {
        run(source, scope)
    } else {
        yaml::parse_as_helm("object-templates-raw", source).map(Some).or_else(|error| failed(error.to_string()))
    }
}

fn run(source: &str, mut scope: Scope) -> Resolved<Option<Value>> {
    scope.encrypts = scope.side == Side::Hub && text::asks_for_encryption(source);
    scope.has_read_secret = source.contains(text::PROTECTED) || scope.context["Object"]["kind"] == "Secret";
    let mut template = Template::default();
    template.add_funcs(cluster::FUNCTIONS);
    template.add_funcs(sprig::FUNCTIONS);
    let parsed = template.parse(text::prepare(source, scope.side));
    let context = Context::from(value::structure(&scope.context));

    SCOPE.set(Some(scope));
    let output =
        parsed.map_err(|error| error.to_string()).and_then(|()| template.render(&context).map_err(|error| error.to_string()));
    let Some(scope) = SCOPE.take() else { return unsupported("a template within a template") };

    match (scope.stop, output.and_then(|output| read(&output))) {
        (Some(why @ Unresolved::Needs(..)), _) => Err(why),
        _ if scope.is_skipped => Ok(None),
        (Some(why), _) => Err(why),
        (None, Ok(value)) => Ok(Some(value)),
        (None, Err(message)) => refusal(message.lines().next().unwrap_or_default(), scope.has_read_secret),
    }
}

/// ACM's reader takes `no` for text and `0644` for octal. Neither of ours does both, so the text decides.
fn read(text: &str) -> Result<Value, String> {
    static OCTAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m): +0[0-7]+ *$").expect("a valid pattern"));
    let parse = if OCTAL.is_match(text) { yaml::parse_as_helm } else { yaml::parse };
    parse("the template's result", text).map_err(|error| error.to_string())
}

fn refusal<T>(message: &str, has_read_secret: bool) -> Resolved<T> {
    static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"function (\w+) not defined").expect("a valid pattern"));
    static LIMIT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"than the \d+ .*allowed|nesting depth|levels deep|this allows").expect("a valid pattern"));
    match UNKNOWN.captures(message) {
        Some(name) if &name[1] == "hub" => failed("a hub template was left unresolved"),
        Some(name) => unsupported(format!("the template function {}", &name[1])),
        None if LIMIT.is_match(message) => unsupported("a template of this size"),
        // The engine's and the reader's errors quote values.
        None if has_read_secret => failed("a template that reads a Secret failed, or did not give YAML"),
        None => failed(message),
    }
}
