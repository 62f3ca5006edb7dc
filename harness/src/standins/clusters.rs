//! The clusters that the hub's Argo CD knows, each of which leads to a spoke of ours and never to the server that it names.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use url::Url;

use crate::cluster::{Api, ClusterSpec};
use crate::error::Result;
use crate::model::fleet::{GivenCluster, HOME, Origin, Place, SECRET_TYPE, entry, is_misspelling, own_server};
use crate::model::{IN_CLUSTER, Key, Object};
use crate::sources::Sources;
use crate::{digest, limits};

/// On a cluster Secret that we made.
const OURS: &str = "syncproof.test/cluster";
/// Argo CD reads this key as the core group's Secret, and a user's own is spelt without the underscore.
const IGNORED: &str = "resource.customizations.ignoreDifferences._Secret";

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub origin: Origin,
    /// As Argo CD knows it.
    pub server: String,
}

#[derive(Default)]
struct Known {
    members: Vec<Member>,
    /// What Secrets call the hub itself.
    home_names: Vec<String>,
    /// Further names of members, which share their server.
    aliases: BTreeMap<String, String>,
    /// The cluster Secrets that are rendered, each with its name and server.
    foreseen: BTreeMap<Key, [String; 2]>,
}

#[derive(Clone)]
pub struct Clusters {
    known: Arc<Mutex<Known>>,
    sources: Arc<Sources>,
    namespace: String,
    given: Vec<GivenCluster>,
    /// What the controller logs in with, on every spoke.
    pub token: String,
    /// `None` for an Argo CD that reaches no other cluster: a spoke's own, or one that cannot be told to use a proxy for it.
    proxy: Option<String>,
}

/// The host and port that the controller asks the proxy for. `None` if more than a tunnel would be needed.
fn authority(server: &str) -> Option<String> {
    let url = Url::parse(server).ok().filter(|url| url.scheme() == "https" && url.path() == "/")?;
    Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?))
}

fn own_secret(name: &str) -> String {
    format!("syncproof-cluster-{}", digest::short(name))
}

impl Known {
    /// `None` for a cluster that nothing speaks for or against.
    fn place(&self, name: &str, server: &str) -> Option<Place> {
        let name = self.aliases.get(name).map_or(name, String::as_str);
        let is_it = |own_name: &str, own_server: &str| if server.is_empty() { own_name == name } else { own_server == server };
        if server == IN_CLUSTER || server.is_empty() && (name == HOME || self.home_names.iter().any(|own| own == name)) {
            return Some(Place::Home);
        } else if let Some(member) = self.members.iter().find(|member| is_it(&member.name, &member.server)) {
            return Some(Place::Spoke(member.name.clone()));
        } else if let Some((secret, _)) = self.foreseen.iter().find(|(_, [name, server])| is_it(name, server)) {
            return Some(Place::Awaited(secret.clone()));
        }
        let names = self.members.iter().filter(|member| member.origin != Origin::Named);
        let is_mistake = match (name, server) {
            // Argo CD wants exactly one of the two.
            _ if name.is_empty() == server.is_empty() => true,
            (_, "") => {
                let is_listed_in_full = self.members.iter().any(|member| member.origin == Origin::Given);
                is_listed_in_full
                    || name.contains("{{")
                    || names.map(|member| &*member.name).chain([HOME]).any(|own| is_misspelling(name, own))
            }
            _ => {
                let is_meant_for_home =
                    server.contains("//kubernetes.default") || strsim::damerau_levenshtein(server, IN_CLUSTER) <= 2;
                is_meant_for_home
                    || Url::parse(server).is_err()
                    || names.into_iter().any(|member| is_misspelling(server, &member.server))
            }
        };
        is_mistake.then_some(Place::Nowhere)
    }
}

impl Clusters {
    pub fn new(spec: &ClusterSpec<'_>, proxy_url: String) -> Self {
        Self {
            known: Arc::default(),
            sources: spec.sources.clone(),
            namespace: spec.argocd.namespace.clone(),
            given: spec.scenario.options.fleet.clusters.clone(),
            token: digest::token(),
            proxy: (spec.spoke.is_none() && spec.scenario.versions.argocd.at_least("2.13")).then_some(proxy_url),
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn member(&self, name: &str) -> Option<Member> {
        self.known().members.iter().find(|member| member.name == name).cloned()
    }

    pub fn lead(&self, member: &Member, address: std::net::SocketAddr) {
        authority(&member.server).into_iter().for_each(|authority| self.sources.lead_to(authority, address));
    }

    fn is_cluster_secret(&self, object: &Object) -> bool {
        object.key().is("", "Secret") && object.namespace() == self.namespace && object.label(SECRET_TYPE) == Some("cluster")
    }

    /// Notes the clusters that a later wave will declare, so that none of them is assumed before its time.
    pub fn foresee(&self, manifests: &[Object]) {
        let secrets = manifests.iter().filter(|manifest| self.is_cluster_secret(manifest));
        self.known().foreseen.extend(secrets.map(|secret| (secret.key(), ["name", "server"].map(|name| entry(secret, name)))));
    }

    /// Where a destination leads. A cluster that only the destination speaks of is registered now; the flag says so.
    pub async fn locate(&self, api: &Api, name: &str, server: &str) -> Result<(Place, bool)> {
        let server = server.trim_end_matches('/');
        // A Secret's server is rewritten unless a tunnel can stand for it, and then no Secret will ever answer to that one.
        let is_kept = server.is_empty() || self.proxy.is_some() && authority(server).is_some();
        let place = self.known().place(name, server).filter(|place| is_kept || !matches!(place, Place::Awaited(_)));
        let out_of_reach = |why: String| Ok((Place::OutOfReach(why), false));
        match place {
            Some(Place::Spoke(_)) | None if self.proxy.is_none() => out_of_reach("a spoke needs Argo CD 2.13 or later".into()),
            Some(place) => Ok((place, false)),
            None if !server.is_empty() && authority(server).is_none() => {
                out_of_reach("only a server with `https` and no path can be stood in for. Name the cluster instead".into())
            }
            None if self.known().members.iter().filter(|member| member.origin == Origin::Named).count() >= limits::SPOKES => {
                out_of_reach(format!("a scenario has at most {} spokes", limits::SPOKES))
            }
            None => {
                let name =
                    Some(name.to_owned()).filter(|name| !name.is_empty()).or_else(|| authority(server)).unwrap_or_default();
                let name = name.trim_end_matches(":443").to_owned();
                let server = if server.is_empty() { own_server(&name) } else { server.into() };
                self.register(api, Member { name: name.clone(), origin: Origin::Named, server }, &BTreeMap::new()).await?;
                Ok((Place::Spoke(name), true))
            }
        }
    }

    pub async fn give(&self, api: &Api, given: &GivenCluster) -> Result<()> {
        // A prerequisite may have declared it already.
        if self.member(&given.name).is_some() {
            return Ok(());
        }
        self.register(
            api,
            Member { name: given.name.clone(), origin: Origin::Given, server: own_server(&given.name) },
            &given.labels,
        )
        .await
    }

    async fn register(&self, api: &Api, member: Member, labels: &BTreeMap<String, String>) -> Result<()> {
        let mut labels = json!(labels);
        labels[SECRET_TYPE] = "cluster".into();
        let metadata = json!({"name": own_secret(&member.name), "namespace": self.namespace, "labels": labels, "annotations": {OURS: "true"}});
        let entries = json!({"name": member.name, "server": member.server, "config": self.config()});
        let name = member.name.clone();
        self.admit(member);
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries}).into();
        api.try_apply(&secret)
            .await?
            .map(drop)
            .map_err(|refusal| crate::error::Error::input(format!("cluster {name}: {}", refusal.message)))
    }

    fn admit(&self, member: Member) {
        authority(&member.server).into_iter().for_each(|authority| self.sources.expect_cluster(authority));
        let mut known = self.known();
        known.members.retain(|other| other.name != member.name);
        known.members.push(member);
    }

    /// The tunnel ends on loopback, at a server that is there for this scenario alone.
    fn config(&self) -> String {
        json!({"bearerToken": self.token, "tlsClientConfig": {"insecure": true}, "proxyUrl": self.proxy}).to_string()
    }

    /// A cluster Secret as it is to be stored: with our way in, in place of credentials, commands and proxies of its own.
    pub async fn redirect(&self, api: &Api, written: &Value, is_dry_run: bool) -> Result<Option<Value>> {
        let (secret, server) = (Object::from(written.clone()), entry(written, "server"));
        let server = server.trim_end_matches('/');
        let name = Some(entry(written, "name")).filter(|name| !name.is_empty()).unwrap_or_else(|| secret.name().into());
        if secret.annotation(OURS).is_some() || server.is_empty() {
            return Ok(None);
        }
        let reached = match authority(server) {
            _ if server == IN_CLUSTER => server.into(),
            // Nothing listens on port 0.
            _ if self.proxy.is_none() => format!("https://127.0.0.1:0/{}", digest::short(&name)),
            Some(_) => server.to_owned(),
            None => own_server(&name),
        };
        if !is_dry_run {
            self.adopt(api, &name, &reached).await?;
        }
        let mut stored = written.clone();
        // Argo CD would use a login or a proxy from `config` even for its own cluster.
        let config = if server == IN_CLUSTER { "{}".into() } else { self.config() };
        for (field, value) in [("server", reached), ("config", config)] {
            stored["data"][field] = BASE64_STANDARD.encode(value).into();
        }
        for (label, value) in self.given.iter().filter(|given| given.name == name).flat_map(|given| &given.labels) {
            stored["metadata"]["labels"][label] = value.as_str().into();
        }
        Ok(Some(stored))
    }

    /// The declaration takes the place of a Secret that we had made for the same cluster.
    async fn adopt(&self, api: &Api, name: &str, server: &str) -> Result<()> {
        let twin = self.known().members.iter().find(|member| member.name == name || member.server == server).cloned();
        if let Some(twin) = twin.as_ref().filter(|twin| twin.origin != Origin::Declared) {
            api.try_delete(&Key::new("", "Secret", &self.namespace, &own_secret(&twin.name))).await?;
        }
        if server == IN_CLUSTER {
            let mut known = self.known();
            known.members.retain(|member| member.name != name);
            known.home_names.push(name.into());
        } else {
            let origin = if self.given.iter().any(|given| given.name == name) { Origin::Given } else { Origin::Declared };
            // Its spoke may be running already, under the name that it had.
            let first = twin.map_or(name.into(), |twin| twin.name);
            self.known().aliases.insert(name.into(), first.clone());
            self.admit(Member { name: first, origin, server: server.into() });
        }
        // What we change is no drift of the subject's.
        let labels =
            self.given.iter().flat_map(|given| given.labels.keys()).map(|label| format!(".metadata.labels[{}]", json!(label)));
        let fields = labels.chain([".data, .stringData | .config, .server".into()]);
        let ours: Vec<_> =
            fields.map(|field| format!(r#"select(.metadata.labels["{SECRET_TYPE}"] == "cluster") | {field}"#)).collect();
        let patch = json!({"data": {IGNORED: json!({"jqPathExpressions": ours}).to_string()}});
        api.try_patch(&Key::new("", "ConfigMap", &self.namespace, "argocd-cm"), "", &patch).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn known(origin: Origin) -> Known {
        let members = vec![Member { name: "north".into(), origin, server: "https://north.example".into() }];
        let foreseen = [(Key::new("", "Secret", "argocd", "later"), ["south", "https://south.example"].map(Into::into))].into();
        Known { members, home_names: vec!["hub".into()], aliases: [("polar".into(), "north".into())].into(), foreseen }
    }

    #[test]
    fn a_destination_leads_home_to_a_spoke_or_to_a_secret_that_is_due() {
        let known = known(Origin::Declared);
        for (name, server) in [("", IN_CLUSTER), (HOME, ""), ("hub", "")] {
            assert_eq!(known.place(name, server), Some(Place::Home));
        }
        let north = Some(Place::Spoke("north".into()));
        for (name, server) in [("north", ""), ("polar", ""), ("", "https://north.example")] {
            assert_eq!(known.place(name, server), north);
        }
        assert!(matches!(known.place("south", ""), Some(Place::Awaited(_))));
    }

    #[test]
    fn an_unknown_cluster_is_assumed_unless_it_is_a_mistake() {
        let declared = known(Origin::Declared);
        assert_eq!([declared.place("prod", ""), declared.place("", "https://prod.example:6443")], [None, None]);
        let mistakes = [
            ("nroth", ""),
            ("in-clustr", ""),
            ("", "https://kubernetes.default"),
            ("", "prod.example"),
            ("", ""),
            ("a", "https://b"),
        ];
        for (name, server) in mistakes {
            assert_eq!(declared.place(name, server), Some(Place::Nowhere), "{name} {server}");
        }
        assert_eq!(known(Origin::Given).place("prod", ""), Some(Place::Nowhere));
    }
}
