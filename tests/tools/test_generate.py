"""The generator of random calls in bench/workloads."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from conftest import Kgen

SCRIPT = Path(__file__).parents[2] / "bench/workloads/generate.py"


def generate(options: str) -> list[dict]:
    text = subprocess.check_output([sys.executable, SCRIPT, *options.split()], text=True)
    return [json.loads(line) for line in text.splitlines()]


def test_every_call_is_planned(kgen: Kgen) -> None:
    calls = generate("--seed 1 --count 60")
    assert len(calls) == 60
    for call in calls:
        words = ["source", call.get("op") or call["expr"], "--brief", "--arch", "sm_90"]
        words += [f"--{side}={operand}" for side in ("in", "out") for operand in call[side]]
        if "axes" in call:
            words += ["--axes", ",".join(map(str, call["axes"]))]
        assert "__global__" in kgen(shlex.join(words)).stdout, call


def test_the_seed_and_the_groups_decide_the_calls() -> None:
    calls = generate("--seed 1 --count 10 --groups flip indexed")
    assert calls == generate("--seed 1 --count 10 --groups flip indexed")
    assert calls != generate("--seed 2 --count 10 --groups flip indexed")
    groups = {call["group"] for call in calls}
    assert groups == {"flip", "gather", "scatter", "scatter_add", "gather_sum"}
