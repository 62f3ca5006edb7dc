//! From a ConfigurationPolicy's object templates to single objects with a name and a namespace.

use serde_json::{Value, json};

use super::template::{self, Scope};
use super::{Lookups, Query, Resolved, Side, failed, remedy};
use crate::model::{Json, Object, glob, selector::picks};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComplianceType {
    Have,
    HaveOnly,
    Lack,
}

impl ComplianceType {
    fn parse(text: &str) -> Resolved<Self> {
        match text.to_ascii_lowercase().as_str() {
            "musthave" => Ok(Self::Have),
            "mustonlyhave" => Ok(Self::HaveOnly),
            "mustnothave" => Ok(Self::Lack),
            _ => failed(format!("complianceType must be musthave, mustonlyhave or mustnothave, not {text:?}")),
        }
    }
}

/// One object that a Policy wants, or wants gone. It may hold a Secret's values.
#[derive(Clone, Debug)]
pub struct Demand {
    pub object: Object,
    pub compliance_type: ComplianceType,
    /// For its labels and annotations.
    pub metadata_type: ComplianceType,
    pub is_enforced: bool,
    /// Whether to delete the object, and so create it anew, when the API server calls the update invalid.
    pub may_recreate: bool,
    /// The object on the cluster, as it was looked up.
    pub live: Option<Object>,
}

/// What holds for all object templates of one policy template.
pub(super) struct Rules<'a> {
    pub is_enforced: bool,
    pub has_templates: bool,
    pub namespaces: &'a Value,
    pub on_spoke: &'a Lookups,
}

pub(super) fn of_configuration(definition: &Value, rules: &Rules) -> Resolved<Vec<Resolved<Demand>>> {
    match (definition.text("/spec/object-templates-raw"), definition.list("/spec/object-templates")) {
        ("", entries) => Ok(rules.demands(entries)),
        (_, [_, ..]) => failed("only one of object-templates and object-templates-raw may be set"),
        // The text is read in the step that resolves it, so with that step off it asks for nothing.
        _ if !rules.has_templates => Ok(Vec::new()),
        (raw, []) => match template::resolve_text(raw, Scope::spoke(rules.on_spoke, json!({})))?.unwrap_or_default() {
            Value::Null => Ok(Vec::new()),
            Value::Array(entries) => Ok(Rules { has_templates: false, ..*rules }.demands(&entries)),
            _ => failed("object-templates-raw is not a list"),
        },
    }
}

/// The name or namespace, unless a template gives it.
fn fixed<'a>(object: &'a Value, field: &str) -> &'a str {
    Some(object["metadata"][field].text("").trim()).filter(|text| !text.contains("{{")).unwrap_or_default()
}

impl Rules<'_> {
    pub fn demands(&self, entries: &[Value]) -> Vec<Resolved<Demand>> {
        let each = |entry| self.expand(entry).map_or_else(|why| vec![Err(why)], |all| all.into_iter().map(Ok).collect());
        entries.iter().flat_map(each).collect()
    }

    pub fn find(&self, like: &Value, namespace: &str, name: &str) -> Resolved<(bool, &[Object])> {
        self.on_spoke.ask(Side::Spoke, Query::new(like.text("/apiVersion"), like.text("/kind").trim(), namespace, name))
    }

    fn expand(&self, entry: &Value) -> Resolved<Vec<Demand>> {
        let written = &entry["objectDefinition"];
        let kind = written.text("/kind");
        if kind.is_empty() || written.text("/apiVersion").is_empty() {
            return failed("an object template needs a kind and an apiVersion");
        }
        let (namespace, name) = (fixed(written, "namespace"), fixed(written, "name"));
        let namespaces = match self.find(written, namespace, name)? {
            (false, _) => vec![""],
            _ if !namespace.is_empty() => vec![namespace],
            _ => match self.selected()? {
                none if none.is_empty() && !written.text("/metadata/namespace").is_empty() => vec![""],
                none if none.is_empty() => {
                    return failed(format!("{kind} {name} has no namespace, and no namespaceSelector gives one"));
                }
                selected => selected,
            },
        };
        let mut demands = Vec::new();
        for namespace in namespaces {
            let names = match &entry["objectSelector"] {
                selector if selector.is_null() || !name.is_empty() => vec![name],
                selector => {
                    let all = self.find(written, namespace, "")?.1.iter();
                    all.filter(|object| picks(selector, object.at("/metadata/labels"))).map(Object::name).collect()
                }
            };
            for name in names {
                if let Some(object) = self.resolve(written, namespace, name)? {
                    demands.extend(self.demand(entry, object)?);
                }
            }
        }
        Ok(demands)
    }

    fn has_labels_to_match(&self) -> bool {
        self.namespaces.has("/matchLabels") || self.namespaces.has("/matchExpressions")
    }

    fn selects(&self) -> bool {
        self.has_labels_to_match() || !self.namespaces.list("/include").is_empty()
    }

    fn selected(&self) -> Resolved<Vec<&str>> {
        if !self.selects() {
            return Ok(Vec::new());
        }
        let is_selected = |namespace: &&Object| {
            let is_in = |list| self.namespaces.texts(list).any(|pattern| glob(pattern, namespace.name()));
            (self.namespaces.list("/include").is_empty() || is_in("/include"))
                && !is_in("/exclude")
                && picks(self.namespaces, namespace.at("/metadata/labels"))
                && (!namespace.is_terminating() || self.namespaces["terminatingInclusion"] == "IfMatch")
        };
        let (_, all) = self.on_spoke.ask(Side::Spoke, Query::new("v1", "Namespace", "", ""))?;
        Ok(all.iter().filter(is_selected).map(Object::name).collect())
    }

    /// `None` if the template skips the object.
    fn resolve(&self, written: &Value, namespace: &str, name: &str) -> Resolved<Option<Value>> {
        let mut context = json!({});
        if !namespace.is_empty() {
            context["ObjectNamespace"] = namespace.into();
        }
        if !name.is_empty() {
            context["ObjectName"] = name.into();
            context["Object"] = self.find(written, namespace, name)?.1.first().map_or(json!({}), |live| json!(live));
        }
        let resolved = if self.has_templates {
            template::resolve(written, Scope::spoke(self.on_spoke, context))?
        } else {
            Some(written.clone())
        };
        let Some(mut object) = resolved else { return Ok(None) };
        if !object.is_object() || !(object["metadata"].is_object() || object["metadata"].is_null()) {
            return failed(format!("the metadata of {} {name} is not a map", written.text("/kind")));
        }
        for (field, chosen) in [("namespace", namespace), ("name", name)] {
            let given = object["metadata"][field].text("").trim().to_owned();
            if !given.is_empty() || !chosen.is_empty() {
                object["metadata"][field] = if given.is_empty() { chosen.into() } else { given.into() };
            }
        }
        match object.text("/metadata/namespace") {
            given if given != namespace && self.selects() => failed(format!(
                "a {} is for namespace {given}, which is missing or not what the namespaceSelector picks",
                written.text("/kind")
            )),
            "" if self.find(written, fixed(written, "namespace"), fixed(written, "name"))?.0 => {
                failed(format!("the template of {} {name} gives no namespace", written.text("/kind")))
            }
            _ => Ok(Some(object)),
        }
    }

    /// `None` for an object without a name that is satisfied. Such a one is only ever checked.
    fn demand(&self, entry: &Value, mut object: Value) -> Resolved<Option<Demand>> {
        let compliance_type = ComplianceType::parse(entry.text("/complianceType"))?;
        let (is_namespaced, found) = self.find(&object, object.text("/metadata/namespace"), object.text("/metadata/name"))?;
        if let Some(metadata) = object["metadata"].as_object_mut().filter(|_| !is_namespaced) {
            metadata.remove("namespace");
        }
        let demand = Demand {
            metadata_type: match entry.text("/metadataComplianceType") {
                "" => compliance_type,
                own => ComplianceType::parse(own)?,
            },
            is_enforced: self.is_enforced,
            may_recreate: self.is_enforced && matches!(entry.text("/recreateOption"), "IfRequired" | "Always"),
            live: found.first().cloned(),
            ..Demand::plain(object, compliance_type)
        };
        let must_lack = compliance_type == ComplianceType::Lack;
        if !demand.object.text("/metadata/name").is_empty() {
            // Of the objects that a selector picks, only those that are like the template have to go.
            let is_picked = entry.has("/objectSelector") && entry.text("/objectDefinition/metadata/name").is_empty();
            let is_spared = must_lack && is_picked && !found.iter().any(|live| remedy::matches(&demand, live));
            return Ok((!is_spared).then_some(demand));
        }
        match found.iter().find(|live| remedy::matches(&demand, live)) {
            Some(live) if must_lack => failed(format!("{} exists, and must not", live.key())),
            None if !must_lack => failed(format!("no {} is as the policy describes it", demand.object.kind())),
            _ => Ok(None),
        }
    }
}

impl Demand {
    pub(super) fn plain(object: Value, compliance_type: ComplianceType) -> Self {
        Self {
            object: object.into(),
            compliance_type,
            metadata_type: compliance_type,
            is_enforced: true,
            may_recreate: false,
            live: None,
        }
    }
}
