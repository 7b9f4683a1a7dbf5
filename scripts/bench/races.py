#!/usr/bin/env python3
"""What the CPU device and compute-sanitizer's racecheck each find in kernels/races.

Prints the table of docs/races.md. racecheck watches one process for each file and twin, in which
ptxrun launches the kernels unchecked.

Usage: scripts/bench/races.py [-v]
  -v  also prints a line for each kernel
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PTXRUN, ROOT, Command, require_gpu, run, scratch_folder

RACECHECK = ["compute-sanitizer", "--tool=racecheck", "--print-limit=0"]


def tests_in(source: Path) -> list[str]:
    """Those whose racy twin is a fault or a warning."""
    return re.findall(r"^// (?:fault|warning): .*\nLITMUS\((\w+)", source.read_text(), re.MULTILINE)


def found_by_ptxrun(source: Path, twin: str) -> set[str]:
    def is_reported(test: str) -> bool:
        spec = ROOT / "specs" / "races" / f"{source.stem}.ini"
        command: Command = [PTXRUN, "--device=cpu", "--json", spec]
        output = run([*command, "-D", f"test={test}", "-D", f"twin={twin}"], status=None).stdout
        return f" in {test}_{twin}, block" in output

    return set(filter(is_reported, tests_in(source)))


def found_by_racecheck(source: Path, twin: str) -> set[str]:
    tests = tests_in(source)
    text = "[module]\nfile = all.ptx\n"
    text += "[buffers]\nout = i32[256]\ndata = i32[256]\nflags = i32[4]\n"
    for test in tests:
        text += f"[set]\ndata = 0\nflags = 0\n[launch]\nkernel = {test}_{twin}\n"
        text += "grid = 2\nblock = 128\nparams = out, data, flags\n"
    with scratch_folder() as folder:
        spec, log = folder / "all.ini", folder / "log"
        spec.write_text(text)
        # Without source lines a report names the kernel, and not a function inlined into it.
        ptx = (ROOT / "ptx" / "races" / f"{source.stem}.ptx").read_text()
        (folder / "all.ptx").write_text(re.sub(r"\s\.loc\s.*", "", ptx))
        launches: Command = [PTXRUN, "--device=gpu", "--no-check", "--no-rerun", spec]
        ended = run(["timeout", "40", *RACECHECK, f"--log-file={log}", *launches], status=None)
        output = log.read_text()
    if "RACECHECK SUMMARY" not in output:
        sys.exit(f"racecheck did not get through {source.name}:\n{output[-2000:]}")
    if "-v" in sys.argv:
        print(source.stem, twin, output.splitlines()[-1], ended.stderr[-400:])
    hazards = re.split(r"^=+ (?:Error|Warning): ", output, flags=re.MULTILINE)[1:]
    pattern = re.compile(rf"\b({'|'.join(tests)})_{twin}\b")
    found = set()
    for hazard in hazards:
        if not (named := pattern.search(hazard)):
            sys.exit(f"cannot tell which test of {source.name} this is about:\n{hazard}")
        found.add(named[1])
    return found


def main() -> None:
    require_gpu()
    print(run(["compute-sanitizer", "--version"]).stdout.splitlines()[-1])
    sources = [path for path in sorted((ROOT / "kernels" / "races").glob("*.cu")) if tests_in(path)]
    columns = [
        (finder, twin)
        for twin in ("racy", "sound")
        for finder in (found_by_ptxrun, found_by_racecheck)
    ]
    with ThreadPoolExecutor(4) as pool:
        pending = [[pool.submit(find, path, twin) for find, twin in columns] for path in sources]
    print("| File | Races | ptxrun finds | racecheck finds | False alarms: ptxrun | racecheck |")
    print("| --- | --- | --- | --- | --- | --- |")
    rows = []
    for source, futures in zip(sources, pending, strict=True):
        found = [future.result() for future in futures]
        rows.append([len(tests_in(source)), *map(len, found)])
        print(f"| `{source.name}` |", " | ".join(map(str, rows[-1])), "|")
        for test in tests_in(source) if "-v" in sys.argv else []:
            print(" ", test, *("found" if test in tests else "-" for tests in found))
    print("| All |", " | ".join(str(sum(column)) for column in zip(*rows, strict=True)), "|")


if __name__ == "__main__":
    main()
