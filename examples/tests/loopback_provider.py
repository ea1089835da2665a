"""A provider on loopback that plays the support bot's model, in the Messages and Chat Completions formats."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ARGUMENTS = {"number": 1042}
TICKET = {"topic": "order", "summary": "Order 1042 is late.", "urgent": False}


def choose_reply(body):
    """Returns the text of the reply, and whether a native call of `find_order` follows it."""
    if "response_format" in body:
        return json.dumps(TICKET), False
    if "Order 1042 left on Monday." in json.dumps(body):
        return "It left on Monday.", False
    return ("Checking.", True) if body.get("tools") else ("<find_order><number>1042</number></find_order>", False)


def create_message(text, has_call):
    call = {"type": "tool_use", "id": "toolu_1", "name": "find_order", "input": ARGUMENTS}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [{"type": "text", "text": text}, *[call] * has_call],
        "stop_reason": "tool_use" if has_call else "end_turn",
        "usage": {"input_tokens": 9, "output_tokens": 5},
    }


def stream_message(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start = {"text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            start = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}


def create_completion(text, key):
    """`key` is `delta` in a stream, and otherwise `message`."""
    choice = {"index": 0, key: {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {"id": "chat_1", "created": 1, "model": "gpt", "choices": [choice]}


class Provider(ThreadingHTTPServer):
    """Records each request body. As the proxy of a client, it refuses every connection to another host."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies = []


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(403)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        (text, has_call), is_stream = choose_reply(body), body.get("stream")
        if "/messages" in self.path:
            reply = create_message(text, has_call)
            frames = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in stream_message(reply)]
        else:
            reply = create_completion(text, "delta" if is_stream else "message")
            frames = [f"data: {json.dumps(reply)}\n\n", "data: [DONE]\n\n"]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        self.wfile.write(("".join(frames) if is_stream else json.dumps(reply)).encode())

    def log_message(self, *_):
        """Suppresses the access log."""
