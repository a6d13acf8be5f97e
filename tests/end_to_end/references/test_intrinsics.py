"""CUDA's intrinsics, against exact arithmetic. On a GPU this also checks the references."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction

import numpy as np
import pytest
from compare import require, same_bits
from kgen_command import Device
from samples import DTYPES, all_pairs, random_bits

MODES = {"rn": round, "rz": math.trunc, "ru": math.ceil, "rd": math.floor}
INTEGERS = {"int": "i32", "uint": "u32", "ll": "i64", "ull": "u64"}


def rounded(value: Fraction, dtype: str, mode: str) -> float:
    """To a normal float."""
    if value == 0:
        return 0
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    ulp = Fraction(2) ** (exponent - np.finfo(DTYPES[dtype]).nmant)
    return float(MODES[mode](value / ulp) * ulp)


def square_root(value: Fraction) -> Fraction:
    """Close enough to round as the true root does."""
    return Fraction(math.isqrt(int(value * 4**200)), 2**200)


@pytest.mark.parametrize(("dtype", "prefix"), [("f32", "__f"), ("f64", "__d")])
def test_arithmetic_in_each_rounding_mode(device: Device, dtype: str, prefix: str) -> None:
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=100) * 10 ** rng.uniform(-3, 3, (2, 100))).astype(DTYPES[dtype])
    operations = {
        f"{prefix}add_@(a, b)": operator.add,
        f"{prefix}sub_@(a, b)": operator.sub,
        f"{prefix}mul_@(a, b)": operator.mul,
        f"{prefix}div_@(a, b)": operator.truediv,
        f"{prefix}rcp_@(a)": lambda a, _: 1 / a,
        f"{prefix}sqrt_@(fabs(a))": lambda a, _: square_root(abs(a)),
        f"__fma{'f' * (dtype == 'f32')}_@(a, b, a)": lambda a, b: a * b + a,
    }
    cases = {f.replace("@", mode): (f, mode) for f in operations for mode in MODES}
    # The mode must not leak into the arithmetic around an intrinsic.
    plain = f"a / b + 0 * {prefix}add_ru(a, b)"
    results = device.evaluate(dict.fromkeys([*cases, plain], dtype), {"a": a, "b": b})
    pairs = [(Fraction(x), Fraction(y)) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    for formula, (pattern, mode) in cases.items():
        want = np.array([rounded(operations[pattern](*p), dtype, mode) for p in pairs], a.dtype)
        require(same_bits(results[formula], want), formula, results[formula], want, a, b)
    np.testing.assert_array_equal(results[plain], a / b)


def test_conversions_to_floats(device: Device) -> None:
    inputs = {f"x_{name}": random_bits(dtype, 100) for name, dtype in INTEGERS.items()}
    inputs["x_double"] = np.random.default_rng(0).normal(size=100)
    for values in inputs.values():
        values[0] = 0
    cases = {
        f"__{name[2:]}2{to}_{mode}({name})": (name, dtype, mode)
        for to, dtype, names in (("float", "f32", inputs), ("double", "f64", ["x_ll", "x_ull"]))
        for name in names
        for mode in MODES
    }
    for formula, got in device.evaluate({f: case[1] for f, case in cases.items()}, inputs).items():
        name, dtype, mode = cases[formula]
        want = np.array(
            [rounded(Fraction(x), dtype, mode) for x in inputs[name].tolist()], got.dtype
        )
        require(same_bits(got, want), formula, got, want, inputs[name])


def test_conversions_to_integers(device: Device) -> None:
    sizes = [0, 0.25, 0.5, 1.5, 2.5, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 2.0**100]
    x = np.array([*sizes, *(-size for size in sizes), np.nan], np.float32)
    cases = {
        f"__{source}2{name}_{mode}(x)": (source, dtype, mode)
        for source in ("float", "double")
        for name, dtype in INTEGERS.items()
        for mode in MODES
    }
    for formula, got in device.evaluate({f: c[1] for f, c in cases.items()}, {"x": x}).items():
        source, _, mode = cases[formula]
        limits = np.iinfo(got.dtype)
        want = [min(max(MODES[mode](value), limits.min), limits.max) for value in x[:-1].tolist()]
        from_nan = (
            0 if (source, limits.bits) == ("float", 32) else limits.min or limits.max // 2 + 1
        )
        assert got.tolist() == [*want, from_nan], formula


def signed(value: int, bits: int = 32) -> int:
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def parts(word: int, count: int, is_signed: bool) -> list[int]:
    bits = 32 // count
    values = [(word >> bits * i) % 2**bits for i in range(count)]
    return [signed(value, bits) for value in values] if is_signed else values


def check_words(device: Device, wanted: dict[str, Callable[[int, int], int]], dtype: str) -> None:
    """Each formula of the unsigned a and b, modulo the dtype's range."""
    bits = 8 * DTYPES[dtype].itemsize
    edges = [0, 1, 2, 32, 0x7F7F7F7F, 0x80808080, 0x80008000, 2 ** (bits - 1), 2**bits - 1]
    a, b = (
        np.concatenate([values, random_bits(dtype, 100, seed)])
        for seed, values in enumerate(all_pairs(np.array(edges, DTYPES[dtype])))
    )
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    for formula, got in device.evaluate(dict.fromkeys(wanted, dtype), {"a": a, "b": b}).items():
        want = np.array([wanted[formula](*pair) % 2**bits for pair in pairs], a.dtype)
        require(got == want, formula, got, want, a, b)


def nth_set_bit(mask: int, base: int, offset: int) -> int:
    found = [i for i in (range(base, 32) if offset > 0 else range(base, -1, -1)) if mask >> i & 1]
    return found[abs(offset) - 1] if len(found) >= abs(offset) else -1


def dot(a: int, b: int, count: int, first: int, is_signed: bool) -> int:
    return sum(map(operator.mul, parts(a, count, is_signed), parts(b, 4, is_signed)[first:]))


def test_32_bit_integer_intrinsics(device: Device) -> None:
    wanted = {
        "__popc(a)": lambda a, _: a.bit_count(),
        "__clz(a)": lambda a, _: 32 - a.bit_length(),
        "__ffs(a)": lambda a, _: (a & -a).bit_length(),
        "__brev(a)": lambda a, _: int(f"{a:032b}"[::-1], 2),
        "__fns(a, b % 32, 3)": lambda a, b: nth_set_bit(a, b % 32, 3),
        "__fns(a, b % 32, -2)": lambda a, b: nth_set_bit(a, b % 32, -2),
        "__byte_perm(a, ~a, b)": lambda a, b: sum(
            (parts(a, 4, False) + parts(~a, 4, False))[b >> 4 * i & 7] << 8 * i for i in range(4)
        ),
        "__funnelshift_l(a, ~a, b)": lambda a, b: (~a << 32 | a) << b % 32 >> 32,
        "__funnelshift_lc(a, ~a, b)": lambda a, b: (~a << 32 | a) << min(b, 32) >> 32,
        "__funnelshift_r(a, ~a, b)": lambda a, b: (~a << 32 | a) >> b % 32,
        "__funnelshift_rc(a, ~a, b)": lambda a, b: (~a << 32 | a) >> min(b, 32),
        "__mulhi(a, b)": lambda a, b: signed(a) * signed(b) >> 32,
        "__umulhi(a, b)": lambda a, b: a * b >> 32,
        "__mul24(a, b)": lambda a, b: signed(a, 24) * signed(b, 24),
        "__umul24(a, b)": lambda a, b: a % 2**24 * (b % 2**24),
        "__hadd(int(a), int(b))": lambda a, b: signed(a) + signed(b) >> 1,
        "__rhadd(a, b)": lambda a, b: signed(a) + signed(b) + 1 >> 1,
        "__uhadd(a, b)": lambda a, b: a + b >> 1,
        "__urhadd(a, b)": lambda a, b: a + b + 1 >> 1,
        "__sad(a, b, 5)": lambda a, b: abs(signed(a) - signed(b)) + 5,
        "__usad(a, b, 5)": lambda a, b: abs(a - b) + 5,
        "umin(a, b) - umax(a, b)": lambda a, b: -abs(a - b),
        "__dp4a(a, b, 5u)": lambda a, b: dot(a, b, 4, 0, False) + 5,
        "__dp4a(int(a), int(b), 5)": lambda a, b: dot(a, b, 4, 0, True) + 5,
        "__dp2a_lo(int(a), int(b), 5)": lambda a, b: dot(a, b, 2, 0, True) + 5,
        "__dp2a_hi(a, b, 5u)": lambda a, b: dot(a, b, 2, 2, False) + 5,
        "bit_cast<u32>(make_uchar4(a, b, 0, 1))": lambda a, b: a % 256 + b % 256 * 256 + 2**24,
        "__saturatef(int(a) * 0.25f) * 4": lambda a, _: min(max(signed(a), 0), 4),
    }
    check_words(device, wanted, "u32")


def test_64_bit_integer_intrinsics(device: Device) -> None:
    wanted = {
        "__popcll(a)": lambda a, _: a.bit_count(),
        "__clzll(a)": lambda a, _: 64 - a.bit_length(),
        "__ffsll(a)": lambda a, _: (a & -a).bit_length(),
        "__brevll(a)": lambda a, _: int(f"{a:064b}"[::-1], 2),
        "__mul64hi(a, b)": lambda a, b: signed(a, 64) * signed(b, 64) >> 64,
        "__umul64hi(a, b)": lambda a, b: a * b >> 64,
        "llmin(a, b) + ullmax(a, b)": lambda a, b: min(signed(a, 64), signed(b, 64)) + max(a, b),
        "llabs(i64(a) / 2)": lambda a, _: abs(signed(a, 64)) // 2,
        "__double_as_longlong(__hiloint2double(a, b))": lambda a, b: a << 32 | b % 2**32,
        "__double2hiint(__longlong_as_double(a))": lambda a, _: signed(a >> 32),
        "__double2loint(__longlong_as_double(a))": lambda a, _: signed(a),
    }
    check_words(device, wanted, "u64")


def simd(name: str, operation: Callable[[int, int], int], count: int) -> Callable[[int, int], int]:
    """A name's ending tells whether its parts are signed (s, ss), and saturate (ss, us)."""
    is_signed = name.endswith("s") and not name.endswith("us")
    bits = 32 // count
    low = -(2 ** (bits - 1)) * is_signed

    def reference(a: int, b: int) -> int:
        values = list(map(operation, parts(a, count, is_signed), parts(b, count, is_signed)))
        if name.startswith("sad"):
            return sum(values)
        if name.endswith(("ss", "us")):
            values = [min(max(value, low), low + 2**bits - 1) for value in values]
        return sum(value % 2**bits << bits * i for i, value in enumerate(values))

    return reference


def test_simd_intrinsics(device: Device) -> None:
    operations = {name: lambda a, _: abs(a) for name in ("abs", "absss")}
    operations |= {name: lambda a, _: -a for name in ("neg", "negss")}
    unary = list(operations)
    operations |= {
        f + end: getattr(operator, f) for f in ("add", "sub") for end in ("", "ss", "us")
    }
    operations["haddu"] = lambda a, b: (a + b) // 2
    for end in "su":
        operations |= {f + end: lambda a, b: abs(a - b) for f in ("absdiff", "sad")}
        operations |= {"min" + end: min, "max" + end: max}
        operations["avg" + end] = lambda a, b: (a + b + (a + b >= 0)) // 2
    for name in ["eq", "ne", *(f + end for f in ("ge", "gt", "le", "lt") for end in "su")]:
        operations["set" + name] = compare = getattr(operator, name[:2])
        operations["cmp" + name] = lambda a, b, compare=compare: -compare(a, b)
    wanted = {
        f"__v{name}{count}({'a' if name in unary else 'a, b'})": simd(name, operation, count)
        for name, operation in operations.items()
        for count in (2, 4)
    }
    check_words(device, wanted, "u32")
