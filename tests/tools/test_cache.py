"""`kgen cache`, and the disk cache as separate runs of the program meet it."""

import os
import platform
import struct
from pathlib import Path

from conftest import Kgen

ADD = '{"op": "add", "out": ["f32[8]"], "in": ["f32[8]", "f32[8]"]}'
NEGATE = '{"op": "negative", "out": ["f32[8]"], "in": ["f32[8]"]}'


def entry_files() -> list[Path]:
    return sorted(Path("cache").glob("*.kgen"), key=lambda file: file.stat().st_mtime_ns)


def test_shows_an_entry_under_the_key_that_every_process_computes(kgen: Kgen) -> None:
    assert kgen.json("cache stats")["entries"] == 0
    kgen("warm - --arch sm_90", stdin=ADD)
    stats = kgen.json("cache stats")
    assert (stats["entries"], stats["bytes"]) == (1, entry_files()[0].stat().st_size)

    key = kgen("cache ls").stdout.split()[0]
    explain = "explain add --out f32[8] --in f32[8] --in f32[8] --arch sm_90"
    assert {kgen.json(explain)["key"] for _ in range(10)} == {key}
    shown = kgen(f"cache show {key[:6].upper()}").stdout
    for part in (ADD, "NVRTC 1", ".target sm_90"):
        assert part in shown
    assert "no key starts with" in kgen("cache show ../../x", status=2).stderr
    assert kgen(f"cache show {kgen.json(explain)['kernel']}").stdout == shown
    assert "no kernel is named" in kgen("cache show kgen_other", status=2).stderr


def test_a_host_kernels_key_names_the_processor(kgen: Kgen) -> None:
    kgen("run fill --out f32[4] --in f32(1) --device host")
    assert f"machine={platform.machine()} " in kgen("cache show ''").stdout


def test_verify_finds_damage_and_prune_removes_it(kgen: Kgen) -> None:
    kgen("warm - --arch sm_90 --bundle b.kgb -j 1", stdin=f"{ADD}\n{NEGATE}")
    kgen("cache verify --bundle b.kgb")
    first, second, *rest = entry_files()
    second.write_bytes(first.read_bytes())
    for file in (first, Path("b.kgb")):
        data = bytearray(file.read_bytes())
        data[1000] ^= 1
        file.write_bytes(data)
    assert kgen.json("cache verify --bundle b.kgb", status=1)["damaged"] == 1
    assert kgen.json("cache verify", status=1)["damaged"] == 2
    assert kgen.json("cache prune")["removed"] == 2
    assert entry_files() == rest

    kgen(f"cache prune --max-size {rest[-1].stat().st_size}")
    assert entry_files() == rest[-1:]
    Path("cache/mine.txt").touch()
    assert kgen.json("cache clear")["removed"] == 1
    assert os.listdir("cache") == ["mine.txt"]


def test_a_run_repairs_a_damaged_entry(kgen: Kgen, device: str) -> None:
    Path("x").write_bytes(struct.pack("3f", 1, 2, 3))
    run = f"run 'y = 2 * x' --out y=f32[3] --in x=f32[3] --load x=x --save y=y --device {device}"
    kgen(run.replace("2 *", "3 *"))
    kgen(run)
    other, file = entry_files()
    good = file.read_bytes()
    flipped = good[:-1] + bytes([good[-1] ^ 1])
    for damaged in (b"", good[: len(good) // 2], flipped, bytes(len(good)), other.read_bytes()):
        file.write_bytes(damaged)
        for compiled in (1, 0):
            assert kgen.json(run)["compiled"] == compiled
            assert struct.unpack("3f", Path("y").read_bytes()) == (2, 4, 6)
