"""What `bench` counts and reports. No test here judges a speed."""

import math
from pathlib import Path

import pytest
from conftest import Kgen

MANIFEST = """\
{"name": "bias", "group": "rows", "op": "add", "out": ["f32[8,64]"], "in": ["f32[8,64]", "f16[64]"]}
{"name": "repeat", "op": "copy", "out": ["u8[8,64]"], "in": ["u8[8,64]:[0,2]"], "count": 5}
{"name": "empty", "op": "copy", "out": ["u8[0]"], "in": ["u8[0]"]}
"""


def test_reports_each_call_and_the_means(kgen: Kgen, device: str) -> None:
    result = kgen.json(f"bench - --device {device}", stdin=MANIFEST)

    bias, repeat = result["cases"]
    assert (bias["bytes"], repeat["bytes"]) == (2 * 2048 + 128, 512 + 64)
    assert bias["share"] == pytest.approx(bias["memcpy_seconds"] / bias["seconds"])
    assert result["worst"] == min(bias["share"], repeat["share"])
    assert result["geometric_mean"] == pytest.approx(math.sqrt(bias["share"] * repeat["share"]))
    weighted = (4224 * bias["share"] + 2880 * repeat["share"]) / (4224 + 2880)
    assert result["weighted_mean"] == pytest.approx(weighted)


@pytest.mark.parametrize("option", ["--filter bia", "--filter rows", "--min-bytes 1KiB --exact"])
def test_selects_calls(kgen: Kgen, option: str) -> None:
    text = kgen(f"bench - --device host {option}", stdin=MANIFEST).stdout
    assert "\nbias " in text
    assert "repeat" not in text


def test_goes_on_after_bad_lines(kgen: Kgen) -> None:
    Path("m").write_text('{"op": "copy"\n{"expr": "y = z", "out": ["y=f32[8]"]}\n' + MANIFEST)
    result = kgen("bench m --device host", status=2)
    assert "m:1: not JSON" in result.stderr
    assert "m:2: " in result.stderr
    assert "over 2 calls" in result.stdout


def test_needs_a_gpu_unless_told_otherwise(kgen: Kgen) -> None:
    kgen("bench -", status=1, stdin=MANIFEST, CUDA_VISIBLE_DEVICES="")


def test_has_no_weighted_mean_when_every_count_is_zero(kgen: Kgen) -> None:
    line = '{"op": "copy", "out": ["u8[8]"], "in": ["u8[8]"], "count": 0}'
    text = kgen("bench - --device host", stdin=line).stdout
    assert "every count is 0" in text
    assert "nan" not in text
    assert kgen.json("bench - --device host", stdin=line)["weighted_mean"] is None
