//! The documented library API. This file compiles without default features.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use promptc::{
    BuildOutput, BuildRequest, Code, Compiler, EmbeddedSource, MemorySource, OverlaySource, Pack, PackSource,
    ParseRequest, Prompt, RequestOptions, Result, Target,
};
use serde_json::json;

fn build_system(pack: &Pack) -> Result<String> {
    Ok(pack.build(&Target::new("gpt-5"), &pack.inputs())?.system)
}

#[test]
fn documented_calls_keep_their_names() -> Result<()> {
    fn assert_shareable<T: Clone + Send + Sync + 'static>(_: &T) {}
    let pack = Pack::builtin()?;
    let mut inputs = pack.inputs();
    inputs.set("mode", "plan")?;
    let prompt: Prompt = pack.build(&Target::new("claude-sonnet-4"), &inputs)?;
    assert_eq!(prompt.request(RequestOptions::default())?.body["model"], "claude-sonnet-4");
    assert_eq!(prompt.parse("<read_file><path>a</path></read_file>")?.calls[0].arguments["path"], "a");
    assert_shareable(&(Compiler::new(pack), inputs, prompt));
    Ok(())
}

#[test]
fn compiler_builds_and_parses_json_requests() -> Result<()> {
    let compiler = Compiler::new(Pack::builtin()?);
    let request = BuildRequest::from_json(json!({"model": "gpt-4.1", "format": "request", "message": "Hi"}))?;
    assert!(matches!(compiler.build(request.clone())?.value, BuildOutput::Json(body) if body["model"] == "gpt-4.1"));
    let reply = compiler.parse(ParseRequest::new(request, "<read_file><path>a</path></read_file>"))?;
    assert_eq!(reply.value.calls.len(), 1);
    let error = BuildRequest::from_json(json!({"model": 5})).unwrap_err();
    assert_eq!(error.message, "invalid `model`: invalid type: integer `5`, expected a string");
    Ok(())
}

#[test]
fn overlay_changes_files_of_any_layer() -> Result<()> {
    let source = MemorySource::new([
        ("promptc.toml", "extends = '../base'"),
        ("components/a.md", "top"),
        ("../base/prompts/main.md", "{{A_SECTION}}"),
        ("../base/components/a.md", "base"),
    ]);
    assert_eq!(build_system(&Pack::from_source(source.clone())?)?, "top");
    let changes = [("components/a.md", None), ("../base/components/a.md", Some("unsaved"))];
    assert_eq!(build_system(&Pack::from_source(OverlaySource::new(source, changes))?)?, "unsaved");
    let changes = [("components/rules.md", Some("Unsaved rule."))];
    assert!(build_system(&Pack::from_source(OverlaySource::new(EmbeddedSource, changes))?)?.contains("Unsaved rule."));
    Ok(())
}

#[test]
fn each_file_is_read_at_most_once() -> Result<()> {
    struct RecordingSource(MemorySource, Arc<Mutex<Vec<String>>>);

    impl PackSource for RecordingSource {
        fn get_name(&self) -> String {
            self.0.get_name()
        }

        fn list_paths(&self) -> Result<Vec<String>> {
            self.0.list_paths()
        }

        fn read_file(&self, path: &str) -> Result<Cow<'static, [u8]>> {
            self.1.lock().unwrap().push(path.to_owned());
            self.0.read_file(path)
        }
    }

    let files =
        [("components/a.md", "a"), ("prompts/main.md", "{{A_SECTION}}{% include 'a.md' %}"), ("prompts/other.md", "")];
    let reads = Arc::default();
    let create_source = || RecordingSource(MemorySource::new(files), Arc::clone(&reads));
    build_system(&Pack::from_source_lazily(create_source())?)?;
    assert_eq!(std::mem::take(&mut *reads.lock().unwrap()), ["prompts/main.md", "components/a.md"]);
    build_system(&Pack::from_source(create_source())?)?;
    assert_eq!(*reads.lock().unwrap(), files.map(|(path, _)| path));
    Ok(())
}

#[test]
fn loading_reports_every_error() {
    let files = [
        ("promptc.toml", "[inputs.a]\ndescription = 'no type'"),
        ("variants/generic.yaml", "tols: []\nprority: 1"),
        ("tools/t.yaml", "descripton: x"),
        ("components/a.md", "{% if %}{% endif %}"),
        ("prompts/b.md", "---\nrol: user\n---\n"),
    ];
    let error = Pack::from_files(files).err().unwrap();
    let spans = Vec::from_iter(
        error.get_diagnostics().iter().map(|diagnostic| format!("{:?}", diagnostic.span.as_ref().unwrap())),
    );
    insta::assert_snapshot!(spans.join("\n"), @r"
    promptc.toml:1:9
    variants/generic.yaml:1:1
    variants/generic.yaml:2:1
    tools/t.yaml:1:1
    components/a.md:1:7
    prompts/b.md:2:1
    ");
}

#[test]
fn misuse_is_an_error_and_never_a_panic() -> Result<()> {
    let first = Pack::builtin()?;
    let second = Pack::from_files([("prompts/main.md", "x")])?;
    let target = Target::new("claude-sonnet-4");
    assert_eq!(first.build(&target, &second.inputs()).unwrap_err().code, Code::InvalidInput);
    let mut inputs = second.inputs();
    inputs.set("cwd", "/second")?;
    let mut prompt = first.build(&target, first.inputs().merge_over(&inputs).set("native_tools", true)?)?;
    assert!(prompt.system.contains("/second"));
    for (system, stable_len) in [("é", 1), ("", usize::MAX)] {
        prompt.system = system.to_owned();
        prompt.stable_len = stable_len;
        assert_eq!(serde_json::to_value(&prompt).unwrap()["system"], system);
        prompt.request(RequestOptions::default())?;
    }
    Ok(())
}

#[test]
fn messages_name_options_by_key_with_any_features() -> Result<()> {
    let manifest = "[inputs.customer]\ntype = \"text\"";
    let compiler =
        Compiler::new(Pack::from_files([("promptc.toml", manifest), ("prompts/main.md", "{{ customer }}")])?);
    let build = |request| compiler.build(BuildRequest::from_json(request)?);

    assert_eq!(build(json!({})).unwrap_err().message, "pass `model` or `variant`");
    assert_eq!(build(json!({"model": "gpt-5"})).unwrap_err().help.as_deref(), Some("set it in `inputs`"));
    let output = build(json!({"model": "gpt-5", "format": "request", "inputs": {"customer": "Noor"}}))?;
    assert_eq!(output.notes, ["the request lacks the user's turn: give `message` or `conversation`, or append one"]);
    Ok(())
}
