"""Each example runs against a provider on loopback."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from loopback_provider import Provider

EXAMPLES = Path(__file__).resolve().parents[1]
# These switch off telemetry, update checks and downloads at import.
OFFLINE_FLAGS = """DO_NOT_TRACK PYDANTIC_AI_NO_BANNER PROMPTFOO_DISABLE_TELEMETRY PROMPTFOO_DISABLE_UPDATE
PROMPTFOO_DISABLE_SHARING PROMPTFOO_DISABLE_REMOTE_GENERATION LITELLM_LOCAL_MODEL_COST_MAP
LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS LITELLM_LOCAL_BLOG_POSTS"""


@pytest.fixture(name="provider")
def start_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        yield provider
        provider.shutdown()


@pytest.fixture(name="run_example")
def create_runner(provider, tmp_path):
    def run_example(*argv, directory="."):
        environment = dict.fromkeys(OFFLINE_FLAGS.split(), "true") | {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.environ["PYTHONPATH"],
            "HOME": str(tmp_path),
            "ANTHROPIC_API_KEY": "test",
            "OPENAI_API_KEY": "test",
            # The AI SDK's base URL includes the version, and the others append it. The provider accepts both.
            "ANTHROPIC_BASE_URL": provider.url,
            "OPENAI_BASE_URL": provider.url,
            # promptfoo reports that its telemetry is disabled, so a proxy keeps that request on loopback.
            "https_proxy": provider.url,
            "no_proxy": "127.0.0.1",
        }
        options = {"cwd": EXAMPLES / directory, "env": environment, "timeout": 200}
        result = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run_example


@pytest.mark.parametrize("argv", [(sys.executable, "python/tool_loop.py"), ("node", "javascript/tool-loop.js")])
def test_tool_loop_switches_provider(run_example, provider, argv):
    assert run_example(*argv) == "Checking.\nIt left on Monday.\n"
    assert [(body["model"], body["stream"]) for body in provider.bodies] == [
        ("claude-sonnet-4-5", True),
        ("gpt-5", True),
    ]
    call, result = provider.bodies[1]["messages"][-2:]
    assert call["tool_calls"][0]["id"] == result["tool_call_id"] == "toolu_1"
    assert len((EXAMPLES / argv[1]).read_text().splitlines()) < 40


def test_ai_sdk_runs_native_and_xml_calls(run_example, provider):
    assert run_example("node", "javascript/ai-sdk.js") == "It left on Monday.\n" * 2
    assert ["tools" in body for body in provider.bodies] == [True, True, False, False]


@pytest.mark.parametrize(
    ("path", "expected_output"),
    [
        ("python/litellm_loop.py", "Checking.\nIt left on Monday.\n"),
        ("python/pydantic_agent.py", "It left on Monday.\n"),
    ],
)
def test_framework_sends_the_prompt_with_a_breakpoint(run_example, provider, path, expected_output):
    assert run_example(sys.executable, path) == expected_output
    body = provider.bodies[0]
    assert body["system"][0]["cache_control"]["type"] == "ephemeral"
    assert "The customer's name is Noor." in body["system"][-1]["text"]
    assert [tool["name"] for tool in body["tools"]] == ["search_help", "find_order", "refund_order", "hand_over"]


def test_promptfoo_evaluates_each_prompt_for_each_model(run_example, provider, tmp_path):
    run_example("../node_modules/.bin/promptfoo", "eval", "--output", tmp_path / "results.json", directory="promptfoo")
    statistics = json.loads((tmp_path / "results.json").read_text())["results"]["stats"]
    assert (statistics["successes"], statistics["failures"], statistics["errors"]) == (4, 0, 0)
    requests = sorted((body["model"], "response_format" in body) for body in provider.bodies)
    assert requests == [("gpt-4.1", False), ("gpt-4.1", True), ("gpt-5", False), ("gpt-5", True)]
