"""Models, behind the interface of ONNX Runtime."""

from __future__ import annotations

import enum
import os
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _host, _native, _process, _pyopencl
from ._array import Array, asarray
from ._device import UNKNOWN_WORK, Device, DeviceLike, get_device

if TYPE_CHECKING:
    from ._native import _Port, _Source

File: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview

# A run that is expected to be over sooner than this is not worth making interruptible.
_QUICK_SECONDS = 0.25
_ONNX_TYPES = {"float32": "float", "float64": "double", None: "undefined"}


class GraphOptimizationLevel(enum.IntEnum):
    """ONNX Runtime's levels. anycl optimises every model in the same way."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """ONNX Runtime's modes. anycl runs every model in the same way."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class _Options:
    # This tells type checkers that any attribute may be set.
    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)


class SessionOptions(_Options):
    """Takes ONNX Runtime's settings as attributes. None of them has any effect."""

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""


class RunOptions(_Options):
    """Takes ONNX Runtime's settings for a run as attributes. None of them has any effect."""


def set_default_logger_severity(severity: int) -> None:
    """Has no effect. anycl logs to the logger "anycl" of Python's `logging`."""


def get_available_providers() -> list[str]:
    """anycl's only provider. A session's `device` chooses where it runs."""
    return ["AnyclExecutionProvider"]


@dataclass(frozen=True)
class NodeArg:
    """An input or an output of a model.

    Attributes:
        name: Its name.
        type: Its type as ONNX writes it, such as "tensor(float)".
        shape: For each axis a size, a name or None. It is empty if the file gives no shape.
    """

    name: str
    type: str
    shape: list[int | str | None]


def _describe(port: _Port) -> NodeArg:
    name, element, shape = port
    return NodeArg(name, f"tensor({_ONNX_TYPES.get(element, element)})", list(shape or []))


def _source(model: File, weights: File | None) -> _Source:
    in_memory = bytes | bytearray | memoryview
    if isinstance(model, in_memory) and isinstance(weights, in_memory | None):
        return bytes(model), None if weights is None else bytes(weights)
    if isinstance(model, in_memory) or isinstance(weights, in_memory):
        raise TypeError("a model and its weights must both be paths, or both be bytes")
    paths = os.path.abspath(model), None if weights is None else os.path.abspath(weights)
    for path in filter(None, paths):
        # This raises FileNotFoundError and its like.
        os.stat(path)
    return paths


class InferenceSession:
    """An ONNX or Caffe model. Threads may share a session.

    The file is read at once, and the device is opened by the first run. A pickle holds the
    model's bytes or its path, whichever was given, and no device.

    Args:
        path_or_bytes: An ONNX model, or a Caffe prototxt.
        sess_options: Ignored, as are `providers` and `provider_options`.
        device: As for `get_device`.
        weights: A Caffe model's `.caffemodel`, as a path or as bytes like the prototxt.
        half_precision: Whether to compute in float16. Inputs and outputs keep their types.
    """

    # The model from when it is read until it is loaded. An unpickled session has not read it yet.
    _graph: _native.Graph | None

    def __init__(
        self,
        path_or_bytes: File,
        sess_options: object = None,
        providers: object = None,
        provider_options: object = None,
        *,
        device: DeviceLike = None,
        weights: File | None = None,
        half_precision: bool = False,
    ) -> None:
        self._source = _source(path_or_bytes, weights)
        self._request, self._half = device, half_precision
        self._unload()
        self._graph = self._read()

    def _read(self) -> _native.Graph:
        graph = _process.interruptible(_native.Graph, self._source)
        self._inputs, self._outputs = graph.ports
        return graph

    def _unload(self) -> None:
        self._lock = threading.Lock()
        self._graph = None
        self._loaded: tuple[_native.Model, Device] | None = None
        # The most input elements for which a run is known to be quick.
        self._quick_size = -1

    def __getstate__(self) -> tuple[Any, ...]:
        request = self._request._request if isinstance(self._request, Device) else self._request
        return self._source, request, self._half, self._inputs, self._outputs

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._source, self._request, self._half, self._inputs, self._outputs = state
        self._unload()

    def _load(self) -> tuple[_native.Model, Device]:
        if self._loaded is None:
            _native.check_process()
            device = get_device(self._request)
            with self._lock:
                if self._loaded is None:
                    arguments = device._engine, self._graph or self._read(), bool(self._half)
                    self._loaded = _process.interruptible(_native.Model, *arguments), device
                    self._graph = None
        return self._loaded

    @property
    def device(self) -> Device:
        """The device that runs the model. Asking opens it."""
        return self._load()[1]

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that a run must be given."""
        return [_describe(port) for port in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in the order in which a run gives them by default."""
        return [_describe(port) for port in self._outputs]

    def get_providers(self) -> list[str]:
        """As `get_available_providers`."""
        return get_available_providers()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[_host.Host]:
        """Runs the model, and returns NumPy arrays.

        Args:
            output_names: The outputs to return, or None for all.
            input_feed: Each input by its name: a list, or any array that `asarray` takes. An array
                must have the type that the model declares.
            run_options: Ignored.
        """
        outputs = self._run(self._load()[0].run, output_names, input_feed)
        return [_host.unpack(output) for output in outputs]

    def run_on_device(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]
    ) -> list[Array]:
        """As `run`, but the outputs stay on the device."""
        model, device = self._load()
        outputs = self._run(model.run_on_device, output_names, input_feed)
        return [Array(output, device) for output in outputs]

    def _run(self, run: Any, wanted: Sequence[str] | None, feed: Mapping[str, Any]) -> list[Any]:
        places = [self._place_of(name) for name in wanted or ()]
        device, inputs, size = self._load()[1], [], 0
        for name, values in feed.items():
            if isinstance(values, Array) or _pyopencl.is_array(values):
                values = asarray(values, device=device)
                inputs.append((name, values._tensor))
            else:
                values = _host.read(values, None if hasattr(values, "dtype") else self._type(name))
                inputs.append((name, _host.pack(values)))  # type: ignore[arg-type]
            size += values.size
        start = time.perf_counter()
        outputs: list[Any] = device._wait(UNKNOWN_WORK * (size > self._quick_size), run, inputs)
        is_quick = time.perf_counter() - start < _QUICK_SECONDS
        self._quick_size = max(self._quick_size, size) if is_quick else -1
        return [outputs[place] for place in places] if places else outputs

    def _place_of(self, output: str) -> int:
        names = [port[0] for port in self._outputs]
        if output not in names:
            raise ValueError(f"the model has no output {output!r}, only {', '.join(names)}")
        return names.index(output)

    def _type(self, name: str) -> _host.DType | None:
        """The type for an input that is given as a list. The run reports a name that is unknown."""
        types = {port[0]: port[1] for port in self._inputs}
        if name in types and types[name] is None:
            # ONNX Runtime takes such a list as a sequence, and NumPy would stack it into one array.
            raise _native.Error(f"the input {name!r} must be an array: anycl takes no sequences")
        return None if (declared := types.get(name)) is None else _host.dtype_of(declared)
