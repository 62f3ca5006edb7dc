//! `syncproof images`: the harness's own programs and images, and what a subject needs mirrored.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::inventory::additions;
use crate::cluster::LOCAL_PROGRAMS;
use crate::error::{Error, Result};
use crate::model::Provider;
use crate::pins::{Purpose, Versions, pins};
use crate::scenario::Options;
use crate::suite;
use crate::toolchain::{ImageSource, Toolchain};

#[derive(clap::Subcommand)]
pub enum ImagesCommand {
    /// Download the programs, assemble the images from packages, and print where they are cached
    Build(Wanted),
    /// Print the images, charts and repositories that a subject needs, as a --mirror-list
    List {
        subject: String,
        #[command(flatten)]
        options: Box<Options>,
    },
    /// Write the harness's programs and images to one file
    Export {
        bundle: PathBuf,
        #[command(flatten)]
        wanted: Wanted,
    },
    /// Fill the cache from a file that `export` wrote
    Import { bundle: PathBuf },
}

#[derive(clap::Args)]
pub struct Wanted {
    /// Argo CD versions: pinned ones, others in full, or paths [default: 3.4]
    #[arg(long, value_name = "VERSION", value_delimiter = ',', env = "SYNCPROOF_ARGOCD")]
    argocd: Vec<String>,
    /// Kubernetes versions: pinned ones, others in full, or paths [default: 1.34]
    #[arg(long, value_name = "VERSION", value_delimiter = ',', env = "SYNCPROOF_KUBERNETES")]
    kubernetes: Vec<String>,
    /// Only what this provider needs [default: both]
    #[arg(long, value_enum)]
    provider: Option<Provider>,
    /// Which images kind uses
    #[arg(long, value_enum, default_value = "assembled", env = "SYNCPROOF_IMAGES")]
    images: ImageSource,
}

impl Wanted {
    /// Fetches it all, and returns its places in the cache.
    async fn gather(&self, toolchain: &Toolchain) -> Result<Vec<PathBuf>> {
        let defaults = Versions::default();
        let or_default =
            |chosen: &[String], default: &String| if chosen.is_empty() { vec![default.clone()] } else { chosen.to_vec() };
        let argocd = or_default(&self.argocd, &defaults.argocd.version)
            .iter()
            .map(|version| pins().argocd(version, Purpose::Running))
            .collect::<Result<Vec<_>>>()?;
        let kubernetes = or_default(&self.kubernetes, &defaults.kubernetes.version)
            .iter()
            .map(|version| pins().kubernetes(version, Purpose::Running))
            .collect::<Result<Vec<_>>>()?;
        let mut places = BTreeSet::new();
        for versions in argocd.iter().flat_map(|argocd| kubernetes.iter().map(|kubernetes| Versions { argocd, kubernetes })) {
            let local = LOCAL_PROGRAMS.iter().filter(|_| matches!(self.provider, None | Some(Provider::Local)));
            let kind = ["kind", "helm", "kustomize", "argocd"].iter().filter(|_| self.provider != Some(Provider::Local));
            let programs = futures::future::try_join_all(local.chain(kind).map(|name| toolchain.program(name, versions))).await?;
            let manifests = versions.argocd.shipped().map(|shipped| &shipped.manifests);
            places.extend(programs.iter().chain(manifests).filter_map(|file| toolchain.entry_of(file)));
            if self.provider != Some(Provider::Local) {
                let images = toolchain.kind_images(self.images, versions).await?;
                let all = [&images.node, &images.argocd, &images.redis, &images.registry, &images.toolbox]
                    .into_iter()
                    .chain(&images.node.preload);
                places.extend(all.map(|image| image.archive.clone()));
            }
        }
        Ok(places.into_iter().collect())
    }
}

pub fn run(command: ImagesCommand) -> Result<u8> {
    match command {
        // It may start a cluster, which a signal must not leave behind.
        ImagesCommand::List { .. } => super::execution::interruptibly(|| carry_out(command)),
        _ => super::runtime()?.block_on(carry_out(command)),
    }
}

async fn carry_out(command: ImagesCommand) -> Result<u8> {
    let toolchain = Toolchain::new(Default::default());
    let text = match command {
        ImagesCommand::Build(wanted) => {
            wanted.gather(&toolchain).await?.iter().map(|place| format!("{}\n", place.display())).collect()
        }
        ImagesCommand::Export { bundle, wanted } => {
            let places = wanted.gather(&toolchain).await?;
            toolchain
                .export(&places, &bundle)
                .map(|()| format!("wrote {} programs and images to {}\n", places.len(), bundle.display()))?
        }
        ImagesCommand::Import { bundle } => {
            format!("imported {} programs and images into {}\n", toolchain.import(&bundle)?, toolchain.cache.display())
        }
        ImagesCommand::List { subject, options } => {
            let entry = suite::SuiteEntry { options: Options::default().with_subject(subject), suite: None };
            let mut lines = BTreeSet::new();
            for scenario in suite::expand(&[entry], &options)?.scenarios {
                lines.extend(additions(&toolchain, &scenario).await.map_err(|error| match error {
                    Error::Command { output, .. } => Error::Input(output),
                    other => other,
                })?);
            }
            lines.into_iter().map(|line| crate::report::inert(&line) + "\n").collect()
        }
    };
    super::print(&text).map(|()| 0)
}
