"""Judges the compilers' statistics, for `scripts/offline-check`: report.py TOOLS PATTERN MAKER..."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compilers import COMPILERS, CompileError, Statistics

LEAST_SHARE = 0.45


def faults(text: str, found: Statistics) -> list[str]:
    setting = text.partition("\n")[0]
    wrong = ["it spills"] if found.spills else []
    if " coop " in setting and not found.matrix_instructions:
        wrong.append("it has no matrix instruction")
    if " mobile " in setting:
        instructions, products, halves = found.loop or (0, 0, 0)
        if products == 0 or products < LEAST_SHARE * instructions:
            wrong.append("its main loop has too few multiply-adds")
        if "half=1" in setting and halves < products:
            wrong.append("its multiply-adds are not all f16")
    return wrong


def examine(tools: Path, maker: str, source: Path) -> tuple[str, list[str]]:
    gpu, text = source.parent.name, source.read_text()
    name = f"{gpu:11}{source.stem:21}"
    try:
        found = COMPILERS[maker][0](tools, gpu, source)
    except CompileError as error:
        return name, [f"it does not compile: {error}"]
    line = f"{name}{found.registers:4} registers, spills {found.spills}"
    if found.matrix_instructions:
        line += f", {found.matrix_instructions} matrix instructions"
    if found.loop and " mobile " in text.partition("\n")[0]:
        line += ", main loop of {} with {} multiply-adds, {} in f16".format(*found.loop)
    return line, faults(text, found)


def main() -> int:
    tools, pattern, *makers = sys.argv[1:]
    jobs: dict[tuple[str, str], tuple[Path, str, Path]] = {}
    for maker in makers:
        for gpu in COMPILERS[maker][1]:
            for source in sorted(Path(tools, "sources", gpu).glob("*.cl")):
                # Several shapes may share a kernel.
                if re.search(pattern, f"{gpu}/{source.stem}"):
                    jobs.setdefault((gpu, source.read_text()), (Path(tools), maker, source))
    failures = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for line, wrong in pool.map(lambda job: examine(*job), jobs.values()):
            print(line, *(f"FAILED: {fault}" for fault in wrong), sep="; ", flush=True)
            failures += bool(wrong)
    print(f"{len(jobs)} kernels, of which {failures} failed")
    return int(failures > 0 or not jobs)


if __name__ == "__main__":
    sys.exit(main())
