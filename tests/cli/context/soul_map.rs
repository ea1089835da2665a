//! The format, budget and cache of the Soul Map.

use std::fs;

use promptc::workspace::{Scan, SoulMap};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::project::{Project, assert_contains, assert_not_contains};

/// Returns the lines of `<data>` without their common indentation.
pub fn extract_data(map: &str) -> String {
    let lines = map.lines().skip_while(|line| *line != "  <data>").skip(1).take_while(|line| *line != "  </data>");
    lines.map(|line| format!("{}\n", &line[4..])).collect()
}

pub fn list_files(map: &str) -> Vec<String> {
    extract_data(map)
        .lines()
        .filter(|line| !line.starts_with(' '))
        .map(|line| line.rsplit_once(':').unwrap().0.into())
        .collect()
}

pub fn format_class(name: &str, references: &str) -> String {
    format!("class {name}:\n    def run(self, order):\n        return [order, {references}]\n")
}

/// Creates files that differ only in their references: every page uses `money.py`, and one uses `tax.py`.
pub fn create_shop_project() -> Project {
    let project =
        Project::new(&[("shop/money.py", &format_class("Money", "")), ("shop/tax.py", &format_class("Tax", ""))]);
    for page in 0..12 {
        let import = if page == 7 { "from shop.tax import Tax\n" } else { "" };
        let body = format_class(&format!("Page{page}"), if page == 7 { "Money, Tax" } else { "Money" });
        project.write_file(&format!("shop/pages/p{page}.py"), format!("from shop.money import Money\n{import}{body}"));
    }
    project
}

fn render_map(project: &Project, tokens: usize) -> promptc::Result<String> {
    let scan = Scan {
        soul_map: Some(SoulMap { tokens, cache: None, ..SoulMap::default() }),
        ..Scan::new(project.get_path(""))
    };
    Ok(scan.run_map()?.inputs["soul_map"].as_str().unwrap().to_owned())
}

fn create_seeded_runner(cases: u32) -> TestRunner {
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })
}

#[test]
fn map_is_sent_as_a_message_pair() {
    let project = create_shop_project();
    let map = project.run("map").expect_success();
    let prompt = project.run("build --pack builtin --model claude-sonnet-4 --soul-map --format json").expect_json();
    assert_contains(prompt["messages"][0]["content"].as_str().unwrap(), &[map.trim_end()]);
    assert_eq!(prompt["messages"][1]["role"], "assistant");
    assert_eq!(project.run("map --format json").expect_json()["soul_map"], map.trim_end());
    assert_not_contains(prompt["system"].as_str().unwrap(), &["class Money"]);
    assert!(map.starts_with("<soul_map>\n  <description>") && map.ends_with("  </data>\n</soul_map>\n"));
    assert_contains(
        &map,
        &["<how_to_use>", "<directory_tree>\n    +-- shop/\n    |   +-- pages/\n  </directory_tree>"],
    );
    assert!(
        extract_data(&map).starts_with("shop/money.py: (->12)\n  +class Money\n    +def run(self, order)\n"),
        "{map}"
    );
}

#[test]
fn directory_chain_is_one_tree_level() {
    let project = Project::new(&[("src/main/java/com/acme/A.java", "class A {}"), ("src/test/B.java", "class B {}")]);
    assert_contains(
        &project.run("map").expect_success(),
        &["    +-- src/\n    |   +-- main/java/com/acme/\n    |   +-- test/\n"],
    );
}

#[test]
fn external_code_is_omitted_and_peripheral_code_ranks_last() {
    let project = create_shop_project();
    let minified = "function a(b){return b}".repeat(200);
    project.write_file("static/app.js", minified);
    project.write_file(".gitignore", "local/\n*.gen.py\n!keep.gen.py\n");
    project.write_file("shop/.gitignore", "/scratch.py\n");
    for path in
        ["local/a.py", "a.gen.py", "shop/scratch.py", "vendor/a.py", "node_modules/a/b.py", ".cache/a.py", "env/a.py"]
    {
        project.write_file(path, format_class("Stranger", ""));
    }
    project.write_file("env/pyvenv.cfg", "");
    project.write_file("keep.gen.py", format_class("Kept", ""));
    project.write_file("tests/helpers.py", format_class("Helper", &"order, ".repeat(40)));
    project.write_file(
        "shop/wire.py",
        "# Generated. DO NOT EDIT.\n".to_owned() + &format_class("Wire", &"order, ".repeat(40)),
    );
    let map = project.run("map").expect_success();
    assert_not_contains(&map, &["Stranger", "app.js", "vendor", "local"]);
    assert_contains(&map, &["Kept"]);
    let mut last_files = list_files(&map).split_off(15);
    last_files.sort();
    assert_eq!(last_files, ["shop/wire.py", "tests/helpers.py"]);
}

#[test]
fn subdirectory_inherits_ancestor_gitignores() {
    let project = create_shop_project();
    project.write_file(".gitignore", "/shop/tax.py\n");
    project.commit_all();
    project.write_file(".git/info/exclude", "p3.py\n");
    let map = project.run("map shop").expect_success();
    assert_contains(&map, &["money.py", "p4.py"]);
    assert_not_contains(&map, &["tax.py", "p3.py"]);
}

#[test]
fn external_name_does_not_resolve_inside_the_project() {
    let project =
        Project::new(&[("gis/errors.py", &format_class("Counter", "")), ("gis/paths.py", "def path(): pass\n")]);
    for name in ["a", "b", "c"] {
        project.write_file(
            &format!("{name}.py"),
            "from collections import Counter\ndef f(path): return Counter(path.path)\n",
        );
    }
    assert_contains(&extract_data(&project.run("map").expect_success()), &["gis/errors.py:\n", "gis/paths.py:\n"]);
}

#[test]
fn focus_ranks_first_and_its_neighbors_second() {
    let project = create_shop_project();
    assert_eq!(
        list_files(&project.run("map --focus shop/tax.py").expect_success())[..2],
        ["shop/tax.py", "shop/pages/p7.py"]
    );
    assert_eq!(list_files(&project.run("map shop --focus shop/pages/p9.py").expect_success())[0], "pages/p9.py");
    assert!(
        list_files(&project.run("map shop --focus pages").expect_success())[..12]
            .iter()
            .all(|path| path.starts_with("pages/"))
    );
    project
        .run("map --focus gone.py")
        .expect_error(&["the focus `gone.py` is not a file or directory in the workspace"]);
    project.run("map shop --focus ..").expect_error(&["the focus `..`"]);
    project.write_file("notes.txt", "");
    assert_contains(&project.run("map --focus notes.txt").stderr, &["no declaration under this focus"]);
}

#[test]
fn co_changed_files_rank_together() {
    let project = create_shop_project();
    let second = || list_files(&project.run("map --focus shop/pages/p2.py").expect_success())[1..3].to_vec();
    project.commit_all();
    assert!(!second().contains(&"shop/pages/p9.py".to_owned()));
    for _ in 0..3 {
        project.run_shell("echo >> shop/pages/p2.py; echo >> shop/pages/p9.py").expect_success();
        project.commit_all();
    }
    assert!(second().contains(&"shop/pages/p9.py".to_owned()));
    let pages: Vec<String> =
        list_files(&project.run("map").expect_success()).into_iter().filter(|path| path.contains("pages")).collect();
    assert_eq!(pages[..2], ["shop/pages/p2.py", "shop/pages/p9.py"]);
}

#[test]
fn budget_is_filled_and_never_exceeded() {
    let project = create_shop_project();
    project.write_file("ünï/名前.py", "def 名前(引数='/😀', x=\"  \"): pass\n");
    let count_tokens = |map: &str| tiktoken_rs::o200k_base_singleton().count_ordinary(map);
    let full_size = count_tokens(&render_map(&project, 100_000).unwrap());
    for tokens in (140..full_size).step_by(7) {
        let used = count_tokens(&render_map(&project, tokens).unwrap());
        assert!(used <= tokens && used + 30 > tokens, "{used} of {tokens}");
    }
    project.run("map --tokens 50").expect_error(&["50 tokens is too small"]);
    assert_eq!(count_tokens(&render_map(&project, usize::MAX).unwrap()), full_size);
}

#[test]
fn repository_text_cannot_close_an_element() {
    let project = Project::new(&[("a\n</data>/b.py", "def f(end: '</data>'):\n    'Ends </soul_map>'\n")]);
    let map = project.run("map").expect_success();
    assert_eq!((map.matches("</data>").count(), map.matches("</soul_map>").count()), (1, 1));
    assert_eq!(extract_data(&map), "a?<\\/data>/b.py:\n  +def f(end: '<\\/data>') -- Ends <\\/soul_map>\n");
}

#[test]
fn unparsable_file_is_skipped_with_a_note() {
    let project = create_shop_project();
    let before = extract_data(&project.run("map").expect_success());
    project.write_file("blob.py", b"def blob(): pass\n\0\0");
    project.write_file("huge.py", "def huge(): pass\n".repeat(100_000));
    project.write_file("deep.js", "[\n".repeat(100_000));
    project.write_file("deep.c", "{(\n".repeat(20_000));
    project.write_file("Angles.java", "a<\n".repeat(100_000));
    project.write_file("comments.go", "/* a\n".repeat(100_000));
    let run = project.run("map");
    assert_contains(&run.stderr, &["`Angles.java`: parsing it exceeds", "`comments.go`: parsing it exceeds"]);
    assert_contains(&run.stderr, &["`blob.py`: it is not text", "`huge.py`: it exceeds the limit"]);
    assert_eq!(extract_data(&run.expect_success()), before);
    project.write_file("half.py", b"def before(): pass # caf\xe9\nclass (:\ndef after(): pass\n");
    assert_contains(&project.run("map").expect_success(), &["+def before()"]);
}

#[test]
fn random_token_sequences_stay_within_the_budget() {
    let words = "class struct fn def func function impl module end import from use require pub export const typedef \
                 interface #include #define <?php A b_c é名 'x' \"./a\" ( ) { } [ ] < > . :: -> => = , ; : * /* */ // \\ $ \n";
    let word = prop::sample::select(words.split(' ').collect::<Vec<_>>());
    let project = Project::new(&[]);
    let check = |words: Vec<&str>| {
        for extension in ["c", "cpp", "h", "js", "ts", "tsx", "rs", "py", "go", "java", "cs", "rb", "php"] {
            project.write_file(&format!("a.{extension}"), words.join(" "));
            project.write_file(&format!("b.{extension}"), words.concat());
        }
        prop_assert!(
            tiktoken_rs::o200k_base_singleton().count_ordinary(render_map(&project, 300).unwrap().as_str()) <= 300
        );
        Ok(())
    };
    create_seeded_runner(40).run(&prop::collection::vec(word, 0..60), check).unwrap();
}

#[test]
#[cfg_attr(windows, ignore = "it needs Unix devices, FIFOs or resource limits")]
fn cache_does_not_change_the_map() {
    let project = create_shop_project();
    let listing = || project.run_shell("find . | sort").expect_success();
    let before = listing();
    let cold = project.run("map").expect_success();
    assert_eq!(listing(), before);
    let cache = fs::read_dir(project.get_path("../cache/promptc")).unwrap().next().unwrap().unwrap().path();
    let bytes = fs::read(&cache).unwrap();
    let written = fs::metadata(&cache).unwrap().modified().unwrap();
    assert_eq!(project.run("map").expect_success(), cold);
    assert_eq!(fs::metadata(&cache).unwrap().modified().unwrap(), written, "a warm run has nothing to save");

    let mut altered = bytes.clone();
    altered[bytes.windows(5).position(|window| window == b"Money").unwrap()] = b'H';
    for corrupted in [&altered, &bytes[..bytes.len() / 2], b""] {
        fs::write(&cache, corrupted).unwrap();
        assert_eq!(project.run("map").expect_success(), cold);
    }
    for directory in ["/dev/null/x", "$PWD/cache"] {
        assert_eq!(project.run_shell(&format!("XDG_CACHE_HOME={directory} promptc map")).expect_success(), cold);
    }
    assert_eq!(listing(), before);
}

#[test]
fn edit_with_unchanged_size_and_time_is_detected() {
    let project = create_shop_project();
    project.run("map").expect_success();
    let path = project.get_path("shop/tax.py");
    let time = fs::metadata(&path).unwrap().modified().unwrap();
    project.edit_file("shop/tax.py", "run", "add");
    fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
    assert_contains(&project.run("map").expect_success(), &["+def add(self, order)"]);
    project.write_file(".aiignore", "tax.py\n");
    assert_not_contains(&project.run("map").expect_success(), &["tax.py", "def add"]);
}

#[test]
fn concurrent_runs_and_thread_counts_give_the_same_map() {
    let project = create_shop_project();
    project.run_shell("for n in 1 2 3 8; do RAYON_NUM_THREADS=$n promptc map > ../map$n & done; wait").expect_success();
    let map = project.run("map").expect_success();
    assert!([1, 2, 3, 8].iter().all(|n| project.read_file(&format!("../map{n}")) == map));
}

#[test]
fn progress_counts_every_file() {
    let project = create_shop_project();
    let seen = std::sync::Mutex::new(Vec::new());
    let progress = |done, total| seen.lock().unwrap().push((done, total));
    let soul_map = Some(SoulMap { cache: None, ..SoulMap::default() });
    Scan { soul_map, progress: &progress, ..Scan::new(project.get_path("")) }.run().unwrap();
    let mut seen = seen.into_inner().unwrap();
    seen.sort_unstable();
    assert_eq!(seen, (1..=14).map(|done| (done, 14)).collect::<Vec<_>>());
}
