"""Runs the suites, and prints what was refused or wrong."""

import argparse
import re
import sys
import warnings
from collections import Counter
from pathlib import Path

from . import operators, seeded
from .cases import Case, run

# The fewest of ONNX's tests that must be right.
LEAST_RIGHT = 1400


def report(runner: Path, title: str, cases: list[Case], verbose: bool) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    refusals: Counter[str] = Counter()
    for case, verdict, text in run(runner, cases):
        if case.outputs is None and verdict != "wrong":
            verdicts["invalid"] += 1
            continue
        verdicts[verdict] += 1
        if verdict == "wrong" or verdict == "refused" and verbose:
            print(f"{verdict}: {case.name}: {text}")
        elif verdict == "refused":
            refusals[re.sub(r"`[^`]*`|\[[^]]*]", "…", text)] += 1
    for text, count in refusals.most_common():
        print(f"refused {count}: {text}")
    print(f"{title}: {verdicts['right']} right, {verdicts['refused']} refused, ", end="")
    print(f"{verdicts['wrong']} wrong, of {len(cases) - verdicts['invalid']}")
    if verdicts["invalid"]:
        print(f"{title}: no panic in {verdicts['invalid']} more that have no known answer")
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser("onnx-check")
    parser.add_argument("runner", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--suite", choices=["operators", "seeded"], help="run only this one")
    parser.add_argument("--match", default="", help="run only cases with this in their names")
    parser.add_argument("--count", type=int, default=40, help="seeded cases of each kind")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first of them")
    parser.add_argument("--verbose", action="store_true", help="name each refused case")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    failed = False
    if options.suite != "seeded":
        cases = [case for case in operators.cases() if options.match in case.name]
        verdicts = report(options.runner, "ONNX's tests", cases, options.verbose)
        failed |= verdicts["wrong"] > 0 or verdicts["right"] < (1 if options.match else LEAST_RIGHT)
    if options.suite != "operators":
        seeds = range(options.seed, options.seed + options.count)
        cases = list(seeded.cases(options.match, seeds))
        verdicts = report(options.runner, "Seeded cases", cases, options.verbose)
        # ONNX Runtime ran all of these, so nearly all must run here.
        failed |= verdicts["wrong"] > 0 or verdicts["refused"] * 50 > verdicts["right"]
    return int(failed)


sys.exit(main())
