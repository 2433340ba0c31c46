"""The `anycl` command, whose code is in the extension module.

The command tries drivers in child processes, and so does the package. A child runs this file as a
script, which imports nothing but that module.
"""

import importlib
import os
import signal
import sys


def child_words() -> list[str]:
    """The words that start a child. A frozen application has no interpreter to start."""
    if not sys.executable or getattr(sys, "frozen", False):
        return []
    return [sys.executable, "-I", "-S", os.path.abspath(__file__)]


def let_ctrl_c_kill() -> None:
    """Removes Python's own handler. It only sets a flag, which the library's code never reads."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def main() -> int:
    """Runs the command, and returns its exit status."""
    from . import _native

    let_ctrl_c_kill()
    return _native.main(child_words(), sys.argv[1:])


if __name__ == "__main__":
    # A terminal sends Ctrl-C to children too. A parent that lives on would blame the driver.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.path.append(os.path.dirname(__file__))
    sys.exit(importlib.import_module("_native").main(child_words(), sys.argv[1:]))
