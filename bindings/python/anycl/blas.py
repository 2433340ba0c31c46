"""BLAS on arrays, which writes its results in place.

An output is an `Array` of floats or complex numbers. Inputs have the same type, and any that is on
the host is copied to the device first. Operands may be any views, and an input may overlap the
output. Transposes are views: `a.T`. Level 3 takes a batch as a first axis. One element
of an array is an output only as the view `a[i, ...]`, since `a[i]` is a copy.

Only one triangle of a symmetric, Hermitian or triangular matrix is used: the upper one, unless
`lower` is set. With `unit`, the diagonal is taken to be ones. With `right`, A multiplies from the
right.

In level 2, such a matrix with one axis is packed: it holds the triangle's rows one after another.
With `band=(below, above)`, row i of A holds the matrix's columns i - below to i + above.
"""

from typing import Any, TypeAlias

from . import _native
from ._array import Array, _check_device, asarray, zeros

Band: TypeAlias = tuple[int, int] | None

# The flags of a call, as in blas.rs.
_LOWER, _UNIT, _RIGHT, _HERMITIAN, _CONJUGATE_X, _CONJUGATE_Y = (1 << n for n in range(6))


def _flags(lower: bool, unit: bool = False, right: bool = False) -> int:
    return _LOWER * bool(lower) | _UNIT * bool(unit) | _RIGHT * bool(right)


def _call(
    routine: str,
    kinds: str,
    factors: tuple[complex, ...],
    inputs: tuple[Any, ...],
    outputs: tuple[Array, ...],
    flags: int = 0,
    band: Band = None,
    types: tuple[str, ...] | None = None,
) -> None:
    """Checks and queues a routine. `BlasCall` explains the arguments."""
    for output in outputs:
        if type(output) is not Array:
            raise TypeError(f"{routine} writes to an anycl.Array, not to {type(output).__name__}")
    device, tensors = outputs[0].device, []
    for operand in inputs + outputs:
        if not isinstance(operand, Array):
            element = types[0] if types else outputs[0]._tensor.element
            operand = asarray(operand, None if hasattr(operand, "dtype") else element, device)
        elif operand.device is not device:
            _check_device(operand, device)
        tensors.append(operand._tensor)
    call = _native.BlasCall(routine, kinds, factors, tensors, len(inputs), flags, band, types)
    device._queue(call.work, call.run, device._engine)


def _real(*factors: complex) -> tuple[complex, ...]:
    for factor in factors:
        if type(factor) is not float and complex(factor).imag:
            raise TypeError(f"the factor must be real, not {factor}")
    return factors


def _reduce(routine: str, inputs: tuple[Any, ...], result: str = "", flags: int = 0) -> Array:
    """Queues a reduction to the inputs' type, to its "real" type, or to another."""
    placed = [x for x in inputs if isinstance(x, Array)] or [asarray(inputs[0])]
    x = placed[0]
    types = (x._tensor.element,) * len(inputs)
    out = zeros((), x.real.dtype if result == "real" else result or x.dtype, x.device)
    kinds = "v" * len(inputs) + "s"
    _call(routine, kinds, (), inputs, (out,), flags, types=(*types, out._tensor.element))
    return out


def swap(x: Array, y: Array) -> None:
    """Exchanges x and y."""
    _call("swap", "vv", (), (), (x, y))


def scal(alpha: complex, x: Array) -> None:
    """x = alpha·x."""
    by_parts = isinstance(x, Array) and x.dtype.kind == "c" and not complex(alpha).imag
    _call("scal_real" if by_parts else "scal", "v", (alpha,), (), (x,))


def axpy(alpha: complex, x: Any, y: Array) -> None:
    """y = alpha·x + y."""
    _call("axpy", "vv", (alpha,), (x,), (y,))


def dot(x: Any, y: Any) -> Array:
    """The sum of x·y."""
    return _reduce("dot", (x, y))


def dotc(x: Any, y: Any) -> Array:
    """The sum of conj(x)·y."""
    return _reduce("dot", (x, y), flags=_CONJUGATE_X)


def nrm2(x: Any) -> Array:
    """The Euclidean norm of x."""
    return _reduce("nrm2", (x,), "real")


def asum(x: Any) -> Array:
    """The sum of |re| + |im| over x."""
    return _reduce("asum", (x,), "real")


def iamax(x: Any) -> Array:
    """The index, from 0, of the first element with the greatest |re| + |im|."""
    return _reduce("iamax", (x,), "uint32")


def rot(c: float, s: float, x: Array, y: Array) -> None:
    """x, y = c·x + s·y, c·y - s·x."""
    _call("rot", "vv", _real(c, s), (), (x, y))


def rotg(a: Array, b: Array, c: Array, s: Array) -> None:
    """Sets the real c and s to the rotation that turns (a, b) into (r, 0), and a to r."""
    element, real = a._tensor.element, a.real._tensor.element
    _call("rotg", "ssss", (), (), (a, b, c, s), types=(element, element, real, element))


def rotm(param: Any, x: Array, y: Array) -> None:
    """Applies the modified rotation in `param`: a flag, h11, h21, h12 and h22. All are real."""
    _call("rotm", "vvv", (), (param,), (x, y), types=(x.real._tensor.element,) * 3)


def rotmg(d1: Array, d2: Array, x1: Array, y1: Array, param: Array) -> None:
    """Sets `param` to the modified rotation that zeroes y1, and updates d1, d2 and x1."""
    _call("rotmg", "ssssv", (), (), (d1, d2, x1, y1, param), types=(d1.real._tensor.element,) * 5)


def gemv(alpha: complex, a: Any, x: Any, beta: complex, y: Array, *, band: Band = None) -> None:
    """y = alpha·A·x + beta·y."""
    _call("gemv", "mvv", (alpha, beta), (a, x), (y,), 0, band)


def symv(
    alpha: complex,
    a: Any,
    x: Any,
    beta: complex,
    y: Array,
    *,
    lower: bool = False,
    band: Band = None,
) -> None:
    """y = alpha·A·x + beta·y, for a symmetric A."""
    _call("symv", "pvv", (alpha, beta), (a, x), (y,), _flags(lower), band)


def hemv(
    alpha: complex,
    a: Any,
    x: Any,
    beta: complex,
    y: Array,
    *,
    lower: bool = False,
    band: Band = None,
) -> None:
    """y = alpha·A·x + beta·y, for a Hermitian A."""
    _call("symv", "pvv", (alpha, beta), (a, x), (y,), _flags(lower) | _HERMITIAN, band)


def trmv(a: Any, x: Array, *, lower: bool = False, unit: bool = False, band: Band = None) -> None:
    """x = A·x, for a triangular A."""
    _call("trmv", "pv", (), (a,), (x,), _flags(lower, unit), band)


def trsv(a: Any, x: Array, *, lower: bool = False, unit: bool = False, band: Band = None) -> None:
    """x = A⁻¹·x, for a triangular A."""
    _call("trsv", "pv", (), (a,), (x,), _flags(lower, unit), band)


def ger(alpha: complex, x: Any, y: Any, a: Array) -> None:
    """A += alpha·x·yᵀ."""
    _call("ger", "vvm", (alpha,), (x, y), (a,))


def gerc(alpha: complex, x: Any, y: Any, a: Array) -> None:
    """A += alpha·x·yᴴ."""
    _call("ger", "vvm", (alpha,), (x, y), (a,), _CONJUGATE_Y)


def syr(alpha: complex, x: Any, a: Array, *, lower: bool = False) -> None:
    """A += alpha·x·xᵀ."""
    _call("syr", "vp", (alpha,), (x,), (a,), _flags(lower))


def her(alpha: float, x: Any, a: Array, *, lower: bool = False) -> None:
    """A += alpha·x·xᴴ."""
    _call("syr", "vp", _real(alpha), (x,), (a,), _flags(lower) | _HERMITIAN)


def syr2(alpha: complex, x: Any, y: Any, a: Array, *, lower: bool = False) -> None:
    """A += alpha·x·yᵀ + alpha·y·xᵀ."""
    _call("syr2", "vvp", (alpha,), (x, y), (a,), _flags(lower))


def her2(alpha: complex, x: Any, y: Any, a: Array, *, lower: bool = False) -> None:
    """A += alpha·x·yᴴ + conj(alpha)·y·xᴴ."""
    _call("syr2", "vvp", (alpha,), (x, y), (a,), _flags(lower) | _HERMITIAN)


def gemm(alpha: complex, a: Any, b: Any, beta: complex, c: Array) -> None:
    """C = alpha·A·B + beta·C. C may be float32 where A and B are 16-bit floats."""
    half = a._tensor.element if type(a) is type(c) is Array else ""
    is_mixed = half in ("float16", "bfloat16") and c._tensor.element == "float32"
    types = (half, half, "float32") if is_mixed else None
    _call("gemm", "bbb", (alpha, beta), (a, b), (c,), 0, None, types)


def symm(
    alpha: complex,
    a: Any,
    b: Any,
    beta: complex,
    c: Array,
    *,
    lower: bool = False,
    right: bool = False,
) -> None:
    """C = alpha·A·B + beta·C, for a symmetric A."""
    _call("symm", "bbb", (alpha, beta), (a, b), (c,), _flags(lower, right=right))


def hemm(
    alpha: complex,
    a: Any,
    b: Any,
    beta: complex,
    c: Array,
    *,
    lower: bool = False,
    right: bool = False,
) -> None:
    """C = alpha·A·B + beta·C, for a Hermitian A."""
    _call("symm", "bbb", (alpha, beta), (a, b), (c,), _flags(lower, right=right) | _HERMITIAN)


def syrk(alpha: complex, a: Any, beta: complex, c: Array, *, lower: bool = False) -> None:
    """C = alpha·A·Aᵀ + beta·C."""
    _call("syrk", "bb", (alpha, beta), (a,), (c,), _flags(lower))


def herk(alpha: float, a: Any, beta: float, c: Array, *, lower: bool = False) -> None:
    """C = alpha·A·Aᴴ + beta·C."""
    _call("syrk", "bb", _real(alpha, beta), (a,), (c,), _flags(lower) | _HERMITIAN)


def syr2k(alpha: complex, a: Any, b: Any, beta: complex, c: Array, *, lower: bool = False) -> None:
    """C = alpha·A·Bᵀ + alpha·B·Aᵀ + beta·C."""
    _call("syr2k", "bbb", (alpha, beta), (a, b), (c,), _flags(lower))


def her2k(alpha: complex, a: Any, b: Any, beta: float, c: Array, *, lower: bool = False) -> None:
    """C = alpha·A·Bᴴ + conj(alpha)·B·Aᴴ + beta·C."""
    _call("syr2k", "bbb", (alpha, *_real(beta)), (a, b), (c,), _flags(lower) | _HERMITIAN)


def trmm(
    alpha: complex,
    a: Any,
    b: Array,
    *,
    lower: bool = False,
    unit: bool = False,
    right: bool = False,
) -> None:
    """B = alpha·A·B, for a triangular A."""
    _call("trmm", "bb", (alpha,), (a,), (b,), _flags(lower, unit, right))


def trsm(
    alpha: complex,
    a: Any,
    b: Array,
    *,
    lower: bool = False,
    unit: bool = False,
    right: bool = False,
) -> None:
    """B = alpha·A⁻¹·B, for a triangular A."""
    _call("trsm", "bb", (alpha,), (a,), (b,), _flags(lower, unit, right))
