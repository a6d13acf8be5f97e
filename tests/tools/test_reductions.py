import json
from typing import Any

import numpy as np
from conftest import Kgen

SOFTMAX = "'const float e = exp(x - amax(x)); y = e / sum(e); n = amin(x)' --axes -1"


def explain(kgen: Kgen, rows: int, length: int, arch: str) -> Any:
    shape = f"f32[{rows},{length}]"
    operands = f"--in 'x={shape}' --out 'y={shape}' --out 'n=f32[{rows},1]'"
    return kgen.json(f"explain {SOFTMAX} {operands} --arch {arch}")


def test_run_and_bench(kgen: Kgen, device: str) -> None:
    call = f"sum --axes 0,-1 --in 'i8[3,4,5]' --out 'i64[1,4,1]' --device {device}"
    kgen(f"run {call} --save in0=x --save out0=y")
    assert list(np.fromfile("y", "i8")) == list(np.fromfile("x", "i1").reshape(3, 4, 5).sum((0, 2)))

    line = json.dumps({"op": "sum", "axes": [0, -1], "out": ["i64[1,4,1]"], "in": ["i8[3,4,5]"]})
    assert kgen.json(f"bench - --device {device}", stdin=line)["cases"][0]["bytes"] == 60 + 32


def test_explain_gives_axes_passes_launches_and_scratch(kgen: Kgen) -> None:
    held, split = (explain(kgen, 2, 40_000, arch) for arch in ("sm_90", "sm_80"))
    assert (held["axes"], held["rows"], held["row_length"]) == ([1], 2, 40_000)
    assert held["passes"] == [["amax", "amin"], ["sum"]]
    assert (held["launches"], held["scratch_bytes"], held["costs"]) == (1, 0, [])
    assert split["launches"] > 1
    assert split["scratch_bytes"] > 0
    assert "read 3 times" in split["costs"][0]


def test_explain_blames_only_what_costs_a_reduction(kgen: Kgen) -> None:
    columns = "explain sum --axes 0 --arch sm_90 --out 'f32[1,64]' --in"
    text = kgen(f"{columns} 'f32[2,64]'").stdout
    assert "axes       [0], which make 64 rows of 2\npasses     1: sum\nlaunches   1," in text
    assert "costs      none found" in text
    assert "no axis of stride 1" in kgen(f"{columns} 'f32[2,64]:[128,2]'").stdout


def test_bad_axes_are_named(kgen: Kgen) -> None:
    call = "run sum --in 'f32[2,3]' --out 'f32[2,1]' --device host"
    assert "needs axes" in kgen(call, status=2).stderr
    assert "out of range" in kgen(f"{call} --axes 2", status=2).stderr
    assert "is empty" in kgen(f"{call} --axes ''", status=2).stderr
