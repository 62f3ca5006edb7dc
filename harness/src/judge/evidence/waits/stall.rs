//! Reads the wait-for graph of a step that has ended unconverged: the most exact causes that can be proved.

use std::collections::BTreeSet;

use super::{Analysis, Obstacle, State, Vertex, Wait, source::doubt_about_generator};
use crate::judge::evidence::graph::Join;
use crate::judge::evidence::messages::{Cause, cause, is_machines, is_too_hasty};
use crate::judge::evidence::{World, words::brief, words::some_of};
use crate::model::{App, Key, Task, Workload};

#[derive(Default)]
pub struct Stall {
    pub obstacles: Vec<Obstacle>,
    /// Each is a cause, and then each thing that waits for the one before.
    pub deadlocks: Vec<Vec<Wait>>,
    /// Why this cluster cannot tell.
    pub undecided: Vec<String>,
    /// Sources that this machine could not get.
    pub unreachable: Vec<String>,
    /// Faults of the machine.
    pub broken: Vec<String>,
    /// What was still failing beside a proved fault, and may be its consequence.
    pub asides: Vec<String>,
    /// The bound has passed, and nothing more exact is proved.
    pub is_timeout: bool,
}

impl Analysis<'_> {
    pub fn stall(&self) -> Stall {
        let (mut stall, mut ailing, mut is_explained) = (Stall::default(), Vec::new(), self.evidence.is_restless());
        let (mut still, has_mover) =
            (Vec::new(), self.first(|state| matches!(state, State::Moving | State::Ailing(_))).is_some());
        self.find_deadlocks(&mut stall);
        for (wait, vertex) in &self.vertices {
            let doubt = match &vertex.state {
                State::Still(Obstacle::Generator { set, message }) | State::Ailing(Obstacle::Generator { set, message }) => {
                    doubt_about_generator(self.world, set, message)
                }
                _ => None,
            };
            let vertex = doubt.as_ref().unwrap_or(vertex);
            match &vertex.state {
                State::Failed(obstacle) => {
                    is_explained = true;
                    stall.obstacles.extend(obstacle.clone());
                }
                State::Still(obstacle) if obstacle.is_its_own_cause() && !has_mover => stall.obstacles.push(obstacle.clone()),
                State::Ailing(_) | State::Still(_) | State::Undecided | State::Broken if self.bystanders.contains(wait) => {
                    stall.asides.push(vertex.says.clone())
                }
                State::Still(obstacle) if !has_mover => still.push((wait, obstacle.clone())),
                State::Still(Obstacle::Silent { .. }) => {}
                State::Ailing(obstacle) | State::Still(obstacle) => ailing.push((wait, obstacle.clone())),
                State::Undecided if vertex.is_unreachable() => stall.unreachable.push(vertex.says.clone()),
                State::Undecided => stall.undecided.push(vertex.says.clone()),
                State::Broken => stall.broken.push(vertex.says.clone()),
                State::Waiting(Join::Any, makers) if !makers.is_empty() && makers.iter().all(|one| self.is_unrendered(one)) => {
                    let apps = some_of(makers.iter().map(|maker| maker.subject(self.world)));
                    stall.undecided.push(format!("{}, unless {apps} would, which could not be rendered", vertex.says));
                }
                State::Moving | State::Waiting(..) => {}
            }
        }
        // With any of those, what is still slow or ailing is most likely their consequence.
        let has_cause = !(stall.obstacles.is_empty() && stall.deadlocks.is_empty());
        if !is_explained && !has_cause && stall.broken.is_empty() {
            let is_away = |wait: &Wait| matches!(wait, Wait::App(app) if self.world.is_away(app));
            let has_doubt = self.vertices.keys().any(is_away) || !stall.undecided.is_empty() || !stall.unreachable.is_empty();
            let is_blind = has_doubt || !self.world.set_aside.is_empty();
            let [still, ailing] = [still, ailing].map(|found| {
                let own = found.into_iter().filter(|(wait, obstacle)| !is_blind || self.stands_alone(wait, obstacle));
                own.map(|(_, obstacle)| obstacle).collect::<Vec<_>>()
            });
            // A failure with a name says more than the silence around it, and a failed sync is what follows from either.
            let rank =
                |obstacle: &Obstacle| (matches!(obstacle, Obstacle::Silent { .. }), matches!(obstacle, Obstacle::Sync { .. }));
            match still.iter().map(rank).min() {
                Some(best) => stall.obstacles.extend(still.into_iter().filter(|obstacle| rank(obstacle) == best)),
                None if !is_blind || !ailing.is_empty() => self.run_out_of_time(ailing, is_blind, &mut stall),
                None if has_doubt => {}
                None => stall.undecided.push(format!(
                    "the other Applications did not converge, and may need what {} would have brought",
                    some_of(&self.world.set_aside)
                )),
            }
        } else if stall.broken.is_empty() {
            let apart = still.into_iter().filter(|(wait, obstacle)| self.stands_alone(wait, obstacle) && self.is_apart(wait));
            stall.obstacles.extend(apart.map(|(_, obstacle)| obstacle));
        }
        if !stall.undecided.is_empty() {
            stall.undecided.extend(self.lacked_later());
        }
        let ours = stall.obstacles.iter().filter_map(|obstacle| machine_fault(self.world, obstacle));
        stall.broken.extend(ours.collect::<Vec<_>>());
        stall
    }

    /// Whether it is an Application that has failed before it showed what it would create.
    fn is_unrendered(&self, wait: &Wait) -> bool {
        let has_failed = self.vertices.get(wait).is_some_and(|vertex| matches!(vertex.state, State::Failed(_)));
        has_failed && matches!(wait, Wait::App(app) if !self.world.renders.contains_key(app)) && self.world.trusts_silence()
    }

    /// Whether an Application waits for this, and for nothing that has failed or is missing. One child's fault hides no other's.
    fn is_apart(&self, wait: &Wait) -> bool {
        let (graph, all) = (self.graph(), self.vertices.keys().cloned().collect());
        let reaches = |top: &Wait, leaf: &Wait| top == leaf || graph.path(top, leaf, &all).is_some();
        let is_a_cause = |(other, vertex): &(&Wait, &Vertex)| match &vertex.state {
            State::Failed(_) => true,
            State::Still(obstacle) => obstacle.is_its_own_cause(),
            _ => matches!(other, Wait::Missing(_) | Wait::Kind(_)),
        };
        let causes: Vec<_> = self.vertices.iter().filter(is_a_cause).map(|(cause, _)| cause).collect();
        let mut tops = self.vertices.keys().filter(|top| matches!(top, Wait::App(app) if *app != self.world.root));
        let may_follow = self.world.runs_containers() && matches!(wait, Wait::Ready(_));
        !may_follow && tops.any(|top| reaches(top, wait) && !causes.iter().any(|cause| reaches(top, cause)))
    }

    /// Whether a failure counts although something else is undecided: it has a name, and an Application that waits for it
    /// lacks nothing that is in doubt. A child that cannot be judged excuses nobody else.
    fn stands_alone(&self, wait: &Wait, obstacle: &Obstacle) -> bool {
        let is_of_a_program = matches!(obstacle, Obstacle::Unhealthy { .. } | Obstacle::FailingProbes(_));
        let has_name = is_of_a_program
            || matches!(obstacle, Obstacle::Sync { .. } | Obstacle::PodRefused { .. } | Obstacle::Generator { .. });
        let in_doubt = self
            .vertices
            .iter()
            .filter(|(wait, vertex)| matches!(vertex.state, State::Undecided) && !matches!(wait, Wait::App(_)));
        let in_doubt: Vec<_> = in_doubt.map(|(wait, _)| wait).collect();
        let (graph, all) = (self.graph(), self.vertices.keys().cloned().collect());
        let reaches = |top: &Wait, leaf: &Wait| top == leaf || graph.path(top, leaf, &all).is_some();
        let mut tops =
            self.vertices.keys().filter(|top| matches!(top, Wait::App(_)) || matches!(obstacle, Obstacle::Generator { .. }));
        // A real container may fail for want of a workload that could not start here.
        let may_follow = is_of_a_program && self.world.runs_containers() && !in_doubt.is_empty();
        has_name
            && !may_follow
            && !self.world.is_format_1()
            && tops.any(|top| reaches(top, wait) && !in_doubt.iter().any(|doubt| reaches(top, doubt)))
    }

    /// What each thing says that waits for the obstacle, the nearest first.
    pub fn consequences(&self, obstacle: &Obstacle) -> Vec<&str> {
        let is_it = |state: &State| matches!(state, State::Still(found) | State::Ailing(found) if found == obstacle);
        let Some((leaf, _)) = self.vertices.iter().find(|(_, vertex)| is_it(&vertex.state)) else { return Vec::new() };
        let (graph, all) = (self.graph(), self.vertices.keys().cloned().collect());
        let tops = self.vertices.keys().filter(|wait| matches!(wait, Wait::App(_)));
        let path = tops.filter_map(|top| graph.path(top, leaf, &all)).max_by_key(Vec::len).unwrap_or_default();
        path.iter().rev().skip(1).map(|wait| self.vertices[wait].says.as_str()).filter(|says| !says.is_empty()).collect()
    }

    /// With `is_blind`, something is undecided, and nothing but `ailing` is known not to follow from that.
    fn run_out_of_time(&self, ailing: Vec<Obstacle>, is_blind: bool, stall: &mut Stall) {
        let world = self.world;
        let bound = world.bound_in_words();
        if self.evidence.convergence.lacks_only_a_refresh(world) {
            return stall
                .undecided
                .push("every Application says that it is Synced and Healthy, but no refresh confirmed it".into());
        }
        // A simulated pod needs no CPU, and a container that exits by itself would do so on any machine.
        let is_slow = self.vertices.iter().any(|(wait, vertex)| {
            matches!(vertex.state, State::Moving) && (world.runs_containers() || matches!(wait, Wait::App(_)))
        });
        let may_be_ours = is_slow || ailing.iter().any(|obstacle| matches!(obstacle, Obstacle::FailingProbes(_)));
        let starved = world.servers.starvation().filter(|_| may_be_ours);
        let starved = starved.map(|share| format!("this machine was short of CPU for {share}% of that time"));
        if let Some(excuse) = starved.or(world.servers.delay().filter(|_| world.trusts_silence())) {
            let reasons = if world.trusts_silence() { &mut stall.broken } else { &mut stall.undecided };
            return reasons.push(format!("{bound} passed, but {excuse}. Run fewer --jobs, or with a longer --timeout"));
        }
        stall.obstacles = ailing;
        for app in world.apps().filter(|app| app.has_operation() && !is_blind) {
            let failed: Vec<_> = app.tasks().filter(|task| task.has_failed()).collect();
            if !failed.is_empty() || app.is_backing_off() {
                stall.obstacles.push(Obstacle::sync(app, &failed, format!("no retry cured it within {bound}")));
            }
        }
        stall.is_timeout = stall.obstacles.is_empty();
    }

    fn find_deadlocks(&self, stall: &mut Stall) {
        let (world, dead) = (self.world, self.graph().dead());
        let is_wanted = |wait: &&Wait| matches!(self.vertices[*wait].state, State::Waiting(Join::Any, _));
        // A workload that is missing only as a possible producer is no cause of its own.
        let waiters = || self.vertices.iter().filter(|(wait, _)| !matches!(wait, Wait::Producer(..)));
        let is_needed =
            |wait: &&Wait| self.beside_failure.contains(wait) || waiters().any(|(_, vertex)| vertex.waits().contains(wait));
        let mut causes: Vec<_> = dead.iter().filter(is_wanted).filter(is_needed).collect();
        // Missing objects first: they are what a maintainer can move.
        causes.sort_by_key(|wait| !matches!(wait, Wait::Missing(need) if !is_workload(world, &need.object)));
        for cause in causes {
            let Some(chain) = self.chain_of(&dead, cause) else { continue };
            // What the API server insists on, and nothing provides, is a failed sync and not a wait.
            let rejected = rejected_for_lack_of(world, cause);
            if !rejected.is_empty() && (matches!(cause, Wait::Kind(_)) || !self.has_own_producer(cause)) {
                stall.obstacles.extend(rejected);
            } else if !stall.deadlocks.iter().flatten().any(|told| told == cause) {
                stall.deadlocks.push(chain);
            }
        }
    }

    /// Whether anything is known to create it, as opposed to Applications that merely might.
    pub fn has_own_producer(&self, wait: &Wait) -> bool {
        let is_rendered = matches!(wait, Wait::Missing(need) if self.world.rendered(&need.object).is_some_and(|(_, found)| need.is_met_by(found)));
        self.vertices[wait].waits().iter().any(|wait| is_rendered || !matches!(wait, Wait::App(_)))
    }

    /// The cause, then each thing that waits for the one before. `None` if it is only a consequence.
    fn chain_of(&self, dead: &BTreeSet<Wait>, cause: &Wait) -> Option<Vec<Wait>> {
        let graph = self.graph();
        let mut path = if self.has_own_producer(cause) {
            // A workload says more about the way round than an Application that merely might help.
            let mut producers: Vec<_> =
                self.vertices[cause].waits().iter().filter(|wait| matches!(wait, Wait::Producer(..))).collect();
            // Of several with the right, a Job is the one that was written to use it.
            producers.sort_by_key(|producer| producer.subject(self.world).kind != "Job");
            let rendered = matches!(cause, Wait::Missing(need) if self.world.rendered(&need.object).is_some());
            let through = producers.into_iter().filter(|_| !rendered).find_map(|producer| graph.path(producer, cause, dead));
            through.or_else(|| graph.path(cause, cause, dead).map(|ring| ring[1..].to_vec()))?
        } else {
            let tops = dead.iter().filter(|wait| matches!(wait, Wait::App(_)) || self.beside_failure.contains(wait));
            let alone = self.beside_failure.contains(cause).then(|| vec![cause.clone()]);
            tops.filter_map(|top| graph.path(top, cause, dead)).max_by_key(Vec::len).or(alone)?
        };
        path.reverse();
        Some(path)
    }
}

impl Obstacle {
    pub fn sync(app: App, tasks: &[Task], prospect: impl Into<String>) -> Self {
        Self::Sync { app: app.0.key(), tasks: tasks.iter().map(|task| task.key()).collect(), prospect: prospect.into() }
    }
}

/// Why the obstacle is of our own making, if it is.
fn machine_fault(world: &World, obstacle: &Obstacle) -> Option<String> {
    let (app, tasks) = match obstacle {
        Obstacle::Machine(why) => return Some(why.clone()),
        Obstacle::Sync { app, tasks, .. } if !world.is_format_1() => (App(world.objects.get(app)?), tasks),
        _ => return None,
    };
    let is_ours = |task: &Task| task.was_rejected() && is_machines(task.message()) || is_too_hasty(task.message());
    let ours = app.tasks().filter(|task| tasks.contains(&task.key())).find(is_ours).map(Task::message);
    let words = ours.or(Some(app.message()).filter(|words| tasks.is_empty() && is_machines(words)))?;
    Some(format!("the sync of {} failed for no fault of its own: {}", app.0.key(), brief(words)))
}

fn is_workload(world: &World, key: &Key) -> bool {
    world.rendered(key).is_some_and(|(_, manifest)| Workload::of(manifest).is_some())
}

/// The syncs that fail only because `wanted` does not exist.
fn rejected_for_lack_of(world: &World, wanted: &Wait) -> Vec<Obstacle> {
    let lacks = |task: &Task| match (cause(world, *task), wanted) {
        (Cause::NoKind, Wait::Kind(kind)) => task.key().is(&kind.group, &kind.kind),
        (Cause::Lacks(absent), Wait::Missing(need)) => need.object == absent,
        _ => false,
    };
    let in_app = |app: App| {
        let tasks: Vec<_> = app.tasks().filter(|task| task.was_rejected()).filter(lacks).collect();
        (!tasks.is_empty()).then(|| Obstacle::sync(app, &tasks, "nothing will provide it first"))
    };
    world.apps().filter_map(in_app).collect()
}
