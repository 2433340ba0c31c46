#!/usr/bin/env python3
"""Runs every case in some folders through `anycl infer`, and compares with its reference outputs.

The device is the one that ANYCL_DEVICE names. export.py and small.py write such folders.
"""

import argparse
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from cases import TOLERANCE, Case, cases_in
from program import Program


def prove(program: Program, arguments: argparse.Namespace, case: Case) -> bool:
    try:
        report = program.run(["infer", "--explain"], case, arguments.type)
    except (RuntimeError, ValueError, subprocess.TimeoutExpired) as failure:
        print(f"{case.name:26} FAILED  {failure}", flush=True)
        return False
    passed = report["error"] <= TOLERANCE[arguments.type]
    line = f"error {report['error']:.1e}, {report['host_nodes']} of {report['nodes']} nodes on the host"
    if report["device"]["kind"] != "native":
        on_host = [node for node in report["placement"] if node["place"] == "host"]
        reasons = Counter(f"{node['operator']}: {node['reason']}" for node in on_host)
        line += "".join(f"\n    {count} of {reason}" for reason, count in reasons.items())
        passed &= not (on_host and arguments.all_on_device)
    print(f"{case.name:26} {'passed' if passed else 'FAILED'}  {line}", flush=True)
    return bool(passed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--anycl", default="anycl", help="the program")
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns for the cases' names")
    parser.add_argument("--type", choices=TOLERANCE, default="f32")
    parser.add_argument("--all-on-device", action="store_true", help="fail for nodes on the host")
    parser.add_argument("--jobs", type=int, default=1, help="how many cases run at once")
    parser.add_argument("--limit", type=float, default=600, help="the seconds for each case")
    arguments = parser.parse_args()
    cases = [case for folder in arguments.folders for case in cases_in(folder)]
    cases = [case for case in cases if any(fnmatch(case.name, it) for it in arguments.only)]
    if not cases:
        raise SystemExit("there is no such case")
    program = Program(arguments.anycl, arguments.limit)
    print(f"{program.device()['name']}, {arguments.type}", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = sum(pool.map(partial(prove, program, arguments), cases))
    print(f"{passed} of {len(cases)} cases passed")
    raise SystemExit(passed < len(cases))


if __name__ == "__main__":
    main()
