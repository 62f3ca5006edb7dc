//! Refuses options that cannot work, before any cluster starts.

use std::path::Path;

use super::expand::dns_label;
use crate::error::{AtPath, Error, Result, all_or_errors};
use crate::files;
use crate::model::Expect;
use crate::scenario::root::{self, GivenValues};
use crate::scenario::{Layout, Options, Subject};
use crate::workspace::{MirrorList, Placeholders, Plugin, archive, git, ignored, inline, parse_alias, values::split_set};

const SYNC_OPTIONS: [&str; 14] = [
    "ApplyOutOfSyncOnly",
    "ClientSideApplyMigration",
    "CreateNamespace",
    "Delete",
    "FailOnSharedResource",
    "Force",
    "Prune",
    "PruneLast",
    "PrunePropagationPolicy",
    "Replace",
    "RespectIgnoreDifferences",
    "ServerSideApply",
    "SkipDryRunOnMissingResource",
    "Validate",
];

pub fn options(options: &Options) -> Result<()> {
    let readable = options
        .subject
        .values
        .iter()
        .chain(&options.subject.upgrade_from_values)
        .chain(&options.argocd.project)
        .chain(&options.cluster.kind_config);
    let mut checks: Vec<_> = readable.map(|path| files::read_input(path).map(drop)).collect();
    checks.extend(options.cluster.mirror_charts.iter().map(|path| holds_charts(path)));
    checks.extend(options.cluster.mirror_list.iter().map(|path| MirrorList::read(path).map(drop)));
    checks.extend(options.subject.repo_aliases.iter().map(|alias| parse_alias(alias).and_then(|(_, path)| exists(&path))));
    checks.push(Plugin::read_all(&options.subject.plugins).map(drop));
    checks.extend(options.subject.working_tree_as.iter().map(|name| {
        refuse(!git::is_branch_name(name), format!("--working-tree-as `{name}` is not the name of a branch or a tag"))
    }));
    let named = options.cluster.prerequisites.iter().filter(|written| !inline::is_inline(written));
    checks.extend(named.map(|written| match Subject::parse(written)? {
        Subject::Folder { path, layout: Layout::Manifests } => holds_objects(&path),
        _ => Ok(()),
    }));
    checks.extend(options.subject.sync_options.iter().map(|option| sync_option(option)));
    let clusters: std::collections::BTreeSet<_> = options.fleet.clusters.iter().map(|cluster| &cluster.name).collect();
    checks.push(refuse(clusters.len() < options.fleet.clusters.len(), "two --cluster flags have one name".into()));
    checks.push(refuse(clusters.len() > crate::limits::SPOKES, format!("give at most {} clusters", crate::limits::SPOKES)));
    checks.extend(options.judging.expect.iter().map(expectation));
    for name in [&options.subject.namespace, &options.subject.release_name, &options.argocd.instance, &options.argocd.namespace]
        .into_iter()
        .flatten()
    {
        checks.push(refuse(
            *name != dns_label(name),
            format!("`{name}` is not a valid name: use up to 53 lower-case letters, digits and dashes"),
        ));
    }
    for pattern in
        options.judging.forbid.iter().chain(options.judging.allow.iter().filter_map(|allowance| allowance.message.as_ref()))
    {
        checks.push(regex::Regex::new(pattern).map(drop).map_err(|error| Error::input(format!("bad pattern: {error}"))));
    }
    checks.extend(
        options
            .judging
            .allow
            .iter()
            .map(|allowed| refuse(allowed.reason.trim().is_empty(), format!("allowing {allowed} needs a reason"))),
    );
    let created = options.cluster.simulate.iter().flat_map(|declared| &declared.creates);
    checks.extend(
        created.map(|object| {
            refuse(!object["metadata"].is_object(), "`creates` takes whole manifests, each with `metadata`".into())
        }),
    );
    let manifests = options.argocd.manifests.iter().filter(|place| !place.contains("://") && !place.contains("@version@"));
    checks.extend(manifests.map(|path| exists(path.as_ref())));
    checks.extend(options.judging.steps.iter().chain(&options.judging.more_steps).flat_map(super::steps::checks));
    all_or_errors(checks).map(drop)
}

/// Pairs and inline manifests. A refusal does not quote them, since any part of a malformed one may be a secret.
pub fn private(options: &Options) -> Result<()> {
    let set: Vec<_> = options.subject.set.iter().flat_map(|pairs| split_set(pairs)).collect();
    let lists = [("--set", &set, r"; write a comma in a value as \,"), ("--controller-env", &options.argocd.controller_env, "")];
    let checks = lists.map(|(flag, pairs, hint)| {
        let is_malformed = |pair: &String| pair.split_once('=').is_none_or(|(key, _)| key.is_empty());
        refuse(pairs.iter().any(is_malformed), format!("a value of {flag} is not KEY=VALUE{hint}"))
    });
    let manifests = options.cluster.prerequisites.iter().filter(|written| inline::is_inline(written));
    let manifests = manifests.map(|written| inline::parse(written, &Placeholders::stand_ins()).map(drop));
    all_or_errors(checks.into_iter().chain(manifests)).map(drop)
}

/// Refuses what would not reach the subject, or the version being upgraded from.
pub fn versions(subject: &Subject, previous: Option<&Subject>, options: &Options) -> Result<()> {
    let mut checks = vec![root::check(subject, options, GivenValues::for_candidate(options))];
    // What a file was at a ref is known, and checked, once it has been checked out.
    let known = previous.filter(|previous| !matches!(previous, Subject::AtRef { path, .. } if path.is_file()));
    checks.extend(known.map(|previous| root::check(previous, options, GivenValues::for_previous(options, previous))));
    checks.extend([subject].into_iter().chain(previous).map(|version| match version {
        Subject::Folder { path, layout: Layout::Chart } => ignored::check_chart(path),
        Subject::Folder { path, layout: Layout::Manifests } => ignored::check_manifests(path),
        _ => Ok(()),
    }));
    checks.push(refuse(
        previous.is_none() && !options.subject.upgrade_from_values.is_empty(),
        "--upgrade-from-values has no effect without --upgrade-from".into(),
    ));
    if let (Subject::Application(path), Some(release)) = (subject, &options.subject.release_name) {
        let message = format!("--release-name has no effect on an Application; change the name in {}", files::for_display(path));
        checks.push(refuse(*release != subject.name()?, message));
    }
    all_or_errors(checks).map(drop)
}

/// Argo CD compares options as text, and ignores one that it does not know.
fn sync_option(option: &str) -> Result<()> {
    let Some((name, value)) = option.split_once('=') else { return refuse(true, format!("`{option}` is not KEY=VALUE")) };
    let values: &[&str] = match name {
        "PrunePropagationPolicy" => &["foreground", "background", "orphan"],
        "Prune" | "Delete" => &["true", "false", "confirm"],
        _ => &["true", "false"],
    };
    refuse(!SYNC_OPTIONS.contains(&name), format!("unknown sync option `{name}`; choose from {}", SYNC_OPTIONS.join(", ")))?;
    refuse(!values.contains(&value), format!("the sync option {name} takes {}", values.join(" or ")))
}

fn expectation(expect: &Expect) -> Result<()> {
    let has_conditions = !expect.modes.is_empty() || !expect.argocd.is_empty() || expect.provider.is_some();
    refuse(
        has_conditions,
        "`modes`, `argocd` and `provider` have no effect in `expect` itself; move them under `except`".into(),
    )?;
    refuse(expect.except.iter().any(|case| !case.except.is_empty()), "`except` has no effect within an exception".into())
}

pub(super) fn holds_objects(path: &Path) -> Result<()> {
    exists(path)?;
    if path.is_dir() {
        ignored::check_manifests(&path.canonicalize().at(path)?)?;
    }
    let objects = Placeholders::stand_ins().read_objects(path)?;
    refuse(objects.is_empty(), format!("{} holds no Kubernetes object", files::for_display(path)))
}

pub(super) fn holds_charts(path: &Path) -> Result<()> {
    exists(path)?;
    refuse(!archive::holds_charts(path), format!("{} is no chart or package, and holds none", files::for_display(path)))
}

pub(super) fn refuse(wrong: bool, message: String) -> Result<()> {
    if wrong { Err(Error::input(message)) } else { Ok(()) }
}

fn exists(path: &Path) -> Result<()> {
    refuse(!(path.is_dir() || files::is_input(path)), format!("no such file: {}", files::for_display(path)))
}
