"""Lists what anycl promises, and compares it with the listings. scripts/interface-check runs it."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent


def output(*command: str | Path) -> str:
    # The help shows the values of variables.
    return subprocess.check_output(command, text=True, env={"PATH": os.environ["PATH"]})


def symbols(prefix: Path) -> Iterator[str]:
    for library in prefix.glob("lib/**/*.so*"):
        if library.is_symlink():
            continue
        name = library.relative_to(prefix)
        for soname in re.findall(r"SONAME +(\S+)", output("objdump", "-p", library)):
            yield f"{name} has the soname {soname}"
        for line in output("nm", "-D", "--defined-only", library).splitlines():
            _, kind, symbol = line.split()
            if kind != "A":
                yield f"{name} {symbol}"


def commands(program: Path, *words: str) -> Iterator[str]:
    """A command's arguments and flags as its help gives them, and those of its subcommands."""
    command = " ".join(["anycl", *words])
    yield command
    text = output(program, *words, "-h")
    usage = text.partition("Usage: ")[2].partition("\n")[0]
    yield from (f"{command} requires {flag}" for flag in re.findall(r" (--[\w-]+)", usage))
    for heading, body in re.findall(r"^(\S.*):\n((?: .*\n|\n(?= ))+)", text, re.MULTILINE):
        # A description may have a line of its own.
        for position, line in enumerate(re.sub(r"\n+ {8,}", "  ", body).strip("\n").split("\n")):
            name, _, description = line.strip().partition("  ")
            if heading == "Commands":
                if name != "help":
                    yield from commands(program, *words, name)
                continue
            name = re.sub(r"<.*>|(?<=\[)[A-Z][^]]*", "VALUE", name)
            if heading == "Arguments":
                name = f"argument {position + 1} {name}"
            short, _, name = name.rpartition(", ")
            entry = f"{command} {name}"
            yield entry
            if short:
                yield f"{entry} is also {short}"
            for key, value in re.findall(r"\[(default|env): (.*?)=?\]", description):
                yield f"{entry} {key} {value}"
            for values in re.findall(r"\[possible values: (.*?)\]", description):
                yield from (f"{entry} takes {value}" for value in values.split(", "))


def variables() -> Iterator[str]:
    for file in [*ROOT.glob("crates/*/src/**/*.rs"), *ROOT.glob("dropins/*/src/**/*.rs")]:
        if "anycl-testkit" not in file.parts:
            code = file.read_text().partition("#[cfg(test)]\nmod tests {")[0]
            yield from re.findall(r'"((?:ANYCL|OCL_ICD)_[A-Z_]+)"', code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="an installation")
    parser.add_argument("--update", action="store_true")
    options = parser.parse_args()
    listings = {
        "symbols.txt": set(symbols(options.prefix)),
        "commands.txt": set(commands(options.prefix / "bin/anycl")),
        "variables.txt": set(variables()),
    }
    gone = new = 0
    for name, found in listings.items():
        listed = set((HERE / name).read_text().splitlines())
        for entry in sorted(listed ^ found):
            print(f"{name}: {'+' if entry in found else '-'} {entry}")
        gone += len(listed - found)
        new += len(found - listed)
        if options.update:
            (HERE / name).write_text("".join(f"{entry}\n" for entry in sorted(found)))
    if options.update:
        print(f"The listings are updated. Entries removed: {gone}. Added: {new}")
    elif gone:
        sys.exit(f"Promised entries, marked -, are gone or have changed: {gone}")
    elif new:
        print(
            f"New entries, marked +: {new}. To promise them, run scripts/interface-check --update"
        )
    else:
        print(f"All {sum(map(len, listings.values()))} entries of the interface are as listed")


if __name__ == "__main__":
    main()
