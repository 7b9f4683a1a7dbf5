#!/usr/bin/env python3
"""Whole-process time of a small saxpy: ptxrun cold and warm, a bare C Driver API program, and CuPy.

Usage: scripts/bench/startup.py [ROUNDS]
"""

import statistics
import sys
from pathlib import Path

from harness import (
    HERE,
    PTXRUN,
    ROOT,
    build_driver_program,
    report_ratio,
    require_gpu,
    run,
    scratch_folder,
    side_by_side,
)


def time_under_warm(command: list[str | Path], rounds: int) -> float:
    """The median time of one run in a shell loop, by the shell's own clock."""
    script = """"$@"; for ((round = 0; round < $0; round++)); do
        start=$EPOCHREALTIME; for _ in {1..50}; do "$@" || exit; done; echo "$start $EPOCHREALTIME"
    done"""
    lines = run([PTXRUN, "warm", "--", "bash", "-c", script, str(rounds), *command]).stdout
    spans = (line.replace(",", ".").split() for line in lines.splitlines())
    return statistics.median((float(end) - float(start)) / 50 for start, end in spans)


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 9
    ptx = ROOT / "ptx" / "saxpy.ptx"
    saxpy: list[str | Path] = [PTXRUN, "--device", "gpu", ROOT / "specs" / "saxpy.ini"]
    require_gpu()
    with scratch_folder() as folder:
        times = side_by_side(
            {
                "ptxrun": saxpy,
                "bare C": [build_driver_program(HERE / "startup_bare.c", folder), ptx],
                "CuPy": [sys.executable, HERE / "startup_cupy.py", ptx],
            },
            rounds,
        )
    report_ratio("ptxrun / bare C", times["ptxrun"], times["bare C"], at_most=0.8)
    report_ratio("ptxrun / CuPy", times["ptxrun"], times["CuPy"], at_most=0.33)
    warm = time_under_warm(saxpy, rounds)
    print(f"{'ptxrun under warm':<24}{warm * 1e3:9.2f} ms")
    report_ratio("warm / cold", warm, times["ptxrun"], at_most=0.02)


if __name__ == "__main__":
    main()
