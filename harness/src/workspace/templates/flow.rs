//! Follows values through a template's variables, conditions and helpers, taking every branch.

use std::collections::BTreeMap;

use super::library::{Library, Template};
use super::syntax::{Block, Form, Piece, Pipeline, Term};
use super::taint::{Reliance, Taint, feature_in, foremost};

/// One command of a pipeline.
pub struct Call<'a> {
    pub template: &'a Template,
    pub terms: &'a [Term],
    /// One for each term, and then one for what is piped in.
    pub values: Vec<Taint>,
    /// What the conditions around it rely on.
    pub guard: Option<Reliance>,
}

impl Call<'_> {
    pub fn function(&self) -> &str {
        self.terms[0].word()
    }

    pub fn last_value(&self) -> Taint {
        self.values.last().cloned().unwrap_or_default()
    }

    pub fn is_include(&self) -> bool {
        matches!(self.function(), "include" | "template")
    }
}

pub struct Flow<'a> {
    pub library: &'a Library,
    /// What each helper's output relies on, by its argument.
    outputs: BTreeMap<(*const Template, Taint), Option<Reliance>>,
}

impl<'a> Flow<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self { library, outputs: BTreeMap::new() }
    }

    pub fn calls(&mut self, template: &'a Template, dot: Taint) -> Vec<Call<'a>> {
        Walk::through(self, template, dot).calls
    }

    /// The helper that a call includes: by name, or as in `include (print $.Template.BasePath "/a.yaml")`.
    pub fn callee(&self, call: &Call) -> Option<&'a Template> {
        let name = call.terms.get(1).filter(|_| call.is_include())?;
        match name.inner() {
            [.., base, file] if base.word().ends_with(".Template.BasePath") => {
                let chart = call.template.file.rsplit_once("templates/")?.0;
                self.library.named(&format!("{chart}templates{}", file.quoted()?))
            }
            _ => self.library.named(name.quoted()?),
        }
    }

    fn output(&mut self, helper: &'a Template, dot: Taint) -> Option<Reliance> {
        let key = (std::ptr::from_ref(helper), dot.clone());
        if let Some(known) = self.outputs.get(&key) {
            return known.clone();
        }
        // A helper may include itself.
        self.outputs.insert(key.clone(), None);
        let output = Walk::through(self, helper, dot).output;
        self.outputs.insert(key, output.clone());
        output
    }
}

/// An open `if`, `with` or `range`.
struct Scope {
    guard: Option<Reliance>,
    outer_dot: Taint,
    outer_variables: usize,
}

struct Walk<'a, 'f> {
    flow: &'f mut Flow<'a>,
    template: &'a Template,
    dot: Taint,
    variables: Vec<(&'a str, Taint)>,
    scopes: Vec<Scope>,
    calls: Vec<Call<'a>>,
    output: Option<Reliance>,
}

impl<'a, 'f> Walk<'a, 'f> {
    fn through(flow: &'f mut Flow<'a>, template: &'a Template, dot: Taint) -> Self {
        let variables = vec![("$", dot.clone())];
        let mut walk = Self { flow, template, dot, variables, scopes: Vec::new(), calls: Vec::new(), output: None };
        template.pieces.iter().for_each(|piece| walk.piece(piece));
        walk
    }

    fn piece(&mut self, piece: &'a Piece) {
        match piece {
            Piece::Text => self.write(None),
            Piece::Action(pipeline) => {
                let value = self.pipeline(pipeline, None);
                if pipeline.variables.is_empty() {
                    self.write(value.any());
                }
            }
            Piece::Open(block, pipeline) => {
                self.scopes.push(Scope { guard: None, outer_dot: self.dot.clone(), outer_variables: self.variables.len() });
                self.branch(*block, pipeline);
            }
            Piece::Else(condition) => {
                self.dot = self.scopes.last().map_or(&self.dot, |scope| &scope.outer_dot).clone();
                condition.iter().for_each(|(block, pipeline)| self.branch(*block, pipeline));
            }
            Piece::End => {
                if let Some(scope) = self.scopes.pop() {
                    self.dot = scope.outer_dot;
                    self.variables.truncate(scope.outer_variables);
                }
            }
            Piece::Define(_) => {}
        }
    }

    fn write(&mut self, value: Option<Reliance>) {
        self.output = foremost([self.output.take(), value, self.guard_since(0)]);
    }

    fn branch(&mut self, block: Block, condition: &'a Pipeline) {
        let value = self.pipeline(condition, None);
        if let Some(scope) = self.scopes.last_mut() {
            // A dict is true whatever its members are, as in `with (dict ...)`.
            scope.guard = foremost([scope.guard.take(), value.member("").any()]);
        }
        if block == Block::Scope {
            self.dot = value;
        }
    }

    /// The conditions of the blocks that were opened after this variable was declared.
    fn guard_since(&self, variable: usize) -> Option<Reliance> {
        foremost(self.scopes.iter().filter(|scope| scope.outer_variables > variable).map(|scope| scope.guard.clone()))
    }

    fn variable(&self, name: &str) -> Option<usize> {
        self.variables.iter().rposition(|(known, _)| *known == name)
    }

    /// `guard` is what an `and` or `or` around the pipeline has tested first.
    fn pipeline(&mut self, pipeline: &'a Pipeline, guard: Option<Reliance>) -> Taint {
        let value = pipeline.commands.iter().fold(None, |piped, terms| Some(self.command(terms, piped, guard.clone())));
        let value = value.unwrap_or_default();
        for name in &pipeline.variables {
            match self.variable(name).filter(|_| !pipeline.declares) {
                // The branch may not be taken, and then the old value stays.
                Some(index) if self.scopes.last().is_some_and(|scope| scope.outer_variables > index) => {
                    self.variables[index].1 =
                        value.clone().joined(&self.variables[index].1).with_member(None, self.guard_since(index));
                }
                Some(index) => self.variables[index].1 = value.clone(),
                None => self.variables.push((name, value.clone())),
            }
        }
        value
    }

    fn command(&mut self, terms: &'a [Term], piped: Option<Taint>, guard: Option<Reliance>) -> Taint {
        let mut values: Vec<Taint> = Vec::new();
        for term in terms {
            let tested = values.iter().filter(|_| matches!(terms[0].word(), "and" | "or")).map(Taint::any);
            let guard = foremost(tested.chain([guard.clone()]));
            values.push(self.term(term, guard));
        }
        values.extend(piped);
        let call = Call { template: self.template, terms, values, guard: foremost([self.guard_since(0), guard]) };
        let result = self.result(&call);
        self.calls.push(call);
        result
    }

    fn term(&mut self, term: &'a Term, guard: Option<Reliance>) -> Taint {
        let (value, word) = match &term.form {
            Form::Quoted(_) => return Taint::default(),
            Form::Group(pipeline, fields) => (self.pipeline(pipeline, guard).at(fields), fields),
            Form::Word(word) if word.starts_with('.') => (self.dot.at(word), word),
            Form::Word(word) => {
                let (name, fields) = word.split_once('.').unwrap_or((word, ""));
                (self.variable(name).map(|index| self.variables[index].1.at(fields)).unwrap_or_default(), word)
            }
        };
        value.with_member(None, feature_in(word).map(|feature| Reliance { feature, place: self.template.place(term.span.start) }))
    }

    fn result(&mut self, call: &Call<'a>) -> Taint {
        let (values, key) = (&call.values, |index: usize| call.terms.get(index).and_then(Term::quoted));
        let joined = || values.iter().fold(Taint::default(), Taint::joined);
        match call.function() {
            "include" | "template" => {
                self.flow.callee(call).and_then(|helper| self.flow.output(helper, call.last_value())).into()
            }
            "dict" => {
                (2..values.len()).step_by(2).fold(Taint::default(), |dict, i| dict.with_member(key(i - 1), values[i].any()))
            }
            "list" | "tuple" => {
                (1..values.len()).fold(Taint::default(), |list, i| list.with_member(Some(&(i - 1).to_string()), values[i].any()))
            }
            "index" | "get" if call.terms.len() > 2 && (key(2).is_some() || call.terms[2].word().parse::<u8>().is_ok()) => {
                values[1].member(key(2).unwrap_or(call.terms[2].word()))
            }
            "first" => call.last_value().member("0"),
            "set" if values.len() == 4 => {
                let variable = self.variable(call.terms.get(1).map_or("", Term::word));
                let member = foremost([values[3].any(), variable.and_then(|index| self.guard_since(index))]);
                let dict = values[1].clone().with_member(key(2), member);
                variable.into_iter().for_each(|index| self.variables[index].1 = dict.clone());
                dict
            }
            "required" => call.last_value(),
            "default" | "deepCopy" | "merge" | "mergeOverwrite" | "mustDeepCopy" | "mustMerge" | "mustMergeOverwrite" => joined(),
            _ if values.len() == 1 => call.last_value(),
            _ => joined().any().into(),
        }
    }
}
