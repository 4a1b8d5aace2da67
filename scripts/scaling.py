#!/usr/bin/env python3
"""Shows that clscope's time and memory follow its input, and prints a Markdown table. Needs a C compiler.

Each series traces tests/programs/loops.c at one size and at ten times that, and then reports on the capture.
The time of `trace` is given beyond that of the untraced program.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).resolve().parent.parent / "tests/programs"


class Series(NamedTuple):
    title: str
    command: list[str]
    size: int
    options: list[str]


SERIES = [
    Series("Commands without device times", ["./loops", "batch"], 20_000, ["--host-only"]),
    Series("Pending commands", ["./loops", "gated"], 20_000, []),
    Series("Threads", ["./loops", "threads"], 1_000, []),
    Series("Queues", ["./loops", "queues"], 1_000, []),
    Series("Transfers, in a twentieth as many sizes", ["./loops", "sizes"], 10_000, []),
    Series("Frames of 100 launches", ["./storm"], 2_500, []),
]


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Returns the seconds and the peak megabytes of a command."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            output.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{output.read().decode()}")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", type=Path, help="a release build")
    parser.add_argument("--rounds", type=int, default=3, help="the least of this many runs counts")
    args = parser.parse_args()
    clscope = str(args.clscope.resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source, program in (("loops.c", "loops"), ("launch_storm.c", "storm")):
            build = ["cc", "-O2", "-g", str(PROGRAMS / source), "-o", program, "-lOpenCL", "-pthread"]
            subprocess.run(build, cwd=folder, check=True)

        def least(command: list[str]) -> tuple[float, float]:
            return min(measure(command, folder) for _ in range(args.rounds))

        print("| Series | Size | `trace` adds, s | `report`, s | `report`, MB |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for series in SERIES:
            for size in (series.size, 10 * series.size):
                command = [*series.command, str(size)]
                untraced, _ = least(command)
                traced, _ = least([clscope, "trace", *series.options, "--capture", "c.clscope", "--", *command])
                seconds, megabytes = least([clscope, "report", "c.clscope", "--json", "r.json"])
                title = series.title if size == series.size else ""
                row = f"| {title} | {size:,} | {traced - untraced:.2f} | {seconds:.3f} | {megabytes:.0f} |"
                print(row, flush=True)


if __name__ == "__main__":
    main()
