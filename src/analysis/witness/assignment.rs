//! The model and the inputs of a candidate witness.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::Target;
use crate::analysis::context::Context;
use crate::analysis::interpreter::Interpreter;

pub(super) struct InputValue {
    pub json: Json,
    /// Whether the type of a part of it is a guess, because the pack declares none.
    pub is_guessed: bool,
}

pub(super) struct Assignment<'a> {
    context: &'a Context<'a>,
    target: Target,
    /// The inputs that are set.
    inputs: BTreeMap<Arc<str>, InputValue>,
    /// It has the same model and inputs.
    pub interpreter: Interpreter<'a>,
}

impl<'a> Assignment<'a> {
    pub fn new(context: &'a Context<'a>, target: Target) -> Self {
        Self { context, interpreter: Interpreter::new(context, &target), target, inputs: BTreeMap::new() }
    }

    pub fn get_target(&self) -> &Target {
        &self.target
    }

    pub fn get_inputs(&self) -> &BTreeMap<Arc<str>, InputValue> {
        &self.inputs
    }

    pub fn set_model(&mut self, model: String, provider: Option<String>) {
        self.target.model = model;
        self.target.provider = provider;
        self.interpreter.set_model(&self.target);
    }

    /// Sets an input, and returns whether its declaration accepts `json`.
    pub fn try_set_input(&mut self, name: &Arc<str>, json: Json, is_guessed: bool) -> bool {
        let Some(Ok(value)) = self.context.find_input(name).map(|input| input.validate_value(json.clone())) else {
            return false;
        };
        self.interpreter.set_input(name.clone(), value);
        self.inputs.insert(name.clone(), InputValue { json, is_guessed });
        true
    }
}
