#!/usr/bin/env python3
"""Checks the findings' prices against measured losses.

From the tuned strategy with sync=per-frame, it worsens one switch at a time, in runs that alternate with the
baseline, and sets the measured loss beside the sum of the findings that the change brought. It also gives how
much longer the kernels themselves took, which no finding bills.
"""

import argparse
import json
import statistics
import subprocess
import sys
from typing import Any

CHAIN = "gray,gaussian:size=5,dilate:shape=ellipse:size=5,threshold:value=100"
PIPELINE = ["--source", "scene:1920x1080:yuyv", "--ops", CHAIN, "--preload", "4"]
# Each change, with the number of frames that it is run for.
CHANGES = {
    "program=per-frame": 12,
    "program=per-frame-binary": 40,
    "kernel=per-call": 200,
    "buffers=per-call": 200,
    "residency=round-trip": 200,
    "sync=per-op": 200,
}
# What a change forces and no finding is about. Its baseline gets the same.
FORCED = {"residency=round-trip": ["fuse=off"]}


def run(command: list[str], frames: int, *switches: str) -> dict[str, Any]:
    arguments = ["--frames", str(frames), "--json", "-", "--set", "sync=per-frame", *switches]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def growth_ms(pairs: list[tuple[dict[str, Any], dict[str, Any]]], column: str) -> float:
    return statistics.median(steady_ms(after, column) - steady_ms(before, column) for before, after in pairs)


def steady_ms(report: dict[str, Any], column: str) -> float:
    return report["steady"][column]["median"]


def priced(report: dict[str, Any]) -> dict[str, float]:
    return {
        finding["rule"]: finding["cost_ms_per_frame"]
        for finding in report["findings"]
        if finding["cost_ms_per_frame"]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", help="a release build")
    parser.add_argument("--device", help="as for clscope")
    parser.add_argument("--rounds", type=int, default=5, help="pairs of runs for each change")
    args = parser.parse_args()
    command = [args.clscope, "run", *PIPELINE, *(["--device", args.device] if args.device else [])]
    print(run(command, 3)["device"])
    print("| Change | Frame ms | Loss ms | Findings ms | Off by | Kernels' growth ms | Rules |")
    print("| --- " * 7 + "|")
    for change, frames in CHANGES.items():
        forced = FORCED.get(change, [])
        pairs = [(run(command, 200, *forced), run(command, frames, change)) for _ in range(args.rounds)]
        base = statistics.median(steady_ms(before, "wall_ms") for before, _ in pairs)
        loss, kernels = growth_ms(pairs, "wall_ms"), growth_ms(pairs, "kernel_busy_ms")
        billed = statistics.median(
            sum(priced(after).values()) - sum(priced(before).values()) for before, after in pairs
        )
        error = f"{(billed - loss) / loss:+.0%}" if loss > base / 10 else "loss under 10%"
        rules = ", ".join(f"`{rule}`" for rule in priced(pairs[-1][1]))
        figures = f"{base:.3f} | {loss:.3f} | {billed:.3f} | {error} | {kernels:.3f}"
        print(f"| `{change}` | {figures} | {rules} |", flush=True)


if __name__ == "__main__":
    main()
