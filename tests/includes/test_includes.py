"""Keeps the source in layers: a folder includes only those before it, and no files form a cycle."""

import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

ORDER = [
    "include/kgen",
    "support",
    *(f"templates/{name}" for name in ("base.cuh", "host", "numeric", "access", "kernels")),
    "codegen/types",
    "codegen/ops",
    "codegen/plan",
    "codegen/emit",
    "codegen/kernels",
    "codegen/lower",
    "codegen/manifest",
    "cache",
    "runtime/device",
    "runtime/cuda",
    "runtime/host",
    "runtime/engine",
    "runtime/stream",
    "runtime/launch",
    "runtime/user_kernels",
    "runtime/inspect",
    "runtime/deploy",
    "runtime/api",
    "runtime/c_api",
    *(f"tools/kgen/{name}" for name in ("common", "warm", "commands", "main.cpp")),
    "python",
]

# Top-level folders that may use only these, apart from themselves.
RESTRICTED = {
    "templates": set(),
    "cache": {"include", "support"},
    "python": {"include"},
}

SOURCES = sorted(
    path.relative_to(ROOT)
    for top in {Path(layer).parts[0] for layer in ORDER}
    for path in (ROOT / top).rglob("*")
    if path.suffix in {".h", ".hpp", ".cpp", ".cuh"}
)


def includes_of(source: Path) -> list[Path]:
    """The project's files that `source` includes."""
    names = re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (ROOT / source).read_text(), re.M)
    folders = (ROOT / source.parent, ROOT, ROOT / "include", ROOT / "templates")
    candidates = ([f / name for f in folders if (f / name).is_file()] for name in names)
    return [found[0].resolve().relative_to(ROOT.resolve()) for found in candidates if found]


def layer_of(path: Path) -> int:
    layers = [number for number, layer in enumerate(ORDER) if path.is_relative_to(layer)]
    assert layers, f"{path} is in no layer; add its folder to ORDER"
    return layers[0]


def may_include(source: Path, header: Path) -> bool:
    top, other = source.parts[0], header.parts[0]
    if other != top and other not in RESTRICTED.get(top, {other}):
        return False
    return layer_of(header) <= layer_of(source)


@pytest.mark.parametrize("layer", ORDER)
def test_a_folder_includes_only_those_before_it(layer: str) -> None:
    files = [source for source in SOURCES if ORDER[layer_of(source)] == layer]
    assert files
    wrong = [
        f"{source} includes {header}"
        for source in files
        for header in includes_of(source)
        if not may_include(source, header)
    ]
    assert wrong == []


def test_no_files_form_a_cycle() -> None:
    # A header and its source file count as one.
    uses: dict[Path, set[Path]] = {}
    for source in SOURCES:
        unit = source.with_suffix("")
        headers = {header.with_suffix("") for header in includes_of(source)}
        uses.setdefault(unit, set()).update(headers - {unit})
    assert any(uses.values())
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" is included by ".join(map(str, error.args[1])))


def test_the_library_keeps_to_what_survives_a_fork() -> None:
    # support/lifecycle.hpp has the reasons, and what to use instead.
    lock = r"std::(\w*mutex|once_flag|condition_variable)"
    lazy_static = r"^ +static (?!constexpr|constinit)[^(]*( = |\{|;)"
    wrong = [
        f"{source}: {found[0].strip()}"
        for source in SOURCES
        if source.parts[0] in {"support", "codegen", "cache", "runtime"}
        and source.stem != "lifecycle"
        for line in (ROOT / source).read_text().splitlines()
        if (found := re.search(f"{lock}|{lazy_static}", line))
    ]
    assert wrong == []
