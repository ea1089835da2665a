"""Replies and streams, as bytes and as the objects of the providers' SDKs."""

import asyncio
import json
from http.server import BaseHTTPRequestHandler, HTTPServer

import anthropic
import openai
import pytest
from google import genai
from mock_provider import Provider

import promptc
from support import ROOT, SUPPORT_BOT, create_anthropic_events, encode_sse, format_json, run_command, run_server

MODEL = "claude-sonnet-4-5"
FLAGS = ["--pack", SUPPORT_BOT, "--model", MODEL, "--set=customer=Noor", "--set=signed_in", "--native-tools"]
ANTHROPIC_EVENTS = create_anthropic_events("Un café, Noor?", "find_order", {"number": 1042})


class StreamHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(encode_sse(ANTHROPIC_EVENTS).encode())


@pytest.fixture(name="stream_server")
def start_stream_server():
    with run_server(HTTPServer(("127.0.0.1", 0), StreamHandler)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield server


@pytest.fixture(name="prompt")
def build_prompt(support_pack):
    return support_pack.build(MODEL, inputs={"customer": "Noor", "signed_in": True}, native_tools=True)


def test_parse_matches_command(prompt):
    stream = encode_sse(ANTHROPIC_EVENTS)
    expected = run_command("parse", *FLAGS, stdin=stream)
    assert json.loads(expected)["calls"][0]["arguments"] == {"number": 1042}
    for response in stream, stream.encode(), bytearray(stream.encode()), ANTHROPIC_EVENTS:
        assert format_json(prompt.parse(response)) == expected


def test_reasoning_off_streams_text_immediately(builtin_pack):
    prompt = builtin_pack.build("deepseek-r1")
    chunks = ["First line.\n", "Second line."]
    event_counts = {level: len(list(prompt.parse_stream(chunks, reasoning=level))) for level in ("off", "high")}
    assert event_counts == {"off": 3, "high": 2}


def test_stream_matches_command_for_any_chunk_type(prompt):
    stream = encode_sse(ANTHROPIC_EVENTS)
    expected = [json.loads(line) for line in run_command("parse", "--stream", *FLAGS, stdin=stream).splitlines()]
    assert [event["type"] for event in expected] == ["text", "tool_call_start", "done"]
    for chunks in ANTHROPIC_EVENTS, stream, stream.encode(), [bytes([byte]) for byte in stream.encode()]:
        assert list(prompt.parse_stream(chunks)) == expected


def test_truncated_stream_raises_after_its_events(prompt):
    events = prompt.parse_stream(ANTHROPIC_EVENTS[:3])
    assert next(events) == {"type": "text", "text": "Un café, Noor?"}
    with pytest.raises(promptc.PromptcError) as caught:
        next(events)
    assert caught.value.message == "the stream ended after event 3, before the reply was complete"


def test_asynchronous_sdk_stream(prompt, stream_server):
    async def collect_events():
        async with anthropic.AsyncAnthropic(base_url=stream_server.url, api_key="unused") as client:
            stream = await client.messages.create(**prompt.request(message="Hello", stream=True))
            return [event async for event in prompt.parse_stream(stream)]

    assert asyncio.run(collect_events()) == list(prompt.parse_stream(ANTHROPIC_EVENTS))


def test_sdk_stream_helper(prompt, stream_server):
    client = anthropic.Anthropic(base_url=stream_server.url, api_key="unused")
    with client, client.messages.stream(**prompt.request(message="Hello")) as stream:
        assert list(prompt.parse_stream(stream)) == list(prompt.parse_stream(ANTHROPIC_EVENTS))


@pytest.mark.filterwarnings("ignore::promptc.PromptcWarning")
@pytest.mark.parametrize("api", ["anthropic-chat", "openai-chat", "openai-responses", "gemini-chat"])
def test_sdk_response_object_equals_its_body(builtin_pack, api):
    model = {"anthropic-chat": MODEL, "gemini-chat": "gemini-2.5-pro"}.get(api, "gpt-5")
    mcp_server = ROOT / "tests/python/garden.json"
    prompt = builtin_pack.build(model, variant="native-next-gen", native_tools=True, mcp=mcp_server)
    body = prompt.request(api=api, message="Sow bed 4.")
    with run_server(Provider()) as server:
        if api == "gemini-chat":
            with genai.Client(api_key="unused", vertexai=False, http_options={"base_url": server.url}) as client:
                config = {"tools": body["tools"]}
                response = client.models.generate_content(model=model, contents=body["contents"], config=config)
        elif api == "anthropic-chat":
            with anthropic.Anthropic(base_url=server.url, api_key="unused") as client:
                response = client.messages.create(**body)
        else:
            with openai.OpenAI(base_url=server.url, api_key="unused") as client:
                response = (client.chat.completions if api == "openai-chat" else client.responses).create(**body)
    reply = prompt.parse(response)
    assert [call["name"] for call in reply["calls"]] == ["beds/sow"]
    assert reply == prompt.parse(server.answered)
