"""A user's text stays text, on a terminal and in a record."""

import json
import re
import shlex
from pathlib import Path

import pytest
from conftest import Kgen

ESCAPES = "\x1b[2J\x1b]0;title\x07\x08\x7f\x9b31m"
OPERANDS = "--out 'y=f32[4]' --in 'x=f32[4]'"


def line(expression: str, **more: str) -> str:
    return json.dumps({"expr": expression, "out": ["y=f32[4]"], "in": ["x=f32[4]"], **more}) + "\n"


def expect_escaped(text: str) -> None:
    assert "[2j" in text.lower()
    assert re.findall(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text) == []


@pytest.mark.parametrize(
    "manifest",
    [
        line(f"y = nope; // {ESCAPES}"),
        line(f'static_assert(false, "{ESCAPES}"); y = x'),
        line("y = x", preamble=f"#error {ESCAPES}"),
        line("y = x", **{ESCAPES: ""}),
        json.dumps({"source": f"nope; // {ESCAPES}"}),
        json.dumps({"op": ESCAPES, "out": ["f32[4]"]}),
    ],
)
def test_errors_hold_no_escape_codes(kgen: Kgen, manifest: str) -> None:
    expect_escaped(kgen("warm - --arch sm_90", stdin=manifest, status=2).stderr)


def test_results_and_logs_hold_no_escape_codes(kgen: Kgen) -> None:
    expression = f"y = x; // {ESCAPES}"
    call = f"{shlex.quote(expression)} {OPERANDS}"
    kgen(f"run {call} --device host", KGEN_RECORD="record")
    expect_escaped(Path("record").read_text())
    assert json.loads(Path("record").read_text())["expr"] == expression

    for command in ("cache show ''", f"source {call}"):
        expect_escaped(kgen(command).stdout)
        expect_escaped(kgen(command + " --json").stdout)
    assert expression in kgen.json(f"source {call}")["source"]
    expect_escaped(kgen("bench - --device host", stdin=line(expression, name=ESCAPES)).stdout)
    expect_escaped(kgen(f"warm {shlex.quote(ESCAPES)} --arch sm_90", status=2).stderr)
    expect_escaped(kgen(f"run {call} --device host", KGEN_BUNDLES=ESCAPES).stderr)
    expect_escaped(kgen("doctor", KGEN_BUNDLES=ESCAPES).stdout)


@pytest.mark.parametrize("bad", [b"\xe9", b"\xc3", b"\xed\xa0\x80", b"\xc0\x80"])
@pytest.mark.parametrize("part", ["expression", "preamble"])
def test_code_that_is_not_utf8_is_refused(kgen: Kgen, part: str, bad: bytes) -> None:
    code = {"expression": "y = x;", "preamble": ""}
    code[part] += "\n// caf" + bad.decode(errors="surrogateescape")
    call = f"'{code['expression']}' --preamble '{code['preamble']}' {OPERANDS}"
    result = kgen(f"run {call} --device host", status=2, KGEN_RECORD="record")
    assert f"line 2 of the {part} is not UTF-8" in result.stderr
    assert not Path("record").exists()


@pytest.mark.parametrize("padding", range(3))
def test_an_excerpt_splits_no_character(kgen: Kgen, padding: int) -> None:
    comment = "/*" + " " * padding + "增益" * 200 + "*/"
    manifest = line(f"{comment} y = gain; {comment}") + line(
        "y = x", preamble=f"#error {comment[2:]}"
    )
    for arch in ("sm_90", "host"):
        errors = kgen(f"warm - --arch {arch}", stdin=manifest, status=2).stderr
        assert "gain" in errors and "增益" in errors
        assert "\ufffd" not in errors


def test_a_byte_order_mark_is_harmless(kgen: Kgen) -> None:
    preamble = "#define TWICE(v) (2 * (v))\r\n"
    manifest = "".join(
        line(mark + "y = TWICE(x)", preamble=mark + preamble)
        + json.dumps({"source": mark + "#define K k\n__global__ void K() {}"})
        + "\n"
        for mark in ("\ufeff", "")
    )
    totals = kgen.json("warm - --arch sm_90", stdin=manifest)
    assert (totals["calls"], totals["kernels"]) == (4, 2)


def test_the_caret_stands_under_the_error(kgen: Kgen) -> None:
    errors = kgen("warm - --arch sm_90", stdin=line("/* é增\x1b */ y = gain;"), status=2).stderr
    assert "\n    /* é增\\x1b */ y = gain;\n" + " " * 22 + "^" in errors
