"""Reductions against NumPy and exact arithmetic, and their spelling in Python."""

import copy
import pickle
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kgen

Run = Callable[..., Any]
Results = dict[str, np.ndarray]

NAN, INF = float("nan"), float("inf")
INTEGERS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
NARROW = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.bfloat16, np.float16]
BLOCK = np.arange(24, dtype="f4").reshape(2, 3, 4) % 7 - 2


@pytest.fixture(params=["host", "cuda"])
def run(request: pytest.FixtureRequest) -> Run:
    """Calls an operation on NumPy arrays, or on copies of them on the GPU."""
    if request.param == "host":
        return lambda operation, x, **keywords: operation(x, **keywords)
    cupy = request.getfixturevalue("cupy")

    def on_gpu(operation: kgen.Elementwise, x: np.ndarray, **keywords: Any) -> Any:
        if x.dtype.name.startswith("float8"):
            pytest.skip("CuPy has no 8-bit floats")
        result = operation(cupy.asarray(x), **keywords)
        return tuple(y.get() for y in result) if isinstance(result, tuple) else result.get()

    return on_gpu


@pytest.fixture(autouse=True)
def quiet_arithmetic() -> Iterator[None]:
    with np.errstate(all="ignore"):
        yield


def reductions(run: Run, x: np.ndarray, **dtypes: Any) -> Results:
    """The named functions of each row, from one kernel."""
    code = "".join(f"y_{name} = {name}(x);" for name in dtypes)
    operation = kgen.Reduction(code, ["x"], [f"y_{name}" for name in dtypes], axis=1)
    return dict(zip(dtypes, run(operation, x, out_dtype=tuple(dtypes.values())), strict=True))


def in_fixed_order(x: np.ndarray, combine: Any) -> np.ndarray:
    while x.shape[1] > 1:
        even = x.shape[1] // 2 * 2
        x = np.hstack([combine(x[:, 0:even:2], x[:, 1:even:2]), x[:, even:]])
    return x[:, 0]


def check_orderings(got: Results, x: np.ndarray) -> None:
    for name in ("amax", "amin", "argmax", "argmin", "any", "all"):
        assert_array_equal(got[name], getattr(np, name)(x, axis=1), name)


def orderings(dtype: Any) -> dict[str, Any]:
    return {"amax": dtype, "amin": dtype, "argmax": int, "argmin": int, "any": bool, "all": bool}


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_accumulate_in_64_bits(run: Run, dtype: Any) -> None:
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    x = np.random.default_rng(1).integers(low, high, (6, 37), dtype, endpoint=True)
    x[0], x[1], x[2], x[3] = low, high, 0, x[3] % 3
    wide = np.sum(x).dtype

    got = reductions(run, x, sum=wide, prod=wide, mean="f32", var="f32", **orderings(dtype))

    check_orderings(got, x)
    assert_array_equal(got["sum"], x.sum(1))
    assert_array_equal(got["prod"], x.prod(1))
    assert_array_equal(got["mean"], x.sum(1).astype("f4") / np.float32(37))
    rows = 4 if x.itemsize == 8 else 6  # The others' squares add up to more than f32 holds.
    assert_allclose(got["var"][:rows], x[:rows].astype("f4").var(1, dtype="f8"), rtol=1e-5)


@pytest.mark.parametrize("dtype", [*NARROW, np.float32, np.float64])
def test_floats_with_nans_infinities_zeros_and_ties(run: Run, dtype: Any) -> None:
    x = np.random.default_rng(2).normal(size=(12, 37))
    x[0, [5, 30]], x[1, 36], x[2, [0, 9]], x[3], x[4] = NAN, INF, (INF, -INF), -INF, 1.5
    x[5], x[6], x[7], x[8, [3, 20]], x[9, 0] = -0.0, 0.0, -0.0, 9, NAN
    x[6, 1::2], x[7, 36] = -0.0, 0.0
    x = x.astype(dtype)
    wide = np.float64 if dtype == np.float64 else np.float32

    got = reductions(run, x, sum=wide, prod=wide, mean=wide, var=wide, **orderings(wide))

    x = x.astype(wide)
    check_orderings(got, x)
    assert_array_equal(got["sum"], in_fixed_order(x, np.add))
    assert_array_equal(got["prod"], in_fixed_order(x, np.multiply))
    assert_array_equal(got["mean"], got["sum"] / wide(37))
    assert_allclose(got["var"], x.var(1, dtype="f8"), rtol=8 * np.finfo(wide).eps)
    signs = [list(np.signbit(got[name][5:8])) for name in ("sum", "amax", "amin")]
    assert signs == [[True, False, False], [True, False, False], [True, True, True]]


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers(run: Run, dtype: Any) -> None:
    x = (BLOCK[0, :, :3] + 1j * BLOCK[1, :, 1:]).astype(dtype)
    x[0, 1] = 0
    got = reductions(run, x, sum=dtype, prod=dtype, mean=dtype, any=bool, all=bool)
    for name, values in got.items():
        assert_allclose(values, getattr(np, name)(x, axis=1), rtol=1e-6, err_msg=name)
    with pytest.raises(kgen.InvalidArgument, match="max"):
        run(kgen.ops.max, x)


def test_variance_is_accurate_far_from_zero(run: Run) -> None:
    x = np.random.default_rng(3).normal(1e4, 1, 10_001).astype("f4")
    exact = [Fraction(float(value)) for value in x]
    mean = sum(exact) / len(exact)
    variance = sum((value - mean) ** 2 for value in exact) / len(exact)
    assert run(kgen.ops.var, x) == pytest.approx(float(variance), rel=2e-4)


def test_empty_rows_and_no_rows(run: Run) -> None:
    empty = np.ones((2, 0), "f4")
    got = reductions(run, empty, sum="f32", prod="f32", mean="f32", var="f32", any=bool, all=bool)
    assert_array_equal([values[1] for values in got.values()], [0, 1, NAN, NAN, False, True])
    assert not np.signbit(got["sum"]).any()
    last = kgen.Reduction("y = reduce(x, 5, [](float, float b) { return b; })", ["x"], ["y"])
    assert run(last, empty) == 5
    assert run(kgen.ops.max, empty, axis=0).shape == (0,)
    assert run(kgen.ops.softmax, empty, axis=0).shape == (2, 0)
    for name in ("max", "min", "argmax", "argmin"):
        with pytest.raises(kgen.InvalidArgument, match="no result for no elements"):
            run(getattr(kgen.ops, name), empty, axis=1)


@pytest.mark.parametrize(
    "name",
    [
        "sum",
        "prod",
        "mean",
        "var",
        "std",
        "max",
        "min",
        "argmax",
        "argmin",
        "any",
        "all",
        "count_nonzero",
    ],
)
def test_builtins_have_the_array_apis_dtypes(run: Run, name: str) -> None:
    x = BLOCK.astype("i1")
    expected = getattr(np, name)(x, axis=1)
    got = run(getattr(kgen.ops, name), x, axis=1)
    assert got.dtype == (np.float32 if expected.dtype == np.float64 else expected.dtype)
    assert_allclose(got, expected, rtol=1e-6)


def test_softmaxes_do_not_overflow(run: Run) -> None:
    x = np.array([[1000, 999, -INF], [-1000, -1001, -1002], [-INF] * 3, [INF, 0, 0], [NAN, 0, 0]])
    total = np.logaddexp.reduce(x, axis=1, keepdims=True)
    assert_allclose(run(kgen.ops.logsumexp, x, axis=1, keepdims=True), total, rtol=1e-15)
    expected = np.where(np.isfinite(total), x - total, NAN)
    assert_allclose(run(kgen.ops.log_softmax, x), expected, rtol=1e-11)
    assert_allclose(run(kgen.ops.softmax, x), np.exp(expected), rtol=1e-11)


@pytest.mark.parametrize("axis", [None, -1, (0, 2), (), np.int64(2)])
def test_axis_keepdims_and_out_are_numpys(axis: Any) -> None:
    for keepdims in (False, True):
        expected = BLOCK.sum(axis, keepdims=keepdims)
        assert_array_equal(kgen.ops.sum(BLOCK, axis=axis, keepdims=keepdims), expected, strict=True)
        out = np.zeros(expected.shape, "f4")
        assert kgen.ops.sum(BLOCK, axis=axis, out=out) is out
        assert_array_equal(out, expected)


@pytest.mark.parametrize("axis", [None, (), 0, -1])
def test_an_array_of_no_axes(axis: Any) -> None:
    x = np.array(2.5, "f4")
    assert_array_equal(kgen.ops.sum(x, axis=axis, keepdims=True), x, strict=True)


def test_full_and_reduced_outputs_and_their_pickles() -> None:
    code = "const float q = amax(x); y = x - q; r = q"
    made = kgen.Elementwise(code, ["x"], ["y", "r"], axis=-1, reduced=["r"])
    top = BLOCK.max(-1, keepdims=True)
    for shift in (made, pickle.loads(pickle.dumps(made))):
        y, r = shift(BLOCK)
        assert_array_equal(y, BLOCK - top)
        assert_array_equal(r, top, strict=True)
    assert made(BLOCK, keepdims=False)[1].shape == (2, 3)
    assert made.inspect(BLOCK, axis=(0, 1), arch="sm_90").plan()["axes"] == [0, 1]

    chi2 = copy.deepcopy(kgen.Reduction("y = sum((a - b) * (a - b))", ["a", "b"], ["y"]))
    assert isinstance(chi2, kgen.Reduction)
    assert_array_equal(chi2(BLOCK, 1.0), ((BLOCK - 1) ** 2).sum(), strict=True)


def test_many_calls_over_all_axes_may_differ_in_rank() -> None:
    arrays = [BLOCK, BLOCK[1], BLOCK[1, 1], BLOCK[1, 1, 1, ...]]
    totals = np.zeros(4, "f4")
    kgen.ops.sum.many([(x, totals[i, ...]) for i, x in enumerate(arrays)])
    assert list(totals) == [x.sum() for x in arrays]
    rows = np.zeros((2, 3), "f4")
    kgen.ops.sum.many(zip(BLOCK, rows, strict=True), axis=-1)
    assert_array_equal(rows, BLOCK.sum(-1))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"axis": 3}, kgen.InvalidArgument, "axis 3 is out of range"),
        ({"axis": 1 << 70}, kgen.InvalidArgument, "out of range"),
        ({"axis": (2, 2)}, kgen.InvalidArgument, "axis 2 is given twice"),
        ({"axis": (2, -1)}, kgen.InvalidArgument, "axis 2 is given twice"),
        ({"axis": 1.0}, TypeError, "axis must be an int"),
        ({"axis": True}, TypeError, "axis must be an int"),
        ({"axis": 0}, kgen.InvalidArgument, "neither the call's shape"),
        ({}, kgen.InvalidArgument, "is reduced, so its shape"),
    ],
)
def test_bad_axes_write_nothing(
    keywords: dict[str, Any], error: type[Exception], message: str
) -> None:
    out = np.full((2, 3), 7, "f4")
    with pytest.raises(error, match=message):
        kgen.ops.sum(BLOCK, out=out, **keywords)
    assert (out == 7).all()


def test_keywords_that_do_not_suit_the_operation() -> None:
    with pytest.raises(kgen.InvalidArgument, match="needs axes"):
        kgen.Elementwise("y = sum(x)", ["x"], ["y"])(BLOCK)
    with pytest.raises(kgen.InvalidArgument, match="has no reduction"):
        kgen.ops.abs(BLOCK, axis=0)
    with pytest.raises(kgen.InvalidArgument, match="has no reduction"):
        kgen.Reduction("y = x", ["x"], ["y"])
    with pytest.raises(kgen.InvalidArgument, match="names 'r', but the outputs are y"):
        kgen.Elementwise("y = sum(x)", ["x"], ["y"], reduced=["r"])
    with pytest.raises(kgen.InvalidArgument, match="with coord"):
        kgen.Reduction("y = sum(x * coord(-1))", ["x"], ["y"])(BLOCK, axis=())


@pytest.mark.parametrize(
    ("function", "dtype", "message"),
    [
        ("sum", "u1", "a large total"),
        ("argmax", "f2", "a large position"),
        ("mean", "i4", "floats"),
    ],
)
def test_warns_if_the_arrays_dtype_may_not_hold_the_result(
    function: str, dtype: Any, message: str
) -> None:
    with pytest.warns(UserWarning, match=message):
        kgen.Reduction(f"y = {function}(x)", ["x"], ["y"]).inspect(np.ones(3, dtype))
