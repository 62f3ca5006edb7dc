//! Programs and images, fetched on first use and cached per user.

mod archive;
pub mod bundle;
mod channel;
pub mod docker;
mod download;
mod helm;
mod host;
mod images;
mod layers;
mod makers;
mod programs;
mod published;
mod shipped;
mod supply;

use std::path::PathBuf;

pub use archive::SavedImage;
pub use host::{check_local, check_platform};
pub use images::{Image, ImageSource, KindImages, TOOLBOX};

use crate::pins::Versions;

/// The per-user cache of programs and images.
#[derive(Clone)]
pub struct Toolchain {
    pub cache: PathBuf,
    progress: indicatif::MultiProgress,
}

impl Toolchain {
    pub fn new(progress: indicatif::MultiProgress) -> Self {
        let chosen = std::env::var_os("SYNCPROOF_CACHE_DIR").map(PathBuf::from);
        let cache = chosen.unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("syncproof"));
        Self { cache: std::path::absolute(&cache).unwrap_or(cache), progress }
    }

    fn announce(&self, message: &str) {
        self.progress.suspend(|| eprintln!("{message}"));
    }
}
