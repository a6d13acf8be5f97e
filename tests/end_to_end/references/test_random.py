"""Random numbers, against Philox's published test vectors and their own distributions."""

import exact
import mpmath
import numpy as np
import pytest
from kgen_command import Device
from samples import DTYPES, NARROW_FLOATS, every_value, random_bits

# From the file kat_vectors of Random123, the authors' library: counter, key, result.
PHILOX_VECTORS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]


def philox(counter: list[int], key: list[int]) -> list[int]:
    a, b, c, d = counter
    for step in range(10):
        low, high = (key[0] + step * 0x9E3779B9) % 2**32, (key[1] + step * 0xBB67AE85) % 2**32
        first, second = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        a, b, c, d = second[0] ^ b ^ low, second[1], first[0] ^ d ^ high, first[1]
    return [a, b, c, d]


def test_random_bits_are_philox(device: Device) -> None:
    for counter, key, result in PHILOX_VECTORS:
        assert philox(counter, key) == result
    seeds, counters = random_bits("u64", 300, 1), random_bits("u64", 300, 2)
    seeds[:4], counters[:4] = 0, range(4)
    formulas = {
        "random_bits(s, c)": "u32",
        "random_bits(i64(s), index)": "u32",
        "uniform(s, c)": "f32",
    }
    bits, by_index, uniform = device.evaluate(formulas, {"s": seeds, "c": counters}).values()

    def word(seed: int, counter: int) -> int:
        block = divmod(counter // 4, 2**32)
        return philox([block[1], block[0], 0, 0], [seed % 2**32, seed >> 32])[counter % 4]

    assert bits[:4].tolist() == PHILOX_VECTORS[0][2]
    assert bits.tolist() == list(map(word, seeds.tolist(), counters.tolist()))
    assert by_index.tolist() == list(map(word, seeds.tolist(), range(300)))
    np.testing.assert_array_equal(uniform, (bits >> 8) / 2**24)


def test_normal_has_the_standard_distribution(device: Device) -> None:
    count = 200_000
    z = device.evaluate({"normal(s, index)": "f32"}, {"s": np.full(count, 7)})["normal(s, index)"]
    for limit in np.linspace(-3.5, 3.5, 29):
        p = float(mpmath.ncdf(limit))
        assert abs(np.mean(z < limit) - p) < 4.5 * np.sqrt(p * (1 - p) / count), limit
    for lag in (1, 2, 3, 4):
        assert abs(np.corrcoef(z[lag:], z[:-lag])[0, 1]) < 4.5 / np.sqrt(count)


def neighbours(x: np.ndarray, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    """The dtype's magnitudes at or below that of x, and above it."""
    values = every_value(dtype).astype(np.float64)
    ladder = np.unique(np.abs(values[np.isfinite(values)]))
    place = np.searchsorted(ladder, np.abs(x), "right")
    return ladder[place - 1], ladder[place]


@pytest.mark.parametrize("source", ["f32", "f64"])
@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_cast_stochastic(device: Device, dtype: str, source: str) -> None:
    rng = np.random.default_rng(0)
    values = every_value(dtype).astype(np.float64)
    least, most = np.min(values[values > 0]), np.max(values[np.isfinite(values)])
    # Each of these is rounded many times. They span the dtype's range, and go far below it.
    exponents = [
        *rng.uniform(np.log2(least), np.log2(most), 30),
        *np.log2(least) + rng.uniform(-8, 4, 30),
    ]
    points = [*np.exp2(exponents) * rng.choice([-1, 1], 60), 0, 1, least, least / 2**40]
    x = np.repeat(np.array(points, DTYPES[source]), 4096)
    special = np.resize(np.array([np.inf, -np.inf, np.nan, -0.0, most, 2 * most], x.dtype), len(x))
    got = device.run(
        f"u = random_bits(1, index); y = cast_stochastic<{dtype}>(x, random_bits(1, index));"
        f"z = cast_stochastic<{dtype}>(special, random_bits(1, index))",
        {"x": x, "special": special},
        {"u": "u32", "y": "f64", "z": "f64"},
    )
    below, above = neighbours(x, dtype)
    share = (np.abs(x) - below) / (above - below)
    rounds_up = got["u"] + np.floor(share * 2**32) >= 2**32
    np.testing.assert_array_equal(got["y"], np.copysign(np.where(rounds_up, above, below), x))

    bias = ((got["y"] - x) / (above - below)).reshape(-1, 4096).mean(axis=1)
    deviation = np.sqrt(share * (1 - share) / 4096)[::4096]
    assert np.all(np.abs(bias) <= 5 * deviation + 1 / 4096)
    np.testing.assert_array_equal(got["z"], exact.cast(special, dtype).astype(np.float64))
