//! The context of templates and conditions. Names are resolved on demand, so that dependencies can be tracked.

use std::sync::{Arc, Mutex};

use minijinja::Value;
use minijinja::value::Object;

use super::dependencies::lock_mutex;
use super::objects::{EnabledTools, ModelAttributes};
use super::{BuildScope, Detail, ModelObject, RenderQuery};
use crate::pack::{ComponentId, Manifest, Name, Prose, add_declaration_help};
use crate::template::tags::split_identifiers;
use crate::template::{
    Expression, Rendered, Template, find_quoted_offset, get_expression_environment, make_lookup_failure, wrap_error,
};
use crate::{Code, Error, Result};

/// The state of one template render.
#[derive(Debug, Default)]
pub(super) struct RenderFrame {
    /// The component, and the index in its search order at which `inherited` continues.
    pub inherits: Option<(ComponentId, usize)>,
    pub prose: Option<Prose>,
    pub formatted: Option<Arc<FormattedValue>>,
    /// Local variables.
    pub locals: Vec<(&'static str, Value)>,
}

/// The value that `tool_definition` or `tool_result` formats.
#[derive(Debug)]
pub(super) struct FormattedValue {
    /// Its name in the template, and the value.
    pub local: (&'static str, Value),
    pub default_text: Rendered,
}

#[derive(Debug)]
struct TemplateContext {
    scope: Arc<BuildScope>,
    frame: RenderFrame,
    /// The nested texts that this render printed, retained for their spans.
    nested: Mutex<Vec<Arc<Rendered>>>,
}

/// An error of `"x" in tools`, which MiniJinja cannot propagate.
pub(super) struct DeferredError {
    error: Error,
    /// The name that was tested.
    name: String,
}

impl BuildScope {
    pub(crate) fn render_template(self: &Arc<Self>, template: &Template) -> Result<Rendered> {
        self.render_in_frame(template, RenderFrame::default())
    }

    pub(super) fn render_in_frame(self: &Arc<Self>, template: &Template, frame: RenderFrame) -> Result<Rendered> {
        if template.is_plain() {
            return Ok(Rendered::from_plain_template(template, self.detail == Detail::Spans));
        }
        let context = self.create_context(frame);
        let engine = &self.get_pack().engine;
        let (rendered, deferred) = self.collect_deferred_error(|| {
            engine.render_template(
                template,
                Value::from_dyn_object(context.clone()),
                self.detail == Detail::Spans,
                &|name| context.make_undefined_error(name),
            )
        });
        if let Some(DeferredError { error, name }) = deferred {
            return Err(error.with_span(engine.find_quoted(template, &name)));
        }
        let mut rendered = rendered?;
        self.count_output(rendered.text.len()).map_err(|error| error.with_span(template.get_span_at(0)))?;
        if self.detail == Detail::Spans {
            self.resolve_spans(&mut rendered, template, &lock_mutex(&context.nested));
        }
        Ok(rendered)
    }

    pub(crate) fn evaluate_expression(self: &Arc<Self>, expression: &Expression) -> Result<Value> {
        self.evaluate_in_frame(expression, RenderFrame::default())
    }

    pub(super) fn evaluate_in_frame(self: &Arc<Self>, expression: &Expression, frame: RenderFrame) -> Result<Value> {
        let context = self.create_context(frame);
        let (value, deferred) = self.collect_deferred_error(|| {
            expression.evaluate(Value::from_dyn_object(context.clone()), &|name| context.make_undefined_error(name))
        });
        let Some(DeferredError { error, name }) = deferred else { return value };
        let offset = find_quoted_offset(&expression.text, &name).unwrap_or(0);
        Err(error.with_span(expression.text.get_span_at(offset)))
    }

    /// Evaluates `when`. A missing condition is true.
    pub(crate) fn evaluate_condition(self: &Arc<Self>, when: Option<&Expression>) -> Result<bool> {
        when.map_or(Ok(true), |when| Ok(self.evaluate_expression(when)?.is_true()))
    }

    fn create_context(self: &Arc<Self>, frame: RenderFrame) -> Arc<TemplateContext> {
        Arc::new(TemplateContext { scope: self.clone(), frame, nested: Mutex::default() })
    }

    /// Stores an error until the render ends, for callbacks from which MiniJinja cannot propagate one.
    pub(super) fn defer_error<T>(&self, name: &str, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                lock_mutex(&self.deferred_error).get_or_insert(DeferredError { error, name: name.to_owned() });
                None
            }
        }
    }

    /// Calls `render`, and also returns the first error that it deferred. That of an enclosing render is retained.
    fn collect_deferred_error<T>(&self, render: impl FnOnce() -> T) -> (T, Option<DeferredError>) {
        let outer = lock_mutex(&self.deferred_error).take();
        let result = render();
        (result, std::mem::replace(&mut lock_mutex(&self.deferred_error), outer))
    }
}

impl TemplateContext {
    /// Returns the value that fails the lookup of `name`, or `None` for a global function.
    fn fail_lookup(self: &Arc<Self>, name: &str) -> Option<Value> {
        let is_global = get_expression_environment().globals().any(|(global, _)| global == name);
        (!is_global).then(|| make_lookup_failure(name, self.make_undefined_error(name)))
    }

    fn look_up_name(&self, name: Name) -> Result<Option<Value>> {
        let scope = &self.scope;
        Ok(Some(match name {
            Name::Input(Manifest::MCP_SERVERS) => scope.get_query_value(RenderQuery::Servers)?,
            Name::Input(index) => scope.read_input(index)?,
            Name::Define(index) => scope.get_query_value(RenderQuery::Define(index))?,
            Name::Native => scope.get_query_value(RenderQuery::Native)?,
            Name::Model => Value::from_object(ModelAttributes { scope: scope.clone(), object: ModelObject::Model }),
            Name::Provider => {
                Value::from_object(ModelAttributes { scope: scope.clone(), object: ModelObject::Provider })
            }
            Name::Tools => Value::from_object(EnabledTools { scope: scope.clone() }),
            Name::Variant => scope.get_variant()?.id.clone().into(),
            Name::Config => scope.get_variant()?.config.clone(),
            Name::ToolDefinitions => self.retain_spans(scope.render_tool_definitions()?),
            Name::Placeholder(index) => {
                return Ok(scope.render_placeholder(index)?.map(|text| parse_placeholder(self.retain_spans(text))));
            }
            Name::Section(component)
                if self.frame.prose.as_ref().is_some_and(|prose| prose.removed.contains(&component)) =>
            {
                "".into()
            }
            Name::Section(component) => {
                return Ok(scope.render_nested_section(component)?.map(|text| self.retain_spans(text)));
            }
            Name::Inherited
                if let Some(layout) = self.frame.prose.as_ref().and_then(|prose| prose.inherited.as_ref()) =>
            {
                let variant = scope.get_variant()?;
                self.retain_spans(Arc::new(scope.assemble_layout(variant, layout, &[])?.text))
            }
            Name::Inherited => {
                let Some((component, depth)) = self.frame.inherits else { return Ok(None) };
                return Ok(scope
                    .render_inherited(component, depth, self.frame.formatted.as_ref())?
                    .map(|text| self.retain_spans(text)));
            }
        }))
    }

    fn retain_spans(&self, text: Arc<Rendered>) -> Value {
        let value = Value::from(text.text.as_str());
        if !text.spans.is_empty() {
            let mut nested = lock_mutex(&self.nested);
            if !nested.iter().any(|known| Arc::ptr_eq(known, &text)) {
                nested.push(text);
            }
        }
        value
    }

    /// Creates the error for `path`, an undefined name or attribute path.
    fn make_undefined_error(self: &Arc<Self>, path: &str) -> Error {
        let error = Error::new(Code::TemplateError, format!("`{path}` is undefined"));
        let names = &self.scope.get_pack().names;
        let default_help = format!("if it may be missing, write `{path} | default(...)`");
        let Some((parent, key)) = path.rsplit_once('.') else {
            let help = match names.get(path) {
                Some(Name::Inherited) => "this file overrides no other definition".to_owned(),
                Some(Name::Placeholder(_) | Name::Section(_)) => {
                    "only some variants define it; add it to `generic`".to_owned()
                }
                None if split_identifiers(path).next() == Some(path) => {
                    return add_declaration_help(error, path, names.list_sorted().into_iter());
                }
                _ => default_help,
            };
            return error.with_help(help);
        };
        let parent = parent.split('.').try_fold(Value::from_dyn_object(self.clone()), |value, key| value.get_attr(key));
        let keys: Vec<String> =
            parent.and_then(|parent| parent.try_iter()).into_iter().flatten().map(|key| key.to_string()).collect();
        if keys.is_empty() { error.with_help(default_help) } else { error.with_suggestion(key, keys) }
    }
}

/// Converts a placeholder whose text is a boolean or an integer to that type.
pub(crate) fn parse_placeholder(text: Value) -> Value {
    let source = text.as_str().unwrap_or_default();
    let number = source.parse::<i64>().ok().filter(|number| number.to_string() == source);
    source.parse::<bool>().ok().map(Value::from).or(number.map(Value::from)).unwrap_or(text)
}

pub(super) fn wrap_lookup_error(result: Result<Option<Value>>) -> Option<Value> {
    result.unwrap_or_else(|error| Some(wrap_error(error).into()))
}

impl Object for TemplateContext {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let local = self.frame.locals.iter().find(|(name, _)| *name == key).map(|(_, value)| value.clone());
        let look_up = || {
            let name = self.scope.get_pack().names.get(key)?;
            wrap_lookup_error(self.scope.tracker.discard_reads_on_error(|| self.look_up_name(name)))
        };
        local.or_else(look_up).or_else(|| self.fail_lookup(key))
    }
}
