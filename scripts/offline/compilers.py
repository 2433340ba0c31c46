"""Runs each GPU's compiler on a kernel, and reads its statistics."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Statistics:
    registers: int
    spills: int
    matrix_instructions: int = 0
    # Of the main loop: its instructions, its multiply-adds, and those of them that are in f16.
    loop: tuple[int, int, int] | None = None


class CompileError(Exception):
    pass


def run(command: list[str | Path], folder: str | None = None, **variables: str) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise CompileError(done.stdout[-2000:])
    return done.stdout


def last_number(pattern: str, text: str) -> int:
    found = re.findall(pattern, text)
    if not found:
        raise CompileError(f"the compiler's output has no {pattern!r}")
    return int(found[-1])


def libraries(tools: Path) -> str:
    folders = ["", "llvm-22/lib", "x86_64-linux-gnu", "x86_64-linux-gnu/intel-opencl"]
    return ":".join(str(tools / "debian/usr/lib" / folder) for folder in folders)


def clang(tools: Path, source: Path, triple: str, built_ins: str, *flags: str) -> str:
    """Gives the assembly. The built-in functions are libclc's, and not the maker's."""
    root = tools / "debian/usr/lib"
    command: list[str | Path] = [root / "llvm-22/bin/clang", "-x", "cl", "-cl-std=CL1.2", "-O3"]
    command += ["-target", triple, "-nogpulib", "-w", "-S", "-o", "-", source]
    command += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", root / "clc" / built_ins]
    return run([*command, *flags], LD_LIBRARY_PATH=libraries(tools))


def amd(tools: Path, gpu: str, source: Path) -> Statistics:
    flags = [f"-mcpu={gpu}", "-mllvm", "-amdgpu-internalize-symbols"]
    text = clang(tools, source, "amdgcn-amd-amdhsa", "amdgcn-amd-amdhsa.bc", *flags)
    if re.search(r"\.uses_dynamic_stack: +true", text):
        raise CompileError("it calls a function that is missing, or recurses")
    scratch = last_number(r"\.private_segment_fixed_size: +(\d+)", text)
    return Statistics(last_number(r"\.vgpr_count: +(\d+)", text), scratch, text.count("v_wmma"))


def nvidia(tools: Path, gpu: str, source: Path) -> Statistics:
    flags = [f"-march={gpu}", "-Xclang", "-target-feature", "-Xclang", "+ptx75"]
    package = tools / "nvidia/nvidia/cuda_nvcc"
    libdevice = package / "nvvm/libdevice/libdevice.10.bc"
    flags += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(libdevice)]
    text = clang(tools, source, "nvptx64--nvidiacl", "nvptx64--nvidiacl.bc", *flags)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(text)
        ptxas = package / "bin/ptxas"
        report = run([ptxas, "--verbose", f"--gpu-name={gpu}", "kernel.ptx"], folder)
    spills = max(map(int, re.findall(r"(\d+) bytes spill stores", report)))
    return Statistics(last_number(r"Used (\d+) registers", report), spills, text.count("mma.sync"))


def intel(tools: Path, gpu: str, source: Path) -> Statistics:
    with tempfile.TemporaryDirectory() as folder:
        run(
            [tools / "debian/usr/bin/ocloc", "compile", "-file", source, "-device", gpu],
            folder,
            LD_LIBRARY_PATH=libraries(tools),
            IGC_ShaderDumpEnable="1",
            IGC_DumpToCurrentDir="1",
        )
        # It dumps each attempt, and keeps the last.
        attempts = sorted(Path(folder).glob("*.asm"), key=lambda path: path.stat().st_mtime_ns)
        text = attempts[-1].read_text() if attempts else ""
    # It reports success even then.
    if "INVALID" in text:
        raise CompileError("the assembly has an invalid instruction")
    spills = sum(map(int, re.findall(r"//\.spill size (\d+)", text)))
    return Statistics(last_number(r"numGRF=(\d+)", text), spills, text.count(" dpas."))


def mesa(root: Path, driver: str, loader: list[str], source: Path, **variables: str) -> str:
    """Starts `build.c` with Debian unstable's own loader, on a made-up GPU.

    Mesa prints nothing for a kernel in its cache, so the cache lies beside the sources, which are
    new on each run. It saves building Mesa's own library again for each kernel.
    """
    folder = next(root.glob("usr/lib/*-linux-gnu"))
    headers = next(root.glob("usr/lib/llvm-*/lib/clang/*/include"))
    command: list[str | Path] = [*loader, next(folder.glob("ld-linux*")), "--library-path", folder]
    command += ["--preload", folder / f"lib{driver}_noop_drm_shim.so"]
    return run(
        [*command, root / "build", source, f"-I{headers}"],
        None,
        OCL_ICD_VENDORS=str(folder / "libRusticlOpenCL.so.1"),
        RUSTICL_ENABLE=driver,
        MESA_SHADER_CACHE_DIR=str(source.parent / "cache"),
        **variables,
    )


def main_loop(
    blocks: list[tuple[str, list[str]]],
    jump: str,
    weigh: Callable[[str], tuple[int, int, int]],
) -> tuple[int, int, int]:
    """Of the innermost loops in these labelled blocks, weighs the one that multiplies most."""
    starts = {label: at for at, (label, _) in enumerate(blocks)}
    loops = {
        (starts[label], end)
        for end, (_, lines) in enumerate(blocks)
        for label in re.findall(jump, "\n".join(lines))
        if starts.get(label, end + 1) <= end
    }
    found = [(0, 0, 0)]
    for start, end in loops:
        if sum(start <= first and last <= end for first, last in loops) == 1:
            weights = [weigh(line) for _, lines in blocks[start : end + 1] for line in lines]
            total, products, halves = map(sum, zip(*weights, strict=True))
            found.append((total, products, halves))
    return max(found, key=lambda loop: loop[1])


def split_blocks(text: str, label: str) -> list[tuple[str, list[str]]]:
    parts = re.split(label, text, flags=re.MULTILINE)
    return [(parts[at], parts[at + 1].strip().splitlines()) for at in range(1, len(parts), 2)]


def adreno(tools: Path, gpu: str, source: Path) -> Statistics:
    model = gpu.removeprefix("adreno-")
    text = mesa(
        tools / "adreno", "freedreno", [], source, FD_GPU_ID=model, IR3_SHADER_DEBUG="disasm"
    )
    # Mesa compiles kernels of its own first.
    text = text.rpartition("Native code for")[2].replace("MESA: info: ", "")

    def weigh(line: str) -> tuple[int, int, int]:
        # An instruction may be repeated, or be followed by idle cycles, which count too.
        repeats, idle = (
            sum(map(int, re.findall(rf"\({word}(\d)\)", line))) for word in ["rpt", "nop"]
        )
        products = (1 + repeats) * bool(re.search(r"\b(mad\.f|mul\.f)", line))
        return 1 + repeats + idle, products, products * bool(re.search(r"\.f(16)? hr", line))

    loop = main_loop(split_blocks(text, r"^(l\d+):$"), r"#(l\d+)", weigh)
    spills = len(re.findall(r"\bstp\.", text))
    return Statistics(4 * last_number(r"(\d+) full", text), spills, loop=loop)


def mali(tools: Path, _gpu: str, source: Path) -> Statistics:
    variables = {"PAN_GPU_ID": "a867", "BIFROST_MESA_DEBUG": "shaders,shaderdb"}
    text = mesa(tools / "mali", "panfrost", ["qemu-aarch64"], source, **variables)

    def weigh(line: str) -> tuple[int, int, int]:
        halves = 2 * ("FMA.v2f16" in line)
        return 1, max(halves // 2, "FMA.f32" in line), halves // 2

    # The last listing of blocks is the one after registers were allocated.
    listing = "block0 {" + text.rpartition("block0 {")[2]
    loop = main_loop(split_blocks(listing, r"^(block\d+) \{$"), r"-> (block\d+)", weigh)
    spills = last_number(r"(\d+):\d+ spills:fills", text)
    return Statistics(64 if last_number(r"(\d+) threads", text) == 1 else 32, spills, loop=loop)


# Each maker's compiler, and the GPUs that `offline_sources` writes kernels for.
COMPILERS: dict[str, tuple[Callable[[Path, str, Path], Statistics], list[str]]] = {
    "amd": (amd, ["gfx1100", "gfx1201"]),
    "intel": (intel, ["dg2", "pvc"]),
    "nvidia": (nvidia, ["sm_75"]),
    "adreno": (adreno, ["adreno-740"]),
    "mali": (mali, ["mali-g610"]),
}
