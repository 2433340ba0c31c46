"""Times the Python package beside the same calls from Rust, and beside pyclblast if it is there.

    python speed.py [--model MODEL.onnx]

The contestants take turns in one process, on the default device. Each figure is the least of many
rounds. It takes about 20 seconds, and needs a release build.
"""

import argparse
import importlib.util
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import anycl
from anycl import _host, _native

# Takes a number of calls, and gives the seconds that they took.
Timer = Callable[[int], float]

SECONDS_EACH = 1.5
LEAST_ROUNDS = 3
# So few small calls never fill a driver's queue, so only the host's time counts.
SMALL_CALLS = 20


def timer(call: Callable[[], Any]) -> Timer:
    def run(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        return time.perf_counter() - start

    return run


def race(count: int, *timers: Timer) -> list[float]:
    """The least time of a call for each contestant, in microseconds."""
    device = anycl.get_device()
    for warm_up in timers:
        warm_up(2)
    best, rounds, end = [np.inf] * len(timers), 0, time.perf_counter() + SECONDS_EACH
    while rounds < LEAST_ROUNDS or time.perf_counter() < end:
        for at, each in enumerate(timers):
            device.synchronize()
            best[at] = min(best[at], each(count) / count * 1e6)
        rounds += 1
    return best


def random(*shape: int) -> _host.Host:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def small_calls(device: anycl.Device) -> None:
    a, c = anycl.asarray(random(16, 16)), anycl.asarray(random(16, 16))
    calls: dict[str, tuple[str, Callable[[], Any]]] = {
        "a @ a": ("matmul", lambda: a @ a),
        "blas.gemm": ("gemm", lambda: anycl.blas.gemm(1.0, a, a, 0.0, c)),
        "a + a": ("Add", lambda: a + a),
    }
    print("Queuing a call on 16x16 device arrays, in us:")
    for label, (name, call) in calls.items():
        rust = partial(_native.time_call, device._engine, name, a._tensor)
        ours, theirs = race(SMALL_CALLS, timer(call), rust)
        print(f"  {label:12} Python {ours:8.1f}  Rust {theirs:8.1f}  added {ours - theirs:5.1f}")
    if device.index is not None and importlib.util.find_spec("pyclblast"):
        import pyclblast

        queue, x, y = device.to_pyopencl(), a.to_pyopencl(), c.to_pyopencl()
        peer = partial(pyclblast.gemm, queue, 16, 16, 16, x, x, y, a_ld=16, b_ld=16, c_ld=16)
        ours, theirs = race(SMALL_CALLS, timer(calls["blas.gemm"][1]), timer(peer))
        print(f"  {'blas.gemm':12} Python {ours:8.1f}  pyclblast {theirs:8.1f}")
    else:
        print("  The comparison with pyclblast needs that package, and an OpenCL device.")


def compare(label: str, call: Callable[[], Any], rust: Timer) -> None:
    ours, theirs = race(1, timer(call), rust)
    print(f"  {label:12} Python {ours:8.0f}  Rust {theirs:8.0f}  speed {theirs / ours:5.2f}")


def host_calls(device: anycl.Device, model: str | None) -> None:
    print("A whole call with NumPy arrays in and out, in us:")
    for side in (256, 1024, 4096) if device.kind == "gpu" else (256, 1024):
        a = random(side, side)
        rust = partial(_native.time_host_matmul, device._engine, _host.pack(a), _host.pack(a))
        compare(f"matmul {side}", partial(anycl.matmul, a, a), rust)
    if model:
        session, feed = anycl.InferenceSession(model), {}
        for port in session.get_inputs():
            shape = [size if isinstance(size, int) else 1 for size in port.shape]
            feed[port.name] = np.abs(random(*shape)).astype(session._type(port.name))
        inputs = [(name, _host.pack(values)) for name, values in feed.items()]
        rust = partial(_native.time_run, session._load()[0], inputs)
        compare("run", partial(session.run, None, feed), rust)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="also time this model, with 1 for each free size")
    model = parser.parse_args().model
    device = anycl.get_device()
    print(device)
    small_calls(device)
    host_calls(device, model)


if __name__ == "__main__":
    main()
