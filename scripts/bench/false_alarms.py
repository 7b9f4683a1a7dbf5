#!/usr/bin/env python3
"""How often `ptxrun bench --baseline` objects to an unchanged kernel, and to a 10% slower one.

Usage: scripts/bench/false_alarms.py [REPEATS]
"""

import json
import sys
from pathlib import Path

from harness import HERE, ptxrun_json, require_gpu, scratch_folder

SPEC = HERE / "chain.ini"
ROUNDS = (50_000, 1_000)


def count_alarms(label: str, baseline: Path, rounds: int, repeats: int) -> None:
    arguments = ["bench", str(SPEC), "-D", f"rounds={rounds}", "--baseline", str(baseline)]
    records = [ptxrun_json(*arguments, status=None) for _ in range(repeats)]
    ratios = [record["rows"][0]["vs_baseline"]["ratio"] for record in records]
    alarms = sum(record["status"] != "pass" for record in records)
    print(f"{label}: {alarms} alarms in {repeats} (ratios {min(ratios):.3f} to {max(ratios):.3f})")


def main() -> None:
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    require_gpu()
    with scratch_folder() as folder:
        baseline = folder / "baseline.json"
        for rounds in ROUNDS:
            record = ptxrun_json("bench", SPEC, "-D", f"rounds={rounds}")
            print(f"baseline: {record['rows'][0]['median'] * 1e6:.1f} us")
            baseline.write_text(json.dumps(record))
            count_alarms("unchanged", baseline, rounds, repeats)
            count_alarms("10% more work", baseline, rounds * 11 // 10, repeats)


if __name__ == "__main__":
    main()
