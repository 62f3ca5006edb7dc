//! A chart-testing configuration. A key that we use is read in any YAML type that leaves no doubt, or refused by name.

use std::path::Path;

use serde_json::Value;

use crate::error::{Error, Result, all_or_errors};
use crate::model::Json;
use crate::{files, yaml};

#[derive(Debug, Default, PartialEq)]
pub struct ChartTesting {
    pub charts: Vec<String>,
    pub chart_dirs: Vec<String>,
    pub excluded_charts: Vec<String>,
    pub all: bool,
    pub upgrade: bool,
    pub exclude_deprecated: bool,
    pub target_branch: Option<String>,
    pub remote: Option<String>,
    pub namespace: Option<String>,
    pub ignored_keys: Vec<String>,
}

impl ChartTesting {
    pub fn read(path: &Path) -> Result<Self> {
        let origin = path.display().to_string();
        let document: Value = yaml::parse(&origin, &files::read_input(path)?)?;
        if !(document.is_object() || document.is_null()) {
            return Err(Error::input(format!("{origin} must hold keys with values")));
        }
        let mut config = Self::default();
        all_or_errors(document.entries("").filter(|(_, value)| !value.is_null()).map(|(key, value)| {
            config.set(key, value).map_err(|wanted| Error::input(format!("{origin}: `{key}` must be {wanted}")))
        }))?;
        if config.all && !config.charts.is_empty() {
            return Err(Error::input(format!("{origin}: `all` and `charts` cancel each other; keep one of them")));
        }
        Ok(config)
    }

    /// The error says what the value should have been.
    fn set(&mut self, key: &str, value: &Value) -> Result<(), &'static str> {
        match key.to_lowercase().as_str() {
            "charts" => self.charts = words(value)?,
            "chart-dirs" => self.chart_dirs = words(value)?,
            "excluded-charts" => self.excluded_charts = words(value)?,
            "all" => self.all = switch(value)?,
            "upgrade" => self.upgrade = switch(value)?,
            "exclude-deprecated" => self.exclude_deprecated = switch(value)?,
            "target-branch" => self.target_branch = word(value)?,
            "remote" => self.remote = word(value)?,
            "namespace" => self.namespace = word(value)?,
            _ => self.ignored_keys.push(key.into()),
        }
        Ok(())
    }
}

fn word(value: &Value) -> Result<Option<String>, &'static str> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
        Value::Number(number) if !number.is_f64() => Ok(Some(number.to_string())),
        Value::Number(_) | Value::Bool(_) => Err("text; put it in quotes, since YAML reads 3.10 as the number 3.1"),
        Value::Array(_) | Value::Object(_) => Err("a name"),
    }
}

fn words(value: &Value) -> Result<Vec<String>, &'static str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = items.iter().map(word).collect::<Result<Vec<_>, _>>()?;
    let parts = texts.iter().flatten().flat_map(|text| text.split(',')).map(str::trim);
    Ok(parts.filter(|part| !part.is_empty()).map(Into::into).collect())
}

fn switch(value: &Value) -> Result<bool, &'static str> {
    match value.as_str().map_or_else(|| value.to_string(), str::to_lowercase).as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "off" | "0" | "" => Ok(false),
        _ => Err("true or false"),
    }
}
