"""The calls that real models make."""

from kgen_command import ROOT, kgen


def test_every_call_of_the_models_compiles() -> None:
    manifests = sorted((ROOT / "bench/workloads/models").glob("*.jsonl"))
    lines = [line for path in manifests for line in path.read_text().splitlines()]
    report = kgen("warm", *manifests, "--arch", "sm_90")
    assert report["failed"] == 0
    assert report["calls"] == sum(line.startswith("{") for line in lines) > 0
