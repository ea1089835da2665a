"""The package returns the bytes that the command prints."""

import json
import subprocess
from functools import partial

import pytest

import promptc
from support import ROOT, SUPPORT_BOT, format_json, run_command, write_files

VARIANTS = [item["id"] for item in json.loads(run_command("list", "variants", "--pack=builtin", "--format=json"))]
CONVERSATION = [
    {"role": "user", "content": "Why is this red? \N{LARGE RED CIRCLE}"},
    {
        "role": "assistant",
        "content": [{"type": "tool_call", "id": "c1", "name": "read_file", "arguments": {"path": "é.css"}}],
    },
    {"role": "tool", "content": [{"type": "tool_result", "id": "c1", "content": "body {}"}]},
]


def test_package_is_installed_outside_the_checkout():
    assert not promptc.__file__.startswith(str(ROOT))
    assert promptc._native.__file__.endswith(".abi3.so")
    assert run_command("--version") == f"promptc {promptc.__version__}\n"


@pytest.mark.filterwarnings("ignore::promptc.PromptcWarning")
@pytest.mark.parametrize("native_tools", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_matches_command(builtin_pack, variant, native_tools):
    flags = ["--variant", variant, "--set", "cwd=/srv/café", "--set", f"native_tools={json.dumps(native_tools)}"]
    run_build = partial(run_command, "build", "--pack=builtin", *flags)
    prompt = builtin_pack.build(variant=variant, inputs={"cwd": "/srv/café", "native_tools": native_tools})
    assert str(prompt) == run_build()
    assert format_json(prompt.to_dict()) == run_build("--format=json")
    body = prompt.request(conversation=CONVERSATION, stream=True, temperature=0.7)
    flags = ["--format=request", "--conversation=-", "--stream", "--temperature=0.7"]
    assert format_json(body) == run_build(*flags, stdin=json.dumps(CONVERSATION))


def test_each_json_key_is_a_read_only_attribute(builtin_pack):
    prompt = builtin_pack.build("deployment-1", route_as="claude-sonnet-4-5", native_tools=True)
    assert (prompt.model, prompt.family) == ("deployment-1", "claude")
    for key, value in prompt.to_dict().items():
        name = "options" if key == "request" else key
        assert getattr(prompt, name) == value
        with pytest.raises(AttributeError):
            setattr(prompt, name, value)


def test_bundle_builds_as_its_directory(support_pack):
    bundled_pack = promptc.Pack.from_files(json.loads(run_command("bundle", "--pack", SUPPORT_BOT)))
    assert not bundled_pack.diff(support_pack).has_differences()


def test_check_matches_command(tmp_path):
    files = {"prompts/main.md": "Hello.\n", "components/unused.md": "Unused.\n"}
    findings = promptc.Pack.from_files(files).check()
    assert [finding["code"] for finding in findings] == ["unused-component"]
    expected = run_command("check", "--pack", write_files(tmp_path, files), "--format=json", exit_code=1)
    assert format_json(findings) == expected


@pytest.mark.parametrize("model", [None, "gpt-5"])
def test_diff_against_revision_matches_command(tmp_path, model):
    write_files(tmp_path, {"prompts/main.md": "Be brief.\n"})
    script = "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm first"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    write_files(tmp_path, {"prompts/main.md": "Be thorough.\n"})
    old_pack = promptc.Pack.open(tmp_path, revision="HEAD")
    new_pack = promptc.Pack.open(tmp_path)
    diff = new_pack.diff(old_pack, model)
    run_diff = partial(run_command, "diff", "--pack", tmp_path, *(["--model", model] if model else []))
    assert diff.has_differences()
    assert diff.to_text() == run_diff()
    assert format_json(diff.to_dict()) == run_diff("--format=json")
    assert diff.to_markdown() == run_diff("--format=markdown")
    assert diff.to_html() == run_diff("--format=html")
    assert not new_pack.diff(new_pack, model).has_differences()
    with pytest.raises(promptc.PromptcError, match="`revision` must be one commit, not the range `HEAD..HEAD`"):
        promptc.Pack.open(tmp_path, revision="HEAD..HEAD")


def test_workspace_scan_matches_command(builtin_pack, workspace):
    inputs = promptc.scan_workspace(workspace, soul_map=True)
    assert format_json(inputs) == run_command("context", workspace, "--soul-map")
    soul_map = promptc.build_soul_map(workspace, tokens=200, focus=workspace / "cart.py", query="total")
    assert "compute_total" in soul_map
    assert soul_map + "\n" == run_command("map", workspace, "--tokens=200", "--focus=cart.py", "--query=total")
    prompt = builtin_pack.build("gpt-5", workspace=workspace, soul_map=True)
    assert "Use tabs." in prompt.system
    assert str(prompt) == run_command("build", "--pack=builtin", "-m", "gpt-5", "--workspace", workspace, "--soul-map")
