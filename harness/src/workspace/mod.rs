//! The user's files: their repository, charts, values and manifests, and the folder that results go to.

mod alias;
pub mod archive;
mod chart;
pub mod checkout;
pub mod git;
pub mod ignored;
pub mod inline;
mod manifests;
pub mod mending;
mod mirror_list;
pub mod operator;
pub mod output;
mod placeholders;
mod plugin;
pub mod saves;
mod snapshot;
pub mod templates;
pub mod values;

pub use alias::parse_alias;
pub use chart::{ChartReference, read_chart, read_chart_at};
pub use manifests::{is_manifest, manifest_files};
pub use mirror_list::MirrorList;
pub use placeholders::Placeholders;
pub use plugin::Plugin;
pub use snapshot::{Tree, copy_chart, with_dependencies};
