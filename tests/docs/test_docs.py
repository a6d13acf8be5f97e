"""Runs the code in the manual. A block that cannot be run is marked `text`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BINARY = Path(os.environ.get("KGEN_BINARY", ROOT / "build/bin/kgen")).resolve()
LIBRARY = Path(os.environ.get("KGEN_LIBRARY", ROOT / "build/lib/libkgen.so")).resolve()
CALLS = '{"op": "copy", "out": ["f16[64,128]"], "in": ["f32[64,128]:[1,64]"]}\n'


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def each_block(*languages: str) -> list[object]:
    return [
        pytest.param(language, code, id=f"{page.relative_to(ROOT)}-{language}-{number}")
        for page in PAGES
        for language in languages
        for number, code in enumerate(blocks(page, language), 1)
    ]


def run(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"


def finds(topic: str) -> bool:
    report = subprocess.check_output([BINARY, "doctor"], text=True)
    return re.search(rf"^{topic} +ok", report, re.MULTILINE) is not None


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KGEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(BINARY.parent), prepend=os.pathsep)
    for folder in ("bench", "examples"):
        Path(folder).symlink_to(ROOT / folder)
    Path("calls.jsonl").write_text(CALLS)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.name)
def test_commands(page: Path) -> None:
    text = "".join(blocks(page, "sh")).replace("\\\n", "").replace("scripts/kgen ", "kgen ")
    for line in re.findall(r"^(?:\w+=\S+ )*kgen .*", text, re.MULTILINE):
        if "kgen bench" in line:
            # It needs a GPU, so only the options are checked.
            manual = subprocess.check_output([BINARY, *line.split()[1:2], "--help"], text=True)
            assert all(option in manual for option in re.findall(r" (--[\w-]+)", line))
        elif "kgen sass" not in line or finds("nvdisasm"):
            run("bash", "-o", "pipefail", "-c", line)


@pytest.mark.parametrize(("language", "code"), each_block("python"))
def test_python(language: str, code: str) -> None:
    run(sys.executable, "-c", code)


@pytest.mark.parametrize(("language", "code"), each_block("cpp", "c"))
def test_compiled(language: str, code: str) -> None:
    source = Path(f"main.{language}")
    source.write_text(code)
    compiler = ["c++", "-std=c++20"] if language == "cpp" else ["cc", "-std=c99"]
    link = [LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}"]
    run(*compiler, "-Wall", "-Werror", f"-I{ROOT}/include", source, *link, "-o", "main")
    run("./main")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page: Path) -> None:
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
