"""The built-ins on complex numbers, against NumPy in a wider precision."""

import manual
import numpy as np
import pytest
from compare import require, same_bits
from kgen_command import Device
from references import reference
from samples import DTYPES, PARTS, all_pairs, complex_of, special_values, with_both_signs

BUILTINS = [name for name in manual.FUNCTIONS if manual.result_dtype(name, "c64") != manual.REFUSED]
UNARY = [name for name in BUILTINS if manual.arity(name) == 1]

# The error allowed beside a result's magnitude, in units of the parts' epsilon.
TOLERANCE = 8

# C's Annex G fixes these at every zero, infinity and NaN, and NumPy follows it.
ANNEX_G = {
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp",
    "log", "sin", "sinh", "sqrt", "tan", "tanh",
}  # fmt: skip


def evaluate(
    device: Device, names: list[str], dtype: str, *arguments: np.ndarray
) -> dict[str, np.ndarray]:
    inputs = dict(zip("abc", arguments, strict=False))
    formulas = {manual.formula(name): manual.result_dtype(name, dtype) for name in names}
    return dict(zip(names, device.evaluate(formulas, inputs).values(), strict=True))


def scattered(dtype: str, decades: float, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    shape = (2, 1500)
    parts = rng.choice([-1, 1], shape) * 10 ** rng.uniform(-decades, decades, shape)
    return complex_of(*parts.astype(DTYPES[PARTS[dtype]]))


def wide_reference(name: str, *arguments: np.ndarray) -> np.ndarray:
    wide = [x.astype(np.clongdouble) for x in arguments]
    if name == "log1p":
        # NumPy's is log(1 + z), which loses a small z.
        z = wide[0]
        return np.where(np.abs(z) < 0.5, 2 * np.arctanh(z / (2 + z)), np.log(1 + z))
    return reference(name)(*wide)


def is_close(
    got: np.ndarray, want: np.ndarray, tolerance: float | np.ndarray = TOLERANCE
) -> np.ndarray:
    """Results that overflow are not judged."""
    if got.dtype == np.bool_:
        return same_bits(got, want)
    limits = np.finfo(got.dtype)
    close: np.ndarray = np.abs(got - want) <= tolerance * (
        limits.eps * np.abs(want) + limits.smallest_subnormal
    )
    return close | ~(np.abs(want) < limits.max / 2)


@pytest.mark.parametrize("dtype", PARTS)
def test_unary_functions_are_accurate_over_the_whole_range(device: Device, dtype: str) -> None:
    limits = np.finfo(DTYPES[dtype])
    edges = [
        limits.smallest_subnormal,
        limits.smallest_normal,
        limits.eps,
        1 - limits.eps,
        1,
        1 + limits.eps,
    ]
    edges += [np.log(limits.max) + 0.3, np.sqrt(limits.max), limits.max / 3]
    z = np.concatenate(
        [scattered(dtype, decades, seed=0) for decades in (0.5, 3, np.log10(limits.max) - 1)]
        + [complex_of(*all_pairs(with_both_signs(np.array(edges, limits.dtype))))]
    )
    for name, got in evaluate(device, UNARY, dtype, z).items():
        want = wide_reference(name, z)
        # Their last step is a sum that may cancel.
        loss = {
            "expm1": np.abs(np.exp(z) * np.minimum(np.abs(z), 1) / want),
            "sigmoid": np.abs(want),
        }
        tolerance = TOLERANCE * np.fmax(1, loss.get(name, 1))
        require(is_close(got, want, tolerance), name, got, want, z)


def special_case(name: str, z: np.ndarray) -> np.ndarray:
    """NumPy's value, but the array API's where C libraries differ from it or from each other."""
    if name == "tan":
        turned = special_case("tanh", complex_of(-z.imag, z.real))
        return complex_of(turned.imag, -turned.real)
    want = reference(name)(z)
    if name == "tanh":
        want.imag = np.where(np.isinf(z.real), np.copysign(0, z.imag), want.imag)
        want.real = np.where(z.real == 0, z.real, want.real)
    if name == "acosh":
        want.imag = np.where((z.real == 0) & np.isnan(z.imag), np.pi / 2, want.imag)
    return want


@pytest.mark.parametrize("dtype", PARTS)
def test_special_values_and_branch_cuts(device: Device, dtype: str) -> None:
    z = special_values(dtype)
    results = evaluate(device, UNARY, dtype, z)
    for name in ANNEX_G:
        got, want = results[name], special_case(name, z)
        # Signs are left open where an argument is not finite and a NaN or an endless angle results.
        open_sign = np.isnan(z) | np.isnan(want) | (np.isinf(z.real) & np.isinf(z.imag))
        for part in (np.real, np.imag):
            close = np.isclose(
                np.abs(part(got)), np.abs(part(want)), rtol=1e-5, atol=0, equal_nan=True
            )
            signed = (np.signbit(part(got)) == np.signbit(part(want))) | open_sign
            require(close & signed, name, got, want, z)
    for name in (
        "conj",
        "imag",
        "isfinite",
        "isinf",
        "isnan",
        "logical_not",
        "negative",
        "real",
        "round",
    ):
        want = np.ascontiguousarray(reference(name)(z))
        require(same_bits(results[name], want), name, results[name], want, z)


@pytest.mark.parametrize("dtype", PARTS)
def test_functions_of_several_arguments(device: Device, dtype: str) -> None:
    a, b, c = (scattered(dtype, 1, seed) for seed in (1, 2, 3))
    b[:100], b[100:117], a[200:210] = a[:100], np.arange(-8, 9), 0
    b[200:210] = [0, 1, 2, 0.5, 1 + 1j] * 2
    names = [name for name in BUILTINS if name not in UNARY]
    for name, got in evaluate(device, names, dtype, a, b, c).items():
        want = wide_reference(name, *(a, b, c)[: manual.arity(name)])
        # A power magnifies the rounding of its logarithm.
        tolerance = TOLERANCE * (
            np.fmax(1, np.abs(b * np.log(a + (a == 0)))) if name == "pow" else 1
        )
        require(is_close(got, want, tolerance), name, got, want, a, b)


def test_operators_mix_complex_and_real_numbers(device: Device) -> None:
    z = np.array([1 + 2j, complex(np.inf, 3), complex(-4, -0.0)], np.complex64)
    x = np.array([2, 2, 0.5], np.float32)
    wanted = {
        "z * x": complex_of(z.real * x, z.imag * x),
        "2 * z": complex_of(2 * z.real, 2 * z.imag),
        "z / x": complex_of(z.real / x, z.imag / x),
        "x + z": complex_of(z.real + x, z.imag),
        "x - z": complex_of(x - z.real, -z.imag),
        "{x, z.im}": complex_of(x, z.imag),
        "x > 1 ? -z : 0": np.where(x > 1, -z, 0),
        "[&] { c64 w(1, 2); w *= w; w -= 1; w /= 4; w += c128(0, 1); return w; }()": np.full(
            3, -1 + 2j, z.dtype
        ),
    }
    for formula, got in device.evaluate(dict.fromkeys(wanted, "c64"), {"z": z, "x": x}).items():
        require(same_bits(got, wanted[formula]), formula, got, wanted[formula], z, x)


@pytest.mark.parametrize("dtype", PARTS)
def test_integer_powers_do_not_overflow_on_the_way(device: Device, dtype: str) -> None:
    limits = np.finfo(DTYPES[dtype])
    powers = np.array([-64, -8, -3, -2, -1, 1, 2, 3, 8, 64], limits.dtype)
    # The results lie within, at and beyond both ends of the range.
    share, n = all_pairs(np.array([-2.1, -1.05, -1.01, -0.98, 0.5, 0.98, 1.01, 1.05, 2.1]), powers)
    size = np.exp2(np.clip(share / np.abs(n), -0.99, 0.99) * limits.maxexp)
    z = (size * (0.6 + 0.7j)).astype(DTYPES[dtype])
    got = device.evaluate({"pow(z, n)": dtype}, {"z": z, "n": n})["pow(z, n)"]
    want = z.astype(np.clongdouble) ** n
    require(is_close(got, want, TOLERANCE + np.abs(n)) & ~np.isnan(got), "pow", got, want, z, n)
    assert np.all(np.isinf(got[np.abs(want) / 2 > limits.max]))


@pytest.mark.parametrize("dtype", PARTS)
def test_the_spellings_of_other_libraries(device: Device, dtype: str) -> None:
    z = np.array([3 + 4j, -1 + 0.5j], DTYPES[dtype])
    part, f, cu = (
        ("float", "f", "cuFloatComplex") if dtype == "c64" else ("double", "", "cuDoubleComplex")
    )
    wanted = {
        "z.real() * z.imag() + z.x - z.y": z.real * z.imag + z.real - z.imag,
        f"[&] {{ std::complex<{part}> w; w += z; w.imag(7); return w; }}()": z.real + 7j,
        f"[&] {{ {cu} w = z; w.x = 0; return w; }}()": 1j * z.imag,
        f"thrust::exp(thrust::complex<{part}>(0, 1) * z)": np.exp(1j * z),
        f"pycuda::complex<{part}>(1, 2) + cuda::std::conj(z)": 1 + 2j + z.conj(),
        f"complex<{part}>(norm(z), arg(z))": np.abs(z) ** 2 + 1j * np.angle(z),
        "std::polar(std::abs(z), std::arg(z)) + std::proj(z)": 2 * z,
        "std::pow(z, 2) + std::sqrt(z) + std::norm(z)": z**2 + np.sqrt(z) + np.abs(z) ** 2,
        f"cuCfma{f}(z, cuConj{f}(z), make_{cu}(cuCimag{f}(z), cuCreal{f}(z)))": z * z.conj()
        + 1j * z.conj(),
        f"cuCdiv{f}(cuCadd{f}(z, z), cuCsub{f}(cuCmul{f}(z, z), z)) + cuCabs{f}(z)": 2 / (z - 1)
        + np.abs(z),
    }
    for formula, got in device.evaluate(dict.fromkeys(wanted, dtype), {"z": z}).items():
        require(is_close(got, wanted[formula]), formula, got, wanted[formula], z)
