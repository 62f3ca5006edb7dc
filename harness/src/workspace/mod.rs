//! The user's files: their repository, charts, values and manifests, and the folder that results go to.

mod alias;
pub mod archive;
mod chart;
pub mod git;
pub mod ignored;
pub mod inline;
mod manifests;
mod mirror_list;
pub mod output;
mod placeholders;
mod snapshot;
pub mod templates;
pub mod values;

pub use alias::parse_alias;
pub use chart::{ChartReference, read_chart};
pub use manifests::{is_manifest, manifest_files};
pub use mirror_list::MirrorList;
pub use placeholders::Placeholders;
pub use snapshot::{Tree, copy_chart};
