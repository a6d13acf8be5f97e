"""These tests drive the real program: KGEN_BINARY, else build/bin/kgen."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

import pytest

BINARY = Path(os.environ.get("KGEN_BINARY", Path(__file__).parents[2] / "build/bin/kgen")).resolve()


class Kgen:
    """Runs command lines in a scratch folder, with a cache of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("KGEN_")}
        self.env["KGEN_CACHE_DIR"] = str(folder / "cache")

    def __call__(
        self, line: str, status: int = 0, stdin: str = "", **env: str
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [BINARY, *shlex.split(line)],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=self.env | env,
            timeout=120,
        )
        assert result.returncode == status, result.stderr
        return result

    def json(self, line: str, **options: Any) -> Any:
        return json.loads(self(line + " --json", **options).stdout)

    def require(self, topic: str) -> None:
        """Skips the test unless `kgen doctor` finds that."""
        if not any(f["topic"] == topic and f["ok"] for f in self.json("doctor")["findings"]):
            assert not (topic.startswith("cuda") and os.environ.get("KGEN_TEST_REQUIRE_GPU"))
            pytest.skip(f"there is no {topic}")


@pytest.fixture
def kgen(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Kgen:
    monkeypatch.chdir(tmp_path)
    return Kgen(tmp_path)


@pytest.fixture(params=["host", "cuda:0"])
def device(request: pytest.FixtureRequest, kgen: Kgen) -> str:
    kgen.require(request.param)
    return request.param
