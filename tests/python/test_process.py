"""Exit, fork and Ctrl-C, while threads are in kgen."""

import subprocess
import sys
from pathlib import Path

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


# The compiler opens two named pipes, and each blocks it until the other end is opened. So it has
# surely started when the signal is sent, and cannot end before the KeyboardInterrupt has come.
INTERRUPTED = r"""
import ctypes, kgen
kgen.configure(cache_dir="off")
started, gate = pipes = [f"{folder}/started", f"{folder}/gate"]
for pipe in pipes:
    os.mkfifo(pipe)
preamble = "".join(f'#if __has_include("{pipe}")\n#endif\n' for pipe in pipes)
stuck = kgen.Elementwise("y = 2 * x", ["x"], ["y"], preamble=preamble)
y, ends = np.zeros_like(x), []

def press_ctrl_c():
    ends.append(os.open(started, os.O_WRONLY))
    while ctypes.pythonapi.PyOS_getsig(signal.SIGINT) != handler:  # NVRTC has just set its own.
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)

signal.alarm(30)
signal.signal(signal.SIGINT, signal.default_int_handler)
handler = ctypes.pythonapi.PyOS_getsig(signal.SIGINT)
threading.Thread(target=press_ctrl_c, daemon=True).start()
try:
    work()
except KeyboardInterrupt:
    assert kgen.stats()["compiled"] == 0
else:
    sys.exit("the call was not interrupted")
ends.append(os.open(gate, os.O_RDWR))
for pipe in pipes:
    os.unlink(pipe)
"""


def interrupted(work: str, folder: Path) -> str:
    return f"work, folder = lambda: {work}, {str(folder)!r}" + INTERRUPTED


def test_ctrl_c_ends_a_call_but_not_its_compile(tmp_path: Path) -> None:
    ends_quietly(f"""{interrupted("stuck(x, out=y)", tmp_path)}
assert not y.any()
assert stuck(x)[0] == 2 and not y.any() and kgen.stats()["compiled"] == 1
""")


@pytest.mark.parametrize(
    "work",
    [
        "stuck.inspect(x, arch='sm_90').ptx()",
        "stuck.export(x, arch='sm_90')",
        "kgen.Bundle.build(stuck.manifest_line(x), 'sm_90')",
    ],
)
def test_fork_and_exit_after_ctrl_c_during_nvrtc(work: str, tmp_path: Path) -> None:
    ends_quietly(f"""{interrupted(work, tmp_path)}
if (pid := os.fork()) == 0:
    sys.exit(kgen.stats()["compile_failures"])
assert os.waitpid(pid, 0)[1] == 0
""")


def test_a_forked_child_does_not_wait_for_its_parents_compiles(tmp_path: Path) -> None:
    # The compiler blocks on the pipe until its other end is opened.
    ends_quietly(f"""
import kgen
os.mkfifo(gate := {str(tmp_path / "gate")!r})
preamble = f'#if __has_include("{{gate}}")\\n#endif'
stuck = kgen.Elementwise("y = x", ["x"], ["y"], preamble=preamble)
future = kgen.compile_ahead(stuck.manifest_line(x), device="cpu")
if (pid := os.fork()) == 0:
    signal.alarm(30)
    os._exit(not isinstance(future.exception(), kgen.Unavailable))
status = os.waitpid(pid, 0)[1]
os.open(gate, os.O_RDWR), os.unlink(gate)
assert (status, future.result()) == (0, None)
""")
