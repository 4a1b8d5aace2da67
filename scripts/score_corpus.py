#!/usr/bin/env python3
"""Scores whether clscope's first finding tells the truth about the programs in tests/corpus.

Each faulty program runs as `slow` and as `fixed`, untraced and in turns, for the true saving. The trace of
`slow` is judged for its first finding, that finding's price and its frames; that of `fixed` for false alarms.
docs/measurements.md gives the criteria. Needs a C compiler and a quiet machine.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

CORPUS = Path(__file__).resolve().parent.parent / "tests/corpus"
RESULT = re.compile(r"RESULT checksum=(\S+) frames=(\d+) \w+=(\S+) device=(.*)")
# These name what sets the pace, and allege no fault.
LIMITS = {
    "kernel-bound",
    "host-bound",
    "launch-bound",
    "source-bound",
    "transfer-bound",
    "set-up",
    "machine-busy",
}
# No fixed program has these faults, on any device.
NEVER = {"api-error", "leak", "rebuild", "rebuild-options", "context-churn", "no-device-work"}

Json = dict[str, Any]


@dataclass
class Case:
    name: str
    command: list[str]
    cause: str
    fix: str | None
    # The rules that name the cause, and those that name only its place.
    first: list[str] | None
    near: list[str]
    # What the first finding must say, and the rules that must come with it or must never come.
    mention: str | None
    all_of: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)
    healthy: bool = False
    one_shot: bool = False
    # How far the checksums may differ, as a fraction.
    tolerance: float = 0.0


class Run(NamedTuple):
    checksum: float
    frames: int
    ms: float
    device: str


@dataclass
class Score:
    has_right_frames: bool
    false_alarms: list[str]
    # None for a healthy program, and where the fix wins too little on this device.
    grade: str | None = None
    is_priced: bool = False


class Scorer:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.device = options, folder, ""
        kind = "gpu" if options.gpu else "cpu"
        self.env = os.environ | {"CASE_DEVICE": kind, "OPENCV_OPENCL_DEVICE": f":{kind.upper()}:"}
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"

    def run(self, command: list[str]) -> Run:
        done = subprocess.run(
            command, env=self.env, cwd=CORPUS, capture_output=True, text=True, timeout=120, check=False
        )
        found = RESULT.search(done.stdout)
        if done.returncode or not found:
            sys.exit(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stderr}")
        self.device = found[4]
        return Run(float(found[1]), int(found[2]), float(found[3]), found[4])

    def trace(self, case: Case, command: list[str], mode: str) -> Json:
        stem = self.folder / f"{case.name}.{mode}"
        outputs = ["--json", f"{stem}.json", "--capture", f"{stem}.clscope"]
        self.run([self.options.clscope, "trace", *outputs, "--", *command, mode])
        report: Json = json.loads(Path(f"{stem}.json").read_text())
        return report

    def build(self, case: Case) -> list[str]:
        source = CORPUS / "c" / f"{case.name}.c"
        if source.exists():
            flags = ["-O2", "-g", "-l:libOpenCL.so.1", "-pthread"]
            subprocess.run(["cc", str(source), "-o", str(self.folder / case.name), *flags], check=True)
        return [part.format(build=self.folder, python=self.options.python) for part in case.command]

    def score(self, case: Case) -> Score:
        command = self.build(case)
        if case.healthy:
            truth, report = self.run([*command, "fixed"]), self.trace(case, command, "fixed")
            score = Score(has_frames(report, truth), false_alarms(case, report))
            show(case, report, truth, score, "")
            return score

        pairs = [[self.run([*command, mode]) for mode in ("slow", "fixed")] for _ in range(self.options.runs)]
        slow, fixed = ([pair[side].ms for pair in pairs] for side in (0, 1))
        truth = pairs[-1][1]
        if abs(pairs[-1][0].checksum - truth.checksum) > case.tolerance * truth.checksum:
            sys.exit(f"{case.name}: the fix changes the output")
        report = self.trace(case, command, "slow")
        score = Score(has_frames(report, truth), false_alarms(case, self.trace(case, command, "fixed")))
        saving = statistics.median(slow) - statistics.median(fixed)
        if saving >= 0.15 * statistics.median(slow) and min(fixed) <= 0.85 * min(slow):
            score.grade = grade(case, report["findings"])
            score.is_priced = score.grade == "right" and is_priced(report, truth, saving)
        show(case, report, truth, score, f"{saving:.2f}")
        return score


def has_frames(report: Json, truth: Run) -> bool:
    return bool(abs(report["frames"] - truth.frames) <= max(1, 0.03 * truth.frames))


def grade(case: Case, findings: list[Json]) -> str:
    if not findings or findings[0]["severity"] == "harmless":
        return "wrong"
    first = findings[0]
    if first["rule"] not in (case.first or []):
        return "near" if first["rule"] in case.near else "wrong"
    is_named = (case.mention or "") in " ".join(first[part] for part in ("summary", "evidence", "fix"))
    rules = {finding["rule"] for finding in findings if finding["severity"] != "harmless"}
    return "right" if is_named and rules >= set(case.all_of) else "near"


def is_priced(report: Json, truth: Run, saving: float) -> bool:
    first = report["findings"][0]
    cost, bound = first["cost_ms_per_frame"], first["at_most_ms_per_frame"]
    scale = 1 if has_frames(report, truth) else report["frames"] / truth.frames
    low, high = (1 / 1.5, 1.5) if cost else (0.85, 2)
    return bool(low <= (cost or bound or 0) * scale / saving <= high)


def false_alarms(case: Case, fixed: Json) -> list[str]:
    def is_false(finding: Json) -> bool:
        rule = finding["rule"]
        is_absent = case.healthy or rule in NEVER or rule in (case.first or [])
        return rule in case.never or (finding["severity"] == "problem" and rule not in LIMITS and is_absent)

    return [finding["rule"] for finding in fixed["findings"] if is_false(finding)]


def show(case: Case, report: Json, truth: Run, score: Score, saving: str) -> None:
    first = report["findings"][0] if report["findings"] else {"rule": "-"}
    price = first.get("cost_ms_per_frame") or first.get("at_most_ms_per_frame") or 0
    frames = f"{report['frames']}/{truth.frames}"
    print(
        f"{case.name:20} {first['rule']:17} {score.grade or '':6} {saving:>8} {price:8.2f}",
        f"{'ok' if score.is_priced else '':3} {frames:9} {' '.join(score.false_alarms)}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", type=os.path.abspath)
    parser.add_argument("--gpu", action="store_true", help="use the first GPU, not the first CPU device")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="score only these cases")
    parser.add_argument("--runs", type=int, default=3, help="untraced runs of each side (default: 3)")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has cv2")
    parser.add_argument("--keep", type=os.path.abspath, metavar="FOLDER", help="keep the captures there")
    options = parser.parse_args()
    cases = {entry["name"]: Case(**entry) for entry in json.loads((CORPUS / "cases.json").read_text())}
    if unknown := set(options.only or []) - set(cases):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        scorer = Scorer(options, folder)
        print(f"{'case':20} {'first finding':17} {'':6} {'saves ms':>8} {'price ms':>8} {'':3} frames    alarms")
        scores = [scorer.score(cases[name]) for name in options.only or cases]
    grades = [score.grade for score in scores if score.grade]
    print(f"\nDevice: {scorer.device}")
    print(f"First finding right: {grades.count('right')} of {len(grades)}; near: {grades.count('near')}")
    print(f"Right and well priced: {sum(score.is_priced for score in scores)}")
    print(f"Frames right: {sum(score.has_right_frames for score in scores)} of {len(scores)}")
    print(f"Programs with a false alarm: {sum(bool(score.false_alarms) for score in scores)}")


if __name__ == "__main__":
    main()
