"""Which of NumPy's functions a device computes, and the log of those that it does not."""

import functools
import logging
from typing import Any

import numpy as np

from ._host import DType

logger = logging.getLogger("anycl")

# The types that these operators compute in on any device, each with ONNX's number for it.
DEVICE_TYPES = {"float32": 1, "float16": 10}
# The types that a device converts to those.
CAST_SOURCES = {*DEVICE_TYPES, "bool", "int8", "uint8", "int16", "uint16", "int32"}

# ONNX's operator for each of NumPy's functions.
ELEMENTWISE: dict[np.ufunc, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.power: "Pow",
    np.maximum: "Max",
    np.minimum: "Min",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.sin: "Sin",
    np.cos: "Cos",
    np.tanh: "Tanh",
    np.floor: "Floor",
    np.ceil: "Ceil",
    np.rint: "Round",
    np.isnan: "IsNaN",
    np.equal: "Equal",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
}
REDUCTIONS = {"sum": "ReduceSum", "mean": "ReduceMean", "max": "ReduceMax", "min": "ReduceMin"}
# These treat the two parts of a complex number alike.
BY_PARTS = {np.add, np.subtract, np.negative}


@functools.cache
def promote(function: np.ufunc, *operands: Any) -> tuple[DType, str]:
    """The type that NumPy computes in, and its name, which is empty if its operands' types differ.

    An operand is a dtype, or the class of one of Python's own numbers.
    """
    types = function.resolve_dtypes((*operands, None))
    return types[0], types[0].name if len(set(types[:-1])) == 1 else ""


_logged: set[str] = set()


def log_fallback(what: str) -> None:
    """Says that the host does this work: as a warning the first time, and then as information."""
    level = logging.INFO if what in _logged else logging.WARNING
    _logged.add(what)
    logger.log(level, "anycl runs %s on the host, and copies the arrays there and back", what)
