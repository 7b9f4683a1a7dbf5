#!/usr/bin/env python3
"""The CPU device against scalar C loops, on two cores, under --check, and on a small spec.

Usage: scripts/bench/cpu_device.py [REPEATS]

A launch costs what a process that repeats it takes beyond one that runs it once. Each process is
run REPEATS times, and the least time counts.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from harness import HERE, PTXRUN, ROOT, Command, report_ratio, run, scratch_folder

# The launches to time, and the most that one may take, in scalar C loops.
KERNELS = {"saxpy": (40, 10), "matmul": (12, 2), "mandelbrot": (4, 1)}
REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 3


def round_time(command: Callable[[int], Command], rounds: int, threads: int = 1) -> float:
    """Seconds that one round adds: processor time on one thread, else wall time."""

    def least(count: int) -> float:
        env = {"PTXRUN_THREADS": str(threads)}
        runs = [run(command(count), env=env) for _ in range(REPEATS)]
        return min(ended.cpu_seconds if threads == 1 else ended.seconds for ended in runs)

    return (least(rounds + 1) - least(1)) / rounds


def interpreted(name: str, *flags: str) -> Callable[[int], Command]:
    spec = HERE / f"cpu_{name}.ini"
    return lambda rounds: [PTXRUN, "--device", "cpu", spec, "-D", f"rounds={rounds}", *flags]


def compare(name: str, scalar_program: Path) -> None:
    rounds, at_most = KERNELS[name]
    scalar = round_time(lambda count: [scalar_program, name, str(count)], rounds)
    plain = round_time(interpreted(name), rounds)
    checked = round_time(interpreted(name, "--check"), max(rounds // 4, 2))
    paired = round_time(interpreted(name), rounds, threads=2)
    print(
        f"{name}: scalar C {scalar * 1e3:.2f} ms, one core {plain * 1e3:.2f} ms, "
        f"two cores {paired * 1e3:.2f} ms, --check {checked * 1e3:.2f} ms"
    )
    report_ratio("  one core / scalar C", plain, scalar, at_most)
    report_ratio("  two cores / one core", paired, plain, round(1 / 1.7, 2))
    report_ratio("  --check / unchecked", checked, plain, 10)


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
