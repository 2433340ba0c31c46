"""Each BLAS routine gives what its formula gives in NumPy."""

from typing import Any

import numpy as np
import pytest
from conftest import same, whole

from anycl import asarray, blas, zeros

pytestmark = pytest.mark.usefixtures("device")

# Complex numbers tell a transpose from a conjugate transpose.
A, B, C = (whole(4, 4, dtype="F", seed=seed) for seed in range(3))
x, y = A[0] + 1, B[1]
UPPER, LOWER = np.triu(np.ones((4, 4), bool)), np.tril(np.ones((4, 4), bool))
SYMMETRIC = np.triu(A) + np.triu(A, 1).T
HERMITIAN = np.tril(A, -1) + np.tril(A, -1).conj().T + np.diag(A.diagonal().real)
UNIT = np.tril(A, -1) + np.eye(4, dtype="F")
REAL_DIAGONAL = C - 1j * np.diag(C.diagonal().imag)
# The main diagonal and the one below it, row after row.
BAND = np.stack([np.roll(np.append(A.diagonal(-1), A[0, 0]), 1), A.diagonal()], axis=1)
BANDED = np.triu(np.tril(A), -1)


def upper(update: np.ndarray, old: np.ndarray = C) -> np.ndarray:
    return np.where(UPPER, old + update, old)


xy, xyh, ABt, ABh = np.outer(x, y), np.outer(x, y.conj()), A @ B.T, A @ B.conj().T

# Each row has a routine, its arguments, of which the last is the output, its options and its result.
CASES: list[tuple[Any, tuple[Any, ...], dict[str, Any], np.ndarray]] = [
    (blas.scal, (2j, y), {}, 2j * y),
    (blas.scal, (2, y), {}, 2 * y),
    (blas.axpy, (2j, x, y), {}, 2j * x + y),
    (blas.gemv, (2, A, x, 1j, y), {}, 2 * A @ x + 1j * y),
    (blas.gemv, (1, BAND, x, 0, y), {"band": (1, 0)}, BANDED @ x),
    (blas.symv, (1, A, x, 1, y), {}, SYMMETRIC @ x + y),
    (blas.symv, (1, A[UPPER], x, 1, y), {}, SYMMETRIC @ x + y),
    (blas.hemv, (1, A[LOWER], x, 0, y), {"lower": True}, HERMITIAN @ x),
    (blas.trmv, (A, y), {}, np.triu(A) @ y),
    (blas.trmv, (BAND, y), {"lower": True, "band": (1, 0)}, BANDED @ y),
    (blas.trsv, (A, UNIT @ y), {"lower": True, "unit": True}, y),
    (blas.ger, (2, x, y, C), {}, C + 2 * xy),
    (blas.gerc, (2, x, y, C), {}, C + 2 * xyh),
    (blas.syr, (1j, x, C), {}, upper(1j * np.outer(x, x))),
    (blas.syr, (1, x, C[LOWER]), {"lower": True}, (C + np.outer(x, x))[LOWER]),
    (blas.her, (2, x, C), {}, upper(2 * np.outer(x, x.conj()), REAL_DIAGONAL)),
    (blas.syr2, (1, x, y, C), {}, upper(xy + xy.T)),
    (blas.her2, (1j, x, y, C), {}, upper(1j * xyh - 1j * xyh.conj().T, REAL_DIAGONAL)),
    (blas.gemm, (2, A, B, 1j, C), {}, 2 * A @ B + 1j * C),
    (blas.gemm, (1, np.stack([A, C]), B, 0, np.stack([C, C])), {}, np.stack([A, C]) @ B),
    (blas.symm, (1, A, B, 1, C), {"right": True}, B @ SYMMETRIC + C),
    (blas.hemm, (1, A, B, 0, C), {"lower": True}, HERMITIAN @ B),
    (blas.syrk, (1, A, 1, C), {}, upper(A @ A.T)),
    (blas.herk, (1, A, 1, C), {}, upper(A @ A.conj().T, REAL_DIAGONAL)),
    (blas.syr2k, (1, A, B, 1, C), {}, upper(ABt + ABt.T)),
    (blas.her2k, (1, A, B, 1, C), {}, upper(ABh + ABh.conj().T, REAL_DIAGONAL)),
    (blas.trmm, (2, A, B), {"right": True}, 2 * B @ np.triu(A)),
    (blas.trsm, (1, A, UNIT @ B), {"lower": True, "unit": True}, B),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_routine(case: tuple[Any, ...]) -> None:
    routine, arguments, options, expected = case
    plain, backwards = asarray, lambda it: asarray(it[::-1].copy())[::-1]
    for place in (plain, backwards, lambda it: asarray(np.asfortranarray(it))):
        given = [place(it) if isinstance(it, np.ndarray) else it for it in arguments]
        routine(*given, **options)
        same(given[-1], expected)


def test_reductions_take_any_step() -> None:
    ours, size = asarray(x)[::-1], np.abs(x.real) + np.abs(x.imag)
    same(blas.dot(ours, y), x[::-1] @ y)
    same(blas.dotc(ours, y), np.vdot(x[::-1], y))
    same(blas.asum(ours), size.sum())
    assert int(blas.iamax(ours)) == size[::-1].argmax()
    assert float(blas.nrm2(ours)) == pytest.approx(np.linalg.norm(x), rel=1e-6)


def test_rotations_of_columns() -> None:
    host, array = A.real.copy(), asarray(A.real)
    blas.swap(array[:, 0], array[::-1, 1])
    same(array[:, :2], np.stack([host[::-1, 1], host[::-1, 0]], axis=1))
    blas.rot(2, 3, array[:, 2], array[:, 3])
    same(array[:, 2:], host[:, 2:] @ np.array([[2, -3], [3, 2]], "f"))
    numbers = asarray([3, 4, 0, 0], "f")
    with pytest.raises(TypeError, match="ElementCopy"):
        blas.rotg(*numbers)
    blas.rotg(*(numbers[at, ...] for at in range(4)))
    np.testing.assert_allclose(numbers.numpy()[[0, 2, 3]], [5, 0.6, 0.8], rtol=1e-6)
    param, pair = zeros(5, "f"), asarray([[4], [2]], "f")
    blas.rotmg(*(asarray(it, "f") for it in (1, 1, 4, 2)), param)
    blas.rotm(param, *pair)
    same(pair, np.array([[5], [0]], "f"))


def test_an_input_may_be_the_output() -> None:
    host = whole(40, 40)
    array = asarray(host)
    blas.gemm(1, array, array.T, 1, array)
    same(array, host @ host.T + host)


def test_halves_are_summed_into_floats() -> None:
    a, c = asarray(np.full((2, 3), 1000, "e")), zeros((2, 2), "f")
    blas.gemm(1, a, a.T, 0, c)
    same(c, np.full((2, 2), 3e6, "f"))


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "writes to an anycl.Array", lambda a: blas.scal(2, whole(3))),
        (TypeError, "float32, not of float64", lambda a: blas.axpy(1, np.ones(3), a[0])),
        (TypeError, "not in int64", lambda a: blas.dot([1], [1])),
        (TypeError, "must be real", lambda a: blas.scal(1j, a[0])),
        (ValueError, "with 1 axes", lambda a: blas.scal(2, a)),
        (ValueError, "do not agree", lambda a: blas.gemm(1, a, a[:2], 0, a)),
        (ValueError, "outputs of swap overlap", lambda a: blas.swap(a[0], a[:, 0])),
        (ValueError, "has 6 elements", lambda a: blas.trmv(a[0], a[1])),
        (ValueError, "2 diagonals", lambda a: blas.trmv(a, a[1], band=(0, 1))),
    ],
)
def test_errors_name_the_cause(error: type[Exception], words: str, call: Any) -> None:
    array = asarray(whole(3, 3))
    with pytest.raises(error, match=words):
        call(array)
    same(array, whole(3, 3))
