"""Faults in pyopencl programs, and the same with clscope's advice followed. Usage: advice_pyopencl.py CASE [followed]"""

import sys
import time
import warnings
import zlib

import numpy as np
import pyopencl as cl
from pyopencl import array, tools

FOLLOWED = sys.argv[2:] == ["followed"]
PICTURES = np.random.default_rng(7).integers(0, 256, (12, 240, 320), dtype=np.uint8)
SOURCE = """kernel void stir(global uchar *a, int rounds) {
    uint v = a[get_global_id(0)];
    for (int r = 0; r < rounds; r++) v = (v * 1103515245u + r) ^ (v >> 7);
    a[get_global_id(0)] = v;
}"""

warnings.simplefilter("ignore")
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build()
stir = program.stir
work = array.empty(queue, PICTURES[0].shape, np.uint8)
history = []


def run(kernel=stir, on=work, rounds=1):
    return kernel(queue, (on.size,), None, on.data, np.int32(rounds))


def leak(picture):
    result = array.to_device(queue, picture)
    run(on=result)
    if not FOLLOWED:
        history.append(result)
    return result.get()


def rebuild(picture):
    work.set(picture)
    run(stir if FOLLOWED else cl.Program(context, SOURCE).build().stir)
    return work.get()


def kernel_objects(picture):
    work.set(picture)
    run(stir if FOLLOWED else program.stir)
    return work.get()


pool = tools.MemoryPool(tools.ImmediateAllocator(queue))


def fresh_arrays(picture):
    result = array.to_device(queue, picture, allocator=pool if FOLLOWED else None)
    run(on=result)
    return result.get()


def round_trip(picture):
    work.set(picture)
    run()
    if not FOLLOWED:
        work.set(work.get())
    run()
    return work.get()


def rows(picture):
    if FOLLOWED:
        cl.enqueue_copy(queue, work.data, picture)
    else:
        for y, row in enumerate(picture):
            cl.enqueue_copy(queue, work.data, row, dst_offset=y * row.size)
    run()
    return work.get()


def polling(picture):
    work.set(picture)
    event = run(rounds=40)
    queue.flush()
    if FOLLOWED:
        event.wait()
    while event.command_execution_status != cl.command_execution_status.COMPLETE:
        time.sleep(0.2)
    return work.get()


checksum = 0
for picture in PICTURES:
    checksum = zlib.crc32(globals()[sys.argv[1]](picture), checksum)
print("checksum", checksum)
