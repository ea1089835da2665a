"""The types in `promptc._types` agree with the compiler: options with their schemas, and results with real values."""

import json
import subprocess
import sys
from typing import get_args, get_type_hints

import pytest

import promptc
from promptc import _types
from support import ROOT, write_files

SAMPLES = json.loads((ROOT / "bindings/samples.json").read_text())


@pytest.fixture(scope="module", name="results")
def collect_results():
    """Returns real values by the name of their type."""
    prompt = promptc.Pack.from_files(SAMPLES["files"]).build("gpt-5", inputs=SAMPLES["inputs"])
    replies = [prompt.parse(reply) for reply in SAMPLES["replies"]]
    events = list(prompt.parse_stream(SAMPLES["stream"]))
    with pytest.raises(promptc.PromptcError) as caught:
        promptc.Pack.from_files(SAMPLES["broken_files"])
    return {
        "Reply": replies,
        "Call": [call for reply in replies for call in reply["calls"]],
        "CallError": [error for reply in replies for error in reply["errors"]],
        "Usage": [reply["usage"] for reply in replies if reply["usage"]],
        "StreamEvent": events,
        "Diagnostic": caught.value.diagnostics,
    }


def test_options_have_the_keys_of_their_schemas():
    schemas = json.loads(promptc._native.encode_option_schemas())
    build_keys = {"route_as" if key == "as" else key for key in schemas["build"]["properties"]}
    assert {"model", *get_type_hints(promptc.BuildOptions)} == build_keys
    assert set(get_type_hints(promptc.RequestOptions)) == set(schemas["request"]["properties"])


def test_mypy_accepts_each_result(results, tmp_path):
    lines = ["import promptc"]
    for name, values in results.items():
        lines.append(f"values_of_{name}: list[promptc.{name}] = {values!r}")
    write_files(tmp_path, {"results.py": "\n".join(lines)})
    command = [sys.executable, "-m", "mypy", "--strict", "results.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("name", ["Reply", "Call", "CallError", "Usage", "Diagnostic"])
def test_each_declared_key_occurs(results, name):
    assert set(get_type_hints(getattr(_types, name))) == {key for value in results[name] for key in value}


def test_each_declared_stop_reason_and_event_occurs(results):
    stop_reasons, _ = get_args(get_type_hints(promptc.Reply)["stop"])
    assert set(get_args(stop_reasons)) == {reply["stop"] for reply in results["Reply"]}
    event_types = set()
    for event_class in _types.TextEvent, _types.ToolCallStartEvent, _types.DoneEvent:
        event_types.update(get_args(get_type_hints(event_class)["type"]))
    assert event_types == {event["type"] for event in results["StreamEvent"]}
