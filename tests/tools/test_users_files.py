"""No command replaces a file that it did not make, or takes a header for data."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import Kgen

CALL = '{"source": "__device__ int v;"}\n'
COPY = "run copy --out 'y=f32[4]' --device host"


def files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("bundle", ["a.jsonl", "notes.txt", "link"])
def test_a_bundle_replaces_no_other_file(kgen: Kgen, bundle: str) -> None:
    for name in ("a.jsonl", "b.jsonl"):
        Path(name).write_text(CALL)
    Path("notes.txt").write_text("precious")
    Path("link").symlink_to("notes.txt")
    before = files()
    line = f"warm --arch sm_90 --bundle {bundle} b.jsonl"
    assert f"would replace {bundle}" in kgen(line, status=2).stderr
    assert sorted(os.listdir()) == sorted(before)

    kgen("warm b.jsonl --arch sm_90")
    assert f"would replace {bundle}" in kgen(line, status=2, KGEN_NVRTC="/missing").stderr
    assert files() == before


@pytest.mark.parametrize(
    "manifest", ["", "# nothing\n", "[]", '{"op": "copy", "out": ["f32[0]"], "in": ["f32[0]"]}']
)
def test_a_good_bundle_is_not_emptied(kgen: Kgen, manifest: str) -> None:
    Path("good.kgb").touch()  # As mktemp leaves it.
    kgen("warm - --arch sm_90 --bundle good.kgb", stdin=CALL)
    before = files()
    result = kgen("warm - --arch sm_90 --bundle good.kgb", stdin=manifest, status=2)
    assert "good.kgb is not written" in result.stderr
    assert files() == before
    for _ in range(2):
        assert kgen.json("warm - --arch sm_90 --bundle new.kgb", stdin=manifest)["bundle"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--save y=calls.jsonl", "a manifest"),
        ("--save y=utf16", "a manifest"),
        ("--save y=model.kgb", "a bundle"),
        ("--save y=array", "a .npy file"),
        ("--save y=y.npy", "raw bytes, not a .npy"),
        ("--save y=y.PT", "raw bytes, not a .pt"),
        ("--save y=dangling", "No such file"),
        ("--save y=both --save x=./both", "two operands"),
    ],
)
def test_save_refuses_and_writes_nothing(kgen: Kgen, options: str, cause: str) -> None:
    Path("calls.jsonl").write_text("# calls\n" + CALL)
    Path("utf16").write_text(CALL, encoding="utf-16")
    kgen("warm calls.jsonl --arch sm_90 --bundle model.kgb")
    with open("array", "wb") as file:
        np.save(file, np.ones(4, "f4"))
    Path("dangling").symlink_to("nowhere")
    before = files()
    assert cause in kgen(f"{COPY} --in 'x=f32[4]' {options}", status=2).stderr
    assert files() == before


def test_save_keeps_a_link_and_a_mode(kgen: Kgen) -> None:
    Path("y").touch(0o600)
    Path("link").symlink_to("y")
    kgen("run fill --out 'y=u8[2]' --in 'u8(7)' --device host --save y=link")
    assert Path("link").is_symlink()
    assert (Path("y").read_bytes(), Path("y").stat().st_mode & 0o777) == (b"\7\7", 0o600)


@pytest.mark.parametrize(
    ("view", "name", "write", "kind"),
    [
        ("f32[4]:[2]", "x.npy", np.save, ".npy"),
        ("f32[4]", "x.npy", np.save, ".npy"),
        ("f32[4]:[13]", "x.bin", np.save, ".npy"),  # With its header, it has just the right size.
        ("f32[4]:[2]", "x.npz", np.savez, ".npz"),
        ("f32[4]:[2]", "x.bin", np.savez, ".zip"),
    ],
)
def test_load_takes_no_header_for_data(
    kgen: Kgen, view: str, name: str, write: Any, kind: str
) -> None:
    with open(name, "wb") as file:
        write(file, np.arange(8, dtype="f4"))
    result = kgen(f"{COPY} --in 'x={view}' --load x={name}", status=2)
    assert f"{name} is a {kind} file" in result.stderr


def test_load_takes_raw_bytes_under_any_name(kgen: Kgen) -> None:
    np.arange(4, dtype="f4").tofile("x.npy")
    result = kgen.json(f"{COPY} --in 'x=f32[4]' --load x=x.npy")
    assert result["preview"]["y"] == ["0", "1", "2", "3"]
