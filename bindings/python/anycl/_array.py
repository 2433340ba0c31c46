"""Arrays on a device, which follow NumPy's rules."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from . import _host, _operators, _pyopencl, _views
from ._device import PER_ELEMENT, Device, DeviceLike, get_device
from ._host import FLOATS, DType, Host, dtype_of, name_of
from ._native import Tensor
from ._operators import DEVICE_TYPES, promote

Axes: TypeAlias = int | tuple[int, ...] | None
Binary: TypeAlias = Callable[["Array", Any], "Array"]

# These take their type from the array that they meet.
_PYTHON_NUMBERS = (int, float, complex)
# The types that every device multiplies, and whose products NumPy gives in the same type.
_READY = frozenset(["float16", "float32", "complex64"])


def _forward(function: np.ufunc) -> Binary:
    return lambda self, other: _compute(function, self.device, self, other)


def _arithmetic(function: np.ufunc) -> tuple[Binary, Binary, Binary]:
    """The methods for `a + b`, `b + a` and `a += b`, with any operator."""
    return (
        _forward(function),
        lambda self, other: _compute(function, self.device, other, self),
        lambda self, other: function(self, other, out=self),
    )


def _unary(function: np.ufunc) -> Callable[[Array], Array]:
    return lambda self: _compute(function, self.device, self)


class Array:
    """An array on a device. `asarray` and `zeros` make one, and `numpy.asarray` reads it.

    Operators and NumPy's element-wise functions follow NumPy's broadcasting and promotion, and
    give an Array. What the device cannot compute is done on the host, and logged.

    Attributes:
        device: Where it is.
    """

    __slots__ = ("__weakref__", "_buffer", "_tensor", "device")

    def __init__(self, tensor: Tensor, device: Device, buffer: object = None) -> None:
        self._tensor = tensor
        self.device = device
        # A pool of PyOpenCL's gives memory out again as soon as its object for it is gone.
        self._buffer = buffer

    def _view(self, tensor: Tensor) -> Array:
        return Array(tensor, self.device, self._buffer)

    @property
    def dtype(self) -> DType:
        """The type of its elements."""
        return dtype_of(self._tensor.element)

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
        return self._tensor.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._tensor.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._tensor.size

    @property
    def T(self) -> Array:
        """The view with its axes reversed."""
        return self._view(_views.transpose(self._tensor))

    @property
    def mT(self) -> Array:
        """The view with its last two axes exchanged."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return self._parts()[..., 0] if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts, or zeros if the type is real."""
        if self.dtype.kind == "c":
            return self._parts()[..., 1]
        return zeros(self.shape, self.dtype, self.device)

    def _parts(self) -> Array:
        return self._view(_views.as_real(self._tensor))

    def transpose(self, *axes: Any) -> Array:
        """The view with its axes in this order, or reversed."""
        order = axes[0] if len(axes) == 1 else axes or None
        order = None if order is None else _views.shape_of(order)
        return self._view(_views.transpose(self._tensor, order))

    def reshape(self, *shape: Any) -> Array:
        """The same elements in another shape: a view if possible. One size may be -1."""
        sizes = _views.shape_of(shape[0] if len(shape) == 1 else shape)
        resolved = _views.resolve_shape(sizes, self.size)
        return self._view(self.device._queue(0, self._tensor.reshape, resolved))

    def copy(self) -> Array:
        """A row-major copy on the same device."""
        device, work = self.device, self.size * PER_ELEMENT
        return Array(device._queue(work, device._engine.copy, self._tensor), device)

    def conj(self) -> Array:
        """The complex conjugates, in a new array."""
        result = self.copy()
        if self.dtype.kind == "c":
            result.imag[...] = -self.imag
        return result

    def astype(self, dtype: DTypeLike) -> Array:
        """A copy with another type."""
        own, wanted = self._tensor.element, name_of(np.dtype(dtype))
        if wanted == own:
            return self.copy()
        if wanted.startswith("complex") and self.dtype.kind != "c":
            result = zeros(self.shape, wanted, self.device)
            result.real[...] = self
            return result
        if own in _operators.CAST_SOURCES and wanted in DEVICE_TYPES and _has_kernels(self):
            attributes = [("to", DEVICE_TYPES[wanted])]
            return _apply(self.device, self.size, "Cast", attributes, [self._tensor])
        return _on_host(self.device, f"a cast to {wanted}", lambda x: x.astype(wanted), self)

    def numpy(self) -> Host:
        """A copy in the host's memory, once all queued work is done."""
        device, work = self.device, self.size * PER_ELEMENT
        return _host.unpack(device._wait(work, device._engine.download, self._tensor))

    def item(self) -> Any:
        """The only element, as one of Python's numbers."""
        return self.numpy().item()

    def to_pyopencl(self) -> Any:
        """The same memory as a `pyopencl.array.Array`, with an event for the work so far."""
        return _pyopencl.export(self._tensor, self.device, self._buffer)

    def sum(self, axis: Axes = None, *, keepdims: bool = False, **options: Any) -> Array:
        """The sums along these axes, or along all. Other options are NumPy's."""
        return _reduce("sum", self, axis, keepdims, options)

    def mean(self, axis: Axes = None, *, keepdims: bool = False, **options: Any) -> Array:
        """The means along these axes, or along all. Other options are NumPy's."""
        return _reduce("mean", self, axis, keepdims, options)

    def max(self, axis: Axes = None, *, keepdims: bool = False, **options: Any) -> Array:
        """The greatest elements along these axes, or along all. Other options are NumPy's."""
        return _reduce("max", self, axis, keepdims, options)

    def min(self, axis: Axes = None, *, keepdims: bool = False, **options: Any) -> Array:
        """The least elements along these axes, or along all. Other options are NumPy's."""
        return _reduce("min", self, axis, keepdims, options)

    def __getitem__(self, key: Any) -> Array:
        view = _views.index(self._tensor, key)
        if view is None:
            return _on_host(self.device, "indexing by arrays", operator.getitem, self, key)
        if not view.shape and all(it is not ... for it in (key if type(key) is tuple else [key])):
            return ElementCopy(self._view(view).copy()._tensor, self.device)
        return self._view(view)

    def __setitem__(self, key: Any, values: Any) -> None:
        device, target = self.device, _views.index(self._tensor, key)
        if target is None:
            _on_host(device, "indexing by arrays", operator.setitem, self, key, values, writes=True)
            return
        source = _operand(values, device, self.dtype)
        while source.ndim > len(target.shape) and source.shape[0] == 1:
            source = source[0]
        device._queue(target.size * PER_ELEMENT, device._engine.assign, target, source._tensor)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        return operator.index(self.numpy())

    def __format__(self, specification: str) -> str:
        return format(self.numpy(), specification)

    def __str__(self) -> str:
        return str(self.numpy())

    def __repr__(self) -> str:
        values = np.array2string(self.numpy(), separator=", ", prefix="Array(")
        return f"Array({values}, shape={self.shape}, dtype={self.dtype}, on {self.device.name})"

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (self.numpy(),)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, _: object) -> Array:
        return self.copy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Host:
        if copy is False:
            raise ValueError("an array on a device cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and function.nout == 1:
            if not options:
                return _compute(function, self.device, *inputs)
            if list(options) == ["out"] and isinstance(out := options["out"][0], Array):
                return _store(function, _compute(function, out.device, *inputs), out)
        what = function.__name__ if method == "__call__" else f"{function.__name__}.{method}"
        call = getattr(function, method)
        return _on_host(self.device, what, call, *inputs, writes=method == "at", **options)

    def __matmul__(self, other: Any) -> Array:
        return _matmul(self.device, self, other)

    def __rmatmul__(self, other: Any) -> Array:
        return _matmul(self.device, other, self)

    __imatmul__ = _arithmetic(np.matmul)[2]
    __add__, __radd__, __iadd__ = _arithmetic(np.add)
    __sub__, __rsub__, __isub__ = _arithmetic(np.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(np.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(np.remainder)
    __pow__, __rpow__, __ipow__ = _arithmetic(np.power)
    __and__, __rand__, __iand__ = _arithmetic(np.bitwise_and)
    __or__, __ror__, __ior__ = _arithmetic(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _arithmetic(np.bitwise_xor)
    __lt__, __le__ = _forward(np.less), _forward(np.less_equal)
    __gt__, __ge__ = _forward(np.greater), _forward(np.greater_equal)
    __eq__, __ne__ = _forward(np.equal), _forward(np.not_equal)  # type: ignore[assignment]
    __neg__, __abs__, __invert__ = _unary(np.negative), _unary(np.absolute), _unary(np.invert)
    __pos__ = copy


class ElementCopy(Array):
    """What `a[i]` gives for one element: a copy, as in NumPy. `a[i, ...]` is a view.

    It has a class of its own so that BLAS can refuse it as an output, which would be lost.
    """

    __slots__ = ()


def asarray(values: Any, dtype: DTypeLike | None = None, device: DeviceLike = None) -> Array:
    """Puts an array on a device.

    Args:
        values: Anything that NumPy or DLPack can read, which is copied; or an Array or a PyOpenCL
            array, which is shared unless its type or device must change. A PyOpenCL array can go
            only to a device in its own context.
        dtype: The type to convert it to.
        device: As for `get_device`. By default, an array that is on a device stays there.
    """
    if _pyopencl.is_array(values):
        place = None if device is None else get_device(device)
        values = Array(*_pyopencl.share(values, place), values.base_data)
    if isinstance(values, Array) and (device is None or get_device(device) is values.device):
        is_same = dtype is None or name_of(np.dtype(dtype)) == values._tensor.element
        return values if is_same or dtype is None else values.astype(dtype)
    array = _host.read(values, dtype)
    packed, transposed = _host.pack_either_order(array, dtype_of(name_of(array.dtype)))
    place = get_device(device)
    tensor = place._wait(packed[1].size * PER_ELEMENT, place._engine.upload, packed)
    return Array(_views.transpose(tensor) if transposed else tensor, place)


def zeros(shape: int | Sequence[int], dtype: DTypeLike = float, device: DeviceLike = None) -> Array:
    """An array of zeros on a device. As in NumPy, its type is float64 unless another is given."""
    sizes, name, place = _views.shape_of(shape), name_of(np.dtype(dtype)), get_device(device)
    if min(sizes, default=0) < 0:
        raise ValueError(f"the shape {tuple(sizes)} has a negative size")
    return Array(place._wait(0, place._engine.zeros, name, sizes), place)


@overload
def matmul(a: Array, b: Any, device: DeviceLike = None) -> Array: ...
@overload
def matmul(a: Host, b: Host, device: DeviceLike = None) -> Host: ...
@overload
def matmul(a: Any, b: Any, device: DeviceLike = None) -> Any: ...
def matmul(a: Any, b: Any, device: DeviceLike = None) -> Any:
    """The matrix product, as `numpy.matmul` gives it.

    If either operand is on a device, so is the result. Otherwise it is a NumPy array, and two
    matrices may be larger than the device's memory.
    """
    if not type(a) is type(b) is np.ndarray:
        for operand in (a, b):
            if isinstance(operand, Array) or _pyopencl.is_array(operand):
                place = asarray(operand).device if device is None else get_device(device)
                return _matmul(place, a, b)
        a, b = _host.read(a), _host.read(b)
    place, (dtype, name) = get_device(device), promote(np.matmul, a.dtype, b.dtype)
    if not (name in _READY or (name in FLOATS and place._engine.supports(name))):
        if place.index is not None:
            _operators.log_fallback(f"matmul of {a.dtype} and {b.dtype}")
        return np.matmul(a, b)
    if a.ndim == b.ndim == 2 and a.size and b.size:
        left, right = _host.pack_either_order(a, dtype), _host.pack_either_order(b, dtype)
        work = a.size * b.shape[1]
        return _host.unpack(place._wait(work, place._engine.host_matmul, left, right))
    result = _matmul(place, a, b).numpy()
    return result if result.ndim else result[()]


def _has_kernels(array: Array) -> bool:
    """Whether it is on an OpenCL device, and has elements for a kernel to work on."""
    return array.device.index is not None and array.size > 0


def _check_device(array: Array, device: Device) -> None:
    if array.device is not device:
        raise ValueError(
            f"the arrays are on different devices or queues, {device} and {array.device}: move "
            "one with asarray(array, device=...)"
        )


def _operand(values: Any, device: Device, dtype: DType) -> Array:
    """An operand with this type on this device. Only one from the host is moved there."""
    if isinstance(values, Array):
        _check_device(values, device)
    return asarray(values, dtype, device)


def _typed(values: Any, device: Device) -> Any:
    """An operand that has a dtype, unless it is one of Python's own numbers."""
    if type(values) in _PYTHON_NUMBERS or isinstance(values, Array):
        return values
    return asarray(values, device=device) if _pyopencl.is_array(values) else _host.read(values)


def _type_of(operand: Any) -> Any:
    return type(operand) if type(operand) in _PYTHON_NUMBERS else operand.dtype


def _apply(device: Device, size: int, *arguments: Any) -> Array:
    return Array(device._queue(size * PER_ELEMENT, device._engine.apply, *arguments), device)


def _on_host(
    device: Device,
    what: str,
    call: Callable[..., Any],
    *inputs: Any,
    writes: bool = False,
    **options: Any,
) -> Array:
    """Has NumPy do the work. It may write to `out`, and with `writes` to the first input."""
    fetched: list[tuple[Host, Array]] = []

    def fetch(value: Any) -> Any:
        if isinstance(value, Array):
            _check_device(value, device)
            fetched.append((value.numpy(), value))
            return fetched[-1][0]
        return tuple(map(fetch, value)) if isinstance(value, tuple) else value

    def give(result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(map(give, result))
        for copy, array in fetched:
            if result is copy:
                array[...] = copy
                return array
        is_given = result is None or any(result is out for out in outputs)
        return result if is_given else asarray(result, device=device)

    inputs, options = fetch(inputs), {name: fetch(value) for name, value in options.items()}
    outputs = options["out"] if isinstance(options.get("out"), tuple) else [options.get("out")]
    result = call(*inputs, **options)
    if device.index is not None and any(copy.size for copy, _ in fetched):
        types = " and ".join(dict.fromkeys(str(copy.dtype) for copy, _ in fetched))
        _operators.log_fallback(f"{what} of {types}")
    if writes:
        give(inputs[0])
    array: Array = give(result)
    return array


def _store(function: np.ufunc, result: Array, out: Array) -> Array:
    """Puts a result in an existing array, if NumPy would."""
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"a result of {result.dtype} cannot be stored in an array of {out.dtype}")
    if result.ndim > out.ndim or (function is np.matmul and result.shape != out.shape):
        raise ValueError(f"a result of shape {result.shape} does not fit the shape {out.shape}")
    out[...] = result
    return out


def _matmul(device: Device, a: Any, b: Any) -> Array:
    is_ready = type(a) is type(b) is Array and a.device is b.device is device
    if not (is_ready and (name := a._tensor.element) == b._tensor.element and name in _READY):
        a, b = (_typed(np.asarray(x) if np.isscalar(x) else x, device) for x in (a, b))
        dtype, name = promote(np.matmul, a.dtype, b.dtype)
        if not (name in FLOATS and device._engine.supports(name)):
            return _on_host(device, "matmul", np.matmul, a, b)
        a, b = _operand(a, device, dtype), _operand(b, device, dtype)
    left, right = a._tensor, b._tensor
    rows, cols = left.shape[-2:-1] or (1,), right.shape[1:][-1:] or (1,)
    work = max(left.size * cols[0], right.size * rows[0])
    return Array(device._queue(work, device._engine.matmul, left, right), device)


def _compute(function: np.ufunc, device: Device, *inputs: Any) -> Array:
    """Applies one of NumPy's functions that has one result."""
    if function is np.matmul:
        return _matmul(device, *inputs)
    onnx = _operators.ELEMENTWISE.get(function)
    first = inputs[0]._tensor if type(inputs[0]) is Array else None
    if onnx and first and first.element in DEVICE_TYPES and device.index is not None:
        # The usual call, on arrays of one type, needs no promotion.
        last, size = inputs[-1], first.size
        if type(last) is Array and last.device is inputs[0].device is device and size:
            second = last._tensor
            if second.element == first.element and second.size:
                tensors = (first, second)[: len(inputs)]
                return _apply(device, max(size, second.size), onnx, (), tensors)
    operands = [_typed(values, device) for values in inputs]
    sizes = [getattr(operand, "size", 1) for operand in operands]
    if onnx and device.index is not None and all(sizes):
        dtype, name = promote(function, *map(_type_of, operands))
        if name in DEVICE_TYPES:
            values = [
                _operand(x, device, dtype)._tensor
                if isinstance(x, Array) or size > 1
                else (name, np.asarray(x, dtype))
                for x, size in zip(operands, sizes, strict=True)
            ]
            return _apply(device, max(sizes), onnx, (), values)
        if name == "complex64" and function in _operators.BY_PARTS:
            parts = [_operand(x, device, dtype)._parts() for x in operands]
            return Array(_views.as_complex(_compute(function, device, *parts)._tensor), device)
    return _on_host(device, function.__name__, function, *operands)


def _reduce(name: str, array: Array, axis: Axes, keepdims: bool, options: dict[str, Any]) -> Array:
    axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
    is_plain = all(value is None for value in options.values()) and set(options) <= {"dtype", "out"}
    if not (axes and is_plain and array._tensor.element in DEVICE_TYPES and _has_kernels(array)):
        call = getattr(np, name)
        return _on_host(array.device, name, call, array, axis, keepdims=keepdims, **options)
    inputs = [array._tensor, ("int64", np.array(sorted(axes), np.int64))]
    attributes = [("keepdims", int(keepdims))]
    return _apply(array.device, array.size, _operators.REDUCTIONS[name], attributes, inputs)
