//! Fits a scenario to the user's cluster. What cannot be made true of that cluster is refused, never dropped.

use super::target::Instance;
use crate::data;
use crate::error::{Error, Result};
use crate::model::{Gate, Json, Part};
use crate::scenario::{Host, Scenario};

const GATE: &str = "resource.customizations.health.argoproj.io_Application";
const FEATURES: [(&str, &str); 2] = [("ARGOCD_APPLICATION_NAMESPACES", ""), ("ARGOCD_HYDRATOR_ENABLED", "false")];

fn first_given<const N: usize>(settings: [(bool, &str); N]) -> Option<&str> {
    settings.into_iter().find(|(is_given, _)| *is_given).map(|(_, name)| name)
}

fn is_other_release(asked: &str, found: &str) -> bool {
    asked.split('.').take(2).ne(found.split('.').take(2))
}

pub fn fit(scenario: &Scenario, host: &Host, instances: &[Instance]) -> Result<Scenario> {
    let refusal = |cause: String| Error::input(format!("--provider existing: {cause}"));
    let (mut fitted, cluster) = (Scenario { host: Some(host.clone()), ..scenario.clone() }, &scenario.options.cluster);
    let of_our_clusters = first_given([
        (cluster.nodes.is_some(), "--nodes"),
        (cluster.kind_config.is_some(), "--kind-config"),
        (!cluster.load_images.is_empty(), "--load-image"),
        (scenario.mode.stand_ins.contains(&Part::Acm), "the mode acm"),
    ]);
    if let Some(setting) = of_our_clusters {
        return Err(refusal(format!("{setting} needs a cluster that syncproof makes; use --provider kind")));
    } else if !cluster.kubernetes.is_empty() && is_other_release(&scenario.versions.kubernetes.version, &host.kubernetes) {
        return Err(refusal(format!("the cluster runs Kubernetes {}; leave out --kubernetes", host.kubernetes)));
    }
    // The cluster has the real operators, or lacks them, unless the user declares one.
    let mode = &mut fitted.mode;
    mode.stand_ins.retain(|part| if part.makes_secrets() { mode.declared.contains(part) } else { !host.is_openshift });
    if host.is_openshift && !mode.operators.is_empty() {
        return Err(refusal("OpenShift's own OLM installs operators; leave out --operator".into()));
    }
    mode.openshift_stubs &= !host.is_openshift;
    match instance_for(scenario, instances).map_err(refusal)? {
        Some(instance) => {
            let cause = |cause| refusal(format!("the Argo CD in {} {cause}", instance.namespace));
            adopt(fitted, instance).map_err(cause)
        }
        None => Ok(fitted),
    }
}

/// `None` if we are to install one.
pub fn instance_for<'a>(scenario: &Scenario, instances: &'a [Instance]) -> Result<Option<&'a Instance>, String> {
    let options = &scenario.options.argocd;
    match instances {
        _ if options.namespace.is_some() || options.instance.is_some() => {
            Ok(instances.iter().find(|instance| instance.namespace == options.namespace()))
        }
        [] | [_] => Ok(instances.first()),
        several => {
            let names: Vec<_> = several.iter().map(|instance| instance.namespace.as_str()).collect();
            Err(format!("Argo CD runs in {}; choose one with --argocd-namespace", names.join(" and ")))
        }
    }
}

/// The error completes the sentence "the Argo CD in that namespace ...".
fn adopt(mut scenario: Scenario, instance: &Instance) -> Result<Scenario, String> {
    let (options, mode) = (&scenario.options.argocd, &scenario.mode);
    let setting = |name: &str| instance.settings["data"][name].text("");
    let of_our_argocd = first_given([
        (mode.argocd_cm.iter().any(|(name, value)| setting(name).trim() != value.trim()), "--argocd-cm"),
        (!options.controller_env.is_empty(), "--controller-env"),
        (options.manifests.is_some(), "--argocd-manifests"),
        (options.gate_script.is_some(), "--gate-script"),
        (options.rights.is_some(), "--rights"),
        (!scenario.options.subject.plugins.is_empty(), "--plugin"),
        (!scenario.options.fleet.clusters.is_empty(), "--cluster"),
        (mode.disconnected, "the mode disconnected"),
    ]);
    let wants_all_rights = mode
        .rights
        .cluster_rules
        .iter()
        .any(|rule| ["/apiGroups", "/resources", "/verbs"].iter().all(|list| rule.texts(list).any(|entry| entry == "*")));
    if let Some(setting) = of_our_argocd {
        return Err(format!("stays as it is, so {setting} cannot apply; leave that out, or use a cluster without Argo CD"));
    } else if let Some(secret) = instance.ways_out.first() {
        return Err(format!("could change more than this cluster, by {secret}; use a disposable cluster"));
    } else if !options.versions.is_empty() && is_other_release(&scenario.versions.argocd.version, &instance.argocd.version) {
        return Err(format!("is {}; leave out --argocd", instance.argocd.version));
    } else if instance.is_cluster_admin && !wants_all_rights {
        return Err(format!("is cluster-admin, so it cannot show what the mode {} would", mode.name));
    } else if mode.gate.is_some() && setting(GATE).is_empty() {
        return Err(format!("does not wait for child Applications, as the mode {} asks; set {GATE} in its argocd-cm", mode.name));
    }
    let script = Some(setting(GATE).to_owned()).filter(|script| !script.is_empty());
    scenario.mode.gate =
        script.map(|script| Gate { holds_degraded: script.trim() == data::text("gates/strict.lua").trim(), script });
    let found = |(name, default)| format!("{name}={}", instance.variables.get(name).map_or(default, String::as_str));
    scenario.options.argocd.controller_env = FEATURES.map(found).into();
    scenario.options.argocd.namespace = Some(instance.namespace.clone());
    scenario.host.iter_mut().for_each(|host| host.argocd = Some(instance.argocd.clone()));
    Ok(scenario)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Key;
    use crate::scenario::{HostArgoCd, Options};
    use crate::suite::{SuiteEntry, expand};

    fn scenario(options: serde_json::Value) -> Scenario {
        let options: Options = serde_json::from_value(options).unwrap();
        let subject = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/one-deployment");
        let entry = SuiteEntry { options: options.with_subject(subject.into()), suite: None };
        expand(&[entry], &Options::default()).unwrap().scenarios.remove(0)
    }

    fn instance(namespace: &str) -> Instance {
        Instance {
            namespace: namespace.into(),
            argocd: HostArgoCd { version: "3.1.2".into(), account: "gitops-controller".into() },
            controller: Key::default(),
            redis: None,
            variables: Default::default(),
            settings: json!({}).into(),
            is_cluster_admin: true,
            ways_out: Vec::new(),
        }
    }

    fn host() -> Host {
        Host { kubernetes: "1.33.1".into(), ..Host::default() }
    }

    #[test]
    fn the_argo_cd_that_is_there_gives_the_scenario_its_names_and_its_gate() {
        let gated = Instance { settings: json!({"data": {GATE: "return {}"}}).into(), ..instance("gitops") };
        let fitted = fit(&scenario(json!({})), &host(), &[gated]).unwrap();
        assert_eq!(fitted.controller_user(), "system:serviceaccount:gitops:gitops-controller");
        assert_eq!((fitted.argocd_version(), fitted.kubernetes_version()), ("3.1.2", "1.33.1"));
        assert!(fitted.mode.gate.is_some());
        let apart = fit(&scenario(json!({"argocdNamespace": "ours"})), &host(), &[instance("gitops")]).unwrap();
        assert!(apart.host.unwrap().argocd.is_none());
    }

    #[test]
    fn what_is_not_true_of_the_cluster_is_refused() {
        let refusal = |options, instances: &[Instance]| fit(&scenario(options), &host(), instances).unwrap_err().to_string();
        let there = [instance("argocd")];
        assert!(refusal(json!({"modes": ["acm-less"]}), &there).contains("is cluster-admin"));
        assert!(refusal(json!({"modes": ["gated"]}), &there).contains(GATE));
        assert!(refusal(json!({"modes": ["disconnected"]}), &there).contains("stays as it is"));
        assert!(refusal(json!({"argocd": ["3.4"]}), &there).contains("is 3.1.2"));
        assert!(refusal(json!({"kubernetes": ["1.34"]}), &[]).contains("runs Kubernetes 1.33.1"));
        assert!(refusal(json!({"nodes": 2}), &[]).contains("--nodes"));
        assert!(refusal(json!({}), &[instance("a"), instance("b")]).contains("--argocd-namespace"));
        let hub = Instance { ways_out: vec![Key::new("", "Secret", "argocd", "production")], ..instance("argocd") };
        assert!(refusal(json!({}), &[hub]).contains("Secret/argocd/production"));
    }

    #[test]
    fn a_real_openshift_gets_no_stand_in_for_itself() {
        let on =
            |is_openshift| fit(&scenario(json!({"modes": ["acm-less"]})), &Host { is_openshift, ..host() }, &[]).unwrap().mode;
        assert!(!on(true).openshift_stubs && on(true).stand_ins.is_empty());
        assert!(on(false).openshift_stubs && on(false).stand_ins == Part::OPENSHIFT.into());
    }
}
