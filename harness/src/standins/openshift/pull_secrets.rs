//! Gives each account a Secret for the cluster's own registry, and puts it back into the account's lists when it is removed.

use serde_json::{Value, json};

use super::{namespaces_in_use, owned_by};
use crate::history::Entry;
use crate::model::{Json, Key, Part};
use crate::standins::{Context, Reaction, StandIn};

const MANAGER: &str = "openshift.io/image-registry-pull-secrets_service-account-controller";
/// OpenShift makes these beside `default`.
const ACCOUNTS: [&str; 2] = ["builder", "deployer"];
/// What a name leaves for the account's part.
const LONGEST_STEM: usize = 47;

pub struct PullSecrets;

impl StandIn for PullSecrets {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let (api, mut entries) = (api.as_manager(MANAGER), Vec::new());
            for namespace in namespaces_in_use(world).map(|namespace| namespace.name()) {
                for name in ACCOUNTS
                    .into_iter()
                    .filter(|name| world.objects.get(&Key::new("", "ServiceAccount", namespace, name)).is_none())
                {
                    let account =
                        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}});
                    // A quota or a policy of the subject's may refuse these, as it would OpenShift's.
                    let _ = api.try_create(&account.into()).await?;
                }
                for account in world
                    .objects
                    .in_namespace("", "ServiceAccount", namespace)
                    .filter(|account| !account.is_terminating() && !api.spares(&account.key()))
                {
                    let stem = format!("{:.LONGEST_STEM$}", account.name());
                    let name =
                        format!("{}-dockercfg-{}", stem.trim_end_matches('.'), &crate::digest::short(account.key().id())[..5]);
                    if world.objects.get(&Key::new("", "Secret", namespace, &name)).is_none() {
                        let secret = json!({
                            "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/dockercfg", "stringData": {".dockercfg": "{}"},
                            "metadata": {"name": name, "namespace": namespace, "ownerReferences": owned_by(account)},
                        });
                        let _ = api.try_create(&secret.into()).await?;
                    }
                    let own = json!({"name": name});
                    let lacking =
                        ["imagePullSecrets", "secrets"].into_iter().filter(|list| !account[list].list("").contains(&own));
                    let patch: serde_json::Map<_, _> = lacking
                        .map(|list| (list.into(), account[list].list("").iter().chain([&own]).cloned().collect()))
                        .collect();
                    if !patch.is_empty() {
                        api.amend(account, "", Value::Object(patch)).await?;
                    }
                    let is_subjects = world.renderer.contains_key(&account.key());
                    entries.extend(is_subjects.then(|| Entry::StoodIn { part: Part::PullSecrets, object: account.key() }));
                }
            }
            Ok(entries)
        })
    }
}
