#!/usr/bin/env python3
"""A 512 x 512 x 512 product of f16 on one core of the CPU device: by wgmma against by wmma.

Usage: scripts/bench/cpu_tensor_cores.py [REPEATS]
"""

from cpu_device import interpreted, round_times
from harness import report_ratio

ROUNDS = 4


def main() -> None:
    for flag in ("--no-check", "--check"):
        programs = [interpreted(name, 1, flag) for name in ("wgmma", "wmma")]
        wgmma, wmma = round_times(programs, ROUNDS)
        print(f"{flag}: wgmma {wgmma * 1e3:.0f} ms, wmma {wmma * 1e3:.0f} ms")
        report_ratio("  wgmma / wmma", wgmma, wmma, 1)


if __name__ == "__main__":
    main()
