"""Manifest lines that stand for ranges of sizes."""

import json
from pathlib import Path
from typing import Any

import pytest
from conftest import Kgen


def broadcast(size: int | str, **keys: object) -> str:
    return json.dumps({"op": "copy", "out": [f"f32[3,{size}]"], "in": [f"f32[{size}]"], **keys})


def test_a_range_needs_the_kernels_of_its_sizes_and_survives_a_rebuild(kgen: Kgen) -> None:
    Path("range.jsonl").write_text(broadcast("T", sizes={"T": [1, 9]}))
    Path("each.jsonl").write_text("\n".join(broadcast(size) for size in range(1, 10)))
    ranged = kgen.json("warm range.jsonl --arch sm_90 --bundle a.kgb")
    listed = kgen.json("warm each.jsonl --arch sm_90")
    assert ranged["kernels"] == listed["kernels"] > 1
    assert listed["compiled"] == 0

    kgen("warm a.kgb --arch sm_90 --bundle b.kgb")
    assert Path("a.kgb").read_bytes() == Path("b.kgb").read_bytes()
    assert b'"sizes": {"T": [1, 9]}' in Path("b.kgb").read_bytes()


@pytest.mark.parametrize(
    "keys", [{"op": "abs", "multi": True}, {"op": "softmax", "axes": [-1]}], ids=["multi", "axes"]
)
def test_a_range_of_other_calls_needs_the_kernels_of_its_sizes(kgen: Kgen, keys: Any) -> None:
    def line(size: int | str, **more: object) -> str:
        return json.dumps({"out": [f"f32[{size}]"], "in": [f"f32[{size}]+{size}"], **keys, **more})

    ranged = kgen.json("warm - --arch sm_90", stdin=line("T", sizes={"T": [1, 6]}))
    listed = kgen.json("warm - --arch sm_90", stdin="\n".join(map(line, range(1, 7))))
    assert ranged["kernels"] == listed["kernels"] > 1
    assert listed["compiled"] == 0


def test_an_indexed_operand_may_have_sizes(kgen: Kgen) -> None:
    def line(rows: int | str, width: int | str, **more: object) -> str:
        inputs = [f"t[]=f32[{rows},{width}]", "i=i32[5,1]"]
        return json.dumps({"expr": "y = t[i]", "out": [f"y=f32[5,{width}]"], "in": inputs, **more})

    ranged = line("V", "D", sizes={"V": [1, 3], "D": [3, 4]})
    kgen("warm - --arch sm_90 --bundle a.kgb", stdin=ranged)
    assert ranged.encode() in Path("a.kgb").read_bytes()
    each = [line(rows, width) for rows in (1, 2, 3) for width in (3, 4)]
    assert kgen.json("warm - --arch sm_90", stdin="\n".join(each))["compiled"] == 0


def test_a_bad_combination_fails_its_whole_line(kgen: Kgen) -> None:
    line = {"op": "abs", "out": ["f32[2]"], "in": ["f32[T]"], "sizes": {"T": [1, 3]}}
    result = kgen("warm - --arch sm_90 --json", status=2, stdin=json.dumps(line))
    assert "stdin:1: with T=3: abs: " in result.stderr
    assert json.loads(result.stdout)["kernels"] == 0


def test_other_commands_say_why_they_take_no_names(kgen: Kgen) -> None:
    line = broadcast("T", sizes={"T": [1, 9]})
    assert "cannot be timed" in kgen("bench - --device host", status=2, stdin=line).stderr
    assert 'unknown size "T"' in kgen("run abs --out f32[T] --in f32[T]", status=2).stderr
