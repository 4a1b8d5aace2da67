"""Compares each op, on OpenCL devices and as the CPU reference, with OpenCV's result for a plain array.

Prints a line for each op and format, and exits with status 1 if any result is out of tolerance.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from equivalent import YUV_CODES, as_array, equivalent, frame_shape

BOTH = ("gray", "rgb")


@dataclass(frozen=True)
class Case:
    op: str
    formats: tuple[str, ...] = BOTH
    #: The largest difference from OpenCV that any value may have.
    levels: float = 0
    #: The share of values that may differ by more.
    outliers: float = 0


CASES = [
    Case("yuv", tuple(YUV_CODES)),
    Case("yuv:variant=saturate", ("yuyv",), levels=1),
    Case("yuv:variant=clamp", ("nv12",), levels=1),
    Case("gray", ("rgb",), levels=1),
    Case("rgb", ("gray",)),
    Case("threshold:value=100"),
    Case("threshold:value=255", ("gray",)),
    Case("equalize", ("gray",)),
    Case("resize:width=213:height=1001:filter=nearest"),
    Case("resize:width=213:height=1001", levels=1),
    Case("resize:width=256:height=256", ("gray",), levels=1),
    Case("resize:width=1:height=1", ("rgb",), levels=1),
    Case("gaussian:size=5", levels=1),
    Case("gaussian:size=5:sigma=0.7", ("gray",), levels=1),
    Case("gaussian:size=9", ("gray",), levels=1),
    Case("gaussian:size=13", ("rgb",), levels=1),
    Case("gaussian:size=31:sigma=6", ("gray",), levels=2),
    Case("box:size=5", levels=1),
    Case("box:size=18", ("gray",), levels=1),
    Case("median:size=3"),
    Case("median:size=5"),
    Case("bilateral", levels=1),
    Case("bilateral:size=9:sigma-color=12:sigma-space=2", ("gray",), levels=1),
    Case("dilate:shape=ellipse:size=5:anchor=3x3"),
    Case("erode:shape=ellipse:size=5:anchor=3x3:iterations=2"),
    Case("dilate:shape=ellipse:size=12", ("gray",)),
    Case("erode:shape=cross:size=7:anchor=0x5", ("gray",)),
    Case("dilate:size=3:iterations=3"),
    Case("erode:size=10:anchor=9x2", ("gray",)),
    Case("open:size=3"),
    Case("close:shape=ellipse:size=5:anchor=3x3:iterations=2"),
    Case("sobel", levels=1),
    Case("sobel:dx=1", ("rgb",), levels=1),
    Case("sobel:dy=1", ("gray",), levels=1),
    Case("sobel:dx=1:dy=2", ("gray",), levels=1),
    Case("canny:low=50:high=150", outliers=0.001),
    Case("canny:low=600:high=5", ("gray",), outliers=0.001),
    Case("fast:threshold=10", ("gray",)),
    Case("fast:threshold=0", ("gray",)),
    Case("fast:threshold=30:nms=false", ("gray",)),
    Case("edge-weights:beta=0.002", ("rgb",), levels=1e-5),
    Case("null", ("rgb",)),
]


@dataclass(frozen=True)
class Frame:
    name: str
    source: str
    pixels: np.ndarray


def pictures(photos: list[Path]) -> Iterator[tuple[str, np.ndarray]]:
    for path in photos:
        photo = cv2.imread(str(path))
        if photo is None:
            sys.exit(f"cannot read the photograph {path}")
        yield path.name, cv2.cvtColor(photo, cv2.COLOR_BGR2RGB)
    random = np.random.default_rng(6)
    for width, height in ((641, 479), (1, 1), (3, 18)):
        yield f"{width}x{height} noise", random.integers(0, 256, (height, width, 3), np.uint8)


def encode(rgb: np.ndarray, pixel_format: str) -> tuple[np.ndarray, int, int]:
    """The picture in a format, and its width and height. YUV is made even, and uses all 256 levels."""
    if pixel_format in BOTH:
        return (rgb if pixel_format == "rgb" else rgb[..., 1]), rgb.shape[1], rgb.shape[0]
    even = np.pad(rgb, ((0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)), mode="edge")
    y, u, v = cv2.split(cv2.cvtColor(even, cv2.COLOR_RGB2YUV))
    pairs = np.stack([u[:, ::2], v[:, ::2]], axis=2).reshape(y.shape)
    parts = {
        "yuyv": [np.stack([y, pairs], axis=2)],
        "uyvy": [np.stack([pairs, y], axis=2)],
        "nv12": [y, pairs[::2]],
        "i420": [y, u[::2, ::2], v[::2, ::2]],
    }[pixel_format]
    height, width = y.shape
    data = np.concatenate([part.ravel() for part in parts])
    return data.reshape(frame_shape(pixel_format, width, height)), width, height


def write_frames(photos: list[Path], pixel_format: str, folder: Path) -> list[Frame]:
    frames = []
    for index, (name, rgb) in enumerate(pictures(photos)):
        pixels, width, height = encode(rgb, pixel_format)
        path = folder / f"{index}.{pixel_format}"
        pixels.tofile(path)
        frames.append(Frame(name, f"raw:{width}x{height}:{pixel_format}:{path}", pixels.copy()))
    return frames


def run(clscope: str, device: str, op: str, frame: Frame) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "result.npy")
        command = [clscope, "run", "--source", frame.source, "--ops", op, "--device", device]
        command += ["--frames", "1", "--timeout", "600", "--save-output", str(output)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)}\n{done.stderr}")
        return np.load(output)


def difference(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    if found.shape != expected.shape:
        return np.array([np.inf])
    return np.nan_to_num(np.abs(found.astype(float) - expected), nan=np.inf)


def check(clscope: str, devices: list[str], case: Case, pixel_format: str, frames: list[Frame]) -> bool:
    """Devices must also equal the reference: exactly, but for the rounding of floats."""
    worst, faults = 0.0, []
    for frame in frames:
        expected = as_array(equivalent(case.op, pixel_format)(frame.pixels))
        results = {device: run(clscope, device, case.op, frame) for device in ["reference", *devices]}
        for device, result in results.items():
            off = difference(result, expected)
            worst = max(worst, off.max(initial=0))
            if (off > case.levels).sum() > case.outliers * off.size:
                faults.append(f"{device} differs from OpenCV by {off.max():g} on {frame.name}")
            if difference(result, results["reference"]).max(initial=0) > 1e-5:
                faults.append(f"{device} differs from the reference on {frame.name}")
    verdict = "FAIL" if faults else "ok"
    line = f"{verdict:4}  {case.op:56}{pixel_format:6}largest difference {worst:.2g}"
    print("\n      ".join([line, *faults]) + "\n", end="", flush=True)
    return not faults


def bundled_photos() -> list[Path]:
    import skimage  # Needed only when no photograph is given.

    return [Path(skimage.__file__).parent / "data" / name for name in ("astronaut.png", "chelsea.png")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", help="the executable")
    parser.add_argument("--device", action="append", required=True, help="as for clscope; may be repeated")
    parser.add_argument("--photo", action="append", type=Path, help="default: two from scikit-image")
    arguments = parser.parse_args()

    listed = json.loads(subprocess.check_output([arguments.clscope, "ops", "--json"]))
    # `kernel` runs the user's own code, so it has no right answer.
    untested = {op["name"] for op in listed} - {case.op.split(":")[0] for case in CASES} - {"kernel"}
    if untested:
        sys.exit(f"no case for {', '.join(sorted(untested))}: add one to {__file__}")

    photos = arguments.photo or bundled_photos()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        frames = {name: write_frames(photos, name, Path(folder)) for name in (*BOTH, *YUV_CODES)}
        checks = [
            pool.submit(check, arguments.clscope, arguments.device, case, name, frames[name])
            for case in CASES
            for name in case.formats
        ]
        passed = sum(done.result() for done in checks)
    print(f"{passed} of {len(checks)} agree with OpenCV {cv2.__version__}")
    return 0 if passed == len(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
