from pathlib import Path

import numpy as np
import pytest
from conftest import Kgen

AXPB = "'y = a * x + b' --out 'y=f32[4,6]' --in 'a=f32(2)' --in 'x=f32[4,6]:[1,4]' --in 'b=f32[6]'"


def test_runs_on_loaded_data_and_compiles_only_once(kgen: Kgen, device: str) -> None:
    x, b = np.arange(24, dtype="f4"), np.arange(6, dtype="f4") / 4
    x.tofile("x")
    b.tofile("b")
    line = f"run {AXPB} --device {device} --load x=x --load b=b --save y=y"

    first, second = kgen.json(line), kgen.json(line)

    assert np.array_equal(np.fromfile("y", "f4").reshape(4, 6), 2 * x.reshape(6, 4).T + b)
    assert (first["device"], first["compiled"], first["origin"]) == (device, 1, "compiled")
    assert (second["compiled"], second["origin"]) == (0, "disk")
    assert second["preview"]["y"][:3] == ["0", "8.25", "16.5"]


def test_seeded_data_is_repeatable_and_varied(kgen: Kgen, device: str) -> None:
    line = f"run copy --out 'f64[9000]' --in 'f16[9000]' --device {device}"
    kgen(f"{line} --save in0=in --save out0=out")
    kgen(f"{line} --save in0=again")
    kgen(f"{line} --save in0=other --seed 1")

    values = np.fromfile("in", "f2")
    assert np.array_equal(np.fromfile("out", "f8"), values)
    assert len(set(values[-1000:])) > 500
    assert Path("in").read_bytes() == Path("again").read_bytes() != Path("other").read_bytes()


def test_an_output_keeps_what_is_not_written(kgen: Kgen, device: str) -> None:
    np.full(8, 9, "i4").tofile("y")
    kgen(f"run fill --out 'y=i32[3]:[-2]+5' --in 'i32(1)' --load y=y --save y=y --device {device}")
    assert list(np.fromfile("y", "i4")) == [9, 1, 9, 1, 9, 1, 9, 9]


def test_operands_can_share_storage(kgen: Kgen, device: str) -> None:
    np.arange(5, dtype="u1").tofile("x")
    operands = "--out 'y=u8[5]' --in 'x=u8[5]:[-1]+4' --share x=y"
    kgen(f"run copy {operands} --load x=x --save y=y --device {device}")
    assert list(np.fromfile("y", "u1")) == [4, 3, 2, 1, 0]


def test_says_which_device_it_chose(kgen: Kgen) -> None:
    result = kgen(f"run {AXPB}", CUDA_VISIBLE_DEVICES="")
    assert result.stdout.startswith("device  host\nkernel  kgen_")
    assert "no GPU" in result.stderr


def test_an_empty_call_compiles_nothing(kgen: Kgen, device: str) -> None:
    result = kgen.json(f"run copy --out 'f32[3,0]' --in 'f32[0]' --save out0=y --device {device}")
    assert (result["compiled"], result["kernels"], Path("y").read_bytes()) == (0, [], b"")


def test_a_failed_check_saves_nothing(kgen: Kgen, device: str) -> None:
    Path("y").write_text("precious")
    call = "'kgen_check(x < 0); y = x' --out 'y=i32[4]' --in 'x=i32[4]'"
    assert "kgen_check" in kgen(f"run {call} --save y=y --device {device}", status=1).stderr
    assert Path("y").read_text() == "precious"
    assert not list(Path().glob("*.tmp"))


def test_a_full_disk_is_a_failure(kgen: Kgen) -> None:
    assert "No space" in kgen(f"run {AXPB} --device host --save y=/dev/full", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("add --out 'f32[4]' --in 'f32[4]' --in 'f32[3]'", "broadcast"),
        ("add --out 'f32[4]' --in 'f32[4]'", "takes 2 input"),
        ("ad --out 'f32[4]' --in 'f32[4]'", "did you mean"),
        ("copy --out 'f33[4]' --in 'f32[4]'", "f33"),
        ("copy --out 'f32[4]:[0]' --in 'f32[4]'", "twice"),
        ("copy --out 'x=f32[4]' --in 'x=f32[4]'", "two operands"),
        ("copy --in 'f32[4]'", "output"),
        ("'y = x + z' --out 'y=f32[4]' --in 'x=f32[4]'", "y = x + z"),
        (f"{AXPB} --load x=missing", "No such file"),
        (f"{AXPB} --load x=.", "directory"),
        (f"{AXPB} --load x=/dev/null", "96 bytes"),
        (f"{AXPB} --load x=/dev/zero", "96 bytes"),
        (f"{AXPB} --load a=/dev/null", "by value"),
        (f"{AXPB} --load x", "NAME=FILE"),
        (f"{AXPB} --save z=z", "a, x, b, y"),
        (f"{AXPB} --save y=missing/y", "No such file"),
    ],
)
def test_bad_input_is_named(kgen: Kgen, arguments: str, cause: str) -> None:
    result = kgen(f"run {arguments} --device host", status=2)
    assert cause in result.stderr
    assert result.stdout == ""


def test_a_missing_gpu_is_a_failure(kgen: Kgen) -> None:
    kgen(f"run {AXPB} --device cuda:99", status=1)
    kgen(f"run {AXPB} --device cuda:x", status=2)
