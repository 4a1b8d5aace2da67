"""OpenCV UMat programs as people write them. Usage: opencv_cases.py CASE [FRAMES]

OpenCV only picks a CPU device when OPENCV_OPENCL_DEVICE=:CPU: is set.
"""

import sys

import cv2
import numpy as np

ELLIPSE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5), (3, 3))


def picture(channels):
    rng = np.random.default_rng(7)
    blocks = rng.integers(0, 256, (120, 160, channels), dtype=np.uint8)
    return cv2.resize(blocks, (640, 480), interpolation=cv2.INTER_CUBIC)


def dilate(frames):
    """One program, but a new kernel object for every call."""
    image = cv2.UMat(picture(3))
    for _ in range(frames):
        image = cv2.morphologyEx(image, cv2.MORPH_DILATE, ELLIPSE)
    return image.get()


def blur_sweep(frames):
    """The blur's weights are build options, so every new sigma compiles again."""
    source = picture(1)
    for frame in range(frames):
        result = cv2.GaussianBlur(cv2.UMat(source), (9, 9), 1.0 + 0.37 * frame).get()
    return result


def round_trip(frames):
    """The image goes back to the host and up again between operations."""
    source = picture(3)
    for _ in range(frames):
        gray = cv2.cvtColor(cv2.UMat(source), cv2.COLOR_BGR2GRAY).get()
        grown = cv2.dilate(cv2.UMat(gray), ELLIPSE).get()
        result = cv2.threshold(cv2.UMat(grown), 100, 255, cv2.THRESH_BINARY)[1].get()
    return result


def fast(frames):
    """Corner detection reads its counters and key points back inside the call."""
    source = picture(1)
    detector = cv2.FastFeatureDetector_create(20, True)
    for _ in range(frames):
        corners = detector.detect(cv2.UMat(source))
    return np.array([len(corners)])


if __name__ == "__main__":
    case = {f.__name__: f for f in (dilate, blur_sweep, round_trip, fast)}[sys.argv[1]]
    print("checksum", int(case(int(sys.argv[2]) if len(sys.argv) > 2 else 10).sum()))
