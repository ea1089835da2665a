//! What the evaluations of one pack share: its parsed templates, and a record of what they reached.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use minijinja::machinery::{parse, parse_expr};
use minijinja::syntax::SyntaxConfig;

use super::evaluator::{Query, QueryResult};
use super::lower::{Source, lower_expression, lower_template};
use super::{AnalysisArena, Condition, Origin, TermId};
use crate::pack::{Input, Name, PackContents, VariantId};
use crate::template::{Expression, Template};
use crate::{Code, Error, Model, Pack, Result, Target};

/// A lowered template or expression, with its index among the sources of the [`AnalysisArena`].
#[derive(Clone)]
pub(crate) struct Unit {
    pub index: u32,
    pub template: Template,
    pub source: Rc<Source>,
}

/// What evaluation reached, under any condition.
#[derive(Default)]
pub(crate) struct Coverage {
    pub units: Vec<Unit>,
    /// The address of the first visible character of each literal that is rendered.
    pub text_addresses: HashSet<usize>,
    pub names: HashSet<Name>,
    /// The names that some template assigns.
    pub assigned_names: HashSet<Rc<str>>,
    /// Each comparison of a name or an attribute path with a constant.
    pub comparisons: IndexSet<(Origin, Rc<str>, TermId)>,
    /// Conditions that the pack has a name for, such as `provider.gateway`.
    pub named_conditions: IndexMap<String, Condition>,
}

pub(crate) struct Context<'a> {
    pub arena: &'a AnalysisArena,
    pub pack: Pack,
    pub coverage: RefCell<Coverage>,
    /// By the address and length of the text.
    units: RefCell<HashMap<(usize, usize), Result<Unit>>>,
    includes: RefCell<HashMap<String, Result<Option<Unit>>>>,
    /// The results of each query, in any variant.
    pub(super) query_results: RefCell<HashMap<Query, Vec<Rc<QueryResult>>>>,
    /// The `config` of each variant, by index.
    pub(super) configs: RefCell<HashMap<VariantId, TermId>>,
    /// The value of each finite input, by index.
    pub(super) choices: RefCell<HashMap<usize, TermId>>,
    /// The value of each attribute of `model` and `provider`.
    pub(super) model_attributes: RefCell<HashMap<(bool, Rc<str>), TermId>>,
    models: RefCell<HashMap<ModelKey, Option<Rc<Model>>>>,
}

/// A model id and a provider.
type ModelKey = (String, Option<String>);

impl<'a> Context<'a> {
    pub fn new(arena: &'a AnalysisArena, pack: &Pack) -> Self {
        let (coverage, units, includes, query_results, configs, choices, model_attributes, models) = Default::default();
        Self {
            arena,
            pack: pack.clone(),
            coverage,
            units,
            includes,
            query_results,
            configs,
            choices,
            model_attributes,
            models,
        }
    }

    pub fn get_contents(&self) -> &PackContents {
        &self.pack.0
    }

    /// Returns the paths of the files that have been included.
    pub fn list_included_paths(&self) -> HashSet<String> {
        self.includes
            .borrow()
            .values()
            .flatten()
            .flatten()
            .map(|unit| unit.template.get_text().get_file().path.clone())
            .collect()
    }

    pub fn resolve_model(&self, target: &Target) -> Option<Rc<Model>> {
        let (mut models, key) = (self.models.borrow_mut(), (target.model.clone(), target.provider.clone()));
        models.entry(key).or_insert_with(|| self.pack.0.models.resolve(target).ok().map(Rc::new)).clone()
    }

    /// Returns the index and the declaration of the input called `name`.
    pub fn find_input(&self, name: &str) -> Option<(usize, &Input)> {
        let Name::Input(index) = self.pack.0.names.get(name)? else { return None };
        Some((index, &self.pack.0.manifest.inputs[index]))
    }

    pub fn load_template(&self, template: &Template) -> Result<Unit> {
        self.get_or_load(template, || {
            let (text, syntax) = self.pack.0.engine.prepare_template(template)?;
            self.lower_text(template, text, syntax)
        })
    }

    pub fn load_expression(&self, expression: &Expression) -> Result<Unit> {
        self.get_or_load(&expression.text, || {
            let convert_error = |error| expression.compile().err().unwrap_or_else(|| make_syntax_error(&error));
            expression.check_limits()?;
            let tree = parse_expr(&expression.text).map_err(convert_error)?;
            Ok(self.add_unit(
                Template::new(expression.text.clone()),
                Rc::new(lower_expression(self.arena, &expression.text, &tree)),
            ))
        })
    }

    pub fn load_include(&self, name: &str) -> Result<Option<Unit>> {
        if let Some(unit) = self.includes.borrow().get(name) {
            return unit.clone();
        }
        let unit = self.pack.0.engine.load_include(name).and_then(|loaded| {
            loaded.map(|(template, text, syntax)| self.lower_text(&template, text, syntax)).transpose()
        });
        self.includes.borrow_mut().entry(name.to_owned()).or_insert(unit).clone()
    }

    fn get_or_load(&self, text: &str, load: impl FnOnce() -> Result<Unit>) -> Result<Unit> {
        let key = (text.as_ptr().addr(), text.len());
        if let Some(unit) = self.units.borrow().get(&key) {
            return unit.clone();
        }
        let unit = load();
        // An empty text has no address of its own.
        if !text.is_empty() {
            self.units.borrow_mut().insert(key, unit.clone());
        }
        unit
    }

    fn lower_text(&self, template: &Template, text: String, syntax: SyntaxConfig) -> Result<Unit> {
        let cached = self.arena.lowered.borrow().get(&text).cloned();
        let source = match cached {
            Some(source) => source,
            None => {
                let tree = parse(&text, "", syntax).map_err(|error| {
                    self.pack.0.engine.compile_template(template).err().unwrap_or_else(|| make_syntax_error(&error))
                })?;
                let source = Rc::new(lower_template(self.arena, &text, &tree));
                drop(tree);
                self.arena.lowered.borrow_mut().entry(text).or_insert(source).clone()
            }
        };
        Ok(self.add_unit(template.clone(), source))
    }

    fn add_unit(&self, template: Template, source: Rc<Source>) -> Unit {
        let unit = Unit { index: self.arena.add_source(template.clone()), template, source };
        let mut coverage = self.coverage.borrow_mut();
        coverage.assigned_names.extend(unit.source.assigned_names.iter().cloned());
        coverage.units.push(unit.clone());
        unit
    }
}

fn make_syntax_error(error: &minijinja::Error) -> Error {
    Error::new(Code::TemplateError, error.to_string())
}
