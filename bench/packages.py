#!/usr/bin/env python3
"""Times the Python package beside Jinja2, and the JavaScript package beside Dotprompt, on the same prompt.

It needs cargo with the target wasm32-unknown-unknown, npm and pip, and prints a Markdown table. Each round starts a
new process for each library. A time is the lowest of all rounds, and excludes starting the interpreter.
"""

import argparse
import json
import marshal
import os
import subprocess
import sys
from pathlib import Path

import workloads
from run import ROOT, print_heading, print_row

ROUND_COUNT = 20

# Each script defines `render`, and prints the cold time, the warm time and the first prompt. `marshal` and `time` are
# built into the interpreter, so the Python script imports nothing that either library would.
PYTHON_SCRIPT = """\
import marshal, time
values = marshal.load(open("values.marshal", "rb"))
start = time.perf_counter()
{setup}
text = render()
cold, warm = time.perf_counter() - start, float("inf")
for _ in range(100):
    start = time.perf_counter()
    for index in range(20):
        values["directory"] = f"/srv/{{index}}"
        render()
    warm = min(warm, (time.perf_counter() - start) / 20)
print(cold * 1e3, warm * 1e6, text)
"""
JAVASCRIPT_SCRIPT = """\
import {{ createRequire }} from "node:module";
const {{ readFileSync }} = createRequire(import.meta.url)("node:fs");
const values = JSON.parse(readFileSync("values.json", "utf8"));
let start = performance.now();
{setup}
const text = await render();
const cold = performance.now() - start;
let warm = Infinity;
for (let batch = 0; batch < 300; batch++) {{
  start = performance.now();
  for (let index = 0; index < 20; index++) {{
    values.directory = `/srv/${{index}}`;
    await render();
  }}
  warm = Math.min(warm, (performance.now() - start) / 20);
}}
console.log(cold, warm * 1e3, text);
"""
SETUPS = {
    "with_promptc.py": """import promptc
pack = promptc.Pack.open("pack")
render = lambda: pack.build("m", inputs=values).system""",
    "with_jinja2.py": """import jinja2
template = jinja2.Environment(loader=jinja2.FileSystemLoader("."), trim_blocks=True).get_template("prompt.j2")
render = lambda: template.render(values)""",
    "with_promptc.mjs": """const pack = (await import("promptc-sdk")).Pack.open("pack");
const render = () => pack.build("m", { inputs: values }).system;""",
    "with_dotprompt.mjs": """const { Dotprompt } = await import("dotprompt");
const template = await new Dotprompt().compile(readFileSync("prompt.prompt", "utf8"));
const render = async () => (await template({ input: values })).messages[0].content[0].text;""",
}


def run_program(*argv: str | Path, directory: Path) -> str:
    environment = dict(os.environ)
    # Node would spend most of its start on loading these certificates, which only npm needs.
    if argv[0] == "node":
        environment.pop("NODE_EXTRA_CA_CERTS", None)
    return subprocess.check_output(argv, cwd=directory, env=environment, text=True)


def install_packages(directory: Path, wheel: Path | None, tarball: Path | None) -> None:
    run_program(sys.executable, "-m", "venv", "venv", directory=directory)
    pip_install = ["venv/bin/pip", "install", "--quiet", "--disable-pip-version-check", "--force-reinstall"]
    run_program(*pip_install, "Jinja2==3.1.6", wheel or ROOT / "bindings/python", directory=directory)
    if not tarball:
        run_program("npm", "ci", directory=ROOT / "bindings/js")
        run_program("npm", "run", "build", directory=ROOT / "bindings/js")
        tarball = directory / run_program("npm", "pack", "--silent", ROOT / "bindings/js", directory=directory).strip()
    npm_install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", "."]
    run_program(*npm_install, "dotprompt@1.1.2", tarball, directory=directory)


def measure_scripts(directory: Path) -> dict[str, tuple[float, float]]:
    """Returns the cold time in milliseconds and the warm time in microseconds of each script."""
    workloads.write_shared_prompt(directory)
    (directory / "values.marshal").write_bytes(marshal.dumps(json.loads((directory / "values.json").read_text())))
    times, prompts = dict.fromkeys(SETUPS, (float("inf"), float("inf"))), set()
    for name, setup in list(SETUPS.items()) * ROUND_COUNT:
        program, script = ("venv/bin/python", PYTHON_SCRIPT) if name.endswith(".py") else ("node", JAVASCRIPT_SCRIPT)
        workloads.write_file(directory / name, script.format(setup=setup))
        cold, warm, prompt = run_program(program, name, directory=directory).split(" ", 2)
        times[name] = min(times[name][0], float(cold)), min(times[name][1], float(warm))
        prompts.add(prompt.strip())
        if len(prompts) > 1:
            sys.exit(f"the output of {name} differs from promptc's")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/promptc-bench/packages")
    parser.add_argument("--wheel", type=os.path.abspath, help="the wheel to time, in place of a new release build")
    parser.add_argument("--tarball", type=os.path.abspath, help="the tarball to time, in place of a new build")
    options = parser.parse_args()
    directory = options.work.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    install_packages(directory, options.wheel, options.tarball)
    times = measure_scripts(directory)
    print_heading("The packages", "job", "promptc", "peer", "× faster")
    for label, own, peer in [
        ("Python, beside Jinja2", "with_promptc.py", "with_jinja2.py"),
        ("JavaScript, beside Dotprompt", "with_promptc.mjs", "with_dotprompt.mjs"),
    ]:
        for index, job in enumerate(["import to first prompt (ms)", "warm build (µs)"]):
            print_row(f"{label}: {job}", times[own][index], times[peer][index], times[peer][index] / times[own][index])


if __name__ == "__main__":
    main()
