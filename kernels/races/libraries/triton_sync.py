"""Triton kernels whose threads or programs share memory, and are right.

Needs the packages in kernels/requirements.txt, and no GPU.
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language import tensor as T
from triton_softmax import save


@triton.jit
def in_place(out: T, data: T) -> None:
    """A tile with fewer elements than threads, which the spare warps read too."""
    at = tl.program_id(0) * 16 + tl.arange(0, 16)
    tl.store(data + at, tl.load(data + at) + 1)
    tl.store(out + tl.program_id(0), 1)


@triton.jit
def locked_sum(out: T, data: T) -> None:
    """Programs add to one row under a lock, as the backward pass of a layer norm does."""
    at = tl.arange(0, 256)
    part = tl.load(data + at)
    lock, count = out + 256, out + 257
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    if tl.load(count) == 0:
        tl.atomic_xchg(count, 1)
    else:
        part += tl.load(out + at)
    tl.store(out + at, part)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def last_program(out: T, data: T) -> None:
    """The program that takes the last ticket adds up the others' rows."""
    at = tl.arange(0, 64)
    tl.store(data + tl.program_id(0) * 64 + at, at)
    tl.debug_barrier()
    if tl.atomic_add(out + 64, 1) == tl.num_programs(0) - 1:
        tl.store(out + at, tl.sum(tl.load(data + tl.arange(0, 4)[:, None] * 64 + at[None, :]), 0))


if __name__ == "__main__":
    for function in (in_place, locked_sum, last_program):
        source = ASTSource(function, {"out": "*i32", "data": "*i32"})
        compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32))
        save(compiled, Path(sys.argv[1]) / f"triton_{function.__name__}.ptx")
