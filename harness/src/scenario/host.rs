//! What a cluster of the user's own has turned out to be.

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub kubernetes: String,
    /// The Argo CD that was there, if the scenario uses it.
    pub argocd: Option<HostArgoCd>,
    pub is_openshift: bool,
    pub audit: Audit,
}

#[derive(Clone, Debug)]
pub struct HostArgoCd {
    pub version: String,
    pub account: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Audit {
    #[default]
    Missing,
    /// The user takes on trust what only it could show.
    Waived,
    Log(std::path::PathBuf),
}
