//! What a change does to rendered objects, as text and as Markdown.

use anstyle::{AnsiColor, Style};

use super::github::{fenced, literal};
use super::inert;
use crate::survey::changes::{ApplicationChange, Changes, Effect};

const BOLD: Style = Style::new().bold();

/// The changes of one run. Scenarios with equal ones share an entry.
#[derive(Default)]
pub struct Diff {
    pub target: String,
    entries: Vec<(Vec<String>, Changes)>,
}

impl Diff {
    pub fn since(target: &str) -> Self {
        Self { target: target.into(), entries: Vec::new() }
    }

    pub fn add(&mut self, scenario: &str, changes: Changes) {
        match self.entries.iter_mut().find(|(_, known)| *known == changes) {
            Some((names, _)) => names.push(scenario.into()),
            None => self.entries.push((vec![scenario.into()], changes)),
        }
        self.entries.iter_mut().for_each(|(names, _)| names.sort());
        self.entries.sort_by(|one, other| one.0.cmp(&other.0));
    }

    pub fn is_complete(&self) -> bool {
        self.entries.iter().all(|(_, changes)| changes.unknown.is_empty())
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (names, changes) in &self.entries {
            text += &format!("{BOLD}{}{BOLD:#} since {}\n", inert(&names.join(", ")), inert(&self.target));
            for app in &changes.applications {
                text += &format!("\n{BOLD}{} {}{BOLD:#}\n", app.effect.word(), inert(&app.name));
                text.extend(patch(app).lines().map(coloured));
            }
            text += &format!("\n{}{BOLD}{}{BOLD:#}\n", remarks(changes), tally(changes));
        }
        text
    }

    /// Whatever a size limit cuts from its end is the longest patches.
    pub fn markdown(&self) -> String {
        let (mut text, mut patches) = (String::new(), Vec::new());
        for (names, changes) in &self.entries {
            let scenarios = literal(&names.join(", "));
            text += &format!("\n### Changes since {}\n\n{scenarios}: {}\n\n", literal(&self.target), tally(changes));
            if !remarks(changes).is_empty() {
                text += &(fenced("text", &remarks(changes)) + "\n");
            }
            if !changes.applications.is_empty() {
                text += "| Application | | Objects | Lines |\n|---|---|--:|--:|\n";
            }
            for app in &changes.applications {
                let (effect, lines) = (app.effect.word(), format!("+{} −{}", app.lines('+'), app.lines('-')));
                text += &format!("| {} | {effect} | {} | {lines} |\n", literal(&app.name), app.objects.len());
                let title = if self.entries.len() > 1 { format!("{} in {}", app.name, names[0]) } else { app.name.clone() };
                let body = fenced("diff", &patch(app));
                patches.push(format!("\n<details><summary>{}: {effect}</summary>\n\n{body}\n</details>\n", escaped(&title)));
            }
        }
        patches.sort_by_key(String::len);
        text + &patches.concat()
    }
}

fn escaped(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " -.".contains(c);
    inert(text).chars().map(|c| if is_plain(c) { c.into() } else { format!("&#{};", u32::from(c)) }).collect()
}

fn patch(app: &ApplicationChange) -> String {
    let parts = app.objects.iter().map(|object| {
        let caveat = if object.is_unstable { ", and differs from render to render" } else { "" };
        format!("=== {} ({}{caveat})\n{}", object.key, object.effect.word(), object.hunks)
    });
    inert(&parts.collect::<String>())
}

fn coloured(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => AnsiColor::Green.on_default(),
        Some('-') => AnsiColor::Red.on_default(),
        Some('=') => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    };
    format!("{style}{line}{style:#}\n")
}

fn remarks(changes: &Changes) -> String {
    let unknown = changes.unknown.iter().map(|(name, reason)| format!("not compared: {name}: {reason}"));
    let lines = unknown.chain(changes.notes.iter().map(|note| format!("note: {note}")));
    lines.map(|line| inert(&line.trim_end().replace('\n', "\n  ")) + "\n").collect()
}

fn tally(changes: &Changes) -> String {
    let count = |effect: Effect| (changes.applications.iter().filter(|app| app.effect == effect).count(), effect.word());
    let counts = [Effect::Changed, Effect::Added, Effect::Removed].map(count);
    let counts = counts.into_iter().chain([(changes.unchanged, "unchanged"), (changes.unknown.len(), "not compared")]);
    counts.filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}
