#!/usr/bin/env python3
"""Whether time and memory are linear: each input is grown along one dimension, then tenfold.

Usage: scripts/bench/scaling.py [WORD]      only the dimensions whose name has that word
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from harness import HERE, PTXRUN, ROOT, Command, run, scratch_folder

# Small runs are mostly start-up and noise, so they count as at least this.
LEAST_SECONDS = 0.02
MOST_GROWTH = 20

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
SAXPY = f"[module]\nfile = {ROOT}/ptx/saxpy.ptx\n[buffers]\nx = f32[4]\ny = f32[4]\n"
LAUNCH = "[launch]\ngrid = 1\nblock = 4\nparams = 4, 2, x, y\n"
EXPECT = "[expect y]\nequals = 2\n"
OWN = (
    "[module]\nfile = k.ptx\n[buffers]\ny = u32[4]\n"
    "[launch]\nkernel = k\ngrid = 1\nblock = 1\nparams = y\n"
)

Files = dict[str, str]


def each(n: int, pattern: str, between: str = "") -> str:
    """The pattern for each index, with # as that index and @@ as the next."""
    return between.join(pattern.replace("#", str(i)).replace("@@", str(i + 1)) for i in range(n))


def spec(text: str, **files: str) -> Files:
    if "[launch]" not in text:
        text += SAXPY.split("[buffers]")[0] + LAUNCH.replace("4, 2, x, y", "0, 2, null, null")
    return {"s.ini": text, **{name.replace("_", "."): body for name, body in files.items()}}


def module(body: str, before: str = "") -> Files:
    start = ".reg .b64 %a; .reg .b32 %r; .reg .pred %p; ld.param.u64 %a, [p]; mov.u32 %r, 0;\n"
    return spec(OWN, k_ptx=f"{HEADER}{before}.entry k(.param .u64 p) {{\n{start}{body}}}\n")


def cpp_kernels(n: int) -> Files:
    """Launches each of n kernels by its name in the source."""
    entries = "".join(f".entry _Z{len(str(i)) + 1}k{i}v() {{ ret; }}\n" for i in range(n))
    launches = each(n, "[launch]\nkernel = k#\ngrid = 1\nblock = 1\n")
    return spec("[module]\nfile = k.ptx\n" + launches, k_ptx=HEADER + entries)


def sums(shape: str, formula: str) -> Files:
    """An expectation that holds for an array z of ones."""
    expectation = f"[expect z]\nequals = {formula}\nulp = 4\nvacuous = true\n"
    return spec(f"{SAXPY}z = f32[{shape}]: 1\n{LAUNCH}{expectation}")


# Each gives the smaller size, and the files for a size.
DIMENSIONS: dict[str, tuple[int, Callable[[int], Files]]] = {
    "spec: vars": (10_000, lambda n: spec("[vars]\nv0 = 1\n" + each(n, "v@@ = v# + 1\n"))),
    "spec: buffers": (3_000, lambda n: spec("[buffers]\n" + each(n, "b# = i32[2]: #\n"))),
    "spec: types": (5_000, lambda n: spec("[types]\n" + each(n, "T# = { f32 a, i8 b[2] }\n"))),
    "spec: fields": (1_000, lambda n: spec(f"[types]\nT = {{ {each(n, 'u8 f#', ', ')} }}\n")),
    "spec: list": (50_000, lambda n: spec(f"[buffers]\nx = i32[]: [{each(n, '#', ', ')}]\n")),
    "spec: lines of a list": (
        50_000,
        lambda n: spec("[buffers]\nx = i32[]: [\n" + each(n, "#,\n") + "0]\n"),
    ),
    "spec: launches": (2_000, lambda n: spec(SAXPY + LAUNCH * n)),
    "spec: expectations": (
        2_000,
        lambda n: spec(SAXPY.replace("x = f32[4]", "x = f32[4]: 1") + LAUNCH + EXPECT * n),
    ),
    "spec: sets": (2_000, lambda n: spec(SAXPY + LAUNCH + "[set]\nx = f32[4]: i\n" * n)),
    "spec: rounds": (
        5_000,
        lambda n: spec(f"{SAXPY}[repeat r]\ncount = {n}\n{LAUNCH}[end]\n"),
    ),
    "spec: constants": (
        2_000,
        lambda n: (
            module(each(n, "ld.global.u32 %r, [g#];\n"), each(n, ".global .u32 g#;\n"))
            | {"s.ini": OWN + "[constants]\n" + each(n, "g# = #\n")}
        ),
    ),
    "spec: kernels by source name": (500, cpp_kernels),
    "spec: buffers and launches": (
        500,
        lambda n: spec(SAXPY + each(n, "b# = f32[4]\n") + each(n, LAUNCH.replace(", y", ", b#"))),
    ),
    "sweep: one list": (
        500,
        lambda n: spec(f"{SAXPY}{LAUNCH.replace('2', 'a')}[sweep]\na = {each(n, '#', ', ')}\n"),
    ),
    "sums: softmax of rows": (
        5_000,
        lambda n: sums(
            f"64, {n}", f"{n} / sum(t, 0, {n}, exp(z[i0, t] - maxof(u, 0, {n}, z[i0, u])))"
        ),
    ),
    "sums: rows by i//n": (
        5_000,
        lambda n: sums(f"64*{n}", f"sum(t, 0, {n}, z[i//{n}*{n} + t]) / {n}"),
    ),
    "sums: columns": (5_000, lambda n: sums(f"{n}, 64", f"sum(t, 0, {n}, z[t, i1]) / {n}")),
    "sums: whole array": (300_000, lambda n: sums(f"{n}", f"sum(t, 0, {n}, z[t]) / {n}")),
    "CSV: rows": (
        100_000,
        lambda n: spec('[buffers]\nx = f32[]: file("x.csv")\n', x_csv=each(n, "#.5,1\n")),
    ),
    "CSV: columns": (
        100_000,
        lambda n: spec('[buffers]\nx = f32[]: file("x.csv")\n', x_csv=each(n, "#", ";")),
    ),
    "PTX: instructions": (20_000, lambda n: module("add.u32 %r, %r, 1; st.u32 [%a], %r;\n" * n)),
    "PTX: constants": (10_000, lambda n: module(each(n, "add.u32 %r, %r, #;\n"))),
    "PTX: registers": (10_000, lambda n: module(each(n, ".reg .b32 %x#; mov.u32 %x#, %r;\n"))),
    "PTX: scopes": (10_000, lambda n: module("{ .reg .b32 %t; mov.u32 %t, 1; }\n" * n)),
    "PTX: branches": (
        5_000,
        lambda n: module(each(n, "setp.eq.u32 %p, %r, 1; @%p bra L#; st.u32 [%a], %r; L#:\n")),
    ),
    "PTX: loops": (
        5_000,
        lambda n: module(each(n, "L#: setp.eq.u32 %p, %r, 1; @%p bra L#;\n")),
    ),
    "PTX: overlapping loops": (
        2_000,
        lambda n: module("L0:" + each(n, "L@@: setp.eq.u32 %p, %r, 1; @%p bra L#;\n")),
    ),
    "PTX: functions": (
        3_000,
        lambda n: module(each(n, "call f#;\n"), each(n, ".func f#() { ret; }\n")),
    ),
    "PTX: kernels": (5_000, lambda n: module("", each(n, ".entry k#() { ret; }\n"))),
    "PTX: variables": (
        2_000,
        lambda n: module(each(n, "st.global.u32 [g#], 1;\n"), each(n, ".global .u32 g#;\n")),
    ),
    "PTX: initialiser": (
        200_000,
        lambda n: module("ld.u32 %r, [g];", f".global .u32 g[] = {{{each(n, '#', ',')}}};\n"),
    ),
    "PTX: faulty instructions": (
        1_000,
        lambda n: (
            module("st.u32 [%a+16], %r;\n" * n)
            | {"s.ini": OWN + "[expect-error]\nkind = out-of-bounds\n"}
        ),
    ),
}


def write_job(files: Files, folder: Path) -> Command:
    """Gives the arguments with which ptxrun runs the files."""
    for name, text in files.items():
        (folder / name).write_text(text)
    command = ["test"] if "[sweep]" in files["s.ini"] else []
    return [*command, folder / "s.ini", "--timeout=60"]


def measure(files: Files, folder: Path) -> tuple[float, int]:
    """Seconds of CPU time, and peak bytes, of the quickest of three runs."""
    words: Command = [folder / "peak_memory", PTXRUN, *write_job(files, folder), "--device=cpu"]
    ended = min((run(words) for _ in range(3)), key=lambda each: each.cpu_seconds)
    return ended.cpu_seconds, int(ended.stdout.split()[-1]) * 1024


def main() -> None:
    word = sys.argv[1] if len(sys.argv) > 1 else ""
    worst = 0.0
    with scratch_folder() as folder:
        run([os.environ.get("CC", "cc"), HERE / "peak_memory.c", "-o", folder / "peak_memory"])
        for name, (size, make) in DIMENSIONS.items():
            if word not in name:
                continue
            small_seconds, small_peak = measure(make(size), folder)
            seconds, peak = measure(make(10 * size), folder)
            time = seconds / max(small_seconds, LEAST_SECONDS)
            memory = peak / small_peak
            worst = max(worst, time, memory)
            print(
                f"{name:<29}{10 * size:>9}: {seconds:6.2f} s of CPU ({time:4.1f}x),"
                f" {peak / 1e6:5.0f} MB ({memory:4.1f}x)",
                flush=True,
            )
    verdict = "met" if worst <= MOST_GROWTH else "MISSED"
    print(f"largest growth: {worst:.1f}x (target: at most {MOST_GROWTH}x, {verdict})")


if __name__ == "__main__":
    main()
