"""A long or costly expression is called rather than inlined, and gives the same bits."""

import re
import shlex
from pathlib import Path

import pytest
from conftest import Kgen

CALLED = "Called<::kgen_element>"

# Statements that look costly and change nothing.
PADDING = "for (int k = 0; k < 99; ++k) if (k < 0) (void)sin(1.0f); "

CALLS = {
    "flat": "'y = sin(a * x) * x + 1; if (x > 0) z = x' --in 'a=f32(3)' --in 'x=bf16[1003]+1'"
    " --out 'y=bf16[1003]' --out 'z=f8e4m3[1003]'",
    "strided": "'y = x * c64(g, coord(0)) + uniform(1, index)' --in 'x=f16[9,300]:[-301,1]+2408'"
    " --in 'g=f32[300]' --out 'y=c64[9,300]'",
    "tiled": "'y = x * x + index' --in 'x=f32[131,203]:[1,131]' --out 'y=f16[131,203]' --exact",
    "small fields": "'const i16 v = x - 50; a = abs(v); b = v < 0; c = relu(v); d = -v'"
    " --in 'x=i16[999]' --out 'a=i16[999]' --out 'b=bool[999]'"
    " --out 'c=i16[999]' --out 'd=i8[999]'",
    "many operands": "'const i16 v = "
    + " + ".join(f"x{i} * s{i}" for i in range(20))
    + ";"
    + "".join(f" y{i} = abs(i16(v - {i}));" for i in range(16))
    + "'"
    + "".join(f" --in 'x{i}=i{8 << i % 2}[999]' --in 's{i}=i8({i - 9})'" for i in range(20))
    + "".join(f" --out 'y{i}=i{8 << i % 2}[999]'" for i in range(16)),
    "rows": "'const float e = exp(x - amax(x)), s = sum(e); y = e / s; z = argmax(x)' --axes 1"
    " --in 'x=bf16[5,1001]' --out 'y=f32[5,1001]' --out 'z=i32[5,1]'",
    "columns": "'y = var(x) + reduce(x, 0.0f, [](float a, float b) { return a + b; })' --axes 0"
    " --in 'x=f32[3000,64]' --out 'y=f32[1,64]'",
    "gather": "'y = sum(t[i] * t.extent(1))' --axes 1 --in 't[]=f16[40,64]:[64,-1]+63'"
    " --in 'i=i32[7,4,1]' --out 'y=f32[7,1,64]'",
    "scatter": "'for (int n = 0; n < 3; ++n) y[i] += x; if (x > 50) z[i] = t[i]' --in 'i=i64[9,1]'"
    " --in 'x=i16[9,64]' --in 't[]=i16[20,64]' --out 'y[]=i32[20,64]' --out 'z[]=i16[20,64]'",
}


def padded(call: str) -> str:
    return "'" + PADDING + call.removeprefix("'")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_gives_the_bits_of_inlined_code(kgen: Kgen, device: str, call: str) -> None:
    names = re.findall(r"--out '(\w+)", call)

    def outputs(text: str) -> list[bytes]:
        kgen(f"run {text} --device {device} " + " ".join(f"--save {n}={n}.bin" for n in names))
        return [Path(f"{name}.bin").read_bytes() for name in names]

    assert CALLED not in kgen(f"source {call}").stdout
    assert CALLED in kgen(f"source {padded(call)}").stdout
    inlined = outputs(call)
    assert all(map(any, inlined))
    assert outputs(padded(call)) == inlined


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("'kgen_check(index != 77); y = 1' --out 'y=f32[999]'", "kgen_check"),
        (
            "'y = table[i + 9]' --in 'table[]=f32[9,64]' --in 'i=i8[9,1]' --out 'y=f32[9,64]'",
            "table",
        ),
        ("'table[i + 9] = 1' --in 'i=i8[9,1]' --out 'table[]=f32[9,64]'", "table"),
    ],
    ids=["check", "read", "write"],
)
def test_failures_are_reported(kgen: Kgen, device: str, call: str, message: str) -> None:
    assert CALLED in kgen(f"source {padded(call)}").stdout
    assert message in kgen(f"run {padded(call)} --device {device}", status=1).stderr


@pytest.mark.parametrize("name", ["flat", "rows", "scatter"])
def test_stores_are_vectors_and_nothing_is_in_local_memory(kgen: Kgen, name: str) -> None:
    call = padded(CALLS[name].replace("sin(", "exp(").replace("1001", "1024"))
    ptx = kgen(f"ptx {call} --arch sm_90").stdout
    assert "call.uni" in ptx
    assert "st.global.v4" in ptx
    assert ".local" not in ptx
    assert "called rather than inlined" in kgen(f"explain {call} --arch sm_90").stdout


def test_an_ordinary_expression_is_called_if_it_has_very_many_copies(kgen: Kgen) -> None:
    operands = "--in 'x=bf16[32768,4096]' --out 'y=f32[1,4096]' --axes 0"
    assert CALLED not in kgen(f"source 'y = sum(sin(x))' {operands}").stdout
    assert CALLED in kgen(f"source 'y = sum(sin(cos(sin(cos(sin(x))))))' {operands}").stdout


@pytest.mark.parametrize(("outputs", "is_called"), [(16, True), (17, False)])
def test_an_expression_with_many_outputs_is_inlined(
    kgen: Kgen, outputs: int, is_called: bool
) -> None:
    statements = "".join(f"y{i} = sin(x + {i});" for i in range(outputs))
    operands = " ".join(f"--out 'y{i}=f16[4096]'" for i in range(outputs))
    source = kgen(f"source '{statements}' --in 'x=f16[4096]' {operands}").stdout
    assert (CALLED in source) == is_called


SINES = "t = sin(t);" * 3


@pytest.mark.parametrize(
    ("statements", "preamble", "dtype", "is_called"),
    [
        ("t = t * x + 1;" * 150, "", "f8e4m3", False),
        ("t = t * x + 1;" * 250, "", "f8e4m3", True),
        ("t = t * x + 1;" * 250, "", "f32", False),
        ("t = x * cos(t) - x * sin(t) + x * sin(t) + x * cos(t) * pow(x, t);", "", "bf16", False),
        ("t = sinf(t);" * 6, "", "f32", True),
        ("t = exp(t);" * 8, "", "f32", False),
        ("t = exp(t);" * 8, "", "c64", True),
        ("t = (x * c64(cos(t), sin(t))).re;", "", "bf16", False),
        ("t = y1(y0(t));", "", "f32", True),
        ("for (int i = 0; i <= 8; ++i) { t = sin(t); }", "", "f32", True),
        ("for (int i = 9; i > 0; --i) t = sin(t);", "", "f32", True),
        ("constexpr int N = 9; for (int i = 0; i < N; ++i) t = sin(t);", "", "f32", True),
        ("for (int i = 0; i != N; ++i) t = sin(t);", "#define N 9", "f32", True),
        ("for (int i = 0; i < 2; i += 99) t = sin(t);", "", "f32", False),
        ("for (int i = 0; i < 8; ++i) t += x; t = sin(t);", "", "f32", False),
        ("t = f(t);", f"float f(float t) {{ {SINES} return t; }}", "f32", False),
        ("t = f(f(t));", f"float f(float t) {{ if (t) {{ {SINES} }} return t; }}", "f32", True),
        ("", f"float unused(float t) {{ {SINES * 9} return t; }}", "f32", False),
        (f"auto f = [&] {{ {SINES} }}; f(); f();", "", "f32", True),
        ("STEP STEP", f"#define STEP {SINES}", "f32", True),
        ("ONE", f"#define ONE t = 1;\n#define STEP {SINES * 2}", "f32", False),
        ("R9(t = sin(t);)", "#define R3(s) s s s\n#define R9(s) R3(R3(s))", "f32", True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_called(
    kgen: Kgen, statements: str, preamble: str, dtype: str, is_called: bool
) -> None:
    words = ["source", f"auto t = x; {statements} y = t", "--brief", "--preamble", preamble]
    words += ["--in", f"x={dtype}[4096]", "--out", f"y={dtype}[4096]"]
    assert (CALLED in kgen(shlex.join(words)).stdout) == is_called
