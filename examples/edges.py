"""Finds the edges in 60 frames, slowly. docs/guide.md finds out why, and mends it. It needs pyopencl."""

import zlib

import numpy as np
import pyopencl as cl

WIDTH, HEIGHT = 1280, 720
SOURCE = """
kernel void edges(global const uchar *src, global uchar *dst, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    int here = src[y * width + x];
    int across = src[y * width + min(x + 1, width - 1)] - here;
    int down = src[min(y + 1, height - 1) * width + x] - here;
    dst[y * width + x] = min(4 * (int)(abs(across) + abs(down)), 255);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
src = cl.Buffer(context, cl.mem_flags.READ_ONLY, WIDTH * HEIGHT)
dst = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, WIDTH * HEIGHT)
rows, columns = np.indices((HEIGHT + 60, WIDTH))
scene = (np.hypot(rows - 390, columns - 640) // 40 % 2 * 200).astype(np.uint8)
result = np.empty((HEIGHT, WIDTH), np.uint8)

for n in range(60):
    cl.enqueue_copy(queue, src, scene[n : n + HEIGHT])
    kernel = cl.Program(context, SOURCE).build().edges
    kernel(queue, (WIDTH, HEIGHT), (1, 1), src, dst, np.int32(WIDTH), np.int32(HEIGHT))
    cl.enqueue_copy(queue, result, dst)

print("checksum", zlib.crc32(result.tobytes()))
