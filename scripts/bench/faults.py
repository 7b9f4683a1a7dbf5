#!/usr/bin/env python3
"""What ptxrun and compute-sanitizer each find in specs/faults, as the table of docs/checking.md.

compute-sanitizer runs a bare C program that makes the same launch: first with memcheck, and where
that finds nothing, with the tool for the kind of fault.

Usage: scripts/bench/faults.py [-v] [START]
  -v     also prints what compute-sanitizer wrote
  START  only the specs whose name starts so
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from configparser import ConfigParser
from pathlib import Path

from harness import (
    HERE,
    ROOT,
    Command,
    build_driver_program,
    ptxrun_json,
    require_gpu,
    run,
    scratch_folder,
)

WORKERS = 12
# By the start of a spec's name.
OTHER_TOOLS = {
    "race": ["racecheck"],
    "uninitialized": ["initcheck"],
    "sync": ["synccheck"],
}


def without(spec: ConfigParser, sections: set[str], path: Path) -> Path:
    """Writes a copy of the spec that lacks these sections."""
    copy = ConfigParser(interpolation=None)
    copy.read_dict({name: spec[name] for name in spec.sections() if name not in sections})
    with path.open("w") as file:
        copy.write(file)
    return path


def found_by_ptxrun(path: Path, device: str) -> str:
    record = ptxrun_json(path, "--check", "--device", device, "--timeout", "20", status=None)
    if record["status"] == "pass":
        return "-"
    if record["status"] != "fault":
        return f"not run: {record['error']['message'].splitlines()[0]}"
    fault = record["faults"][0]
    return f"{fault['summary']}, `{fault['element']}`" if "element" in fault else fault["summary"]


def bare_arguments(spec: ConfigParser, folder: Path) -> Command:
    """The spec's launch, with each buffer as ptxrun fills it."""
    launch = spec["launch"]
    buffers = dict(spec["buffers"]) if "buffers" in spec else {}
    if buffers:
        unlaunched = without(spec, {"test", "launch", "expect-error"}, folder / "fill.ini")
        saves = [f"--save={name}={folder / name}.bin" for name in buffers]
        ptxrun_json(unlaunched, "--device", "cpu", *saves)

    def param(word: str) -> str:
        if word not in buffers:
            return f"value:{0 if word == 'null' else int(word)}"
        file = folder / f"{word}.bin"
        return f"undef:{file.stat().st_size}" if buffers[word].endswith("undef") else f"file:{file}"

    block = [*launch["block"].split(", "), "1"][:2]
    params = [param(word) for word in launch.get("params", "").split(", ") if word]
    shape = [launch["grid"], *block, launch.get("shared", "0")]
    return [spec["module"]["file"], launch["kernel"], *shape, *params]


def found_by_sanitizer(name: str, command: Command) -> str:
    for tool in ["memcheck", *OTHER_TOOLS.get(name.split("_")[0], [])]:
        sanitizer = ["timeout", "20", "compute-sanitizer", "--tool", tool, "--print-limit", "1"]
        output = run([*sanitizer, *command], status=None).stdout
        if "-v" in sys.argv:
            print(f"{name}, {tool}:\n{output}", file=sys.stderr)
        if " SUMMARY" not in output or "driver:" not in output:
            return f"not run to its end by {tool}"
        first = re.findall(r"^=+ (?!COMPUTE-SANITIZER)(\S.*)", output, re.MULTILINE)[0]
        if " SUMMARY" not in first:
            words = re.split(r" of size| at | between | on CUDA|\. ", first.split(" : ")[-1])[0]
            return f"{tool}: {re.sub('^(Error|Warning): ', '', words).rstrip('.')}"
    return "-"


def row(path: Path, bare: Path) -> list[str]:
    spec = ConfigParser(interpolation=None)
    spec.read(path)
    spec["module"]["file"] = str(path.parent / spec["module"]["file"])
    with scratch_folder() as folder:
        plain = without(spec, {"test", "expect-error"}, folder / path.name)
        needs_gpu = spec["test"].get("device") == "gpu"
        on_cpu = "not run" if needs_gpu else found_by_ptxrun(plain, "cpu")
        if spec["expect-error"]["kind"] == "deadlock":
            return [path.stem, on_cpu, "not run: it would hang", "not run"]
        sanitized = found_by_sanitizer(path.stem, [bare, *bare_arguments(spec, folder)])
        return [path.stem, on_cpu, found_by_ptxrun(plain, "gpu"), sanitized]


def main() -> None:
    require_gpu()
    print(run(["compute-sanitizer", "--version"]).stdout.splitlines()[-1])
    start = next((word for word in sys.argv[1:] if word != "-v"), "")
    paths = sorted((ROOT / "specs" / "faults").glob(f"{start}*.ini"))
    print("| Spec | ptxrun, CPU | ptxrun, GPU | compute-sanitizer |\n| --- | --- | --- | --- |")
    rows = []
    with scratch_folder() as folder, ThreadPoolExecutor(WORKERS) as pool:
        bare = build_driver_program(HERE / "faults_bare.c", folder)
        for cells in pool.map(lambda path: row(path, bare), paths):
            rows.append(cells)
            name, on_cpu, on_gpu, sanitized = cells
            on_gpu = "the same" if on_gpu == on_cpu else on_gpu
            print(f"| `{name}` | {on_cpu} | {on_gpu} | {sanitized} |", flush=True)
    found = [
        sum(cells[i] != "-" and "not run" not in cells[i] for cells in rows) for i in (1, 2, 3)
    ]
    print("| Found, of {} | {} | {} | {} |".format(len(rows), *found))


if __name__ == "__main__":
    main()
