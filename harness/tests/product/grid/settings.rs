//! The `GRID_*` variables. They are not named `SYNCPROOF_*`, because those belong to the program under test.

use std::num::{NonZeroUsize, ParseIntError};

use clap::Parser;

use super::{cell::Cell, dice::roll};

#[derive(Parser)]
pub struct Settings {
    #[arg(long, env = "GRID_SEED", default_value_t = 1)]
    pub seed: u64,
    /// A number, or `all`.
    #[arg(long, env = "GRID_CELLS", default_value = "6", value_parser = count)]
    cells: usize,
    #[arg(long, env = "GRID_JOBS", default_value = "1")]
    pub jobs: NonZeroUsize,
    /// A part of the names of the cells to choose from.
    #[arg(long, env = "GRID_ONLY", default_value = "")]
    only: String,
}

fn count(text: &str) -> Result<usize, ParseIntError> {
    if text == "all" { Ok(usize::MAX) } else { text.parse() }
}

impl Settings {
    /// The command line is the test runner's.
    pub fn from_environment() -> Self {
        Self::parse_from(["grid"])
    }

    pub fn chosen_cells(&self) -> Vec<Cell> {
        let mut cells: Vec<_> = Cell::all(self.seed).filter(|cell| cell.name().contains(&self.only)).collect();
        cells.sort_by_cached_key(|cell| roll(self.seed, &["order", &cell.name()]));
        cells.truncate(self.cells);
        cells
    }
}
