"""Each failure is an ordinary exception, and each note is a warning."""

import pickle
from functools import reduce
from pathlib import Path
from types import MappingProxyType

import pytest

import promptc
from promptc import Pack, PromptcError

CYCLIC_LIST = []
CYCLIC_LIST.append(CYCLIC_LIST)


def create_nested_list(depth):
    return reduce(lambda inner, _: [inner], range(depth), [])


@pytest.fixture(name="pack")
def create_pack():
    """Yields a pack, and asserts after the test that it still builds."""
    pack = Pack.from_files({"prompts/main.md": "Work in {{ cwd }}."})
    yield pack
    assert pack.build("gpt-5", inputs=MappingProxyType({"cwd": Path("/srv")})).system == "Work in /srv."


def test_broken_pack_reports_each_diagnostic():
    with pytest.raises(PromptcError) as caught:
        Pack.from_files({"variants/generic.yaml": "description: Any\ntols: []", "tools/search.yaml": "wen: web"})
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (error.code, error.file, error.line) == ("invalid-file", "variants/generic.yaml", 2)
        assert [item["file"] for item in error.diagnostics] == ["variants/generic.yaml", "tools/search.yaml"]
        assert error.message in str(error)


@pytest.mark.parametrize(
    ("options", "expected_code", "expected_message"),
    [
        ({"inputs": {"cdw": "/"}}, "invalid-input", "unknown input `cdw`"),
        ({"input": {}}, "usage", "unknown key `input`"),
        ({"temperature": 1}, "usage", "unknown key `temperature`"),
        ({"provider": 5}, "usage", "invalid `provider`: invalid type: integer `5`, expected a string"),
        ({"route_as": 5}, "usage", "invalid `route_as`: invalid type: integer `5`, expected a string"),
        ({"inputs": []}, "usage", "invalid `inputs`: invalid type: sequence, expected a map"),
        ({"set_file": "cwd"}, "usage", "`set_file` takes NAME=FILE, not `cwd`"),
        ({"prompt": "absent"}, "unknown-prompt", "unknown prompt `absent`"),
    ],
)
def test_invalid_option_raises_diagnostic(pack, options, expected_code, expected_message):
    with pytest.raises(PromptcError) as caught:
        pack.build("gpt-5", **options)
    assert (caught.value.code, caught.value.message, caught.value.file) == (expected_code, expected_message, None)


@pytest.mark.parametrize(
    ("value", "expected_type"),
    [
        (object(), TypeError),
        (b"bytes", TypeError),
        (float("nan"), ValueError),
        (CYCLIC_LIST, ValueError),
        (create_nested_list(200), PromptcError),
        (create_nested_list(100_000), RecursionError),
        ("\ud800", PromptcError),
        (["list"], PromptcError),
    ],
    ids=["object", "bytes", "nan", "cycle", "depth-200", "depth-100000", "surrogate", "list"],
)
def test_invalid_input_value_raises(pack, value, expected_type):
    with pytest.raises(expected_type):
        pack.build("gpt-5", inputs={"cwd": value})


@pytest.mark.parametrize(
    "operation",
    [
        lambda pack: Pack("prompts"),
        lambda pack: Pack.open(5),
        lambda pack: Pack.from_files(["prompts/main.md"]),
        lambda pack: Pack.from_files({"prompts/main.md": 5}),
        lambda pack: pack.diff("HEAD"),
        lambda pack: pack.build("gpt-5").parse(object()),
        lambda pack: pack.build("gpt-5").parse_stream(5),
        lambda pack: pack.with_inputs(["cwd"]),
    ],
)
def test_wrong_argument_type_raises_type_error(pack, operation):
    with pytest.raises(TypeError):
        operation(pack)


@pytest.mark.parametrize(
    ("operation", "expected_text"),
    [
        (lambda pack: pack.build(), "pass `model` or `variant`"),
        (lambda pack: pack.build("gpt-5"), "help: set it in `inputs`"),
        (lambda pack: pack.diff(pack, prompt="ticket"), "without `model`, diff covers every prompt and input"),
        (
            lambda pack: pack.build("gpt-5", inputs={"customer": "Noor"}).request(conversation=[], messages=[{}]),
            "`conversation` and `messages` cannot be used together",
        ),
    ],
)
def test_message_names_the_keyword_argument(support_pack, operation, expected_text):
    with pytest.raises(PromptcError, match=expected_text):
        operation(support_pack)


@pytest.mark.parametrize("options", [{"conversation": "history.json"}, {"messages": Path("history.json")}])
def test_request_refuses_a_path_as_history(pack, options):
    with pytest.raises(PromptcError, match="must be a list of messages, not a string"):
        pack.build("gpt-5").request(**options)


def test_request_rejects_build_option(pack):
    with pytest.raises(PromptcError, match="unknown key `model`"):
        pack.build("gpt-5").request(model="gpt-4.1")


@pytest.mark.usefixtures("pack")
def test_panic_raises_internal_error():
    with pytest.raises(PromptcError) as caught:
        promptc._native.trigger_panic("index out of bounds")
    assert (caught.value.code, caught.value.message) == ("internal", "promptc panicked: index out of bounds")


def test_note_is_a_warning_at_the_caller(builtin_pack):
    with pytest.warns(promptc.PromptcWarning) as records:
        builtin_pack.build("unlisted-model")
    expected_note = (
        "the model `unlisted-model` is unknown, so it gets the variant `generic` and the API format `openai-chat`; "
        "name its provider or a model to route as, or add it to models.toml"
    )
    assert [(str(record.message), record.filename) for record in records] == [(expected_note, __file__)]
