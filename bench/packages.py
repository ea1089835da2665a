#!/usr/bin/env python3
"""Times the Python package beside Jinja2, and the JavaScript package beside Dotprompt, on the same prompt.

It needs npm and pip, and prints a Markdown table. Without --wheel and --tarball it builds the packages, which needs
cargo with the target wasm32-unknown-unknown. Each round starts a new process for each library. A time is the lowest of
all rounds, and excludes starting the interpreter.

Only the input `directory` changes between builds. Each peer holds the other values as objects that it need not convert,
and promptc receives them once, through `with_inputs`.
"""

import argparse
import json
import marshal
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import workloads
from run import ROOT, print_heading, print_row

# Each script defines `render`, and prints the cold time, the warm time and the first prompt. `marshal` and `time` are
# built into the interpreter, so the Python script imports nothing that either library would.
PYTHON_SCRIPT = """\
import marshal, time
values = marshal.load(open("values.marshal", "rb"))
start = time.perf_counter()
{setup}
text = render()
cold = time.perf_counter() - start
warm = float("inf")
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
pack = promptc.Pack.open("pack").with_inputs(values)
render = lambda: pack.build("m", inputs={"directory": values["directory"]}).system""",
    "with_jinja2.py": """import jinja2
template = jinja2.Environment(loader=jinja2.FileSystemLoader("."), trim_blocks=True).get_template("prompt.j2")
render = lambda: template.render(values)""",
    "with_promptc.mjs": """const pack = (await import("promptc-sdk")).Pack.open("pack").withInputs(values);
const render = () => pack.build("m", { inputs: { directory: values.directory } }).system;""",
    "with_dotprompt.mjs": """const { Dotprompt } = await import("dotprompt");
const template = await new Dotprompt().compile(readFileSync("prompt.prompt", "utf8"));
const render = async () => (await template({ input: values })).messages[0].content[0].text;""",
}


@dataclass
class Times:
    cold_milliseconds: float = float("inf")
    warm_microseconds: float = float("inf")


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
    # `check` throws if the package has no addon for this platform.
    run_program("node", "-e", 'require("promptc-sdk").Pack.builtin().check()', directory=directory)


def measure_scripts(directory: Path, round_count: int) -> dict[str, Times]:
    """Returns the lowest times of each script."""
    workloads.write_shared_prompt(directory)
    (directory / "values.marshal").write_bytes(marshal.dumps(json.loads((directory / "values.json").read_text())))
    times = {name: Times() for name in SETUPS}
    prompts = set()
    for name, setup in list(SETUPS.items()) * round_count:
        is_python = name.endswith(".py")
        script = PYTHON_SCRIPT if is_python else JAVASCRIPT_SCRIPT
        workloads.write_file(directory / name, script.format(setup=setup))
        output = run_program("venv/bin/python" if is_python else "node", name, directory=directory)
        cold, warm, prompt = output.split(" ", 2)
        times[name].cold_milliseconds = min(times[name].cold_milliseconds, float(cold))
        times[name].warm_microseconds = min(times[name].warm_microseconds, float(warm))
        prompts.add(prompt.strip())
        if len(prompts) > 1:
            sys.exit(f"the output of {name} differs from promptc's")
    return times


def print_comparison(label: str, own: Times, peer: Times) -> None:
    for job, own_time, peer_time in [
        ("import to first prompt (ms)", own.cold_milliseconds, peer.cold_milliseconds),
        ("warm build (µs)", own.warm_microseconds, peer.warm_microseconds),
    ]:
        print_row(f"{label}: {job}", own_time, peer_time, peer_time / own_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/promptc-bench/packages")
    parser.add_argument("--wheel", type=os.path.abspath, help="the wheel to time, in place of a new build")
    parser.add_argument("--tarball", type=os.path.abspath, help="the tarball to time, in place of a new build")
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    directory = options.work.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    install_packages(directory, options.wheel, options.tarball)
    times = measure_scripts(directory, options.rounds)
    print_heading("The packages", "job", "promptc", "peer", "× faster")
    print_comparison("Python, beside Jinja2", times["with_promptc.py"], times["with_jinja2.py"])
    print_comparison("JavaScript, beside Dotprompt", times["with_promptc.mjs"], times["with_dotprompt.mjs"])


if __name__ == "__main__":
    main()
