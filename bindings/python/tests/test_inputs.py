"""Input values reach a template unchanged, whichever conversion they take and whatever the previous build had."""

import json
from collections import OrderedDict
from dataclasses import dataclass
from enum import IntEnum, StrEnum

import pytest

from promptc import Pack, PromptcError

FILES = {
    "promptc.toml": "inputs.items.default = []\npresets.full.items = ['preset']",
    "prompts/main.md": "{{ items | tojson }}",
}


class Color(StrEnum):
    RED = "red"


class Level(IntEnum):
    HIGH = 3


@dataclass
class Point:
    x: int


def render_items(pack, items, **options):
    return pack.build("gpt-5", inputs={"items": items}, **options).system


def test_each_value_differs_from_the_previous_one():
    pack = Pack.from_files(FILES)
    items = [1, True, 1.0, 0.0, -0.0, 0, False, None, "", "a", [], {}, [[]], 2**63, {"a": 1, "b": 2}, {"b": 2, "a": 1}]
    for item in items + items[::-1]:
        assert render_items(pack, [item]) == json.dumps([item], separators=(",", ":"))


def test_mutation_between_builds_is_observed():
    pack, items = Pack.from_files(FILES), [{"tags": ["a"]}]
    assert render_items(pack, items) == render_items(pack, items) == '[{"tags":["a"]}]'
    items[0]["tags"].append("b")
    assert render_items(pack, items) == '[{"tags":["a","b"]}]'
    assert pack.build("gpt-5").system == "[]"


def test_repeated_value_keeps_its_precedence_and_its_error():
    pack = Pack.from_files(FILES)
    for _ in range(2):
        assert render_items(pack, ["input"], preset="full") == '["input"]'
        assert render_items(pack, ["input"], set='items=["set"]') == '["set"]'
        with pytest.raises(PromptcError, match="the input `items` takes a list"):
            render_items(pack, {})


def test_other_types_convert_as_in_json():
    items = (Color.RED, Level.HIGH, Point(1), OrderedDict(a=(2,)), {4: None})
    assert render_items(Pack.from_files(FILES), items) == '["red",3,{"x":1},{"a":[2]},{"4":null}]'
