#!/usr/bin/env python3
"""What `ptxrun capture` costs the launches that it does not take, by the programs' own clocks.

Usage: scripts/bench/capture.py [ROUNDS]
"""

import sys

from harness import HERE, PTXRUN, Command, report_ratio, require_gpu, run, scratch_folder


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    require_gpu()
    with scratch_folder() as folder:
        loop = folder / "launches"
        run(["nvcc", "-O2", "-arch=native", HERE / "capture_launches.cu", "-o", loop])
        programs: dict[str, Command] = {
            "a launch on 1 float": [loop, "1"],
            "a launch on 2M floats": [loop, str(2**21)],
            "a PyTorch step": [sys.executable, HERE / "capture_training.py"],
        }
        capture: Command = [PTXRUN, "capture", "--out-dir", folder, "--kernel", "absent", "--"]
        for name, program in programs.items():
            pairs = [
                (float(run(program).stdout), float(run([*capture, *program]).stdout))
                for _ in range(rounds)
            ]
            alone, watched = (min(times) for times in zip(*pairs, strict=True))
            print(f"{name}: {alone * 1e6:.2f} us alone, {watched * 1e6:.2f} us under capture")
            report_ratio("  capture / alone", watched, alone, at_most=1.05)


if __name__ == "__main__":
    main()
