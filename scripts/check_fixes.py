#!/usr/bin/env python3
"""Sets what `whatif` and `replay` find beside the corpus's fixes by hand, and prints Markdown tables.

A program's frame time is always its own stopwatch's: as it is, fixed by hand, traced, and traced with the fixes that
`whatif` chose. The reach is what those save, as a part of what the fix by hand saves.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from score_corpus import CORPUS, Case, Json, Scorer

FOR_WHATIF = [
    "binary_reload",
    "periodic_rebuild",
    "context_per_call",
    "kernel_objects",
    "buffer_per_frame",
    "finish_each",
    "local_one",
    "opt_disable",
]
FOR_REPLAY = ["transposed", "doubles", "atomics", "local_one", "opt_disable"]


def clscope(scorer: Scorer, *arguments: str) -> str:
    command = [scorer.options.clscope, *arguments]
    done = subprocess.run(command, env=scorer.env, cwd=CORPUS, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def frame_ms(scorer: Scorer, commands: list[list[str]]) -> list[float]:
    rounds = [[scorer.run(command).ms for command in commands] for _ in range(scorer.options.runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def check_whatif(scorer: Scorer, case: Case) -> str:
    command, started = scorer.build(case), time.monotonic()
    report: Json = json.loads(clscope(scorer, "whatif", "--json", "-", "--", *command, "slow"))
    seconds, best = time.monotonic() - started, report["best"] or {"fix": [], "output": ""}
    fixes = [word for fix in best["fix"] for word in ("--fix", fix)]
    trace = [scorer.options.clscope, "trace", "--host-only", "--sites", "off"]
    plain, fixed = [*command, "slow"], [*command, "fixed"]
    commands = [plain, fixed, [*trace, "--", *plain], [*trace, *fixes, "--", *plain]]
    slow, by_hand, traced, by_clscope = frame_ms(scorer, commands)
    reach = f"{(traced - by_clscope) / (slow - by_hand):.0%}" if by_hand < 0.85 * slow else "costs under 15%"
    figures = f"{slow:.3g} | {by_hand:.3g} | {traced:.3g} | {by_clscope:.3g} | {reach}"
    return f"| `{case.name}` | {figures} | {' '.join(best['fix'])} | {best['output']} | {seconds:.0f} |"


def check_replay(scorer: Scorer, case: Case) -> str:
    command, folder = scorer.build(case), str(scorer.folder / f"{case.name}-lifted")
    slow, by_hand = frame_ms(scorer, [[*command, "slow"], [*command, "fixed"]])
    clscope(scorer, "lift", "--to", folder, "--", *command, "slow")
    started = time.monotonic()
    report: Json = json.loads(clscope(scorer, "replay", folder, "--json", "-"))
    figures = f"{slow:.3g} | {by_hand:.3g} | {report['output']} | {time.monotonic() - started:.0f}"
    return f"| `{case.name}` | {figures} | {report['verdict']} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", type=os.path.abspath)
    parser.add_argument("--gpu", action="store_true", help="use the first GPU, not the first CPU device")
    parser.add_argument("--whatif", nargs="*", default=FOR_WHATIF, metavar="NAME", help="the cases for whatif")
    parser.add_argument("--replay", nargs="*", default=FOR_REPLAY, metavar="NAME", help="the cases for replay")
    parser.add_argument("--runs", type=int, default=3, help="runs of each side (default: 3)")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has cv2")
    options = parser.parse_args()
    cases = {entry["name"]: Case(**entry) for entry in json.loads((CORPUS / "cases.json").read_text())}
    with tempfile.TemporaryDirectory() as scratch:
        scorer = Scorer(options, Path(scratch))
        print("| Case | Frame ms | By hand | Traced | With fixes | Reach | Fixes | Output | whatif s |\n" + "| --- " * 9 + "|")
        for name in options.whatif:
            print(check_whatif(scorer, cases[name]), flush=True)
        print("\n| Case | Frame ms | By hand | Output | replay s | Verdict |\n" + "| --- " * 6 + "|")
        for name in options.replay:
            print(check_replay(scorer, cases[name]), flush=True)
        print(f"\nDevice: {scorer.device}")


if __name__ == "__main__":
    main()
