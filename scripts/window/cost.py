"""Compares the pipeline's times with the window open and without it, and prints a Markdown table.

The two take turns, so that a busy machine slows both alike. Other arguments are pipeline options.
"""

import argparse
import csv
import statistics
import subprocess
import time

from desktop import open_window

COLUMNS = ["kernel_busy_ms", "upload_busy_ms", "download_busy_ms", "latency_ms", "wall_ms"]

Medians = dict[str, float]


def frames_of(command: list[str]) -> list[dict[str, str]]:
    done = subprocess.run([*command, "--csv", "-"], capture_output=True, text=True, check=True)
    return list(csv.DictReader(done.stdout.splitlines()))


def medians(frames: list[dict[str, str]]) -> Medians:
    """Over the later half, which is well past warm-up."""
    later = frames[len(frames) // 2 :]
    return {name: statistics.median(float(row[name]) for row in later if row[name]) for name in COLUMNS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clscope", default="clscope", help="the executable")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=4, help="how long the window streams in each round")
    parser.add_argument("--paced", action="store_true", help="at the source's rate, not flat out")
    options, pipeline = parser.parse_known_args()

    runs: list[tuple[Medians, Medians]] = []
    for _ in range(options.rounds):
        with open_window(options.clscope, pipeline, (1600, 940)) as window:
            if not options.paced:
                window.press("p")
            time.sleep(options.seconds)
            window.press("space")
            watched = frames_of([options.clscope, "report", str(window.recording())])
        pace = ["--paced"] if options.paced else []
        alone = frames_of([options.clscope, "run", *pipeline, *pace, "--frames", str(len(watched))])
        runs.append((medians(alone), medians(watched)))

    print(f"| Median of {options.rounds} rounds | Headless | Window | Change | Range of the changes |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name in COLUMNS:
        headless, windowed = (statistics.median(run[side][name] for run in runs) for side in (0, 1))
        changes = [after[name] / before[name] - 1 for before, after in runs]
        spread = f"{min(changes):+.1%} to {max(changes):+.1%}"
        print(f"| {name} | {headless:.4f} | {windowed:.4f} | {windowed / headless - 1:+.1%} | {spread} |")


if __name__ == "__main__":
    main()
