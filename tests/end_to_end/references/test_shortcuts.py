"""`pow` and `remainder` try a cheap estimate first. No result may show that."""

import numpy as np
import pytest
from kgen_command import Device, kgen
from samples import DTYPES

PREAMBLE = """
__device__ float plain_remainder(float a, float b) {
  const float rest = fmodf(a, b);
  return rest == 0 ? copysignf(0, b) : (rest > 0) != (b > 0) ? rest + b : rest;
}
__device__ bool differ(float a, float b) {
  return __float_as_int(a) != __float_as_int(b) && (a == a || b == b);
}"""

COMPARISON = """
powers = sum(differ(cast<{0}>(kgen::language::narrow_pow<{0}>(a, b)), cast<{0}>(pow(a, b))));
remainders = sum(differ(remainder(a, b), plain_remainder(a, b)));
pairs = sum(1);
"""

SPECIAL = [0, 1e-39, 6e-8, 0.1, 0.5, 1, 1.5, 2, 3, 4, 127, 129, 2048, 3e38, np.inf, np.nan]


def every_value(dtype: str) -> np.ndarray:
    return np.arange(1 << 16, dtype=np.uint16).view(DTYPES[dtype])


def special_values(dtype: str) -> np.ndarray:
    return np.concatenate([SPECIAL, np.negative(SPECIAL)]).astype(DTYPES[dtype])


def random_floats(count: int, seed: int) -> np.ndarray:
    """Half are near 1, and half have any bits."""
    rng = np.random.default_rng(seed)
    anywhere = rng.integers(1 << 32, size=count // 2, dtype=np.uint32).view(np.float32)
    return np.concatenate([3 * rng.standard_normal(count // 2, np.float32), anywhere])


@pytest.mark.parametrize("narrow", ["f16", "bf16"])
@pytest.mark.parametrize("wide_inputs", [False, True])
def test_pairs_give_the_plain_result(device: Device, narrow: str, wide_inputs: bool) -> None:
    """A GPU takes 2^32 pairs, which for 16-bit inputs is all of them."""
    dtype = "f32" if wide_inputs else narrow
    a = random_floats(1 << 16, 1) if wide_inputs else every_value(dtype)
    b = random_floats(1 << 16, 2) if wide_inputs else every_value(dtype)
    if device.name == "host":
        a, b = a[::5], np.concatenate([special_values(dtype), b[::2039]])

    call = [COMPARISON.format(narrow), "--preamble", PREAMBLE, "--axes", "0,1"]
    for name, values, shape in [("a", a, f"{len(a)}"), ("b", b, f"{len(b)},1")]:
        values.tofile(device.folder / name)
        call += ["--in", f"{name}={dtype}[{shape}]", "--load", f"{name}={device.folder / name}"]
    for name in ("powers", "remainders", "pairs"):
        call += ["--out", f"{name}=i64[1,1]"]
    found = kgen("run", *call, "--device", device.name)["preview"]
    assert (found["powers"], found["remainders"]) == (["0"], ["0"])
    assert found["pairs"] == [str(len(a) * len(b))]


@pytest.mark.parametrize(
    ("exponents", "output"), [("bf16", "bf16"), ("f32", "f16"), ("bf16", "f32")]
)
def test_the_built_in_is_the_function(device: Device, exponents: str, output: str) -> None:
    bases, powers = np.meshgrid(
        np.concatenate([special_values("bf16"), every_value("bf16")[::61]]),
        special_values(exponents),
    )
    inputs = {"x1": bases.ravel(), "x2": powers.ravel()}
    built_in = device.run("pow", inputs, {"y": output})["y"]
    function = device.run("y = pow(x1, x2)", inputs, {"y": output})["y"]
    assert built_in.tobytes() == function.tobytes()
