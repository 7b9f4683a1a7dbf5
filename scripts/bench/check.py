#!/usr/bin/env python3
"""Whole-process time of a checked run on the GPU, and of compute-sanitizer on a bare C program.

Usage: scripts/bench/check.py [ROUNDS]
"""

import sys

from harness import (
    HERE,
    PTXRUN,
    ROOT,
    Command,
    build_driver_program,
    ptxrun_json,
    report_ratio,
    require_gpu,
    run,
    scratch_folder,
    side_by_side,
)

CHECKED: Command = [PTXRUN, "--device", "gpu"]
MEMCHECK: Command = ["compute-sanitizer", "--tool", "memcheck"]


def compare(label: str, ours: Command, theirs: Command, rounds: int, status: int | None) -> None:
    times = side_by_side({"ptxrun": ours, "compute-sanitizer": theirs}, rounds, status)
    report_ratio(label, times["ptxrun"], times["compute-sanitizer"], at_most=0.5)


def report_launch_cost(label: str, *arguments: str) -> None:
    plain, checked = (
        ptxrun_json(*arguments, "--device", "gpu", *flags)["launch_seconds"]
        for flags in (["--no-check"], [])
    )
    print(f"{label}, the launch alone: {plain * 1e3:.1f} ms, checked {checked * 1e3:.1f} ms")


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    require_gpu()
    with scratch_folder() as folder:
        bare = build_driver_program(HERE / "check_bare.c", folder)

        ours = [*CHECKED, ROOT / "specs" / "stencil_faulty.ini"]
        theirs = [*MEMCHECK, bare, "stencil", ROOT / "ptx" / "stencil_faulty.ptx", "150"]
        # The kernel faults, so no status tells that the tools did their job.
        if "u[-1]" not in run(ours).stderr or "Invalid __global__" not in run(theirs, None).stdout:
            sys.exit("the stencil's fault was not found")
        compare("stencil", ours, theirs, rounds, status=None)

        ours = [*CHECKED, HERE / "check_saxpy.ini"]
        theirs = [*MEMCHECK, bare, "saxpy", ROOT / "ptx" / "saxpy.ptx", str(2**28)]
        compare("1 GiB saxpy", ours, theirs, rounds, status=0)
    report_launch_cost("1 GiB saxpy", str(HERE / "check_saxpy.ini"))
    report_launch_cost("tiled matmul, n = 1024", str(ROOT / "specs" / "matmul.ini"), "-Dn=1024")


if __name__ == "__main__":
    main()
