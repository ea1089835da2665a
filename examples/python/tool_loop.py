"""A streaming tool loop that switches provider after each turn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anthropic
import openai
import promptc

pack = promptc.Pack.open(Path(__file__).parent / "../support-bot")
endpoints: dict[str, Callable[..., Any]] = {
    "claude-sonnet-4-5": anthropic.Anthropic().messages.create,
    "gpt-5": openai.OpenAI().chat.completions.create,
}
tools: dict[str, Callable[..., str]] = {"find_order": lambda number: f"Order {number} left on Monday."}
history: list[dict[str, Any]] = [{"role": "user", "content": "Where is order 1042?"}]

for model in list(endpoints) * 5:
    prompt = pack.build(model, inputs={"customer": "Noor", "signed_in": True}, native_tools=True)
    with endpoints[model](**prompt.request(conversation=history, stream=True)) as stream:
        for event in prompt.parse_stream(stream):
            if event["type"] == "text":
                print(event["text"], end="", flush=True)
            elif event["type"] == "done":
                reply = event["result"]
    print()
    # Each call needs a result, including one that is invalid or has no implementation.
    results = [{"id": error["id"], "content": error["message"], "is_error": True} for error in reply["errors"]]
    for call in reply["calls"]:
        tool = tools.get(call["name"])
        content = tool(**call["arguments"]) if tool else "This tool is unavailable."
        results.append({"id": call["id"], "content": content, "is_error": tool is None})
    if not results:
        break
    history += [reply["message"], {"role": "tool", "content": [{"type": "tool_result", **item} for item in results]}]
