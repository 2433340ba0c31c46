"""Users' kernels, and sharing with PyOpenCL."""

import gc

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools
import pytest
from conftest import same, whole

import anycl

pytestmark = pytest.mark.usefixtures("opencl")

SOURCE = """
__kernel void shift(__global float *x, float2 by, int n, __local float *spare) {
    spare[get_local_id(0)] = by.x * n + by.y;
    x[get_global_id(0)] += spare[get_local_id(0)] + EXTRA;
}"""


@pytest.fixture(scope="module")
def queue() -> cl.CommandQueue:
    """A queue in a context that anycl did not make."""
    return cl.CommandQueue(cl.Context([anycl.get_device("cpu").to_pyopencl().device]))


def test_a_kernel_runs() -> None:
    shift = anycl.Program(SOURCE, "-D EXTRA=100").kernel("shift")
    x, spare = anycl.zeros((2, 256), "f"), anycl.LocalMemory(8, "f")
    shift(256, 8, x[1], (2, 0.5), 3, spare)
    shift((512,), (8,), x, np.ones(2, "f"), np.int32(0), spare)
    same(x, np.repeat(np.array([[101], [207.5]], "f"), 256, axis=1))
    shift(512, 8, x.to_pyopencl(), (0, -99), 0, spare)
    same(x[:, 0], np.array([102, 208.5], "f"))
    for error, words, arguments in [
        (ValueError, "takes 4 arguments", (x,)),
        (ValueError, "no gaps", (x.T, (1, 1), 1, spare)),
        (ValueError, "starts at a multiple", (x[0, 1:], (1, 1), 1, spare)),
        (ValueError, "a buffer of f32", (anycl.zeros(8), (1, 1), 1, spare)),
        (ValueError, "another engine", (anycl.zeros(8, "f", "native"), (1, 1), 1, spare)),
        (TypeError, "int32, not 1.5", (x, (1, 1), 1.5, spare)),
        (OverflowError, "int32", (x, (1, 1), 2**31, spare)),
    ]:
        with pytest.raises(error, match=words):
            shift(8, 8, *arguments)
    with pytest.raises(anycl.Error, match="EXTRA"):
        anycl.Program(SOURCE)


def test_memory_is_shared_both_ways(queue: cl.CommandQueue) -> None:
    host = whole(6, 5)
    theirs = cl_array.to_device(queue, host)
    ours = anycl.asarray(theirs[1:, 2:].T)
    assert ours.device is anycl.Device.from_pyopencl(queue)
    same(ours @ theirs[1:], host[1:, 2:].T @ host[1:])
    ours[0] = host[1:, 2] = 9
    same(theirs.get(), host)
    back = anycl.asarray(theirs)[2:3].to_pyopencl()
    assert back.queue == queue
    back.set(np.ones((1, 5), "f"))
    same(ours[:, 1], np.ones(3, "f"))
    same(anycl.asarray(host).to_pyopencl().get(), host)
    same(anycl.asarray(cl_array.empty(queue, (0, 2), "f")), np.zeros((0, 2), "f"))


def test_events_of_another_queue_are_awaited(queue: cl.CommandQueue) -> None:
    theirs, gate = cl_array.zeros(queue, 4, "f"), cl.UserEvent(queue.context)
    source, other = cl_array.to_device(queue, np.ones(4, "f")), cl.CommandQueue(queue.context)
    anycl.asarray(source).copy()[::-1].copy().numpy()
    theirs.add_event(cl.enqueue_copy(other, theirs.data, source.data, wait_for=[gate]))
    result = anycl.asarray(theirs)[::-1].copy()
    marker = cl.enqueue_marker(queue)
    queue.flush()
    is_held = marker.command_execution_status != cl.command_execution_status.COMPLETE
    gate.set_status(cl.command_execution_status.COMPLETE)
    same(result, np.ones(4, "f"))
    assert is_held


def test_pooled_memory_is_kept(queue: cl.CommandQueue) -> None:
    pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(queue))
    view = anycl.asarray(cl_array.to_device(queue, whole(8), allocator=pool))[2:]
    gc.collect()
    cl_array.to_device(queue, np.zeros(8, "f"), allocator=pool)
    same(view, whole(8)[2:])


def test_devices_do_not_mix(queue: cl.CommandQueue) -> None:
    here, there = anycl.asarray(whole(2, 2)), anycl.asarray(whole(2, 2), device="native")

    def axpy(x: anycl.Array, y: anycl.Array) -> None:
        anycl.blas.axpy(1, x[0, ::-1], y[0])

    for call in (np.add, np.matmul, np.arctan2, axpy):
        with pytest.raises(ValueError, match="different devices"):
            call(here, there)
    same(here + anycl.asarray(there, device=here.device), 2 * whole(2, 2))
    with pytest.raises(ValueError, match="context"):
        anycl.asarray(cl_array.zeros(queue, 4, "f"), device=here.device)
