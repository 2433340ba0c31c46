"""Shares arrays with PyOpenCL, which is imported only by those who use it."""

import sys
from typing import Any

from . import _host
from ._device import UNKNOWN_WORK, Device
from ._native import Tensor


def is_array(values: object) -> bool:
    """Whether this is a `pyopencl.array.Array`."""
    module = sys.modules.get("pyopencl.array")
    return module is not None and isinstance(values, module.Array)


def share(array: Any, device: Device | None) -> tuple[Tensor, Device]:
    """A tensor over the array's memory, on its own queue unless a device is given."""
    import pyopencl

    if device is None:
        if array.queue is None:
            raise ValueError("the PyOpenCL array has no queue: give it one, or name a device")
        device = Device.from_pyopencl(array.queue)
    queue, name, size = device.to_pyopencl(), _host.name_of(array.dtype), array.dtype.itemsize
    if array.size == 0:
        return device._engine.zeros(name, array.shape), device
    if not isinstance(array.base_data, pyopencl.MemoryObjectHolder):
        raise TypeError("the PyOpenCL array is in shared virtual memory, not in a buffer")
    if not array.dtype.isnative or any(step % size for step in (array.offset, *array.strides)):
        raise ValueError("the PyOpenCL array has another byte order, or elements out of alignment")
    whole = device._engine.share(array.base_data.int_ptr, name)
    events = list(array.events)
    if array.queue is not None and array.queue != queue:
        events.append(pyopencl.enqueue_marker(array.queue))
    for event in events:
        # An event that is still in another queue on the host might never complete.
        if (theirs := event.command_queue) is not None:
            theirs.flush()
    if events:
        pyopencl.enqueue_barrier(queue, wait_for=events)
    device._pending += UNKNOWN_WORK
    strides = [stride // size for stride in array.strides]
    return whole.view(name, array.offset // size, array.shape, strides), device


def export(tensor: Tensor, device: Device, buffer: Any) -> Any:
    """A PyOpenCL array over the tensor's memory. `buffer` is PyOpenCL's object for it, if any."""
    queue, dtype = device.to_pyopencl(), _host.dtype_of(tensor.element)
    import pyopencl.array

    if tensor.size == 0 or tensor.handle is None:
        return pyopencl.array.empty(queue, tensor.shape, dtype)
    # An axis of one position has the stride 0 here, which PyOpenCL would take for a gap.
    strides, dense = tensor.strides, 1
    for axis, size in reversed(list(enumerate(tensor.shape))):
        strides[axis] = dense if size == 1 else strides[axis]
        dense *= size
    done = pyopencl.enqueue_marker(queue)
    queue.flush()
    return pyopencl.array.Array(
        queue,
        tensor.shape,
        dtype,
        data=pyopencl.Buffer.from_int_ptr(tensor.handle) if buffer is None else buffer,
        offset=tensor.offset * dtype.itemsize,
        strides=tuple(stride * dtype.itemsize for stride in strides),
        events=[done],
    )
