"""A tool loop through LiteLLM, which takes Chat Completions for every provider."""

from pathlib import Path
from typing import Any

import litellm
import promptc

MODEL = "anthropic/claude-sonnet-4-5"
MAX_TURNS = 10

pack = promptc.Pack.open(Path(__file__).parent / "../support-bot")
# The provider `litellm` selects that format, with the cache breakpoints that LiteLLM forwards.
prompt = pack.build(MODEL, provider="litellm", inputs={"customer": "Noor", "signed_in": True}, native_tools=True)
history: list[dict[str, Any]] = [{"role": "user", "content": "Where is order 1042?"}]


def run_tool(call: promptc.Call) -> dict[str, Any]:
    if call["name"] != "find_order":
        return {"id": call["id"], "content": "This tool is unavailable.", "is_error": True}
    return {"id": call["id"], "content": f"Order {call['arguments']['number']} left on Monday."}


for _ in range(MAX_TURNS):
    reply = prompt.parse(litellm.completion(**prompt.request(conversation=history)))
    print(reply["text"])
    results = [{"id": error["id"], "content": error["message"], "is_error": True} for error in reply["errors"]]
    results += map(run_tool, reply["calls"])
    if not results:
        break
    history += [reply["message"], {"role": "tool", "content": [{"type": "tool_result", **item} for item in results]}]
