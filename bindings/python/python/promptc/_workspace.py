"""Workspace scans and the Soul Map."""

from __future__ import annotations

from . import _native
from ._errors import issue_warnings
from ._json import decode_result, encode_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Unpack

    from ._types import FilePath, JsonObject, ScanOptions


def scan_workspace(directory: FilePath = ".", **options: Unpack[ScanOptions]) -> JsonObject:
    """Returns the inputs that come from the project in `directory`, as `promptc context` prints them."""
    inputs, notes = _native.scan_workspace(directory, encode_arguments(options), is_map_only=False)
    issue_warnings(notes)
    return decode_result(inputs)


def build_soul_map(
    directory: FilePath = ".",
    *,
    tokens: int | None = None,
    focus: FilePath | Sequence[FilePath] | None = None,
    query: str | None = None,
) -> str:
    """Returns a ranked outline of the code in `directory`, of at most `tokens` tokens (default: 2500)."""
    options = {"soul_map": True if tokens is None else tokens, "focus": focus, "query": query}
    inputs, notes = _native.scan_workspace(directory, encode_arguments(options), is_map_only=True)
    issue_warnings(notes)
    return str(decode_result(inputs).get("soul_map", ""))
