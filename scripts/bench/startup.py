#!/usr/bin/env python3
"""Whole-process time of a small saxpy: ptxrun, a bare C Driver API program, and CuPy.

Usage: scripts/bench/startup.py [ROUNDS]
"""

import sys

from harness import (
    HERE,
    PTXRUN,
    ROOT,
    build_driver_program,
    report_ratio,
    require_gpu,
    scratch_folder,
    side_by_side,
)


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 9
    ptx = ROOT / "ptx" / "saxpy.ptx"
    require_gpu()
    with scratch_folder() as folder:
        times = side_by_side(
            {
                "ptxrun": [PTXRUN, "--device", "gpu", ROOT / "specs" / "saxpy.ini"],
                "bare C": [build_driver_program(HERE / "startup_bare.c", folder), ptx],
                "CuPy": [sys.executable, HERE / "startup_cupy.py", ptx],
            },
            rounds,
        )
    report_ratio("ptxrun / bare C", times["ptxrun"], times["bare C"], at_most=0.8)
    report_ratio("ptxrun / CuPy", times["ptxrun"], times["CuPy"], at_most=0.33)


if __name__ == "__main__":
    main()
