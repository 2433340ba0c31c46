#!/usr/bin/env python3
"""Times anycl and other runtimes in turns on the standard models, and verifies every result.

anycl uses the device that ANYCL_DEVICE names, and tinygrad and OpenCV use the same driver. The
folder keeps the models and the compiled kernels for later runs. Only PyTorch runs f16, and tinygrad
and OpenCV run only at batch 1. The exit status is 1 if anycl fails in any case.
"""

import argparse
import contextlib
import ctypes.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import ratios
from cases import TOLERANCE, Case
from peers import PEERS, THROUGH_OPENCL, Report, Task, Worker, within_tolerance
from program import Program

MODELS = ["resnet50", "mobilenetv2", "yolo", "vit", "minilm"]
# These place the caches of anycl, the drivers, OpenCV and tinygrad.
CACHES = [
    *("ANYCL_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR"),
    *("OPENCV_OPENCL_CACHE_DIR", "XDG_CACHE_HOME"),
]
START = time.perf_counter()


def say(text: str) -> None:
    print(f"[{time.perf_counter() - START:4.0f} s] {text}", flush=True)


def opencl_variables(device: Report, folder: Path) -> dict[str, str]:
    """Returns the variables under which tinygrad and OpenCV see only anycl's driver."""
    vendors = folder / "vendors"
    vendors.mkdir(exist_ok=True)
    driver = device["opencl"]["driver"] if device["opencl"] else ""
    (vendors / "only.icd").write_text(driver)
    variables = {
        "OCL_ICD_VENDORS": f"{vendors}/",
        "OCL_ICD_FILENAMES": driver,
        "DEV": "CL",
        "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1",
        "OPENCV_OPENCL_DEVICE": f":{device['kind'].upper()}:",
    }
    # CUDA brings a loader of its own, in a folder that the peers do not search.
    loader = next(Path("/usr/local").glob("cuda*/lib64/libOpenCL.so.1"), None)
    if loader is None and not ctypes.util.find_library("OpenCL"):
        say("there is no libOpenCL for tinygrad and OpenCV")
    names = ["OPENCL_PATH", "OPENCV_OPENCL_RUNTIME"] if loader else []
    return variables | {name: os.environ.get(name, str(loader)) for name in names}


class Ours:
    """anycl, behind the calls of a Worker. Each of them is a process of its own."""

    def __init__(self, program: Program, variables: dict[str, str]) -> None:
        self.program, self.variables = program, variables

    def ask(self, request: Task | float) -> Report:
        if isinstance(request, Task):
            self.task, request = request, 0.0
        # It shares its time between inputs on the host and inputs on the device.
        command = ["bench", "model", f"--time={2 * request}"]
        report = self.program.run(command, self.task.case, self.task.element, self.variables)
        within_tolerance(self.task, report["error"])
        return dict(report, how=f"{report['host_nodes']} nodes on the host")

    def stop(self) -> None:
        pass


class Race:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.folder = arguments, arguments.folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.program = Program(arguments.anycl, arguments.limit)
        self.device = self.program.device()
        self.opencl = opencl_variables(self.device, self.folder)
        # PyTorch takes long to load, so one process serves every task.
        self.torch = Worker("torch", {}, arguments.limit)

    def export(self, model: str) -> None:
        batches = [str(batch) for batch in self.arguments.batches]
        if all(self.case(model, int(batch)).exists() for batch in batches):
            return
        command = [sys.executable, str(Path(__file__).with_name("export.py")), str(self.folder)]
        command += ["--models", model, "--exporters", "torchscript", "--batches", *batches]
        threads = max(1, (os.cpu_count() or 1) // len(self.arguments.models))
        variables = os.environ | {"OMP_NUM_THREADS": str(threads), "CUDA_VISIBLE_DEVICES": ""}
        subprocess.run(command + ["--tiny"] * self.arguments.tiny, env=variables, check=False)

    def case(self, model: str, batch: int) -> Case:
        return Case(self.folder / f"{model}.onnx", f"{model}@{batch}")

    def tasks(self) -> list[Task]:
        it = self.arguments
        return [
            Task(self.case(model, batch), element, batch, it.tiny, it.torch_device)
            for model, element, batch in product(it.models, it.types, it.batches)
        ]

    def entrants(self, task: Task) -> list[str]:
        def takes_part(peer: str) -> bool:
            if peer == "torch":
                return True
            return task.element == "f32" and (task.batch == 1 or peer not in THROUGH_OPENCL)

        return ["anycl", *filter(takes_part, self.arguments.peers)]

    def contestant(self, name: str, caches: Path) -> Ours | Worker:
        if name == "torch":
            return self.torch
        (caches / name).mkdir(parents=True, exist_ok=True)
        variables = dict.fromkeys(CACHES, str(caches / name))
        if name == "anycl":
            return Ours(self.program, variables)
        return Worker(name, self.opencl | variables, self.arguments.limit)

    def first_seconds(self, name: str, task: Task, caches: Path) -> float:
        contestant = self.contestant(name, caches)
        try:
            return float(contestant.ask(task)["first_seconds"])
        finally:
            contestant.stop()

    def fill_caches(self, task: Task, name: str, result: Report) -> None:
        with noting_failure(task, name, result):
            self.first_seconds(name, task, self.folder / "caches")
            say(f"{task}: {name} has built its kernels")

    def take_turns(self, task: Task, results: dict[str, Report], caches: Path) -> None:
        def running() -> list[str]:
            return [name for name, result in results.items() if "failure" not in result]

        contestants = {name: self.contestant(name, caches) for name in running()}
        turns: dict[str, list[Report]] = {name: [] for name in contestants}
        try:
            for name in running():
                with noting_failure(task, name, results[name]):
                    if self.arguments.first and name != "torch":
                        results[name]["cold_seconds"] = self.first_seconds(name, task, caches)
                        results[name]["cached_seconds"] = self.first_seconds(name, task, caches)
                    if isinstance(ours := contestants[name], Ours):
                        ours.task = task
                    else:
                        how = results[name]["how"] = ours.ask(task)["how"]
                        if name in THROUGH_OPENCL and how.strip() != self.device["name"]:
                            raise RuntimeError(f"it runs on {how}, and not on anycl's device")
            for _ in range(self.arguments.rounds):
                for name in running():
                    with noting_failure(task, name, results[name]):
                        turns[name].append(contestants[name].ask(self.arguments.time))
        finally:
            for name in contestants.keys() - {"torch"}:
                contestants[name].stop()
        for name in running():
            result, last = results[name], turns[name][-1]
            result.setdefault("how", last.get("how"))
            result["error"] = max(turn["error"] for turn in turns[name])
            for key in last.keys() & {"seconds", "device_seconds"}:
                result[key] = statistics.median(turn[key] for turn in turns[name])
            times = [f"{key} {result[key]:.4g}" for key in sorted(result) if "seconds" in key]
            say(f"{task}: {name}: {', '.join(times)}, error {result['error']:.0e}, {result['how']}")

    def run(self) -> bool:
        """Tells whether anycl gave the right result in every case."""
        it = self.arguments
        results: dict[Task, dict[str, Report]] = {
            task: {name: {} for name in self.entrants(task)} for task in self.tasks()
        }
        with ThreadPoolExecutor(it.jobs) as pool:
            list(pool.map(self.export, it.models))
            builders = [] if it.first or it.jobs == 1 else ["anycl", *THROUGH_OPENCL]
            for name, task in product(builders, results):
                if name in results[task] and task.case.exists():
                    pool.submit(self.fill_caches, task, name, results[task][name])
        cases = []
        for task, found in results.items():
            if not task.case.exists():
                found["anycl"]["failure"] = "the model was not exported"
                continue
            with tempfile.TemporaryDirectory() as empty:
                self.take_turns(task, found, Path(empty) if it.first else self.folder / "caches")
            what = {"model": task.case.model.stem, "type": task.element, "batch": task.batch}
            cases.append(what | {"results": found})
            for (peer, measure), ratio in ratios.ratios(found).items():
                say(f"{task}: {ratio:.2f} times the speed of {peer} ({measure})")
            if it.json:
                report = {"device": self.device["name"], "cases": cases}
                report["summaries"] = ratios.summaries(cases)
                it.json.write_text(json.dumps(report, indent=1))
        print(f"\nanycl's speed on {self.device['name']} over each peer's:")
        print(ratios.table(ratios.summaries(cases), it.models), flush=True)
        for task, found in results.items():
            for name in (name for name, result in found.items() if "failure" in result):
                print(f"{task}: {name} failed: {found[name]['failure'][-200:]}")
        return not any("failure" in found["anycl"] for found in results.values())


@contextlib.contextmanager
def noting_failure(task: Task, name: str, result: Report) -> Iterator[None]:
    try:
        yield
    except Exception as failure:  # noqa: BLE001
        result["failure"] = str(failure)
        say(f"{task}: {name} FAILED: {str(failure)[-500:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path)
    add("--anycl", default="anycl", help="the program")
    add("--models", nargs="+", choices=MODELS, default=MODELS)
    add("--peers", nargs="*", choices=PEERS, default=["onnxruntime", *THROUGH_OPENCL])
    add("--types", nargs="+", choices=TOLERANCE, default=["f32"])
    add("--batches", nargs="+", type=int, default=[1])
    add("--first", action="store_true", help="also time first results, in new processes")
    add("--rounds", type=int, choices=range(1, 10), default=3, help="the turns of each")
    add("--time", type=float, default=0.3, help="the seconds of a turn")
    add("--limit", type=float, default=120, help="the seconds for a start, or for a turn")
    add("--jobs", type=int, default=os.cpu_count(), help="how many exports and builds run at once")
    add("--json", type=Path, help="a file for the results, written after each case")
    add("--tiny", action="store_true", help="try the script on tiny models, in their own folder")
    add("--torch-device", choices=["cuda", "cpu"], default="cuda")
    race = Race(parser.parse_args())
    try:
        raise SystemExit(not race.run())
    finally:
        race.torch.stop()


if __name__ == "__main__":
    main()
