"""What the benchmarks share: finding ptxrun, timing whole processes, and printing ratios."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PTXRUN = Path(os.environ.get("PTXRUN", ROOT / "build" / "ptxrun")).resolve()

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    """A process that has ended."""

    status: int
    stdout: str
    stderr: str
    seconds: float  # wall time
    cpu_seconds: float
    peak_bytes: int  # resident


def run(command: Command, status: int | None = 0, env: Mapping[str, str] | None = None) -> Run:
    """Runs a command with `env` added, and stops the benchmark unless it exits with `status`."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(
            words, stdout=stdout, stderr=stderr, env={**os.environ, **(env or {})}
        )
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        stdout.seek(0)
        stderr.seek(0)
        ended = Run(
            process.returncode,
            stdout.read().decode(errors="replace"),
            stderr.read().decode(errors="replace"),
            seconds,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss * 1024,
        )
    if status is not None and ended.status != status:
        sys.exit(f"{' '.join(words)} exited {ended.status}:\n{ended.stdout}{ended.stderr}")
    return ended


def ptxrun_json(*arguments: str | Path, status: int | None = 0) -> Any:
    """The record that ptxrun prints under --json."""
    return json.loads(run([PTXRUN, *arguments, "--json"], status).stdout)


def unchecked(ptxrun: str | Path) -> Command:
    """Version 0.1.0 checks only when asked to, and has no flag against it."""
    return [ptxrun, "--no-check"] if "--no-check" in run([ptxrun, "--help"]).stdout else [ptxrun]


def side_by_side(
    commands: Mapping[str, Command], rounds: int, status: int | None = 0
) -> dict[str, float]:
    """Prints and gives each command's median wall time.

    The commands take turns, so that a change in the machine's speed falls on all of them. A first
    round fills their caches and does not count.
    """
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            times[name].append(run(command, status).seconds)
    medians = {}
    for name, (_, *counted) in times.items():
        medians[name] = statistics.median(counted)
        print(
            f"{name:<24}{medians[name] * 1e3:9.1f} ms"
            f"   ({min(counted) * 1e3:.1f} to {max(counted) * 1e3:.1f}, {rounds} runs)"
        )
    return medians


def report_ratio(label: str, ours: float, theirs: float, at_most: float) -> None:
    """Prints a ratio beside its target."""
    ratio = ours / theirs
    verdict = "met" if ratio <= at_most else "MISSED"
    print(f"{label}: {ratio:.3f}x (target: at most {at_most:g}x, {verdict})")


def require_gpu() -> None:
    """Prints which GPU the figures are for, and stops the benchmark if there is none."""
    listing = run([PTXRUN, "devices"], status=None).stdout.splitlines()
    gpus = [line for line in listing if line.startswith("gpu:")]
    if not gpus:
        sys.exit("this benchmark needs a GPU")
    print(gpus[0])


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ptxrun-bench-") as folder:
        yield Path(folder)


def build_driver_program(source: Path, folder: Path) -> Path:
    """Compiles a C program that uses the CUDA Driver API, with the toolkit that nvcc is from."""
    nvcc = shutil.which("nvcc")
    if not nvcc:
        sys.exit("this benchmark needs the CUDA toolkit, with nvcc on PATH")
    toolkit = Path(nvcc).resolve().parent.parent
    program = folder / source.stem
    flags = ["-O2", f"-I{toolkit}/include", f"-L{toolkit}/lib64/stubs"]
    run([os.environ.get("CC", "cc"), *flags, source, "-o", program, "-lcuda", "-lm"])
    return program
