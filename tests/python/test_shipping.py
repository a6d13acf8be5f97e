"""Manifest lines, bundles, exports and the engine's settings. None of it needs a GPU."""

import json
import os
import pickle
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import kgen
from kgen import ArraySpec, Bundle, Elementwise, InvalidArgument, ops

POOL = kgen.Reduction("y = a * sum(t[i])", ["a", "t[]", "i"], ["y"], axis=0, keepdims=True)
OPERANDS = (2.0, ArraySpec((100, 64), "f32"), ArraySpec((8, 1), "i32"))
NOTATION = ["--axes", "0", "--out", "y=f32[1,64]", "--in", "a=f32(2)"]
NOTATION += ["--in", "t[]=f32[100,64]", "--in", "i=i32[8,1]", "--arch", "sm_90"]


@pytest.fixture(autouse=True)
def default_engine() -> Iterator[None]:
    yield
    kgen.configure()


@pytest.fixture(scope="module")
def bundle() -> Bundle:
    return Bundle.build([POOL.manifest_line(*OPERANDS)], "sm_90")


def command(*arguments: Any) -> None:
    subprocess.run([os.environ["KGEN_BINARY"], *arguments], check=True, capture_output=True)


def files_in(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_manifest_lines() -> None:
    line = json.loads(POOL.manifest_line(*OPERANDS))
    assert (line["axes"], line["out"]) == ([0], ["y=f32[1,64]"])
    assert line["in"] == ["a=f32(2)", "t[]=f32[100,64]", "i=i32[8,1]"]

    x = np.ones((4, 4), "f4")
    assert len(ops.copy.manifest_line(x.T, out=x).splitlines()) == 2  # Through a temporary.
    calls = [(ArraySpec([n], "f16"), ArraySpec([n], "f32")) for n in (8, 9, 8)]
    lines = map(json.loads, ops.copy.manifest_lines(calls).splitlines())
    assert [(line["in"], line["multi"]) for line in lines] == [
        (["f16[8]"], True),
        (["f16[9]"], True),
    ]


def test_an_export_is_the_commands(tmp_path: Path) -> None:
    exported = POOL.export(*OPERANDS, arch="sm_90")
    exported.save(tmp_path / "python")
    command("export", "y = a * sum(t[i])", *NOTATION, "-o", tmp_path / "command")
    data = exported.cubins() | {"launch.json": exported.json().encode()}
    assert data == files_in(tmp_path / "python") == files_in(tmp_path / "command")

    (tmp_path / "python" / "notes").write_text("mine")
    with pytest.raises(InvalidArgument, match="notes"):
        exported.save(tmp_path / "python")
    assert files_in(tmp_path / "python") == data | {"notes": b"mine"}
    with pytest.raises(InvalidArgument, match="sm_9000"):
        POOL.export(*OPERANDS, arch="sm_9000")


def test_export_options_and_many() -> None:
    spec = ArraySpec([4096], "f32")
    general = json.loads(ops.abs.export(spec, arch="sm_80", general=True).json())
    assert (general["arch"], {array["alignment"] for array in general["arrays"]}) == ("sm_80", {4})
    many = json.loads(ops.abs.export_many([(spec, spec)] * 2, arch="sm_90").json())
    assert [array["operand"] for array in many["arrays"] if array["output"]] == [
        "out0[0]",
        "out0[1]",
    ]


def test_a_bundle_is_the_commands(bundle: Bundle, tmp_path: Path) -> None:
    (tmp_path / "calls").write_text(bundle.manifest())
    command("warm", tmp_path / "calls", "--arch", "sm_90", "--bundle", tmp_path / "command")
    bundle.save(tmp_path / "python")
    assert (tmp_path / "python").read_bytes() == (tmp_path / "command").read_bytes()
    for copy in (Bundle.load(tmp_path / "python"), pickle.loads(pickle.dumps(bundle))):
        assert bytes(copy) == bytes(bundle)
    with pytest.raises(InvalidArgument, match="calls"):
        bundle.save(tmp_path / "calls")
    with pytest.raises(InvalidArgument, match="calls"):
        Bundle.load(tmp_path / "calls")


@pytest.mark.parametrize("form", ["bundle", "bytes", "file"])
def test_serves_from_a_bundle_alone(bundle: Bundle, form: str, tmp_path: Path) -> None:
    bundle.save(tmp_path / "file")
    given = {"bundle": bundle, "bytes": bytearray(bytes(bundle)), "file": tmp_path / "file"}[form]
    other = POOL.manifest_line(2.0, ArraySpec((100, 64), "f32", (1, 100)), OPERANDS[2])

    kgen.configure(cache_dir="off", compile="deny", bundles=[given], log_level="off")
    kgen.compile_ahead([bundle.manifest(), other], arch="sm_90").result()
    kgen.configure(cache_dir="off", compile="deny", bundles=[given], fallback="deny")
    kgen.compile_ahead(bundle.manifest(), arch="sm_90").result()
    assert (kgen.stats()["bundle_hits"], kgen.stats()["compiled"]) == (1, 0)
    with pytest.raises(kgen.Unavailable, match="fallbacks are denied"):
        kgen.compile_ahead(other, arch="sm_90").result()


def test_a_bundle_covers_a_range_of_sizes() -> None:
    line = {"op": "abs", "out": ["f16[T]"], "in": ["f16[T]"], "sizes": {"T": [1, 99]}}
    bundle = Bundle.build(line, ["sm_90"])
    kgen.configure(cache_dir="off", compile="deny", fallback="deny", bundles=[bundle])
    lines = (ops.abs.manifest_line(ArraySpec([n], "f16")) for n in range(1, 100))
    kgen.compile_ahead(lines, arch="sm_90").result()
    assert kgen.stats()["bundle_hits"] > 0

    for sizes, message in [({"N": [1, 9]}, "T"), ({"T": [9, 1]}, "empty")]:
        with pytest.raises(InvalidArgument, match=f"2: .*{message}"):
            Bundle.build([line, line | {"sizes": sizes}], "sm_90")


def test_a_damaged_bundle_is_refused_and_changes_nothing(bundle: Bundle) -> None:
    data = bytes(bundle)
    flipped = bytearray(data)
    flipped[len(data) // 2] ^= 1
    kgen.configure(cache_dir="off", compile="deny", bundles=[data])
    for bad in (b"", data[:-1], data[:20], flipped):
        for use in (Bundle, lambda bad: kgen.configure(bundles=[bad]), kgen.preload):
            with pytest.raises(InvalidArgument, match="bundle"):
                use(bad)
    with pytest.raises(TypeError):
        Bundle(100)
    kgen.compile_ahead(bundle.manifest(), arch="sm_90").result()
    assert kgen.stats()["compiled"] == 0


def test_settings(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    x = np.ones(3, "f4")
    checked = Elementwise("kgen_check(x < 0); y = 7 * x", ["x"], ["y"])
    monkeypatch.setenv("KGEN_COMPILE", "deny")
    kgen.configure(cache_dir=tmp_path / "cache", record=tmp_path / "record", compile="allow")
    prepared = checked.prepare(x)
    assert (tmp_path / "record").read_text() == checked.manifest_line(x) + "\n"
    prepared(x)

    kgen.configure(cache_dir="off")
    with pytest.raises(kgen.CheckFailed):  # Of work under the engine before.
        kgen.synchronize()
    with pytest.raises(kgen.Unavailable, match="denied"):
        checked(-x)
    kgen.configure(cache_dir=tmp_path / "cache")
    assert prepared(-x).tolist() == [-7] * 3
    assert (kgen.stats()["disk_hits"], kgen.stats()["compiled"]) == (1, 0)

    for bad in ({"compile": "no"}, {"fallback": True}, {"lru_entries": -1}, {"remote": 1}):
        with pytest.raises(InvalidArgument, match=f"{next(iter(bad))} is .*; it must be"):
            kgen.configure(**bad)
