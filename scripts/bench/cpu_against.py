#!/usr/bin/env python3
"""The CPU device, unchecked and on one core, against another build of ptxrun.

Usage: scripts/bench/cpu_against.py OTHER_PTXRUN [REPEATS]

Run it after a change to the interpreter, with the last release as the other build.
"""

import sys

from harness import HERE, PTXRUN, Command, report_ratio, run

LAUNCHES = {"saxpy": 48, "matmul": 16, "mandelbrot": 6}


def launch_seconds(name: str, builds: list[Command], repeats: int) -> list[float]:
    """The least that one more launch adds to a process of each build. They take turns."""
    times: list[tuple[list[float], list[float]]] = [([], []) for _ in builds]
    for _ in range(repeats):
        for build, both in zip(builds, times, strict=True):
            for rounds, samples in zip((1, 1 + LAUNCHES[name]), both, strict=True):
                spec: Command = ["--device", "cpu", HERE / f"cpu_{name}.ini"]
                command: Command = [*build, *spec, "-D", f"rounds={rounds}"]
                samples.append(run(command, env={"PTXRUN_THREADS": "1"}).cpu_seconds)
    return [(min(often) - min(once)) / LAUNCHES[name] for once, often in times]


def unchecked(ptxrun: str) -> Command:
    """Version 0.1.0 checks only when asked to, and has no flag against it."""
    return [ptxrun, "--no-check"] if "--no-check" in run([ptxrun, "--help"]).stdout else [ptxrun]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    builds = [unchecked(str(PTXRUN)), unchecked(sys.argv[1])]
    for name in LAUNCHES:
        ours, theirs = launch_seconds(name, builds, int(sys.argv[2]) if len(sys.argv) > 2 else 7)
        print(f"{name}: this build {ours * 1e3:.2f} ms, the other {theirs * 1e3:.2f} ms")
        report_ratio("  this / other", ours, theirs, 1.05)


if __name__ == "__main__":
    main()
