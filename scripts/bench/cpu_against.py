#!/usr/bin/env python3
"""The CPU device, unchecked and on one core, against another build of ptxrun.

Usage: scripts/bench/cpu_against.py OTHER_PTXRUN [REPEATS]

It compares three launches, and then the whole process for a small spec and for the inputs of
big_module.py and scaling.py. Run it before a release, with the last one as the other build.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import big_module
import scaling
from harness import HERE, PTXRUN, ROOT, Command, report_ratio, run, scratch_folder, unchecked

ONE_CORE = {"PTXRUN_THREADS": "1"}

LAUNCHES = {"saxpy": 48, "matmul": 16, "mandelbrot": 6}


def launch_seconds(name: str, builds: list[Command], repeats: int) -> list[float]:
    """The least that one more launch adds to a process of each build. They take turns."""
    times: list[tuple[list[float], list[float]]] = [([], []) for _ in builds]
    for _ in range(repeats):
        for build, both in zip(builds, times, strict=True):
            for rounds, samples in zip((1, 1 + LAUNCHES[name]), both, strict=True):
                spec: Command = ["--device", "cpu", HERE / f"cpu_{name}.ini"]
                command: Command = [*build, *spec, "-D", f"rounds={rounds}"]
                samples.append(run(command, env=ONE_CORE).cpu_seconds)
    return [(min(often) - min(once)) / LAUNCHES[name] for once, often in times]


def jobs(folder: Path) -> Iterator[tuple[str, Command]]:
    """Writes the files of each job in turn, and gives its name and its arguments."""
    yield "specs/saxpy.ini", [ROOT / "specs/saxpy.ini"]
    for shape, make_module in big_module.SHAPES.items():
        for size in big_module.SIZES:
            (folder / "big.ptx").write_text(big_module.HEADER + make_module(size))
            yield f"{shape}, {size // big_module.MEGABYTE} MB", ["inspect", folder / "big.ptx"]
    for name, (size, make_files) in scaling.DIMENSIONS.items():
        yield name, scaling.write_job(make_files(10 * size), folder)


def process_seconds(arguments: Command, builds: list[Command], repeats: int) -> list[float] | None:
    """The least CPU time of each build, or None if one of them cannot do the job."""
    times: list[list[float]] = [[] for _ in builds]
    for _ in range(repeats):
        for (program, *flags), samples in zip(builds, times, strict=True):
            if arguments[0] == "inspect":
                flags = []
            ended = run([program, *arguments, "--device=cpu", *flags], None, ONE_CORE)
            if ended.status != 0:
                return None
            samples.append(ended.cpu_seconds)
    return [min(samples) for samples in times]


def report(name: str, ours: float, theirs: float) -> None:
    report_ratio(f"{name:<29}{ours * 1e3:8.2f} ms against {theirs * 1e3:8.2f}", ours, theirs, 1.05)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    builds = [unchecked(PTXRUN), unchecked(sys.argv[1])]
    repeats = int(sys.argv[2]) if len(sys.argv) > 2 else 7
    for name in LAUNCHES:
        report(f"launch: {name}", *launch_seconds(name, builds, repeats))
    with scratch_folder() as folder:
        for name, arguments in jobs(folder):
            if seconds := process_seconds(arguments, builds, repeats):
                report(name, *seconds)
            else:
                print(f"{name:<29}does not pass with both builds")


if __name__ == "__main__":
    main()
