#!/usr/bin/env python3
"""Records what Nsight Compute counts for single requests and for small kernels.

Usage: scripts/record-counts.py FOLDER

Writes requests.txt and shapes.txt, which belong in runner/tests/data/counts. It needs a GPU of
sm_90 that nothing else is using, ncu, and the right to read the counters. PTXRUN names the program.
"""

import csv
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PTXRUN = os.environ.get("PTXRUN", str(ROOT / "build" / "ptxrun"))

METRICS = [
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
]
HEADER = """\
# Recorded by scripts/record-counts.py on an {card}. Each line has a kernel of
# kernels/counts/{name}.cu, its global load requests and sectors, its global store requests and
# sectors, and its shared load and store wavefronts{more}.
"""

# One launch counts three patterns. No request costs more than 32, so repeating them this often
# makes their costs the digits of the total. The factor rounds off a few stray wavefronts.
BASE, FACTOR = 33, 16
ROUNDS = [FACTOR * BASE**digit for digit in range(3)]

LANES = range(32)
SHARED_BYTES = 16384
Pattern = list[int]  # an element's index for each lane, or -1


def masked(pattern: Pattern, mask: int) -> Pattern:
    return [index if mask >> lane & 1 else -1 for lane, index in enumerate(pattern)]


def regular_patterns() -> Iterator[Pattern]:
    for stride in (0, 1, 2, 3, 4, 8, 16, 17, 32, 33):
        yield [lane * stride for lane in LANES]
    yield [lane + 1 for lane in LANES]
    yield [31 - lane for lane in LANES]
    for size in (2, 4, 16):
        for stride in (1, 32):
            yield [lane // size * stride for lane in LANES]
            yield [lane % size * stride for lane in LANES]


def random_pattern(chance: random.Random, is_partial: bool) -> Pattern:
    """Scattered, or linear in the bits of the lane; and often with lanes in equal pairs."""
    if chance.random() < 0.5:
        reach = chance.choice([2, 8, 64, 1024])
        pattern = [chance.randrange(reach) for _ in LANES]
    else:
        steps = [chance.choice([0, 0, 1, 2, 3, 4, 8, 16, 32, 33]) for _ in range(5)]
        pattern = [sum(s for bit, s in enumerate(steps) if lane >> bit & 1) for lane in LANES]
    ignored = chance.choice([0, 0, 1, 2, 3])
    pattern = [pattern[lane & ~ignored] for lane in LANES]
    masks = [0xFF, 0xFFFF, 0xFF00FF, 0x55555555, 0x10001, chance.randrange(1, 1 << 32)]
    masks.append((1 << chance.randrange(1, 32)) - 1)
    return masked(pattern, chance.choice(masks)) if is_partial else pattern


def requests() -> Iterator[tuple[str, Pattern]]:
    """Kernels and byte offsets, a multiple of three for each kernel."""
    chance = random.Random(1)
    randoms = {"plain8": 54, "plain16": 54, "plain1": 12, "plain2": 12, "plain4": 12}
    others = ["generic8", "generic16", "mixed16", "matrix_x1", "matrix_x2", "matrix_x4"]
    for kernel in [*randoms, *others, "copy4", "copy16"]:
        is_matrix = kernel.startswith("matrix")
        size = 16 if is_matrix else int(re.sub(r"\D", "", kernel))
        patterns = list(regular_patterns())[:: 1 if kernel in randoms else 2]
        for nth in range(randoms.get(kernel, 6)):
            patterns.append(random_pattern(chance, nth % 2 == 1 and not is_matrix))
        for pattern in patterns:
            yield kernel, [index * size % SHARED_BYTES if index >= 0 else -1 for index in pattern]


def profile(spec: str) -> tuple[str, list[list[int]]]:
    """The card's name, and the counters of each launch."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.csv"
        command = ["ncu", "--clock-control=none", "--cache-control=none", "--csv", "--page=raw"]
        command += ["--print-units=base", f"--metrics={','.join(METRICS)}", f"--log-file={log}"]
        command += [PTXRUN, "--device=gpu", "--no-check", "--quiet", "-"]
        subprocess.run(command, input=spec, text=True, check=True)
        lines = [line for line in log.read_text().splitlines() if line.startswith('"')]
    _units, *rows = csv.DictReader(lines)
    counters = [[int(row[metric].replace(",", "")) for metric in METRICS] for row in rows]
    return rows[0]["device__attribute_display_name"], counters


def record_requests() -> str:
    cases = list(requests())
    spec = f"[module]\nfile = {ROOT}/ptx/counts/requests.ptx\n[buffers]\ng = u8[{SHARED_BYTES}]\n"
    for first in range(0, len(cases), len(ROUNDS)):
        offsets = [offset for _, case in cases[first : first + len(ROUNDS)] for offset in case]
        spec += f"[set]\noffsets = i32[]: {offsets}\n"
        spec += f"[launch]\nkernel = {cases[first][0]}\ngrid = 1\nblock = 32\n"
        spec += f"params = ptr(g), uint3{{{', '.join(map(str, ROUNDS))}}}, 0\n"
    card, totals = profile(spec)
    text = HEADER.format(card=card, name="requests", more="; then each lane's offset, or -1")
    for nth, (kernel, offsets) in enumerate(cases):
        launch, digit = divmod(nth, len(ROUNDS))
        costs = [round(total / FACTOR) // BASE**digit % BASE for total in totals[launch]]
        text += " ".join(map(str, [kernel, *costs, *offsets])) + "\n"
    return text


def record_shapes() -> str:
    source = (ROOT / "kernels" / "counts" / "shapes.cu").read_text()
    kernels = re.findall(r"^KERNEL\((\w+)\)", source, re.MULTILINE)
    spec = f"[module]\nfile = {ROOT}/ptx/counts/shapes.ptx\n"
    spec += "[buffers]\nin = f32[8192]: rand()\nout = f32[8192]\n"
    for kernel in kernels:
        spec += f"[launch]\nkernel = {kernel}\ngrid = 2\nblock = 128\n"
        spec += "params = ptr(in), ptr(out), 201\n"
    card, totals = profile(spec)
    text = HEADER.format(card=card, name="shapes", more="")
    for kernel, counters in zip(kernels, totals, strict=True):
        text += " ".join(map(str, [kernel, *counters])) + "\n"
    return text


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    (folder / "shapes.txt").write_text(record_shapes())
    (folder / "requests.txt").write_text(record_requests())


if __name__ == "__main__":
    main()
