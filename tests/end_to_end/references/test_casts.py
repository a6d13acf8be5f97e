"""Every cast pair, against exact arithmetic and against NumPy with ml_dtypes."""

import exact
import ml_dtypes
import numpy as np
import pytest
from compare import require, same_bits
from kgen_command import Device
from samples import (
    DTYPES,
    FLOATS,
    FP8,
    INTEGERS,
    NARROW_FLOATS,
    PARTS,
    complex_of,
    every_value,
    random_bits,
    special_values,
    with_both_signs,
)


def boundaries() -> np.ndarray:
    """Each tie of the narrow floats, the integers' limits, and ties of f32 and f64."""
    powers = np.longdouble(2) ** np.arange(65)
    wide_ties = [powers * (1 + np.longdouble(odd) / 2**bits) for bits in (24, 53) for odd in (1, 3)]
    near_zero = np.array([2.0**-150, 3 * 2.0**-150], np.longdouble)
    overflow = np.array([2.0**128 - 2.0**103], np.longdouble)
    points = [powers, powers - 0.5, powers - 1, *wide_ties, near_zero, overflow]
    return with_both_signs(np.concatenate(points + [exact.ties(name) for name in NARROW_FLOATS]))


def cast_samples(dtype: str) -> np.ndarray:
    """Every value of a small dtype; else the boundaries, their neighbours and random values."""
    if DTYPES[dtype].itemsize <= 2:
        return every_value(dtype)
    if dtype in PARTS:
        parts = cast_samples(PARTS[dtype])[::7]
        return np.concatenate([special_values(dtype), complex_of(parts, parts[::-1])])
    points = boundaries()
    if dtype in INTEGERS:
        limits = np.iinfo(DTYPES[dtype])
        points = points[(points >= limits.min) & (points < 2.0 * (limits.max // 2 + 1))]
    # A step in the bits is a step to the neighbour, for integers and floats alike.
    bits = np.unique(points.astype(DTYPES[dtype])).view(f"u{DTYPES[dtype].itemsize}")
    around = np.concatenate([bits - 1, bits, bits + 1]).view(DTYPES[dtype])
    return np.concatenate([around, special_values(dtype), random_bits(dtype, 20_000)])


def numpy_has_the_same_rule(values: np.ndarray, source: str, target: str) -> np.ndarray:
    numbers = exact.exactly(values)
    if source in FLOATS and target in INTEGERS:
        limits = np.iinfo(DTYPES[target])
        return (numbers >= limits.min) & (numbers < 2.0 * (limits.max // 2 + 1))
    agrees = np.full(len(values), True)
    if target in NARROW_FLOATS:
        # It may narrow through f32, which rounds twice unless f32 holds the value.
        agrees &= numbers.astype(np.float32) == numbers
    if target in FP8:
        agrees &= np.abs(numbers) <= float(ml_dtypes.finfo(DTYPES[target]).max)
    return agrees


@pytest.mark.parametrize("source", DTYPES)
def test_assignment_follows_the_cast_rules(device: Device, source: str) -> None:
    x = cast_samples(source)
    call = "".join(f"to_{name} = x;" for name in DTYPES)
    results = device.run(call, {"x": x}, {f"to_{name}": name for name in DTYPES})
    for target in DTYPES:
        got, want = results[f"to_{target}"], exact.cast(x, target)
        require(same_bits(got, want), f"{source} to {target}", got, want, x)
        if source != "bool" and source not in PARTS:
            plain = x.astype(np.float32) if source in NARROW_FLOATS else x
            want = plain.astype(DTYPES[target])
            good = same_bits(got, want) | ~numpy_has_the_same_rule(x, source, target)
            require(good, f"{source} to {target}, beside NumPy,", got, want, x)


@pytest.mark.parametrize("source", ["i64", "f64"])
def test_cast_rounds_as_assignment_does(device: Device, source: str) -> None:
    x = cast_samples(source)[::5]
    wide = {
        name: "c128" if name in PARTS else "f64" if name in FLOATS else "i64" for name in DTYPES
    }
    results = device.evaluate({f"cast<{name}>(x)": wide[name] for name in DTYPES}, {"x": x})
    for target, got in zip(DTYPES, results.values(), strict=True):
        want = exact.cast(exact.cast(x, target), wide[target])
        require(same_bits(got, want), f"cast<{target}>", got, want, x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_copy_without_a_cast_keeps_every_bit(device: Device, dtype: str) -> None:
    x = every_value(dtype) if DTYPES[dtype].itemsize <= 2 else random_bits(dtype, 20_001)
    assert device.run("copy", {"x": x}, {"y": dtype})["y"].tobytes() == x.tobytes()
