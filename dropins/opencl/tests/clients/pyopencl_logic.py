"""PyOpenCL's logical operations on floats, checked against NumPy's. It prints its platform."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
print(queue.device.platform.version)

for dtype in (np.float32, np.float64):
    values = np.array([0.0, -0.0, 0.25, -3.0, np.inf, np.nan], dtype)
    x, y = np.repeat(values, values.size), np.tile(values, values.size)
    on_x, on_y = cl_array.to_device(queue, x), cl_array.to_device(queue, y)
    np.testing.assert_equal(cl_array.logical_and(on_x, on_y).get(), np.logical_and(x, y))
    np.testing.assert_equal(cl_array.logical_or(on_x, on_y).get(), np.logical_or(x, y))
    np.testing.assert_equal(cl_array.logical_not(on_x).get(), np.logical_not(x))
