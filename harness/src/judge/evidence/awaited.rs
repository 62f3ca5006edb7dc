//! Containers that must end before their workload is healthy, and that name something which a sync creates only afterwards.

use serde_json::Value;

use super::{World, rbac};
use crate::model::{Json, Key, Object, Workload, position, workload, workload::arguments};

pub struct Awaited {
    pub container: String,
    pub object: Key,
    /// Whether the command does nothing but wait for it. A script may give up and go on.
    pub is_certain: bool,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '-')).filter(|word| !word.is_empty())
}

/// Whether it has `job/NAME`, `job NAME` or `job.batch/NAME`, as kubectl and k8s-wait-for take them.
fn spells_out(container: &Value, key: &Key) -> bool {
    let text = arguments(container).join(" ");
    let words: Vec<_> = words(&text).filter(|word| !["batch", "apps"].contains(word)).collect();
    let is_kind =
        |word: &str| word.trim_end_matches("-wr").trim_end_matches("-we").trim_end_matches('s').eq_ignore_ascii_case(&key.kind);
    words.windows(2).any(|pair| is_kind(pair[0]) && pair[1] == key.name)
}

fn only_waits(container: &Value) -> bool {
    match arguments(container)[..] {
        _ if container.text("/image").contains("k8s-wait-for") => !container.has("/command"),
        ["kubectl", ref rest @ ..] => rest.contains(&"wait") || rest.contains(&"rollout"),
        _ => false,
    }
}

/// Whether it has the name where a host's belongs.
fn connects_to(container: &Value, name: &str) -> bool {
    let is_it = |text: &str| words(text).next() == Some(name);
    let text = arguments(container).join(" ");
    let after = |mark: &str| text.split(mark).skip(1).any(is_it);
    let in_variable = |variable: &Value| {
        let (label, value) = (variable.text("/name"), variable.text("/value"));
        label.ends_with("HOST") && is_it(value) || ["://", "@"].iter().any(|mark| value.split(mark).skip(1).any(is_it))
    };
    let is_probed = words(&text).any(|word| ["nc", "nslookup", "getent", "pg_isready"].contains(&word))
        && words(&text).any(|word| word == name);
    is_probed || ["://", "/dev/tcp/", " -h "].into_iter().any(after) || container.list("/env").iter().any(in_variable)
}

/// What the rendered workload's init containers name, and if it runs once, its other containers too.
pub fn by(world: &World, workload: &Key) -> Vec<Awaited> {
    let rendered = world.rendered(workload).and_then(|(app, manifest)| Some((app, manifest, workload::pod_template(manifest)?)));
    let Some((app, manifest, template)) = rendered.filter(|_| world.trusts_silence() && workload.kind != "CronJob") else {
        return Vec::new();
    };
    let is_later = |other: &&Object| {
        matches!(other.kind(), "Job" | "Service" | "Deployment" | "StatefulSet")
            && other.namespace() == manifest.namespace()
            && position(manifest).is_some_and(|own| position(other) > Some(own))
            && world.step.before.get(&other.key()).is_none()
    };
    let main = template.list("/spec/containers").iter().filter(|_| Workload(manifest).runs_once());
    // A sidecar is an init container that never ends.
    let blocking = template.list("/spec/initContainers").iter().filter(|container| !container.has("/restartPolicy")).chain(main);
    let later: Vec<_> = world.renders[app].values().filter(is_later).map(Object::key).collect();
    let awaited = |container: &Value| {
        let is_waiter = only_waits(container);
        let is_meant = |key: &&Key| {
            let waits = is_waiter || arguments(container).iter().any(|text| text.contains("wait") || text.contains("until"));
            // A program that makes certificates names its Service too, and has rights of its own.
            waits && spells_out(container, key)
                || key.kind == "Service" && connects_to(container, &key.name) && !rbac::has_own_rights(world, manifest)
        };
        let object = later.iter().find(is_meant)?.clone();
        Some(Awaited {
            container: container.text("/name").into(),
            is_certain: is_waiter && spells_out(container, &object),
            object,
        })
    };
    blocking.filter_map(awaited).collect()
}

/// The object that surely keeps one of the pod's containers from ending now.
pub fn holding(world: &World, pod: &Object) -> Option<Key> {
    let awaited = by(world, &world.objects.workload_of(pod)).into_iter().filter(|awaited| awaited.is_certain);
    awaited.map(|awaited| awaited.object).find(|object| !world.ever_live.contains(object))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_counts_where_a_host_or_an_awaited_object_stands() {
        let script = |text: &str| json!({"command": ["sh", "-c", text]});
        let connecting = ["until nc -z db 5432; do sleep 1; done", "curl http://db.shop:80/", "psql -h db"].map(script);
        assert!(connecting.iter().all(|container| connects_to(container, "db")));
        assert!(connects_to(&json!({"env": [{"name": "URL", "value": "pg://user@db/shop"}]}), "db"));
        assert!(!["echo db", "curl http://db-admin/db"].map(script).iter().any(|container| connects_to(container, "db")));
        let job = Key::new("batch", "Job", "shop", "migrate");
        assert!(
            spells_out(&script("kubectl wait job.batch/migrate"), &job)
                && spells_out(&json!({"args": ["job-wr", "migrate"]}), &job)
        );
        assert!(!spells_out(&script("kubectl wait pod/migrate"), &job));
    }
}
