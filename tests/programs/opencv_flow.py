"""Dense optical flow, and a mean that has to wait for it. The tests find its lines by their comments."""

import cv2
import numpy as np

scene = cv2.resize(np.random.default_rng(3).integers(0, 256, (30, 44), dtype=np.uint8), (352, 240))
previous = cv2.UMat(np.ascontiguousarray(scene[:, :320]))
for shift in range(1, 9):
    current = cv2.UMat(np.ascontiguousarray(scene[:, shift : shift + 320]))
    flow = cv2.calcOpticalFlowFarneback(previous, current, None, 0.5, 2, 15, 2, 5, 1.1, 0)  # flow
    motion = cv2.mean(flow)  # mean
    previous = current
print("moves left:", motion[0] < 0)
