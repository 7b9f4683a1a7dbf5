#!/usr/bin/env python3
"""How long `ptxrun inspect` takes over 50 MB of PTX, and over a tenth of that.

Usage: scripts/bench/big_module.py [ROUNDS]
"""

import statistics
import sys
from collections.abc import Callable

from harness import PTXRUN, ROOT, run, scratch_folder

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
MEGABYTE = 1_000_000


def copies_of(path: str, name: str) -> Callable[[int], str]:
    """Makes a module of one compiled kernel under many names."""
    text = (ROOT / path).read_text()
    kernel = text[text.index(".visible .entry") : text.index("\n}\n") + 3]
    return lambda size: "".join(
        kernel.replace(name, f"{name}{copy}") for copy in range(size // len(kernel))
    )


def one_table(size: int) -> str:
    row = ", ".join(map(str, range(256)))
    return ".global .b8 table[] = {" + ", ".join([row] * (size // len(row))) + "};\n"


SHAPES = {
    "large kernels": copies_of("ptx/corpus/nvcc-O3/sha1.ptx", "sha1"),
    "small kernels": copies_of("ptx/saxpy.ptx", "saxpy"),
    "one table": one_table,
}
SIZES = (5 * MEGABYTE, 50 * MEGABYTE)


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    with scratch_folder() as folder:
        path = folder / "big.ptx"
        for shape, make in SHAPES.items():
            for size in SIZES:
                with path.open("w") as file:
                    file.write(HEADER + make(size))
                runs = [run([PTXRUN, "inspect", "--device", "cpu", path]) for _ in range(rounds)]
                print(
                    f"{shape:<14}{path.stat().st_size / MEGABYTE:5.1f} MB,"
                    f"{runs[0].stdout.count('  cpu: '):6} kernels:"
                    f"{statistics.median(each.seconds for each in runs):6.2f} s,"
                    f"{statistics.median(each.cpu_seconds for each in runs):6.2f} s of CPU"
                )


if __name__ == "__main__":
    main()
