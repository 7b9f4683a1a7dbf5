#!/usr/bin/env python3
"""How fast `bench` and `test` get through 156 variants of gemm.ini that were never compiled.

Usage: scripts/bench/tuning.py [OTHER_PTXRUN]

The peer is another build of ptxrun, by default this one held to one core. Compiling counts as the
time with empty caches less the time with full ones.
"""

import sys
from collections.abc import Mapping

from harness import HERE, PTXRUN, Command, require_gpu, run, scratch_folder

VARIANTS = 156
SPACE: Command = [HERE / "gemm.ini", "--device=gpu", "-Dn=128", "-DBM=64", "-DBN=64"]
BENCH: Command = ["bench", *SPACE, "--samples=8"]


def compile_seconds(label: str, command: Command, env: Mapping[str, str]) -> float:
    with scratch_folder() as folder:
        env = {**env, "XDG_CACHE_HOME": str(folder), "CUDA_CACHE_PATH": str(folder / "driver")}
        empty, full = (run(command, env=env).seconds for _ in range(2))
    rate = VARIANTS / (empty - full)
    print(f"{label:<24}{empty:6.2f} s, cached {full:5.2f} s: {rate:5.1f} variants a second")
    return empty - full


def main() -> None:
    require_gpu()
    if len(sys.argv) > 1:
        peer = compile_seconds("the other build", [sys.argv[1], *BENCH], {})
    else:
        peer = compile_seconds("one core", [PTXRUN, *BENCH, "--no-check"], {"PTXRUN_THREADS": "1"})
    commands: dict[str, Command] = {
        "bench --no-check": [*BENCH, "--no-check"],
        "test --no-check": ["test", *SPACE, "--no-check"],
        "bench": BENCH,
    }
    for label, words in commands.items():
        print(f"  {peer / compile_seconds(label, [PTXRUN, *words], {}):.1f}x the peer's rate")


if __name__ == "__main__":
    main()
