"""Runs the frameweir command that is installed with the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    command = Path(__file__).with_name("bin") / "frameweir"
    # Python ignores these, and a program that it executes would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, ["frameweir", *sys.argv[1:]])


if __name__ == "__main__":
    main()
