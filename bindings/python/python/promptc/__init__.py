"""A compiler for agent prompts: builds prompts and request bodies from a pack, and parses the replies."""

from ._errors import PromptcError, PromptcWarning
from ._native import VERSION as __version__
from ._pack import Diff, Pack
from ._prompt import Prompt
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
from ._workspace import build_soul_map, scan_workspace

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
