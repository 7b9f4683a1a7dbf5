"""A Numba kernel, compiled ahead of time to PTX. No GPU is needed."""

import sys
from pathlib import Path
from typing import Any

from numba import cuda, float32


def row_sums(matrix: Any, scale: float, sums: Any) -> None:
    row = cuda.grid(1)
    if row < matrix.shape[0]:
        total = float32(0)
        for value in matrix[row]:
            total += value
        sums[row] = scale * total


if __name__ == "__main__":
    ptx, _ = cuda.compile_ptx(row_sums, (float32[:, :], float32, float32[:]), cc=(7, 5))
    path = Path(sys.argv[1]) / "numba_row_sums.ptx"
    path.write_text(ptx)
    print(path)
