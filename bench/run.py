#!/usr/bin/env python3
"""Installs the peers, checks that they agree with promptc, and times everything in one run.

It needs cargo, npm, git and GNU time, and prints Markdown tables.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import workloads

ROOT = Path(__file__).resolve().parent.parent
CRATES = {"mds": "mds-cli@0.4.4", "minijinja-cli": "minijinja-cli", "hyperfine": "hyperfine"}
ID_COUNT, LINE_COUNT = 200_000, 5_000


class Bench:
    def __init__(self, work_directory: Path, promptc: Path) -> None:
        self.work_directory = work_directory
        self.promptc = self.copy_program(promptc)

    def run_shell(self, command: str) -> str:
        return subprocess.run(
            command, shell=True, cwd=self.work_directory, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def install_program(self, name: str) -> str:
        path = self.work_directory / "bin" / name
        if not path.exists() and not shutil.which(name):
            self.run_shell(f"cargo install --quiet --root . {CRATES[name]}")
        return str(path) if path.exists() else name

    def copy_program(self, program: str | Path) -> str:
        """Copies a binary, because its state in the page cache changes its startup time by up to 20%."""
        copy = self.work_directory / "copies" / Path(program).name
        copy.parent.mkdir(exist_ok=True)
        copy.unlink(missing_ok=True)
        return str(shutil.copy(shutil.which(program) or program, copy))

    def time_commands(self, commands: dict[str, str], runs: int, rounds: int = 5) -> dict[str, float]:
        """Returns the lowest median of each command in milliseconds. The rounds interleave the commands."""
        best = dict.fromkeys(commands, float("inf"))
        options = ["--shell=none", "--ignore-failure", "--warmup=1", f"--runs={runs}", "--export-json=times.json"]
        # Node would spend most of its start on loading these.
        environment = {name: value for name, value in os.environ.items() if name != "NODE_EXTRA_CA_CERTS"}
        for _ in range(rounds):
            hyperfine = [self.install_program("hyperfine"), *options, *commands.values()]
            subprocess.run(hyperfine, cwd=self.work_directory, env=environment, check=True, capture_output=True)
            for name, result in zip(
                commands, json.loads((self.work_directory / "times.json").read_text())["results"], strict=True
            ):
                if max(result["exit_codes"]) > 1:
                    sys.exit(f"failed: {commands[name]}")
                best[name] = min(best[name], result["median"] * 1000)
        return best

    def measure_cold(self) -> None:
        workloads.write_shared_prompt(self.work_directory)
        workloads.write_file(self.work_directory / "dotprompt.mjs", workloads.DOTPROMPT)
        self.run_shell("npm install --silent --prefix . dotprompt@1.1.2")
        same_work = {
            "promptc": f"{self.promptc} build --model m --pack pack --context values.json",
            "minijinja-cli": f"{self.copy_program(self.install_program('minijinja-cli'))} --trim-blocks prompt.j2 values.json",
            "MDS": f"{self.copy_program(self.install_program('mds'))} build prompt.mds --vars values.json -o -",
            "Dotprompt": "node dotprompt.mjs prompt.prompt values.json",
        }
        outputs = {name: self.run_shell(command).strip() for name, command in same_work.items()}
        if differing := [name for name, output in outputs.items() if output != outputs["promptc"]]:
            sys.exit(f"the output of {differing} differs from promptc's")
        build = f"{self.promptc} build --model claude-sonnet-4 --pack"
        builtin = {"built-in pack, embedded": f"{build} builtin", "built-in pack, on disk": f"{build} {ROOT}"}
        slow = self.time_commands({"Dotprompt": same_work.pop("Dotprompt"), "node": "node -e 0"}, 5)
        fast = self.time_commands(same_work | builtin | {"empty process": "true"}, 50, rounds=20)

        print_heading(f"Cold process, a prompt of {len(outputs['promptc']) // 1000} kB", "tool", "ms", "× promptc")
        for name in [*same_work, "Dotprompt", "empty process"]:
            print_row(name, (fast | slow)[name], (fast | slow)[name] / fast["promptc"])
        print_heading("Cold build", "pack", "ms", "× an empty process", "× `node -e 0`", "MiB")
        for name, command in builtin.items():
            ratios = [fast[name] / fast["empty process"], fast[name] / slow["node"]]
            print_row(name, fast[name], *ratios, self.measure_memory(command))

    def measure_warm(self) -> None:
        library = json.loads(self.run_shell(f"cd '{ROOT}' && cargo bench --quiet --bench library"))
        workloads.write_model_ids(self.work_directory / "ids.txt", ID_COUNT)
        workloads.write_batch(self.work_directory / "batch.jsonl", LINE_COUNT)
        streams = {"batch": "build --batch < batch.jsonl", "resolve": "resolve < ids.txt"}
        times = self.time_commands(
            {name: f"sh -c '{self.promptc} --pack builtin {it}'" for name, it in streams.items()}, 1
        )
        print_heading("Warm", "job", "µs", "a second")
        jobs = {f"library: {job}": microseconds for job, microseconds in library.items()}
        jobs |= {
            "`--batch`, a prompt": times["batch"] * 1000 / LINE_COUNT,
            "`resolve`, an id": times["resolve"] * 1000 / ID_COUNT,
        }
        for job, microseconds in jobs.items():
            print_row(job, microseconds, round(1e6 / microseconds))

    def measure_commands(self) -> None:
        small, large = (self.time_commands(self.prepare_commands(scale), 10 // scale) for scale in (1, 10))
        print_heading("Each command, cold", "command", "ms", "ms at ten times the size", "ratio")
        for name, milliseconds in small.items():
            print_row(name, milliseconds, large[name], large[name] / milliseconds)

        jobs = {"check": "check --pack {}", "diff, one line": "diff --pack {}-edited", "snapshot": "snapshot --pack {}"}
        packs = [self.write_repository(*scales) for scales in [(1, 1), (1, 10), (10, 10)]]
        print_heading("More variants", "command", "ms", "× at ten times the variants", "× at ten times both")
        for name, arguments in jobs.items():
            commands = {pack: f"{self.promptc} {arguments.format(pack)}" for pack in packs}
            times = self.time_commands(commands, 2, rounds=3)
            print_row(name, times[packs[0]], *(times[pack] / times[packs[0]] for pack in packs[1:]))

    def measure_large_pack(self) -> None:
        workloads.write_large_pack(self.work_directory / "large")
        commands = {
            "check": f"{self.promptc} check --pack large",
            "diff, one line": f"{self.promptc} diff --pack large-edited",
            "diff, every input renamed": f"{self.promptc} diff --pack large-renamed",
        }
        times = self.time_commands(commands | {"node": "node -e 0"}, 2, rounds=2)
        print_heading("A large pack", "command", "ms", "× `node -e 0`", "MiB")
        for name, command in commands.items():
            print_row(name, times[name], times[name] / times["node"], self.measure_memory(command))

    def measure_memory(self, command: str) -> float:
        """Returns the peak resident memory in MiB."""
        return int(self.run_shell(f"env time -f %M {command} 2>&1 >/dev/null | tail -n 1")) / 1024

    def write_repository(self, text_scale: int, variant_scale: int) -> str:
        name = f"pack{text_scale}x{variant_scale}"
        workloads.write_repository(self.promptc, self.work_directory / name, text_scale, variant_scale)
        return name

    def prepare_commands(self, scale: int) -> dict[str, str]:
        pack, server = self.write_repository(scale, 1), f"server{scale}.json"
        workloads.write_conditional_pack(self.work_directory / f"conditional{scale}", scale)
        workloads.write_mcp_server(self.work_directory / server, 200 * scale)
        content = "let a = b < c;\n" * 2000 * scale
        reply = f"<write_to_file><path>a</path><content>{content}</content></write_to_file>"
        workloads.write_file(self.work_directory / f"reply{scale}.txt", reply)
        model = "--model claude-sonnet-4"
        jobs = {
            "build": f"build {model} --pack {pack}",
            "diff, no change": f"diff --pack {pack}",
            "diff, one line": f"diff --pack {pack}-edited",
            "check": f"check --pack {pack}",
            "diff, one line, conditional pack": f"diff --pack conditional{scale}-edited",
            "check, conditional pack": f"check --pack conditional{scale}",
            "snapshot": f"snapshot --pack {pack}",
            "explain": f"explain {model} --pack {pack}",
            "explain --blame": f"explain --blame {model} --pack {pack}",
            "list": f"list --pack {pack}",
            "request, 200 MCP tools": f"build {model} --pack builtin --native-tools --format request --mcp {server}",
        }
        commands = {name: f"{self.promptc} {arguments}" for name, arguments in jobs.items()}
        commands["parse, 30 kB"] = f"sh -c 'exec {self.promptc} parse {model} --pack builtin < reply{scale}.txt'"
        return commands | {"`node -e 0`": "node -e 0"}

    def measure_soul_map(self) -> None:
        print("\n## Soul Map\n", flush=True)
        subprocess.run([sys.executable, ROOT / "bench/soul_map.py", "--promptc", self.promptc], check=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def print_row(name: str, *values: float) -> None:
    cells = (f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 10 else 2}f}" for value in values)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parts = ["cold", "warm", "commands", "large_pack", "soul_map"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/promptc-bench")
    parser.add_argument("--promptc", type=Path, help="the binary to time, in place of a new release build")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    if not options.promptc:
        subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    bench = Bench(options.work.resolve(), options.promptc or ROOT / "target/release/promptc")
    for part in options.only or parts:
        getattr(bench, f"measure_{part}")()


if __name__ == "__main__":
    main()
