"""A compiler for agent prompts: builds prompts and request bodies from a pack, and parses the replies."""

from ._errors import PromptcError, PromptcWarning
from ._native import VERSION as __version__
from ._pack import Diff, Pack
from ._prompt import Prompt
from ._workspace import build_soul_map, scan_workspace

# Importing `typing` or `json` takes longer than loading a pack and building a prompt. So the modules here import the
# first only for type checkers, which treat this constant as true, and the second on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._types import (
        BuildOptions,
        Call,
        CallError,
        CommonBuildOptions,
        Diagnostic,
        Reply,
        RequestOptions,
        ScanOptions,
        StreamEvent,
        Usage,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'promptc' has no attribute '{name}'")
        from . import _types

        return getattr(_types, name)


__all__ = [
    "BuildOptions",
    "Call",
    "CallError",
    "CommonBuildOptions",
    "Diagnostic",
    "Diff",
    "Pack",
    "Prompt",
    "PromptcError",
    "PromptcWarning",
    "Reply",
    "RequestOptions",
    "ScanOptions",
    "StreamEvent",
    "Usage",
    "__version__",
    "build_soul_map",
    "scan_workspace",
]
