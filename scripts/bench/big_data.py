#!/usr/bin/env python3
"""Whole-process time of saxpy on 4 GiB arrays with a full check: ptxrun and CuPy.

Usage: scripts/bench/big_data.py [ROUNDS]
Takes about a minute. Needs 4 GiB free in TMPDIR, and 24 GiB on the GPU.
"""

import sys

from harness import (
    HERE,
    PTXRUN,
    ROOT,
    Command,
    report_ratio,
    require_gpu,
    run,
    scratch_folder,
    side_by_side,
)

COUNT = 2**30
OURS: Command = [PTXRUN, "--device", "gpu"]
CUPY: Command = [sys.executable, HERE / "big_data_cupy.py", ROOT / "ptx" / "saxpy.ptx"]


def report_run(label: str, command: Command) -> None:
    ended = run(command)
    print(f"{label}: {ended.seconds:.2f} s, {ended.peak_bytes / 1e6:.0f} MB of host memory")


def compare(job: str, ours: Command, theirs: Command, rounds: int, at_most: float) -> None:
    times = side_by_side({f"ptxrun, {job}": ours, f"CuPy, {job}": theirs}, rounds)
    ours_seconds, their_seconds = times.values()
    report_ratio(f"ptxrun / CuPy, {job}", ours_seconds, their_seconds, at_most)


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    require_gpu()
    random = [*OURS, HERE / "stream.ini", "-D", f"n={COUNT}"]
    with scratch_folder() as folder:
        data = folder / "x.npy"
        from_file = [*OURS, HERE / "big_data_file.ini", "-D", f"input={data}"]
        report_run("fill, check and save 4 GiB", [*random, "--save", f"x={data}"])
        report_run("load and check 4 GiB", from_file)
        compare("file", from_file, [*CUPY, data], rounds, at_most=0.2)
    compare("rand()", random, [*CUPY, str(COUNT)], rounds, at_most=1)
    report_run("fill and check 5 * 2^30 elements", [*OURS, HERE / "big_data_count.ini"])


if __name__ == "__main__":
    main()
