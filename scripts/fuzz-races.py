#!/usr/bin/env python3
"""Holds the race detector to a brute-force comparison of all pairs of accesses.

Each round grows a random kernel of loads, stores, atomics and barriers that has no race, and then
adds one access that makes one. ptxrun must be silent on the first and report the second.

Usage: scripts/fuzz-races.py [ROUNDS [FIRST SEED]]
PTXRUN names the program. A kernel that it gets wrong is printed.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

PTXRUN = os.environ.get("PTXRUN", Path(__file__).resolve().parent.parent / "build" / "ptxrun")
BLOCKS, THREADS, BYTES = 4, 128, 2048
# Each joins the threads of a block in groups of this size.
BARRIERS = {
    THREADS: "bar.sync 0;",
    64: "shr.u32 %a, %t, 6; add.u32 %a, %a, 1; bar.sync %a, 64;",
    32: "bar.warp.sync -1;",
    16: "and.b32 %a, %t, 16; shl.b32 %a, 0xFFFF, %a; bar.warp.sync %a;",
}


@dataclass(frozen=True)
class Access:
    """By the threads and blocks that have the bits of `who` under `mask`, counted over the grid."""

    space: str
    kind: str
    size: int
    mask: int
    who: int
    keep: int  # the element is ((thread & keep) ^ flip) * stride + start
    flip: int
    stride: int
    start: int

    def places(self) -> list[tuple[int, int]]:
        """The thread and the address of each byte."""
        found = []
        for thread in range(BLOCKS * THREADS):
            if thread & self.mask == self.who:
                at = (((thread & self.keep) ^ self.flip) * self.stride + self.start) * self.size
                found += [(thread, at % BYTES + i) for i in range(self.size)]
        return found

    def ptx(self, number: int) -> str:
        base = "%global" if self.space == "global" else "%shared"
        shape = {1: "u8", 2: "u16", 4: "u32", 8: "v2.u32", 16: "v4.u32"}[self.size]
        words = {8: "{%v, %w}", 16: "{%v, %w, %x, %y}"}.get(self.size, "%v")
        operands = f"{words}, [%d]" if self.kind == "ld" else f"[%d], {words}"
        return (
            f"and.b32 %a, %g, {self.mask}; setp.eq.u32 %p, %a, {self.who};"
            f"and.b32 %a, %g, {self.keep}; xor.b32 %a, %a, {self.flip};"
            f"mad.lo.u32 %a, %a, {self.stride * self.size}, {self.start * self.size};"
            f"rem.u32 %a, %a, {BYTES}; cvt.u64.u32 %d, %a; add.u64 %d, %d, {base};"
            f"mad.lo.u32 %v, %g, 0x01030507, {(number + 1) * 0x2B251F1D % 2**32};"
            "mov.u32 %w, %v; mov.u32 %x, %v; mov.u32 %y, %v;"
            f"@%p {self.kind}.{self.space}.{shape} {operands}; add.u32 %sum, %sum, %v;"
        )


Step = Access | int


def random_access(rng: random.Random, space: str) -> Access:
    kind = rng.choice(["ld", "ld", "ld", "st", "st", "red.add"])
    mask = rng.choice([0, 0, 0, 0x180, 0x1E0, 0x1FF, 0x60, 0x7F, 0x1F, 1, 0x190])
    return Access(
        space,
        kind,
        4 if kind == "red.add" else rng.choice([1, 2, 4, 4, 4, 4, 8, 16]),
        mask,
        who=rng.getrandbits(9) & mask,
        keep=rng.choice([0x1FF, 0x1FF, 0x1FF, 0x7F, 0x1F, 0xF, 0x1F0, 0]),
        flip=rng.choice([0, 0, 0, 1, 16, 32, 64, 128]),
        stride=rng.choice([1, 1, 1, 1, 2, 17]),
        start=rng.choice([0, 0, 0, 1, 16, 32, 200]),
    )


def has_race(steps: list[Step], new: int) -> bool:
    """Between the access at `new` and any other, or itself. The barriers' groups nest."""
    access = steps[new]
    assert isinstance(access, Access)
    owners = defaultdict(set)
    for thread, at in access.places():
        owners[at].add(thread)
    for index, other in enumerate(steps):
        if isinstance(other, int) or other.kind == access.kind != "st":
            continue
        between = steps[min(index, new) : max(index, new)]
        group = max((step for step in between if isinstance(step, int)), default=1)
        for theirs, at in other.places():
            for ours in owners.get(at, ()):
                is_shared = access.space == "global" or ours // THREADS == theirs // THREADS
                if is_shared and ours // group != theirs // group:
                    return True
    return False


def is_reported(steps: list[Step], folder: Path, seed: int) -> bool:
    lines = [BARRIERS[s] if isinstance(s, int) else s.ptx(i) for i, s in enumerate(steps)]
    fill = [f"st.shared.v4.u32 [%d+{at}], {{0, 0, 0, 0}};" for at in range(0, BYTES, 16 * THREADS)]
    kernel = [
        ".version 8.0\n.target sm_90\n.address_size 64",
        ".entry k(.param .u64 data, .param .u64 sums) {",
        f".shared .align 16 .b8 tile[{BYTES}]; .reg .pred %p; .reg .b64 %d, %global, %shared;",
        ".reg .b32 %t, %g, %a, %v, %w, %x, %y, %sum; ld.param.u64 %global, [data];",
        f"mov.u32 %t, %tid.x; mov.u32 %g, %ctaid.x; mad.lo.u32 %g, %g, {THREADS}, %t;",
        "mov.u64 %shared, tile; mov.u32 %sum, 0; mad.wide.u32 %d, %t, 16, %shared;",
        *fill,
        BARRIERS[THREADS],
        *lines,
        "ld.param.u64 %d, [sums]; mad.wide.u32 %d, %g, 4, %d; st.global.u32 [%d], %sum; }",
    ]
    (folder / "k.ptx").write_text("\n".join(kernel) + "\n")
    (folder / "k.ini").write_text(
        f"[module]\nfile = k.ptx\n[buffers]\ndata = u8[{BYTES}]\nsums = u8[{4 * BLOCKS * THREADS}]\n"
        f"[launch]\ngrid = {BLOCKS}\nblock = {THREADS}\nparams = ptr(data), ptr(sums)\n"
    )
    # Under --strict, so that values which happen to be equal do not matter.
    command = [str(PTXRUN), "--device=cpu", "--strict", str(folder / "k.ini")]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    if ended.returncode != 0 and "race in" not in ended.stderr:
        sys.exit(f"seed {seed}: {ended.stderr}")
    return ended.returncode != 0


def try_seed(seed: int, folder: Path) -> bool:
    rng = random.Random(seed)
    space = rng.choice(["global", "shared"])
    groups = rng.choice([[THREADS], [THREADS, 32], list(BARRIERS)])
    sound: list[Step] = [rng.choice(groups) for _ in range(rng.randrange(5))]
    cases = []
    for _ in range(rng.randrange(4, 40)):
        at = rng.randrange(len(sound) + 1)
        grown = [*sound[:at], random_access(rng, space), *sound[at:]]
        if has_race(grown, at):
            cases.append((grown, True))
        else:
            sound = grown
    for steps, wanted in [(sound, False), *cases[-4:]]:
        if is_reported(steps, folder, seed) != wanted:
            print(f"seed {seed}: {'a race is missed' if wanted else 'a false alarm'}")
            print(*(f"  {step}" for step in steps), sep="\n")
            return False
    return True


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    with tempfile.TemporaryDirectory() as folder:
        right = sum(try_seed(seed, Path(folder)) for seed in range(first, first + rounds))
    print(f"{right} of {rounds} rounds right")
    sys.exit(right != rounds)


if __name__ == "__main__":
    main()
