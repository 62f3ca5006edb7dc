//! Limits on input. `docs/subjects.md` states them for users.

const MIB: u64 = 1 << 20;

/// A suite, values, mode or manifest file that the harness itself reads.
pub const INPUT_FILE_BYTES: u64 = 16 * MIB;
pub const YAML_DEPTH: usize = 128;
/// All that is served from one repository, or unpacked from one archive.
pub const TREE_BYTES: u64 = 512 * MIB;
pub const TREE_FILES: usize = 100_000;
pub const NODES: usize = 100;
pub const SPOKES: usize = 8;
/// In one subject's tree, when it is rendered without a sync.
pub const APPLICATIONS: usize = 5_000;
pub const SCENARIOS: usize = 2_000;

pub fn mebibytes(bytes: u64) -> u64 {
    bytes / MIB
}
