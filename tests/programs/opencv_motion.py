"""Motion detection whose frames all differ: every blob found adds calls. Usage: opencv_motion.py VIDEO

It has two faults of the kind that a trace should place: the contours stay UMats, so measuring
each one maps device memory, and some of the crop resizes silently run on the CPU.
"""

import sys

import cv2

video = cv2.VideoCapture(sys.argv[1])
background = cv2.createBackgroundSubtractorMOG2(200, 25, True)
small_disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
large_disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
blobs = 0
for _ in range(30):
    frame = cv2.resize(cv2.UMat(video.read()[1]), (384, 288))
    mask = background.apply(cv2.GaussianBlur(frame, (5, 5), 0))
    mask = cv2.threshold(mask, 200, 255, cv2.THRESH_BINARY)[1]
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, small_disc)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, large_disc)
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(contour) < 40:
            continue
        x, y, w, h = cv2.boundingRect(contour)
        cv2.resize(cv2.UMat(frame, (y, y + h), (x, x + w)), (32, 64)).get()
        cv2.rectangle(frame, (x, y), (x + w, y + h), (0, 255, 0), 1)
        blobs += 1
    frame.get()
print("blobs", blobs)
