"""Streams flat out in the real window while the source, ops, strategy and tab keep changing.

Prints a Markdown table of the most memory, threads and file descriptors that the window and its worker held in
each part of the run. Needs ffmpeg too, for a video among the sources.
"""

import argparse
import random
import subprocess
import time
from pathlib import Path

from desktop import open_window

SCENES = ["scene:64x48:gray", "scene:160x120:yuyv", "scene:321x241:rgb", "scene:1280x720:nv12"]
CHAINS = ["gray", "gray,gaussian:size=5,dilate", "gray,canny", "gray,fast", "median,threshold", "null"]
SWITCHES = {
    "context": ["once"] * 7 + ["per-frame"],
    "program": ["once"] * 6 + ["per-frame", "per-frame-binary"],
    "kernel": ["once", "per-call"],
    "buffers": ["once", "per-call"],
    "transfer": ["auto", "pageable", "pinned", "mapped", "host-ptr"],
    "residency": ["device", "round-trip"],
    "sync": ["per-op", "per-frame", "pipelined"],
    "fuse": ["on", "off"],
}
PARTS = 10


def usage(pid: int) -> list[int]:
    """Resident megabytes, threads and file descriptors."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return [int(status["VmRSS"][0]) * 1024 // 10**6, int(status["Threads"][0]), descriptors]


def pipeline(choices: random.Random, device: str, video: Path) -> str:
    settings = {
        "device": choices.choice([device] * 7 + ["reference"]),
        "source": choices.choice([*SCENES, video.name]),
        "ops": choices.choice(CHAINS),
    }
    switches = {name: choices.choice(values) for name, values in SWITCHES.items()}
    tables = ("".join(f'{key} = "{value}"\n' for key, value in it.items()) for it in (settings, switches))
    return "format = 1\n" + "[switches]\n".join(tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clscope", default="clscope", help="the executable")
    parser.add_argument("--device", default="0")
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()

    choices = random.Random(1)
    with open_window(options.clscope, ["--device", options.device], (1280, 720)) as window:
        video, file = window.folder / "clip.mp4", window.folder / "p.toml"
        make_video = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=d=1:s=320x240", str(video)]
        subprocess.run(make_video, stdin=subprocess.DEVNULL, check=True)
        window.press("p")
        time.sleep(5)  # The worker that lists the devices ends meanwhile.
        # A worker that died would be replaced, and hide its leaks. This one must last.
        [worker] = map(int, subprocess.check_output(["pgrep", "-P", str(window.process.pid)]).split())
        print("| Minute | Changes | Recorded MB | Window MB | Threads | Files | Worker MB | Threads | Files |")
        print("| ---: " * 9 + "|")
        started, changes = time.monotonic(), 0
        for minute in (options.minutes * part / PARTS for part in range(1, PARTS + 1)):
            samples: list[list[int]] = []
            while not samples or time.monotonic() < started + 60 * minute:
                file.write_text(pipeline(choices, options.device, video))
                window.open(file)
                window.press(choices.choice("1234567"))
                time.sleep(1.5)
                samples.append(usage(window.process.pid) + usage(worker))
                changes += 1
            recorded = window.recording().stat().st_size // 10**6
            cells = [f"{minute:g}", changes, recorded, *map(max, zip(*samples, strict=True))]
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
