#!/usr/bin/env python3
"""Measures how true the host's lines are, and what sampling them costs. Prints Markdown tables.

The programs are tests/programs/host_split.c and, if pyopencl is installed, host_split.py. Each times its own lines.
Needs PoCL, a C compiler and a quiet machine. The modes take turns, so that a busy machine slows them all alike.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent.parent / "tests/programs"


def own_times(command: list[str], folder: Path) -> dict[str, float]:
    """Runs a program that prints its mean frame, and each line's part of it."""
    environment = {**os.environ, "PYOPENCL_CTX": "portable"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def worst_error(clscope: str, command: list[str], folder: Path) -> tuple[float, float]:
    """The largest difference between a line's two times in percent of the frame, and the frame in ms."""
    truth = own_times([clscope, "trace", "--json", "r.json", "--", *command], folder)
    frame = truth.pop("frame")
    found = dict.fromkeys(truth, 0.0)
    for line in json.loads((folder / "r.json").read_text())["host_lines"]:
        if str(line["line"]) in found and "host_split" in line["file"]:
            found[str(line["line"])] += line["cpu_ms"] + line["asleep_ms"] + (line["waiting_ms"] or 0)
    return max(abs(found[line] - truth[line]) for line in truth) * 100 / frame, frame


def check_truth(clscope: str, programs: dict[str, list[str]], rounds: int, folder: Path) -> None:
    print(f"\n| Program | Loop, ms | Worst line's error, % of a frame: median of {rounds} runs | Worst run |")
    print("| --- | ---: | ---: | ---: |")
    for name, program in programs.items():
        for frames, how in ((20, []), (20, ["thread"]), (20, ["child"]), (100, [])):
            runs = [worst_error(clscope, [*program, str(frames), *how], folder) for _ in range(rounds)]
            errors, length = [error for error, _ in runs], frames * runs[0][1]
            title = f"{name}, in a {how[0]}" if how else name
            print(f"| {title} | {length:.0f} | {statistics.median(errors):.1f} | {max(errors):.1f} |", flush=True)


def check_cost(clscope: str, programs: dict[str, list[str]], rounds: int, folder: Path) -> None:
    print(f"\n| Program | Untraced, ms a frame | Traced with `--sites off` | Traced | Slower: median of {rounds} pairs |")
    print("| --- | ---: | ---: | ---: | ---: |")
    launchers: list[list[str]] = [[], [clscope, "trace", "--sites", "off", "--"], [clscope, "trace", "--"]]
    for name, program in programs.items():
        times: list[list[float]] = [[] for _ in launchers]
        for _ in range(rounds):
            for launcher, runs in zip(launchers, times, strict=True):
                runs.append(own_times([*launcher, *program, "40", "busy"], folder)["frame"])
        slower = statistics.median(on / off for off, on in zip(times[1], times[2], strict=True)) - 1
        medians = " | ".join(f"{statistics.median(runs):.2f}" for runs in times)
        print(f"| {name} | {medians} | {slower:+.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", type=Path, help="a release build")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=["truth", "cost"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, clscope = Path(name), str(args.clscope.resolve())
        build = ["cc", "-O2", "-g", str(PROGRAMS / "host_split.c"), "-o", "split", "-lOpenCL", "-pthread"]
        subprocess.run(build, cwd=folder, check=True)
        programs = {"C": ["./split"]}
        if importlib.util.find_spec("pyopencl"):
            programs["Python"] = [sys.executable, str(PROGRAMS / "host_split.py")]
        if args.only != "cost":
            check_truth(clscope, programs, args.rounds, folder)
        if args.only != "truth":
            check_cost(clscope, programs, 3 * args.rounds, folder)


if __name__ == "__main__":
    main()
