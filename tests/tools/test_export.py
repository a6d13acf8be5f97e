"""`kgen export`, and the example that launches its kernels with the driver API alone."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

import pytest
from conftest import BINARY, Kgen

EXAMPLE = BINARY.parent / "example_exported"
SCALE = "'y = a * x' --out y=f32[1024] --in 'a=f32(2)' --in x=f32[1024]"
SHIFT = "'kgen_check(x >= 0); y = x' --out y=u8[999] --in x=u8[999]+1 --share x=y"

# Each is a call with arrays of 4-byte elements, and a part of its last kernel's name.
CALLS = {
    "flat": ("'y = a * x' --out y=f32[100003]+1 --in 'a=f32(0.3)' --in x=f32[100003]+3", "flat"),
    "strided": ("add --out y=f32[301,70] --in x=f32[301,70] --in b=f32[70]:[-1]+69", "strided"),
    "tiled": ("exp --out y=f32[300,500] --in x=f32[300,500]:[1,300]", "tiled"),
    "overlapping": ("exp --out y=f32[90001] --in x=f32[90001]+1 --share x=y", "flat"),
    "reshape": ("reshape_copy --out y=f32[10,6]:[1,10] --in x=f32[6,10]:[1,6]", "copy"),
    "rows": ("softmax --axes 1 --out y=f32[300,1000] --in x=f32[300,1000]", "softmax"),
    "long rows": ("softmax --axes 1 --out y=f32[4,65536] --in x=f32[4,65536]", "softmax"),
    "split": ("'y = x - mean(x)' --axes 0 --out y=f32[5000000] --in x=f32[5000000]", "expr"),
    "columns": ("sum --axes 0 --out y=f32[1,256] --in x=f32[20000,256]", "sum"),
    "gather": (
        "'y = t[unsigned(i) % 50]' --out y=f32[300,64] --in t[]=f32[50,64] --in i=i32[300,1]",
        "expr",
    ),
    "histogram": ("'y[unsigned(i) % 16] += 1' --out y[]=i32[16] --in i=i32[5000]", "expr"),
    "permute in place": (
        "'y = x[index * 7 % 9001]' --out y=f32[9001] --in x[]=f32[9001] --share x=y",
        "expr",
    ),
    "gathered rows": (
        "'y = sum(t[unsigned(i) % 50])' --axes 1 --out y=f32[300,1] --in t[]=f32[50,640]"
        " --in i=i32[300,1]",
        "expr",
    ),
}


def launch_json(folder: str = "out") -> Any:
    return json.loads(Path(folder, "launch.json").read_text())


def contents(folder: str) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def run_example(*arguments: str, **env: str) -> subprocess.CompletedProcess[str]:
    if not EXAMPLE.exists():
        pytest.skip("the example is not built")
    command = [str(EXAMPLE), "out", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | env)


def test_launch_json_says_how_to_launch_and_what_to_keep(kgen: Kgen) -> None:
    assert kgen.json(f"export {SCALE} --arch sm_90 -o new/out/")["launches"] == 1
    call = launch_json("new/out")
    (launch,) = call["launches"]
    assert (call["scratch_bytes"], call["check"], launch["shared_bytes"]) == (0, None, 0)
    assert launch["pointers"] == [
        {"operand": "x", "at": 8, "add": 0},
        {"operand": "y", "at": 16, "add": 0},
    ]
    assert launch["scalars"] == [{"operand": "a", "at": 0, "bytes": 4}]
    assert launch["arguments"].startswith("00000040" + "00" * 20)
    assert launch["symbol"].encode() in Path("new/out", launch["cubin"]).read_bytes()
    kept = [(a["operand"], a["alignment"], a["remainder"], a["may_equal"]) for a in call["arrays"]]
    assert kept == [("x", 32, 0, ["y"]), ("y", 32, 0, [])]


@pytest.mark.parametrize("name", ["overlapping", "long rows", "split", "gather"])
def test_the_arguments_have_the_size_of_the_kernels_parameter(kgen: Kgen, name: str) -> None:
    kgen(f"export {CALLS[name][0]} --arch sm_90 -o out")
    ptx = kgen(f"ptx {CALLS[name][0]} --arch sm_90").stdout
    for launch in launch_json()["launches"]:
        assert f"{launch['symbol']}_param_0[{len(launch['arguments']) // 2}]" in ptx


def test_only_an_earlier_export_is_replaced(kgen: Kgen) -> None:
    kgen(f"export {SHIFT} --arch sm_90 -o out")
    assert sorted(contents("out")) == ["0.cubin", "1.cubin", "launch.json"]
    kgen(f"export {SCALE} --arch sm_90 -o out")
    assert sorted(contents("out")) == ["0.cubin", "launch.json"]

    for name in ("1.cubin", ".hidden", "launch.json"):
        Path("out", name).write_text('{"launches": []}')
        before = contents("out")
        error = kgen(f"export {SHIFT} --arch sm_90 -o out", status=2).stderr
        assert "holds other files" in error and contents("out") == before
        Path("out", name).unlink()
    assert "not a folder" in kgen(f"export {SCALE} -o out/0.cubin", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (f"{SCALE} --arch host", "one GPU's"),
        (f"{SCALE} --arch sm_80,sm_90", "one GPU's"),
        (f"{SCALE} --arch sm_91", "does not know sm_91"),
        (f"{SCALE} --multiprocessors -1", "at least 1"),
        ("abs --out kgen_scratch=f32[8] --in f32[8]", "reserved"),
        ("'y = nothing' --out y=f32[8]", "nothing"),
    ],
)
def test_a_bad_export_writes_nothing(kgen: Kgen, arguments: str, cause: str) -> None:
    assert cause in kgen(f"export {arguments} -o out", status=2).stderr
    assert not Path("out").exists()


def test_the_example_makes_the_launches_with_no_kgen(kgen: Kgen) -> None:
    kgen(f"export {SHIFT} --arch sm_90 -o out")
    Path("both").write_bytes(bytes(1000))
    driver = str(BINARY.parents[1] / "printing_driver")
    printed = run_example("x=both@1", "y=both", LD_LIBRARY_PATH=driver).stdout.splitlines()
    both, scratch = (int(line.split()[1]) for line in printed[:2])
    check = scratch + launch_json()["check"]["scratch_offset"]
    for line, launch, words in zip(
        printed[2:],
        launch_json()["launches"],
        (f"{both + 1} {scratch}", f"{scratch} {both} {check}"),
        strict=True,
    ):
        shape = f"{launch['grid'][0]} {launch['block'][0]}"
        assert line.startswith(f"{launch['symbol']} {shape} {words}")
    assert "not aligned" in run_example("x=both", "y=both", LD_LIBRARY_PATH=driver).stderr
    assert b"libkgen" not in EXAMPLE.read_bytes()


@pytest.mark.parametrize("options", ["", "--general"])
@pytest.mark.parametrize("name", CALLS)
def test_exported_kernels_give_kgens_own_bits(kgen: Kgen, name: str, options: str) -> None:
    kgen.require("cuda:0")
    call, family = CALLS[name]
    kgen(f"export {call} {options} -o out")
    assert options or family in launch_json()["launches"][-1]["symbol"]

    # A copy of each array gives its storage as `kgen run` seeds it.
    arrays = dict(re.findall(r"(?:--in|--out) (\w+)(?:\[\])*=(\w+\[\S*)", call))
    files = {array: "x" if "--share" in call else array for array in arrays}
    for seed, file in enumerate(sorted(set(files.values()))):
        shape = re.match(r"\w+\[.*?\]", arrays[file])
        assert shape
        copy = shlex.quote(f"x={arrays[file]}")
        kgen(f"run copy --out {shape[0]} --in {copy} --seed {seed} --save x={file}")
    loads = " ".join(f"--load {file}={file}" for file in set(files.values()))
    kgen(f"run {call} {loads} --device cuda:0 --save y=expected")
    assert Path(files["y"]).read_bytes() != Path("expected").read_bytes()

    offsets = {array: 4 * int(view.partition("+")[2] or 0) for array, view in arrays.items()}
    result = run_example(*(f"{array}={files[array]}@{offsets[array]}" for array in arrays))
    assert result.returncode == 0, result.stderr
    assert Path(files["y"]).read_bytes() == Path("expected").read_bytes()


def test_an_exported_check_reports_its_failure(kgen: Kgen) -> None:
    kgen.require("cuda:0")
    kgen("export 'kgen_check(x < 9); y = x' --out y=u8[64] --in x=u8[64] -o out")
    Path("small").write_bytes(bytes(64))
    Path("large").write_bytes(bytes(range(64)))
    assert run_example("x=small", "y=small").returncode == 0
    assert "reported a failure" in run_example("x=large", "y=small").stderr


def test_stdout_is_no_folder(kgen: Kgen) -> None:
    assert "stdout" in kgen(f"export {SHIFT} -o -", status=2).stderr
    assert not Path("-").exists()
