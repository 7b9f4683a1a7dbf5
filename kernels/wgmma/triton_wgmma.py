"""Triton's matmul in each type, and flash attention, as it compiles them for sm_90a.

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
def matmul(a: T, b: T, c: T, m: T, n: T, k: T, TILE: tl.constexpr, DEPTH: tl.constexpr) -> None:
    """c = a b. Of 16-bit types b is k by n; the others have it transposed, as wgmma needs."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros([TILE, 64], c.dtype.element_ty)
    for start in range(0, k, DEPTH):
        t = start + tl.arange(0, DEPTH)
        if b.dtype.element_ty.primitive_bitwidth == 16:
            places = t[:, None] * n + columns
        else:
            places = t[:, None] + columns * k
        left = tl.load(a + rows * k + t[None, :], mask=rows < m)
        total = tl.dot(left, tl.load(b + places), total, out_dtype=c.dtype.element_ty)
    tl.store(c + rows * n + columns, total, mask=rows < m)


@triton.jit
def promoted(a: T, b: T, c: T, TILE: tl.constexpr, DEPTH: tl.constexpr) -> None:
    """One tile of a times b transposed. Each 32 products of fp8 are added to the sum in f32."""
    rows = tl.arange(0, TILE)
    t = tl.arange(0, DEPTH)
    left = tl.load(a + rows[:, None] * DEPTH + t[None, :])
    right = tl.load(b + rows[None, :] * DEPTH + t[:, None])
    total = tl.dot(left, right, max_num_imprecise_acc=32)
    tl.store(c + rows[:, None] * TILE + rows[None, :], total)


@triton.jit
def attention(q: T, k: T, v: T, out: T, TILE: tl.constexpr, DEPTH: tl.constexpr) -> None:
    """One causal head, with the softmax kept up to date tile by tile."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    d = tl.arange(0, DEPTH)
    queries = tl.load(q + rows * DEPTH + d[None, :])
    peak = tl.full([TILE], -float("inf"), tl.float32)
    norm = tl.zeros([TILE], tl.float32)
    total = tl.zeros([TILE, DEPTH], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, 32):
        keys = start + tl.arange(0, 32)
        scores = tl.dot(queries, tl.load(k + keys[None, :] * DEPTH + d[:, None]))
        scores = scores * (1.44269504 / DEPTH**0.5) + tl.where(rows >= keys[None, :], 0, -1e6)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        norm = norm * decay + tl.sum(weights, 1)
        values = tl.load(v + keys[:, None] * DEPTH + d[None, :])
        total = tl.dot(weights.to(values.dtype), values, total * decay[:, None])
        peak = new_peak
    tl.store(out + rows * DEPTH + d[None, :], total / norm[:, None])


# The file's name, the kernel, its parameters, TILE and DEPTH. Each 64 rows get a warpgroup.
BUILDS = [
    ("matmul_f16", matmul, "*fp16 *fp16 *fp32 i32 i32 i32", 128, 64),
    ("matmul_f16_f16", matmul, "*fp16 *fp16 *fp16 i32 i32 i32", 64, 16),
    ("matmul_bf16", matmul, "*bf16 *bf16 *fp32 i32 i32 i32", 64, 32),
    ("matmul_f32", matmul, "*fp32 *fp32 *fp32 i32 i32 i32", 64, 32),
    ("matmul_e4m3", matmul, "*fp8e4nv *fp8e4nv *fp32 i32 i32 i32", 64, 64),
    ("matmul_e5m2", matmul, "*fp8e5 *fp8e5 *fp32 i32 i32 i32", 64, 32),
    ("matmul_i8", matmul, "*i8 *i8 *i32 i32 i32 i32", 64, 64),
    ("promoted_e4m3", promoted, "*fp8e4nv *fp8e4nv *fp32", 64, 64),
    ("attention_f16", attention, "*fp16 *fp16 *fp16 *fp16", 64, 32),
    ("attention_bf16", attention, "*bf16 *bf16 *bf16 *bf16", 128, 32),
]


def build(
    function: triton.JITFunction, types: str, tile: int, depth: int, **options: int
) -> triton.compiler.CompiledKernel:
    signature = dict(zip(function.arg_names, [*types.split(), "constexpr", "constexpr"]))
    # As for a launch whose pointers and sizes are multiples of 16. The rows may be any number.
    aligned = {
        (i,): [["tt.divisibility", 16]]
        for i, name in enumerate(function.arg_names[:-2])
        if name != "m"
    }
    source = ASTSource(function, signature, {"TILE": tile, "DEPTH": depth}, aligned)
    options = {"num_warps": tile // 16, "ptx_version": 88, **options}
    return triton.compile(source, GPUTarget("cuda", 90, 32), options)


if __name__ == "__main__":
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    for name, function, types, tile, depth in BUILDS:
        save(build(function, types, tile, depth), Path(sys.argv[1]) / f"{name}.ptx")
