"""Arrays, BLAS and neural networks on any OpenCL device, or on the host's threads.

Importing the package loads no driver. The first call that needs a device opens the best one.
"""

import importlib
from typing import TYPE_CHECKING

from . import blas
from ._array import Array, asarray, matmul, zeros
from ._cluster import share_devices
from ._device import Device, devices, get_device, set_default_device
from ._native import VERSION as __version__
from ._native import Error
from ._program import Kernel, LocalMemory, Program
from ._session import (
    ExecutionMode,
    GraphOptimizationLevel,
    InferenceSession,
    NodeArg,
    RunOptions,
    SessionOptions,
    get_available_providers,
    set_default_logger_severity,
)

__all__ = [
    "Array",
    "Device",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Kernel",
    "LocalMemory",
    "NodeArg",
    "Program",
    "RunOptions",
    "SessionOptions",
    "__version__",
    "asarray",
    "blas",
    "devices",
    "get_available_providers",
    "get_device",
    "matmul",
    "set_default_device",
    "set_default_logger_severity",
    "share_devices",
    "zeros",
]

# Type checkers would take this to mean that the package has every name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports `backend` when it is first used, because it needs the package `onnx`."""
        if name == "backend":
            return importlib.import_module("anycl.backend")
        raise AttributeError(f"module 'anycl' has no attribute {name!r}")
