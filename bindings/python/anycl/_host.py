"""Converts between arrays in the host's memory and the extension module's arguments."""

import functools
import importlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

DType: TypeAlias = np.dtype[Any]
Host: TypeAlias = NDArray[Any]

FLOATS = frozenset(["float16", "bfloat16", "float32", "float64", "complex64", "complex128"])
_NAMES = FLOATS | {"bool"} | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


@functools.cache
def name_of(dtype: DType) -> str:
    """The name of a type that a device can hold. It is the same in either byte order."""
    if dtype.name not in _NAMES:
        raise TypeError(f"anycl cannot hold {dtype}: it takes bools, integers, floats and complex")
    return dtype.name


@functools.cache
def dtype_of(name: str) -> DType:
    """The type with this name, in the host's byte order."""
    if name != "bfloat16":
        return np.dtype(name)
    try:
        dtype: DType = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        raise TypeError("NumPy has no bfloat16 until the package ml_dtypes is installed") from None
    return dtype


def read(values: Any, dtype: DTypeLike | None = None) -> Host:
    """Anything that NumPy or DLPack can read, with no copy unless the type changes."""
    if isinstance(values, np.ndarray):
        if hasattr(values, "mask") and np.ma.is_masked(values):
            raise TypeError("anycl has no masked arrays: pass array.filled(value)")
    elif hasattr(values, "__dlpack__"):
        # PyTorch may hold a negation or a conjugation as a flag, which DLPack does not carry.
        if hasattr(values, "resolve_neg"):
            values = values.resolve_neg().resolve_conj()
        values = np.from_dlpack(values)
    return np.asarray(values, dtype)


def pack(array: Host) -> tuple[str, Host]:
    """The array as the extension module takes it: row-major, in the host's byte order."""
    name = name_of(array.dtype)
    return name, np.asarray(array, dtype_of(name), order="C")


def pack_either_order(array: Host, dtype: DType) -> tuple[tuple[str, Host], bool]:
    """As `pack`, in this type. A column-major array gives its transpose, and True, to save a copy.

    The type must be in the host's byte order.
    """
    transposed = array.flags.fnc
    packed = np.asarray(array.T if transposed else array, dtype, "C")
    return (name_of(dtype), packed), transposed


def unpack(exported: tuple[str, Sequence[int], NDArray[np.uint8]]) -> Host:
    """A result of the extension module as an array."""
    name, shape, data = exported
    return np.ndarray(shape, dtype_of(name), data)
