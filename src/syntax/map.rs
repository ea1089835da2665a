//! The maps of a document.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use super::Text;
use super::text::TextSeed;

/// An ordered map whose keys have source positions. A duplicate key is an error.
#[derive(Debug, Clone)]
pub(crate) struct Map<T>(IndexMap<Text, T, foldhash::fast::RandomState>);

impl<T> Default for Map<T> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<T> Deref for Map<T> {
    type Target = IndexMap<Text, T, foldhash::fast::RandomState>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Map<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T> Map<T> {
    pub fn into_entries(self) -> impl Iterator<Item = (Text, T)> {
        self.0.into_iter()
    }

    pub fn from_access<'de, A: MapAccess<'de>>(mut access: A) -> Result<Self, A::Error>
    where
        T: Deserialize<'de>,
    {
        let mut map = Self::default();
        while let Some(key) = access.next_key_seed(TextSeed { is_duplicate: &|key| map.contains_key(key) })? {
            map.insert(key, access.next_value()?);
        }
        Ok(map)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Map<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct MapVisitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for MapVisitor<T> {
            type Value = Map<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a map of names to values")
            }

            fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<Map<T>, A::Error> {
                Map::from_access(access)
            }
        }

        deserializer.deserialize_map(MapVisitor(PhantomData))
    }
}
