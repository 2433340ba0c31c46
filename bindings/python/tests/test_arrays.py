"""Arrays give what NumPy gives."""

import copy
import logging
import operator
import pickle
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from conftest import same, whole

import anycl
from anycl import _operators, asarray

pytestmark = pytest.mark.usefixtures("device")

TYPES = [*"?bBhHiIlLqQefdFD", ml_dtypes.bfloat16]
SPECIAL = np.array([0.0, -0.0, 0.5, -1.0, 2.5, 3.0, -70.0, 1e30, np.inf, -np.inf, np.nan], "f")


def awkward(x: np.ndarray) -> list[np.ndarray]:
    """Matrices of x's shape that lie in memory in every way that NumPy allows."""
    unaligned = np.ndarray(x.shape, x.dtype, b"\0" + x.tobytes(), offset=1)
    swapped = x.astype(x.dtype.newbyteorder())
    spread = np.repeat(x, 2, axis=1)[:, ::2]
    broadcast = np.broadcast_to(x[0], x.shape)
    return [
        np.asfortranarray(x),
        x[::-1, ::-1],
        swapped,
        swapped.T.copy().T,
        unaligned,
        spread,
        broadcast,
    ]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_comes_back(dtype: Any) -> None:
    for shape in [(), (0,), (2, 0, 3), (3, 5)]:
        x = whole(*shape, dtype=dtype)
        array = asarray(x)
        assert (array.shape, array.dtype, array.size, array.ndim) == (shape, dtype, x.size, x.ndim)
        same(array, x)
        same(anycl.zeros(shape, dtype), np.zeros(shape, dtype))


def test_any_layout_is_read() -> None:
    b = whole(40, 3)
    for x in awkward(whole(50, 40)):
        plain = x.astype("f", order="C")
        same(asarray(x), plain)
        same(anycl.matmul(x, b), plain @ b)
        same(anycl.matmul(b.T, x.T), b.T @ plain.T)


def test_arrays_on_the_host_are_copies() -> None:
    x = np.ones(5000, "f")
    array = asarray(x)
    x[:] = 2
    np.asarray(array)[:] = 3
    same(array, np.ones(5000, "f"))
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(array, copy=False)


def test_dlpack_is_read() -> None:
    class Foreign:
        x = whole(3, 4).T
        __dlpack__, __dlpack_device__ = x.__dlpack__, x.__dlpack_device__

    class Flagged(Foreign):
        def resolve_neg(self) -> Any:
            return SimpleNamespace(resolve_conj=lambda: -self.x)

    same(asarray(Flagged()), -Foreign.x)
    same(asarray(Foreign()), Foreign.x)
    same(anycl.matmul(Foreign(), whole(3, 2)), Foreign.x @ whole(3, 2))


@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 4), (4, 5)),
        ((4,), (4,)),
        ((4,), (2, 4, 5)),
        ((2, 3, 4), (4,)),
        ((2, 1, 3, 4), (5, 4, 2)),
        ((3, 0), (0, 2)),
        ((0, 4), (4, 2)),
    ],
)
def test_matmul_broadcasts(shapes: tuple[tuple[int, ...], ...]) -> None:
    a, b = whole(*shapes[0]), whole(*shapes[1], seed=1)
    assert type(anycl.matmul(a, b)) is type(a @ b)
    same(anycl.matmul(a, b), a @ b)
    for result in (asarray(a) @ asarray(b), a @ asarray(b), anycl.matmul(asarray(a), b)):
        assert isinstance(result, anycl.Array)
        same(result, a @ b)


@pytest.mark.parametrize("types", ["ee", "ef", "fd", "fF", "dF", "bf", "if", "il", "??"])
def test_matmul_promotes(types: str) -> None:
    a, b = whole(3, 4, dtype=types[0]), whole(5, 4, dtype=types[1], seed=1)
    same(anycl.matmul(a, b.T), a @ b.T)
    same(asarray(a) @ asarray(b).T, a @ b.T)


def test_views_share_their_elements() -> None:
    s = np.s_
    keys = [
        1,
        s[-1, ::-2],
        s[..., None, 1:3],
        s[:, 9:],
        s[::-1, 2, -9:9],
        s[1, 2, 3],
        (),
        s[:: 2**70],
    ]
    for key in [*keys, np.int8(-2), s[2:1], s[-9::-1], [1, 0], s[:, [0, 2], 1], True]:
        x = np.arange(24, dtype="f").reshape(2, 3, 4)
        array = asarray(x)
        same(array[key], x[key])
        array[key], x[key] = -1, -1
        same(array, x)
    for view in (
        lambda a: a.T,
        lambda a: a.mT[1],
        lambda a: a.transpose(1, -1, 0),
        lambda a: a.reshape(-1, 4)[::2],
        lambda a: a[:, :, ::2].reshape((6, 2)),
    ):
        x = np.arange(24, dtype="f").reshape(2, 3, 4)
        array = asarray(x)
        same(view(array), view(x))
        view(array)[...] *= 2
        view(x)[...] *= 2
        same(array, x)
    same(array.T.reshape(4, 6), x.T.reshape(4, 6))


def test_one_element_is_a_copy() -> None:
    x = np.arange(1, 5, dtype="f")
    array = asarray(x)
    for it in (x, array):
        it[0], it[1] = it[1], it[0]
        total = it[2]
        total += 10
        it[3] += total
        view = it[0, ...]
        view *= 3
    same(array, x)


def test_assignment_may_overlap() -> None:
    x = np.arange(900, dtype="f").reshape(30, 30)
    array = asarray(x)
    for it in (x, array):
        it[1:] = it[:-1]
        it[...] = it.T
        it[0] = it[:, 1][::-1]
        it += it.T
        it[2] = np.array([[1.5]])
    same(array, x)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("function", _operators.ELEMENTWISE, ids=lambda it: it.__name__)
def test_functions_agree_on_special_values(
    function: np.ufunc, caplog: pytest.LogCaptureFixture
) -> None:
    caplog.set_level(logging.INFO)
    inputs = [SPECIAL, SPECIAL[:, None]][: function.nin]
    ours = function(*map(asarray, inputs))
    np.testing.assert_allclose(np.asarray(ours), function(*inputs), rtol=2e-6, strict=True)
    assert "on the host" not in caplog.text


@pytest.mark.parametrize("dtype", "efdFbl?")
def test_arithmetic_promotes(dtype: str) -> None:
    x = whole(2, 3, dtype=dtype)
    for other in (2, 0.5, 1j, np.float32(2), whole(3, seed=1), [1, 2, 3], x):
        for operation in (operator.add, operator.mul):
            same(operation(asarray(x), other), operation(x, other))
    same(whole(3) - asarray(x), whole(3) - x)
    same(asarray(x) + asarray(whole(2, 1)), x + whole(2, 1))
    same(asarray(x) != 1, x != 1)


def test_a_result_never_shares_its_input() -> None:
    array = asarray(np.ones((1, 3), "f"))
    for result in (array + 0, array * 1, array.sum(0, keepdims=True), +array, copy.copy(array)):
        result[...] = 7
    same(array, np.ones((1, 3), "f"))


def test_complex_parts() -> None:
    z = whole(3, 4, dtype="F")
    for function in (
        lambda a: a.real,
        lambda a: a.T.imag,
        lambda a: a.conj(),
        lambda a: -a.T - a[0, 0],
        abs,
    ):
        same(function(asarray(z)), function(z))


def test_results_go_to_out() -> None:
    x, array = whole(6), asarray(whole(6))
    for it in (x, array):
        assert np.add(it, 1, out=it) is it
        assert np.add(it, 1, out=it, where=it > 0) is it
        np.add.at(it, [0, 0], 1)
    same(array, x)
    host = np.ones(6, "f")
    host += array
    same(host, x + 1)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min"])
def test_reductions(name: str) -> None:
    x = whole(2, 4, 8)
    x[0, 1, 2], x[1, 2] = np.nan, -np.inf
    for options in ({}, {"axis": -1}, {"axis": (1, 0), "keepdims": True}, {"axis": ()}):
        same(getattr(asarray(x), name)(**options), getattr(x, name)(**options))
    for y in (whole(8, dtype="b"), whole(8, dtype="F"), whole(), whole(4, 8)[:, ::-2]):
        same(getattr(np, name)(asarray(y)), getattr(np, name)(y))


def test_work_on_the_host_is_logged(device: anycl.Device, caplog: pytest.LogCaptureFixture) -> None:
    np.arctan(asarray(whole(3)))
    assert ("arctan of float32 on the host" in caplog.text) == (device.kind != "native")


def test_conversions_to_python() -> None:
    array = asarray([[1.5, 2], [3, 4]], "f")
    assert repr(array) == (
        f"Array([[1.5, 2. ],\n       [3. , 4. ]], shape=(2, 2), dtype=float32, on {array.device.name})"
    )
    assert [float(row[0]) for row in array] == [1.5, 3]
    assert f"{array[0, 0]:.2f}" == "1.50"
    same(pickle.loads(pickle.dumps(array)), array)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "3 columns, and B has 2 rows", lambda a: a @ a),
        (ValueError, "do not agree", lambda a: anycl.matmul(whole(2, 3), whole(2, 3))),
        (ValueError, "at least one axis", lambda a: a @ np.float32(2)),
        (ValueError, "broadcast", lambda a: a + a.T),
        (ValueError, "broadcast", lambda a: operator.setitem(a, 0, a)),
        (ValueError, "does not fit", lambda a: operator.imatmul(a, whole(3, 1))),
        (ValueError, "size 6 into shape", lambda a: a.reshape(4, -1)),
        (ValueError, "axis 2", lambda a: a.sum(2)),
        (ValueError, "zero-size", lambda a: a[:0].max()),
        (ValueError, "ambiguous", bool),
        (ValueError, "negative size", lambda a: anycl.zeros(-1)),
        (IndexError, "out of bounds for axis 1", lambda a: a[0, 3]),
        (IndexError, "too many", lambda a: a[0, 0, 0]),
        (TypeError, "complex64 cannot be stored", lambda a: operator.iadd(a, 1j)),
        (TypeError, "cannot hold <U4", lambda a: asarray(["text"])),
        (TypeError, "masked", lambda a: a + np.ma.masked_equal([1, 2, 3], 2)),
        (MemoryError, ".", lambda a: anycl.zeros(2**57)),
    ],
)
def test_errors_name_the_cause(error: type[Exception], words: str, call: Any) -> None:
    with pytest.raises(error, match=words):
        call(asarray(whole(2, 3)))
