//! Chooses the charts of a repository as chart-testing does, and adds those that depend on a change.

use std::{collections::BTreeMap, path::Path, path::PathBuf};

use super::{SuiteEntry, chart_testing::ChartTesting, upgrade};
use crate::error::{Error, Result, all_or_errors};
use crate::files;
use crate::scenario::{Options, Scenario};
use crate::workspace::{git, read_chart};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Choosing charts, when no SUBJECT is given")]
pub struct Selection {
    /// Test these charts
    #[arg(long, value_name = "PATH", value_delimiter = ',', env = "SYNCPROOF_CHARTS")]
    charts: Vec<String>,
    /// Test every chart, changed or not
    #[arg(long, env = "SYNCPROOF_ALL", value_parser = clap::builder::BoolishValueParser::new())]
    all: bool,
    /// Folders that hold charts [default: charts]
    #[arg(long, value_name = "DIR", value_delimiter = ',', env = "SYNCPROOF_CHART_DIRS")]
    chart_dirs: Vec<String>,
    /// Names of charts to leave out
    #[arg(long, value_name = "NAME", value_delimiter = ',', env = "SYNCPROOF_EXCLUDED_CHARTS")]
    excluded_charts: Vec<String>,
    /// Leave out charts that are marked deprecated
    #[arg(long)]
    exclude_deprecated: bool,
    /// Upgrade each chart from its version where this branch left the target branch, unless its new version may break
    #[arg(long, env = "SYNCPROOF_UPGRADE", value_parser = clap::builder::BoolishValueParser::new())]
    upgrade: bool,
    /// A chart-testing configuration [default: ct.yaml, .ct.yaml, .github/ct.yaml or .ct/ct.yaml]
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_CONFIG")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub target: Target,
}

/// The branch that a change is meant for.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Pull requests")]
pub struct Target {
    /// Take only what changed since this branch: the Applications of a root, or with no SUBJECT the charts [default for charts and `diff`: main, or else the default branch]
    #[arg(long, value_name = "BRANCH", env = "SYNCPROOF_TARGET_BRANCH")]
    target_branch: Option<String>,
    /// The Git remote of the target branch [default: origin]
    #[arg(long, value_name = "NAME", env = "SYNCPROOF_REMOTE")]
    remote: Option<String>,
}

impl Target {
    /// A workflow gives an empty name outside a pull request.
    fn branch(&self) -> Option<&str> {
        self.target_branch.as_deref().filter(|name| !name.is_empty())
    }

    pub fn is_given(&self) -> bool {
        self.branch().is_some()
    }

    /// With the branch of a GitHub job's pull request, if none is given.
    pub fn or_of_job(self) -> Self {
        Self { target_branch: self.branch().map(Into::into).or(std::env::var("GITHUB_BASE_REF").ok()), ..self }
    }

    /// The scenario as it will be after the merge, when the branch holds the working tree.
    pub fn merged(&self, scenario: &Scenario) -> Scenario {
        let mut merged = scenario.clone();
        let remote = format!("{}/", self.remote.as_deref().unwrap_or("origin"));
        let name = self.branch().map(|name| name.strip_prefix(&remote).unwrap_or(name));
        // A tag or a commit stays as it is.
        let is_branch = |name: &&str| {
            [format!("refs/heads/{name}"), format!("refs/remotes/{remote}{name}")].iter().any(|full| git::has_ref(full))
        };
        merged.options.subject.working_tree_as.extend(name.filter(is_branch).map(Into::into));
        merged
    }

    /// The name by which Git knows the branch here.
    pub fn resolve(&self) -> Result<String> {
        let (branch, origin) = (self.branch().unwrap_or("main"), self.remote.as_deref().unwrap_or("origin"));
        let remote = format!("{origin}/{branch}");
        let defaults = ["HEAD", "master"].map(|name| format!("{origin}/{name}")).into_iter().chain(["master".into()]);
        let mut names = [remote.clone(), branch.into()].into_iter().chain(defaults.filter(|_| !self.is_given()));
        names.find(|name| git::has_commit(".".as_ref(), name)).ok_or_else(|| {
            Error::input(format!("Git knows neither {remote} nor {branch} here; fetch it, or name another with --target-branch"))
        })
    }
}

impl Selection {
    /// One entry per chosen subject. The reason for each choice goes to `remarks`.
    pub fn entries(&mut self, subjects: &[String], remarks: &mut Vec<String>) -> Result<Vec<SuiteEntry>> {
        self.check_flags(!subjects.is_empty(), remarks)?;
        let mut shared = Options::default();
        let mut chosen = subjects.to_vec();
        if subjects.is_empty() {
            self.read_config(&mut shared, remarks)?;
            chosen = self.choose(remarks)?;
        }
        let target = if self.upgrade { Some(self.target.resolve()?) } else { None };
        let base = target.as_ref().map(|target| (upgrade::base(target, remarks), target));
        let mut entries: Vec<_> = chosen.iter().map(|subject| shared.clone().with_subject(subject.clone())).collect();
        for (options, subject) in entries.iter_mut().zip(&chosen) {
            if let Some((base, target)) = &base {
                match upgrade::excuse(subject.as_ref(), base, target) {
                    Some(excuse) => remarks.push(format!("{subject} {excuse}")),
                    None => options.subject.upgrade_from = Some(base.clone()),
                }
            }
            // Two folders may hold charts of one name; their paths then tell the scenarios apart.
            let name = |path: &String| read_chart(path.as_ref()).ok().map(|chart| chart.name);
            if chosen.iter().filter(|other| name(other).is_some() && name(other) == name(subject)).count() > 1 {
                options.subject.name = Some(subject.trim_matches(['.', '/']).into());
            }
        }
        Ok(entries.into_iter().map(|options| SuiteEntry { options, suite: None }).collect())
    }

    /// A flag that asks for charts which would not be tested is refused. One that only steers a search is remarked on.
    fn check_flags(&self, has_subjects: bool, remarks: &mut Vec<String>) -> Result<()> {
        let given = |flags: &[(&'static str, bool)]| {
            flags.iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| *flag).collect::<Vec<_>>()
        };
        let choosers = given(&[("a SUBJECT", has_subjects), ("--charts", !self.charts.is_empty()), ("--all", self.all)]);
        if choosers.len() > 1 {
            return Err(Error::input(format!("{} each choose the charts; keep one of them", choosers.join(" and "))));
        }
        if has_subjects && self.config.is_some() {
            return Err(Error::input("--config has no effect with a SUBJECT; name the chart with --charts"));
        }
        let idle = given(&[
            ("--chart-dirs", !self.chart_dirs.is_empty()),
            ("--excluded-charts", !self.excluded_charts.is_empty()),
            ("--exclude-deprecated", self.exclude_deprecated),
            ("--remote", self.target.remote.is_some() && !self.target.is_given() && !self.upgrade),
        ]);
        remarks.extend(idle.iter().filter(|_| has_subjects).map(|flag| format!("ignoring {flag}: a SUBJECT is tested as named")));
        Ok(())
    }

    /// Every chart in the given folders, or in those that a chart-testing configuration names.
    pub fn everything_in(chart_dirs: &[String]) -> Result<Vec<PathBuf>> {
        let mut selection = Self { chart_dirs: chart_dirs.into(), all: true, ..Self::default() };
        selection.read_config(&mut Options::default(), &mut Vec::new())?;
        Ok(selection.choose(&mut Vec::new())?.into_iter().map(PathBuf::from).collect())
    }

    fn read_config(&mut self, shared: &mut Options, remarks: &mut Vec<String>) -> Result<()> {
        let usual = ["ct.yaml", ".ct.yaml", "ct.yml", ".ct.yml", ".github/ct.yaml", ".ct/ct.yaml"].map(PathBuf::from);
        let Some(path) = self.config.clone().or_else(|| usual.into_iter().find(|path| path.is_file())) else { return Ok(()) };
        let config = ChartTesting::read(&path)?;
        let fill = |list: &mut Vec<String>, configured| {
            if list.is_empty() {
                *list = configured;
            }
        };
        fill(&mut self.charts, if self.all { Vec::new() } else { config.charts });
        fill(&mut self.chart_dirs, config.chart_dirs);
        fill(&mut self.excluded_charts, config.excluded_charts);
        self.all |= config.all;
        self.upgrade |= config.upgrade;
        self.exclude_deprecated |= config.exclude_deprecated;
        self.target.target_branch = self.target.target_branch.take().or(config.target_branch);
        self.target.remote = self.target.remote.take().or(config.remote);
        shared.subject.namespace = config.namespace;
        remarks.extend(config.ignored_keys.iter().map(|key| format!("{}: ignoring the key `{key}`", path.display())));
        Ok(())
    }

    /// Every chart in the chart folders, or the working directory if it is itself a chart.
    fn find_charts(&self) -> Result<Vec<PathBuf>> {
        if self.chart_dirs.is_empty() && Path::new("Chart.yaml").is_file() {
            return Ok(vec![".".into()]);
        }
        let folders = if self.chart_dirs.is_empty() { vec!["charts".into()] } else { self.chart_dirs.clone() };
        let found = all_or_errors(folders.iter().map(Path::new).map(|folder| match files::list(folder) {
            Ok(_) if folder.join("Chart.yaml").is_file() => Ok(vec![folder.into()]),
            Ok(entries) => Ok(entries.into_iter().filter(|entry| entry.join("Chart.yaml").is_file()).collect()),
            Err(_) => {
                Err(Error::input(format!("there is no folder `{}` here; name a SUBJECT, or use --chart-dirs", folder.display())))
            }
        }))?;
        match found.concat() {
            charts if charts.is_empty() => {
                Err(Error::input(format!("no chart in {}; name a SUBJECT, or use --chart-dirs", folders.join(", "))))
            }
            charts => Ok(charts),
        }
    }

    fn choose(&self, remarks: &mut Vec<String>) -> Result<Vec<String>> {
        let mut charts =
            if self.charts.is_empty() { self.find_charts()? } else { self.charts.iter().map(PathBuf::from).collect() };
        let target = || self.target.resolve().map_err(|error| Error::input(format!("{error}; or use --all or a SUBJECT")));
        let reasons = if self.all || !self.charts.is_empty() { None } else { Some(changed(&charts, &target()?)?) };
        charts.retain(|path| {
            let chart = read_chart(path).unwrap_or_default();
            let excluded = self.excluded_charts.iter().any(|name| *name == chart.name || *name == files::name(path));
            !(excluded || self.exclude_deprecated && chart.deprecated)
                && reasons.as_ref().is_none_or(|reasons| reasons.contains_key(path))
        });
        remarks.extend(charts.iter().filter_map(|path| Some(format!("chose {}: {}", path.display(), reasons.as_ref()?[path]))));
        Ok(charts.iter().map(|path| path.display().to_string()).collect())
    }
}

/// The charts that differ from the merge base with `target`, or depend on one that does, and why.
fn changed(charts: &[PathBuf], target: &str) -> Result<BTreeMap<PathBuf, String>> {
    let changes = git::changed_files(target)?;
    let change_in =
        |folder: &Path| changes.iter().find(|file| folder.canonicalize().is_ok_and(|folder| file.starts_with(folder)));
    let mut reasons: BTreeMap<_, _> = charts
        .iter()
        .filter_map(|path| Some((path.clone(), format!("{} changed since {target}", files::for_display(change_in(path)?)))))
        .collect();
    let parsed: BTreeMap<_, _> = charts.iter().map(|path| (path, read_chart(path).unwrap_or_default())).collect();
    loop {
        let dependent = parsed.iter().filter(|(path, _)| !reasons.contains_key(**path)).find_map(|(path, chart)| {
            let chosen = |name: &&String| reasons.keys().any(|other| parsed[other].name == **name);
            let by_name = chart.dependencies.iter().flatten().map(|dependency| &dependency.name).find(chosen).cloned();
            let by_path = chart.local_dependencies(path).into_iter().find(|folder| change_in(folder).is_some());
            Some(((*path).clone(), format!("it depends on {}", by_name.or(by_path.map(|folder| files::name(&folder)))?)))
        });
        let Some((path, reason)) = dependent else { return Ok(reasons) };
        reasons.insert(path, reason);
    }
}
