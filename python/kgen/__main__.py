"""The `kgen` command, which is a native program inside the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    program = Path(__file__).parent / "bin" / "kgen"
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
