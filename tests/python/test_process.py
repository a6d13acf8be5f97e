"""Exit and fork, while other threads are in kgen."""

import subprocess
import sys

import pytest

PRELUDE = """
import atexit, os, signal, sys, threading, time
import numpy as np

def spin(work, threads=3):
    work()
    def loop():
        while True:
            work()
    for _ in range(threads):
        threading.Thread(target=loop, daemon=True).start()
    time.sleep(0.05)

x = np.ones(64, "f4")
"""


def ends_quietly(script: str) -> None:
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "work",
    [
        "kgen.ops.add(x, x)",
        "kgen.ops.add(x, x, out_dtype=x.dtype), kgen.synchronize()",
        "kgen.ops.add.many(time.sleep(0.001) or (x, x, x.copy()) for _ in range(9))",
        "kgen.ops.add.inspect(x, x).plan()",
    ],
)
def test_exit_beside_daemon_threads(work: str) -> None:
    ends_quietly(f"import kgen; spin(lambda: ({work}))")


def test_an_exit_handler_may_wait_for_a_thread_that_uses_kgen() -> None:
    ends_quietly("""
go = threading.Event()
worker = threading.Thread(target=lambda: go.wait() and kgen.ops.add(x, x, out=x), daemon=True)
atexit.register(lambda: (go.set(), worker.join(), x[0] == 2 or os._exit(1)))
import kgen
worker.start()
""")


def test_a_child_forked_beside_busy_threads_works_and_exits() -> None:
    ends_quietly("""
import kgen
spin(lambda: kgen.ops.add(x, x))
for _ in range(10):
    if (pid := os.fork()) == 0:
        signal.alarm(60)
        kgen.synchronize()
        sys.exit(int(kgen.ops.add(x, x)[0] != 2))
    assert os.waitpid(pid, 0)[1] == 0
""")
