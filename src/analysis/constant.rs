//! Concrete values, with a key that is equal for two of them only if no template can tell them apart.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use minijinja::Value;
use minijinja::value::ValueKind;

use super::operations::is_omitted;
use super::properties::{get_value_type, is_group};

/// The largest constant that is folded, in bytes of its key.
pub(super) const MAX_FOLDED_BYTES: usize = 4 << 20;

/// MiniJinja's own equality does not distinguish `1`, `1.0` and `true`, or two orders of a map's keys.
#[derive(Debug)]
pub(crate) struct Constant {
    pub value: Value,
    key: String,
}

impl Constant {
    /// Returns `None` if the key of `value` is longer than `max_bytes`.
    pub(super) fn new(value: Value, max_bytes: usize) -> Option<Self> {
        let mut writer = KeyWriter { key: String::new(), max_bytes };
        writer.write_value(&value).ok()?;
        Some(Self { value, key: writer.key })
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

struct KeyWriter {
    key: String,
    max_bytes: usize,
}

impl KeyWriter {
    fn write_value(&mut self, value: &Value) -> fmt::Result {
        write!(self, "{:?}", get_value_type(value))?;
        match value.kind() {
            ValueKind::Undefined => return write!(self, "{};", is_omitted(value)),
            ValueKind::String if value.is_safe() => return write!(self, "safe{value:?};"),
            // A range prints as its call.
            ValueKind::Iterable => write!(self, "{:?}{value}", value.len())?,
            ValueKind::Seq => write!(self, "{}", is_group(value))?,
            // The two signs of NaN print alike.
            ValueKind::Number if let Ok(number) = f64::try_from(value.clone()) => {
                return write!(self, "{value:?}{};", number.is_sign_negative());
            }
            ValueKind::Map => {}
            _ => return write!(self, "{value:?};"),
        }
        self.write_char('[')?;
        for element in value.try_iter().into_iter().flatten() {
            self.write_value(&element)?;
            if value.kind() == ValueKind::Map {
                self.write_value(&value.get_item(&element).unwrap_or_default())?;
            }
        }
        self.write_char(']')
    }
}

impl Write for KeyWriter {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.key.push_str(text);
        if self.key.len() > self.max_bytes { Err(fmt::Error) } else { Ok(()) }
    }
}
