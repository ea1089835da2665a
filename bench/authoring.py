#!/usr/bin/env python3
"""Times the language server on the built-in pack and on two that are ten times its size, and measures its memory.

It runs on Linux, needs what run.py needs, and prints Markdown tables.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from run import ROOT, Bench, print_heading, print_row

Message = dict[str, Any]
DOCUMENT = "components/rules.md"
# The lines that are put at the top of the document. A finding in the last one shows that a check has seen an edit.
HEADER = "{{% if mode %}}\nEdit number {0}.\n{{% endif %}}\n{1}\n"


class Client:
    """Edits one document of a pack, and waits for the server's messages."""

    def __init__(self, promptc: str, pack: Path) -> None:
        self.process = subprocess.Popen([promptc, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.uri, self.text, self.counter = (pack / DOCUMENT).as_uri(), (pack / DOCUMENT).read_text(), 0
        self.send_request("initialize", {"capabilities": {}})
        document = {"uri": self.uri, "version": 0, "text": self.text}
        self.send_message({"method": "textDocument/didOpen", "params": {"textDocument": document}})

    def send_message(self, message: Message) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait_for_message(self, is_expected: Callable[[Message], bool]) -> Message:
        assert self.process.stdout
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            message: Message = json.loads(self.process.stdout.read(len("\r\n") + length))
            if is_expected(message):
                return message

    def send_request(self, method: str, params: Message) -> Any:
        self.counter += 1
        self.send_message({"id": self.counter, "method": method, "params": params})
        return self.wait_for_message(lambda message: message.get("id") == self.counter)["result"]

    def request_at(self, method: str, line: int, character: int, expected: str) -> None:
        params = {"textDocument": {"uri": self.uri}, "position": {"line": line, "character": character}}
        result = self.send_request(f"textDocument/{method}", params)
        if expected not in str(result):
            sys.exit(f"the result of {method} lacks `{expected}`: {result}")

    def edit_document(self, last_line: str = "End.") -> int:
        """Returns the new version."""
        self.counter += 1
        changes = [{"text": HEADER.format(self.counter, last_line) + self.text}]
        params = {"textDocument": {"uri": self.uri, "version": self.counter}, "contentChanges": changes}
        self.send_message({"method": "textDocument/didChange", "params": params})
        return self.counter

    def check_edit(self, last_line: str = "End.") -> None:
        version = self.edit_document(last_line)
        message = self.wait_for_message(lambda message: message.get("params", {}).get("version") == version)
        if bool(message["params"]["diagnostics"]) != ("{" in last_line):
            sys.exit(f"unexpected diagnostics: {message}")

    def wait_until_idle(self) -> None:
        """Code actions are answered after the check of the last edit has ended."""
        position = {"line": 0, "character": 0}
        params = {"textDocument": {"uri": self.uri}, "range": {"start": position, "end": position}}
        self.send_request("textDocument/codeAction", params)

    def get_resident_mebibytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    def stop_server(self) -> None:
        self.process.communicate()


def measure_latencies(client: Client, run_count: int) -> dict[str, float]:
    """Returns the median milliseconds from an edit to each response. The requests arrive while its check runs."""

    def create_request(method: str, line: int, character: int, expected: str) -> Callable[[], None]:
        def send_after_edit() -> None:
            client.edit_document()
            client.request_at(method, line, character, expected)

        return send_after_edit

    jobs: dict[str, Callable[[], None]] = {
        "diagnostics, no finding": client.check_edit,
        "diagnostics, one finding": lambda: client.check_edit("{{ misspelled }}"),
        "completion": create_request("completion", 0, 8, "native_tools"),
        "hover on a name": create_request("hover", 0, 8, "choices"),
        "hover on text": create_request("hover", 1, 2, "Variants"),
    }
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for name, run_job in jobs.items():
        client.check_edit()
        for _ in range(run_count):
            client.wait_until_idle()
            start = time.perf_counter()
            run_job()
            samples[name].append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(times) for name, times in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/promptc-bench")
    parser.add_argument("--promptc", type=Path, help="the binary to time, in place of a new release build")
    parser.add_argument("--edits", type=int, default=10_000, help="the number of edits for the memory table")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    if not options.promptc:
        subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    bench = Bench(options.work.resolve(), options.promptc or ROOT / "target/release/promptc")

    packs = [bench.work_directory / bench.write_repository(*scales) for scales in [(1, 1), (10, 1), (1, 10)]]
    clients = [Client(bench.promptc, pack) for pack in packs]
    # As in run.py, each figure is the lowest median of several interleaved rounds.
    node_times, rounds = [], []
    for _ in range(3):
        node_times.append(bench.time_commands({"node": "node -e 0"}, 15, rounds=1)["node"])
        rounds.append([measure_latencies(client, count) for client, count in zip(clients, (15, 3, 3), strict=True)])
    columns = ["ms", "× `node -e 0`", "× at ten times the text", "× at ten times the variants"]
    print_heading("From an edit to the response", "response", *columns)
    for name in rounds[0][0]:
        small, *large = (min(latencies[index][name] for latencies in rounds) for index in range(len(packs)))
        print_row(name, small, small / min(node_times), *(milliseconds / small for milliseconds in large))
    print_row("`node -e 0`", min(node_times))

    for client in clients[1:]:
        client.stop_server()
    print_heading("Memory, with a check and a completion for each edit", "edits", "resident MiB")
    for edit_count in range(1, options.edits + 1):
        clients[0].check_edit(f"{{{{ name{edit_count} }}}}" if edit_count % 2 else "End.")
        clients[0].request_at("completion", 0, 8, "native_tools")
        if edit_count in (100, 1000, options.edits // 2, options.edits):
            print_row(f"{edit_count:,}", clients[0].get_resident_mebibytes())
    clients[0].stop_server()


if __name__ == "__main__":
    main()
