#!/usr/bin/env python3
"""`ptxrun test` on a GPU: 1,000 small specs against pytest with CuPy, and how 10,000 hold up.

Usage: scripts/bench/suite.py [ROUNDS]
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import HERE, PTXRUN, ROOT, report_ratio, require_gpu, run, scratch_folder, side_by_side

PTX = ROOT / "ptx" / "saxpy.ptx"
STRETCH = 1000


def write_specs(folder: Path, count: int) -> list[tuple[int, float]]:
    """Writes specs/saxpy.ini with other values of n and a, and gives those."""
    cases = [(500 + i % 1000, 0.5 + i / 8) for i in range(count)]
    template = (ROOT / "specs" / "saxpy.ini").read_text().replace("../ptx/saxpy.ptx", f"'{PTX}'")
    folder.mkdir()
    for i, (n, a) in enumerate(cases):
        text = re.sub(r"(?m)^n = .*", f"n = {n}", template)
        (folder / f"{i:05}.ini").write_text(re.sub(r"(?m)^a = .*", f"a = {a}", text))
    return cases


def compare_with_pytest(folder: Path, rounds: int) -> None:
    cases = write_specs(folder, 1000)
    os.environ.update(SUITE_PTX=str(PTX), SUITE_CASES=json.dumps(cases))
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    times = side_by_side(
        {
            "ptxrun test": [PTXRUN, "test", folder, "--device", "gpu:0"],
            "pytest + CuPy": [*pytest, HERE / "suite_cupy.py"],
        },
        rounds,
    )
    report_ratio("ptxrun / pytest", times["ptxrun test"], times["pytest + CuPy"], at_most=0.25)


def worker_mib(suite: int) -> float:
    """The resident memory of the suite's only worker."""
    worker = run(["ps", "-o", "rss=", "--ppid", str(suite)])
    return int(worker.stdout) / 1024


def device_mib() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(run(query).stdout)


def measure_growth(folder: Path) -> None:
    """Times a stretch of cases near each end of a long suite, and takes the memory after each."""
    count = 10_000
    write_specs(folder, count)
    ends = (STRETCH + 100, count - STRETCH)
    command = [str(PTXRUN), "test", str(folder), "--device", "gpu:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as suite:
        assert suite.stdout
        start = 0.0
        for done, _ in enumerate(suite.stdout, 1):
            if done + STRETCH in ends:
                start = time.perf_counter()
            if done in ends:
                each = (time.perf_counter() - start) / STRETCH
                # Held, so that the worker is still at this case when it is measured.
                suite.send_signal(signal.SIGSTOP)
                try:
                    print(
                        f"at case {done:>5} of {count}: {each * 1e3:.3f} ms a case, worker "
                        f"{worker_mib(suite.pid):.1f} MiB, device {device_mib()} MiB"
                    )
                finally:
                    suite.send_signal(signal.SIGCONT)
    if suite.returncode != 0:
        sys.exit(f"the long suite exited {suite.returncode}")


def main() -> None:
    require_gpu()
    with scratch_folder() as folder:
        compare_with_pytest(folder / "short", int(sys.argv[1]) if len(sys.argv) > 1 else 3)
        measure_growth(folder / "long")


if __name__ == "__main__":
    main()
