"""Packs, and the differences between two of them."""

import json
from collections.abc import Mapping
from typing import Self, Unpack

from . import _native
from ._errors import issue_warnings
from ._json import encode_arguments
from ._prompt import Prompt
from ._types import BuildOptions, FilePath, JsonObject


class Diff:
    """The result of `Pack.diff`."""

    def __init__(self, native: _native.Diff) -> None:
        self._native = native

    def has_differences(self) -> bool:
        """Returns whether any build differs or may differ."""
        return self._native.has_differences()

    def to_dict(self) -> JsonObject:
        """Returns the report of `promptc diff --format json`."""
        return json.loads(self._native.to_json())

    def to_text(self) -> str:
        """Returns the report as text, or a unified diff if a model was selected."""
        return self._native.to_text()

    def to_markdown(self) -> str:
        """Returns the report as GitHub Markdown."""
        return self._native.to_markdown()

    def to_html(self) -> str:
        """Returns the report as an HTML page."""
        return self._native.to_html()


class Pack:
    """An immutable snapshot of a pack's files. Threads can share it."""

    def __init__(self, native: _native.Pack) -> None:
        if not isinstance(native, _native.Pack):
            raise TypeError("create a Pack with Pack.open, Pack.builtin or Pack.from_files")
        self._native = native

    @classmethod
    def open(cls, directory: FilePath, *, revision: str | None = None) -> Self:
        """Loads the pack in `directory`, from the disk or from the git commit `revision`."""
        return cls(_native.Pack.load_directory(directory, revision))

    @classmethod
    def builtin(cls) -> Self:
        """Loads the built-in pack."""
        return cls(_native.Pack.load_builtin())

    @classmethod
    def from_files(cls, files: Mapping[str, str]) -> Self:
        """Loads a pack from `files`, which maps each relative path to its text."""
        return cls(_native.Pack.load_files({**files}))

    def with_inputs(self, inputs: Mapping[str, object]) -> Self:
        """Returns a pack whose builds start from `inputs`, which are converted and validated only now."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"`inputs` must be a mapping, not {type(inputs).__name__}")
        return type(self)(self._native.with_inputs(encode_arguments(inputs)))

    def build(self, model: str | None = None, **options: Unpack[BuildOptions]) -> Prompt:
        """Builds a prompt for `model`, which is optional only if `variant` is set."""
        prompt, notes = self._native.build_prompt(encode_arguments({"model": model, **options}))
        issue_warnings(notes)
        return Prompt(prompt)

    def check(self) -> list[JsonObject]:
        """Returns the findings of `promptc check --format json`."""
        return json.loads(self._native.check_pack())

    def diff(
        self, old: "Pack", model: str | None = None, *, verbose: bool = False, **options: Unpack[BuildOptions]
    ) -> Diff:
        """Compares `old` with this pack: for every model and input, or for one build if `model` is set."""
        if not isinstance(old, Pack):
            raise TypeError(f"`old` must be a Pack, not {type(old).__name__}")
        diff, notes = self._native.diff_pack(old._native, encode_arguments({"model": model, **options}), verbose)
        issue_warnings(notes)
        return Diff(diff)
