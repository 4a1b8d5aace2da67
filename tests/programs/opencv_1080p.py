"""Uploads, converts and reads back a 1080p picture without end. Each frame's end is logged. Usage: opencv_1080p.py LOG"""

import sys
import time

import cv2
import numpy as np

noise = np.random.default_rng(1).integers(0, 256, (54, 96, 3), dtype=np.uint8)
picture = cv2.resize(noise, (1920, 1080))
with open(sys.argv[1], "w", buffering=1) as log:
    while True:
        cv2.cvtColor(cv2.UMat(picture), cv2.COLOR_BGR2GRAY).get()
        print(time.monotonic(), file=log)
