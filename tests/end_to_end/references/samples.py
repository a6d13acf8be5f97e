"""The dtypes, and the values worth trying in each."""

import ml_dtypes
import numpy as np

DTYPES: dict[str, np.dtype] = {
    "bool": np.dtype(np.bool_),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "c64": np.dtype(np.complex64),
    "c128": np.dtype(np.complex128),
}
INTEGERS = [name for name in DTYPES if name[0] in "iu"]
FP8 = ["f8e4m3", "f8e5m2"]
NARROW_FLOATS = [*FP8, "f16", "bf16"]
FLOATS = [*NARROW_FLOATS, "f32", "f64"]
PARTS = {"c64": "f32", "c128": "f64"}


def name_of(dtype: np.dtype) -> str:
    return next(name for name, known in DTYPES.items() if known == dtype)


def every_value(dtype: str) -> np.ndarray:
    """Each bit pattern of an 8- or 16-bit dtype."""
    size = DTYPES[dtype].itemsize
    return np.arange(256**size).astype(f"u{size}").view(DTYPES[dtype])


def random_bits(dtype: str, count: int, seed: int = 0) -> np.ndarray:
    raw = np.random.default_rng(seed).bytes(count * DTYPES[dtype].itemsize)
    return np.frombuffer(raw, DTYPES[dtype]).copy()


def special_values(dtype: str) -> np.ndarray:
    """A few dozen values at which functions change their behaviour."""
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        limits = np.iinfo(DTYPES[dtype])
        wanted = {
            limits.min,
            limits.min + 1,
            limits.max - 1,
            limits.max,
            limits.bits - 1,
            limits.bits,
        }
        wanted |= {-9, -4, -2, -1, 0, 1, 2, 3, 4, 9, 100}
        return np.array(sorted(v for v in wanted if v >= limits.min), DTYPES[dtype])
    if dtype in PARTS:
        parts = with_both_signs(np.array([0, 0.5, 1, 2, np.inf, np.nan], DTYPES[PARTS[dtype]]))
        return complex_of(*all_pairs(parts))
    limits = ml_dtypes.finfo(DTYPES[dtype])
    ends = [float(limits.smallest_subnormal), float(limits.smallest_normal), float(limits.max)]
    usual = [0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 4, 9, 100, np.inf, np.nan]
    return with_both_signs(np.array(ends + usual)).astype(DTYPES[dtype])


def with_both_signs(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values, -values])


def all_pairs(first: np.ndarray, second: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    second = first if second is None else second
    return np.repeat(first, len(second)), np.tile(second, len(first))


def complex_of(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
    """Unlike `real + 1j * imag`, this keeps infinities and the signs of zeros."""
    return np.stack([real, imag], axis=1).view(f"c{2 * real.itemsize}").ravel()
