"""The installed package's types, and the examples in the manual."""

import re
import subprocess
import sys

import pytest

from support import ROOT, SUPPORT_BOT, run_command, write_files

UNUSUAL_NAMES = ROOT / "tests/fixtures/unusual-names"
# Each line that mypy must reject ends with `# error`.
PROGRAM = r"""
from typing import Literal, assert_type
import promptc
import builtin, single, unusual
from support_bot import Pack

pack = Pack.open("support-bot")
prompt = pack.build("gpt-5", inputs={"customer": "Noor", "channel": "chat", "git": {"branch": "main"}})
pack.build("gpt-5", inputs={"customer": "Noor", "chanel": "chat"})  # error
pack.build("gpt-5", inputs={"customer": "Noor", "channel": "phone"})  # error
pack.build("gpt-5", inputs={"channel": "chat"})  # error
pack.build("gpt-5")  # error
assert_type(pack.with_inputs({"signed_in": True}), Pack)
pack.build("gpt-5", prompt="tickets", inputs={"transcript": ""})  # error
pack.build("gpt-5", prompt="ticket", inputs={"customer": "Noor"})  # error
ticket = pack.build("gpt-5", prompt="ticket", inputs={"transcript": ""}, native_tools=True)
assert_type(ticket.parse("")["output"]["topic"], Literal["order", "refund", "repair", "other"])
for call in prompt.parse("")["calls"]:
    if call["server"] is None and call["name"] == "find_order":
        assert_type(call["arguments"]["number"], int)
        call["arguments"]["numbr"]  # error
for event in ticket.parse_stream([""]):
    if event["type"] == "done":
        assert_type(event["result"]["output"]["urgent"], bool)
builtin.Pack.builtin().build("gpt-5")
builtin.Pack.builtin().build("gpt-5", inputs={"mode": "plna"})  # error
single.Pack.builtin().build("gpt-5", inputs={"cdw": "/"})  # error
unusual.Pack.builtin().build("gpt-5", inputs={"class": 'a"b\\', "str": [{"content-type": "text/css"}]})
unusual.Pack.builtin().build("gpt-5", inputs={"class": "ab"})  # error

untyped: promptc.Prompt = promptc.Pack.builtin().build("gpt-5", inputs={"any": 1})
assert_type(untyped.api, str)
assert_type(untyped.parse("")["calls"][0]["name"], str)
promptc.Pack.builtin().build("gpt-5", input={})  # error
untyped.request(max_tokens="5")  # error
untyped.sytem  # error
"""


@pytest.fixture(name="host_directory")
def generate_types(tmp_path):
    single = write_files(tmp_path / "pack", {"prompts/main.md": "Hello."})
    packs = {"support_bot": SUPPORT_BOT, "builtin": "builtin", "single": single, "unusual": UNUSUAL_NAMES}
    modules = {f"{name}.py": run_command("types", "python", "--pack", pack) for name, pack in packs.items()}
    return write_files(tmp_path, modules | {"host.py": PROGRAM})


def test_mypy_rejects_exactly_the_invalid_lines(host_directory):
    command = [sys.executable, "-m", "mypy", "--strict", "host.py"]
    output = subprocess.run(command, cwd=host_directory, capture_output=True, text=True, check=False).stdout
    expected = {f"host.py:{number}" for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# error")}
    assert set(re.findall(r"^(\S+:\d+): error:", output, re.MULTILINE)) == expected, output


def test_generated_modules_run(host_directory):
    script = f"""
import typing, builtin, single, support_bot, unusual
assert unusual.MainInputs.__required_keys__ == {{"class"}}
assert list(typing.get_type_hints(unusual.OptionalInputsStrItem)) == ["content-type", "__proto__", "", "list"]
print(unusual.Pack.open({str(UNUSUAL_NAMES)!r}).build("gpt-5", prompt="sum up").system)
"""
    assert (
        subprocess.check_output([sys.executable, "-W", "error", "-c", script], cwd=host_directory)
        == b"List the trees.\n"
    )


def test_manual_examples_run(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert blocks
    files = {"manual.py": "\n".join(blocks), "prompt_types.py": run_command("types", "python", "--pack", SUPPORT_BOT)}
    subprocess.run([sys.executable, "-W", "error", write_files(tmp_path, files) / "manual.py"], cwd=ROOT, check=True)
