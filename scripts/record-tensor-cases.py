#!/usr/bin/env python3
"""Writes specs/hopper/tensor_cases.npy: random tensor copies, with the maps that a driver encodes.

Needs numpy and an sm_90. Afterwards record what the copies give:

    build/ptxrun test specs/hopper/tensor_cases.ini --device gpu --update
"""

import ctypes
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PATH = Path(__file__).resolve().parent.parent / "specs/hopper/tensor_cases.npy"

# These follow kernels/hopper/tensor_cases.cu.
LOAD, LOAD_IM2COL, STORE, STORE_IM2COL, ADD_IM2COL, ADD, MIN, MAX, INC, DEC, AND, OR, XOR = range(
    13
)
TILE_BYTES, TENSOR_BYTES = 8192, 16384

# CUtensorMapDataType
U8, U16, U32, I32, U64, I64, F16, F32, F64, BF16, F32_FTZ, TF32, TF32_FTZ = range(13)
SIZES = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4]
REDUCTIONS = {
    ADD: [U32, I32, U64, F16, F32, F64, BF16, F32_FTZ, TF32, TF32_FTZ],
    **{operation: [U32, I32, U64, I64, F16, BF16] for operation in (MIN, MAX)},
    **{operation: [U32] for operation in (INC, DEC)},
    **{operation: [U32, I32, U64] for operation in (AND, OR, XOR)},
}

pick = random.Random(1).randint


@dataclass
class Case:
    """Axis 0 is the innermost. `interleave` and `swizzle` are the driver's codes."""

    operation: int
    element: int
    interleave: int
    swizzle: int
    sizes: list[int]
    strides: list[int]
    box: list[int]
    steps: list[int]
    start: list[int]
    lower: list[int]
    upper: list[int]
    offsets: list[int]
    pixels: int

    @property
    def is_im2col(self) -> bool:
        return self.operation in (LOAD_IM2COL, STORE_IM2COL, ADD_IM2COL)

    def rows(self) -> int:
        if self.is_im2col:
            return self.pixels
        counts = [math.ceil(size / step) for size, step in zip(self.box, self.steps)]
        del counts[-2 if self.interleave else 0]
        return math.prod(counts)

    def row_bytes(self) -> int:
        return 16 * self.interleave or self.box[0] * SIZES[self.element]

    def fits(self) -> bool:
        pitch = max(self.row_bytes(), 0 if self.interleave else 16 << self.swizzle)
        extent = self.strides[-1] * self.sizes[-1] if self.strides else 0
        return self.rows() * pitch <= TILE_BYTES - 1280 and extent <= TENSOR_BYTES


def make_case(operation: int, element: int, rank: int, interleave: int) -> Case:
    unit = 16 // SIZES[element]
    before = -1 if operation in (LOAD, LOAD_IM2COL) else 0
    swizzle = 1 if interleave == 2 else pick(0, 3)
    sizes = [pick(1, 6 if interleave else 5 * unit)]
    sizes += [pick(1, [40, 9, 5, 3][rank - 2]) for _ in range(rank - 1)]
    strides = [16 * interleave * sizes[0] or 16 * (math.ceil(sizes[0] / unit) + pick(0, 1))]
    for size in sizes[1:]:
        strides.append(strides[-1] * size + 32 * pick(0, 1))
    box = [unit * (interleave or pick(1, [5, 2, 4, 8][swizzle]))]
    box += [pick(1, [24, 6, 4, 2][rank - 2]) for _ in range(rank - 1)]
    steps = [pick(1, 3) for _ in sizes] if pick(0, 2) == 0 else [1] * rank
    start = [pick(before, size - 1) for size in sizes]
    if not interleave:
        start[0] = start[0] // unit * unit
    case = Case(
        operation,
        element,
        interleave,
        swizzle,
        sizes,
        strides[:-1],
        box,
        steps,
        start,
        [],
        [],
        [],
        0,
    )
    if case.is_im2col:
        case.pixels = pick(1, 40)
        for axis in range(rank - 2) if interleave else range(1, rank - 1):
            lower = pick(2 * before, min(1, sizes[axis] - 1))
            upper = pick(max(-2, lower + 1 - sizes[axis]), -before)
            start[axis] = pick(lower, sizes[axis] - 1 + upper)
            case.lower.append(lower)
            case.upper.append(upper)
            case.offsets.append(pick(0, 2))
    return case if case.fits() else make_case(operation, element, rank, interleave)


def make_cases() -> Iterator[Case]:
    for operation, count in (LOAD, 130), (STORE, 52), (LOAD_IM2COL, 78), (STORE_IM2COL, 26):
        for i in range(count):
            interleave = max(0, pick(-4, 2))
            least = 3 if interleave or operation in (LOAD_IM2COL, STORE_IM2COL) else 1
            yield make_case(operation, i % len(SIZES), pick(least, 5), interleave)
    for operation, elements in REDUCTIONS.items():
        for element in elements:
            yield make_case(operation, element, 2, 0)
    for element in REDUCTIONS[ADD]:
        yield make_case(ADD, element, pick(1, 5), 0)
        yield make_case(ADD_IM2COL, element, pick(3, 5), 0)


def encode(cuda: ctypes.CDLL, case: Case) -> np.ndarray:
    def array(values: list[int], width: type = ctypes.c_int32) -> object:
        return (width * 5)(*values)  # type: ignore[operator]

    room = np.zeros(48, np.int32)
    words = room[-room.ctypes.data % 64 // 4 :][:32]
    head = (ctypes.c_void_p(words.ctypes.data), case.element, len(case.sizes), ctypes.c_void_p(256))
    shape = (array(case.sizes, ctypes.c_uint64), array(case.strides, ctypes.c_uint64))
    fills_with_nan = pick(0, 1) if case.element >= F16 else 0
    tail = (array(case.steps), case.interleave, case.swizzle, pick(0, 3), fills_with_nan)
    if case.is_im2col:
        walk = (array(case.lower), array(case.upper), case.box[0], case.pixels)
        status = cuda.cuTensorMapEncodeIm2col(*head, *shape, *walk, *tail)
    else:
        status = cuda.cuTensorMapEncodeTiled(*head, *shape, array(case.box), *tail)
    if status != 0:
        raise RuntimeError(f"the driver refuses {case} with error {status}")
    return words


def main() -> None:
    cuda = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    table = []
    for case in make_cases():
        start, offsets = (case.start + [0] * 4)[:5], (case.offsets + [0] * 3)[:3]
        loaded = case.rows() * case.row_bytes() if case.operation < STORE else 0
        place = [*start, *offsets, 128 * pick(0, 9), loaded]
        table.append([*encode(cuda, case), case.operation, len(case.sizes), *place])
    np.save(PATH, np.array(table, np.int32))


if __name__ == "__main__":
    main()
