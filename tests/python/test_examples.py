"""The PyTorch examples. Their kernels take any arrays, so NumPy checks them without PyTorch."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "pytorch"


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("name", ["rope.py", "adamw.py"])
def test_example_matches_pytorch(name: str) -> None:
    assert "match" in subprocess.check_output([sys.executable, EXAMPLES / name], text=True)


def test_rope_in_place_is_a_complex_rotation() -> None:
    rope = runpy.run_path(str(EXAMPLES / "rope.py"))["rope"]
    random = np.random.default_rng(0)
    x, angles = random.normal(size=(2, 5, 8)), random.normal(size=(5, 4))
    expected = (x[..., :4] + 1j * x[..., 4:]) * np.exp(1j * angles)
    rope(x, np.cos(angles), np.sin(angles), out=x)
    assert np.allclose(x, np.concatenate([expected.real, expected.imag], axis=-1))


def test_adamw_first_moves_each_weight_by_the_learning_rate() -> None:
    adamw = runpy.run_path(str(EXAMPLES / "adamw.py"))["adamw"]
    p, g, m, v = np.array([[1, 2], [0.5, -3], [0, 0], [0, 0]], "f4")
    adamw([(p, g, m, v)], t=1, lr=0.1, weight_decay=0.5)
    assert np.allclose(p, [0.95 - 0.1, 1.9 + 0.1])
    assert np.allclose([m, v], [0.1 * g, 0.001 * g * g])


@pytest.mark.usefixtures("torch")
def test_the_llama_layer_matches_pytorch_and_runs_from_a_bundle(tmp_path: Path) -> None:
    def run(**settings: object) -> str:
        environment = os.environ | {name: str(value) for name, value in settings.items()}
        command = [sys.executable, EXAMPLES / "llama_layer.py"]
        return subprocess.check_output(command, text=True, env=environment)

    calls, bundle = tmp_path / "llama.jsonl", tmp_path / "llama.kgb"
    report = run(KGEN_RECORD=calls)
    assert "matches" in report
    # A bundle holds no code for the host device.
    arch = ["--arch", "sm_90"] if "on cpu" in report else []
    binary = os.environ.get("KGEN_BINARY")
    kgen = [binary] if binary else [sys.executable, "-m", "kgen"]
    subprocess.run([*kgen, "warm", calls, *arch, "--bundle", bundle], check=True)
    if not arch:
        sealed = {"KGEN_CACHE_DIR": "off", "KGEN_COMPILE": "deny", "KGEN_FALLBACK": "deny"}
        assert "compiled: 0" in run(KGEN_BUNDLES=bundle, **sealed)
