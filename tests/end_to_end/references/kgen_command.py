"""NumPy arrays in and out of the `kgen` command."""

import functools
import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from samples import DTYPES, name_of

ROOT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("KGEN_BINARY", ROOT / "build/bin/kgen")).resolve()

MAX_OPERANDS = 64


def kgen(*arguments: str | Path) -> dict[str, Any]:
    """Runs the command, with its cache in the build tree, and gives its JSON result."""
    environment = {
        k: v
        for k, v in os.environ.items()
        if k in ("KGEN_NVRTC", "KGEN_HOST_CXX") or not k.startswith("KGEN_")
    }
    environment["KGEN_CACHE_DIR"] = str(BINARY.parents[1] / "test-cache")
    done = subprocess.run(
        [BINARY, *arguments, "--json"], capture_output=True, text=True, env=environment, check=False
    )
    assert done.returncode == 0, done.stderr
    result: dict[str, Any] = json.loads(done.stdout)
    return result


@functools.cache
def has_gpu() -> bool:
    return bool(kgen("run", "fill", "--out", "f32[0]", "--in", "f32(0)")["device"] != "host")


@dataclass
class Device:
    name: str
    folder: Path

    def run(
        self, call: str, inputs: Mapping[str, np.ndarray], outputs: Mapping[str, str], *flags: str
    ) -> dict[str, np.ndarray]:
        """Runs a call on vectors of one length. `outputs` gives each output's dtype."""
        size = len(next(iter(inputs.values())))
        arguments = ["run", call, "--device", self.name, *flags]
        for name, values in inputs.items():
            values.tofile(self.folder / name)
            arguments += ["--in", f"{name}={name_of(values.dtype)}[{size}]"]
            arguments += ["--load", f"{name}={self.folder / name}"]
        for name, dtype in outputs.items():
            arguments += ["--out", f"{name}={dtype}[{size}]"]
            arguments += ["--save", f"{name}={self.folder / name}"]
        kgen(*arguments)
        return {
            name: np.fromfile(self.folder / name, DTYPES[dtype]) for name, dtype in outputs.items()
        }

    def evaluate(
        self, formulas: Mapping[str, str], inputs: Mapping[str, np.ndarray], *flags: str
    ) -> dict[str, np.ndarray]:
        """The values of many formulas, each with its dtype, from as few kernels as hold them."""
        results = {}
        room = MAX_OPERANDS - len(inputs)
        items = list(formulas.items())
        for start in range(0, len(items), room):
            batch = {f"out{i}": item for i, item in enumerate(items[start : start + room])}
            call = "".join(f"{name} = {formula};\n" for name, (formula, _) in batch.items())
            got = self.run(
                call, inputs, {name: dtype for name, (_, dtype) in batch.items()}, *flags
            )
            results |= {formula: got[name] for name, (formula, _) in batch.items()}
        return results
