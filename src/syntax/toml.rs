//! Parses TOML into a [`Node`].

use std::rc::Rc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::TOML_DATETIME_KEY;
use super::tree::{Entry, Literal, Node, NodeValue, TreeError};

pub(super) fn parse_toml(text: &str) -> Result<Rc<Node>, TreeError> {
    let table = DeTable::parse(text).map_err(|error| TreeError::Syntax {
        message: error.message().to_owned(),
        offset: error.span().map_or(0, |span| span.start),
    })?;
    convert_value(Spanned::new(table.span(), DeValue::Table(table.into_inner())))
}

fn convert_value(value: Spanned<DeValue>) -> Result<Rc<Node>, TreeError> {
    let offset = value.span().start;
    let make_overflow_error = |noun| TreeError::Syntax { message: format!("{noun} number overflowed"), offset };
    let value = match value.into_inner() {
        DeValue::String(text) => NodeValue::String(text.into_owned()),
        DeValue::Integer(number) => {
            let signed = i64::from_str_radix(number.as_str(), number.radix()).map(Literal::Signed);
            let literal =
                signed.or_else(|_| u64::from_str_radix(number.as_str(), number.radix()).map(Literal::Unsigned));
            literal.map_err(|_| make_overflow_error("integer"))?.into()
        }
        DeValue::Float(number) => match number.as_str().parse::<f64>() {
            Ok(value) if !value.is_infinite() || number.as_str().contains("inf") => Literal::Float(value).into(),
            _ => return Err(make_overflow_error("floating-point")),
        },
        DeValue::Boolean(value) => Literal::Bool(value).into(),
        DeValue::Datetime(datetime) => {
            let key = make_string(offset, TOML_DATETIME_KEY.to_owned());
            NodeValue::Map(vec![Entry { key, value: make_string(offset, datetime.to_string()) }])
        }
        DeValue::Array(items) => NodeValue::List(items.into_iter().map(convert_value).collect::<Result<_, _>>()?),
        DeValue::Table(table) => {
            let mut entries = Vec::with_capacity(table.len());
            for (key, value) in table {
                let key = make_string(key.span().start, key.into_inner().into_owned());
                entries.push(Entry { key, value: convert_value(value)? });
            }
            NodeValue::Map(entries)
        }
    };
    Ok(Rc::new(Node::new(offset, value)))
}

fn make_string(offset: usize, text: String) -> Rc<Node> {
    Rc::new(Node::new(offset, NodeValue::String(text)))
}
