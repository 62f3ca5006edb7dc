//! One Policy on one cluster: looks up what it reads, and makes the writes that it calls for.

use http::Method;
use serde_json::{Value, json};

use crate::cluster::{Api, Resource};
use crate::error::{Error, Refusal, Result};
use crate::model::acm::{self, Answer, Compliance, Demand, Findings, Lookups, Query, Remedy, Side, Unresolved};
use crate::model::{Json, Object, group_of};
use crate::standins::Context;

const OPTIONS: &str = "fieldManager=config-policy-controller&fieldValidation=Strict";

pub struct Target<'a> {
    pub context: Context<'a>,
    pub api: &'a Api,
    /// Its ManagedCluster.
    pub cluster: &'a Object,
}

enum Standing {
    Met,
    /// It has been written, and the next pass will see.
    Written,
    Refused(String),
    Violated,
}

/// `None` for a kind that the cluster does not serve.
async fn resource(api: &Api, api_version: &str, kind: &str) -> Result<Option<Resource>> {
    match api.resource(group_of(api_version), kind).await {
        Err(Error::UnknownKind { .. }) => Ok(None),
        known => Ok(Some(Resource { api_version: api_version.into(), ..known? })),
    }
}

fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

async fn look_up(api: &Api, query: &Query) -> Result<Answer> {
    let Some(resource) = resource(api, &query.api_version, &query.kind).await? else { return Ok(Answer::Unserved) };
    let by_name = if query.name.is_empty() { String::new() } else { format!("metadata.name={}", query.name) };
    let path = format!(
        "{}?fieldSelector={}&labelSelector={}",
        resource.path(&escaped(&query.namespace)),
        escaped(&by_name),
        escaped(&query.selector)
    );
    let Ok(list) = api.try_get(&path).await? else { return Ok(Answer::Unserved) };
    let typed = |item: &Value| {
        let mut item = item.clone();
        json_patch::merge(&mut item, &json!({"apiVersion": query.api_version, "kind": query.kind}));
        Object::from(item)
    };
    let is_findable = !resource.namespaced || query.name.is_empty() || !query.namespace.is_empty();
    Ok(Answer::Served {
        is_namespaced: resource.namespaced,
        objects: list.list("/items").iter().filter(|_| is_findable).map(typed).collect(),
    })
}

impl Target<'_> {
    pub async fn enforce(&self, policy: &Object, findings: &mut Findings) -> Result<Compliance> {
        let (name, mut compliance) = (self.cluster.name(), Compliance::Compliant);
        for demand in self.demands(policy).await? {
            let mut say = |is_sure: bool, why: String| {
                let list = if is_sure { &mut findings.violations } else { &mut findings.doubts };
                list.push(format!("on {name}, {why}"));
                Compliance::NonCompliant
            };
            compliance = compliance.max(match demand {
                Err(Unresolved::Pending(_)) => Compliance::Pending,
                Err(Unresolved::Failed(why)) => say(true, why),
                Err(why) => say(false, why.to_string()),
                Ok(demand) => match self.meet(&demand).await? {
                    Standing::Met => Compliance::Compliant,
                    Standing::Written => Compliance::Unknown,
                    Standing::Refused(why) => say(true, format!("{} was rejected: {why}", demand.object.key())),
                    // A real cluster holds much that ours does not.
                    Standing::Violated => {
                        say(false, format!("{} is not as it asks, and no write of its own mends that", demand.object.key()))
                    }
                },
            });
        }
        Ok(compliance)
    }

    async fn demands(&self, policy: &Object) -> Result<Vec<Result<Demand, Unresolved>>> {
        let (mut on_hub, mut on_spoke) = (Lookups::default(), Lookups::default());
        loop {
            let demands = acm::demands(&self.context.world.objects, policy, self.cluster, &on_hub, &on_spoke);
            let mut is_complete = true;
            for demand in &demands {
                if let Err(Unresolved::Needs(side, query)) = demand {
                    let (lookups, api) =
                        if *side == Side::Hub { (&mut on_hub, self.context.api) } else { (&mut on_spoke, self.api) };
                    lookups.insert(query.clone(), look_up(api, query).await?);
                    is_complete = false;
                }
            }
            if is_complete {
                return Ok(demands);
            }
        }
    }

    async fn meet(&self, demand: &Demand) -> Result<Standing> {
        let (key, remedy) = (demand.object.key(), acm::remedy(demand, demand.live.as_deref()));
        let Some(resource) = resource(self.api, demand.object.text("/apiVersion"), &key.kind).await? else {
            return Ok(Standing::Violated);
        };
        let collection = resource.path(&escaped(&key.namespace));
        let own = format!("{collection}/{}", escaped(&key.name));
        let send = async |method, path: String, body: &Value| self.api.send(method, &path, "application/json", Some(body)).await;
        let answer = match remedy {
            Remedy::Compliant => return Ok(Standing::Met),
            Remedy::Violated => return Ok(Standing::Violated),
            Remedy::Delete => return self.api.try_delete(&key).await.map(|()| Standing::Written),
            Remedy::Create(object) => send(Method::POST, format!("{collection}?{OPTIONS}"), &object).await?,
            Remedy::Replace(object) => send(Method::PUT, format!("{own}?{OPTIONS}"), &object).await?,
            Remedy::DryRun(object) => match send(Method::PUT, format!("{own}?{OPTIONS}&dryRun=All"), &object).await? {
                Ok(answer) if demand.live.as_ref().is_some_and(|live| acm::is_unchanged(live, &answer)) => {
                    return Ok(Standing::Met);
                }
                Ok(_) if !demand.is_enforced => return Ok(Standing::Violated),
                Ok(_) => send(Method::PUT, format!("{own}?{OPTIONS}"), &object).await?,
                refused => refused,
            },
        };
        Ok(match answer {
            Ok(_) | Err(Refusal { code: 409, .. }) => Standing::Written,
            Err(Refusal { code: 422, .. }) if demand.may_recreate && demand.live.is_some() => {
                self.api.try_delete(&key).await.map(|()| Standing::Written)?
            }
            Err(refusal) => Standing::Refused(refusal.message),
        })
    }
}
