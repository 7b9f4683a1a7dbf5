#!/usr/bin/env python3
"""The jobs of startup.py, suite.py, check.py and big_data.py, against another build of ptxrun.

Usage: scripts/bench/gpu_against.py OTHER_PTXRUN [ROUNDS]
Takes about two minutes. Needs 4 GiB free in TMPDIR, and 24 GiB on the GPU.
"""

import sys

from big_data import COUNT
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
    unchecked,
)
from suite import write_specs


def compare(name: str, arguments: Command, *, is_checked: bool = False) -> None:
    commands: dict[str, Command] = {}
    for label, build in (("this build", str(PTXRUN)), ("the other", sys.argv[1])):
        program, *flags = [build, "--check"] if is_checked else unchecked(build)
        commands[label] = [program, *arguments, "--device=gpu:0", *flags]
    ours, theirs = side_by_side(commands, int(sys.argv[2]) if len(sys.argv) > 2 else 9).values()
    report_ratio(name, ours, theirs, at_most=1.05)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    require_gpu()
    compare("a small spec", [ROOT / "specs/saxpy.ini"])
    compare("the faulty stencil, checked", [ROOT / "specs/stencil_faulty.ini"], is_checked=True)
    compare("1 GiB saxpy, checked", [HERE / "check_saxpy.ini"], is_checked=True)
    random: Command = [HERE / "stream.ini", "-D", f"n={COUNT}"]
    compare("4 GiB from rand()", random)
    with scratch_folder() as folder:
        write_specs(folder / "suite", 1000)
        compare("1,000 specs", ["test", folder / "suite"])
        run([PTXRUN, *random, "--save", f"x={folder}/x.npy"])
        compare("4 GiB from a file", [HERE / "big_data_file.ini", "-D", f"input={folder}/x.npy"])


if __name__ == "__main__":
    main()
