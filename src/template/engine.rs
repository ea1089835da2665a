//! Compiles and runs templates, and locates their errors in the pack's files.

use std::error::Error as _;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use minijinja::machinery::Token;
use minijinja::{Environment, ErrorKind, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::get_expression_environment;
use super::errors::{
    UndefinedErrorFactory, describe_error, find_quoted_offset, locate_lookup_failure, make_undefined_error, wrap_error,
};
use super::rendered::{OutputSpan, Rendered};
use super::tags::scan_tags;
use super::{PreparedSource, Template, TemplateKey};
use crate::{Code, Error, Result, Span};

/// The prefix of the engine's name for a template that is not a file. No include can have it.
const INLINE_PREFIX: char = '\0';

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Whitespace {
    /// The line is removed with its line break.
    #[default]
    Promptc,
    /// The indentation and the line break remain, as with Jinja2's default settings.
    Jinja2,
}

/// The files of a pack, as the engine needs them.
pub(crate) trait TemplateLoader: Send + Sync {
    /// Returns the body of the file that `{% include name %}` reads; `None` if there is none.
    fn read_include(&self, name: &str) -> Result<Option<Template>>;

    fn get_whitespace(&self, display_path: &str) -> Whitespace;

    fn make_unknown_include_error(&self, name: &str) -> Error;
}

pub(crate) struct Engine {
    environment: Environment<'static>,
    registry: Arc<TemplateRegistry>,
}

/// A template with the source that MiniJinja compiles for it.
#[derive(Clone)]
pub(crate) struct LoadedTemplate {
    pub template: Template,
    pub source: Arc<PreparedSource>,
}

struct TemplateRegistry {
    loader: Arc<dyn TemplateLoader>,
    tables: Mutex<RegistryTables>,
}

#[derive(Default)]
struct RegistryTables {
    /// By their names in the environment.
    templates: HashMap<String, LoadedTemplate>,
    /// The name of each template that is not a file. Equal slices of a layout share one, across variants.
    inline_names: HashMap<TemplateKey, String>,
}

impl Engine {
    pub fn new(loader: Arc<dyn TemplateLoader>) -> Self {
        let registry = Arc::new(TemplateRegistry { loader, tables: Mutex::default() });
        let mut environment = get_expression_environment().clone();
        let loader_registry = registry.clone();
        environment.set_loader(move |name| {
            let loaded = loader_registry.load_by_name(name).map_err(wrap_error)?;
            Ok(loaded.map(|loaded| loaded.source.text.clone()))
        });
        Self { environment, registry }
    }

    pub fn render_template(
        &self,
        template: &Template,
        context: Value,
        with_spans: bool,
        make_undefined_error: UndefinedErrorFactory,
    ) -> Result<Rendered> {
        let convert_error = |error| self.convert_error(&error, template, make_undefined_error);
        let compiled = self.environment.get_template(self.register_template(template)?).map_err(convert_error)?;
        if !with_spans {
            return compiled.render(context).map(Rendered::from).map_err(convert_error);
        }
        let (text, spans) = compiled.render_with_spans(context).map_err(convert_error)?;
        let tables = self.registry.lock_tables();
        let spans = spans.iter().filter_map(|span| {
            let LoadedTemplate { template, source } = tables.templates.get(span.name())?;
            Some(OutputSpan {
                output: span.output_range(),
                template: template.clone(),
                offset: source.get_original_offset(span.source_range().start),
                is_literal: span.kind() == minijinja::OutputSpanKind::Raw,
            })
        });
        Ok(Rendered { text, spans: spans.collect() })
    }

    /// Returns the source that the engine compiles for `template`.
    pub fn prepare_template(&self, template: &Template) -> Result<Arc<PreparedSource>> {
        let name = self.register_template(template)?;
        Ok(self.registry.lock_tables().templates[name].source.clone())
    }

    /// Returns the file that `{% include name %}` loads; `None` if there is none.
    pub fn load_include(&self, name: &str) -> Result<Option<LoadedTemplate>> {
        self.registry.load_by_name(name)
    }

    /// Compiles `template` without running it.
    pub fn compile_template(&self, template: &Template) -> Result<()> {
        match self.environment.get_template(self.register_template(template)?) {
            Ok(_) => Ok(()),
            Err(error) => Err(self.convert_error(&error, template, &make_undefined_error)),
        }
    }

    /// Returns the span of `word` in quotes in `template`, or else in a file that has been included.
    pub fn find_quoted(&self, template: &Template, word: &str) -> Span {
        let tables = self.registry.lock_tables();
        let mut includes: Vec<_> =
            tables.templates.iter().filter(|(name, _)| !name.starts_with(INLINE_PREFIX)).collect();
        includes.sort_by_key(|(name, _)| *name);
        for candidate in [template].into_iter().chain(includes.into_iter().map(|(_, include)| &include.template)) {
            if let Some(offset) = find_quoted_offset(candidate, word) {
                return candidate.get_span_at(offset);
            }
        }
        template.get_span_at(0)
    }

    /// Prepares `template` on first use, and returns its name in the environment.
    fn register_template<'t>(&self, template: &'t Template) -> Result<&'t str> {
        if let Some(name) = template.get_engine_name().get() {
            return Ok(name);
        }
        let mut tables = self.registry.lock_tables();
        let name = match tables.inline_names.get(&template.get_key()) {
            Some(name) => name.clone(),
            None => {
                let name = format!("{INLINE_PREFIX}{}", tables.inline_names.len());
                tables.templates.insert(name.clone(), self.registry.prepare_template(template.clone(), false)?);
                tables.inline_names.insert(template.get_key(), name.clone());
                name
            }
        };
        Ok(template.get_engine_name().get_or_init(|| name))
    }

    fn convert_error(
        &self,
        error: &minijinja::Error,
        template: &Template,
        make_undefined_error: UndefinedErrorFactory,
    ) -> Error {
        /// A chain of nested errors this long comes from includes that reached the recursion limit.
        const RECURSION_CHAIN_LENGTH: usize = 32;
        let chain: Vec<_> = std::iter::successors(Some(error), |&error| error.source()?.downcast_ref()).collect();
        let locations: Vec<_> = chain.iter().filter_map(|error| self.registry.locate_error(error)).collect();
        let paths: Vec<&str> =
            locations.iter().map(|(loaded, _)| &*loaded.template.get_text().get_file().path).collect();
        if chain.len() >= RECURSION_CHAIN_LENGTH
            && let Some(index) = (1..paths.len()).find(|&index| paths[..index].contains(&paths[index]))
        {
            let (LoadedTemplate { template, .. }, offset) = &locations[index - 1];
            return Error::from_cycle(Code::TemplateError, &paths[..=index]).with_span(template.get_span_at(*offset));
        }
        let cause = chain[chain.len() - 1];
        let (template, source, offset) = match locations.last() {
            Some((loaded, offset)) => (loaded.template.clone(), Some(loaded.source.clone()), *offset),
            None => (template.clone(), self.prepare_template(template).ok(), 0),
        };
        let tokens = scan_tags(&template).filter(|tag| tag.range.end > offset).flat_map(|tag| tag.tokens);
        if let Some(source) = source
            && let Some((error, offset)) = locate_lookup_failure(cause, tokens, &source)
        {
            return error.with_span(template.get_span_at(offset));
        }
        let error = match find_include_name(&template, offset) {
            Some(name) if cause.kind() == ErrorKind::TemplateNotFound => {
                self.registry.loader.make_unknown_include_error(name)
            }
            _ => describe_error(cause, template.get(offset..).unwrap_or_default(), make_undefined_error),
        };
        error.with_span(template.get_span_at(offset))
    }
}

impl TemplateRegistry {
    fn lock_tables(&self) -> MutexGuard<'_, RegistryTables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn locate_error(&self, error: &minijinja::Error) -> Option<(LoadedTemplate, usize)> {
        let tables = self.lock_tables();
        let loaded = tables.templates.get(error.name()?)?;
        Some((loaded.clone(), loaded.source.get_original_offset(error.range()?.start)))
    }

    /// Returns the registered template called `name`, or else loads it as an include.
    fn load_by_name(&self, name: &str) -> Result<Option<LoadedTemplate>> {
        let mut tables = self.lock_tables();
        if !tables.templates.contains_key(name)
            && let Some(template) = self.loader.read_include(name)?
        {
            tables.templates.insert(name.to_owned(), self.prepare_template(template, true)?);
        }
        Ok(tables.templates.get(name).cloned())
    }

    fn prepare_template(&self, template: Template, is_include: bool) -> Result<LoadedTemplate> {
        let whitespace = self.loader.get_whitespace(&template.get_text().get_file().path);
        let source = Arc::new(PreparedSource::from_template(&template, whitespace, is_include)?);
        Ok(LoadedTemplate { template, source })
    }
}

/// Returns the string literal in the tag at `offset`, if the tag names its template with one.
fn find_include_name(template: &str, offset: usize) -> Option<&str> {
    match scan_tags(template).find(|tag| tag.range.contains(&offset))?.tokens[..] {
        [_, (Token::Str(name), _)] | [_, (Token::Str(name), _), (Token::Ident(_), _), ..] => Some(name),
        _ => None,
    }
}
