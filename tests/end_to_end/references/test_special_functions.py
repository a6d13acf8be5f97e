"""The functions of CUDA's maths library that C lacks or seldom needs, against mpmath."""

import mpmath
import numpy as np
import pytest
from compare import require, same_bits, ulps_apart
from kgen_command import Device
from samples import DTYPES

POINTS = 120

# kgen computes the host's in long double. CUDA's own have errors of up to 8 ulps.
ULPS = {"host": 1, "cuda:0": 8}


def erfcinv(y: mpmath.mpf) -> mpmath.mpf:
    if y > 1e-9:
        return mpmath.erfinv(1 - y)
    return mpmath.findroot(lambda x: mpmath.log(mpmath.erfc(x) / y), mpmath.sqrt(-mpmath.log(y)))


def length(*parts: mpmath.mpf) -> mpmath.mpf:
    return mpmath.sqrt(sum(part**2 for part in parts))


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_accuracy(device: Device, dtype: str) -> None:
    rng = np.random.default_rng(0)
    decades = -np.log10(np.finfo(DTYPES[dtype]).smallest_normal) - 1
    overflow = np.log(np.finfo(DTYPES[dtype]).max)

    def near_zero(limit: float) -> np.ndarray:
        return limit * 10 ** -rng.uniform(0, decades, POINTS // 3)

    def across(low: float, high: float) -> np.ndarray:
        ends = [near_zero(high), high * (1 - 10 ** -rng.uniform(0, 7, POINTS // 3))]
        return np.concatenate([rng.uniform(low, high, POINTS // 3), *ends])

    anywhere = rng.choice([-1, 1], POINTS) * 10 ** rng.uniform(-decades, decades, POINTS)
    root = np.sqrt(overflow) - 1
    f = "f" if dtype == "f32" else ""
    cases = {
        "sinpi(@)": (mpmath.sinpi, across(-1000, 1000)),
        "cospi(@)": (mpmath.cospi, across(-1000, 1000.5)),
        "rcbrt(@)": (lambda x: mpmath.sign(x) / mpmath.cbrt(abs(x)), anywhere),
        "erfinv(@)": (mpmath.erfinv, across(-1, 1)),
        "erfcinv(@)": (erfcinv, across(0, 2)),
        "erfcx(@)": (lambda x: mpmath.exp(x * x) * mpmath.erfc(x), across(-root, 40)),
        "normcdf(@)": (mpmath.ncdf, across(-1.4 * root, 8)),
        "normcdfinv(@)": (lambda p: -mpmath.sqrt(2) * erfcinv(2 * p), across(0, 1)),
        "cyl_bessel_i0(@)": (lambda x: mpmath.besseli(0, x), across(-20, overflow - 1)),
        "cyl_bessel_i1(@)": (lambda x: mpmath.besseli(1, x), across(-20, overflow - 1)),
        f"rhypot{f}(@, @)": (lambda x: 1 / length(x, x), anywhere),
        f"norm3d{f}(@, 1, @)": (lambda x: length(x, 1, x), anywhere),
        f"rnorm3d{f}(@, 1, @)": (lambda x: 1 / length(x, 1, x), anywhere),
        f"norm4d{f}(@, 1, 2, @)": (lambda x: length(x, 1, 2, x), anywhere),
        f"rnorm4d{f}(@, 1, 2, @)": (lambda x: 1 / length(x, 1, 2, x), anywhere),
        f"norm{f}(1, &@)": (abs, anywhere),
    }
    inputs = {f"x{i}": x.astype(DTYPES[dtype]) for i, (_, x) in enumerate(cases.values())}
    formulas = [formula.replace("@", name) for formula, name in zip(cases, inputs, strict=True)]
    results = device.evaluate(dict.fromkeys(formulas, dtype), inputs)
    for (formula, got), (exact, _), x in zip(
        results.items(), cases.values(), inputs.values(), strict=True
    ):
        with mpmath.workprec(160):
            want = np.array([float(exact(mpmath.mpf(float(value)))) for value in x], x.dtype)
        require(ulps_apart(got, want) <= ULPS[device.name], formula, got, want, x)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_bessel_functions_of_the_first_and_second_kind(device: Device, dtype: str) -> None:
    x = np.linspace(0.5, 30, 40).astype(DTYPES[dtype])
    cases = {f"{kind}{n}(x)": (kind, n) for kind in "jy" for n in (0, 1)}
    cases |= {f"{kind}n(3, x)": (kind, 3) for kind in "jy"}
    # They have zeros, so CUDA bounds their absolute error.
    tolerance = 5e-6 if dtype == "f32" else 1e-11
    for formula, got in device.evaluate(dict.fromkeys(cases, dtype), {"x": x}).items():
        kind, order = cases[formula]
        want = [float(getattr(mpmath, f"bessel{kind}")(order, float(value))) for value in x]
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, err_msg=formula)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_special_values(device: Device, dtype: str) -> None:
    inf, nan = np.inf, np.nan
    x = np.array([0.0, -0.0, inf, -inf, nan], DTYPES[dtype])
    wanted = {
        "sinpi(x)": [0.0, -0.0, nan, nan, nan],
        "fabs(sinpi(x + 3)) + fabs(cospi(x + 2.5f))": [0, 0, nan, nan, nan],
        "[&] { auto s = x, c = x; sincospi(x + 1.5f, &s, &c); return s - c; }()": [
            -1,
            -1,
            nan,
            nan,
            nan,
        ],
        "rcbrt(x)": [inf, -inf, 0.0, -0.0, nan],
        "erfinv(x)": [0.0, -0.0, nan, nan, nan],
        "erfinv(copysign(1.0f, x + 0) + x)": [inf, inf, nan, nan, nan],
        "erfinv(x - 1)": [-inf, -inf, nan, nan, nan],
        "erfcinv(x)": [inf, inf, nan, nan, nan],
        "erfcinv(x + 2)": [-inf, -inf, nan, nan, nan],
        "erfcx(x)": [1, 1, 0, inf, nan],
        "normcdf(x)": [0.5, 0.5, 1, 0, nan],
        "normcdfinv(x)": [-inf, -inf, nan, nan, nan],
        "normcdfinv(x + 1)": [inf, inf, nan, nan, nan],
        "cyl_bessel_i0(x)": [1, 1, inf, inf, nan],
        "cyl_bessel_i1(x)": [0.0, -0.0, inf, -inf, nan],
        "jn(-1, x + 1)": [nan] * 5,
        "rhypot(x, NAN)": [nan, nan, 0, 0, nan],
        "logb(x + 12)": [3, 3, inf, inf, nan],
        "scalbn(x + 3, 2) + scalbln(x + 3, -1)": [13.5, 13.5, inf, -inf, nan],
        "isfinite(x) ? ilogb(x + 12) + 10 * lround(x + 2.5f) + 100 * llrint(x + 2.5f) : 0": [
            233,
            233,
            0,
            0,
            0,
        ],
        "isnormal(x + 1) + 2 * isnormal(x) + 4 * (fpclassify(x) == FP_INFINITE)": [1, 1, 4, 4, 0],
    }
    for formula, got in device.evaluate(dict.fromkeys(wanted, dtype), {"x": x}).items():
        want = np.array(wanted[formula], x.dtype)
        require(same_bits(got, want), formula, got, want, x)


def test_integers_become_doubles_beside_an_f64_operand(device: Device) -> None:
    n = np.array([3, 7, 2**24 + 1])
    wanted = {"sqrt(n)": np.sqrt(n), "divide(1, n)": 1 / n, "reciprocal(n)": 1 / n, "fabs(n)": n}
    wanted |= {
        "sqrt(float(n))": np.sqrt(n.astype(np.float32)),
        "fmax(n, 1.0f)": n.astype(np.float32),
    }
    for formula, got in device.evaluate(dict.fromkeys(wanted, "f64"), {"n": n}).items():
        np.testing.assert_array_equal(got, wanted[formula], formula)
