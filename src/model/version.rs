//! A model's version, compared as numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A major and a minor number: 5.10 is later than 5.9.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u16, pub u16);

impl Version {
    /// Returns the first version among the words of a normalized name: `4.5`, `v3.2`, `k2` or `4o`, but not `70b`.
    pub(super) fn find_in_name(words: &str) -> Option<Self> {
        words.split('-').find_map(|word| {
            let word = word.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(word).trim_start_matches('.');
            let (number, unit) =
                word.split_at(word.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(word.len()));
            let is_size = unit.starts_with(['b', 'm', 'k', 't', 'x', 'e']);
            if is_size || number.starts_with('0') {
                return None;
            }
            match number.parse().ok()? {
                // Some providers omit the point: `gpt-35-turbo`.
                Self(digits @ 20..100, 0) if !number.contains('.') => Some(Self(digits / 10, digits % 10)),
                version @ Self(..100, _) => Some(version),
                _ => None,
            }
        })
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.split('.').map(str::parse);
        match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
            (Some(Ok(major)), Ok(minor)) => Ok(Self(major, minor)),
            _ => Err(format!("`{text}` is not a version such as \"5\" or \"5.1\"")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
