"""NumPy's rules for indices, axes and shapes, on the extension module's tensors."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ._native import Tensor


def shape_of(sizes: Any) -> list[int]:
    """A size, or a sequence of them, as a list."""
    return [operator.index(size) for size in (sizes if np.iterable(sizes) else [sizes])]


def _is_basic(item: object) -> bool:
    is_position = isinstance(item, int | np.integer) and not isinstance(item, bool)
    return is_position or item is None or item is Ellipsis or isinstance(item, slice)


def index(tensor: Tensor, key: Any) -> Tensor | None:
    """The view that integers, slices, None and `...` select. Any other key gives None."""
    items = list(key) if isinstance(key, tuple) else [key]
    if not all(map(_is_basic, items)):
        return None
    axes = list(zip(tensor.shape, tensor.strides, strict=True))
    left_out = len(axes) - sum(item is not None and item is not Ellipsis for item in items)
    if left_out < 0:
        raise IndexError(f"too many indices for an array of shape {tensor.shape}")
    if items.count(Ellipsis) > 1:
        raise IndexError("an index can have only one ellipsis")
    at = items.index(Ellipsis) if Ellipsis in items else len(items)
    items[at : at + 1] = [slice(None)] * left_out

    offset, shape, strides, remaining = tensor.offset, [], [], enumerate(axes)
    for item in items:
        if item is None:
            shape.append(1)
            strides.append(0)
            continue
        axis, (size, stride) = next(remaining)
        if isinstance(item, slice):
            kept = range(size)[item]
            offset += kept.start * stride
            shape.append(len(kept))
            strides.append(kept.step * stride if len(kept) > 1 else 0)
        elif -size <= int(item) < size:
            offset += int(item) % size * stride
        else:
            raise IndexError(f"index {item} is out of bounds for axis {axis} with size {size}")
    return tensor.view(tensor.element, 0 if 0 in shape else offset, shape, strides)


def transpose(tensor: Tensor, order: Sequence[int] | None = None) -> Tensor:
    """The view with its axes in this order, or reversed."""
    shape, strides = tensor.shape, tensor.strides
    if order is None:
        return tensor.view(tensor.element, tensor.offset, shape[::-1], strides[::-1])
    axes = normalize_axis_tuple(tuple(order), len(shape))
    if len(axes) != len(shape):
        raise ValueError(f"the axes {axes} do not match an array of shape {shape}")
    return tensor.view(
        tensor.element, tensor.offset, [shape[at] for at in axes], [strides[at] for at in axes]
    )


def resolve_shape(sizes: list[int], count: int) -> list[int]:
    """The shape of `count` elements, in which one size may have been given as -1."""
    known = math.prod(size for size in sizes if size != -1)
    shape = [count // known if size == -1 and known else size for size in sizes]
    if sizes.count(-1) > 1 or min(shape, default=0) < 0 or math.prod(shape) != count:
        raise ValueError(f"cannot reshape an array of size {count} into shape {tuple(sizes)}")
    return shape


def as_real(tensor: Tensor) -> Tensor:
    """Complex numbers as pairs of real ones, along a new last axis."""
    real = "float32" if tensor.element == "complex64" else "float64"
    strides = [2 * stride for stride in tensor.strides]
    return tensor.view(real, 2 * tensor.offset, [*tensor.shape, 2], [*strides, 1])


def as_complex(tensor: Tensor) -> Tensor:
    """The reverse of `as_real`, for a new row-major tensor of float32."""
    strides = [stride // 2 for stride in tensor.strides[:-1]]
    return tensor.view("complex64", tensor.offset // 2, tensor.shape[:-1], strides)
