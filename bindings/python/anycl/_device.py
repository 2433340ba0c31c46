"""Finding and opening devices, and waiting for their work."""

from __future__ import annotations

import os
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from . import _native, _process
from ._command import child_words

if TYPE_CHECKING:
    from ._native import _Description

T = TypeVar("T")

# Work is counted in multiplications. These are about as many as a slow device does in a second.
_LONG_ON_GPU = 1 << 36
_LONG_ELSEWHERE = 1 << 31
# What it costs to pass over one element of an array, and work that may take any time.
PER_ELEMENT = 32
UNKNOWN_WORK = _LONG_ON_GPU


class Device:
    """An OpenCL device and its queue, or the host's threads.

    `devices` and `get_device` give them. Work is queued and runs in order, and reading a result
    waits for it. Any thread may use a device.

    Attributes:
        index: Its number in `anycl devices`, or None for the host's threads.
        name: Its name.
        kind: "gpu", "accelerator", "cpu" (through OpenCL), "other" or "native".
        platform: The name of its driver's platform, or None.
        memory: Its memory in bytes, or None.
    """

    def __init__(self, description: _Description) -> None:
        self.index, self.name, self.kind, self.platform, self.memory = description
        self._opened: _native.Engine | None = None
        self._long = _LONG_ON_GPU if self.kind == "gpu" else _LONG_ELSEWHERE
        # An estimate of the work since the last wait.
        self._pending = 0

    @staticmethod
    def from_pyopencl(queue: Any) -> Device:
        """The device that puts its work on this in-order `pyopencl.CommandQueue`."""
        _process.begin_use(_finish_all)
        _load_drivers()
        with _lock:
            device = _by_queue.get(queue.int_ptr)
            if device is None:
                engine = _native.Engine.on_queue(queue.device.int_ptr, queue.int_ptr)
                device = Device(engine.description)
                device._adopt(engine)
        return device

    def to_pyopencl(self) -> Any:
        """Its queue, as a `pyopencl.CommandQueue`."""
        _native.check_process()
        handle = self._engine.queue
        if handle is None:
            raise _native.Error("the host's threads have no OpenCL queue")
        import pyopencl

        return pyopencl.CommandQueue.from_int_ptr(handle)

    def synchronize(self) -> None:
        """Waits for all queued work."""
        self._wait(0, self._engine.finish)

    def __repr__(self) -> str:
        return f"Device({self._request!r}, name={self.name!r}, kind={self.kind!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return get_device, (self._request,)

    @property
    def _request(self) -> int | str:
        return "native" if self.index is None else self.index

    @property
    def _engine(self) -> _native.Engine:
        return self._opened or _open(str(self._request))._engine

    def _adopt(self, engine: _native.Engine) -> None:
        self._opened = engine
        if engine.queue is not None:
            _by_queue[engine.queue] = self

    def _queue(self, work: int, call: Callable[..., T], *arguments: Any) -> T:
        """Makes a call that only queues its work, unless the host's threads do it."""
        if self.index is None:
            return self._wait(work, call, *arguments)
        self._pending += work
        return call(*arguments)

    def _wait(self, work: int, call: Callable[..., T], *arguments: Any) -> T:
        """Makes a call that waits for its own work and for all that is queued."""
        self._pending += work
        if self._pending < self._long:
            result = call(*arguments)
        else:
            result = _process.interruptible(call, *arguments)
        self._pending = 0
        return result


DeviceLike: TypeAlias = Device | str | int | None

_lock = threading.RLock()
_by_index: dict[int | None, Device] = {}
_by_request: dict[tuple[str, int], Device] = {}
_by_queue: weakref.WeakValueDictionary[int, Device] = weakref.WeakValueDictionary()
_default: Device | None = None
_has_drivers = False


def _finish_all() -> None:
    for device in list(_by_queue.values()):
        device._engine.finish()


def _warn(notes: list[str]) -> None:
    for note in dict.fromkeys(notes):
        warnings.warn(f"anycl: {note}", RuntimeWarning, stacklevel=2)


def _load_drivers() -> None:
    global _has_drivers
    if not _has_drivers:
        _process.refuse_inherited_driver()
        notes = _process.interruptible(_native.load_drivers, child_words())
        _has_drivers = True
        _warn(notes)


def _listed(description: _Description) -> Device:
    return _by_index.setdefault(description[0], Device(description))


def _open(request: str, rank: int = 0) -> Device:
    """Opens a device. Requests that lead to the same one share its queue, and so their arrays."""
    _process.begin_use(_finish_all)
    if device := _by_request.get((request, rank)):
        return device
    if request.split(",")[0].strip().lower() != "native":
        _load_drivers()
    engine, notes = _process.interruptible(_native.Engine.open, request, rank)
    with _lock:
        device = _by_request[request, rank] = _listed(engine.description)
        if device._opened is None:
            device._adopt(engine)
    _warn(notes)
    return device


def _text(device: str | int | None) -> str:
    if device is None:
        return os.environ.get("ANYCL_DEVICE", "")
    if not isinstance(device, str | int):
        raise TypeError(f"a device is given as a Device, a name or an index, not as {device!r}")
    return str(device)


def devices() -> list[Device]:
    """Every OpenCL device, in the order of `anycl devices`, and then the host's threads."""
    _process.begin_use(_finish_all)
    _load_drivers()
    return [_listed(description) for description in _native.devices()]


def get_device(device: DeviceLike = None) -> Device:
    """Opens a device, or gives the one that is open already.

    Args:
        device: "gpu", "cpu", "accelerator", "native", an index or part of a name. A comma list is
            an order of preference. None is the default device: the one that `set_default_device`
            or the variable ANYCL_DEVICE names, and else the best.
    """
    if device is None and _default is not None:
        return _default
    return device if isinstance(device, Device) else _open(_text(device))


def set_default_device(device: DeviceLike = None, *, rank: int = 0) -> Device:
    """Opens a device, and makes it this process's default.

    Args:
        device: As for `get_device`. None leaves the choice to ANYCL_DEVICE, or takes the best.
        rank: This process's number on its machine. Processes take turns at the devices that fit
            the request and have the best one's driver and kind.
    """
    global _default
    _default = device if isinstance(device, Device) else _open(_text(device), rank)
    return _default
