#!/usr/bin/env python3
"""What the checks of the CPU device cost, on one core and on all, as the table of docs/races.md.

Usage: scripts/bench/races_cost.py [REPEATS]

A launch costs what a process that repeats it takes beyond one that runs it once. Checked and
unchecked processes take turns, REPEATS times, and the least time counts.
"""

import os
import sys

from harness import HERE, PTXRUN, Command, run

ROUNDS = {"saxpy": 16, "matmul": 4, "mandelbrot": 2}
REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 5
FLAGS = ("--no-check", "--check")


def command(name: str, flag: str, *definitions: str) -> Command:
    words = [f"-D{definition}" for definition in definitions]
    return [PTXRUN, "--device=cpu", flag, HERE / f"cpu_{name}.ini", *words]


def cost(name: str, cores: int) -> str:
    more, env = ROUNDS[name], {"PTXRUN_THREADS": str(cores)}
    commands = [command(name, flag, f"rounds={n}") for flag in FLAGS for n in (1, 1 + more)]
    times = [[run(each, env=env).seconds for each in commands] for _ in range(REPEATS)]
    least = [min(column) for column in zip(*times, strict=True)]
    plain, checked = (least[1] - least[0]) / more, (least[3] - least[2]) / more
    return f"{checked / plain:.1f}x ({checked * 1e3:.1f} ms, from {plain * 1e3:.1f})"


def print_memory(label: str, *definitions: str) -> None:
    plain, checked = (run(command("saxpy", flag, *definitions)).peak_bytes / 1e6 for flag in FLAGS)
    print(f"{label}: peak memory {checked:.0f} MB, from {plain:.0f}")


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    print(f"| | One core | {cores} cores |\n| --- | --- | --- |")
    for name in ROUNDS:
        print(f"| {name} | {cost(name, 1)} | {cost(name, cores)} |", flush=True)
    print_memory("saxpy of 2^24 elements", "n=2**24")
    for blocks in (10**3, 10**6):
        print_memory(
            f"saxpy of 1000 elements in {blocks} blocks", "n=1000", f"threads={256 * blocks}"
        )


if __name__ == "__main__":
    main()
