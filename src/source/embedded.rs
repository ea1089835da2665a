//! The built-in pack, compiled into the binary.

use std::borrow::Cow;

use super::{PackSource, is_pack_file};

use crate::{Code, Error, Result};

/// The path and bytes of each file, sorted by path.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

/// The built-in pack.
#[derive(Debug, Clone, Copy, Default)]
pub struct EmbeddedSource;

impl EmbeddedSource {
    /// Its name in `--pack` and `extends`.
    pub(crate) const NAME: &str = "builtin";

    pub(crate) fn list_files() -> impl Iterator<Item = (&'static str, &'static [u8])> {
        FILES.iter().copied().filter(|(path, _)| is_pack_file(path))
    }
}

impl PackSource for EmbeddedSource {
    fn get_name(&self) -> String {
        Self::NAME.to_owned()
    }

    fn list_paths(&self) -> Result<Vec<String>> {
        Ok(FILES.iter().map(|&(path, _)| path.to_owned()).collect())
    }

    fn read_file(&self, path: &str) -> Result<Cow<'static, [u8]>> {
        let Ok(index) = FILES.binary_search_by_key(&path, |(path, _)| path) else {
            return Err(Error::new(Code::Io, format!("the built-in pack has no file `{path}`")));
        };
        let (_, bytes) = FILES[index];
        Ok(Cow::Borrowed(bytes))
    }
}
