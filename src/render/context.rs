//! The context of templates and conditions. Names are resolved on demand, so that dependencies can be tracked.

use std::sync::{Arc, Mutex};

use minijinja::Value;
use minijinja::value::Object;

use super::dependencies::lock_mutex;
use super::objects::{EnabledTools, ModelAttributes};
use super::{Detail, ModelFact, Query, Scope};
use crate::pack::{ComponentId, Manifest, Name, Prose, Record, add_declaration_help};
use crate::template::tags::{find_guarded_name, split_identifiers};
use crate::template::{
    Expression, Rendered, Template, find_quoted_offset, get_expression_environment, make_lookup_failure, wrap_error,
};
use crate::{Code, Error, Result};

/// The state of one template render.
#[derive(Debug, Default)]
pub(super) struct Frame {
    /// The component, and the index in its search order at which `inherited` continues.
    pub inherits: Option<(ComponentId, usize)>,
    pub prose: Option<Prose>,
    pub subject: Option<Arc<Subject>>,
    /// Local variables.
    pub locals: Vec<(&'static str, Value)>,
}

/// The value that `tool_definition` or `tool_result` formats.
#[derive(Debug)]
pub(super) struct Subject {
    /// Its name in the template, and the value.
    pub local: (&'static str, Value),
    pub default_text: Rendered,
}

#[derive(Debug)]
struct Root {
    scope: Arc<Scope>,
    frame: Frame,
    /// The nested texts that this render printed, retained for their spans.
    nested: Mutex<Vec<Arc<Rendered>>>,
    guarded: Mutex<GuardedNames>,
}

/// The names that this render passes to `default` or to a test. They may be undefined.
#[derive(Debug, Default)]
struct GuardedNames {
    names: Vec<String>,
    /// An undeclared attribute of an input with `fields`.
    has_attribute: bool,
}

impl Scope {
    pub(crate) fn render_template(self: &Arc<Self>, template: &Template) -> Result<Rendered> {
        self.render_in_frame(template, Frame::default())
    }

    pub(super) fn render_in_frame(self: &Arc<Self>, template: &Template, frame: Frame) -> Result<Rendered> {
        if template.is_plain() {
            return Ok(Rendered::from_plain_template(template, self.detail == Detail::Spans));
        }
        let (root, engine) = (self.create_root(frame), &self.get_pack().engine);
        let rendered = root.run_with_guards(|context| {
            engine.render_template(template, context, self.detail == Detail::Spans, &|name| {
                root.make_undefined_error(name)
            })
        });
        if let Some((error, name)) = lock_mutex(&self.deferred_error).take() {
            return Err(error.with_span(engine.find_quoted(template, &name)));
        }
        let mut rendered = rendered?;
        self.count_output(rendered.text.len()).map_err(|error| error.with_span(template.get_span_at(0)))?;
        if self.detail == Detail::Spans
            && let nested @ [_, ..] = &lock_mutex(&root.nested)[..]
        {
            rendered.attribute_spans(nested.iter().map(AsRef::as_ref));
        }
        Ok(rendered)
    }

    pub(crate) fn evaluate_expression(self: &Arc<Self>, expression: &Expression) -> Result<Value> {
        self.evaluate_in_frame(expression, Frame::default())
    }

    pub(super) fn evaluate_in_frame(self: &Arc<Self>, expression: &Expression, frame: Frame) -> Result<Value> {
        let root = self.create_root(frame);
        let value =
            root.run_with_guards(|context| expression.evaluate(context, &|name| root.make_undefined_error(name)));
        match lock_mutex(&self.deferred_error).take() {
            Some((error, name)) => {
                Err(error
                    .with_span(expression.text.get_span_at(find_quoted_offset(&expression.text, &name).unwrap_or(0))))
            }
            None => value,
        }
    }

    /// Evaluates `when`. A missing condition is true.
    pub(crate) fn evaluate_condition(self: &Arc<Self>, when: Option<&Expression>) -> Result<bool> {
        when.map_or(Ok(true), |when| Ok(self.evaluate_expression(when)?.is_true()))
    }

    fn create_root(self: &Arc<Self>, frame: Frame) -> Arc<Root> {
        Arc::new(Root { scope: self.clone(), frame, nested: Mutex::default(), guarded: Mutex::default() })
    }

    /// Stores an error until the render ends, for callbacks from which MiniJinja cannot propagate one.
    pub(super) fn defer_error<T>(&self, name: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = lock_mutex(&self.deferred_error).get_or_insert((error, name.to_owned()))).ok()
    }
}

impl Root {
    /// Calls `run` with this context. The lookup of an unknown name fails, and cannot tell where it occurs. So if
    /// the failure is at the operand of `default` or of a test, `run` is repeated with that name undefined.
    fn run_with_guards<T>(self: &Arc<Self>, run: impl Fn(Value) -> Result<T>) -> Result<T> {
        const MAX_GUARDED_NAMES: usize = 200;
        loop {
            let result = run(Value::from_dyn_object(self.clone()));
            let Some(span) = result.as_ref().err().and_then(|error| error.span.as_ref()) else { return result };
            let mut guarded = lock_mutex(&self.guarded);
            let (before, code) = span.get_file().text.split_at(span.get_range().start);
            match find_guarded_name(code).map(|name| (name, before.ends_with('.'))) {
                Some((_, true)) if !guarded.has_attribute => guarded.has_attribute = true,
                Some((name, false))
                    if guarded.names.len() < MAX_GUARDED_NAMES && guarded.names.iter().all(|it| it != name) =>
                {
                    guarded.names.push(name.to_owned());
                }
                _ => return result,
            }
        }
    }

    /// Returns the value that fails the lookup of `name`, or `None` for a global function or a guarded name.
    fn fail_lookup(self: &Arc<Self>, name: &str) -> Option<Value> {
        let is_global = get_expression_environment().globals().any(|(global, _)| global == name);
        let is_guarded = lock_mutex(&self.guarded).names.iter().any(|guarded| guarded == name);
        (!is_global && !is_guarded).then(|| make_lookup_failure(name, self.make_undefined_error(name)))
    }

    fn look_up_name(&self, name: Name) -> Result<Option<Value>> {
        let scope = &self.scope;
        Ok(Some(match name {
            Name::Input(Manifest::MCP_SERVERS) => scope.get_query_value(Query::Servers)?,
            Name::Input(index) if lock_mutex(&self.guarded).has_attribute => {
                Record::convert_to_maps(scope.read_input(index)?)
            }
            Name::Input(index) => scope.read_input(index)?,
            Name::Define(index) => scope.get_query_value(Query::Define(index))?,
            Name::Native => scope.get_query_value(Query::Native)?,
            Name::Model => Value::from_object(ModelAttributes(scope.clone(), &ModelFact::OF_MODEL)),
            Name::Provider => Value::from_object(ModelAttributes(scope.clone(), &ModelFact::OF_PROVIDER)),
            Name::Tools => Value::from_object(EnabledTools(scope.clone())),
            Name::Variant => scope.get_variant()?.id.clone().into(),
            Name::Config => scope.get_variant()?.config.clone(),
            Name::ToolDefinitions => self.retain_spans(scope.render_tool_definitions()?),
            Name::Placeholder(index) => {
                return Ok(scope.render_placeholder(index)?.map(|text| parse_placeholder(self.retain_spans(text))));
            }
            Name::Section(component) if self.frame.prose.as_ref().is_some_and(|it| it.removed.contains(&component)) => {
                "".into()
            }
            Name::Section(component) => {
                return Ok(scope.render_nested_section(component)?.map(|text| self.retain_spans(text)));
            }
            Name::Inherited if let Some(layout) = self.frame.prose.as_ref().and_then(|it| it.inherited.as_ref()) => {
                let variant = scope.get_variant()?;
                self.retain_spans(Arc::new(scope.assemble_layout(variant, layout, &[])?.text))
            }
            Name::Inherited => {
                let Some((component, depth)) = self.frame.inherits else { return Ok(None) };
                return Ok(scope
                    .render_inherited(component, depth, self.frame.subject.as_ref())?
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
        let Some((parent, key)) = path.rsplit_once('.') else {
            let help = match names.get(path) {
                Some(Name::Inherited) => "this file overrides no other definition".to_owned(),
                Some(Name::Placeholder(_) | Name::Section(_)) => {
                    "only some variants define it; add it to `generic`".to_owned()
                }
                None if split_identifiers(path).next() == Some(path) => {
                    return add_declaration_help(error, path, names.list_sorted().into_iter());
                }
                _ => format!("if it may be missing, write `{path} | default(...)`"),
            };
            return error.with_help(help);
        };
        let parent = parent.split('.').try_fold(Value::from_dyn_object(self.clone()), |value, key| value.get_attr(key));
        let keys: Vec<String> =
            parent.and_then(|parent| parent.try_iter()).into_iter().flatten().map(|it| it.to_string()).collect();
        let optional = format!("if it may be missing, write `{path} | default(...)`");
        if keys.is_empty() { error.with_help(optional) } else { error.with_suggestion(key, keys) }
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

impl Object for Root {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let local = self.frame.locals.iter().find(|(name, _)| *name == key).map(|(_, value)| value.clone());
        let look_up = || wrap_lookup_error(self.look_up_name(self.scope.get_pack().names.get(key)?));
        local.or_else(look_up).or_else(|| self.fail_lookup(key))
    }
}
