"""A Pydantic AI agent whose instructions and tool definitions come from a pack. Pydantic AI runs the loop."""

from collections.abc import Callable
from pathlib import Path

import promptc
from pydantic import validate_call
from pydantic_ai import Agent, Tool
from pydantic_ai.models.anthropic import AnthropicModelSettings


@validate_call
def find_order(number: int) -> str:
    return f"Order {number} left on Monday."


def refuse_call(**arguments: object) -> str:
    return "This tool is unavailable."


implementations: dict[str, Callable[..., str]] = {"find_order": find_order}
pack = promptc.Pack.open(Path(__file__).parent / "../support-bot")
prompt = pack.build("claude-sonnet-4-5", inputs={"customer": "Noor", "signed_in": True}, native_tools=True)
agent = Agent(
    f"anthropic:{prompt.model}",
    instructions=prompt.system,
    tools=[
        Tool.from_schema(
            implementations.get(tool["name"], refuse_call), tool["name"], tool["description"], tool["parameters"]
        )
        for tool in prompt.tools
    ],
    model_settings=AnthropicModelSettings(anthropic_cache_instructions=True, max_tokens=2000),
)
print(agent.run_sync("Where is order 1042?").output)
