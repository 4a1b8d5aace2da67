"""Finds a video's edges, and builds its kernel again for each frame. Usage: pyopencl_edges.py VIDEO"""

import sys

import cv2
import numpy as np
import pyopencl as cl

SOURCE = """
kernel void edges(global const uchar *bgr, global uchar *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    int right = min(x + 1, width - 1), below = min(y + 1, height - 1);
    int green = bgr[3 * (y * width + x) + 1];
    int across = abs(bgr[3 * (y * width + right) + 1] - green);
    int down = abs(bgr[3 * (below * width + x) + 1] - green);
    out[y * width + x] = min(4 * (across + down), 255);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
video = cv2.VideoCapture(sys.argv[1])
while (frame := video.read()[1]) is not None:
    height, width, _ = frame.shape
    result = np.empty((height, width), np.uint8)
    bgr = cl.Buffer(context, cl.mem_flags.READ_ONLY, frame.nbytes)
    out = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)
    cl.enqueue_copy(queue, bgr, frame)
    program = cl.Program(context, SOURCE).build()
    program.edges(queue, (width, height), None, bgr, out, np.int32(width), np.int32(height))
    cl.enqueue_copy(queue, result, out)
