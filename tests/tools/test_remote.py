"""`kgen warm` against real Redis servers on loopback."""

import json
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from conftest import Kgen

CALLS = "\n".join(json.dumps({"source": f"__device__ int v{i};"}) for i in range(8))
WARM = "warm - --arch sm_90"


def redis(port: int, command: str) -> str:
    login = ["-h", "127.0.0.1", "-p", str(port), "-a", "hunter2", "--no-auth-warning"]
    done = subprocess.run(["redis-cli", *login, *command.split()], capture_output=True, text=True)
    return done.stdout.strip()


def wait_for(port: int, command: str, answer: str) -> None:
    deadline = time.monotonic() + 60
    while answer not in redis(port, command):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[int, int]]:
    """The ports of two nodes, with half of the slots each."""
    if not shutil.which("redis-server") or not shutil.which("redis-cli"):
        pytest.skip("there is no redis-server")
    first, second, *buses = free_ports(4)
    with ExitStack() as stack:
        for port, bus, slots in zip((first, second), buses, ("0 8191", "8192 16383"), strict=True):
            options = f"--bind 127.0.0.1 --port {port} --requirepass hunter2 --logfile log"
            options += f" --cluster-enabled yes --cluster-port {bus}"
            folder = tmp_path_factory.mktemp("node")
            server = subprocess.Popen(["redis-server", *options.split()], cwd=folder)
            stack.callback(server.wait)
            stack.callback(server.kill)
            wait_for(port, "PING", "PONG")
            assert redis(port, f"CLUSTER ADDSLOTSRANGE {slots}") == "OK"
        assert redis(first, f"CLUSTER MEET 127.0.0.1 {second} {buses[1]}") == "OK"
        for port in (first, second):
            wait_for(port, "CLUSTER INFO", "cluster_state:ok")
        yield first, second


@pytest.fixture
def nodes(kgen: Kgen, cluster: tuple[int, int]) -> tuple[int, int]:
    """An empty cluster, whose first node is kgen's only store."""
    for port in cluster:
        redis(port, "FLUSHALL")
    kgen.env["KGEN_REMOTE"] = f"redis://:hunter2@127.0.0.1:{cluster[0]}"
    kgen.env |= {"KGEN_REMOTE_SECRET": "secret", "KGEN_CACHE_DIR": "off"}
    return cluster


def expect_all_shared(kgen: Kgen, nodes: tuple[int, int], **env: Any) -> None:
    result = kgen(WARM, stdin=CALLS, **env)
    sizes = [int(redis(port, "DBSIZE")) for port in nodes]
    assert (sum(sizes), result.stderr) == (8, "")
    assert min(sizes) > 0
    assert kgen.json(WARM, stdin=CALLS, **env)["compiled"] == 0
    assert kgen.json(WARM, stdin=CALLS, KGEN_NVRTC="/missing", **env)["kernels"] == 8


def test_a_cluster_gets_every_kernel(kgen: Kgen, nodes: tuple[int, int]) -> None:
    expect_all_shared(kgen, nodes)


def test_follows_a_slot_that_is_being_moved(kgen: Kgen, nodes: tuple[int, int]) -> None:
    first, second = nodes
    kgen(WARM, stdin=CALLS)
    key = redis(second, "RANDOMKEY")
    slot = redis(second, f"CLUSTER KEYSLOT {key}")
    redis(second, f"DEL {key}")
    redis(first, f"CLUSTER SETSLOT {slot} IMPORTING {redis(second, 'CLUSTER MYID')}")
    redis(second, f"CLUSTER SETSLOT {slot} MIGRATING {redis(first, 'CLUSTER MYID')}")
    try:
        assert [kgen.json(WARM, stdin=CALLS)["compiled"] for _ in range(2)] == [1, 0]
        assert redis(first, f"CLUSTER COUNTKEYSINSLOT {slot}") == "1"

        # Now each node sends the client to the other.
        redis(first, "FLUSHALL")
        redis(first, f"CLUSTER SETSLOT {slot} STABLE")
        assert "it refused HGET with " in kgen(WARM, stdin=CALLS, status=1).stderr
    finally:
        for port in nodes:
            redis(port, f"CLUSTER SETSLOT {slot} STABLE")


def test_opens_the_libraries_under_other_versions_names(kgen: Kgen, nodes: tuple[int, int]) -> None:
    installed = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True).split()
    for library, other in (("libhiredis.so.", "1.0.0"), ("libcrypto.so.", "1.1")):
        paths = [Path(word) for word in installed if f"/{library}" in word]
        for path in paths:
            Path(path.name).touch()  # Hides it, since an empty file does not load.
        Path(library + other).unlink(missing_ok=True)
        Path(library + other).symlink_to(paths[0])
    expect_all_shared(kgen, nodes, LD_LIBRARY_PATH=str(kgen.folder))
