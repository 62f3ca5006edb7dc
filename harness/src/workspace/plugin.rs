//! A config management plugin, as `--plugin` declares it.

use std::path::Path;

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::model::Json;
use crate::{files, yaml};

const KIND: &str = "ConfigManagementPlugin";

#[derive(Clone)]
pub struct Plugin {
    /// What an Application calls it: its name, and its version if it has one.
    pub name: String,
    /// What `argocd-cmp-server` reads as `plugin.yaml`.
    pub config: Value,
}

/// The name becomes that of a socket.
fn is_name(text: &str) -> bool {
    (1..=40).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

impl Plugin {
    /// Whether it is `NAME=COMMAND`, as opposed to a file.
    pub fn is_inline(written: &str) -> bool {
        written.split_once('=').is_some_and(|(name, _)| is_name(name))
    }

    pub fn read_all(declared: &[String]) -> Result<Vec<Self>> {
        let mut plugins: Vec<Self> = Vec::new();
        for written in declared {
            for plugin in Self::read(written)? {
                if plugins.iter().any(|known| known.name == plugin.name) {
                    return Err(Error::input(format!("two plugins are called {}; keep one of them", plugin.name)));
                }
                plugins.push(plugin);
            }
        }
        Ok(plugins)
    }

    fn read(written: &str) -> Result<Vec<Self>> {
        match written.split_once('=').filter(|_| Self::is_inline(written)) {
            Some((name, command)) if command.trim().is_empty() => Err(Error::input(format!("--plugin {name} has no command"))),
            Some((name, command)) => {
                let spec = json!({"generate": {"command": ["sh", "-c", command]}, "preserveFileMode": true});
                let config =
                    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": KIND, "metadata": {"name": name}, "spec": spec});
                Ok(vec![Self { name: name.into(), config }])
            }
            None if files::is_input(written.as_ref()) => Self::read_file(written.as_ref()),
            // Not quoted, since a command may hold a secret.
            None => Err(Error::input("a value of --plugin is neither NAME=COMMAND nor a file")),
        }
    }

    /// The plugins in a file: its own documents, and those that its ConfigMaps hold for a sidecar to mount.
    fn read_file(path: &Path) -> Result<Vec<Self>> {
        let file = files::for_display(path);
        let documents = yaml::parse_manifests(&file, &files::read_input(path)?)?;
        let held = documents.iter().flat_map(|document| document.entries("/data"));
        let held = held.filter_map(|(key, text)| yaml::parse::<Value>(key, text.as_str()?).ok());
        let plugin = |config: Value| {
            let parts = [config.text("/metadata/name"), config.text("/spec/version")];
            let name = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
            match is_name(&name) && !parts[0].is_empty() && config.has("/spec/generate/command/0") {
                true => Ok(Self { name, config }),
                false => Err(Error::input(format!(
                    "a plugin in {file} needs `spec.generate.command`, and a name of up to 40 letters, digits and dashes"
                ))),
            }
        };
        let configs = held.chain(documents.iter().cloned()).filter(|config| config.text("/kind") == KIND);
        let plugins = configs.map(plugin).collect::<Result<Vec<_>>>()?;
        if plugins.is_empty() { Err(Error::input(format!("{file} holds no {KIND}"))) } else { Ok(plugins) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(declared: &[&str]) -> Result<Vec<String>, String> {
        let plugins = Plugin::read_all(&declared.iter().map(|text| text.to_string()).collect::<Vec<_>>());
        plugins.map(|plugins| plugins.into_iter().map(|plugin| plugin.name).collect()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_plugin_is_a_command_a_file_or_in_a_config_map() {
        let config = "{kind: ConfigManagementPlugin, metadata: {name: b}, spec: {version: v1, generate: {command: [cat]}}}";
        let file = tempfile::NamedTempFile::new().unwrap();
        let map = json!({"kind": "ConfigMap", "data": {"plugin.yaml": config.replace("name: b", "name: c")}});
        files::write(file.path(), format!("{config}\n---\n{map}")).unwrap();
        assert_eq!(names(&["a=X=1 cat *", file.path().to_str().unwrap()]).unwrap(), ["a", "c-v1", "b-v1"]);
    }

    #[test]
    fn a_plugin_that_could_not_run_is_refused() {
        assert!(names(&["a="]).unwrap_err().contains("has no command"));
        assert!(names(&["a=cat", "a=cat"]).unwrap_err().contains("two plugins"));
        assert!(names(&["../a=cat"]).unwrap_err().contains("neither NAME=COMMAND nor a file"));
    }
}
