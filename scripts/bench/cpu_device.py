#!/usr/bin/env python3
"""The CPU device against scalar C loops and on two cores, unchecked; and a small spec, checked.

Usage: scripts/bench/cpu_device.py [REPEATS]

A launch costs what a process that repeats it takes beyond one that runs it once. Each process is
run REPEATS times, and the least time counts.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from harness import HERE, PTXRUN, ROOT, Command, report_ratio, run, scratch_folder

# The launches to time; the most that one may take, in scalar C loops; and a size at which starting
# a thread no longer counts.
KERNELS = {"saxpy": (24, 10, 2**23), "matmul": (8, 2, 480), "mandelbrot": (4, 1, 1024)}
REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 3

Program = Callable[[int], Command]


def round_times(programs: list[Program], rounds: int) -> list[float]:
    """The wall time that one round adds to each program. They take turns."""
    times: list[tuple[list[float], list[float]]] = [([], []) for _ in programs]
    for _ in range(REPEATS):
        for program, (once, often) in zip(programs, times, strict=True):
            once.append(run(program(1)).seconds)
            often.append(run(program(1 + rounds)).seconds)
    return [(min(often) - min(once)) / rounds for once, often in times]


def interpreted(name: str, cores: int, *flags: str) -> Program:
    start: Command = ["env", f"PTXRUN_THREADS={cores}", PTXRUN, "--device=cpu", "--no-check"]
    return lambda rounds: [*start, *flags, HERE / f"cpu_{name}.ini", "-D", f"rounds={rounds}"]


def compare(name: str, scalar_program: Path) -> None:
    rounds, at_most, size = KERNELS[name]
    scalar, plain = round_times(
        [lambda count: [scalar_program, name, str(count)], interpreted(name, 1)], rounds
    )
    print(f"{name}: scalar C {scalar * 1e3:.2f} ms, one core {plain * 1e3:.2f} ms")
    report_ratio("  one core / scalar C", plain, scalar, at_most)
    # Whole processes, which understates the gain but is steadier than a difference of two.
    team = [interpreted(name, cores, "-D", f"n={size}")(rounds) for cores in (1, 2)]
    times = [[run(command).seconds for command in team] for _ in range(REPEATS)]
    one, two = (min(column) for column in zip(*times, strict=True))
    print(f"  at n = {size}, two cores are {one / two:.2f}x as fast as one (target: at least 1.7x)")


def small_and_wide(meter: Path) -> None:
    def peak_megabytes(command: Command) -> float:
        return int(run([meter, *command]).stdout) / 1e3

    small: Command = [PTXRUN, "--device", "cpu", ROOT / "specs" / "saxpy.ini"]
    seconds = min(run(small).seconds for _ in range(10 * REPEATS))
    print(f"small spec, whole process: {seconds * 1e3:.1f} ms (target: under 10 ms)")
    print(f"small spec, peak memory: {peak_megabytes(small):.1f} MB (target: under 20 MB)")
    for blocks in (10**3, 10**6):
        wide: Command = [PTXRUN, "--device", "cpu", HERE / "cpu_saxpy.ini", "-D", "n=1000"]
        peak = peak_megabytes([*wide, "-D", f"threads={256 * blocks}"])
        print(f"{blocks} blocks, peak memory: {peak:.1f} MB")


def main() -> None:
    with scratch_folder() as folder:
        program = folder / "cpu_scalar"
        compiler = os.environ.get("CC", "gcc")
        run([compiler, "-O2", "-fno-tree-vectorize", HERE / "cpu_scalar.c", "-o", program])
        for name in KERNELS:
            compare(name, program)
        run([compiler, HERE / "peak_memory.c", "-o", folder / "peak_memory"])
        small_and_wide(folder / "peak_memory")


if __name__ == "__main__":
    main()
