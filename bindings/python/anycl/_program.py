"""Users' own OpenCL C."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _host, _native, _process, _pyopencl
from ._array import Array, asarray
from ._device import UNKNOWN_WORK, Device, DeviceLike, get_device
from ._views import shape_of

_NUMBERS = {"half": "float16", "float": "float32", "double": "float64"} | {
    f"{sign}{name}": f"{sign}int{bits}"
    for sign in ("", "u")
    for name, bits in (("char", 8), ("short", 16), ("int", 32), ("long", 64))
}


@dataclass(frozen=True)
class LocalMemory:
    """An argument for a `__local` pointer: `size` elements in each work-group."""

    size: int
    dtype: DTypeLike


class Program:
    """OpenCL C that is built for a device. A compiler's error is an `anycl.Error` with its log.

    Args:
        source: The source text.
        options: Options as `clBuildProgram` takes them, such as "-D N=4".
        device: As for `get_device`.

    Attributes:
        device: The device.
        log: The compiler's warnings.
    """

    def __init__(self, source: str, options: str = "", device: DeviceLike = None) -> None:
        self.device = get_device(device)
        self._built = _process.interruptible(_native.Program, self.device._engine, source, options)
        self.log = self._built.log

    def kernel(self, name: str) -> Kernel:
        """The kernel with this name."""
        return Kernel(self._built.kernel(name), self.device)


class Kernel:
    """A kernel of a `Program`. Threads may share it."""

    def __init__(self, built: _native.Kernel, device: Device) -> None:
        self._built, self._device = built, device
        self._types = {at: _NUMBERS[name] for at, name in enumerate(built.numbers) if name}

    def __call__(
        self,
        global_size: int | Sequence[int],
        local_size: int | Sequence[int] | None,
        *arguments: Any,
    ) -> None:
        """Queues the kernel. It must stay inside its arrays, which nothing can check.

        Args:
            global_size: The work-items along one to three axes.
            local_size: Those of a work-group, or None to have it chosen.
            arguments: A row-major Array for a pointer, a `LocalMemory`, a number, or a sequence of
                numbers for a vector. Python's own numbers take the parameter's type.
        """
        given = [self._argument(at, argument) for at, argument in enumerate(arguments)]
        group = None if local_size is None else shape_of(local_size)
        self._device._queue(UNKNOWN_WORK, self._built.launch, shape_of(global_size), group, given)

    def _argument(self, at: int, argument: Any) -> Any:
        if _pyopencl.is_array(argument):
            argument = asarray(argument, device=self._device)
        if isinstance(argument, Array):
            return argument._tensor
        if isinstance(argument, LocalMemory):
            return operator.index(argument.size), _host.name_of(np.dtype(argument.dtype))
        array = np.asarray(argument)
        if at in self._types and not isinstance(argument, np.ndarray | np.generic):
            if "int" in self._types[at] and array.dtype.kind not in "biu":
                raise TypeError(f"argument {at} must be of {self._types[at]}, not {argument!r}")
            array = np.asarray(argument, self._types[at])
        return _host.pack(array)
