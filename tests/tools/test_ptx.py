"""What NVRTC makes of each kernel path. A file in ptx/ is a call, then FileCheck patterns."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import Kgen

CHECKS = sorted((Path(__file__).parent / "ptx").glob("*.check"))
FILECHECK = next(filter(None, map(shutil.which, ["FileCheck-14", "FileCheck"])), None)

# No kernel may have a global variable, divide, spill, call, or use a generic address.
NEVER = [
    ".global .align",
    r"{{(div|rem)\.[su]}}",
    ".local",
    "call.uni",
    r"{{(ld|st)\.(v[24]\.)?[busf][0-9]}}",
]


def call_of(check: Path) -> str:
    return check.read_text().splitlines()[0].removeprefix("CALL: ")


@pytest.mark.skipif(FILECHECK is None, reason="there is no FileCheck")
@pytest.mark.parametrize("check", CHECKS, ids=lambda path: path.stem)
def test_instructions(kgen: Kgen, check: Path) -> None:
    ptx = kgen(f"ptx {call_of(check)} --arch sm_90").stdout
    never = [f"--implicit-check-not={pattern}" for pattern in NEVER]
    result = subprocess.run([FILECHECK, check, *never], input=ptx, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_every_shape_assembles_for_every_target(kgen: Kgen) -> None:
    def manifest_line(name: str) -> dict:
        operation, *words = shlex.split(call_of(CHECKS[0].with_stem(name)))
        line = {"op" if operation.isidentifier() else "expr": operation, "out": [], "in": []}
        for option, operand in zip(words[::2], words[1::2], strict=True):
            line[option.removeprefix("--")].append(operand)
        return line

    lines = [manifest_line(name) for name in ("flat", "strided_rows", "ragged", "tiled_odd")]
    lines.append(lines[0] | {"multi": True})
    targets = next(f["detail"] for f in kgen.json("doctor")["findings"] if f["topic"] == "targets")
    # A bundle adds the general shape.
    result = kgen.json(
        f"warm - --arch {','.join(targets.split())} --bundle all.kgb",
        stdin="\n".join(map(json.dumps, lines)),
    )
    assert result["failed"] == 0
    assert result["kernels"] == len(lines) * len(targets.split())
