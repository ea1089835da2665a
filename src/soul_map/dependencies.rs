//! Finds the external packages that the most files import.

use std::collections::{BTreeMap, BTreeSet};

use super::MappedFile;
use super::language::contains_word;
use super::links::FileLinks;

const MANIFEST_NAMES: &str = "Cargo.toml package.json pyproject.toml requirements.txt setup.py Pipfile go.mod pom.xml \
                              build.gradle build.gradle.kts Gemfile composer.json Directory.Packages.props";
/// Standard modules whose names also occur in manifests as ordinary words.
const AMBIGUOUS_MODULES: &str = "os sys io re typing types json http path url time logging context errors testing";
const MAX_PACKAGES: usize = 8;
const MIN_IMPORTERS: usize = 3;

/// The indexes of the files that import a package.
#[derive(Default)]
struct Importers {
    external: BTreeSet<usize>,
    /// Those whose import resolves inside the project.
    internal: BTreeSet<usize>,
}

pub(super) fn is_manifest(name: &str) -> bool {
    contains_word(MANIFEST_NAMES, name) || name.ends_with(".csproj") || name.ends_with(".gemspec")
}

/// Returns each key dependency and the number of files that import it, in descending order. A package counts only if
/// `manifest_text` names it, which excludes standard libraries.
pub(super) fn find_key_dependencies<'a>(
    files: &[MappedFile<'a>],
    links: &[FileLinks],
    manifest_text: &str,
) -> Vec<(&'a str, usize)> {
    let mut importers_by_package: BTreeMap<&str, Importers> = BTreeMap::new();
    for (index, (file, links)) in files.iter().zip(links).enumerate().filter(|(_, (file, _))| !file.is_peripheral) {
        for (path, &is_resolved) in file.outline.import_paths.iter().zip(&links.is_import_resolved) {
            let importers = importers_by_package.entry(&path.package).or_default();
            if is_resolved {
                importers.internal.insert(index);
            } else {
                importers.external.insert(index);
            }
        }
    }
    let normalize = |text: &str| text.to_lowercase().replace('_', "-").replace('/', ".");
    let manifest_text = normalize(manifest_text);
    let words: BTreeSet<&str> = manifest_text.split(|c: char| !c.is_alphanumeric() && !"-.@".contains(c)).collect();
    let is_declared = |package: &str| {
        let name = normalize(package);
        let prefix = format!("{name}.");
        words.contains(&*name) || words.range(&*prefix..).next().is_some_and(|word| word.starts_with(&prefix))
    };
    let mut packages = Vec::new();
    for (package, Importers { external, internal }) in importers_by_package {
        let is_common = external.len() >= MIN_IMPORTERS.max(4 * internal.len());
        if is_common && !package.is_empty() && !contains_word(AMBIGUOUS_MODULES, package) && is_declared(package) {
            packages.push((package, external.len()));
        }
    }
    packages.sort_by_key(|(_, file_count)| std::cmp::Reverse(*file_count));
    packages.truncate(MAX_PACKAGES);
    packages
}
