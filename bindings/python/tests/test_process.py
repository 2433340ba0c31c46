"""The package is a good guest in its process, and the manual's examples run."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import Python

# It spins until its flag is set, which nothing does.
SPIN = """
import os, signal, threading, anycl
source = "__kernel void spin(__global volatile int *flag) { while (!*flag); }"
flag = anycl.zeros(1, "i", "cpu")
anycl.Program(source, device="cpu").kernel("spin")(1, None, flag)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
flag.numpy()
"""

# Runs `child` in a forked process, and exits as that does.
FORK = """
import os, sys, numpy as np, anycl
def forked(child):
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == 0
        return
    try:
        print(child())
    except anycl.Error as error:
        print(error)
    sys.exit()
"""


def test_nothing_loads_a_driver_before_a_run(python: Python, model: Path) -> None:
    python("""
        import pickle, anycl
        has_driver = lambda: "libpocl" in open("/proc/self/maps").read()
        session = pickle.loads(pickle.dumps(anycl.InferenceSession("model.onnx", device="cpu")))
        assert session.get_inputs() and not has_driver()
        session.run(None, {"x": [[1, 2, 3, 4]]})
        assert has_driver()
        assert anycl.backend.supports_device("CPU")
    """)


def test_a_driver_that_crashes_is_passed_over(python: Python, tmp_path: Path) -> None:
    driver = tmp_path / "libcrash.so"
    source = "__attribute__((constructor)) void crash(void) { __builtin_trap(); }"
    subprocess.run(["cc", "-shared", "-xc", "-o", driver, "-"], input=source.encode(), check=True)
    (tmp_path / "crash.icd").write_text(f"{driver}\n")
    script = "import anycl; print(anycl.matmul([[2.0]], [[3.0]]), anycl.get_device().kind)"
    done = python(script, ANYCL_DRIVER=str(driver), ANYCL_CACHE_DIR=str(tmp_path))
    assert done.stdout == "[[6.]] native\n"
    assert re.search("RuntimeWarning: .*libcrash.so fails as it loads", done.stderr)


def test_ctrl_c_ends_a_wait(python: Python) -> None:
    # The timer's thread runs only if the wait has released the GIL.
    assert "KeyboardInterrupt" in python(SPIN, status=-signal.SIGINT).stderr


def test_work_stays_in_order_after_ctrl_c(python: Python) -> None:
    python("""
        import _thread, threading, time, anycl
        device, order, caught = anycl.get_device("native"), [], threading.Event()
        def slow():
            _thread.interrupt_main()
            caught.wait()
            time.sleep(0.2)
            order.append("interrupted")
        try:
            device._queue(2**40, slow)
        except KeyboardInterrupt:
            caught.set()
        device._queue(0, order.append, "next")
        assert order == ["interrupted", "next"]
    """)


@pytest.mark.parametrize("request_", ["native", "cpu"])
def test_fork_works_or_raises(python: Python, request_: str) -> None:
    script = """
forked(lambda: anycl.asarray([1.0]))
a = anycl.asarray(np.ones((64, 64), "f"))
a = a @ a
forked(lambda: a @ a)
forked(lambda: anycl.zeros(1))
print(a[0, 0])
"""
    before, *after, parent = python(FORK + script, ANYCL_DEVICE=request_).stdout.splitlines()
    assert (before, parent) == ("[1.]", "64.0")
    assert len(after) == 2 and all("was forked" in line for line in after)


def test_a_driver_that_other_code_started_before_a_fork_is_refused(python: Python) -> None:
    script = """
import pyopencl
contexts = [pyopencl.Context(it.get_devices()) for it in pyopencl.get_platforms() if "Portable" in it.name]
forked(lambda: anycl.asarray([1.0], device="cpu"))
forked(lambda: anycl.asarray([1.0], device="native"))
"""
    refusal, result = python(FORK + script).stdout.splitlines()
    assert "was forked" in refusal and result == "[1.]"


def test_the_command() -> None:
    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "anycl", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    doctor, usage, exec_ = run("doctor"), run("nonsense"), run("exec", "true")
    assert doctor.returncode == 0 and "pocl" in doctor.stdout, doctor.stdout + doctor.stderr
    assert usage.returncode == 2 and "Usage: anycl" in usage.stderr
    assert exec_.returncode == 1 and "holds no drop-ins" in exec_.stderr


def test_the_readme(python: Python, tmp_path: Path) -> None:
    root = Path(__file__).parents[3]
    (tmp_path / "resnet50.onnx").symlink_to(root / "bindings/c/tests/models/classifier.onnx")
    (example,) = re.findall(r"```python\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)
    python(example + "assert (c == 3).all() and scores.argmax() == 1", ANYCL_DEVICE="native")


def test_the_manual(python: Python, model: Path) -> None:
    manual = (Path(__file__).parents[3] / "docs/python.md").read_text()
    *examples, cluster = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    python("".join(examples))
    # PoCL offers two devices, and each of the example's two workers must get one.
    checks = """
    assert sorted(chosen.values()) == [(0, chosen[min(chosen)][1]), (1, chosen[max(chosen)][1])]
    local = anycl.InferenceSession("model.onnx", device="native")
    np.testing.assert_allclose(y, local.run(["y"], {"x": np.concatenate(batches)})[0], atol=1e-4)
"""
    python(cluster + checks, POCL_DEVICES="pthread pthread", ANYCL_DRIVER="libpocl.so.2")
