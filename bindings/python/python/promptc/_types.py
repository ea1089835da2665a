"""The types of options and results. At run time, all are plain dicts."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Generic, Literal, NotRequired, TypedDict, TypeVar

JsonObject = dict[str, Any]
FilePath = str | PathLike[str]


class ScanOptions(TypedDict, total=False):
    """The optional parts of a workspace scan."""

    soul_map: bool | int | None
    focus: FilePath | Sequence[FilePath] | None
    query: str | None
    skill: str | Sequence[str] | None


class CommonBuildOptions(ScanOptions, total=False):
    """The options of a build whose types do not depend on the pack. `route_as` is the flag `--as`."""

    provider: str | None
    route_as: str | None
    variant: str | None
    preset: str | Sequence[str] | None
    workspace: bool | FilePath | None
    context: FilePath | Sequence[FilePath] | None
    set: str | Sequence[str] | None
    set_file: str | Sequence[str] | None
    mcp: FilePath | Sequence[FilePath] | None
    mode: str | None
    native_tools: bool | None


class BuildOptions(CommonBuildOptions, total=False):
    """The options that select a prompt and set its inputs."""

    prompt: str | None
    inputs: Mapping[str, object] | None


class RequestOptions(TypedDict, total=False):
    """The contents of a request body besides the prompt."""

    api: str | None
    conversation: Sequence[Mapping[str, object]] | Mapping[str, object] | None
    messages: Sequence[object] | None
    message: str | None
    stream: bool
    max_input_tokens: int | None
    temperature: float | None
    top_p: float | None
    max_tokens: int | None
    stop: str | Sequence[str] | None
    reasoning: str | None
    tool_choice: str | None
    parallel_tool_calls: bool | None
    extra: Mapping[str, object] | None


class Diagnostic(TypedDict):
    """One problem in a pack, an input, a request or a reply."""

    code: str
    severity: str
    message: str
    file: NotRequired[str]
    line: NotRequired[int]
    column: NotRequired[int]
    source_line: NotRequired[str]
    help: str | None


class Call(TypedDict):
    """A tool call whose arguments are valid."""

    id: str
    name: str
    server: str | None
    arguments: JsonObject
    extra: NotRequired[JsonObject]


if TYPE_CHECKING:
    # `default` needs Python 3.13, and only type checkers read it.
    import typing_extensions

    CallType = typing_extensions.TypeVar("CallType", default=Call)
    OutputType = typing_extensions.TypeVar("OutputType", default=Any)
else:
    CallType = TypeVar("CallType")
    OutputType = TypeVar("OutputType")


class CallError(TypedDict):
    """A call that must not be run, or an invalid output, which has no `id`."""

    id: NotRequired[str]
    name: str
    kind: str
    message: str


class Usage(TypedDict):
    """The token counts of a reply."""

    input_tokens: int
    cached_input_tokens: int
    output_tokens: int


class Reply(TypedDict, Generic[CallType, OutputType]):
    """The result of `promptc parse`."""

    text: str
    calls: list[CallType]
    errors: list[CallError]
    stop: Literal["end", "tool_calls", "max_tokens", "refusal", "content_filter", "paused", "other"] | None
    usage: Usage | None
    reasoning: str
    output: NotRequired[OutputType]
    message: JsonObject


class TextEvent(TypedDict):
    """The next fragment of the text or the reasoning."""

    type: Literal["text", "reasoning"]
    text: str


class ToolCallStartEvent(TypedDict):
    """The start of a call, whose arguments are not yet known."""

    type: Literal["tool_call_start"]
    name: str


class DoneEvent(TypedDict, Generic[CallType, OutputType]):
    """The last event of a stream."""

    type: Literal["done"]
    result: Reply[CallType, OutputType]


StreamEvent = TextEvent | ToolCallStartEvent | DoneEvent[CallType, OutputType]
