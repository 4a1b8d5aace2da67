"""Two of Reikna's computations on each of 6 arrays. Reikna is written on pyopencl."""

import numpy as np
from reikna.algorithms import Reduce, Transpose, predicate_sum
from reikna.cluda import ocl_api

api = ocl_api()
platform = next(it for it in api.get_platforms() if "Portable" in it.name)
thread = api.Thread(platform.get_devices()[0])
data = np.ones((32, 32), np.float32)
transpose = Transpose(data).compile(thread)
total = Reduce(data, predicate_sum(np.float32)).compile(thread)
turned, result = thread.empty_like(data), thread.array((), np.float32)
for frame in range(6):
    source = thread.to_device(data * frame)  # upload
    transpose(turned, source)  # transpose
    total(result, turned)  # sum
    print(result.get())  # fetch
