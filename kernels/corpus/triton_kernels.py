"""The corpus kernels again, in Triton, and a few that only Triton has.

One with a .cu namesake takes the same parameters, grid and block, so one spec runs both.
Needs the packages in kernels/requirements.txt, and no GPU.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language import tensor as T
from triton.language.extra import libdevice
from triton_softmax import save

KERNELS: list[tuple[triton.JITFunction, list[str], int, int]] = []


def kernel(types: str, warps: int = 1, arch: int = 75) -> Callable[[Any], triton.JITFunction]:
    def register(function: Any) -> triton.JITFunction:
        KERNELS.append((triton.jit(function), types.split(), warps, arch))
        return KERNELS[-1][0]

    return register


@triton.jit
def indices(SIZE: tl.constexpr) -> T:
    return tl.program_id(0) * SIZE + tl.arange(0, SIZE)


@triton.jit
def tile(base: T, ROWS: tl.constexpr, COLUMNS: tl.constexpr, stride: T) -> T:
    return base + tl.arange(0, ROWS)[:, None] * stride + tl.arange(0, COLUMNS)[None, :]


@kernel("*i32 *i32", warps=4)
def scan(x: T, sums: T) -> None:
    i = indices(128)
    tl.store(sums + i, tl.cumsum(tl.load(x + i), 0))


@kernel("*fp32", warps=8)
def bitonic_sort(keys: T) -> None:
    i = indices(256)
    tl.store(keys + i, tl.sort(tl.load(keys + i)))


@kernel("*u16")
def radix_sort(keys: T) -> None:
    i = indices(32)
    for bit in range(16):
        key = tl.load(keys + i)
        ones = (key >> bit & 1).to(tl.int32)
        before = tl.cumsum(ones, 0) - ones
        tl.debug_barrier()
        tl.store(keys + tl.where(ones == 1, 32 - tl.sum(ones) + before, i - before), key)
        tl.debug_barrier()


@kernel("*i32 i32 *i32 *i32")
def compact(x: T, n: T, kept: T, count: T) -> None:
    i = indices(128)
    values = tl.load(x + i, mask=i < n, other=0)
    keep = (values > 0).to(tl.int32)
    tl.store(kept + tl.cumsum(keep, 0) - 1, values, mask=values > 0)
    tl.store(count, tl.sum(keep))


@kernel("*i32 *i32 *fp64 *fp64 *fp64 i32")
def spmv(starts: T, columns: T, values: T, x: T, y: T, rows: T) -> None:
    row = indices(32)
    start = tl.load(starts + row, mask=row < rows, other=0)
    length = tl.load(starts + row + 1, mask=row < rows, other=0) - start
    total = tl.zeros([32], tl.float64)
    for k in range(tl.max(length)):
        column = tl.load(columns + start + k, mask=k < length, other=0)
        total += tl.load(values + start + k, mask=k < length, other=0) * tl.load(x + column)
    tl.store(y + row, total, mask=row < rows)


@kernel("*fp32 *fp32 i32")
def nbody(bodies: T, pull: T, n: T) -> None:
    i = indices(32)
    x, y, z = tl.load(bodies + 4 * i), tl.load(bodies + 4 * i + 1), tl.load(bodies + 4 * i + 2)
    ax, ay, az = tl.zeros_like(x), tl.zeros_like(x), tl.zeros_like(x)
    for j in range(n):
        other = bodies + 4 * j
        dx, dy, dz = tl.load(other) - x, tl.load(other + 1) - y, tl.load(other + 2) - z
        square = tl.fma(dx, dx, tl.fma(dy, dy, tl.fma(dz, dz, 0.25)))
        scale = tl.div_rn(tl.load(other + 3), square * tl.sqrt_rn(square))
        ax, ay, az = tl.fma(dx, scale, ax), tl.fma(dy, scale, ay), tl.fma(dz, scale, az)
    tl.store(pull + 3 * i, ax)
    tl.store(pull + 3 * i + 1, ay)
    tl.store(pull + 3 * i + 2, az)


@kernel("*fp32 *fp32 i32")
def softmax(x: T, y: T, columns: T) -> None:
    column = tl.arange(0, 128)
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=column < columns, other=-float("inf"))
    tl.store(y + at, tl.softmax(row), mask=column < columns)


@kernel("*fp32 *fp32", warps=4)
def layer_norm(x: T, y: T) -> None:
    i = indices(128)
    row = tl.load(x + i)
    centred = row - tl.sum(row) / 128
    # A plain product would be fused into the sum. The lanes of a warp would then round differently,
    # and race when all of them store their total in one place.
    squares = libdevice.mul_rn(centred, centred)
    tl.store(y + i, centred * tl.rsqrt(tl.sum(squares) / 128))


@kernel("*fp32 *fp32 *fp32 *fp32 i32", arch=80)
def attention(q: T, k: T, v: T, out: T, n: T) -> None:
    used = tl.arange(0, 16)[None, :] < 8
    queries = tl.load(tile(q, 32, 16, 8), mask=used, other=0)
    most = tl.full([32, 1], -float("inf"), tl.float32)
    total, mix = tl.zeros([32, 1], tl.float32), tl.zeros([32, 16], tl.float32)
    for j in tl.range(0, n, 16, num_stages=1):
        keys = tl.load(tile(k + 8 * j, 16, 16, 8), mask=used, other=0)
        values = tl.load(tile(v + 8 * j, 16, 16, 8), mask=used, other=0)
        scores = tl.dot(queries, tl.trans(keys), input_precision="tf32x3")
        greater = tl.maximum(most, tl.max(scores, 1, keep_dims=True))
        fade, weights = tl.exp(most - greater), tl.exp(scores - greater)
        total = total * fade + tl.sum(weights, 1, keep_dims=True)
        mix = mix * fade + tl.dot(weights, values, input_precision="tf32x3")
        most = greater
    tl.store(tile(out, 32, 16, 8), mix / total, mask=used)


@kernel("*i32 *i32 *i32 *i32 i32", warps=2)
def hash_table(keys: T, slots: T, counts: T, found: T, insert: T) -> None:
    i = indices(64)
    key = tl.load(keys + i)
    slot = key * 40503 >> 4 & 255
    searching = key != 0
    while tl.sum(searching.to(tl.int32)) > 0:
        held = tl.atomic_cas(slots + slot, tl.zeros_like(key), key)
        searching = (held != 0) & (held != key)
        slot = tl.where(searching, (slot + 1) % 256, slot)
    if insert:
        tl.atomic_add(counts + slot, 1)
    else:
        tl.store(found + i, tl.load(counts + slot))


@kernel("*i32 *i32 *i32 *i32 *i32 i32")
def shortest_paths(tail: T, head: T, length: T, before: T, after: T, edges: T) -> None:
    e = tl.minimum(indices(32), edges - 1)
    distance = tl.load(before + tl.load(tail + e)) + tl.load(length + e)
    tl.atomic_min(after + tl.load(head + e), distance)


@kernel("*fp32 *i32 *fp32 i32", warps=2)
def scatter_add(x: T, segment: T, sums: T, n: T) -> None:
    for start in range(0, n, 64 * tl.num_programs(0)):
        i = start + indices(64)
        target = sums + tl.load(segment + i, mask=i < n)
        tl.atomic_add(target, tl.load(x + i, mask=i < n), mask=i < n, sem="relaxed")


@kernel("*fp32 *fp32")
def libm_f32(x: T, y: T) -> None:
    i = indices(32)
    v = tl.load(x + i)
    first = (tl.sin(v), tl.exp(v), tl.log(v), libdevice.tanh(v), tl.erf(v))
    results = first + (libdevice.pow(v, 1.5), libdevice.atan2(v, -2.0), tl.sqrt(v))
    for k in tl.static_range(8):
        tl.store(y + 8 * i + k, results[k])


@kernel("*fp64 *fp64")
def libm_f64(x: T, y: T) -> None:
    i = indices(32)
    v = tl.load(x + i)
    results = (tl.sin(v * 2.0**40), tl.exp(v), tl.log(v), libdevice.atan2(v, tl.zeros_like(v) - 2))
    for k in tl.static_range(4):
        tl.store(y + 4 * i + k, results[k])


@triton.jit
def normal(x: T) -> T:
    return 0.5 + 0.5 * tl.erf(x * 0.70710678)


@kernel("*fp32 *fp32 fp32 fp32 fp32")
def black_scholes(spots: T, price: T, strike: T, rate: T, sigma: T) -> None:
    i = indices(32)
    spot = tl.load(spots + i)
    d = (tl.log(spot / strike) + rate + 0.5 * sigma * sigma) / sigma
    tl.store(price + i, spot * normal(d) - strike * tl.exp(-rate) * normal(d - sigma))


@kernel("*u8 i32 *u32", warps=8)
def crc32(message: T, length: T, crcs: T) -> None:
    prefix = indices(256)
    crc = tl.full([256], 0xFFFFFFFF, tl.uint32)
    for i in range(length):
        longer = crc ^ tl.load(message + i)
        for _ in range(8):
            longer = longer >> 1 ^ (longer & 1) * 0xEDB88320
        crc = tl.where(i < prefix, longer, crc)
    tl.store(crcs + prefix, crc ^ 0xFFFFFFFF, mask=prefix <= length)


@kernel("*u64 *u64 *u64")
def big_multiply(a: T, b: T, products: T) -> None:
    i = indices(32)
    x, y = tl.load(a + i), tl.load(b + i)
    tl.store(tile(products, 32, 2, 2), tl.join(x * y, tl.umulhi(x, y)))


@kernel("*u64 *u64 u64")
def modular_inverse(x: T, inverse: T, prime: T) -> None:
    i = indices(32)
    power, result, exponent = tl.load(x + i), tl.full([32], 1, tl.uint64), prime - 2
    while exponent > 0:
        if exponent % 2 == 1:
            result = result * power % prime
        power = power * power % prime
        exponent = exponent // 2
    tl.store(inverse + i, result)


@kernel("*i64 i32 *i64 *i32")
def binary_search(values: T, n: T, queries: T, ranks: T) -> None:
    i = indices(32)
    query, low = tl.load(queries + i), tl.zeros([32], tl.int32)
    high = low + n
    while tl.max(high - low) > 0:
        middle, searching = (low + high) // 2, low < high
        below = tl.load(values + middle, mask=searching) < query
        low = tl.where(searching & below, middle + 1, low)
        high = tl.where(searching & ~below, middle, high)
    tl.store(ranks + i, low)


@kernel("*fp16 *fp16 *fp32 i32", arch=80)
def mma_pipeline(a: T, b: T, c: T, depth: T) -> None:
    depth = depth // 16 * 16  # tells the compiler that rows are aligned, so that it uses cp.async
    total = tl.zeros([16, 8], tl.float32)
    for k in range(0, depth, 16):
        right = tl.trans(tl.load(tile(b + k, 8, 16, depth)))
        total = tl.dot(tl.load(tile(a + k, 16, 16, depth)), right, total)
    tl.store(tile(c, 16, 8, 8), total)


@kernel("*i8 *i8 *i32", warps=4, arch=80)
def dot_int8(a: T, b: T, c: T) -> None:
    product = tl.dot(tl.load(tile(a, 32, 64, 64)), tl.load(tile(b, 64, 32, 32)))
    tl.store(tile(c, 32, 32, 32), product)


@kernel("*bf16 *bf16 *bf16", warps=4, arch=90)
def dot_bf16(a: T, b: T, c: T) -> None:
    total = tl.zeros([32, 32], tl.float32)
    for k in range(0, 128, 32):
        left = tl.load(tile(a + k, 32, 32, 128))
        total = tl.dot(left, tl.load(tile(b + 32 * k, 32, 32, 32)), total)
    tl.store(tile(c, 32, 32, 32), tl.maximum(total, 0).to(tl.bfloat16))


@kernel("*fp32 *fp8e4nv *fp8e5 *fp16", warps=4, arch=90)
def quantize(x: T, e4m3: T, e5m2: T, widened: T) -> None:
    i = indices(512)
    v = tl.load(x + i)
    tl.store(e4m3 + i, v.to(tl.float8e4nv))
    tl.store(e5m2 + i, v.to(tl.float8e5))
    tl.store(widened + i, v.to(tl.float8e4nv).to(tl.float16))


@kernel("*i32 *i32 *i32", warps=4)
def statistics(x: T, counts: T, places: T) -> None:
    values = tl.load(x + indices(512))
    tl.store(counts + tl.arange(0, 32), tl.histogram(values, 32))
    tl.store(places + tl.arange(0, 8), tl.argmax(tl.reshape(values, [8, 64]), 1))


@kernel("*u32 u64", warps=1)
def philox(out: T, seed: T) -> None:
    i = indices(32)
    words = tl.randint4x(seed, i)
    for k in tl.static_range(4):
        tl.store(out + 4 * i + k, words[k])


@kernel("*fp16 *fp16", warps=4, arch=90)
def tile_transpose(a: T, b: T) -> None:
    tl.store(tile(b, 64, 32, 32), tl.trans(tl.load(tile(a, 32, 64, 64))))


def main() -> None:
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    folder = Path(sys.argv[1]) / "triton"
    folder.mkdir(exist_ok=True)
    for function, types, warps, arch in KERNELS:
        aligned = {(i,): [["tt.divisibility", 16]] for i, t in enumerate(types) if t[0] == "*"}
        source = ASTSource(function, dict(zip(function.arg_names, types)), attrs=aligned)
        compiled = triton.compile(source, GPUTarget("cuda", arch, 32), {"num_warps": warps})
        save(compiled, folder / f"{function.__name__}.ptx")


if __name__ == "__main__":
    main()
