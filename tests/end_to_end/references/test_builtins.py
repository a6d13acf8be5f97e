"""The built-ins on real dtypes, against NumPy."""

import exact
import manual
import numpy as np
import pytest
from compare import require, same_bits, ulps_apart
from kgen_command import Device
from references import INEXACT, reference
from samples import (
    DTYPES,
    FLOATS,
    INTEGERS,
    NARROW_FLOATS,
    all_pairs,
    every_value,
    random_bits,
    special_values,
)

# Which zero these give for 0 beside -0 is left open.
EITHER_ZERO = ("maximum", "minimum", "clip", "relu")


def operands(first: str, second: str) -> dict[str, np.ndarray]:
    a, b = all_pairs(special_values(first), special_values(second))
    if "bool" not in (first, second):
        a = np.concatenate([a, random_bits(first, 300, seed=1)])
        b = np.concatenate([b, random_bits(second, 300, seed=2)])
    return {"a": a, "b": b, "c": np.random.default_rng(3).permutation(a)}


def check(builtin: str, got: np.ndarray, inputs: list[np.ndarray], working: str) -> None:
    """`working` is the dtype that the inputs promote to."""
    if builtin != "nextafter" and working in NARROW_FLOATS:
        working = "f32"
    if manual.result_dtype(builtin, working) == "f32":
        working = "f32"
    arguments = [exact.cast(x, working) for x in inputs]
    if builtin == "where":
        arguments[0] = exact.cast(inputs[0], "bool")
    want = reference(builtin)(*arguments).astype(got.dtype)
    good = same_bits(got, want)
    if builtin in EITHER_ZERO:
        good |= got == want
    if builtin in INEXACT and got.dtype.kind not in "iu":
        # Zeros and infinities must be exact. test_accuracy.py holds the rest to its bounds.
        good |= (ulps_apart(got, want) <= 8) & (got != want) & np.isfinite(want)
    if builtin in ("gelu", "logaddexp"):
        # Their last step cancels, so the error is small beside the inputs, not beside the result.
        good |= np.abs(got - want) <= 8 * np.finfo(DTYPES[working]).eps * np.minimum(
            np.abs(arguments[0]), 8
        )
    require(good, builtin, got, want, *inputs)


def check_functions(
    device: Device, names: list[str], inputs: dict[str, np.ndarray], working: str
) -> None:
    formulas = {manual.formula(name): manual.result_dtype(name, working) for name in names}
    for name, got in zip(names, device.evaluate(formulas, inputs).values(), strict=True):
        check(name, got, list(inputs.values())[: manual.arity(name)], working)


def taking(dtype: str) -> list[str]:
    return [name for name in manual.FUNCTIONS if manual.result_dtype(name, dtype) != manual.REFUSED]


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS, "f32", "f64"])
def test_every_function_in_an_expression(device: Device, dtype: str) -> None:
    check_functions(device, taking(dtype), operands(dtype, dtype), dtype)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("i8", "u8"),
        ("u32", "i16"),
        ("bool", "u16"),
        ("i64", "f32"),
        ("f16", "bf16"),
        ("f32", "f64"),
        ("f8e4m3", "f8e5m2"),
    ],
)
def test_mixed_arguments_promote(device: Device, first: str, second: str) -> None:
    working = manual.PROMOTION[first][second]
    names = [name for name in taking(working) if manual.arity(name) > 1]
    check_functions(device, names, operands(first, second), working)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_division_shifts_and_powers_of_every_pair_of_bytes(device: Device, dtype: str) -> None:
    names = ["floor_divide", "remainder", "pow", "bitwise_left_shift", "bitwise_right_shift"]
    check_functions(
        device, names, dict(zip("ab", all_pairs(every_value(dtype)), strict=True)), dtype
    )


@pytest.mark.parametrize("builtin", manual.FUNCTIONS)
def test_each_builtin_by_name(device: Device, builtin: str) -> None:
    dtype = "f16" if builtin in taking("f16") else "i16"
    inputs = dict(list(operands(dtype, dtype).items())[: manual.arity(builtin)])
    got = device.run(builtin, inputs, {"y": manual.result_dtype(builtin, dtype)})["y"]
    check(builtin, got, list(inputs.values()), dtype)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_nextafter_steps_in_its_own_dtype(device: Device, dtype: str) -> None:
    a, b = all_pairs(every_value(dtype), np.array([-np.inf, 0, np.inf]).astype(DTYPES[dtype]))
    got = device.run("nextafter", {"a": a, "b": b}, {"y": dtype})["y"]
    want = reference("nextafter")(a, b)
    require(same_bits(got, want), "nextafter", got, want, a, b)


@pytest.mark.parametrize("dtype", FLOATS)
def test_clamps_pass_nan_on(device: Device, dtype: str) -> None:
    formulas = ["maximum(n, x)", "maximum(x, n)", "minimum(n, x)", "minimum(x, n)", "relu(n)"]
    formulas += ["clip(n, 0, 1)", "clip(x, n, 1)", "clip(x, 0, n)"]
    x = special_values(dtype)
    inputs = {"x": x, "n": np.full(len(x), np.nan).astype(x.dtype)}
    for formula, got in device.evaluate(dict.fromkeys(formulas, dtype), inputs).items():
        assert np.isnan(got).all(), formula


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_signbit_sees_the_sign_of_every_value_and_nan(device: Device, dtype: str) -> None:
    x = every_value(dtype)
    got = device.run("signbit", {"x": x}, {"y": "bool"})["y"]
    assert np.array_equal(got, np.arange(len(x)) >= len(x) // 2)
