"""Twelve frames through pyopencl, whose wheel brings its own loader. The tests find its lines by their comments."""

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = "kernel void twice(global int *data) { data[get_global_id(0)] *= 2; }"
twice = cl.Program(context, source).build().twice
data = np.ones(4096, np.int32)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, data.nbytes)  # buffer
for _ in range(12):
    cl.enqueue_copy(queue, buffer, data)  # upload
    twice(queue, data.shape, None, buffer)  # launch
    queue.finish()  # finish
    cl.enqueue_copy(queue, data, buffer)
print([platform.name for platform in cl.get_platforms()], context.devices[0].name, data[0])
