"""`kgen warm`, and the way from a record to a deployed bundle."""

import json
import os
import pty
import resource
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

import pytest
from conftest import BINARY, Kgen

NO_NVRTC: dict[str, Any] = {"KGEN_NVRTC": "/no/such/libnvrtc.so"}


def call(expression: str, size: int = 64) -> str:
    return json.dumps({"expr": expression, "out": [f"y=f32[{size}]"], "in": [f"x=f32[{size}]"]})


def write_manifest(kernels: int) -> None:
    Path("calls.jsonl").write_text("".join(call(f"y = x + {i}") + "\n" for i in range(kernels)))


def start(kgen: Kgen, *arguments: str, **options: Any) -> "subprocess.Popen[str]":
    command = [BINARY, "warm", "calls.jsonl", "--arch", "sm_90", "--json", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen(command, env=kgen.env, text=True, **options)


def wait_for_an_entry() -> None:
    deadline = time.monotonic() + 60
    while not list(Path().glob("cache/*.kgen")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_compiles_each_distinct_kernel_once(kgen: Kgen) -> None:
    lines = "\n".join([call("y = x"), "# a comment", call("y = x", 128), call("y = -x", 0)])
    first = kgen.json("warm - --arch sm_80,sm_90 --arch 9.0", stdin=lines, KGEN_COMPILE="deny")
    assert [first[k] for k in ("calls", "kernels", "compiled", "failed")] == [3, 2, 2, 0]
    assert kgen.json("warm - --arch sm_80,sm_90", stdin=lines, **NO_NVRTC)["compiled"] == 0


def test_reports_each_bad_line_and_keeps_the_good_ones(kgen: Kgen) -> None:
    lines = [call("y = nope"), "{", call("y = x"), call("y += x"), call("y = nope", 128)]
    Path("calls.jsonl").write_text("\n".join(lines))
    result = kgen("warm calls.jsonl --arch sm_90 --bundle b.kgb --json", status=2)
    totals = json.loads(result.stdout)
    assert [totals[k] for k in ("calls", "kernels", "failed")] == [5, 1, 4]
    for line in (1, 2, 4, 5):
        assert f"calls.jsonl:{line}: " in result.stderr
    assert "y = nope" in result.stderr
    assert kgen.json("warm b.kgb --arch sm_90")["calls"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.jsonl --arch sm_90", "missing.jsonl"),
        ("calls.jsonl --arch sm_999", "sm_999"),
        ("calls.jsonl --arch hopper", "hopper"),
        ("calls.jsonl --arch host --bundle b.kgb", "GPU code only"),
        ("calls.jsonl --arch sm_90 --bundle ./calls.jsonl", "would replace"),
        ("calls.jsonl --arch sm_90 --bundle -", "--bundle needs a file"),
        ("calls.jsonl missing.jsonl --arch sm_90 --bundle b.kgb", "missing.jsonl"),
    ],
)
def test_refuses_wrong_usage_and_writes_nothing(kgen: Kgen, arguments: str, cause: str) -> None:
    write_manifest(1)
    assert cause in kgen(f"warm {arguments}", status=2).stderr
    assert os.listdir() == ["calls.jsonl"]


def test_fails_if_it_cannot_store(kgen: Kgen) -> None:
    write_manifest(3)
    blocked = kgen("warm calls.jsonl --arch sm_90", status=1, KGEN_CACHE_DIR="calls.jsonl/cache")
    assert blocked.stderr.count("warning") == 1

    full = start(kgen, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "KGEN_CACHE_DIR" in full.communicate()[1]
    assert full.returncode == 1
    assert os.listdir("cache") == ["kgen.lock"]


def test_without_a_compiler_it_says_so_once_and_keeps_the_old_bundle(kgen: Kgen) -> None:
    write_manifest(3)
    Path("b.kgb").write_text("old")
    result = kgen("warm calls.jsonl --arch sm_90 --bundle b.kgb", status=1, **NO_NVRTC)
    assert result.stderr.count("KGEN_NVRTC") == 1
    assert Path("b.kgb").read_text() == "old"
    assert not list(Path().glob("*.tmp"))


def test_a_bundle_is_reproducible_and_can_be_rebuilt_from_itself(kgen: Kgen) -> None:
    Path("calls.jsonl").write_text(call("y = x") + '\n{"source": "__global__ void mine() {}"}')
    kgen("warm - --arch sm_90", stdin=call("y = x", 4096))
    totals = kgen.json("warm calls.jsonl --arch sm_80,sm_90 --bundle a.kgb -j 1")
    assert (totals["kernels"], totals["general"]) == (4, 4)
    shutil.copy("a.kgb", "b.kgb")
    kgen("warm b.kgb --arch sm_90,sm_80 --bundle b.kgb -j 3", KGEN_CACHE_DIR="off")
    assert Path("a.kgb").read_bytes() == Path("b.kgb").read_bytes()
    assert os.getcwd().encode() not in Path("a.kgb").read_bytes()


def test_a_bundle_is_not_traded_for_one_that_loses_its_calls(kgen: Kgen) -> None:
    Path("header.h").write_text("")
    source = f'#include "{Path("header.h").resolve()}"\n__global__ void mine() {{}}'
    lines = json.dumps({"source": source}) + "\n" + json.dumps({"source": "__device__ int v;"})
    kgen("warm - --arch sm_90 --bundle b.kgb", stdin=lines, KGEN_CACHE_DIR="off")
    before = Path("b.kgb").read_bytes()
    kgen("warm b.kgb - --arch sm_90 --bundle b.kgb", stdin="{", status=2, KGEN_CACHE_DIR="off")

    Path("header.h").unlink()
    for manifest in ("b.kgb", "-"):
        result = kgen(f"warm {manifest} --arch sm_90 --bundle b.kgb --json", stdin="{", status=2)
        assert "b.kgb is not written" in result.stderr
        assert json.loads(result.stdout)["bundle"] is None
        assert Path("b.kgb").read_bytes() == before
    assert not list(Path().glob("*.tmp"))


def test_sees_the_file_behind_stdin(kgen: Kgen) -> None:
    def warm_from(path: str, bundle: str) -> int:
        command = [BINARY, "warm", "-", "--arch", "sm_90", "--bundle", bundle]
        with open(path) as file:
            return subprocess.run(command, stdin=file, env=kgen.env, check=False).returncode

    write_manifest(1)
    assert warm_from("calls.jsonl", "calls.jsonl") == 2
    assert warm_from("calls.jsonl", "a.kgb") == warm_from("a.kgb", "b.kgb") == 0
    assert Path("a.kgb").read_bytes() == Path("b.kgb").read_bytes()


def test_fails_if_the_remote_is_its_only_store_and_is_down(kgen: Kgen) -> None:
    write_manifest(1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        remote: dict[str, Any] = {
            "KGEN_REMOTE": f"redis://127.0.0.1:{deaf.getsockname()[1]}",
            "KGEN_REMOTE_SECRET": "secret",
        }
        kgen("warm calls.jsonl --arch sm_90", **remote)
        kgen("warm calls.jsonl --arch sm_90", status=1, KGEN_CACHE_DIR="off", **remote)


def test_a_record_warms_the_very_kernels_that_ran(kgen: Kgen) -> None:
    run = "run reshape_copy --out f16[6,35]:[40,1]+1 --in f32[10,21]:[-1,10]+9 --device host"
    assert kgen.json(run, KGEN_RECORD="calls.jsonl", KGEN_CACHE_DIR="off")["compiled"] == 2
    assert '{"op": "copy"' in kgen(run, status=1, KGEN_COMPILE="deny").stderr
    assert kgen.json("warm calls.jsonl --arch host")["compiled"] == 2
    assert kgen.json(run, KGEN_COMPILE="deny")["compiled"] == 0


def test_a_warm_cache_can_be_moved_along_with_the_program(kgen: Kgen) -> None:
    write_manifest(1)
    kgen("warm calls.jsonl --arch sm_90")
    moved = Path("elsewhere").resolve()
    shutil.move("cache", moved / ".cache/kgen")
    shutil.copy(BINARY, moved)
    (moved / ".cache/kgen").chmod(0o555)
    command = ["./kgen", "warm", "../calls.jsonl", "--arch", "sm_90", "--json"]
    env = {k: v for k, v in kgen.env.items() if k not in ("KGEN_CACHE_DIR", "XDG_CACHE_HOME")}
    output = subprocess.check_output(command, cwd=moved, env=env | {"HOME": str(moved)})
    assert json.loads(output)["compiled"] == 0


def test_sixteen_cold_processes_compile_twenty_kernels_in_all(kgen: Kgen) -> None:
    write_manifest(20)
    processes = [start(kgen, "-j", "1") for _ in range(16)]
    assert sum(json.loads(p.communicate()[0])["compiled"] for p in processes) == 20
    assert kgen.json("cache verify") == {"entries": 20, "damaged": 0}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_only_whole_entries(kgen: Kgen, number: int) -> None:
    write_manifest(500)
    process = start(kgen, "--bundle", "b.kgb", start_new_session=True)
    wait_for_an_entry()
    os.killpg(process.pid, number)
    assert "interrupted" in process.communicate()[1]
    assert process.returncode == -number
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert sorted(os.listdir()) == ["cache", "calls.jsonl"]
    assert not list(Path().glob("cache/*.tmp"))
    kgen("cache verify")


def test_a_killed_worker_costs_no_kernel(kgen: Kgen) -> None:
    write_manifest(12)
    process = start(kgen, "-j", "1")
    wait_for_an_entry()
    worker = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    os.kill(int(worker), signal.SIGKILL)
    totals = json.loads(process.communicate()[0])
    assert (totals["kernels"], totals["failed"], process.returncode) == (12, 0, 0)


def test_a_line_that_kills_every_worker_fails_alone(kgen: Kgen) -> None:
    slow = "".join(f"__global__ void k{i}(int* p) {{ ++*p; }}" for i in range(5000))
    Path("calls.jsonl").write_text(json.dumps({"source": slow}) + "\n" + call("y = x"))
    process = start(kgen, "-j", "1")
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    killed: set[str] = set()
    while len(killed) < 2:
        assert process.poll() is None
        for worker in set(children.read_text().split()) - killed:
            os.kill(int(worker), signal.SIGKILL)
            killed.add(worker)
        time.sleep(0.01)
    output, errors = process.communicate()
    assert (json.loads(output)["kernels"], json.loads(output)["failed"]) == (1, 1)
    assert "calls.jsonl:1: " in errors and "killed" in errors


def test_a_closed_pipe_leaves_no_draft(kgen: Kgen) -> None:
    Path("calls.jsonl").write_text("{")
    reader, writer = os.pipe()
    os.close(reader)
    assert start(kgen, "--bundle", "b.kgb", stderr=writer).wait() == -signal.SIGPIPE
    assert os.listdir() == ["calls.jsonl"]


def test_shows_progress_on_a_terminal_only(kgen: Kgen) -> None:
    write_manifest(2)
    reader, terminal = pty.openpty()
    start(kgen, stderr=terminal).communicate()
    assert b"2/2 kernels" in os.read(reader, 4096)
    assert kgen("warm calls.jsonl --arch sm_90").stderr == ""


def test_a_call_with_a_check_can_be_bundled(kgen: Kgen) -> None:
    line = call("kgen_check(x >= 0); y = sqrt(x)")
    totals = kgen.json("warm - --arch sm_90 --bundle b.kgb", stdin=line)
    assert (totals["failed"], totals["general"], totals["bundle"]) == (0, 2, "b.kgb")


@pytest.mark.parametrize("other_line", ["", json.dumps({"source": "#error"})])
def test_a_general_kernel_that_fails_is_never_left_out_silently(
    kgen: Kgen, other_line: str
) -> None:
    fake_nvrtc = BINARY.parents[1] / "lib/libkgen_fake_nvrtc.so"
    if not fake_nvrtc.exists():
        pytest.skip("the fake NVRTC is not built")
    lines = call("const float not_general = x; y = not_general") + "\n" + other_line
    result = kgen(
        "warm - --arch sm_90 --bundle b.kgb", stdin=lines, status=1, KGEN_NVRTC=str(fake_nvrtc)
    )
    assert "the general kernel for" in result.stderr
    assert not Path("b.kgb").exists()
