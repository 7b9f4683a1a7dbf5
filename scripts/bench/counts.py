#!/usr/bin/env python3
"""What --counts adds to the launches of the CPU device, on one core.

Prints the table of docs/counts.md.

Usage: scripts/bench/counts.py [REPEATS]
"""

import json
import sys

from harness import HERE, PTXRUN, ROOT, Command, run

CASES: dict[str, Command] = {
    "saxpy": [HERE / "cpu_saxpy.ini"],
    "tiled matmul": [HERE / "cpu_matmul.ini"],
    "mandelbrot": [HERE / "cpu_mandelbrot.ini"],
    "wmma": [HERE / "cpu_wmma.ini"],
    "transpose": [ROOT / "specs/counts/transpose.ini", "-D", "n=2048", "-D", "kernel=tiled"],
    "random gather": [HERE / "cpu_gather.ini"],
}


def launch_seconds(command: Command) -> float:
    ended = run([PTXRUN, "--device=cpu", "--json", *command], env={"PTXRUN_THREADS": "1"})
    return float(json.loads(ended.stdout)["launch_seconds"])


def slowdown(command: Command, repeats: int) -> float:
    """Of the least times. The two take turns."""
    pairs = [
        (launch_seconds([*command, "--counts"]), launch_seconds(command)) for _ in range(repeats)
    ]
    counted, plain = zip(*pairs, strict=True)
    return float(min(counted) / min(plain))


def main() -> None:
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    print("| Kernel | With checks, the default | With `--no-check` |")
    print("| --- | --- | --- |")
    for name, command in CASES.items():
        checked = slowdown(command, repeats)
        unchecked = slowdown([*command, "--no-check"], repeats)
        print(f"| {name} | {checked:.2f}x | {unchecked:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
