//! A workload whose pods admission turns away, and whether that will clear by itself.

use super::{Analysis, Obstacle, State, Vertex, Wait};
use crate::judge::evidence::messages::{self, Refuser};
use crate::judge::evidence::{World, rbac, rbac::Action, webhooks, words::named};
use crate::model::openshift::{SCC, SECURITY};
use crate::model::{ADMISSION, Event, Json, Key, Object, Pod, RBAC, Workload, workload::Need};

/// An Event is written a little after what it reports, in milliseconds.
const EVENT_LAG: u64 = 700;

impl Analysis<'_> {
    /// `None` if the last thing that its controller met was no refusal.
    pub(super) fn refused_pods(&mut self, object: &Object) -> Option<Vertex> {
        let (world, key) = (self.world, object.key());
        let event = last_refusal(world, &key)?;
        let (message, at) = (event.message(), world.written.get(&event.0.key()).copied().unwrap_or(0));
        let is_later = |pod: &Object| pod.time("/metadata/creationTimestamp") >= event.0.time("/lastTimestamp");
        if !object.holds("ReplicaFailure") && world.pods_of(&key).any(|pod| !world.trusts_silence() || is_later(pod)) {
            return None;
        }
        let hook = messages::webhook_in(message);
        let absent = Workload(object).classes().find(|class| world.objects.get(class).is_none());
        let refused = Obstacle::PodRefused { key: key.clone(), why: message.into() };
        Some(match (absent.or_else(|| webhooks::absent_backend(world, hook?)), hook) {
            (Some(absent), _) => Vertex::all(
                vec![Wait::Missing(Need::whole(absent))],
                format!("{} cannot create a pod without it", named(world, &key)),
            ),
            (None, Some(hook)) if !webhooks::is_real(world, message) => Vertex::undecided(webhooks::not_run(hook, &key)),
            // The account has come since, and the controller will try again.
            _ if message.contains("looking up service account") || messages::is_passing(message) => {
                Vertex::new(State::Moving, format!("{key} will try again to create its pods"))
            }
            _ if message.contains(" is invalid: ") => Vertex::failed(refused),
            _ => {
                let ailing = Vertex::new(State::Ailing(refused), format!("{key} cannot create its pods"));
                if world.trusts_silence() { self.outlook(&key, message, at, ailing) } else { ailing }
            }
        })
    }

    fn outlook(&mut self, key: &Key, message: &str, refused_at: u64, ailing: Vertex) -> Vertex {
        let (world, refuser) = (self.world, messages::refuser(message));
        let grounds = grounds(world, key, &refuser);
        let changed = match grounds.iter().filter_map(|ground| world.written.get(ground)).max() {
            Some(written) => *written,
            None => self.evidence.repeats.last_arrival(world, key),
        };
        // Until the controller has been refused under the present rules, its retry is a mover.
        let is_stale = refused_at < changed + EVENT_LAG;
        if is_stale || matches!(refuser, Refuser::Webhook(_)) && refused_at < changed + super::pod::CONTAINERS_TIME {
            return ailing;
        }
        let mut helpers = Vec::new();
        for (cure, ground) in cures(world, key, &refuser, grounds) {
            let able = self.producers(&Wait::Ready(key.clone()), &cure);
            helpers.extend(able.into_iter().map(|helper| (helper.subject(world), ground.clone())));
        }
        for (helper, ground) in helpers {
            let Some((pod, _)) = world.started_pods.values().find(|(_, workload)| *workload == helper) else {
                match helper.kind.as_str() {
                    "CronJob" => return ailing,
                    _ => continue,
                }
            };
            let command = pod["spec"]["containers"].to_string();
            let names_it = command.contains(&stem(&rbac::plural(world, &ground)))
                || refuser == Refuser::Constraints && command.contains("scc");
            match world.runs_containers() {
                true => return ailing,
                // An operator that may change anything was not written to change this.
                false if Pod(pod).is_long_running() && !names_it => {}
                false => {
                    let why = format!("{helper} may change {ground}, and its containers do not run here. Use --provider kind");
                    return Vertex::undecided(format!("the pods of {key} are refused, but {why}"));
                }
            }
        }
        ailing.still_if(true)
    }
}

/// A controller's backoff outlasts a step, so one of an earlier step counts too.
fn last_refusal<'a>(world: &'a World, workload: &'a Key) -> Option<Event<'a>> {
    let is_refusal = |event: &Event| matches!(event.reason(), "FailedCreate" | "ReplicaSetCreateError");
    let is_about_it = |event: &Event| {
        let subject = world.objects.get(&event.subject()).filter(|live| live.uid() == event.0.text("/involvedObject/uid"));
        subject.is_some_and(|live| world.objects.lineage(live).contains(workload))
    };
    let earlier = world.objects.in_namespace("", "Event", &workload.namespace).map(Event).filter(|_| world.trusts_silence());
    let earlier = earlier.filter(is_refusal).filter(is_about_it).max_by_key(|event| event.0.version());
    world.warnings_about(workload).into_iter().rfind(is_refusal).or(earlier)
}

/// As much of a resource's name as its short forms share.
fn stem(plural: &str) -> String {
    format!("{plural:.5}")
}

/// The requests that could lift a refusal, each with what it would change.
fn cures(world: &World, workload: &Key, refuser: &Refuser, mut grounds: Vec<Key>) -> Vec<(Action, Key)> {
    let mut cures = Vec::new();
    if *refuser == Refuser::Constraints {
        // Whoever may grant one constraint is taken to be able to grant any.
        grounds = vec![Key::new(RBAC, "RoleBinding", &workload.namespace, "*"), Key::new(SECURITY, SCC, "", "anyuid")];
        let binding = Action::new(&["create"], RBAC, "rolebindings", &workload.namespace, "");
        cures.push((binding, grounds.remove(0)));
    }
    let changing = |ground: Key| {
        let (verbs, plural) = (["update", "patch", "delete"], rbac::plural(world, &ground));
        (Action::new(&verbs, &ground.group, &plural, scope_of(&ground), &ground.name), ground)
    };
    cures.into_iter().chain(grounds.into_iter().map(changing)).collect()
}

/// A Namespace counts as being inside itself.
fn scope_of(key: &Key) -> &str {
    if key.kind == "Namespace" { &key.name } else { &key.namespace }
}

/// The objects, live or since deleted, that the refusal follows from. Empty if that is not known.
fn grounds(world: &World, workload: &Key, refuser: &Refuser) -> Vec<Key> {
    let namespace = Key::new("", "Namespace", "", &workload.namespace);
    let of_kind = |kind: &str| {
        let is_it = |key: &&Key| key.kind == kind && [&workload.namespace, ""].contains(&key.namespace.as_str());
        world.ever_live.iter().filter(is_it).cloned().collect::<Vec<_>>()
    };
    match refuser {
        Refuser::PodSecurity => vec![namespace],
        Refuser::Constraints => {
            let rights = ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", SCC].map(of_kind);
            [rights.concat(), vec![namespace]].concat()
        }
        Refuser::Quota(name) => [vec![Key::new("", "ResourceQuota", &workload.namespace, name)], of_kind("LimitRange")].concat(),
        Refuser::LimitRange => of_kind("LimitRange"),
        Refuser::Policy(name) => {
            let policy = Key::new(ADMISSION, "ValidatingAdmissionPolicy", "", name);
            let parameter = world.objects.get(&policy).map_or("", |policy| policy.text("/spec/paramKind/kind"));
            let parameters = world.ever_live.iter().filter(|key| key.kind == parameter).cloned().collect();
            [vec![policy, namespace], of_kind("ValidatingAdmissionPolicyBinding"), parameters].concat()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_plural_is_its_own_stem() {
        assert_eq!(["pods", "resourcequotas"].map(super::stem), ["pods", "resou"]);
    }
}
