"""Arrays, BLAS and neural networks on any OpenCL device, or on the host's threads.

Importing the package loads no driver. The first call that needs a device opens the best one.
"""

from . import blas
from ._array import Array, asarray, matmul, zeros
from ._cluster import share_devices
from ._device import Device, devices, get_device, set_default_device
from ._native import VERSION as __version__
from ._native import Error
from ._program import Kernel, LocalMemory, Program
from ._session import (
    GraphOptimizationLevel,
    InferenceSession,
    NodeArg,
    SessionOptions,
    get_available_providers,
)

__all__ = [
    "Array",
    "Device",
    "Error",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Kernel",
    "LocalMemory",
    "NodeArg",
    "Program",
    "SessionOptions",
    "__version__",
    "asarray",
    "blas",
    "devices",
    "get_available_providers",
    "get_device",
    "matmul",
    "set_default_device",
    "share_devices",
    "zeros",
]
