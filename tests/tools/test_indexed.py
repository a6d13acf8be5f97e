"""Indexed operands on the command line."""

import json
import struct
from pathlib import Path

from conftest import Kgen


def test_sample_subscripts_are_in_range_and_distinct(kgen: Kgen) -> None:
    call = "'y = t[i][j]' --out 'y=f32[7]' --in 't[][]=f32[7,3]' --in 'i=u8[7]' --in 'j=i64[7]'"
    preview = kgen.json(f"run {call} --device host")["preview"]
    assert sorted(map(int, preview["i"])) == list(range(7))
    assert set(map(int, preview["j"])) == {0, 1, 2}


def test_a_table_is_loaded_by_its_bare_name(kgen: Kgen, tmp_path: Path) -> None:
    (tmp_path / "t.bin").write_bytes(struct.pack("3i", 5, 6, 7))
    call = "'y = t[2 - index]' --out 'y=i32[3]' --in 't[]=i32[3]' --kernel-name flip"
    result = kgen.json(f"run {call} --load t={tmp_path / 't.bin'} --device host")
    assert result["preview"]["y"] == ["7", "6", "5"]
    assert result["kernels"][0].startswith("kgen_flip_")


def test_adds_assemble_for_the_oldest_and_newest_targets(kgen: Kgen) -> None:
    def line(dtype: str) -> str:
        operands = {"out": [f"t[]={dtype}[9,64]"], "in": ["i=i32[5,1]", f"x={dtype}[5,64]"]}
        return json.dumps({"expr": "t[i] += x; t[0] += t.extent(0)"} | operands)

    dtypes = ["i8", "i64", "f16", "bf16", "f32", "c128"]
    targets = next(f["detail"] for f in kgen.json("doctor")["findings"] if f["topic"] == "targets")
    archs = f"{targets.split()[0]},sm_90,{targets.split()[-1]}"
    result = kgen.json(f"warm - --arch {archs}", stdin="\n".join(map(line, dtypes)))
    assert (result["failed"], result["kernels"]) == (0, 3 * len(dtypes))
