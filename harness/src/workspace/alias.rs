//! A local folder that stands in for a repository.

use std::path::PathBuf;

use crate::error::{Error, Result};

pub fn parse_alias(alias: &str) -> Result<(&str, PathBuf)> {
    match alias.split_once('=') {
        Some((url, path)) => Ok((url, path.into())),
        None => Err(Error::input(format!("--repo-alias `{alias}` is not URL=PATH"))),
    }
}
