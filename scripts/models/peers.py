"""Other runtimes, each of which runs in a process of its own that may crash or hang."""

import contextlib
import functools
import importlib
import multiprocessing
import os
import signal
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from cases import TOLERANCE, Case, error, session

# It runs the model once, waits, and returns the outputs.
Run = Callable[[], Sequence[Any]]
Report = dict[str, Any]


@dataclass(frozen=True)
class Task:
    case: Case
    element: str
    batch: int
    tiny: bool
    torch_device: str

    def __str__(self) -> str:
        return f"{self.case.model.stem}, {self.element}, batch {self.batch}"


def median_seconds(run: Run, duration: float) -> tuple[float, Sequence[Any]]:
    """Times warm runs as `anycl bench model` does, and returns the last outputs too."""
    run()
    times: list[float] = []
    end = time.perf_counter() + duration
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        outputs = run()
        times.append(time.perf_counter() - start)
    return statistics.median(times), outputs


def verified(task: Task, outputs: Sequence[Any]) -> float:
    arrays = [np.asarray(y.cpu() if hasattr(y, "cpu") else y) for y in outputs]
    return within_tolerance(task, error(arrays, task.case.outputs()))


def within_tolerance(task: Task, difference: float) -> float:
    if difference > TOLERANCE[task.element]:
        raise ValueError(f"the result is wrong, with an error of {difference:.1e}")
    return difference


def fixed_model(case: Case) -> Path:
    """Returns the model with fixed sizes and folded constants, which suits the OpenCL peers best."""
    file = case.model.with_name(f"{case.name}.fixed.onnx")
    if not file.exists():
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(file.with_suffix(f".{os.getpid()}.onnx"))
        shape = next(iter(case.inputs().values())).shape
        for name, size in zip(("batch", "sequence"), shape):
            options.add_free_dimension_override_by_name(name, size)
        onnxruntime.InferenceSession(case.model, options, providers=["CPUExecutionProvider"])
        # ONNX Runtime lists every domain that it knows, and tinygrad refuses some of them.
        model = onnx.load(options.optimized_model_filepath)
        standard = next(opset for opset in model.opset_import if not opset.domain).version
        del model.opset_import[:]
        model.opset_import.add(version=standard)
        onnx.save(model, options.optimized_model_filepath)
        os.replace(options.optimized_model_filepath, file)
    return file


def start_onnxruntime(task: Task) -> tuple[Run, str]:
    runner = session(task.case.model)
    return functools.partial(runner.run, None, task.case.inputs()), "CPU"


def start_tinygrad(task: Task) -> tuple[Run, str]:
    from tinygrad import Device, Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner, inputs = OnnxRunner(fixed_model(task.case)), task.case.inputs()
    # Its shortcut for a Gather with constant indices fails if they have more than one axis.
    runner.const_names -= {k for k, v in runner.graph_values.items() if getattr(v, "ndim", 0) > 1}
    compiled = TinyJit(lambda **x: [y.realize() for y in runner(x).values()], prune=True)

    def run() -> Sequence[Any]:
        tensors = {name: Tensor(x).realize() for name, x in inputs.items()}
        return [y.numpy() for y in compiled(**tensors)]

    return run, Device["CL"].device_name


def start_opencv(task: Task) -> tuple[Run, str]:
    import cv2

    if not cv2.ocl.useOpenCL() or not cv2.__version__.startswith("4."):
        raise RuntimeError(f"OpenCV {cv2.__version__} finds no OpenCL device, or is not version 4")
    net, inputs = cv2.dnn.readNetFromONNX(str(fixed_model(task.case))), task.case.inputs()
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
    names = net.getUnconnectedOutLayersNames()

    def run() -> Sequence[Any]:
        for name, x in inputs.items():
            net.setInput(x, name)
        return list(net.forward(names))

    return run, cv2.ocl.Device.getDefault().name()


@functools.lru_cache(maxsize=1)
def torch_network(name: str, tiny: bool, device: str) -> Any:
    import torch_peer

    return torch_peer.Peer(name, tiny, device)


def start_torch(task: Task) -> tuple[Run, str]:
    """Returns the fastest variant that gives the right result."""
    import torch_peer

    peer = torch_network(task.case.model.stem, task.tiny, task.torch_device)
    found = []
    for name, module, channels_last in torch_peer.variants(peer.network.module, task.element):
        try:
            run = peer.prepare(module, channels_last, task.element, task.case.inputs())
            seconds, outputs = median_seconds(run, 0.03)
            verified(task, outputs)
            found.append((seconds, name, run))
        except (RuntimeError, ValueError) as failure:
            print(f"    torch, {name}: {failure}", file=sys.stderr, flush=True)
    if not found:
        raise RuntimeError("no variant works")
    _, name, run = min(found)
    return run, name


# How each peer starts, and the modules whose loading is no part of its first result.
PEERS = {
    "onnxruntime": (start_onnxruntime, "onnxruntime"),
    "tinygrad": (start_tinygrad, "tinygrad.nn.onnx"),
    "opencv": (start_opencv, "cv2"),
    "torch": (start_torch, "torch_peer"),
}
THROUGH_OPENCL = ("tinygrad", "opencv")


def serve(peer: str, variables: Mapping[str, str], pipe: Connection) -> None:
    """Answers a Task by setting it up, and a number by timing that task for so many seconds."""
    os.setsid()
    os.environ.update(variables)
    start, library = PEERS[peer]
    try:
        while True:
            request = pipe.recv()
            if isinstance(request, Task):
                task = request
                importlib.import_module(library)
                if peer in THROUGH_OPENCL:
                    fixed_model(task.case)
                begin = time.perf_counter()
                run, how = start(task)
                outputs = run()
                report = {"first_seconds": time.perf_counter() - begin, "how": how}
            else:
                seconds, outputs = median_seconds(run, request)
                report = {"seconds": seconds}
            pipe.send(report | {"error": verified(task, outputs)})
    except EOFError:
        pass
    except Exception as failure:  # noqa: BLE001
        traceback.print_exc(limit=-3)
        pipe.send({"failure": f"{type(failure).__name__}: {failure}"})


class Worker:
    """A peer's process. It starts with the first request, and again after a failure."""

    def __init__(self, peer: str, variables: Mapping[str, str], limit: float) -> None:
        self.peer, self.variables, self.limit = peer, variables, limit
        self.process: multiprocessing.process.BaseProcess | None = None

    def ask(self, request: Task | float) -> Report:
        if self.process is None:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=serve, args=(self.peer, self.variables, theirs))
            self.process.start()
            theirs.close()
        try:
            self.pipe.send(request)
            answered = self.pipe.poll(self.limit)
            report = self.pipe.recv() if answered else {"failure": f"over {self.limit:g} s"}
        except (EOFError, OSError):
            report = {"failure": "its process crashed"}
        if "failure" in report:
            self.stop()
            raise RuntimeError(report["failure"])
        return dict(report)

    def stop(self) -> None:
        if self.process is not None and self.process.pid is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
            self.process.join()
        self.process = None
