#!/usr/bin/env python3
"""What `ptxrun bench` measures for an empty kernel, and for others beside Nsight Compute.

Usage: scripts/bench/timing_accuracy.py
Both tools start each launch with a cold cache and leave the clocks alone.
"""

import csv
import statistics
from collections import defaultdict

from harness import HERE, PTXRUN, ptxrun_json, require_gpu, run

SWEEPS = {
    "empty.ini": [],
    "chain.ini": ["--sweep", "rounds=1_000,18_500,185_000,1_850_000"],
    "stream.ini": ["--sweep", "n=2**20,30_000_000,2**25,2**28"],
}
PROCESSES = 10
PROFILED_SAMPLES = 21
NCU = ["ncu", "--clock-control", "none", "--cache-control", "all", "--csv"]
DURATION = ["--metrics", "gpu__time_duration.sum", "--print-units", "base"]


def profiled_medians(arguments: list[str], combinations: int) -> list[float]:
    """Each combination is launched once for its check, and then they take turns."""
    bench = [str(PTXRUN), "bench", "-q", "--profile", "--samples", str(PROFILED_SAMPLES)]
    lines = run([*NCU, *DURATION, *bench, *arguments]).stdout.splitlines()
    launches = list(csv.DictReader(line for line in lines if line.startswith('"')))
    assert len(launches) == combinations * (1 + PROFILED_SAMPLES), "\n".join(lines)
    seconds = defaultdict(list)
    for number, launch in enumerate(launches[combinations:]):
        seconds[number % combinations].append(float(launch["Metric Value"].replace(",", "")) / 1e9)
    return [statistics.median(times) for times in seconds.values()]


def main() -> None:
    require_gpu()
    print("empty kernel, in separate processes (target: under 3 us, spread under 2%)")
    for mode, flags in {"cold": [], "hot": ["--hot"]}.items():
        records = [ptxrun_json("bench", HERE / "empty.ini", *flags) for _ in range(PROCESSES)]
        rows = [record["rows"][0] for record in records]
        print(mode, *(f"  {row['median'] * 1e6:.2f} us, {row['spread']:.1%}" for row in rows))
    print(f"{'':<28}{'ptxrun':>12}{'Nsight':>12}   difference (target from 100 us: 2%)")
    for spec, sweep in SWEEPS.items():
        arguments = [str(HERE / spec), *sweep]
        rows = ptxrun_json("bench", *arguments)["rows"]
        for row, theirs in zip(rows, profiled_medians(arguments, len(rows))):
            print(
                f"{row['launch'] + ' ' + row['combination']:<28}{row['median'] * 1e6:9.2f} us"
                f"{theirs * 1e6:9.2f} us   {row['median'] / theirs - 1:+.2%}"
            )


if __name__ == "__main__":
    main()
