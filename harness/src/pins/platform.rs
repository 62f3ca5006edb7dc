//! The systems that programs are fetched for, in Go's words, which the makers' file names use.

use std::{env::consts, fmt};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Platform {
    pub os: &'static str,
    pub architecture: &'static str,
}

impl Platform {
    /// The one that the pinned packages are built for.
    pub const OF_PACKAGES: Self = Self::linux("amd64");
    pub const LINUX_ON_ARM: Self = Self::linux("arm64");
    pub const MACOS_ON_ARM: Self = Self { os: "darwin", architecture: "arm64" };
    pub const ALL: [Self; 3] = [Self::OF_PACKAGES, Self::LINUX_ON_ARM, Self::MACOS_ON_ARM];

    const fn linux(architecture: &'static str) -> Self {
        Self { os: "linux", architecture }
    }

    pub fn host() -> Self {
        let in_gos_words = |word| match word {
            "macos" => "darwin",
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            same => same,
        };
        Self { os: in_gos_words(consts::OS), architecture: in_gos_words(consts::ARCH) }
    }

    pub fn is_linux(self) -> bool {
        self.os == "linux"
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}-{}", self.os, self.architecture)
    }
}
