"""Workspace scans and the Soul Map."""

import json
from collections.abc import Sequence
from typing import Unpack

from . import _native
from ._errors import issue_warnings
from ._json import encode_arguments
from ._types import FilePath, JsonObject, ScanOptions


def scan_workspace(directory: FilePath = ".", **options: Unpack[ScanOptions]) -> JsonObject:
    """Returns the inputs that come from the project in `directory`, as `promptc context` prints them."""
    inputs, notes = _native.scan_workspace(directory, encode_arguments(options))
    issue_warnings(notes)
    return json.loads(inputs)


def build_soul_map(
    directory: FilePath = ".",
    *,
    tokens: int | None = None,
    focus: FilePath | Sequence[FilePath] | None = None,
    query: str | None = None,
) -> str:
    """Returns a ranked outline of the code in `directory`, of at most `tokens` tokens (default: 2500)."""
    options = {"tokens": tokens, "focus": focus, "query": query}
    soul_map, notes = _native.build_soul_map(directory, encode_arguments(options))
    issue_warnings(notes)
    return soul_map
