//! Reads what earlier releases wrote.

use serde_json::{Value, json};

use super::EvidenceKind::{Audit, Containers, Fetches, Lookups, Objects, Renders};

/// Format 1 did not list its evidence. It had no barriers, and said only whether pods were simulated.
pub fn header_from_format_1(header: &mut Value) {
    header["evidence"] = match header["simulated"] == true {
        true => json!([Objects, Renders, Audit, Fetches]),
        false => json!([Objects, Renders, Audit, Fetches, Containers, Lookups]),
    };
}
