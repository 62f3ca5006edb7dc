//! Which volumes a constraint lets a pod have.

use serde_json::Value;

use super::constraint::Constraint;
use super::violation::{FieldError, Violation, quoted};
use crate::model::Json;

/// The fields of a pod's volume that name its source.
const SOURCES: &str = "hostPath emptyDir gcePersistentDisk awsElasticBlockStore gitRepo secret nfs iscsi glusterfs \
    persistentVolumeClaim rbd flexVolume cinder cephfs flocker downwardAPI fc azureFile configMap vsphereVolume quobyte \
    azureDisk photonPersistentDisk projected portworxVolume scaleIO storageos csi ephemeral image";

/// A constraint spells three of the sources in its own way.
fn type_of(source: &str) -> &str {
    match source {
        "cephfs" => "cephFS",
        "storageos" => "storageOS",
        "vsphereVolume" => "vsphere",
        same => same,
    }
}

pub fn all_types<'a>() -> impl Iterator<Item = &'a str> {
    SOURCES.split(' ').map(type_of)
}

/// `path` is OpenShift's for the pod's security context, below which it reports a driver.
pub fn check(constraint: &Constraint, pod: &Value, path: &str) -> Vec<Violation> {
    let volumes = || pod.list("/spec/volumes").iter().enumerate();
    let types = volumes().filter_map(|(index, volume)| check_type(constraint, index, volume));
    let drivers = volumes().filter_map(|(index, volume)| check_driver(constraint, index, volume, path));
    types.chain(drivers).collect()
}

fn check_type(constraint: &Constraint, index: usize, volume: &Value) -> Option<Violation> {
    let (allowed, name) = (&constraint.volumes, volume.text("/name"));
    if allowed.has("*") {
        return None;
    }
    let path = format!("spec.volumes[{index}]");
    let Some(source) = SOURCES.split(' ').find(|source| !volume[source].is_null()) else {
        let error = FieldError::invalid(path, quoted(""), format!("unknown volume type for volume: {volume}"));
        return Some(error.mended_by(format!("volumes[{name}]"), "use another type of volume"));
    };
    let kind = type_of(source);
    let is_token = kind == "projected" && volume.list("/projected/sources").iter().all(belongs_to_account_token);
    if allowed.has(kind) || is_token && allowed.has("secret") {
        return None;
    }
    let error = FieldError::invalid(path, quoted(kind), format!("{kind} volumes are not allowed to be used"));
    Some(error.mended_by(format!("volumes[{name}].{source}"), "use another type of volume"))
}

fn check_driver(constraint: &Constraint, index: usize, volume: &Value, path: &str) -> Option<Violation> {
    let drivers: Vec<_> = constraint.allowed_flex_volumes.iter().map(|allowed| allowed.driver.as_str()).collect();
    let is_limited = !drivers.is_empty() && (constraint.volumes.has("flexVolume") || constraint.volumes.has("*"));
    let driver = volume.text("/flexVolume/driver");
    (is_limited && volume.has("/flexVolume") && !drivers.contains(&driver)).then(|| {
        FieldError::invalid(
            format!("{path}.volumes[{index}].driver"),
            quoted(driver),
            "Flexvolume driver is not allowed to be used",
        )
        .mended_by(format!("volumes[{}].flexVolume.driver", volume.text("/name")), format!("set it to {}", drivers.join(" or ")))
    })
}

/// Whether a projection is one of those that Kubernetes and OpenShift mount for every account, which count as a Secret.
fn belongs_to_account_token(projection: &Value) -> bool {
    let is_token = |token: &Value| token["path"] == "token" && token.text("/audience").is_empty();
    let is_authority = |map: &Value| {
        let file = match map.text("/name") {
            "kube-root-ca.crt" => "ca.crt",
            "openshift-service-ca.crt" => "service-ca.crt",
            _ => return false,
        };
        matches!(map.list("/items"), [item] if item["key"] == file && item["path"] == file)
    };
    let is_namespace = |item: &Value| {
        let field = &item["fieldRef"];
        item["path"] == "namespace" && field["apiVersion"] == "v1" && field["fieldPath"] == "metadata.namespace"
    };
    let (token, map, downward) = (&projection["serviceAccountToken"], &projection["configMap"], &projection["downwardAPI"]);
    [token, map, downward].iter().any(|part| !part.is_null())
        && (token.is_null() || is_token(token))
        && (map.is_null() || is_authority(map))
        && downward.list("/items").iter().all(is_namespace)
}
