"""A frame loop that times its own host lines, and prints as JSON what each took of a mean frame, in ms.

host_split.py FRAMES [thread|child|busy]: runs it in a thread, in a child, or with only work that needs a core.
The tests find its lines by their comments.
"""

import collections
import fractions
import json
import multiprocessing
import sys
import threading
import time

import numpy as np
import pyopencl as cl

SKIPPED = 2
frames, how = int(sys.argv[1]), "".join(sys.argv[2:])
took: dict[int, float] = collections.defaultdict(float)


def lap(since: float) -> float:
    """Charges the time since then to the line before the caller's."""
    now = time.perf_counter()
    took[sys._getframe(1).f_lineno - 1] += now - since
    return now


def loop() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    twice = cl.Program(context, "kernel void twice(global int *n) { n[get_global_id(0)] *= 2; }").build().twice
    data, values = np.ones(4096, np.int32), np.linspace(1, 2, 400_000)
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, data.nbytes)
    for frame in range(frames):
        if frame == SKIPPED:
            start = time.perf_counter()
            took.clear()
        cl.enqueue_copy(queue, buffer, data)
        twice(queue, data.shape, None, buffer)
        cl.enqueue_copy(queue, data, buffer)
        since = time.perf_counter()
        sum(n * n % 7 for n in range(60_000))  # long
        since = lap(since)
        time.sleep(0 if how == "busy" else 0.003)  # nap
        since = lap(since)
        np.power(values, 1.0001, out=values)  # native
        since = lap(since)
        sum(map(fractions.Fraction, ["3.14159"] * 800))  # library
        lap(since)
    times = {"frame": time.perf_counter() - start, **took}
    print(json.dumps({name: seconds * 1000 / (frames - SKIPPED) for name, seconds in times.items()}))


if how in ("thread", "child"):
    worker = threading.Thread(target=loop) if how == "thread" else multiprocessing.get_context("fork").Process(target=loop)
    worker.start()
    worker.join()
else:
    loop()
