//! A local folder that stands in for a repository.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::model::is_ssh;

pub fn parse_alias(alias: &str) -> Result<(&str, PathBuf)> {
    match alias.split_once('=') {
        Some((url, _)) if is_ssh(url) => {
            Err(Error::input(format!("{url} is an SSH URL, which cannot be aliased; use its https:// form")))
        }
        Some((url, path)) => Ok((url, path.into())),
        None => Err(Error::input(format!("--repo-alias `{alias}` is not URL=PATH"))),
    }
}
