//! The templates of a chart and its subcharts, by the names that Helm's errors give them.

use std::{collections::BTreeMap, path::Path, rc::Rc};

use super::syntax::{self, Piece};
use crate::files;
use crate::workspace::{archive, read_chart};

/// `file://` dependencies can form a ring.
const NESTING: usize = 6;

/// The top level of a file, or one `define` in it.
pub struct Template {
    /// Such as `templates/a.yaml` or `charts/db/templates/a.yaml`.
    pub file: String,
    pub text: Rc<str>,
    pub pieces: Vec<Piece>,
}

#[derive(Default)]
pub struct Library {
    all: Vec<Template>,
    /// By the name of a `define`, or of a file.
    named: BTreeMap<String, usize>,
}

impl Template {
    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.file, self.text[..offset].matches('\n').count() + 1)
    }

    /// Go counts lines from 1, and columns in bytes from 0.
    pub fn offset(&self, line: usize, column: usize) -> usize {
        self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum::<usize>().saturating_add(column)
    }
}

impl Library {
    /// What cannot be read is left out, and is then no evidence.
    pub fn of_chart(chart: &Path) -> Self {
        let mut library = Self::default();
        library.add_chart(chart, "", 0);
        library
    }

    pub fn named(&self, name: &str) -> Option<&Template> {
        self.named.get(name).map(|index| &self.all[*index])
    }

    pub fn in_file<'a>(&'a self, file: &'a str) -> impl Iterator<Item = &'a Template> {
        self.all.iter().filter(move |template| template.file == file)
    }

    /// Subcharts first, because a parent's `define` replaces theirs.
    fn add_chart(&mut self, chart: &Path, prefix: &str, depth: usize) {
        let description = read_chart(chart).unwrap_or_default();
        let members =
            description.local_dependencies(chart).into_iter().chain(files::list(&chart.join("charts")).unwrap_or_default());
        for member in members.filter(|_| depth < NESTING) {
            let unpacked = member.is_file().then(|| archive::unpack_chart(&member).ok()).flatten();
            let folder = unpacked.as_ref().map_or(&member, |unpacked| &unpacked.folder);
            let Ok(name) = read_chart(folder).map(|subchart| subchart.name) else { continue };
            let uses = description.dependencies.iter().flatten().filter(|dependency| dependency.name == name);
            for alias in uses.filter_map(|dependency| dependency.alias.as_ref()).chain([&name]) {
                self.add_chart(folder, &format!("{prefix}charts/{alias}/"), depth + 1);
            }
        }
        for entry in ignore::WalkBuilder::new(chart.join("templates")).standard_filters(false).build().flatten() {
            if let (Ok(file), Ok(text)) = (entry.path().strip_prefix(chart), std::fs::read_to_string(entry.path())) {
                self.add_file(&format!("{prefix}{}", file.display()), text.trim_start_matches('\u{feff}'));
            }
        }
    }

    pub fn add_file(&mut self, file: &str, text: &str) {
        let (shared, top) = (Rc::<str>::from(text), self.all.len());
        let begin = |library: &mut Self, name: String| {
            library.named.insert(name, library.all.len());
            library.all.push(Template { file: file.into(), text: shared.clone(), pieces: Vec::new() });
            library.all.len() - 1
        };
        begin(self, file.into());
        // For each open block, the template that its pieces belong to, and whether it is that template's own `define`.
        let mut open: Vec<(usize, bool)> = Vec::new();
        for piece in syntax::parse(text) {
            let current = open.last().map_or(top, |(template, _)| *template);
            match piece {
                Piece::Define(name) => open.push((begin(self, name), true)),
                Piece::End if open.pop().is_none_or(|(_, is_define)| is_define) => {}
                piece => {
                    open.extend(matches!(piece, Piece::Open(..)).then_some((current, false)));
                    self.all[current].pieces.push(piece);
                }
            }
        }
    }
}
