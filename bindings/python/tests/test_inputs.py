"""Input values reach a template unchanged, from `build` and from `with_inputs`."""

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


def test_each_json_value_is_unchanged():
    pack = Pack.from_files(FILES)
    items = [1, True, 1.0, 0.0, -0.0, 0, False, None, "", "a", [], {}, [[]], 2**63, {"a": 1, "b": 2}, {"b": 2, "a": 1}]
    expected = json.dumps(items, separators=(",", ":"))
    assert render_items(pack, items) == expected
    assert pack.with_inputs({"items": items}).build("gpt-5").system == expected


def test_with_inputs_copies_its_values_into_a_new_pack():
    pack = Pack.from_files(FILES)
    items = ["a"]
    derived_pack = pack.with_inputs({"items": items})
    items.append("b")
    assert derived_pack.build("gpt-5").system == '["a"]'
    assert derived_pack.with_inputs({"cwd": "/srv"}).build("gpt-5").system == '["a"]'
    assert pack.build("gpt-5").system == "[]"


def test_each_option_of_a_build_overrides_with_inputs():
    pack = Pack.from_files(FILES).with_inputs({"items": ["constant"]})
    assert pack.build("gpt-5", preset="full").system == '["preset"]'
    assert render_items(pack, ["input"], preset="full") == '["input"]'
    assert render_items(pack, ["input"], set='items=["set"]') == '["set"]'
    assert pack.build("gpt-5").system == '["constant"]'


def test_with_inputs_validates_at_once():
    pack = Pack.from_files(FILES)
    with pytest.raises(PromptcError, match="the input `items` takes a list"):
        pack.with_inputs({"items": {}})
    with pytest.raises(PromptcError, match="unknown input `item`"):
        pack.with_inputs({"item": []})


def test_other_types_convert_as_in_json():
    items = (Color.RED, Level.HIGH, Point(1), OrderedDict(a=(2,)), {4: None})
    assert render_items(Pack.from_files(FILES), items) == '["red",3,{"x":1},{"a":[2]},{"4":null}]'
