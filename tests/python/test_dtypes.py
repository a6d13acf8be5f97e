"""A call's dtypes, and how Python's numbers get theirs."""

import math
import warnings
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgen
from kgen import Elementwise, ops

pytestmark = pytest.mark.filterwarnings("error")

MASK = np.array([True, False])


def scale() -> Elementwise:
    """A new one, since each operation warns only once."""
    return Elementwise("y = x * s", ["x", "s"], ["y"])


@pytest.mark.parametrize(
    ("operation", "x", "number", "dtype"),
    [
        (scale(), np.array([3, 70], "i4"), 0.1, "float64"),
        (ops.multiply, np.array([3, 70], "f4"), 0.1, "float64"),
        (ops.multiply, np.array([3, 70], "f4"), 0.1j, "complex128"),
        (ops.add, np.array([2**40 + 1], "i8"), 1e12, "int64"),
        (ops.divide, np.array([1, 2], "i2"), 3, "float64"),
    ],
)
def test_a_number_is_as_wide_as_the_output(operation: Any, x: Any, number: Any, dtype: str) -> None:
    reference = {ops.add: np.add, ops.divide: np.divide}.get(operation, np.multiply)
    expected = reference(x.astype("f8"), number).tolist()
    assert operation(x, number, out_dtype=dtype).tolist() == expected
    assert operation(x, number, out=np.empty(x.shape, dtype)).tolist() == expected


@given(st.floats(-(2.0**62), 2.0**62))
def test_a_float_goes_straight_into_an_integer(value: float) -> None:
    assert kgen.fill(np.empty(1, "i8"), value).item() == int(value)
    assert ops.where(MASK, value, 0, out_dtype="i64").tolist() == [int(value), 0]


@pytest.mark.parametrize(("dtype", "bits"), [("f2", 10), (ml_dtypes.bfloat16, 7)])
def test_a_stored_number_is_rounded_once(dtype: Any, bits: int) -> None:
    above_a_tie, rounded = 1 + 2.0 ** -(bits + 1) + 2.0**-40, 1 + 2.0**-bits
    zeros = np.zeros(2, dtype)
    assert kgen.fill(np.empty(1, dtype), above_a_tie).item() == rounded
    assert ops.maximum(zeros, above_a_tie).tolist() == [rounded] * 2
    assert ops.where(MASK, zeros, above_a_tie).tolist() == [0, rounded]


def test_comparisons_round_a_number_to_the_floats_beside_it() -> None:
    x = np.array([0.1, 0.7, 2048], "f2")
    assert ops.equal(x, 0.7).tolist() == [False, True, False]
    assert ops.less(x, 2049).tolist() == [True, True, False]
    assert ops.equal(np.float32([0.1]), 0.1, out_dtype="f64").tolist() == [1]
    assert ops.nextafter(x, -1.0).tolist() == np.nextafter(x, -1.0).tolist()
    assert ops.nextafter(x, 4000).tolist() == np.nextafter(x, 4000).tolist()


def test_comparisons_with_integers_are_exact() -> None:
    assert ops.less(np.array([2**24, 2**24 + 1], "i4"), 2.0**24 + 1).tolist() == [True, False]
    assert ops.less(np.array([2, 3], "u1"), 2 + 1e-9).tolist() == [True, False]
    assert ops.less(np.array([0, 255], "u1"), 256).all()
    assert ops.logical_and(np.float32([0, 1]), 1e-300).tolist() == [False, True]


@pytest.mark.parametrize("condition", ["u1", "u8", "f2", "f8"])
def test_a_condition_has_no_part_in_the_dtype(condition: str) -> None:
    whole = ops.where(MASK.astype(condition), 70_000, -3)
    real = ops.where(MASK.astype(condition), 1e6, 2)
    assert (whole.dtype, whole.tolist()) == ("i8", [70_000, -3])
    assert (real.dtype, real.tolist()) == ("f4", [1e6, 2])


@pytest.mark.parametrize(
    ("name", "dtype", "numbers"),
    [
        ("maximum", "i1", [128]),
        ("minimum", "u1", [-1]),
        ("clip", "i2", [40_000, 50_000]),
        ("clip", "u2", [-9, -1]),
        ("remainder", "i1", [200]),
        ("remainder", "u1", [-3]),
        ("floor_divide", "u4", [-2]),
    ],
)
def test_an_int_that_would_wrap_the_result_is_refused(name: str, dtype: str, numbers: Any) -> None:
    x = np.array([0, 1, -1]).astype(dtype)
    with pytest.raises(OverflowError, match=f"does not fit .* {x.dtype}"):
        getattr(ops, name)(x, *numbers)
    expected = getattr(np, name)(x.astype("i8"), *numbers)
    assert getattr(ops, name)(x, *numbers, out_dtype=int).tolist() == expected.tolist()


def test_an_int_out_of_range_that_does_no_harm_is_taken() -> None:
    x = np.array([0, 7, 255], "u1")
    assert ops.clip(x, -5, 300).tolist() == ops.remainder(x, 1000).tolist() == [0, 7, 255]
    assert ops.add(x, -1).tolist() == [255, 6, 254]
    assert ops.bitwise_and(x, ~1).tolist() == [0, 6, 254]


def test_a_stored_int_wraps_only_as_a_bit_pattern() -> None:
    with pytest.warns(UserWarning, match="-1 does not fit .* uint8, and wraps"):
        assert Elementwise.builtin("fill")(-1, out=np.empty(1, "u1")) == 255
    with pytest.raises(OverflowError, match="256"):
        kgen.fill(np.empty(1, "u1"), 256)
    with pytest.raises(OverflowError, match="300"):
        ops.where(MASK, np.ones(2, "i1"), 300)


def test_an_int_past_64_bits_needs_doubles() -> None:
    assert ops.multiply(np.ones(1), -(10**30)).item() == -1e30
    assert scale()(np.ones(1, "i4"), 10**30, out_dtype=float).item() == 1e30
    assert repr(kgen.scalar(10**30, float)) == "f64(1e+30)"
    with pytest.raises(OverflowError, match="64 bits"):
        ops.add(np.ones(1, "i8"), 2**64)
    with pytest.raises(OverflowError):
        ops.add(np.ones(1), 10**400)


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2"])
def test_clip_takes_none_for_no_bound(dtype: str) -> None:
    x, one = np.array([0, 1, -100]).astype(dtype), np.ones((), dtype).item()
    for low, high in [(None, one), (one, None), (None, None)]:
        y = ops.clip(x, low, high)
        expected = x if low is high else np.clip(x, low, high)
        assert (y.dtype, y.tolist()) == (x.dtype, expected.tolist())


def test_none_is_no_other_operand() -> None:
    with pytest.raises(TypeError, match="NoneType"):
        ops.maximum(np.ones(1), None)


def test_a_typed_scalar_of_a_higher_kind_widens_an_expression() -> None:
    assert scale()(np.array([3], "i2"), np.float64(0.1)).tolist() == [3 * 0.1]
    assert scale()(np.ones(1, "f4"), kgen.scalar(2j, "c64")).tolist() == [2j]
    assert scale()(np.ones(1, "f2"), np.float32(2)).dtype == "f2"


@pytest.mark.parametrize(
    ("expression", "s", "kept"),
    [
        ("y = x * s", 0.5, 1),
        ("y = x + s", 256, 3),
        ("y = x * 0.5f * s", 1, 1),
        ("y = sqrt(x * s)", 1, 1),
    ],
)
def test_a_dtype_that_may_be_too_narrow_warns_once(expression: str, s: Any, kept: int) -> None:
    f, x = Elementwise(expression, ["x", "s"], ["y"]), np.array([3], "u1")
    assert f(x, s, out_dtype="u8").item() == f(x, s, out=np.empty(1, "u1")).item() == kept
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        assert [(y.dtype, y.item()) for y in (f(x, s), f(x, s))] == [("u1", kept)] * 2
    assert [("out_dtype" in str(w.message), w.filename) for w in seen] == [(True, __file__)]


def test_integer_expressions_do_not_warn() -> None:
    f = Elementwise("y = (exp & 0xfe) + s /* 1.5 */ + 'e' - 101", ["exp", "s"], ["y"])
    assert f(np.array([3], "u1"), 2).item() == 4


@pytest.mark.parametrize(
    "dtype", [bool, int, float, complex, np.intc, np.ubyte, np.longlong, np.csingle, np.dtype("i8")]
)
def test_types_name_dtypes(dtype: Any) -> None:
    assert ops.copy(np.ones(0), out_dtype=dtype).dtype == np.dtype(dtype)


@pytest.mark.parametrize("name", ["f8", "f4", "i4", "u1", "c16", "float", "int", "fp8"])
def test_no_hint_changes_a_dtypes_kind_or_width(name: str) -> None:
    with pytest.raises(kgen.InvalidArgument, match="bits, not bytes") as error:
        kgen.scalar(math.pi, name)
    assert "did you mean" not in str(error.value)
