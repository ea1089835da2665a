//! Compiles and runs templates and expressions, and locates their errors in the pack's files.

use std::error::Error as _;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use minijinja::machinery::Token;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::{MAX_STEPS, get_expression_environment};
use super::rendered::{OutputSpan, Rendered};
use super::tags::{absorb_tag_lines, find_identifier, get_syntax, scan_tags, scan_template, split_identifiers};
use super::validation::{check_expression, check_template};
use super::value_limits::Insertions;
use super::{Expression, Template};
use crate::{Code, Error, Result, Span};

/// The prefix of the engine's name for a template that is not a file. No include can have it.
const INLINE_PREFIX: char = '\0';
const COMMON_FILTERS: &str = "capitalize default dictsort escape_tags first format groupby indent int items join last length list \
    lower map max min reject rejectattr replace reverse round select selectattr sort split string sum title tojson \
    trim truncate unique upper wordcount wordwrap";

/// Creates the error for an undefined name or attribute path, such as `config.tone`.
pub(crate) type UndefinedErrorFactory<'a> = &'a dyn Fn(&str) -> Error;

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

/// The templates that the environment has loaded, by their names in it.
struct TemplateRegistry {
    loader: Arc<dyn TemplateLoader>,
    templates: Mutex<HashMap<String, (Template, Insertions)>>,
    /// The address and length of each template that is not a file. Its index is its name.
    slices: Mutex<IndexSet<(usize, usize), RandomState>>,
}

impl Engine {
    pub fn new(loader: Arc<dyn TemplateLoader>) -> Self {
        let registry = Arc::new(TemplateRegistry { loader, templates: Mutex::default(), slices: Mutex::default() });
        let (mut environment, loader) = (get_expression_environment().clone(), registry.clone());
        environment.set_loader(move |name| loader.load_source(name).map_err(wrap_error));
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
        let compiled = self.get_compiled(template).map_err(convert_error)?;
        if !with_spans {
            return compiled.render(context).map(Rendered::from).map_err(convert_error);
        }
        let (text, spans) = compiled.render_with_spans(context).map_err(convert_error)?;
        let templates = self.registry.lock_templates();
        let spans = spans.iter().filter_map(|span| {
            let (template, insertions) = templates.get(span.name())?;
            Some(OutputSpan {
                output: span.output_range(),
                template: template.clone(),
                offset: insertions.get_original_offset(span.source_range().start),
                is_literal: span.kind() == minijinja::OutputSpanKind::Raw,
            })
        });
        Ok(Rendered { text, spans: spans.collect() })
    }

    /// Returns the source and syntax that the engine compiles for `template`, without its checks of value size.
    /// Offsets in the source are offsets in `template`. Constructs that could crash the parser have been refused.
    pub fn prepare_template(&self, template: &Template) -> Result<(String, SyntaxConfig)> {
        Ok((self.registry.prepare_source(template, false)?.0, get_syntax()))
    }

    /// Like [`Self::prepare_template`], for the file that `{% include name %}` loads. `None` if there is none.
    pub fn load_include(&self, name: &str) -> Result<Option<(Template, String, SyntaxConfig)>> {
        let Some(template) = self.registry.loader.read_include(name)? else { return Ok(None) };
        let (source, _) = self.registry.prepare_source(&template, true)?;
        Ok(Some((template, source, get_syntax())))
    }

    /// Compiles `template` without running it.
    pub fn compile_template(&self, template: &Template) -> Result<()> {
        self.get_compiled(template)
            .map(drop)
            .map_err(|error| self.convert_error(&error, template, &make_undefined_error))
    }

    /// Returns the span of `word` in quotes in `template`, or else in a file that has been included.
    pub fn find_quoted(&self, template: &Template, word: &str) -> Span {
        let templates = self.registry.lock_templates();
        let mut includes: Vec<_> = templates.iter().filter(|(name, _)| !name.starts_with(INLINE_PREFIX)).collect();
        includes.sort_by_key(|(name, _)| *name);
        let mut candidates = [template].into_iter().chain(includes.into_iter().map(|(_, (include, _))| include));
        let span = candidates.find_map(|template| Some(template.get_span_at(find_quoted_offset(template, word)?)));
        span.unwrap_or_else(|| template.get_span_at(0))
    }

    fn get_compiled(&self, template: &Template) -> Result<minijinja::Template<'_, '_>, minijinja::Error> {
        self.environment.get_template(template.get_engine_name().get_or_init(|| {
            // Each variant has its own slices of a layout. Equal slices of one text share their compiled form.
            // MiniJinja hashes the name at each render, so it is short.
            let mut slices = self.registry.slices.lock().unwrap_or_else(PoisonError::into_inner);
            let name = format!("{INLINE_PREFIX}{}", slices.insert_full((template.as_ptr().addr(), template.len())).0);
            let mut templates = self.registry.lock_templates();
            templates.entry(name.clone()).or_insert_with(|| (template.clone(), Insertions::default()));
            name
        }))
    }

    fn convert_error(
        &self,
        error: &minijinja::Error,
        template: &Template,
        make_undefined_error: UndefinedErrorFactory,
    ) -> Error {
        /// A chain of nested errors this long comes from includes that reached the recursion limit.
        const RECURSION_CHAIN_LENGTH: usize = 32;
        let chain = Vec::from_iter(std::iter::successors(Some(error), |&error| error.source()?.downcast_ref()));
        let locations = Vec::from_iter(chain.iter().filter_map(|error| self.registry.locate_error(error)));
        let paths = Vec::from_iter(locations.iter().map(|(template, _)| &*template.get_text().get_file().path));
        let first_repeat = (1..paths.len()).find(|&index| paths[..index].contains(&paths[index]));
        if let Some(index) = first_repeat.filter(|_| chain.len() >= RECURSION_CHAIN_LENGTH) {
            let (template, offset) = &locations[index - 1];
            return Error::from_cycle(Code::TemplateError, &paths[..=index]).with_span(template.get_span_at(*offset));
        }
        let (cause, (template, offset)) =
            (chain[chain.len() - 1], locations.last().cloned().unwrap_or((template.clone(), 0)));
        let error = match find_include_name(&template, offset).filter(|_| cause.kind() == ErrorKind::TemplateNotFound) {
            Some(name) => self.registry.loader.make_unknown_include_error(name),
            None => describe_error(cause, template.get(offset..).unwrap_or_default(), make_undefined_error),
        };
        let identifier_offset = get_failed_identifier(cause).and_then(|name| {
            let mut tokens = scan_tags(&template).filter(|tag| tag.range.end > offset).flat_map(|tag| tag.tokens);
            tokens.find(|(token, _)| matches!(token, Token::Ident(it) if *it == name)).map(|(_, range)| range.start)
        });
        error.with_span(template.get_span_at(identifier_offset.unwrap_or(offset)))
    }
}

impl TemplateRegistry {
    fn lock_templates(&self) -> MutexGuard<'_, HashMap<String, (Template, Insertions)>> {
        self.templates.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn locate_error(&self, error: &minijinja::Error) -> Option<(Template, usize)> {
        let templates = self.lock_templates();
        let (template, insertions) = templates.get(error.name()?)?;
        Some((template.clone(), insertions.get_original_offset(error.range()?.start)))
    }

    fn load_source(&self, name: &str) -> Result<Option<String>> {
        let is_include = !name.starts_with(INLINE_PREFIX);
        let template = if is_include {
            self.loader.read_include(name)?
        } else {
            self.lock_templates().get(name).map(|it| it.0.clone())
        };
        let Some(template) = template else { return Ok(None) };
        let (source, insertions) = self.prepare_source(&template, is_include)?;
        let source = insertions.apply_to(source);
        self.lock_templates().insert(name.to_owned(), (template, insertions));
        Ok(Some(source))
    }

    fn prepare_source(&self, template: &Template, is_include: bool) -> Result<(String, Insertions)> {
        let whitespace = self.loader.get_whitespace(&template.get_text().get_file().path);
        let text = match whitespace {
            Whitespace::Jinja2 if is_include => template.strip_suffix('\n').unwrap_or(template),
            Whitespace::Promptc if is_include && !template.is_empty() && !template.ends_with('\n') => {
                &format!("{}\n", &**template)
            }
            _ => template,
        };
        let (tags, stop_offset) = scan_template(text);
        check_template(text, &tags, stop_offset)
            .map_err(|(offset, error)| error.with_span(template.get_span_at(offset)))?;
        Ok(match whitespace {
            _ if stop_offset.is_some() => (text.to_owned(), Insertions::default()),
            Whitespace::Jinja2 => (text.to_owned(), Insertions::new(&tags)),
            Whitespace::Promptc => (absorb_tag_lines(text, &tags, template.get_line_edges()), Insertions::new(&tags)),
        })
    }
}

impl Expression {
    /// The result is undefined, which is false, for a missing key of a free-form map.
    pub fn evaluate(&self, context: Value, make_undefined_error: UndefinedErrorFactory) -> Result<Value> {
        self.compile()?.eval(context).map_err(|error| self.convert_error(&error, make_undefined_error))
    }

    pub fn compile(&self) -> Result<&minijinja::Expression<'static, 'static>> {
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled);
        }
        self.check_limits()?;
        let source = Insertions::from_expression(&self.text).apply_to(self.text.to_string());
        let compiled = get_expression_environment().compile_expression_owned(source).map_err(|error| {
            let error = self.convert_error(&error, &make_undefined_error);
            if self.text.contains("{{") { error.with_help("write an expression without `{{ }}`") } else { error }
        })?;
        Ok(self.compiled.get_or_init(|| compiled))
    }

    /// Refuses the constructs that could crash the parser.
    pub fn check_limits(&self) -> Result<()> {
        check_expression(&self.text).map_err(|error| error.with_span(self.text.get_span()))
    }

    fn convert_error(&self, error: &minijinja::Error, make_undefined_error: UndefinedErrorFactory) -> Error {
        let offset = error.range().map_or(0, |range| range.start);
        let offset = Insertions::from_expression(&self.text).get_original_offset(offset);
        let offset = get_failed_identifier(error).and_then(|name| find_identifier(&self.text, name)).unwrap_or(offset);
        let code = self.text.get(offset..).unwrap_or_default();
        describe_error(error, code, make_undefined_error).with_span(self.text.get_span_at(offset))
    }
}

/// Returns the string literal in the tag at `offset`, if the tag names its template with one.
fn find_include_name(template: &str, offset: usize) -> Option<&str> {
    match scan_tags(template).find(|tag| tag.range.contains(&offset))?.tokens[..] {
        [_, (Token::Str(name), _)] | [_, (Token::Str(name), _), (Token::Ident(_), _), ..] => Some(name),
        _ => None,
    }
}

pub(crate) fn find_quoted_offset(code: &str, word: &str) -> Option<usize> {
    code.match_indices(word).map(|(offset, _)| offset).find(|&offset| code[..offset].ends_with(['"', '\'']))
}

/// Wraps `error` so that it passes through MiniJinja unchanged.
pub(crate) fn wrap_error(error: Error) -> minijinja::Error {
    minijinja::Error::from(ErrorKind::InvalidOperation).with_source(error)
}

/// The failed lookup of an identifier.
#[derive(Debug)]
struct LookupError(String, Error);

impl std::fmt::Display for LookupError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.1.fmt(f)
    }
}

impl std::error::Error for LookupError {}

/// Returns the value that fails the lookup of the name or attribute `identifier` with `error`.
pub(crate) fn make_lookup_failure(identifier: &str, error: Error) -> Value {
    minijinja::Error::from(ErrorKind::InvalidOperation).with_source(LookupError(identifier.to_owned(), error)).into()
}

/// Returns the identifier whose lookup failed. MiniJinja locates that failure only at a nearby expression.
fn get_failed_identifier(error: &minijinja::Error) -> Option<&str> {
    Some(&error.source()?.downcast_ref::<LookupError>()?.0)
}

fn make_undefined_error(name: &str) -> Error {
    Error::new(Code::TemplateError, format!("`{name}` is undefined"))
}

/// Converts the failure of one operator, filter or test. The result has no span.
pub(crate) fn describe_operation_error(error: &minijinja::Error) -> Error {
    describe_error(error, "", &make_undefined_error)
}

/// `code` is the source from the position of `error` on.
fn describe_error(error: &minijinja::Error, code: &str, make_undefined_error: UndefinedErrorFactory) -> Error {
    if let Some(wrapped) = error
        .source()
        .and_then(|source| source.downcast_ref().or_else(|| Some(&source.downcast_ref::<LookupError>()?.1)))
    {
        return Error::clone(wrapped);
    }
    match (error.kind(), error.detail()) {
        // MiniJinja exposes the origin of an undefined value only in its detail text.
        (ErrorKind::UndefinedError, detail) => {
            let expression = error.range().and_then(|range| code.get(..range.len()));
            make_undefined_error(detail.and_then(|text| text.split('`').nth(1)).or(expression).unwrap_or_default())
        }
        (ErrorKind::OutOfFuel, _) => Error::from_limit(format!("rendering exceeded the limit of {MAX_STEPS} steps"))
            .with_help("look for a loop with too many iterations, or for text that grows too large"),
        (ErrorKind::UnknownFilter, Some(detail)) => {
            let name = split_identifiers(code).next().or_else(|| split_identifiers(detail).nth(1)).unwrap_or_default();
            Error::new(Code::TemplateError, detail).with_suggestion(name, COMMON_FILTERS.split(' '))
        }
        (kind, Some(detail)) => Error::new(Code::TemplateError, format!("{kind}: {detail}")),
        (kind, None) => Error::new(Code::TemplateError, kind.to_string()),
    }
}
