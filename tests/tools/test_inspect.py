import re
import shlex
import subprocess
from pathlib import Path

import pytest
from conftest import Kgen

TRANSPOSE = "copy --out 'f16[640,1280]' --in 'f32[640,1280]:[1,640]' --arch sm_90"
FLAT = "--out 'y=f32[4096]' --in 'x=f32[4096]' --arch sm_90"
COMMANDS = ["run", "source", "ptx", "sass", "explain", "warm", "cache", "bench", "doctor"]


def costs(kgen: Kgen, call: str) -> str:
    return "\n".join(kgen.json(f"explain {call}")["costs"])


def test_source_needs_no_compiler(kgen: Kgen) -> None:
    source = kgen(f"source 'y = 3 * x' {FLAT}", KGEN_NVRTC="/missing").stdout
    assert "y = 3 * x" in source
    assert "__global__" in source


def test_source_starts_with_what_it_is_and_can_be_brief(kgen: Kgen) -> None:
    add = "add --out 'f32[1024]' --in 'f32[1024]' --in 'f32[1024]+1'"
    full, brief = kgen(f"source {add}").stdout, kgen(f"source --brief {add}").stdout
    summary = full[: full.index("\n\n")]
    for fact in ("Operation: add", "flat", "x1: aligned", "x2: misaligned"):
        assert fact in summary
    assert brief.startswith(summary)
    assert "#include" not in full
    assert len(brief.splitlines()) <= 80
    assert brief[brief.index("namespace kgen::call") :] in full

    # The brief form is a whole program too, given the templates.
    root = Path(__file__).parents[2]
    compiler = ["c++", "-std=c++17", "-fsyntax-only", "-w", f"-I{root}", "-x", "c++", "-"]
    program = '#include "templates/host/cuda_runtime.hpp"\n' + brief
    subprocess.run(compiler, input=program, text=True, check=True)


@pytest.mark.parametrize("read", ["y *= 2", "y = y + x", "y++", "y = exp(y)", "if (y == 0) y = x"])
def test_nvrtc_too_explains_an_output_that_is_read(kgen: Kgen, read: str) -> None:
    kgen.require("nvrtc")
    error = kgen(f"ptx 'y = x; {read}' {FLAT}", status=2).stderr
    assert "write-only" in error
    assert read != "y *= 2" or "expression:1:8" in error


def test_exact_source_names_its_numbers(kgen: Kgen) -> None:
    source = kgen(f"source --brief --exact {TRANSPOSE}").stdout
    assert "/*extents=*/{1U, 1280U, 640U, 1U}" in source
    assert "/*x_map=*/{0U, 640U, 1U}" in source


def test_each_view_of_a_call_names_the_same_kernel(kgen: Kgen) -> None:
    kgen.require("nvrtc")
    before = kgen.json(f"explain {TRANSPOSE}")
    after = kgen.json(f"explain {TRANSPOSE}")
    ptx = kgen.json(f"ptx {TRANSPOSE}")

    assert (before["shape"], before["cached"], after["cached"]) == ("tiled", False, True)
    assert before["registers"] > 0
    assert before["shared_bytes"] > 0
    assert before["blocks"] * before["threads"] > 0
    assert re.match("kgen_copy_f32.*f16", before["kernel"])
    assert ptx["compiled"] == 0
    assert f".entry {before['kernel']}" in ptx["ptx"]
    assert ".target sm_90" in ptx["ptx"]
    assert before["kernel"] in kgen(f"source {TRANSPOSE}").stdout
    assert before["kernel"] in kgen(f"cache show {before['key']}").stdout
    assert before["key"] in kgen(f"explain {TRANSPOSE}").stdout


def test_sass_is_machine_code(kgen: Kgen) -> None:
    kgen.require("nvdisasm")
    assert re.search(r"STG\.E\.128", kgen(f"sass 'y = x' {FLAT}").stdout)


def test_explain_names_what_costs_speed(kgen: Kgen) -> None:
    kgen.require("nvrtc")
    assert costs(kgen, f"'y = 0.1f * x /* not 0.1 */' {FLAT}") == ""
    assert "write 1e-1f" in costs(kgen, f"'y = 0xe * x + 1e-1' {FLAT}")
    assert "scalar a" in costs(kgen, f"'y = a * x' {FLAT} --in 'a=f64(0.1)'")
    shifted = "copy --out 'y=f16[4096]' --in 'x=f16[4096]+1' --arch sm_90"
    assert "align" in costs(kgen, shifted)
    assert "staged" in costs(kgen, f"{shifted} --share x=y")
    assert "staged" not in costs(kgen, f"'y = x' {FLAT} --share x=y")


def test_explain_names_spills(kgen: Kgen) -> None:
    kgen.require("nvrtc")
    names = [f"v{i}" for i in range(140)]
    steps = "".join(f"{a} = {a} * {b} + x;" for a, b in zip(names, names[1:] + names, strict=False))
    start = ",".join(f"{name} = x + {i}" for i, name in enumerate(names))
    code = f"double {start};\n#pragma unroll 1\nfor (int i = 0; i < x; ++i) {{{steps}}} y = v0"
    assert "spills" in costs(kgen, f"{shlex.quote(code)} --out 'y=c128[]' --in 'x=f64[]'")


def test_explain_says_what_it_can_without_nvrtc(kgen: Kgen) -> None:
    text = kgen(f"explain {TRANSPOSE}", KGEN_NVRTC="/missing").stdout
    assert "tiled" in text
    assert "KGEN_NVRTC" in text
    kgen(f"ptx {TRANSPOSE}", status=1, KGEN_NVRTC="/missing")


def test_doctor_gives_cures_and_no_secrets(kgen: Kgen) -> None:
    Path("file").touch()
    broken = {
        "KGEN_NVRTC": "/missing",
        "KGEN_HOST_CXX": "/missing",
        "KGEN_CACHE_DIR": "file/cache",
        "KGEN_BUNDLES": "missing.kgb",
        "KGEN_REMOTE": "redis://me:hunter2@localhost:1",
    }
    findings = kgen.json("doctor", **broken)["findings"]
    problems = "\n".join(finding["detail"] for finding in findings if not finding["ok"])
    assert [name for name in broken if name not in problems] == []
    assert "hunter2" not in problems
    assert re.search(r"cache +ok +/.*, 0 of 100000 entries", kgen("doctor").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(kgen: Kgen, command: str) -> None:
    assert f"Example:\n  kgen {command}" in kgen(f"{command} --help").stdout
    assert f"\n  {command} " in kgen("--help").stdout


def test_wrong_usage_suggests_the_right_one(kgen: Kgen) -> None:
    assert 'did you mean "explain"' in kgen("expain", status=2).stderr
    assert 'did you mean "--arch"' in kgen("ptx copy --arhc sm_90", status=2).stderr
    assert "CALL" in kgen("run", status=2).stderr
    assert "Usage" in kgen("", status=2).stderr
    assert "sm_x" in kgen("ptx copy --out 'u8[]' --in 'u8[]' --arch sm_x", status=2).stderr
