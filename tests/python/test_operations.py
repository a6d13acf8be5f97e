"""Operations as Python objects."""

import copy
import pickle
from typing import Any

import numpy as np
import pytest

import kgen
from kgen import Elementwise

COPIERS = [copy.copy, copy.deepcopy] + [
    lambda value, protocol=protocol: pickle.loads(pickle.dumps(value, protocol))
    for protocol in (0, pickle.HIGHEST_PROTOCOL)
]


class Named(Elementwise):
    name: str


@pytest.mark.parametrize("copier", COPIERS)
def test_copies_are_the_same_operation(copier: Any) -> None:
    x = np.ones(3, "f4")
    twice = Named("y = F * x", ["x"], ["y"], preamble="#define F 2", exact=True, fast_math=True)
    twice.name = "twice"
    for f in (twice, kgen.ops.exp, Elementwise.builtin("exp", exact=True)):
        assert type(copier(f)) is type(f)
        assert copier(f).inspect(x).source() == f.inspect(x).source()
    assert copier(twice).name == "twice"
    assert copier(twice)(x).tolist() == [2] * 3
    assert repr(copier(kgen.scalar(0.1 - 3j, "c64"))) == "c64(0.1,-3)"


def test_an_output_that_is_never_assigned_is_not_allocated() -> None:
    x = np.ones(2)
    half_done = Elementwise("a = x /* b = x */", ["x"], ["a", "b"])
    with pytest.raises(kgen.InvalidArgument, match="never assigns its output b"):
        half_done(x)
    a, b = half_done(x, out=(np.zeros(2), np.full(2, 7.0)))
    assert (a.tolist(), b.tolist()) == ([1, 1], [7, 7])


def test_an_expression_that_does_nothing_is_refused() -> None:
    x = np.ones(2)
    with pytest.raises(kgen.InvalidArgument, match="never assigns its output y"):
        Elementwise("2 * x", ["x"], ["y"])(x, out=x)
    assert Elementwise("kgen_check(x > 0)", ["x"], ["y"])(x, out=x) is x


def test_a_macro_may_assign_an_output() -> None:
    f = Elementwise("PUT(1, x)", ["x"], ["y1"], preamble="#define PUT(n, v) y##n = v")
    assert f(np.ones(1)).tolist() == [1]


def test_an_array_that_numpy_will_not_export_is_refused_by_name() -> None:
    for x in (np.ones(2, ">f4"), np.ones(2, "M8[s]"), np.ones(2, "u1,f4")["f1"]):
        with pytest.raises(kgen.InvalidArgument, match=r"ndarray of \S+ is refused") as caught:
            kgen.ops.abs(x)
        assert isinstance(caught.value, BufferError)


@pytest.mark.parametrize("value, dtype, bits", [(300, "u8", "44"), (2**31, "i32", "-2147483648")])
def test_a_scalar_that_wraps_warns(value: int, dtype: str, bits: str) -> None:
    with pytest.warns(UserWarning, match="wraps"):
        assert repr(kgen.scalar(value, dtype)) == f"{dtype}({bits})"


def test_masked_values_are_refused() -> None:
    masked, plain = np.ma.array([1.0, 2.0], mask=[False, True]), np.ones(2)
    with pytest.raises(kgen.InvalidArgument, match="masked array"):
        kgen.copy(plain, masked)
    with pytest.raises(kgen.InvalidArgument, match="masked array"):
        kgen.copy(masked, plain)
    assert kgen.copy(plain, np.ma.array([3.0, 4.0])).tolist() == [3, 4]


def test_many_tells_columns_apart() -> None:
    x = np.ones((3, 500), "f4")
    calls = [(column, float(k), column) for k, column in enumerate(x.T)]
    with pytest.raises(kgen.InvalidArgument, match="tensors 7 and 500"):
        kgen.ops.add.many([*calls, (x[2, 7:8], 1.0, np.empty(1, "f4"))])
    kgen.ops.add.many(calls)
    assert x.tolist() == [list(range(1, 501))] * 3


def test_a_call_refuses_what_it_cannot_take() -> None:
    x = np.ones(1)
    with pytest.raises(TypeError, match="'dtype'"):
        kgen.ops.copy(x, dtype="f32")
    with pytest.raises(TypeError, match="__init__"):
        Elementwise.__new__(Elementwise)(x)
    with pytest.raises(kgen.InvalidArgument, match="takes 1 outputs, but was given 2"):
        kgen.ops.copy(x, out=(x, x))
