//! The user's logins to registries, from where Helm looks: its own file, then Docker's, and the helpers that either names.

use std::{collections::BTreeMap, io, path::Path, path::PathBuf, process::Stdio, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, sync::Mutex};
use url::{Position, Url};

use super::helm_file;
use crate::command::command;
use crate::model::Json;
use crate::outward::{Environment, is_loopback};

/// The name under which a login to Docker Hub is stored, whichever of its hosts was named.
const HUB: &str = "https://index.docker.io/v1/";
const HUB_HOSTS: [&str; 4] = ["docker.io", "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"];
/// Well within the minute that Argo CD gives its repo-server.
const HELPER_PATIENCE: Duration = Duration::from_secs(20);
/// The words of the helpers' protocol.
const NOT_FOUND: &str = "credentials not found in native keychain";
const TOKEN_USER: &str = "<token>";

/// Not `Debug`, so that no log can hold one.
#[derive(Clone)]
pub enum Secret {
    Password {
        user: String,
        password: String,
    },
    /// Traded at the token service.
    IdentityToken(String),
    /// Shown to the registry as it is.
    RegistryToken(String),
}

#[derive(Clone)]
pub struct Login {
    pub secret: Secret,
    /// The file or the helper that it came from.
    pub source: String,
}

/// None of these quotes the file or the helper, whose words may hold a secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LoginError {
    #[error("{} {fault}; mend it, or log in again", file.display())]
    File { file: PathBuf, fault: String },
    #[error("the credential helper {program}, which {} names, {fault}. Try `echo {server} | {program} get`", file.display())]
    Helper { program: String, file: PathBuf, server: String, fault: String },
}

type Found = Result<Option<Login>, LoginError>;

pub struct Logins {
    files: Vec<PathBuf>,
    search_path: Option<String>,
    pub(super) patience: Duration,
    /// By origin. Locked while a helper runs, since it may ask the user to unlock a keychain.
    known: Mutex<BTreeMap<String, Found>>,
}

/// The one name for a registry's several spellings.
fn server_of(written: &str) -> String {
    let host = written.split_once("://").map_or(written, |(_, rest)| rest).split('/').next().unwrap_or_default().to_lowercase();
    if HUB_HOSTS.contains(&host.as_str()) { HUB.into() } else { host.trim_end_matches(":443").into() }
}

/// The entry under the server's own name, or else under another spelling.
fn entry<'a>(config: &'a Value, table: &'a str, server: &str) -> Option<&'a Value> {
    let matching = config.entries(table).filter(|(name, _)| server_of(name) == server);
    matching.min_by_key(|(name, _)| *name != server).map(|(_, entry)| entry)
}

fn read(file: &Path) -> Result<Value, LoginError> {
    let failed = |fault| LoginError::File { file: file.into(), fault };
    match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Value::Null),
        Err(error) => Err(failed(format!("cannot be read: {error}"))),
        Ok(bytes) if bytes.trim_ascii().is_empty() => Ok(Value::Null),
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| failed(format!("is not JSON, at line {}", error.line()))),
    }
}

fn stored(entry: &Value, file: &Path) -> Result<Option<Secret>, LoginError> {
    let given = |field: &str| Some(entry.text(field).to_owned()).filter(|text| !text.is_empty());
    if let Some(token) = given("/registrytoken").map(Secret::RegistryToken).or(given("/identitytoken").map(Secret::IdentityToken))
    {
        return Ok(Some(token));
    }
    let Some(encoded) = given("/auth") else {
        return Ok(given("/username").zip(given("/password")).map(|(user, password)| Secret::Password { user, password }));
    };
    let pair = BASE64_STANDARD.decode(encoded).ok().and_then(|pair| String::from_utf8(pair).ok()).unwrap_or_default();
    match pair.split_once(':') {
        Some((user, password)) => Ok(Some(Secret::Password { user: user.into(), password: password.into() })),
        None => Err(LoginError::File { file: file.into(), fault: "has an `auth` that is not USER:PASSWORD in base64".into() }),
    }
}

impl Logins {
    pub fn new(environment: &Environment) -> Self {
        let usual = || environment.get("HOME").map(|home| Path::new(home).join(".docker"));
        let docker = environment.get("DOCKER_CONFIG").map(PathBuf::from).or_else(usual).map(|folder| folder.join("config.json"));
        Self {
            files: helm_file(environment, "HELM_REGISTRY_CONFIG", "registry/config.json").into_iter().chain(docker).collect(),
            search_path: environment.get("PATH").map(Into::into),
            patience: HELPER_PATIENCE,
            known: Mutex::default(),
        }
    }

    /// The login for the registry that `url` is on.
    pub async fn of(&self, url: &Url) -> Found {
        let (mut known, origin) = (self.known.lock().await, url.origin().ascii_serialization());
        if let Some(found) = known.get(&origin) {
            return found.clone();
        }
        let found = self.find(url).await;
        known.entry(origin).or_insert(found).clone()
    }

    async fn find(&self, url: &Url) -> Found {
        let server = server_of(&url[Position::BeforeHost..Position::AfterPort]);
        for file in &self.files {
            let config = read(file)?;
            // That a manifest names plain HTTP is not the user's choice to send a login in the clear.
            let is_plain_by_choice = |(name, _): (&String, _)| name.starts_with("http://") && server_of(name) == server;
            if url.scheme() != "https" && !is_loopback(url) && !config.entries("/auths").any(is_plain_by_choice) {
                continue;
            }
            let own_helper = entry(&config, "/credHelpers", &server).map(|name| name.text(""));
            let helper = own_helper.into_iter().chain([config.text("/credsStore")]).find(|name| !name.is_empty());
            let (secret, source) =
                match (helper.map(|name| format!("docker-credential-{name}")), entry(&config, "/auths", &server)) {
                    (Some(program), _) => (self.ask(&program, file, &server).await?, program),
                    (None, Some(entry)) => (stored(entry, file)?, file.display().to_string()),
                    (None, None) => continue,
                };
            if let Some(secret) = secret {
                return Ok(Some(Login { secret, source }));
            }
        }
        Ok(None)
    }

    /// Not through `Run`, because a helper that fails answers on standard output.
    async fn ask(&self, program: &str, file: &Path, server: &str) -> Result<Option<Secret>, LoginError> {
        let failed = |fault| LoginError::Helper { program: program.into(), file: file.into(), server: server.into(), fault };
        let mut helper = command(program);
        helper.arg("get").envs(self.search_path.iter().map(|path| ("PATH", path)));
        let run = async {
            let mut child = helper.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            if let Some(mut stdin) = child.stdin.take() {
                // One that stops reading early explains itself through its exit status.
                let _ = stdin.write_all(server.as_bytes()).await;
            }
            child.wait_with_output().await
        };
        let late = |_| failed(format!("gave no answer in {} s", self.patience.as_secs()));
        let ended = tokio::time::timeout(self.patience, run).await.map_err(late)?;
        let output = ended.map_err(|error| failed(format!("cannot be started: {error}")))?;
        if !output.status.success() {
            let has_none = output.stdout.trim_ascii() == NOT_FOUND.as_bytes();
            return if has_none { Ok(None) } else { Err(failed(format!("failed ({})", output.status))) };
        }
        let answer: Value = serde_json::from_slice(&output.stdout).map_err(|_| failed("did not answer in JSON".into()))?;
        Ok(match (answer.text("/Username"), answer.text("/Secret")) {
            (_, "") => None,
            (TOKEN_USER, token) => Some(Secret::IdentityToken(token.into())),
            (user, password) => Some(Secret::Password { user: user.into(), password: password.into() }),
        })
    }
}
