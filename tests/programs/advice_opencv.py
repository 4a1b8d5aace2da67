"""Faults in OpenCV programs, and the same with clscope's advice followed. Usage: advice_opencv.py CASE [followed]"""

import sys
import threading
import zlib

import cv2
import numpy as np

FOLLOWED = sys.argv[2:] == ["followed"]
PICTURES = np.random.default_rng(7).integers(0, 256, (12, 480, 640), dtype=np.uint8)
SQUARE = np.ones((3, 3), np.uint8)


def fetched(picture):
    return picture.get() if isinstance(picture, cv2.UMat) else picture


def plain():
    for picture in PICTURES:
        yield cv2.dilate(cv2.UMat(picture), SQUARE).get()


def leak():
    history = []
    for picture in PICTURES:
        grown = cv2.dilate(cv2.UMat(picture), SQUARE)
        history.append(grown.get() if FOLLOWED else grown)
        yield fetched(history[-1])
    # Outlives the run, as a global or a member would.
    leak.history = history


def changing_parameter():
    for number, picture in enumerate(PICTURES[:5]):
        line = np.ones((1, 3 + 2 * number), np.uint8)
        yield fetched(cv2.dilate(picture if FOLLOWED else cv2.UMat(picture), line))
        cv2.flip(cv2.UMat(picture), 1).get()


def fresh_results():
    source = cv2.UMat(PICTURES[0])
    kept = cv2.UMat(PICTURES[0]) if FOLLOWED else None
    for number in range(12):
        yield cv2.threshold(source, 10 * number, 255, cv2.THRESH_BINARY, dst=kept)[1].get()


def round_trip():
    for picture in PICTURES:
        grown = cv2.dilate(cv2.UMat(picture), SQUARE)
        yield cv2.flip(grown if FOLLOWED else cv2.UMat(grown.get()), 1).get()


def constant_operand():
    background = cv2.UMat(PICTURES[0]) if FOLLOWED else PICTURES[0]
    for picture in PICTURES[1:]:
        yield cv2.absdiff(cv2.UMat(picture), background).get()


def patches():
    for picture in PICTURES:
        cv2.flip(cv2.UMat(picture), 1).get()
        parts = [picture[:120]] if FOLLOWED else np.split(picture[:120], 60)
        yield np.vstack([cv2.flip(cv2.UMat(part), 1).get() for part in parts])


def finishes():
    for picture in PICTURES:
        result = cv2.UMat(picture)
        for _ in range(6):
            result = cv2.flip(result, 1)
            if not FOLLOWED:
                cv2.ocl.finish()
        yield result.get()


def fallback():
    for picture in PICTURES:
        result = cv2.flip(cv2.UMat(picture), 1)
        result = result.get() if FOLLOWED else result
        for x in range(0, 600, 60):
            cv2.rectangle(result, (x, 20), (x + 40, 60), 255)
        yield fetched(result)


def failed_call():
    for picture in PICTURES[:3]:
        yield fetched(cv2.dilate(picture if FOLLOWED else cv2.UMat(picture), SQUARE))


def threads():
    workers = [threading.Thread(target=lambda: list(plain())) for _ in range(3)]
    yield from plain()
    for worker in workers:
        worker.start()
        worker.join()


if __name__ == "__main__":
    checksum = 0
    for result in globals()[sys.argv[1]]():
        checksum = zlib.crc32(np.ascontiguousarray(result), checksum)
    print("checksum", checksum)
