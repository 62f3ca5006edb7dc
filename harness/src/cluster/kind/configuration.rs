//! The configuration that kind is given.

use serde_json::{Value, json};

use crate::cluster::ClusterSpec;
use crate::error::{Error, Result};
use crate::model::Json;
use crate::toolchain::KindImages;
use crate::{data, files, yaml};

fn count(spec: &ClusterSpec<'_>) -> usize {
    spec.scenario.options.cluster.nodes.map_or(1, usize::from)
}

/// Whether the scenario takes the one plain node, which alone can be restored.
pub fn is_stock(spec: &ClusterSpec<'_>) -> bool {
    spec.scenario.options.cluster.kind_config.is_none() && count(spec) == 1
}

pub fn of(spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Value> {
    let ours: Value = data::parsed("kind/cluster.yaml");
    let mut config = match &spec.scenario.options.cluster.kind_config {
        Some(path) => yaml::parse(&files::for_display(path), &files::read_input(path)?)?,
        None => json!({"kind": ours["kind"], "apiVersion": ours["apiVersion"]}),
    };
    let mut nodes = Some(config.list("/nodes").to_vec())
        .filter(|nodes| !nodes.is_empty())
        .unwrap_or_else(|| vec![json!({"role": "control-plane"})]);
    if !config.is_object()
        || nodes.iter().any(|node| !node.is_object())
        || nodes.iter().filter(|node| node["role"] != "worker").count() != 1
    {
        return Err(Error::input(
            "the kind configuration must have exactly one control-plane node, whose audit log is the evidence",
        ));
    }
    nodes.resize(nodes.len().max(count(spec)), json!({"role": "worker"}));
    let etcd = images.etcd.iter().filter_map(|image| image.split_once("/etcd:")).map(|(repository, tag)| {
        json!({"kind": "ClusterConfiguration", "etcd": {"local": {"imageRepository": repository, "imageTag": tag}}})
            .to_string()
            .into()
    });
    let shortcuts = spec.scenario.options.cluster.kind_config.is_none().then(|| data::text("kind/shortcuts.yaml").into());
    let written = config.list("/kubeadmConfigPatches").iter().chain(ours.list("/kubeadmConfigPatches")).cloned();
    config["kubeadmConfigPatches"] = written.chain(etcd).chain(shortcuts).collect();
    config["nodes"] = nodes.into();
    Ok(config)
}
