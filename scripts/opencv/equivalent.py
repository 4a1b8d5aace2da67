"""What each of clscope's ops is in OpenCV. The functions take a NumPy array or a cv2.UMat alike."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

# An array or a UMat going in; one of those or a list of key points coming out.
Image = Any
Function = Callable[[Image], Image]

YUV_CODES = {
    "yuyv": cv2.COLOR_YUV2RGB_YUY2,
    "uyvy": cv2.COLOR_YUV2RGB_UYVY,
    "nv12": cv2.COLOR_YUV2RGB_NV12,
    "i420": cv2.COLOR_YUV2RGB_I420,
}
SHAPES = {"rect": cv2.MORPH_RECT, "ellipse": cv2.MORPH_ELLIPSE, "cross": cv2.MORPH_CROSS}
MORPHOLOGY = {
    "dilate": cv2.MORPH_DILATE,
    "erode": cv2.MORPH_ERODE,
    "open": cv2.MORPH_OPEN,
    "close": cv2.MORPH_CLOSE,
}


def frame_shape(pixel_format: str, width: int, height: int) -> tuple[int, ...]:
    """The shape in which OpenCV wants a frame's bytes."""
    if pixel_format in ("nv12", "i420"):
        return (height * 3 // 2, width)
    return (height, width, *{"gray": (), "rgb": (3,)}.get(pixel_format, (2,)))


def equivalent(op: str, pixel_format: str) -> Function:
    """OpenCV's function for one op, written as in --ops, on input of that format."""
    name, *pairs = op.split(":")
    given = dict(pair.split("=") for pair in pairs)

    def whole(key: str, default: int) -> int:
        return int(given.get(key, default))

    match name:
        case "yuv":
            return lambda image: cv2.cvtColor(image, YUV_CODES[pixel_format])
        case "gray":
            return lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        case "rgb":
            return lambda image: cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        case "threshold":
            value = whole("value", 127)
            return lambda image: cv2.threshold(image, value, 255, cv2.THRESH_BINARY)[1]
        case "equalize":
            return cv2.equalizeHist
        case "resize":
            size = (whole("width", 640), whole("height", 480))
            method = cv2.INTER_NEAREST if given.get("filter") == "nearest" else cv2.INTER_LINEAR
            return lambda image: cv2.resize(image, size, interpolation=method)
        case "gaussian":
            window, sigma = (whole("size", 5),) * 2, float(given.get("sigma", 0))
            return lambda image: cv2.GaussianBlur(image, window, sigma)
        case "box":
            window = (whole("size", 5),) * 2
            return lambda image: cv2.blur(image, window)
        case "median":
            side = whole("size", 3)
            return lambda image: cv2.medianBlur(image, side)
        case "bilateral":
            side = whole("size", 5)
            colour, space = (float(given.get(key, 50)) for key in ("sigma-color", "sigma-space"))
            return lambda image: cv2.bilateralFilter(image, side, colour, space)
        case "dilate" | "erode" | "open" | "close":
            anchor = tuple(map(int, given.get("anchor", "-1x-1").split("x")))
            shape, iterations = SHAPES[given.get("shape", "rect")], whole("iterations", 1)
            element = cv2.getStructuringElement(shape, (whole("size", 3),) * 2, anchor)
            return lambda image: cv2.morphologyEx(
                image, MORPHOLOGY[name], element, anchor=anchor, iterations=iterations
            )
        case "sobel":
            return sobel(whole("dx", 0), whole("dy", 0))
        case "canny":
            low, high = whole("low", 50), whole("high", 150)
            return lambda image: cv2.Canny(image, low, high)
        case "fast":
            suppress = given.get("nms", "true") == "true"
            return cv2.FastFeatureDetector_create(whole("threshold", 10), suppress).detect
        case "edge-weights":
            return lambda image: edge_weights(image, float(given.get("beta", 0.001)))
        case "null":
            return lambda image: image
    raise ValueError(f"{name} has no OpenCV equivalent here: add it to {__file__}")


def sobel(dx: int, dy: int) -> Function:
    if dx or dy:
        return lambda image: cv2.convertScaleAbs(cv2.Sobel(image, cv2.CV_16S, dx, dy))
    return lambda image: cv2.convertScaleAbs(
        cv2.magnitude(cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1))
    )


def edge_weights(rgb: np.ndarray, beta: float) -> np.ndarray:
    """OpenCV has no such function, so this is the definition, in doubles."""
    weights = np.zeros((*rgb.shape[:2], 2))
    for side, axis in enumerate((1, 0)):
        found = np.exp(-beta * (np.diff(rgb.astype(float), axis=axis) ** 2).sum(axis=2))
        weights[: found.shape[0], : found.shape[1], side] = found
    return weights


def as_array(result: Image) -> np.ndarray:
    """A result as --save-output writes it."""
    if isinstance(result, np.ndarray):
        return result
    return np.array([(*point.pt, point.response) for point in result], np.int32).reshape(-1, 3)
