"""The constants of the C library's headers and of CUDA's, and the meaning of `std::`."""

import math
import sys

import mpmath
import numpy as np
from kgen_command import Device

ONE = {"x": np.ones(1, np.float32)}


def check(device: Device, wanted: dict[str, float], dtype: str) -> None:
    got = device.evaluate(dict.fromkeys(wanted, dtype), ONE)
    assert {formula: values.item() for formula, values in got.items()} == wanted


def test_limits_of_floats(device: Device) -> None:
    wanted = {"HUGE_VAL": math.inf, "HUGE_VALF": math.inf, "CUDART_INF_F": math.inf, "FLT_RADIX": 2}
    for prefix, name, limits in (
        ("FLT", "float", np.finfo("f4")),
        ("DBL", "double", np.finfo("f8")),
    ):
        for macro, member, value in (
            ("MAX", "max()", limits.max),
            ("MIN", "min()", limits.smallest_normal),
            ("TRUE_MIN", "denorm_min()", limits.smallest_subnormal),
            ("EPSILON", "epsilon()", limits.eps),
            ("MANT_DIG", "digits", limits.nmant + 1),
        ):
            wanted[f"{prefix}_{macro}"] = wanted[f"std::numeric_limits<{name}>::{member}"] = float(
                value
            )
        wanted[f"std::numeric_limits<{name}>::lowest()"] = float(limits.min)
        wanted[f"sizeof({prefix}_MAX)"] = limits.bits // 8
        wanted |= {f"{prefix}_MAX_EXP": limits.maxexp, f"{prefix}_MIN_EXP": limits.minexp + 1}
        wanted[f"{prefix}_DIG"] = limits.precision
    wanted["DBL_MIN_10_EXP"] = sys.float_info.min_10_exp
    check(device, wanted, "f64")


def test_limits_of_integers(device: Device) -> None:
    widths = {
        "SCHAR": 8,
        "SHRT": 16,
        "INT": 32,
        "LONG": 64,
        "LLONG": 64,
        "INTMAX": 64,
        "INTPTR": 64,
    }
    widths |= {f"INT{bits}": bits for bits in (8, 16, 32, 64)}
    wanted = {"SIZE_MAX": 2**64 - 1, "CHAR_BIT": 8, "UINT64_C(1) << 40": 2**40, "UINT_MAX + 1": 0}
    for name, bits in widths.items():
        wanted |= {f"{name}_MAX": 2 ** (bits - 1) - 1, f"~{name}_MIN": 2 ** (bits - 1) - 1}
        wanted[f"U{name.replace('SCHAR', 'CHAR')}_MAX"] = 2**bits - 1
    for bits in (8, 32, 64):
        wanted[f"std::numeric_limits<std::uint{bits}_t>::max()"] = 2**bits - 1
        wanted[f"~std::numeric_limits<int_least{bits}_t>::lowest()"] = 2 ** (bits - 1) - 1
    check(device, wanted, "u64")


def test_mathematical_constants_are_correctly_rounded(device: Device) -> None:
    with mpmath.workprec(160):
        pi, root, log = +mpmath.pi, mpmath.sqrt, mpmath.log
        shared = {
            ("PI", "PI"): pi,
            ("PI_2", "PIO2"): pi / 2,
            ("PI_4", "PIO4"): pi / 4,
            ("2_PI", "2_OVER_PI"): 2 / pi,
            ("SQRT2", "SQRT_TWO"): root(2),
            ("SQRT1_2", "SQRT_HALF"): root(0.5),
            ("LN2", "LN2"): log(2),
            ("LN10", "LNT"): log(10),
            ("LOG2E", "L2E"): 1 / log(2),
            ("LOG10E", "LGE"): 1 / log(10),
        }
        wanted = {"M_1_PI": float(1 / pi), "M_2_SQRTPI": float(2 / root(pi))}
        wanted["CUDART_PI_LO"] = float(pi - math.pi)
    for (in_c, in_cuda), value in shared.items():
        wanted[f"M_{in_c}"] = wanted[f"CUDART_{in_cuda}"] = float(value)
        wanted[f"CUDART_{in_cuda}_F"] = float(np.float32(float(value)))
    check(device, wanted, "f64")


def test_std_functions_mean_what_they_do_in_cpp(device: Device) -> None:
    wanted = {
        "std::round(x + 1.5f)": 3,
        "round(x + 1.5f)": 2,
        "std::remainder(7 * x, 4)": -1,
        "remainder(7 * x, 4)": 3,
        "std::pow(2, -2)": 0.25,
        "pow(2, -2)": 0,
        "std::floor(3) / 2": 1.5,
        "sizeof std::sqrt(2) + 10 * sizeof std::exp(x)": 48,
        "std::isnan(std::max(NAN, x)) + 2 * isnan(max(NAN, x))": 1,
        "std::clamp(5 * x, 0.0f, 2.0f) + cuda::std::abs(-x) + std::lround(x / 2)": 4,
    }
    check(device, wanted, "f32")
