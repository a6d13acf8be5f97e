"""bits_of, from_bits and nextafter_in, on every value of the narrow floats."""

import exact
import numpy as np
import pytest
from compare import require, same_bits
from kgen_command import Device
from samples import DTYPES, NARROW_FLOATS, every_value, random_bits


@pytest.mark.parametrize("dtype", [*NARROW_FLOATS, "f32", "f64", "i16"])
def test_bits_are_those_in_memory(device: Device, dtype: str) -> None:
    x = every_value(dtype) if dtype in NARROW_FLOATS else random_bits(dtype, 5000)
    word = f"u{8 * x.itemsize}"
    bits = x.view(DTYPES[word])
    wide = np.random.default_rng(0).normal(size=len(x)) * 100
    got = device.run(
        f"a = bits_of<{dtype}>(x); b = bits_of<{dtype}>(from_bits<{dtype}>(u));"
        f"c = from_bits<{dtype}>(u); d = bits_of<{dtype}>(wide);"
        f"static_assert(sizeof bits_of<{dtype}>(x) == {x.itemsize})",
        {"x": x, "u": bits, "wide": wide},
        {"a": word, "b": word, "c": "f64", "d": word},
    )
    np.testing.assert_array_equal(got["a"], bits)
    np.testing.assert_array_equal(got["b"], bits)
    np.testing.assert_array_equal(got["c"], x.astype(np.float64))
    np.testing.assert_array_equal(got["d"], exact.cast(wide, dtype).view(bits.dtype))


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_nextafter_in_steps_to_the_neighbour(device: Device, dtype: str) -> None:
    values = every_value(dtype).astype(np.float32)
    ladder = np.unique(values[np.isfinite(values)]) + np.float32(0)
    formulas = {f"nextafter_in<{dtype}>(x, {toward}) + 0": "f32" for toward in ("1e38f", "-1e38f")}
    x = ladder[1:-1][np.abs(ladder[1:-1]) < 9e37]
    place = np.searchsorted(ladder, x)
    results = device.evaluate(formulas, {"x": x})
    for (formula, got), want in zip(
        results.items(), (ladder[place + 1], ladder[place - 1]), strict=True
    ):
        require(same_bits(got, want), formula, got, want, x)
