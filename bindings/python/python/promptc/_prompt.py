"""A built prompt, its requests and their replies."""

import json
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import Any, Generic, TypeVar, Unpack, overload

from . import _native
from ._errors import issue_warnings
from ._json import encode_arguments, encode_response
from ._types import CallType, JsonObject, OutputType, Reply, RequestOptions, StreamEvent

Value = TypeVar("Value")


class JsonField(Generic[Value]):
    """A read-only attribute of `Prompt` that holds the value of `key` in `--format json`."""

    def __init__(self, key: str) -> None:
        self.key = key

    def __get__(self, prompt: "Prompt[Any, Any] | None", owner: type) -> Value:
        if prompt is None:
            return self  # type: ignore[return-value]
        if prompt._fields is None:
            prompt._fields = prompt.to_dict()
        return prompt._fields[self.key]

    def __set__(self, prompt: object, value: Value) -> None:
        raise AttributeError(f"`{self.key}` of a Prompt is read-only")


class Prompt(Generic[CallType, OutputType]):
    """The result of `Pack.build`. Its attributes are copies, so mutating one does not change a request."""

    model: JsonField[str] = JsonField("model")
    provider: JsonField[str] = JsonField("provider")
    family: JsonField[str] = JsonField("family")
    variant: JsonField[str] = JsonField("variant")
    api: JsonField[str] = JsonField("api")
    native_tools: JsonField[bool] = JsonField("native_tools")
    sections: JsonField[list[JsonObject]] = JsonField("sections")
    tools: JsonField[list[JsonObject]] = JsonField("tools")
    messages: JsonField[list[JsonObject]] = JsonField("messages")
    placeholders: JsonField[dict[str, str]] = JsonField("placeholders")
    prompt: JsonField[str] = JsonField("prompt")
    options: JsonField[JsonObject] = JsonField("request")
    output: JsonField[JsonObject | None] = JsonField("output")
    hash: JsonField[str] = JsonField("hash")

    def __init__(self, native: _native.Prompt) -> None:
        self._native = native
        self._fields: JsonObject | None = None

    def __str__(self) -> str:
        return self._native.to_text()

    @property
    def system(self) -> str:
        """The system prompt."""
        return self._native.get_system()

    def to_dict(self) -> JsonObject:
        """Returns the result of `promptc build --format json`."""
        return json.loads(self._native.to_json())

    def request(self, **options: Unpack[RequestOptions]) -> JsonObject:
        """Returns the request body."""
        body, notes = self._native.encode_request(encode_arguments(options))
        issue_warnings(notes)
        return json.loads(body)

    def parse(self, response: object, *, reasoning: str | None = None) -> Reply[CallType, OutputType]:
        """Parses `response`: text, bytes, a dict, a list of stream events or an SDK's response object.

        `reasoning` is the level that was passed to `request`, if any.
        """
        if (data := convert_to_bytes(response)) is not None:
            return json.loads(self._native.parse_bytes(data, reasoning))
        return json.loads(self._native.parse_body(encode_response(response), reasoning))

    @overload
    def parse_stream(
        self, chunks: Iterable[object], *, reasoning: str | None = None
    ) -> Iterator[StreamEvent[CallType, OutputType]]: ...

    @overload
    def parse_stream(
        self, chunks: AsyncIterable[object], *, reasoning: str | None = None
    ) -> AsyncIterator[StreamEvent[CallType, OutputType]]: ...

    def parse_stream(self, chunks: Any, *, reasoning: str | None = None) -> Any:
        """Decodes `chunks` of bytes or text, or an SDK's events. An asynchronous iterable gives an asynchronous one."""
        decoder = self._native.create_decoder(reasoning)
        if hasattr(chunks, "__iter__"):
            return decode_stream(decoder, [chunks] if convert_to_bytes(chunks) is not None else chunks)
        if hasattr(chunks, "__aiter__"):
            return decode_async_stream(decoder, chunks)
        raise TypeError(f"`chunks` must be an iterable or an asynchronous iterable, not {type(chunks).__name__}")


def convert_to_bytes(value: object) -> bytes | None:
    """Returns the bytes of text or of a buffer, and None for a value of another type."""
    if isinstance(value, str):
        return value.encode()
    return bytes(value) if isinstance(value, bytes | bytearray | memoryview) else None


def decode_chunk(decoder: _native.StreamDecoder, chunk: object) -> list[StreamEvent]:
    data = convert_to_bytes(chunk)
    events = decoder.push_event(encode_response(chunk)) if data is None else decoder.push_bytes(data)
    return json.loads(events)


def decode_stream(decoder: _native.StreamDecoder, chunks: Iterable[object]) -> Iterator[StreamEvent]:
    for chunk in chunks:
        yield from decode_chunk(decoder, chunk)
    yield from json.loads(decoder.finish_stream())


async def decode_async_stream(
    decoder: _native.StreamDecoder, chunks: AsyncIterable[object]
) -> AsyncIterator[StreamEvent]:
    async for chunk in chunks:
        for event in decode_chunk(decoder, chunk):
            yield event
    for event in json.loads(decoder.finish_stream()):
        yield event
