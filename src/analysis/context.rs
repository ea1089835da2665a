//! What the evaluations of one pack share: its parsed templates, and a record of what they reached.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use minijinja::machinery::{parse, parse_expr};
use sha2::{Digest, Sha256};

use super::evaluator::{AnalysisQuery, QueryResult};
use super::lower::{lower_expression, lower_template};
use super::syntax::Source;
use super::{AnalysisArena, Condition, SourcePosition, TermId};
use crate::pack::{Input, Name, PackContents, VariantId};
use crate::render::ModelFact;
use crate::template::tags::get_syntax;
use crate::template::{Expression, LoadedTemplate, PreparedSource, Template, TemplateKey};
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
    /// By whole text: the offset of the first visible character of each literal that is rendered.
    reached_offsets: HashMap<TemplateKey, HashSet<usize>>,
    pub names: HashSet<Name>,
    /// The names that some template assigns.
    pub assigned_names: HashSet<Rc<str>>,
    /// Each comparison of a name or an attribute path with a constant.
    pub comparisons: IndexSet<(SourcePosition, Rc<str>, TermId)>,
    /// Conditions that the pack has a name for, such as `provider.gateway`.
    pub named_conditions: IndexMap<String, Condition>,
}

impl Coverage {
    /// Records that the literal whose first visible character is at `offset` of `template` is rendered.
    pub fn add_literal(&mut self, template: &Template, offset: u32) {
        let offsets = self.reached_offsets.entry(TemplateKey::from_text(template.get_text())).or_default();
        offsets.insert(template.get_start() + offset as usize);
    }

    pub fn has_literal(&self, template: &Template, offset: u32) -> bool {
        let offsets = self.reached_offsets.get(&TemplateKey::from_text(template.get_text()));
        offsets.is_some_and(|offsets| offsets.contains(&(template.get_start() + offset as usize)))
    }
}

pub(crate) struct Context<'a> {
    pub arena: &'a AnalysisArena,
    pub pack: Pack,
    pub coverage: RefCell<Coverage>,
    /// The steps that all templates have taken.
    pub(super) step_count: Cell<usize>,
    /// The segments that have been copied outside any template.
    pub(super) copied_segment_count: Cell<usize>,
    /// The steps that all searches for witnesses have taken.
    pub(super) search_step_count: Cell<usize>,
    templates: UnitTable,
    expressions: UnitTable,
    includes: RefCell<HashMap<String, Result<Option<Unit>>>>,
    /// The results of each query, in any variant.
    pub(super) query_results: RefCell<HashMap<AnalysisQuery, Vec<Rc<QueryResult>>>>,
    /// The `config` of each variant, by index.
    pub(super) configs: RefCell<HashMap<VariantId, TermId>>,
    /// The value of each finite input, by index.
    pub(super) choices: RefCell<HashMap<usize, TermId>>,
    /// The value of each attribute of `model` and `provider`.
    pub(super) model_facts: RefCell<HashMap<ModelFact, TermId>>,
    models: RefCell<HashMap<ModelKey, Option<Rc<Model>>>>,
    pack_fingerprint: OnceCell<TermId>,
}

type UnitTable = RefCell<HashMap<TemplateKey, Result<Unit>>>;

/// A model id and a provider.
type ModelKey = (String, Option<String>);

impl<'a> Context<'a> {
    pub fn new(arena: &'a AnalysisArena, pack: &Pack) -> Self {
        Self {
            arena,
            pack: pack.clone(),
            coverage: RefCell::default(),
            step_count: Cell::new(0),
            copied_segment_count: Cell::new(0),
            search_step_count: Cell::new(0),
            templates: RefCell::default(),
            expressions: RefCell::default(),
            includes: RefCell::default(),
            query_results: RefCell::default(),
            configs: RefCell::default(),
            choices: RefCell::default(),
            model_facts: RefCell::default(),
            models: RefCell::default(),
            pack_fingerprint: OnceCell::new(),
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
        let mut models = self.models.borrow_mut();
        let key = (target.model.clone(), target.provider.clone());
        models.entry(key).or_insert_with(|| self.pack.0.models.resolve(target).ok().map(Rc::new)).clone()
    }

    pub fn find_input(&self, name: &str) -> Option<&Input> {
        let Name::Input(index) = self.pack.0.names.get(name)? else { return None };
        Some(&self.pack.0.manifest.inputs[index])
    }

    pub fn load_template(&self, template: &Template) -> Result<Unit> {
        get_or_load(&self.templates, template.get_key(), || {
            self.lower_text(template, &*self.pack.0.engine.prepare_template(template)?)
        })
    }

    pub fn load_expression(&self, expression: &Expression) -> Result<Unit> {
        get_or_load(&self.expressions, TemplateKey::from_text(&expression.text), || {
            let prepared = expression.prepare_source()?;
            let convert_error = |error| expression.compile().err().unwrap_or_else(|| make_syntax_error(&error));
            let tree = parse_expr(&prepared.text).map_err(convert_error)?;
            let source = lower_expression(self.arena, &prepared, &tree);
            Ok(self.add_unit(Template::new(expression.text.clone()), Rc::new(source)))
        })
    }

    pub fn load_include(&self, name: &str) -> Result<Option<Unit>> {
        if let Some(unit) = self.includes.borrow().get(name) {
            return unit.clone();
        }
        let unit = self.pack.0.engine.load_include(name).and_then(|loaded| {
            loaded.map(|LoadedTemplate { template, source }| self.lower_text(&template, &source)).transpose()
        });
        self.includes.borrow_mut().entry(name.to_owned()).or_insert(unit).clone()
    }

    /// Returns a literal that differs after any edit of the pack.
    pub fn get_pack_fingerprint(&self) -> TermId {
        *self.pack_fingerprint.get_or_init(|| {
            let mut hasher = Sha256::new();
            for file in self.pack.0.list_files() {
                hasher.update(format!("{:?} {}\n", file.path, file.text.len()));
                hasher.update(file.text.as_bytes());
            }
            self.arena.intern_literal(&format!("{:x}", hasher.finalize()))
        })
    }

    fn lower_text(&self, template: &Template, prepared: &PreparedSource) -> Result<Unit> {
        let cached = self.arena.lowered.borrow().get(&prepared.text).cloned();
        let source = match cached {
            Some(source) => source,
            None => {
                let tree = parse(&prepared.text, "", get_syntax()).map_err(|error| {
                    self.pack.0.engine.compile_template(template).err().unwrap_or_else(|| make_syntax_error(&error))
                })?;
                let source = Rc::new(lower_template(self.arena, prepared, &tree));
                self.arena.lowered.borrow_mut().insert(prepared.text.clone(), source.clone());
                source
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

fn get_or_load(table: &UnitTable, key: TemplateKey, load: impl FnOnce() -> Result<Unit>) -> Result<Unit> {
    table.borrow_mut().entry(key).or_insert_with(load).clone()
}

fn make_syntax_error(error: &minijinja::Error) -> Error {
    Error::new(Code::TemplateError, error.to_string())
}
