"""Runs `clscope bench`, times OpenCV on the same frames, and prints both as Markdown tables.

OpenCV's UMat runs on the device that OPENCV_OPENCL_DEVICE names, such as `:GPU:` or `:CPU:`. The script stops
if that is not the device that clscope used.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from equivalent import Image, equivalent

FRAMES = 8
SECONDS = 0.4


def make_frames(clscope: str, size: str, photo: Path | None, folder: Path) -> list[np.ndarray]:
    """YUYV frames that pan over the built-in scene, or over a photograph repeated to fill the frame."""
    width, height = map(int, size.split("x"))
    if photo is None:
        photo = folder / "scene.png"
        command = [clscope, "run", "--source", f"scene:{size}", "--ops", "", "--device", "reference"]
        subprocess.run([*command, "--frames", "1", "--save-output", photo], check=True, capture_output=True)
    picture = cv2.imread(str(photo))
    if picture is None:
        sys.exit(f"cannot read the photograph {photo}")
    filled = np.pad(picture, ((0, height), (0, width), (0, 0)), mode="symmetric")[:height, :width]
    panned = (np.roll(filled, 16 * frame, axis=1) for frame in range(FRAMES))
    return [cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_YUY2) for frame in panned]


def median_us(work: Callable[[Image], object], inputs: list[Image]) -> float:
    for image in inputs[:2]:
        work(image)
    times, deadline = [], time.perf_counter() + SECONDS
    for turn in count():
        started = time.perf_counter()
        if turn >= 5 and started > deadline:
            break
        work(inputs[turn % len(inputs)])
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1e6


def time_opencv(function: Callable[[Image], Image], inputs: list[np.ndarray]) -> tuple[float, float]:
    """On a plain array, and on a UMat that is on the device already, with a wait.

    Like clscope's, the input is one that has just been used, so that it may lie in a cache.
    """
    resident = [cv2.UMat(inputs[0])]
    return median_us(function, inputs[:1]), median_us(
        lambda umat: (function(umat), cv2.ocl.finish()), resident
    )


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}" if value < 100 else f"{value:,.0f}"


def ratio(above: float | None, below: float | None) -> str:
    return f"{above / below:.{1 if above > below / 10 else 2}f}" if above and below else ""


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in [header, ["---"] + ["---:"] * (len(header) - 1), *rows]:
        print(f"| {' | '.join(cells)} |")


def compare_ops(report: dict[str, Any], frames: dict[str, list[np.ndarray]]) -> None:
    rows = []
    for op in report["ops"]:
        function = equivalent(op["op"], op["input"])
        mat, umat = (None, None) if op["op"] == "edge-weights" else time_opencv(function, frames[op["input"]])
        wall, device, reference = op["wall_us"], op["device_us"], op["reference_us"]
        cells = [figure(device), ratio(device, op["copy_us"]), figure(wall), figure(umat), ratio(umat, wall)]
        rows.append([f"`{op['op']}`", *cells, figure(reference), figure(mat), ratio(reference, mat)])
    header = ["Op, µs", "Device", "÷ copy", "With wait", "UMat", "Speed-up", "Reference", "Mat", "÷ Mat"]
    print_table(header, rows)


def compare_chain(report: dict[str, Any], frames: list[np.ndarray]) -> None:
    chain = report["chain"]
    functions = [equivalent(op, "yuyv") for stage in chain["stages"] for op in stage.split("+")]

    def run(image: Image) -> Image:
        for function in functions:
            image = function(image)
        return image

    mat, umat = median_us(run, frames), median_us(lambda frame: run(cv2.UMat(frame)).get(), frames)
    times = {
        "OpenCV UMat, with transfers": umat,
        "OpenCV Mat": mat,
        "clscope, frames preloaded": chain["preloaded_us"],
        "clscope, frames copied from ordinary memory": chain["copied_us"],
        "clscope, preloaded, `fuse=off`": chain["unfused_us"],
        "clscope, CPU reference": chain["reference_us"],
        "The pinned upload alone": report["limits"]["upload_pinned_us"],
    }
    rows = [[name, figure(value), ratio(umat, value)] for name, value in times.items()]
    print_table(["The chain", "µs per frame", "Speed-up"], rows)
    print(f"\nRecording costs {chain['recording_percent']:+.1f}%.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", help="the executable, built with --release")
    parser.add_argument("--device", required=True, help="as for clscope")
    parser.add_argument("--size", default="1920x1080")
    parser.add_argument("--photo", type=Path, help="default: the built-in scene")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        yuyv = make_frames(arguments.clscope, arguments.size, arguments.photo, Path(folder))
        dump = Path(folder, "frames.yuyv")
        np.stack(yuyv).tofile(dump)
        command = [arguments.clscope, "bench", "--source", f"raw:{arguments.size}:yuyv:{dump}"]
        done = subprocess.run(
            [*command, "--device", arguments.device, "--json", "-"], stdout=subprocess.PIPE, check=False
        )
    if done.returncode != 0:
        sys.exit(done.returncode)
    report = json.loads(done.stdout)

    ours, theirs = report["device"], cv2.ocl.Device.getDefault().name().strip()
    if not cv2.ocl.useOpenCL() or ours != theirs:
        sys.exit(
            f"clscope used {ours}, but OpenCV would use {theirs or 'no device'}: set OPENCV_OPENCL_DEVICE"
        )
    print(f"{ours}, {arguments.size}. OpenCV {cv2.__version__} with {cv2.getNumThreads()} threads.")
    rgb = [equivalent("yuv", "yuyv")(frame) for frame in yuyv[:1]]
    compare_ops(report, {"yuyv": yuyv, "rgb": rgb, "gray": [equivalent("gray", "rgb")(rgb[0])]})
    compare_chain(report, yuyv)


if __name__ == "__main__":
    main()
