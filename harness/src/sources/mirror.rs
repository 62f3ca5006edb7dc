//! Fills the mirror of a disconnected site.

use super::{Remote, Sources, location, repository::Repository};
use crate::error::Result;
use crate::outward::Environment;
use crate::workspace::{ChartReference, MirrorList};

impl Sources {
    /// Copies the listed charts and repositories from their origins, and serves them under the same names.
    pub async fn mirror(&self, list: &MirrorList) -> Result<()> {
        let aliased: Vec<_> = {
            let served = self.served();
            served.charts.keys().chain(served.repositories.keys()).cloned().collect()
        };
        for ChartReference { repository, chart, version } in &list.charts {
            if !aliased.contains(&location(repository)) {
                let package = self.helm.pull(repository, chart, version, &self.scratch()).await?;
                let earlier = self.served().charts.get(&location(repository)).map(|served| served.origins.clone());
                self.serve_charts(repository, earlier.into_iter().flatten().chain([package]).collect());
            }
        }
        for url in list.repositories.iter().filter(|url| !aliased.contains(&location(url))) {
            let repository = Repository::mirror(url, self.scratch(), &Environment::of_user()).await?;
            self.served().repositories.insert(location(url), Remote::mirror(repository).into());
        }
        Ok(())
    }
}
