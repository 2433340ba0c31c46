"""Runs the suites, and prints what was refused or wrong."""

import argparse
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from . import operators, seeded
from .cases import Case, run

# The fewest of ONNX's tests that must be right.
LEAST_RIGHT = 1400


def report(options: argparse.Namespace, title: str, cases: Iterable[Case]) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    refusals: Counter[str] = Counter()
    for case, verdict, text, on_device in run(options.runner, options.device, cases):
        if case.outputs is None and verdict != "wrong":
            verdicts["invalid"] += 1
            continue
        verdicts[verdict] += 1
        verdicts["on device"] += on_device and verdict == "right"
        if verdict == "wrong" or options.verbose and verdict != "right":
            print(f"{verdict}: {case.name}: {text}")
        elif verdict == "refused":
            refusals[re.sub(r"`[^`]*`|\[[^]]*]", "…", text)] += 1
    for text, count in refusals.most_common():
        print(f"refused {count}: {text}")
    print(f"{title}: {verdicts['right']} right, {verdicts['refused']} refused, ", end="")
    total = verdicts.total() - verdicts["invalid"] - verdicts["on device"]
    print(f"{verdicts['wrong']} wrong, of {total}")
    print(f"{title}: {verdicts['on device']} of the right ones ran on the device alone")
    if verdicts["disputed"]:
        print(f"{title}: in {verdicts['disputed']} more, ONNX's reference implementation ", end="")
        print("gives our answer and not the expected one")
    if verdicts["invalid"]:
        print(f"{title}: no panic in {verdicts['invalid']} more that have no known answer")
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser("onnx-check")
    parser.add_argument("runner", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--device", default="native", help="as for anycl; by default the host")
    parser.add_argument("--suite", choices=["operators", "seeded"], help="run only this one")
    parser.add_argument("--match", default="", help="run only cases with this in their names")
    parser.add_argument("--count", type=int, default=40, help="seeded cases of each kind")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first of them")
    parser.add_argument("--verbose", action="store_true", help="name each case that is not right")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    failed = False
    if options.suite != "seeded":
        cases = [case for case in operators.cases() if options.match in case.name]
        verdicts = report(options, "ONNX's tests", cases)
        failed |= verdicts["wrong"] > 0 or verdicts["right"] < (1 if options.match else LEAST_RIGHT)
    if options.suite != "operators":
        seeds = range(options.seed, options.seed + options.count)
        verdicts = report(options, "Seeded cases", seeded.cases(options.match, seeds))
        # ONNX Runtime ran all of these, so nearly all must run here.
        failed |= verdicts["wrong"] > 0 or verdicts["refused"] * 50 > verdicts["right"]
    return int(failed)


sys.exit(main())
