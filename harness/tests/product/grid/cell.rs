//! The grid's axes: who is harmed, how and when, and what is being checked meanwhile.

use super::dice::roll;

pub struct Server {
    name: &'static str,
    /// A part of its command line and of no other server's. The source proxy has no process of its own.
    pub mark: Option<&'static str>,
    /// Whether it has nothing to do before `install`. Its provisioning is then its first moment of work.
    pub starts_late: bool,
}

static SERVERS: [Server; 9] = [
    Server { name: "etcd", mark: Some("--listen-peer-urls="), starts_late: false },
    Server { name: "api-server", mark: Some("--etcd-servers="), starts_late: false },
    Server { name: "controller-manager", mark: Some("--controllers="), starts_late: false },
    Server { name: "scheduler", mark: Some("/kube-scheduler\0"), starts_late: false },
    Server { name: "redis", mark: Some("/redis-server"), starts_late: false },
    Server { name: "repo-server", mark: Some("--disable-tls"), starts_late: false },
    Server { name: "application-controller", mark: Some("--persist-resource-health"), starts_late: false },
    Server { name: "applicationset-controller", mark: Some("--argocd-repo-server="), starts_late: true },
    Server { name: "source-proxy", mark: None, starts_late: true },
];

#[derive(Clone, Copy, Debug)]
pub enum Harm {
    Freeze,
    Kill,
    Starve,
}

/// In the order of a run.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Phase {
    Provisioning,
    Install,
    Settle,
}

/// A variant of `charts/every-server`. `suites/argo-features.yaml` holds each to its verdict on a sound cluster.
pub struct Subject {
    pub fault: &'static str,
    pub codes: &'static [&'static str],
    last_phase: Phase,
}

static SOUND: Subject = Subject { fault: "none", codes: &[], last_phase: Phase::Settle };
static FAULTY: [Subject; 2] = [
    Subject { fault: "deadlock", codes: &["deadlock"], last_phase: Phase::Install },
    Subject { fault: "drift", codes: &["drift"], last_phase: Phase::Settle },
];

pub struct Cell {
    pub server: &'static Server,
    pub harm: Harm,
    pub phase: Phase,
    pub subject: &'static Subject,
}

impl Cell {
    pub fn all(seed: u64) -> impl Iterator<Item = Self> {
        let harms = |server| [Harm::Freeze, Harm::Kill, Harm::Starve].map(|harm| (server, harm));
        let phases = |(server, harm)| {
            [Phase::Provisioning, Phase::Install, Phase::Settle].map(|phase| Self { server, harm, phase, subject: &SOUND })
        };
        SERVERS.iter().flat_map(harms).flat_map(phases).map(move |cell| Self { subject: cell.pick_subject(seed), ..cell })
    }

    /// Half are sound. A faulty one must get as far as the cell's phase.
    fn pick_subject(&self, seed: u64) -> &'static Subject {
        let faulty: Vec<_> = FAULTY.iter().filter(|subject| subject.last_phase >= self.phase).collect();
        faulty.get(roll(seed, &["subject", &self.name()]) % (2 * faulty.len())).copied().unwrap_or(&SOUND)
    }

    pub fn name(&self) -> String {
        format!("{:?}-{}-{:?}", self.harm, self.server.name, self.phase).to_lowercase()
    }
}
