//! One comment on a pull request, which later runs of the same name replace.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::github::{fitted, literal};
use crate::error::{Attempt, Error, Result};
use crate::model::Json;
use crate::{digest, outward};

/// GitHub counts characters, of which there are never more than bytes.
const COMMENT_BYTES: usize = 65_536;
const PAGE: usize = 100;
const PAGES: usize = 50;
const PATIENCE: Duration = Duration::from_secs(30);

/// The pull request that a GitHub job runs for.
pub struct PullRequest {
    api: String,
    repository: String,
    number: i64,
    commit: String,
    token: String,
}

impl PullRequest {
    /// `None` if the job is not for a pull request.
    pub fn of_job() -> Option<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let event: Value = serde_json::from_slice(&std::fs::read(variable("GITHUB_EVENT_PATH")?).ok()?).ok()?;
        Some(Self {
            api: variable("GITHUB_API_URL")?,
            repository: variable("GITHUB_REPOSITORY")?,
            number: event.number("/pull_request/number")?,
            commit: event.text("/pull_request/head/sha").into(),
            token: variable("GITHUB_TOKEN").unwrap_or_default(),
        })
    }

    pub async fn comment(&self, name: &str, verdict: &str, diff: &str) -> Result<()> {
        if self.token.is_empty() {
            return Err(Error::action("comment on the pull request", "GITHUB_TOKEN is not set"));
        }
        let mark = format!("<!-- syncproof {} -->\n", digest::short(name));
        let footer = format!("\n{} at {}\n", literal(name), literal(&self.commit));
        let text = fitted(verdict, diff, COMMENT_BYTES.saturating_sub(mark.len() + footer.len()));
        let (issues, body) = (format!("repos/{}/issues", self.repository), json!({"body": format!("{mark}{text}{footer}")}));
        match self.earlier(&mark).await? {
            Some(id) => self.call(Method::PATCH, &format!("{issues}/comments/{id}"), Some(body)).await,
            None => self.call(Method::POST, &format!("{issues}/{}/comments", self.number), Some(body)).await,
        }
        .map(drop)
    }

    /// Anyone can copy the mark, and could go on editing a comment of theirs that held the verdict.
    async fn earlier(&self, mark: &str) -> Result<Option<i64>> {
        // A job's own token has no user, and writes as a bot.
        let user = self.call(Method::GET, "user", None).await.ok();
        let is_ours = |comment: &&Value| {
            let by_us = match &user {
                Some(user) => comment.at("/user/login") == user.at("/login"),
                None => comment.text("/user/type") == "Bot",
            };
            by_us && comment.text("/body").starts_with(mark.trim_end())
        };
        for page in 1..=PAGES {
            let path = format!("repos/{}/issues/{}/comments?per_page={PAGE}&page={page}", self.repository, self.number);
            let comments = self.call(Method::GET, &path, None).await?;
            let found = comments.list("").iter().find(is_ours).and_then(|comment| comment.number("/id"));
            if found.is_some() || comments.list("").len() < PAGE {
                return Ok(found);
            }
        }
        Ok(None)
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let action = "comment on the pull request";
        let client = outward::client()?.timeout(PATIENCE).build().attempt(action)?;
        let mut request = client.request(method, format!("{}/{path}", self.api.trim_end_matches('/'))).bearer_auth(&self.token);
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let response =
            request.header("accept", "application/vnd.github+json").send().await.attempt(action).map_err(outward::advised)?;
        let status = response.status();
        let answer: Value = serde_json::from_slice(&response.bytes().await.attempt(action)?).unwrap_or_default();
        let hint = match status.as_u16() {
            403 | 404 => "; the job needs `pull-requests: write`, which the token of a fork never has",
            _ => "",
        };
        match status.is_success() {
            true => Ok(answer),
            false => Err(Error::action(action, format!("GitHub answered {status}: {}{hint}", answer.text("/message")))),
        }
    }
}
