//! What is known about a term from its structure. It is computed once, so that no query walks a term as a tree.

use minijinja::Value;
use minijinja::value::{Tuple, ValueKind};

use super::{AnalysisArena, Function, LoopAttribute, Object, Operator, Term, TermId, Type};

#[derive(Clone, Copy)]
pub(super) struct TermProperties {
    pub value_type: Type,
    /// The depth of recursion that evaluating it needs, through its conditions too.
    pub height: u32,
    /// An estimate of the number of parts of its value.
    pub size: u32,
    /// At least the nesting depth of each loop item that it depends on.
    pub loop_depth: u32,
    /// Whether it is a [`Term::Text`], or is built from one.
    pub has_text: bool,
    /// Whether it is a [`Term::Object`], or is built from one.
    pub has_object: bool,
    /// The same for an object that refers to the tables of one evaluator.
    pub has_local_object: bool,
    pub contents: Contents,
}

/// What a value, or any part of it, may be.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    /// A map with declared `fields`, on which an undeclared attribute fails.
    pub has_record: bool,
    /// A lazy sequence.
    pub has_lazy: bool,
    /// An undefined element, or a key that is not text.
    pub is_irregular: bool,
    /// Text that is marked as safe from escaping.
    pub has_safe: bool,
}

impl Contents {
    const ANY: Self = Self { has_record: true, has_lazy: true, is_irregular: true, has_safe: true };

    fn merge(&mut self, other: Self) {
        self.has_record |= other.has_record;
        self.has_lazy |= other.has_lazy;
        self.is_irregular |= other.is_irregular;
        self.has_safe |= other.has_safe;
    }

    fn from_value(value: &Value) -> Self {
        let mut contents =
            Self { has_lazy: value.kind() == ValueKind::Iterable, has_safe: value.is_safe(), ..Self::default() };
        if value.as_object().is_none() {
            return contents;
        }
        for element in value.try_iter().into_iter().flatten() {
            let is_map = value.kind() == ValueKind::Map;
            contents.has_safe |= element.is_safe();
            contents.is_irregular |= is_map && element.as_str().is_none();
            let element = if is_map { value.get_item(&element).unwrap_or_default() } else { element };
            contents.is_irregular |= element.is_undefined();
            contents.merge(Self::from_value(&element));
        }
        contents
    }
}

impl AnalysisArena {
    pub(super) fn compute_properties(&self, term: &Term, value_type: Type) -> TermProperties {
        let mut properties = TermProperties {
            value_type,
            height: 0,
            size: 1,
            loop_depth: 0,
            has_text: matches!(term, Term::Text(_)),
            has_object: matches!(term, Term::Object(_)),
            has_local_object: matches!(
                term,
                Term::Object(Object::Loop(_) | Object::Macro(_) | Object::Module(_) | Object::Namespace(_))
            ),
            contents: self.get_own_contents(term),
        };
        for operand in term.list_operands() {
            let operand = self.get_properties(operand);
            properties.height = properties.height.max(operand.height + 1);
            properties.size = match term {
                Term::Choice(_) => properties.size.max(operand.size),
                _ => properties.size.saturating_add(operand.size),
            };
            properties.loop_depth = properties.loop_depth.max(operand.loop_depth);
            properties.has_text |= operand.has_text;
            properties.has_object |= operand.has_object;
            properties.has_local_object |= operand.has_local_object;
            properties.contents.merge(operand.contents);
        }
        for condition in term.list_conditions() {
            properties.height = properties.height.max(self.get_term_height(condition) + 1);
            properties.loop_depth = properties.loop_depth.max(self.get_loop_depth(condition));
        }
        match term {
            Term::Item(_, depth) => properties.loop_depth = properties.loop_depth.max(*depth),
            // These bind the items that they depend on.
            Term::Derived(Function::Exists | Function::EnabledServers, _) => properties.loop_depth = 0,
            Term::Derived(Function::Any | Function::Final(..), operands) => {
                properties.loop_depth = self.get_binder_depth(operands[0]).saturating_sub(1);
            }
            _ => {}
        }
        if value_type.is_scalar() {
            let has_safe = properties.contents.has_safe && value_type == Type::Text && !matches!(term, Term::Text(_));
            properties.contents = Contents { has_safe, ..Contents::default() };
        }
        properties
    }

    /// Returns the depth of an item, or of the item of a fold.
    fn get_binder_depth(&self, term: TermId) -> u32 {
        match &*self.get_term(term) {
            Term::Item(_, depth) => *depth,
            Term::Derived(Function::Fold, operands) => self.get_binder_depth(operands[0]),
            _ => 0,
        }
    }

    /// Returns the contents that `term` has besides those of its operands.
    fn get_own_contents(&self, term: &Term) -> Contents {
        let has_unknown = |operands: &[TermId]| operands.iter().any(|&operand| self.get_type(operand) == Type::Unknown);
        match term {
            Term::Input(input) => Contents { has_record: input.has_fields, ..Contents::default() },
            Term::Constant(constant) => Contents::from_value(&constant.value),
            Term::List(_) | Term::Map(_) => {
                Contents { is_irregular: has_unknown(&term.list_operands()), ..Contents::default() }
            }
            Term::Apply(operator, operands) => {
                let is_irregular = match operator {
                    Operator::Map | Operator::Function(_) => !operator.is_range(),
                    Operator::List | Operator::Tuple => has_unknown(operands),
                    _ if operator.is_filter(&["map", "groupby"]) => true,
                    _ if operator.is_default() => false,
                    _ => has_unknown(&operands[1..]),
                };
                let has_safe = operator.is_filter(&["escape", "safe", "map"]);
                Contents { has_record: false, has_lazy: operator.may_create_lazy(), is_irregular, has_safe }
            }
            Term::Derived(Function::Carried(..) | Function::Opaque | Function::ToolResult, _) => Contents::ANY,
            _ => Contents::default(),
        }
    }

    /// Returns the type that follows from the structure of `term`.
    pub(super) fn infer_type(&self, term: &Term) -> Type {
        match term {
            Term::Literal(_) | Term::Text(_) | Term::Model(_) => Type::Text,
            Term::Boolean(_) => Type::Boolean,
            Term::Input(input) => input.value_type,
            Term::Constant(constant) => get_value_type(&constant.value),
            Term::List(_) => Type::List,
            Term::Map(_) => Type::Map,
            Term::Object(_) | Term::Marker(..) => Type::Defined,
            Term::Choice(alternatives) => {
                let types = alternatives.iter().map(|&(_, value)| self.get_type(value));
                types.reduce(Type::join).unwrap_or(Type::Unknown)
            }
            Term::Apply(operator, operands) => self.get_result_type(operator, operands),
            Term::Item(list, _) => self.get_element_type(*list),
            Term::Derived(function, _) => function.get_result_type(),
            Term::Undefined(..) | Term::Invalid | Term::Unbound => Type::Unknown,
        }
    }
}

impl Function {
    fn get_result_type(self) -> Type {
        match self {
            Self::ItemLoop(attribute) | Self::ListLoop(attribute) => match attribute {
                LoopAttribute::First | LoopAttribute::Last => Type::Boolean,
                LoopAttribute::PreviousItem | LoopAttribute::NextItem => Type::Unknown,
                LoopAttribute::Index
                | LoopAttribute::Index0
                | LoopAttribute::ReverseIndex
                | LoopAttribute::ReverseIndex0
                | LoopAttribute::Length => Type::Integer,
            },
            Self::Any | Self::Exists | Self::Fails | Self::IsRunning => Type::Boolean,
            Self::Carried(_, value_type) | Self::State(_, value_type) | Self::Final(_, value_type) => value_type,
            Self::EnabledServers | Self::SchemaParameters => Type::List,
            Self::ToolSchema => Type::Map,
            Self::ToolDefinition | Self::ToolResultText => Type::Text,
            Self::Placeholder | Self::ParameterSchema | Self::ToolResult => Type::Defined,
            Self::Fold | Self::Opaque => Type::Unknown,
        }
    }
}

pub(super) fn get_value_type(value: &Value) -> Type {
    match value.kind() {
        ValueKind::Undefined => Type::Unknown,
        ValueKind::String => Type::Text,
        ValueKind::Bool => Type::Boolean,
        ValueKind::Number if value.is_integer() => Type::Integer,
        ValueKind::Number => Type::Number,
        ValueKind::Seq if value.downcast_object_ref::<Tuple>().is_none() && !is_group(value) => Type::List,
        ValueKind::Seq | ValueKind::Iterable => Type::Sequence,
        ValueKind::Map => Type::Map,
        _ => Type::Defined,
    }
}

/// Returns whether a sequence is a group of `groupby`, which has attributes besides its elements.
pub(super) fn is_group(sequence: &Value) -> bool {
    sequence.get_attr("list").is_ok_and(|list| !list.is_undefined())
}
