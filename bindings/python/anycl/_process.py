"""Ctrl-C, `fork` and the interpreter's exit."""

import atexit
import os
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from . import _native
from ._command import let_ctrl_c_kill

T = TypeVar("T")

# A wait with no time limit cannot be interrupted on Windows.
_POLL_SECONDS = 0.1
# The file names of OpenCL drivers. That of the loader, libOpenCL, is not among them.
_DRIVER = re.compile(
    rb"/lib(?!OpenCL)[^/]*(ocl|opencl|igdrcl|(?<=[b_])mali)[^/]*\.so[^/]*$", re.IGNORECASE
)

# Set when the main thread's latest long call is over, whether or not it was interrupted.
_latest: threading.Event | None = None
_is_in_use = False


def _await_latest() -> None:
    while _latest is not None and not _latest.wait(_POLL_SECONDS):
        pass


def interruptible(call: Callable[..., T], *arguments: Any) -> T:
    """Makes a long call on a thread of its own, so that the main thread can take signals.

    OpenCL cannot cancel work. An interrupted call goes on, and the next one waits for it.
    """
    if threading.current_thread() is not threading.main_thread():
        return call(*arguments)
    outcome: Future[T] = Future()
    done = threading.Event()

    def work() -> None:
        global _latest
        _latest = done
        try:
            outcome.set_result(call(*arguments))
        except BaseException as error:  # noqa: BLE001 - the caller raises it
            outcome.set_exception(error)
        done.set()

    _await_latest()
    try:
        threading.Thread(target=work, name="anycl", daemon=True).start()
    except RuntimeError:
        # No thread can start while the interpreter is exiting.
        work()
    while not done.wait(_POLL_SECONDS):
        pass
    return outcome.result()


def begin_use(finish: Callable[[], None]) -> None:
    """Notes that threads of the library or a driver may start. `finish` waits for all devices."""
    global _is_in_use
    _native.check_process()
    if not _is_in_use:
        _is_in_use = True
        atexit.register(_at_exit, finish, os.getpid())
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=_after_fork)


def _after_fork() -> None:
    global _latest
    _latest = None
    _native.abandon()


def _at_exit(finish: Callable[[], None], owner: int) -> None:
    """Waits for work that is still running, which would race with the driver's own tear-down."""
    # After an uncaught Ctrl-C, Python ends by that signal, and no driver is torn down.
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1"):
        _native.abandon()
    elif os.getpid() == owner:
        let_ctrl_c_kill()
        _await_latest()
        finish()


def _mapped_drivers(process: int) -> set[bytes]:
    try:
        lines = Path(f"/proc/{process}/maps").read_bytes().splitlines()
    except OSError:
        return set()
    return {line for line in lines if _DRIVER.search(line)}


def refuse_inherited_driver() -> None:
    """Fails if other code started a driver before a fork, as the driver would now hang.

    Such a driver is at the same address as in the parent process.
    """
    ours = _mapped_drivers(os.getpid())
    if ours and (inherited := ours & _mapped_drivers(os.getppid())):
        library = os.fsdecode(min(inherited).split(maxsplit=5)[-1])
        raise _native.Error(
            f"this process was forked from one that had loaded {library}, and a driver does not "
            'survive a fork: use the device "native", or multiprocessing\'s "spawn"'
        )
