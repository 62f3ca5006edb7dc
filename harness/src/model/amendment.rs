//! Advice as a change to one field of a manifest, and as a change to a file's text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Key;

#[derive(Clone, Debug, PartialEq)]
pub struct Amendment {
    pub object: Key,
    /// The file that rendered the object, if that is known.
    pub file: Option<String>,
    /// The other objects of its kind that the file rendered.
    pub siblings: Vec<Key>,
    pub path: Vec<String>,
    /// How many of the path's keys the manifest has, as it was rendered. A template may have more, in a branch not taken.
    pub rendered_depth: usize,
    pub operation: Operation,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Set(String),
    Remove,
    /// To a list.
    Add(Value),
}

/// Text that takes the place of a region of a file. Lines and columns count from 1, columns in characters. The end is excluded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub file: String,
    pub start_line: usize,
    pub start_column: usize,
    pub end_line: usize,
    pub end_column: usize,
    pub text: String,
}
