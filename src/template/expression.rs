//! Compiles and evaluates conditions and other standalone expressions.

use minijinja::Value;
use minijinja::machinery::tokenize;

use super::errors::{UndefinedErrorFactory, describe_error, locate_lookup_failure, make_undefined_error};
use super::tags::get_syntax;
use super::{Expression, PreparedSource, get_expression_environment};
use crate::{Error, Result};

impl Expression {
    /// The result is undefined, which is false, for a missing key of a free-form map.
    pub fn evaluate(&self, context: Value, make_undefined_error: UndefinedErrorFactory) -> Result<Value> {
        self.compile()?.eval(context).map_err(|error| self.convert_error(&error, make_undefined_error))
    }

    pub fn compile(&self) -> Result<&minijinja::Expression<'static, 'static>> {
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled);
        }
        let source = self.prepare_source()?;
        let compiled = get_expression_environment().compile_expression_owned(source.text).map_err(|error| {
            let error = self.convert_error(&error, &make_undefined_error);
            if self.text.contains("{{") { error.with_help("write an expression without `{{ }}`") } else { error }
        })?;
        Ok(self.compiled.get_or_init(|| compiled))
    }

    /// Returns the source that MiniJinja compiles.
    pub fn prepare_source(&self) -> Result<PreparedSource> {
        PreparedSource::from_expression(&self.text).map_err(|error| error.with_span(self.text.get_span()))
    }

    fn convert_error(&self, error: &minijinja::Error, make_undefined_error: UndefinedErrorFactory) -> Error {
        let tokens = tokenize(&self.text, true, get_syntax()).map_while(Result::ok);
        let tokens = tokens.map(|(token, span)| (token, span.start_offset as usize..span.end_offset as usize));
        let source = match self.prepare_source() {
            Ok(source) => source,
            Err(error) => return error,
        };
        if let Some((error, offset)) = locate_lookup_failure(error, tokens, &source) {
            return error.with_span(self.text.get_span_at(offset));
        }
        let offset = error.range().map_or(0, |range| source.get_original_offset(range.start));
        let code = self.text.get(offset..).unwrap_or_default();
        describe_error(error, code, make_undefined_error).with_span(self.text.get_span_at(offset))
    }
}
