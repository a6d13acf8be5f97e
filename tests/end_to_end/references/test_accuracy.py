"""The maths functions, against mpmath and the error bounds in CUDA's programming guide."""

from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath
import numpy as np
import pytest
from compare import require, same_bits, ulps_apart
from kgen_command import Device
from samples import DTYPES, all_pairs, special_values

POINTS = 400

# The host device calls the C library, whose errors have other bounds.
HOST_ALLOWANCE = 3


class Bound(NamedTuple):
    exact: Callable[..., Any]
    f32: int  # In ulps from the correctly rounded result.
    f64: int
    low: float = -1e6  # The range of each argument.
    high: float = 1e6


BOUNDS = {
    "acos(a)": Bound(mpmath.acos, 2, 2, -1, 1),
    "acosh(a)": Bound(mpmath.acosh, 4, 3, 1),
    "asin(a)": Bound(mpmath.asin, 2, 2, -1, 1),
    "asinh(a)": Bound(mpmath.asinh, 3, 3),
    "atan(a)": Bound(mpmath.atan, 2, 2),
    "atan2(a, b)": Bound(mpmath.atan2, 3, 2),
    "atanh(a)": Bound(mpmath.atanh, 3, 2, -1, 1),
    "cbrt(a)": Bound(mpmath.cbrt, 1, 1, 0),
    "cos(a)": Bound(mpmath.cos, 2, 2),
    "cosh(a)": Bound(mpmath.cosh, 2, 1, -88, 88),
    "divide(a, b)": Bound(mpmath.fdiv, 0, 0),
    "erf(a)": Bound(mpmath.erf, 2, 2, -6, 6),
    "erfc(a)": Bound(mpmath.erfc, 4, 5, -6, 9),
    "exp(a)": Bound(mpmath.exp, 2, 1, -100, 88),
    "exp10(a)": Bound(lambda a: 10**a, 2, 1, -38, 38),
    "exp2(a)": Bound(lambda a: 2**a, 2, 1, -140, 127),
    "expm1(a)": Bound(mpmath.expm1, 1, 1, -88, 88),
    "fma(a, b, a)": Bound(lambda a, b: a * b + a, 0, 0),
    "hypot(a, b)": Bound(mpmath.hypot, 3, 2),
    "lgamma(a)": Bound(mpmath.loggamma, 6, 4, 0),
    "log(a)": Bound(mpmath.log, 1, 1, 0),
    "log10(a)": Bound(mpmath.log10, 2, 1, 0),
    "log1p(a)": Bound(mpmath.log1p, 1, 1, -1),
    "log2(a)": Bound(lambda a: mpmath.log(a, 2), 1, 1, 0),
    "pow(a, b)": Bound(mpmath.power, 4, 2, 0, 20),
    "rsqrt(a)": Bound(lambda a: 1 / mpmath.sqrt(a), 2, 1, 0),
    "sin(a)": Bound(mpmath.sin, 2, 2),
    "sinh(a)": Bound(mpmath.sinh, 3, 2, -88, 88),
    "sqrt(a)": Bound(mpmath.sqrt, 0, 0, 0),
    "tan(a)": Bound(mpmath.tan, 4, 2),
    "tanh(a)": Bound(mpmath.tanh, 2, 1, -20, 20),
    "tgamma(a)": Bound(mpmath.gamma, 5, 10, 0, 30),
}


def spread(bound: Bound, rng: np.random.Generator) -> np.ndarray:
    """Half of the points evenly over the range, and half crowded toward 0 or its nearest end."""
    even = rng.uniform(bound.low, bound.high, POINTS)
    centre = max(bound.low, 0)
    return centre + (even - centre) * 10.0 ** -(
        rng.uniform(0, 8, POINTS) * rng.integers(2, size=POINTS)
    )


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_errors_stay_within_the_documented_bounds(device: Device, dtype: str) -> None:
    # One kernel computes every function everywhere; each is judged on its own row of inputs.
    rng = np.random.default_rng(0)
    a, b = (
        np.stack([spread(bound, rng) for bound in BOUNDS.values()]).astype(DTYPES[dtype])
        for _ in "ab"
    )
    results = device.evaluate(dict.fromkeys(BOUNDS, dtype), {"a": a.ravel(), "b": b.ravel()})
    for row, (formula, bound) in enumerate(BOUNDS.items()):
        arguments = [a[row], b[row]] if ", b" in formula else [a[row]]
        with mpmath.workprec(160):
            exact = [
                bound.exact(*(mpmath.mpf(float(x)) for x in point))
                for point in zip(*arguments, strict=True)
            ]
        want = np.array([float(value) for value in exact], DTYPES[dtype])
        got = results[formula].reshape(a.shape)[row]
        allowed = getattr(bound, dtype)
        if device.name == "host" and allowed > 0:
            allowed += HOST_ALLOWANCE
        require(ulps_apart(got, want) <= allowed, formula, got, want, *arguments)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_special_values_of_the_functions_that_are_not_builtins(device: Device, dtype: str) -> None:
    a, b = all_pairs(special_values(dtype))
    wanted = {
        "fabs(a)": np.fabs(a),
        "fmod(a, b)": np.fmod(a, b),
        "fdim(a, b)": np.where(a <= b, 0, a - b),
        "rint(a)": np.rint(a),
        "nearbyint(a)": np.rint(a),
        "ldexp(a, -3)": np.ldexp(a, -3),
        "[&] { int e; return frexp(a, &e); }()": np.frexp(a)[0],
        "[&] { auto whole = a; return modf(a, &whole); }()": np.modf(a)[0],
        # Adding 0 makes the zeros alike: which of 0 and -0 is the larger is left open.
        **{f"{name}(a, b) + 0": np.fmax(a, b) + 0 for name in ("fmax", "max")},
        **{f"{name}(a, b) + 0": np.fmin(a, b) + 0 for name in ("fmin", "min")},
    }
    for formula, got in device.evaluate(dict.fromkeys(wanted, dtype), {"a": a, "b": b}).items():
        require(same_bits(got, wanted[formula]), formula, got, wanted[formula], a, b)

    x = np.array([0.0, -0.0, np.inf, -np.inf, np.nan], DTYPES[dtype])
    inf, nan = np.inf, np.nan
    at_the_ends = {
        "cbrt(x)": [0.0, -0.0, inf, -inf, nan],
        "erfc(x)": [1, 1, 0, 2, nan],
        "exp2(x)": [1, 1, inf, 0, nan],
        "exp10(x)": [1, 1, inf, 0, nan],
        "lgamma(x)": [inf, inf, inf, inf, nan],
        "tgamma(x)": [inf, -inf, inf, nan, nan],
        "[&] { auto s = x, c = x; sincos(x, &s, &c); return s * c; }()": [0.0, -0.0, nan, nan, nan],
    }
    for formula, got in device.evaluate(dict.fromkeys(at_the_ends, dtype), {"x": x}).items():
        want = np.array(at_the_ends[formula], x.dtype)
        require(same_bits(got, want), formula, got, want, x)


def test_fast_math_is_close_on_ordinary_values(device: Device) -> None:
    x = np.linspace(0.1, 3, 1000, dtype=np.float32)
    wanted = {"exp(x)": np.exp(x), "log(x)": np.log(x), "sin(x)": np.sin(x), "tanh(x)": np.tanh(x)}
    wanted |= {"1 / x": 1 / x, "sqrt(x)": np.sqrt(x), "pow(x, 1.5f)": x**1.5}
    for formula, got in device.evaluate(
        dict.fromkeys(wanted, "f32"), {"x": x}, "--fast-math"
    ).items():
        np.testing.assert_allclose(got, wanted[formula], rtol=1e-3, atol=1e-5, err_msg=formula)
