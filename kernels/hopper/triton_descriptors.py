"""Triton's kernels that go through tensor descriptors, as it compiles them for sm_90a.

Needs the packages in kernels/requirements.txt, and no GPU.
"""

import os
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language import tensor as T
from triton_softmax import save


@triton.jit
def matmul(a: T, b: T, c: T, m: T, n: T, k: T, TILE: tl.constexpr, SPLIT: tl.constexpr) -> None:
    """c = a transpose(b), by descriptors that it makes itself. SPLIT gives loading its own warps."""
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [TILE, 32])
    right = tl.make_tensor_descriptor(b, [n, k], [k, 1], [64, 32])
    result = tl.make_tensor_descriptor(c, [m, n], [n, 1], [TILE, 64])
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * 64
    total = tl.zeros([TILE, 64], tl.float32)
    for start in tl.range(0, k, 32, warp_specialize=SPLIT):
        total = tl.dot(left.load([row, start]), right.load([column, start]).T, total)
    result.store([row, column], total.to(tl.float16))


@triton.jit
def fold(x: T, total: T, peak: T) -> None:
    """Reduces 2 planes of x, 4 times over, into two planes. The descriptors come from the host."""
    row, column = tl.program_id(0) * 8, tl.program_id(1) * 32
    for plane in range(0, 8, 2):
        tile = x.load([plane, row, column])
        total.atomic_add([row, column], tl.sum(tile, 0))
        peak.atomic_max([row, column], tl.max(tile, 0))


@triton.jit
def ragged(x: T, y: T, lengths: T, width: T) -> None:
    """Doubles the first rows of each of 4 planes, with a new descriptor for each plane."""
    for plane in range(4):
        rows = tl.load(lengths + plane)
        source = tl.make_tensor_descriptor(
            x + plane * 16 * width, [rows, width], [width, 1], [16, 16]
        )
        target = tl.make_tensor_descriptor(
            y + plane * 16 * width, [rows, width], [width, 1], [16, 16]
        )
        target.store([0, tl.program_id(0) * 16], 2 * source.load([0, tl.program_id(0) * 16]))


MATMUL = "*fp16 *fp16 *fp16 i32 i32 i32"
FOLD = "tensordesc<i32[2,8,32]> tensordesc<i32[8,32]> tensordesc<i32[8,32]>"


def build(
    function: triton.JITFunction, types: str, constants: dict[str, int], **options: int
) -> triton.compiler.CompiledKernel:
    signature = dict(zip(function.arg_names, types.split() + ["constexpr"] * len(constants)))
    aligned = {(i,): [["tt.divisibility", 16]] for i, t in enumerate(types.split()) if t[0] == "*"}
    source = ASTSource(function, signature, constants, aligned)
    return triton.compile(source, GPUTarget("cuda", 90, 32), {"ptx_version": 88, **options})


if __name__ == "__main__":
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    for name, kernel in {
        "matmul": build(matmul, MATMUL, {"TILE": 64, "SPLIT": False}),
        "matmul_cluster": build(matmul, MATMUL, {"TILE": 128, "SPLIT": False}, num_ctas=2),
        "matmul_specialized": build(matmul, MATMUL, {"TILE": 128, "SPLIT": True}),
        "fold": build(fold, FOLD, {}),
        "ragged": build(ragged, "*fp32 *fp32 *i32 i32", {}),
    }.items():
        save(kernel, Path(sys.argv[1]) / f"triton_{name}.ptx")
