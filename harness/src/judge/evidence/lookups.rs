//! Which of the names that pods looked up are outside the cluster.
//!
//! A name that the cluster's DNS does not serve is outside, whatever it looks like, unless it was only a
//! resolver's try on the way to a name of the cluster's own.

use std::collections::{BTreeSet, HashMap};

use super::World;
use crate::history::{Entry, Record};
use crate::model::{Json, Object};

const CLUSTER_DOMAIN: &str = ".cluster.local";

/// What a pod's resolver adds to a short name.
#[derive(Default)]
struct SearchList {
    namespace: String,
    /// Beyond the cluster's own.
    domains: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ServiceName {
    name: String,
    namespace: String,
    is_headless: bool,
}

impl ServiceName {
    fn of(object: &Object) -> Option<Self> {
        object.key().is("", "Service").then(|| Self {
            name: object.name().into(),
            namespace: object.namespace().into(),
            is_headless: object.text("/spec/clusterIP") == "None",
        })
    }
}

#[derive(Default)]
pub struct Lookups {
    /// The running step's names that went outside, each with the pod's address.
    step: Vec<(String, String)>,
    /// The same, for the whole scenario.
    unanswered: BTreeSet<(String, String)>,
    resolved: BTreeSet<(String, String)>,
    /// By the pod's address.
    search_lists: HashMap<String, SearchList>,
    /// Every Service that has existed or been rendered.
    services: BTreeSet<ServiceName>,
    /// The names that pods have given themselves under a headless Service.
    hostnames: BTreeSet<String>,
}

fn normal(name: &str) -> String {
    name.trim_end_matches('.').to_lowercase()
}

/// `name` without its last labels, if those are `domain`.
fn below<'a>(name: &'a str, domain: &str) -> Option<&'a str> {
    name.strip_suffix(domain)?.strip_suffix('.')
}

impl Lookups {
    pub fn observe(&mut self, record: &Record) {
        match &record.entry {
            Entry::StepStarted(_) => self.step.clear(),
            Entry::Lookup { host, address } => {
                self.step.push((host.clone(), address.clone()));
                self.unanswered.insert((normal(host), address.clone()));
            }
            Entry::Resolved { name, address } => self.resolved.extend([(normal(name), address.clone())]),
            Entry::Render { objects, .. } => self.services.extend(objects.iter().filter_map(ServiceName::of)),
            Entry::Object(pod) if pod.key().is("", "Pod") && pod.has("/status/podIP") => {
                let domains = pod.texts("/spec/dnsConfig/searches").map(normal).collect();
                self.search_lists
                    .insert(pod.text("/status/podIP").into(), SearchList { namespace: pod.namespace().into(), domains });
                self.hostnames.extend(pod.at("/spec/hostname").as_str().map(Into::into));
            }
            Entry::Object(object) => self.services.extend(ServiceName::of(object)),
            _ => {}
        }
    }

    /// The outside hosts of the running step, each with the address of the pod that asked.
    pub fn outside(&self, world: &World) -> Vec<(String, String)> {
        let is_outside = |(host, address): &&(String, String)| match world.header.format {
            1 => looks_outside(world, host),
            _ => self.is_outside(&normal(host), address),
        };
        self.step.iter().filter(is_outside).cloned().collect()
    }

    fn is_outside(&self, host: &str, address: &str) -> bool {
        let unknown = SearchList::default();
        let search = self.search_lists.get(address).unwrap_or(&unknown);
        let is_answered = |name: &str| {
            let own = format!(".{}.svc{CLUSTER_DOMAIN}", search.namespace);
            let suffixes = ["", CLUSTER_DOMAIN, &format!(".svc{CLUSTER_DOMAIN}"), &own];
            suffixes.iter().any(|suffix| self.resolved.contains(&(format!("{name}{suffix}"), address.into())))
        };
        let is_the_clusters = |name: &str| is_answered(name) || self.names_a_service(name, &search.namespace);
        // The resolver made `host` from this name. Where that is outside too, it is the one to report. A bare
        // word that the cluster does not know, though, can only have meant the host in the search domain.
        let was_searched_from = |name: &str| {
            let was_asked = self.unanswered.contains(&(name.into(), address.into()));
            name.ends_with(CLUSTER_DOMAIN) || was_asked && (name.contains('.') || is_the_clusters(name))
        };
        // No outside host has a name of one label, or one that ends in `svc`.
        let is_short_form = !host.contains('.') || host.ends_with(".svc") || is_the_clusters(host);
        !is_short_form && !search.domains.iter().filter_map(|domain| below(host, domain)).any(was_searched_from)
    }

    /// Whether the cluster answers this short name, asked from `namespace`, once the Service and its pods exist.
    fn names_a_service(&self, name: &str, namespace: &str) -> bool {
        let is_member = |label: &str| {
            let has_ordinal = label.rsplit_once('-').is_some_and(|(_, ordinal)| ordinal.parse::<u32>().is_ok());
            !label.contains('.') && (has_ordinal || self.hostnames.contains(label))
        };
        self.services.iter().any(|service| {
            let is_it = |relative: &str| {
                // An SRV name begins with its port's.
                let is_record = |prefix: &str| prefix.starts_with('_') || service.is_headless && is_member(prefix);
                relative == service.name || below(relative, &service.name).is_some_and(is_record)
            };
            below(name, &service.namespace).is_some_and(is_it) || service.namespace == namespace && is_it(name)
        })
    }
}

/// Format 1 does not say who answered, so a name's last label decides.
fn looks_outside(world: &World, host: &str) -> bool {
    let is_inside = |last: &str| {
        last == "svc"
            || world.objects.iter().any(|(key, _)| matches!(key.kind.as_str(), "Namespace" | "Service") && key.name == last)
    };
    host.rsplit_once('.').is_some_and(|(_, last)| !is_inside(last))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::history::StepInfo;

    const POD: &str = "10.244.0.9";

    fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Entry {
        let metadata = json!({"name": name, "namespace": namespace});
        Entry::Object(
            json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec, "status": {"podIP": POD}}).into(),
        )
    }

    fn lookup(host: &str) -> Entry {
        Entry::Lookup { host: host.into(), address: POD.into() }
    }

    /// The outside hosts of a pod in `shop` that also searches `corp.example`.
    fn outside(format: u32, entries: impl IntoIterator<Item = Entry>) -> Vec<String> {
        let header = json!({
            "format": format, "started": "2030-01-01T00:00:00Z", "name": "", "rerun": "", "provider": "kind", "evidence": [],
            "declared": [], "mode": "", "argocd": "", "kubernetes": "", "argocdNamespace": "argocd", "controller": "",
            "requireOrder": false, "disconnected": true, "openshiftStubs": false, "stubChildren": [], "keepUid": [], "allow": [],
            "forbid": [], "steps": ["install"], "expect": {},
        });
        let (mut world, mut lookups) = (World::new(serde_json::from_value(header).unwrap()), Lookups::default());
        let pod = object("Pod", "shop", "web", json!({"dnsConfig": {"searches": ["corp.example"]}}));
        for entry in std::iter::once(pod).chain(entries) {
            let record = Record { seq: 0, at: 0, entry };
            world.apply(&record);
            lookups.observe(&record);
        }
        lookups.outside(&world).into_iter().map(|(host, _)| host).collect()
    }

    #[test]
    fn a_namespace_or_service_hides_no_host_that_ends_in_its_name() {
        let entries = || {
            let objects =
                [object("Namespace", "", "dev", json!({})), object("Service", "shop", "app", json!({"clusterIP": "None"}))];
            objects.into_iter().chain(["example.dev", "example.app", "192.0.2.1"].map(lookup))
        };
        assert_eq!(outside(2, entries()), ["example.dev", "example.app", "192.0.2.1"]);
        assert_eq!(outside(1, entries()), ["192.0.2.1"], "stored histories keep their verdicts");
    }

    #[test]
    fn a_service_hides_no_host_that_begins_with_its_name() {
        let resolved = Entry::Resolved { name: "api.shop.svc.cluster.local".into(), address: POD.into() };
        let entries =
            [object("Service", "shop", "api", json!({})), resolved, lookup("api.example.com"), lookup("api.corp.example")];
        assert_eq!(outside(2, entries), ["api.example.com", "api.corp.example"]);
    }

    #[test]
    fn a_search_domain_on_a_name_of_the_cluster_is_not_outside() {
        assert_eq!(outside(2, [lookup("ledger.shop.svc.cluster.local.corp.example")]), [""; 0]);
    }

    #[test]
    fn a_search_domain_is_reported_only_where_it_completes_the_name() {
        let hosts = ["updates.example.com.corp.example", "updates.example.com", "intranet.corp.example", "intranet"];
        assert_eq!(outside(2, hosts.map(lookup)), ["updates.example.com", "intranet.corp.example"]);
    }

    #[test]
    fn short_names_of_a_service_that_comes_later_are_not_outside() {
        let hosts =
            ["db", "db.corp.example", "db.shop", "db.shop.corp.example", "db.shop.svc", "db-0.db", "db-1.db.shop", "_pg._tcp.db"];
        let service = object("Service", "shop", "db", json!({"clusterIP": "None"}));
        assert_eq!(outside(2, hosts.map(lookup).into_iter().chain([service])), [""; 0]);
    }

    #[test]
    fn a_short_name_that_the_cluster_then_answered_for_the_same_pod_is_not_outside() {
        let answered_for =
            |address: &str| Entry::Resolved { name: "node.db.shop.svc.cluster.local".into(), address: address.into() };
        assert_eq!(outside(2, [lookup("node.db"), answered_for(POD)]), [""; 0]);
        assert_eq!(outside(2, [lookup("node.db"), answered_for("10.244.0.10")]), ["node.db"]);
    }

    #[test]
    fn a_lookup_belongs_to_the_step_that_recorded_it() {
        let next = Entry::StepStarted(StepInfo { index: 1, bound: 0 });
        assert_eq!(outside(2, [lookup("old.example"), next, lookup("new.example")]), ["new.example"]);
    }
}
