"""Threads, the GIL, `fork` and memory."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import promptc

# `open` blocks until the other thread opens the FIFO, which it can do only if `build` has released the GIL.
GIL_SCRIPT = """
import pathlib, sys, threading, promptc
pack = promptc.Pack.from_files({"prompts/main.md": "{{ cwd }}"})
sys.setswitchinterval(1000)
is_building = threading.Event()
def write_input():
    is_building.wait()
    pathlib.Path(sys.argv[1]).write_text("/srv")
threading.Thread(target=write_input).start()
is_building.set()
print(pack.build("gpt-5", set_file=f"cwd={sys.argv[1]}").system)
"""

SMALL_STACK_SCRIPT = """
import threading, promptc
def build_deep_template():
    pack = promptc.Pack.from_files({"prompts/main.md": "{{ " + "1 + " * 490 + "1 }}"})
    print(pack.build("gpt-5").system, pack.check())
threading.stack_size(128 << 10)
threading.Thread(target=build_deep_template).start()
"""

MEMORY_SCRIPT = """
import contextlib, os, subprocess, promptc
pack = promptc.Pack.from_files({"prompts/main.md": "Work in {{ cwd }}."})
def run_builds(indices):
    for index in indices:
        prompt = pack.build("gpt-5", inputs={"cwd": f"/srv/{index}"})
        if index % 10 == 0:
            prompt.request(message=prompt.hash)
            list(prompt.parse_stream([f"Reply {index}"]))
            with contextlib.suppress(promptc.PromptcError):
                pack.build("gpt-5", inputs={f"unknown_{index}": 1})
    print(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])))
run_builds(range(5_000))
run_builds(range(5_000, 25_000))
"""


def run_script(script, *arguments):
    return subprocess.check_output([sys.executable, "-c", script, *arguments], text=True, timeout=300)


def test_threads_share_a_pack(builtin_pack):
    def build_request(pack, index):
        model = ["gpt-5", "claude-sonnet-4-5", "gemini-2.5-pro"][index % 3]
        return pack.build(model, inputs={"cwd": f"/srv/{index}", "os": "Linux"}).request(message=str(index))

    # A new pack has empty caches, which the threads fill concurrently.
    shared_pack = promptc.Pack.builtin()
    with ThreadPoolExecutor(8) as executor:
        bodies = list(executor.map(build_request, [shared_pack] * 200, range(200)))
    assert bodies == [build_request(builtin_pack, index) for index in range(200)]


def test_build_releases_the_gil(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert run_script(GIL_SCRIPT, tmp_path / "fifo") == "/srv\n"


def scan_twice(workspace):
    prompt = promptc.Pack.builtin().build("gpt-5", workspace=workspace, soul_map=True)
    return promptc.build_soul_map(workspace), prompt.system


def test_scan_runs_after_fork(workspace):
    expected = scan_twice(workspace)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(scan_twice, [workspace]).get(timeout=60) == expected


def test_nesting_does_not_depend_on_the_stack_of_the_calling_thread():
    assert run_script(SMALL_STACK_SCRIPT) == "491 []\n"


def test_memory_is_flat_over_20_000_builds():
    initial_kib, final_kib = map(int, run_script(MEMORY_SCRIPT).split())
    assert final_kib - initial_kib < 256
