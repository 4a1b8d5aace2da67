"""Measures how much slower a traced 1080p program runs while the window shows its pictures.

Pictures go on and off in turn during one run, so that a busy machine slows both alike. The window gets one core and the program
the others. Run it with a Python that has OpenCV.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from desktop import Window, open_window

PROGRAM = Path(__file__).resolve().parents[2] / "tests/programs/opencv_1080p.py"
OVERVIEW_KEY, LOG_KEY, ENLARGE_KEY = "o", "9", "z"
WARM_UP_FRAMES = 50


def frame_ends(log: Path) -> list[float]:
    return [float(line) for line in log.read_text().split("\n")[:-1]]


def mean_frame_ms(window: Window, key: str, log: Path, seconds: float) -> float:
    window.press(key)
    start = time.monotonic()
    time.sleep(seconds)
    ends = [end for end in frame_ends(log) if end >= start]
    return (ends[-1] - ends[0]) / (len(ends) - 1) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clscope", default="clscope", help="the executable")
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=1, help="how long each side of a round takes")
    options = parser.parse_args()

    window_core, *program_cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [window_core])
    rounds: list[dict[str, float]] = []
    with tempfile.NamedTemporaryFile() as file:
        log = Path(file.name)
        program = ["taskset", "-c", ",".join(map(str, program_cores)), sys.executable, str(PROGRAM), str(log)]
        with open_window(options.clscope, ["trace", "--live", "--", *program], (1600, 940)) as window:
            deadline = time.monotonic() + 60
            while len(frame_ends(log)) < WARM_UP_FRAMES:
                if time.monotonic() > deadline:
                    sys.exit(f"{PROGRAM.name} gives no frames. Does {sys.executable} have OpenCV?")
                time.sleep(0.5)
            # The enlarged log covers the pictures, and then none is asked for.
            window.press(LOG_KEY)
            window.press(ENLARGE_KEY)
            for number in range(options.rounds):
                keys = [OVERVIEW_KEY, LOG_KEY] if number % 2 else [LOG_KEY, OVERVIEW_KEY]
                rounds.append({key: mean_frame_ms(window, key, log, options.seconds) for key in keys})

    changes = [times[OVERVIEW_KEY] / times[LOG_KEY] - 1 for times in rounds]
    margin = 2 * statistics.stdev(changes) / len(changes) ** 0.5
    for name, key in [("Without pictures", LOG_KEY), ("With pictures", OVERVIEW_KEY)]:
        print(f"{name}: {statistics.mean(times[key] for times in rounds):.3f} ms a frame")
    print(f"Change: {statistics.mean(changes):+.1%} ± {margin:.1%} (two standard errors, {len(rounds)} rounds)")


if __name__ == "__main__":
    main()
