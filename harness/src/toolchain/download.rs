//! Fetches one file, with a progress bar, and tries again when the transfer breaks.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use reqwest::StatusCode;
use url::Url;

use super::Toolchain;
use crate::error::{AtPath, Attempt, Error, Result, with_causes};
use crate::{digest, files, outward, wait};

/// Stands for all the makers' sites: `https://HOST/PATH` is fetched from `MIRROR/HOST/PATH`.
const MIRROR: &str = "SYNCPROOF_DOWNLOAD_MIRROR";
/// Before each further try.
const PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];

enum Failure {
    Passing(String),
    Final(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Final(error.to_string())
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let is_refusal = error.status().is_some_and(|code| code.is_client_error() && code != StatusCode::TOO_MANY_REQUESTS);
        let cause = with_causes(&error.without_url());
        if is_refusal { Self::Final(cause) } else { Self::Passing(cause) }
    }
}

/// Where a file of one of the makers is fetched from.
pub fn makers_url(published: &str) -> Result<Url> {
    let Some(mirror) = std::env::var(MIRROR).ok().filter(|mirror| !mirror.is_empty()) else {
        return Url::parse(published).attempt(format!("read the URL {published}"));
    };
    let base = match mirror.contains("://") {
        true => Url::parse(&mirror).ok(),
        false => std::path::absolute(&mirror).ok().and_then(|folder| Url::from_directory_path(folder).ok()),
    };
    let url = base.and_then(|base| Url::parse(&published.replacen("https:/", base.as_str().trim_end_matches('/'), 1)).ok());
    // It is not quoted, because it can hold a login.
    url.ok_or_else(|| Error::input(format!("{MIRROR} is neither a URL nor a folder")))
}

fn file_name(url: &Url) -> &str {
    url.path().rsplit('/').next().unwrap_or_default()
}

/// Leaves out the login, and the path, which can hold a token.
fn site(url: &Url) -> String {
    match url.to_file_path() {
        Ok(path) if url.scheme() == "file" => path.parent().unwrap_or(&path).display().to_string(),
        _ => url.origin().ascii_serialization(),
    }
}

impl Toolchain {
    /// The file has no name, so nothing is left of an interrupted download.
    #[tracing::instrument(name = "download", skip_all, fields(file = file_name(url)))]
    pub(super) async fn download(&self, url: &Url, sha256: Option<&str>) -> Result<File> {
        fs::create_dir_all(&self.cache).at(&self.cache)?;
        let mut pauses = PAUSES.into_iter();
        loop {
            tracing::info!("starting");
            let (cause, pause) = match self.attempt(url, sha256).await {
                Ok(file) => return Ok(file),
                Err(Failure::Passing(cause)) => (cause, pauses.next()),
                Err(Failure::Final(cause)) => (cause, None),
            };
            let pause = pause.ok_or_else(|| {
                outward::advised(Error::action(format!("download {} from {}", file_name(url), site(url)), cause))
            })?;
            tokio::time::sleep(pause).await;
        }
    }

    pub(super) async fn download_text(&self, url: &Url) -> Result<String> {
        let mut text = String::new();
        self.download(url, None).await?.read_to_string(&mut text).attempt(format!("read {}", file_name(url)))?;
        Ok(text)
    }

    async fn attempt(&self, url: &Url, sha256: Option<&str>) -> Result<File, Failure> {
        let mut file = match url.to_file_path() {
            Ok(path) if url.scheme() == "file" => File::open(path)?,
            _ => self.transfer(url).await?,
        };
        if let Some(expected) = sha256 {
            let copy = file.try_clone()?;
            let found = files::blocking(move || digest::sha256_of(copy).attempt("read it")).await;
            let found = found.map_err(|error| Failure::Final(error.to_string()))?;
            if !found.eq_ignore_ascii_case(expected) {
                return Err(Failure::Passing(format!("its SHA-256 is {found}, and should be {expected}")));
            }
        }
        file.rewind()?;
        Ok(file)
    }

    async fn transfer(&self, url: &Url) -> Result<File, Failure> {
        let client = outward::client().map_err(|error| Failure::Final(error.to_string()))?.read_timeout(wait::patience());
        // A login in the URL goes out as basic credentials, and follows no redirect to another host.
        let mut response = client.build()?.get(url.clone()).send().await?.error_for_status()?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}").expect("a valid template");
        let bar = response.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
        // Dropping it clears it.
        let bar = self.progress.add(bar.with_style(style).with_message(file_name(url).to_owned()));
        let mut file = tempfile::tempfile_in(&self.cache)?;
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk)?;
            bar.inc(chunk.len() as u64);
        }
        file.rewind()?;
        Ok(file)
    }
}
