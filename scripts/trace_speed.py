#!/usr/bin/env python3
"""Measures what `clscope trace` costs a program, and prints Markdown tables. Needs a C compiler.

The launches are those of tests/programs/launch_storm.c, which takes the first GPU or else the first device.
The modes take turns, so that a busy machine slows them all alike. Python's cost is measured if cv2 is installed.
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

STORM = Path(__file__).resolve().parent.parent / "tests/programs/launch_storm.c"
LAUNCHES_PER_FRAME = 100
DEEP_STACK = """
int storm(int, char **);
int descend(int depth, int argc, char **argv) { return depth ? descend(depth - 1, argc, argv) : storm(argc, argv); }
int main(int argc, char **argv) { return descend(40, argc, argv); }
"""
PYTHON_CALLS = """
import time, cv2
times = []
for _ in range(200):
    start = time.perf_counter()
    for _ in range(500):
        cv2.getNumThreads()
    times.append((time.perf_counter() - start) * 1e6 / 500)
print(sorted(times)[100])
"""
# Prints the peak memory in kB of the command that it runs.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def number(command: list[str], folder: Path) -> float:
    """Runs a command that prints one number."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return float(done.stdout)


def compare(title: str, modes: dict[str, list[str]], rounds: int, folder: Path) -> None:
    times: dict[str, list[float]] = {mode: [] for mode in modes}
    for _ in range(rounds):
        for mode, command in modes.items():
            times[mode].append(number(command, folder))
    print(f"\n| {title} | Median of {rounds} runs | Range |\n| --- | ---: | ---: |")
    for mode, runs in times.items():
        print(f"| {mode} | {statistics.median(runs):.2f} | {min(runs):.2f} to {max(runs):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", type=Path, help="a release build")
    parser.add_argument("--peer", type=Path, help="Intel's cliloader, to measure beside it")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--frames", type=int, default=500)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), str(args.frames)
        (folder / "deep.c").write_text(DEEP_STACK)
        for build in (
            ["-O2", "-g", str(STORM), "-o", "storm", "-lOpenCL"],
            ["-O2", "-g", "-Dmain=storm", "-c", str(STORM), "-o", "storm.o"],
            ["-O0", "deep.c", "storm.o", "-o", "deep", "-lOpenCL"],
        ):
            subprocess.run(["cc", *build], cwd=folder, check=True)
        trace = [str(args.clscope.resolve()), "trace"]

        number([*trace, "--capture", "s.clscope", "--json", "s.json", "--", "./storm", frames], folder)
        report = json.loads((folder / "s.json").read_text())
        launches = args.frames * LAUNCHES_PER_FRAME
        print(f"Device: {report['device']}. Records lost: {report['lost_records']}.")
        print(f"Capture: {(folder / 's.clscope').stat().st_size / launches:.1f} bytes per launch.")
        for length in (args.frames, 10 * args.frames):
            peak = number([*trace, "--", sys.executable, "-c", PEAK_MEMORY, "./storm", str(length)], folder)
            print(f"The traced program's peak memory over {length} frames: {peak / 1000:.1f} MB.")

        storm = ["./storm", frames]
        modes = {
            "Untraced": storm,
            "`--host-only`": [*trace, "--host-only", "--", *storm],
            "`--time-every 20`": [*trace, "--time-every", "20", "--", *storm],
            "Untraced, timing itself": [*storm, "profiled"],
            "Traced": [*trace, "--capture", "s.clscope", "--", *storm],
            "Traced, `--sites off`": [*trace, "--sites", "off", "--capture", "s.clscope", "--", *storm],
            "Traced, under 40 more stack frames": [*trace, "--capture", "s.clscope", "--", "./deep", frames],
        }
        if args.peer:
            modes["Intel's `cliloader -h -d -ccl -cdt`"] = [str(args.peer), "-h", "-d", "-ccl", "-cdt", *storm]
        compare("µs per launch (three calls)", modes, args.rounds, folder)
        if importlib.util.find_spec("cv2"):
            python = [sys.executable, "-c", PYTHON_CALLS]
            compare("µs per call of cv2", {"Untraced": python, "Traced": [*trace, "--", *python]}, 3, folder)


if __name__ == "__main__":
    main()
