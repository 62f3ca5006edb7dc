//! The template functions that are ACM's own. Most read a cluster.

use gtmpl_ng::{Func, Value};
use serde_json::json;

use super::text::{HUB_INDENT, protect};
use super::value::{self, Outcome, error, exactly, from_json, texts};
use super::{Scope, in_scope, sprig};
use crate::model::acm::{CLUSTERS, Query, Resolved, Side, failed, unsupported};
use crate::model::{Json, Object};

pub const FUNCTIONS: &[(&str, Func)] = &[
    ("lookup", lookup),
    ("fromSecret", |arguments| entry_of("Secret", arguments)),
    ("fromConfigMap", |arguments| entry_of("ConfigMap", arguments)),
    ("copySecretData", |arguments| data_of("Secret", arguments)),
    ("copyConfigMapData", |arguments| data_of("ConfigMap", arguments)),
    ("fromClusterClaim", |arguments| claim(arguments, true)),
    ("lookupClusterClaim", |arguments| claim(arguments, false)),
    ("protect", |arguments| {
        let [text] = texts(arguments)?;
        in_scope(
            |scope| if scope.encrypts { Ok(protect(text).into()) } else { failed("protect must end a hub template's pipeline") },
        )
    }),
    ("indent", indent),
    ("autoindent", |_| error("autoindent must end a pipeline")),
    ("toLiteral", |arguments| match texts(arguments)? {
        [text] if text.contains('\n') => error("toLiteral takes one line"),
        [text] => Ok(text.into()),
    }),
    ("skipObject", skip_object),
    ("index", index),
    ("env", |_| error("env is not allowed in a policy")),
    ("expandenv", |_| error("expandenv is not allowed in a policy")),
];

impl Scope {
    fn find(&mut self, mut query: Query) -> Resolved<Vec<Object>> {
        if query.api_version.is_empty() || query.kind.is_empty() {
            return failed("a lookup needs an apiVersion and a kind");
        }
        self.has_read_secret |= query.kind == "Secret";
        if self.has_account {
            return unsupported("a lookup with the rights of hubTemplateOptions.serviceAccountName");
        }
        if self.side == Side::Hub {
            let home = self.context.text("/PolicyMetadata/namespace");
            if !["", home].contains(&query.namespace.as_str()) {
                return failed(format!("a hub template may read only its Policy's namespace, {home}, and not {query}"));
            }
            query.namespace = home.into();
        }
        let key = query.key();
        match self.lookups.ask(self.side, query)? {
            (false, _)
                if self.side == Side::Hub
                    && !(key.is(CLUSTERS, "ManagedCluster") && self.context["ManagedClusterName"] == key.name) =>
            {
                failed(format!("a hub template may not read the cluster-wide {}/{}", key.kind, key.name))
            }
            (true, _) if key.namespace.is_empty() && !key.name.is_empty() => {
                failed(format!("the lookup of {key} needs a namespace"))
            }
            (_, found) => Ok(found.to_vec()),
        }
    }

    /// The `data` of a Secret or ConfigMap, which must exist.
    fn data(&mut self, kind: &str, namespace: &str, name: &str) -> Resolved<serde_json::Value> {
        if name.is_empty() {
            return failed(format!("a template reads a {kind} without a name"));
        }
        let query = Query::new("v1", kind, namespace, name);
        let Some(object) = self.find(query.clone())?.pop() else {
            return failed(format!("a template reads {query}, which does not exist"));
        };
        let mut data = object["data"].clone();
        for value in
            data.as_object_mut().into_iter().flat_map(|data| data.values_mut()).filter(|_| self.encrypts && kind == "Secret")
        {
            *value = protect(value.text("")).into();
        }
        Ok(data)
    }
}

fn lookup(arguments: &[Value]) -> Outcome {
    let (named, selectors) = arguments.split_at(arguments.len().min(4));
    let [api_version, kind, namespace, name] = texts(named)?;
    let selector = selectors.iter().map(value::text).collect::<Outcome<Vec<_>>>()?.join(",");
    let found = in_scope(|scope| scope.find(Query { selector, ..Query::new(api_version, kind, namespace, name) }))?;
    Ok(from_json(&if name.is_empty() {
        json!({"items": found})
    } else {
        found.first().map_or(json!({}), |object| json!(object))
    }))
}

fn entry_of(kind: &str, arguments: &[Value]) -> Outcome {
    match texts(arguments)? {
        [_, _, ""] => error(format!("a template reads a {kind} without a key")),
        [namespace, name, key] => in_scope(|scope| Ok(scope.data(kind, namespace, name)?[key].text("").into())),
    }
}

fn data_of(kind: &str, arguments: &[Value]) -> Outcome {
    let [namespace, name] = texts(arguments)?;
    in_scope(|scope| Ok(scope.data(kind, namespace, name)?.to_string().into()))
}

fn claim(arguments: &[Value], is_required: bool) -> Outcome {
    let [name] = texts(arguments)?;
    if name.is_empty() {
        return error("a template reads a ClusterClaim without a name");
    }
    // The agent on a real cluster writes these by itself.
    let is_automatic = [".k8s.io", ".openshift.io", ".open-cluster-management.io"].iter().any(|suffix| name.ends_with(suffix));
    in_scope(|scope| match scope.find(Query::new(&format!("{CLUSTERS}/v1alpha1"), "ClusterClaim", "", name))?.first() {
        Some(claim) => Ok(claim.text("/spec/value").into()),
        None if is_automatic => unsupported(format!("the ClusterClaim {name}")),
        None if is_required => failed(format!("a template reads ClusterClaim/{name}, which does not exist")),
        None => Ok("".into()),
    })
}

/// Unlike Sprig's, it leaves the first line where the action stands.
fn indent(arguments: &[Value]) -> Outcome {
    let [width, text] = exactly(arguments)?;
    let added = in_scope(|scope| Ok(if scope.side == Side::Hub { HUB_INDENT } else { 0 }))?;
    Ok(sprig::on_new_line(value::integer(width)?.saturating_add(added), value::text(text)?)?.trim().into())
}

fn skip_object(arguments: &[Value]) -> Outcome {
    let is_skipped = match arguments {
        [] => true,
        [Value::Bool(truth)] => *truth,
        _ => return error("skipObject takes at most one boolean"),
    };
    in_scope(|scope| {
        if scope.side == Side::Hub {
            return failed("skipObject is not for hub templates");
        }
        scope.is_skipped |= is_skipped;
        Ok("".into())
    })
}

/// The cluster's labels are a map of strings, so that a missing one is the empty string.
fn index(arguments: &[Value]) -> Outcome {
    match gtmpl_ng::funcs::index(arguments)? {
        Value::NoValue => in_scope(|scope| {
            let is_label = scope.side == Side::Hub && value::to_json(&arguments[0]) == scope.context["ManagedClusterLabels"];
            Ok(if is_label { "".into() } else { Value::NoValue })
        }),
        found => Ok(found),
    }
}
