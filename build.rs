//! Embeds data: the built-in pack, which is this repository's root, and the o200k tokenizer tables.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use regex_automata::dfa::{StartKind, dense};
use regex_automata::util::syntax;
use regex_syntax::hir::{Class, HirKind};

const PACK_ROOTS: [&str; 6] = ["promptc.toml", "models.toml", "variants", "components", "prompts", "tools"];

/// Each Unicode class of the split pattern, the bytes that replace it, and the byte that represents its non-ASCII
/// characters. A later class takes precedence. A DFA over characters would take 2 MB.
const CHARACTER_CLASSES: [(&str, &str, u8); 9] = [
    (r"\p{L}", r"[A-Za-z\x80]", 0x80),
    (r"\p{Lm}", r"[\x80]", 0x80),
    (r"\p{Lo}", r"[\x80]", 0x80),
    (r"\p{Lu}", "[A-Z]", b'A'),
    (r"\p{Lt}", "[A-Z]", b'A'),
    (r"\p{Ll}", "[a-z]", b'a'),
    (r"\p{M}", r"[\x81]", 0x81),
    (r"\p{N}", "[0-9]", b'0'),
    (r"\s", r"\s", b'\t'),
];

fn main() -> Result<(), Box<dyn Error>> {
    let output_directory = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    write_pack_table(&output_directory)?;

    // The tokenizer tables depend only on this executable, so an edit to the pack does not rebuild them.
    let get_modified_time = |path: PathBuf| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    if get_modified_time(output_directory.join("o200k.dfa")) <= get_modified_time(env::current_exe()?) {
        write_vocabulary(&output_directory)?;
        write_character_runs(&output_directory)?;
        write_split_dfa(&output_directory)?;
    }
    Ok(())
}

fn write_pack_table(output_directory: &Path) -> io::Result<()> {
    let mut paths = Vec::new();
    for root in PACK_ROOTS.into_iter().filter(|root| Path::new(root).exists()) {
        println!("cargo::rerun-if-changed={root}");
        collect_files(root.to_owned(), &mut paths)?;
    }
    paths.sort();
    let mut table = String::new();
    for path in paths {
        table += &format!("({path:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n");
    }
    fs::write(output_directory.join("builtin.rs"), format!("&[\n{table}]"))
}

fn collect_files(path: String, paths: &mut Vec<String>) -> io::Result<()> {
    if Path::new(&path).is_dir() {
        for entry in fs::read_dir(&path)? {
            collect_files(format!("{path}/{}", entry?.file_name().to_string_lossy()), paths)?;
        }
    } else if Path::new(&path).is_file() {
        paths.push(path);
    }
    Ok(())
}

/// Writes the map from token bytes to merge rank.
fn write_vocabulary(output_directory: &Path) -> Result<(), Box<dyn Error>> {
    let reference = tiktoken_rs::o200k_base()?;
    // Ordinary tokens have consecutive ranks; special tokens follow after a gap.
    let tokens = (0..).map_while(|rank| Some((reference.decode_bytes(&[rank]).ok()?, u64::from(rank))));
    let ranks = fst::Map::from_iter(std::collections::BTreeMap::from_iter(tokens))?;
    Ok(fs::write(output_directory.join("o200k.fst"), ranks.as_fst().as_bytes())?)
}

/// Writes the first code point of each run of characters that have the same representative, with that byte last.
fn write_character_runs(output_directory: &Path) -> Result<(), Box<dyn Error>> {
    let mut representatives = vec![b'!'; char::MAX as usize + 1];
    // `(?i)s` also matches the long s.
    let classes = CHARACTER_CLASSES.map(|(class, _, representative)| (class, representative));
    for (class, representative) in classes.into_iter().chain([("(?i)s", b's')]) {
        let HirKind::Class(Class::Unicode(ranges)) = regex_syntax::parse(class)?.into_kind() else {
            return Err(format!("`{class}` is not a character class").into());
        };
        for range in ranges.iter() {
            representatives[range.start() as usize..=range.end() as usize].fill(representative);
        }
    }
    let starts = (1..representatives.len()).filter(|&code| representatives[code] != representatives[code - 1]);
    let runs = Vec::from_iter(starts.map(|code| code << 8 | usize::from(representatives[code])));
    Ok(fs::write(output_directory.join("o200k.rs"), format!("{runs:?}"))?)
}

/// Writes the split pattern over representatives. A DFA has no lookahead, so the last alternatives become a second
/// pattern, `\s+`.
fn write_split_dfa(output_directory: &Path) -> Result<(), Box<dyn Error>> {
    let pattern = tiktoken_rs::O200K_BASE_PAT_STR.strip_suffix(r"|\s+(?!\S)|\s+").ok_or("unexpected o200k pattern")?;
    let pattern =
        CHARACTER_CLASSES.iter().fold(pattern.to_owned(), |text, (class, bytes, _)| text.replace(class, bytes));
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    let config = dense::Config::new().start_kind(StartKind::Anchored).accelerate(false).minimize(true);
    let dfa = dense::Builder::new().configure(config).syntax(syntax).build_many(&[&pattern, r"\s+"])?;
    let is_big_endian = env::var("CARGO_CFG_TARGET_ENDIAN")? == "big";
    let (bytes, padding) = if is_big_endian { dfa.to_bytes_big_endian() } else { dfa.to_bytes_little_endian() };
    Ok(fs::write(output_directory.join("o200k.dfa"), &bytes[padding..])?)
}
