"""Conversations with a real llama-server. The assertions are about the protocol, never the model's wording."""

import json
import os
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path

DIRECTORY = Path(__file__).parent
PATH_BY_API = {"openai-chat": "chat/completions", "openai-responses": "responses", "anthropic-chat": "messages"}
STARTUP_TIMEOUT_SECONDS = 180
PACK_FILES = {
    "variants/generic.yaml": "labels: {use_native_tools: 1}\ntemplate: 'Be brief. {{ TOOL_DEFINITIONS }}'\ntools: [lamp]",
    "tools/lamp.yaml": "description: Switch the lamp.\nparameters: [{name: lit, type: boolean, required: true}]",
    "prompts/classify.md": "---\noutput: {type: object, properties: {mood: {enum: [good, bad]}}, required: [mood],"
    " additionalProperties: false}\n---\nClassify the mood.",
}
HISTORY = [
    {"role": "user", "content": "Switch the lamp on."},
    {"role": "assistant", "content": [{"type": "tool_call", "id": "c1", "name": "lamp", "arguments": {"lit": True}}]},
    {"role": "tool", "content": [{"type": "tool_result", "id": "c1", "content": "The lamp is on."}]},
]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class LlamaServerTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.pack = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for name, text in PACK_FILES.items():
            (cls.pack / name).parent.mkdir(exist_ok=True)
            (cls.pack / name).write_text(text)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        cls.url = f"http://127.0.0.1:{port}"
        argv = ["llama-server", "-m", os.environ["MODEL_FILE"], "--host", "127.0.0.1", "--port", str(port), "--jinja"]
        argv += [
            "--chat-template-file",
            DIRECTORY / "chat_template.jinja",
            "-c",
            "2048",
            "-np",
            "1",
            "-t",
            "1",
            "--temp",
            "0",
        ]
        log = cls.enterClassContext(tempfile.NamedTemporaryFile())
        server = cls.enterClassContext(subprocess.Popen(argv, stdout=log, stderr=log))
        cls.addClassCleanup(server.kill)
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            try:
                return OPENER.open(f"{cls.url}/health").close()
            except OSError:
                time.sleep(0.2)
        raise RuntimeError(f"llama-server did not start:\n{Path(log.name).read_text()}")

    def run_promptc(self, command, flags, stdin):
        argv = [os.environ["PROMPTC"], command, "--pack", self.pack, "--model", "llama.cpp/smollm2", *flags]
        result = subprocess.run(argv, input=stdin, capture_output=True, check=False)
        self.assertIn(result.returncode, (0, 1), result.stderr)
        return result.stdout

    def send_request(self, api, history, selection, options=(), max_tokens=8):
        """Return the parsed reply, after checking that the events of a stream agree with it."""
        flags = [*selection, *options, "--format", "request", "--api", api, "--conversation", "-", "--temperature", "0"]
        body = self.run_promptc("build", [*flags, "--max-tokens", str(max_tokens)], json.dumps(history).encode())
        request = urllib.request.Request(
            f"{self.url}/v1/{PATH_BY_API[api]}", body, {"Content-Type": "application/json"}
        )
        try:
            with OPENER.open(request) as response:
                content = response.read()
        except urllib.error.HTTPError as error:
            self.fail(f"{error.read()} for {body.decode()}")
        reply = json.loads(self.run_promptc("parse", selection, content))
        *events, done = map(json.loads, self.run_promptc("parse", [*selection, "--stream"], content).splitlines())
        self.assertEqual(done, {"type": "done", "result": reply})
        self.assertEqual("".join(event["text"] for event in events if event["type"] == "text"), reply["text"])
        self.assertGreater(reply["usage"]["output_tokens"], 0)
        return reply

    def test_one_history_continues_across_apis(self):
        for selection in (["--native-tools"], []):
            history, previous_tokens = list(HISTORY), {}
            for api, options in [(api, options) for options in ([], ["--stream"]) for api in PATH_BY_API]:
                with self.subTest(api=api, selection=selection, options=options):
                    reply = self.send_request(api, history, selection, options)
                    self.assertIn(reply["stop"], ("end", "tool_calls", "max_tokens"))
                    self.assertGreater(reply["usage"]["input_tokens"], previous_tokens.get(api, 0))
                    previous_tokens[api] = reply["usage"]["input_tokens"]
                    calls = reply["calls"] + reply["errors"]
                    results = [{"type": "tool_result", "id": call["id"], "content": "Done."} for call in calls]
                    history += [reply["message"], {"role": "tool", "content": results}]
                    history += [{"role": "user", "content": "And then?"}]

    def test_a_tool_result_reaches_the_model(self):
        result = {"type": "tool_result", "id": "c1", "content": "The lamp is on." + " on" * 30}
        for api in PATH_BY_API:
            with self.subTest(api=api):
                histories = [HISTORY, [*HISTORY[:2], {"role": "tool", "content": [result]}]]
                replies = [self.send_request(api, history, ["--native-tools"], max_tokens=1) for history in histories]
                self.assertEqual(replies[1]["usage"]["input_tokens"] - replies[0]["usage"]["input_tokens"], 30)

    def test_a_forced_call_is_parsed(self):
        for api, stream in [(api, stream) for api in PATH_BY_API for stream in ([], ["--stream"])]:
            with self.subTest(api=api, stream=stream):
                options = ["--tool-choice", "required", "--parallel-tool-calls=false", *stream]
                # The server allows text before a required call, so earlier turns show the model to start with it.
                history = [*HISTORY * 4, HISTORY[0]]
                reply = self.send_request(api, history, ["--native-tools"], options, max_tokens=48)
                self.assertEqual(
                    (reply["stop"], [call["name"] for call in reply["calls"]]), ("tool_calls", ["lamp"]), reply
                )
                self.assertIsInstance(reply["calls"][0]["arguments"]["lit"], bool)

    def test_structured_output_is_validated(self):
        for options in ([], ["--stream"]):
            reply = self.send_request("openai-chat", HISTORY, ["--prompt", "classify"], options, max_tokens=40)
            self.assertIn(reply["output"], ({"mood": "good"}, {"mood": "bad"}))
