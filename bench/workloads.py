"""Writes the inputs that the benchmarks run on."""

import json
import random
import shutil
import subprocess
from pathlib import Path

SENTENCE = "read the file before you change it and keep each edit small so that tests stay green when tools run"
WORDS = SENTENCE.split()

DOTPROMPT = """\
import { readFileSync } from "node:fs";
import { Dotprompt } from "dotprompt";
const [template, values] = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));
const { messages } = await new Dotprompt().render(template, { input: JSON.parse(values) });
console.log(messages[0].content[0].text);
"""


def write_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_shared_prompt(directory: Path) -> None:
    """One 58 kB prompt, of 13 sections with conditions and a loop over 20 tools, in each tool's own language."""
    generator = random.Random(1)

    def generate_text(lines: int) -> str:
        return "".join(" ".join(generator.choices(WORDS, k=20)) + ".\n" for _ in range(lines))

    tools = [{"name": f"tool_{number}", "description": generate_text(8).strip()} for number in range(20)]
    values = {"directory": "/srv/shop", "catalog": tools} | {f"flag{number}": number % 4 > 0 for number in range(13)}
    bodies = [(generate_text(26), generate_text(7)) for _ in range(13)]
    write_file(directory / "values.json", json.dumps(values))

    def format_sections(opening: str, closing: str, loop: str, end_loop: str, item: str) -> list[str]:
        texts = [
            f"SECTION {number} in {{{{directory}}}}\n{unconditional}{opening.format(number)}\n{conditional}{closing}\nEnd.\n"
            for number, (unconditional, conditional) in enumerate(bodies)
        ]
        texts[1] += f"{loop}\n## {{{{{item}name}}}}\n{{{{{item}description}}}}\n{end_loop}\nEnd.\n"
        return texts

    jinja = format_sections("{{% if flag{} %}}", "{% endif %}", "{% for tool in catalog %}", "{% endfor %}", "tool.")
    mds = format_sections("@if flag{}:", "@end", "@for tool in catalog:", "@end", "tool.")
    handlebars = format_sections("{{{{#if flag{}}}}}", "{{/if}}", "{{#each catalog}}", "{{/each}}", "")
    for name, texts in {"prompt.j2": jinja, "prompt.mds": mds, "prompt.prompt": handlebars}.items():
        write_file(directory / name, "\n====\n\n".join(texts))

    flags = "".join(f"flag{number}.default = false\n" for number in range(13))
    write_file(directory / "pack/promptc.toml", f"[inputs]\ndirectory.default = ''\ncatalog.default = []\n{flags}")
    write_file(directory / "pack/variants/generic.yaml", f"components: {[f's{number}' for number in range(13)]}")
    for number, text in enumerate(jinja):
        write_file(directory / f"pack/components/s{number}.md", text)


def write_repository(promptc: str, directory: Path, text_scale: int, variant_scale: int) -> None:
    """The built-in pack in git, with `text_scale` times its sections and tools and `variant_scale` times its variants."""
    shutil.rmtree(directory, ignore_errors=True)
    subprocess.run([promptc, "init", "--from", "builtin", directory], check=True, capture_output=True)
    generic = (directory / "variants/generic.yaml").read_text()
    sections = [path for path in (directory / "components").glob("*.md") if f"- {path.stem.upper()}\n" in generic]
    tools = list((directory / "tools").glob("*.yaml"))
    for copy in range(1, text_scale):
        for path in sections:
            write_file(path.with_stem(f"{path.stem}{copy}"), path.read_text())
            generic = generic.replace("  - EDITOR\n", f"  - {path.stem}{copy}\n  - EDITOR\n")
        for path in tools:
            text = path.read_text().replace("\nid: ", f"\nid: COPY{copy}_").split("\nvariants:")[0]
            write_file(path.with_stem(f"{path.stem}{copy}"), text + "\n")
            generic = generic.replace("tools: [", f"tools: [{path.stem}{copy}, ")
    for model in (f"model{number}x" for number in range(12 * (variant_scale - 1))):
        write_file(directory / f"variants/{model}.yaml", f"match: model.name == '{model}'\nexamples: [{model}]\n")
        write_file(directory / f"variants/{model}/rules.md", f"{{{{ inherited }}}}\nYou are {model}.\n")
    write_file(directory / "variants/generic.yaml", generic)
    subprocess.run([promptc, "snapshot", "--update"], cwd=directory, check=True, capture_output=True)
    commit_and_edit(directory, "components/rules.md")


def write_conditional_pack(directory: Path, scale: int) -> None:
    """Five variants of a 60 kB prompt, with 150 conditions over 50 inputs and 20 conditional tools, times `scale`."""
    shutil.rmtree(directory, ignore_errors=True)
    generator, input_count = random.Random(3), 50 * scale

    def generate_block(index: int) -> str:
        condition = f"flag{index % input_count} and not flag{(index * 7 + 1) % input_count}"
        lines = [" ".join(generator.choices(WORDS, k=40)) for _ in range(3)]
        return f"{lines[0]}.\n{{% if {condition} %}}\n{lines[1]}.\n{{% else %}}\n{lines[2]}.\n{{% endif %}}\n"

    flags = "".join(f"flag{index}.default = false\n" for index in range(input_count))
    write_file(directory / "promptc.toml", f"[inputs]\n{flags}")
    sections, tools = [f"s{index}" for index in range(5 * scale)], [f"tool_{index}" for index in range(20 * scale)]
    for index, name in enumerate(sections):
        blocks = (generate_block(index * 30 + offset) for offset in range(30))
        write_file(directory / f"components/{name}.md", "".join(blocks))
    for index, name in enumerate(tools):
        write_file(directory / f"tools/{name}.yaml", f"description: Runs step {index}.\nwhen: flag{index}\n")
    write_file(directory / "components/tools.md", "{{ TOOL_DEFINITIONS }}")
    write_file(directory / "variants/generic.yaml", f"components: {[*sections, 'tools']}\ntools: {tools}\n")
    for line, model in {
        "claude": "claude-sonnet-4",
        "gpt": "gpt-5",
        "gemini": "gemini-3-pro",
        "glm": "glm-4.6",
    }.items():
        write_file(directory / f"variants/{line}.yaml", f"match: model.line == '{line}'\nexamples: [{model}]\n")
        write_file(directory / f"variants/{line}/s1.md", f"{{{{ inherited }}}}\n{generate_block(0)}")
    commit_and_edit(directory, "components/s0.md")


def write_large_pack(directory: Path) -> None:
    """100 variants, 300 tools, 200 inputs and 50 prompts. The copy with the suffix `-renamed` renames every input."""
    shutil.rmtree(directory, ignore_errors=True)
    generator = random.Random(4)

    def generate_text(index: int) -> str:
        lines = [" ".join(generator.choices(WORDS, k=20)) for _ in range(2)]
        return f"{lines[0]}.\n{{% if flag{index % 200} %}}\n{lines[1]}.\n{{% endif %}}\n"

    flags = "".join(f"flag{index}.default = false\n" for index in range(200))
    write_file(directory / "promptc.toml", f"[inputs]\n{flags}")
    sections = [f"s{index}" for index in range(40)]
    for index, name in enumerate(sections):
        write_file(
            directory / f"components/{name}.md", "".join(generate_text(index * 5 + offset) for offset in range(5))
        )
    tools = [f"tool_{index}" for index in range(300)]
    for index, name in enumerate(tools):
        parameters = "parameters: [{name: path, required: true, instruction: The file.}]"
        write_file(
            directory / f"tools/{name}.yaml",
            f"description: Runs step {index}.\nwhen: flag{index % 200}\n{parameters}\n",
        )
    write_file(directory / "components/tools.md", "{{ TOOL_DEFINITIONS }}")
    write_file(directory / "variants/generic.yaml", f"components: {[*sections, 'tools']}\ntools: {tools}\n")
    for index in range(1, 100):
        model = f"model{index}x"
        write_file(directory / f"variants/{model}.yaml", f"match: model.name == '{model}'\nexamples: [{model}]\n")
        write_file(directory / f"variants/{model}/s{index % 40}.md", f"{{{{ inherited }}}}\n{generate_text(index)}")
    for index in range(1, 50):
        write_file(directory / f"prompts/task{index}.md", f"{generate_text(index)}\n{{{{ S{index % 40}_SECTION }}}}\n")
    commit_and_edit(directory, "components/s0.md")
    renamed = directory.with_name(directory.name + "-renamed")
    shutil.rmtree(renamed, ignore_errors=True)
    shutil.copytree(directory, renamed)
    for path in renamed.glob("[!.]*"):
        for file in path.rglob("*.*") if path.is_dir() else [path]:
            write_file(file, file.read_text().replace("flag", "option"))


def commit_and_edit(directory: Path, path: str) -> None:
    """Commits `directory`, and makes a copy with the suffix `-edited` in which `path` has one more line."""
    commit = "git init -q && git add -A && git -c user.name=bench -c user.email=bench@example.com commit -qm pack"
    subprocess.run(commit, shell=True, cwd=directory, check=True)
    edited = directory.with_name(directory.name + "-edited")
    shutil.rmtree(edited, ignore_errors=True)
    shutil.copytree(directory, edited)
    write_file(edited / path, (directory / path).read_text() + "Write British English.\n")


def write_mcp_server(path: Path, count: int) -> None:
    """Tools of about 1.5 kB each, the size of those on large public servers."""
    generator = random.Random(2)
    kinds: list[dict[str, object]] = [
        {"type": "string"},
        {"type": "integer", "minimum": 1, "default": 30},
        {"type": "string", "enum": ["open", "closed", "all"]},
        {"type": "array", "items": {"type": "object", "properties": {"id": {"type": "string", "format": "uuid"}}}},
        {"anyOf": [{"type": "string"}, {"type": "null"}]},
    ]

    def add_description(node: dict[str, object], words: int) -> dict[str, object]:
        return node | {"description": " ".join(generator.choices(WORDS, k=words))}

    def create_tool(number: int) -> dict[str, object]:
        properties = {f"field_{field}": add_description(generator.choice(kinds), 18) for field in range(7)}
        schema = {"type": "object", "properties": properties, "required": ["field_0"]}
        return add_description({"name": f"tool_{number}", "inputSchema": schema}, 45)

    write_file(path, json.dumps({"tools": [create_tool(number) for number in range(count)]}))


def write_model_ids(path: Path, count: int) -> None:
    """No id repeats, so that no cache could help."""
    shapes = ["us.anthropic.claude-sonnet-4-5-{}-v1:0", "gpt-5.2-{}", "google/gemini-2.5-pro-{}", "Qwen/Qwen3-32B-{}"]
    shapes += ["accounts/fireworks/models/glm-4p6-{}", "meta-llama/llama-3.3-70b-instruct-{}"]
    write_file(path, "".join(shapes[number % len(shapes)].format(20000000 + number) + "\n" for number in range(count)))


def write_batch(path: Path, count: int) -> None:
    models = ["claude-sonnet-4", "gpt-5", "gpt-5.1", "gemini-3-pro", "glm-4.6", "gpt-4.1"]
    inputs = {"browser": True, "web": True, "focus_chain": True}
    lines = ({"id": n, "model": models[n % 6], "native_tools": n % 12 < 6, "inputs": inputs} for n in range(count))
    write_file(path, "".join(json.dumps(line) + "\n" for line in lines))
