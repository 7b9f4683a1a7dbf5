"""The corpus kernels again, in Numba. Each takes what its .cu namesake takes, so one spec runs both.

Needs the packages in kernels/requirements.txt, and no GPU.
"""

import math
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import cuda, float32, float64, int16, int32, int64, uint8, uint16, uint32, uint64
from numba.cuda import dispatcher, libdevice

Array = Any
Kernel = Callable[..., None]

ARCHITECTURE = (7, 5)
ALL_LANES = 0xFFFFFFFF
KERNELS: list[tuple[Kernel, tuple[Any, ...]]] = []

f32_1d, f32_2d, f64_1d, f64_2d = float32[::1], float32[:, ::1], float64[::1], float64[:, ::1]
i32_1d, i64_1d, u8_1d, u8_2d = int32[::1], int64[::1], uint8[::1], uint8[:, ::1]


def kernel(*signature: Any) -> Callable[[Kernel], Kernel]:
    def register(function: Kernel) -> Kernel:
        KERNELS.append((function, signature))
        return function

    return register


@kernel(i32_1d, i32_1d)
def scan(x: Array, sums: Array) -> None:
    totals = cuda.shared.array(4, int32)
    i, lane, warp = cuda.grid(1), cuda.laneid, cuda.threadIdx.x // 32
    total = x[i]
    for distance in (1, 2, 4, 8, 16):
        before = cuda.shfl_up_sync(ALL_LANES, total, distance)
        if lane >= distance:
            total += before
    if lane == 31:
        totals[warp] = total
    cuda.syncthreads()
    for w in range(warp):
        total += totals[w]
    sums[i] = total


@kernel(f32_1d)
def bitonic_sort(keys: Array) -> None:
    tile = cuda.shared.array(256, float32)
    t = cuda.threadIdx.x
    tile[t] = keys[t]
    cuda.syncthreads()
    run = 2
    while run <= keys.size:
        step = run // 2
        while step > 0:
            other = t ^ step
            if other > t and (tile[t] > tile[other]) == (t & run == 0):
                tile[t], tile[other] = tile[other], tile[t]
            cuda.syncthreads()
            step //= 2
        run *= 2
    keys[t] = tile[t]


@kernel(uint16[::1])
def radix_sort(keys: Array) -> None:
    ordered = cuda.shared.array(32, uint16)
    counts = cuda.shared.array(16, int32)
    lane = cuda.threadIdx.x
    key = keys[lane]
    for shift in range(0, 16, 4):
        if lane < 16:
            counts[lane] = 0
        cuda.syncthreads()
        digit = int32(key >> shift & 15)
        peers = uint32(cuda.match_any_sync(ALL_LANES, digit))
        place = int32(cuda.popc(uint32(peers & cuda.lanemask_lt())))
        if place == 0:
            counts[digit] = cuda.popc(peers)
        cuda.syncthreads()
        for lower in range(digit):
            place += counts[lower]
        ordered[place] = key
        cuda.syncthreads()
        key = ordered[lane]
    keys[lane] = key


@kernel(i32_1d, int32, i32_1d, i32_1d)
def compact(x: Array, n: int, kept: Array, count: Array) -> None:
    total = 0
    for start in range(0, n, 32):
        i = start + cuda.threadIdx.x
        keep = i < n and x[i] > 0
        votes = uint32(cuda.ballot_sync(ALL_LANES, keep))
        if keep:
            kept[total + int32(cuda.popc(uint32(votes & cuda.lanemask_lt())))] = x[i]
        total += int32(cuda.popc(votes))
    if cuda.threadIdx.x == 0:
        count[0] = total


@kernel(f32_2d, f32_2d, f32_2d)
def fft(signal: Array, twiddles: Array, spectrum: Array) -> None:
    z = cuda.shared.array((64, 2), float32)
    t = cuda.threadIdx.x
    for i in range(t, 64, 32):
        mirrored = int32(cuda.brev(uint32(i)) >> 26)
        z[mirrored, 0], z[mirrored, 1] = signal[i]
    cuda.syncthreads()
    for span in (1, 2, 4, 8, 16, 32):
        k = t % span
        low = t // span * 2 * span + k
        wx, wy = twiddles[k * (32 // span)]
        ax, ay, bx, by = z[low, 0], z[low, 1], z[low + span, 0], z[low + span, 1]
        re = cuda.fma(wx, bx, -libdevice.fmul_rn(wy, by))
        im = cuda.fma(wx, by, libdevice.fmul_rn(wy, bx))
        z[low, 0], z[low, 1] = ax + re, ay + im
        z[low + span, 0], z[low + span, 1] = ax - re, ay - im
        cuda.syncthreads()
    for i in range(t, 64, 32):
        spectrum[i, 0], spectrum[i, 1] = z[i, 0], z[i, 1]


@kernel(i32_1d, i32_1d, f64_1d, f64_1d, f64_1d, int32)
def spmv(starts: Array, columns: Array, values: Array, x: Array, y: Array, rows: int) -> None:
    row = cuda.grid(1)
    if row < rows:
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total


@kernel(f32_2d, f32_2d, int32)
def nbody(bodies: Array, pull: Array, n: int) -> None:
    i = cuda.grid(1)
    ax = ay = az = float32(0)
    for j in range(n):
        dx = bodies[j, 0] - bodies[i, 0]
        dy = bodies[j, 1] - bodies[i, 1]
        dz = bodies[j, 2] - bodies[i, 2]
        square = cuda.fma(dx, dx, cuda.fma(dy, dy, cuda.fma(dz, dz, float32(0.25))))
        scale = libdevice.fdiv_rn(bodies[j, 3], square * libdevice.fsqrt_rn(square))
        ax, ay, az = cuda.fma(dx, scale, ax), cuda.fma(dy, scale, ay), cuda.fma(dz, scale, az)
    pull[i, 0], pull[i, 1], pull[i, 2] = ax, ay, az


@kernel(f32_2d, f32_2d, int32)
def softmax(x: Array, y: Array, columns: int) -> None:
    row = x[cuda.blockIdx.x]
    most, total = float32(-3e38), float32(0)
    for c in range(cuda.laneid, columns, 32):
        most = max(most, row[c])
    for mask in (16, 8, 4, 2, 1):
        most = max(most, cuda.shfl_xor_sync(ALL_LANES, most, mask))
    for c in range(cuda.laneid, columns, 32):
        total += math.exp(row[c] - most)
    for mask in (16, 8, 4, 2, 1):
        total += cuda.shfl_xor_sync(ALL_LANES, total, mask)
    for c in range(cuda.laneid, columns, 32):
        y[cuda.blockIdx.x, c] = math.exp(row[c] - most) / total


@cuda.jit(device=True)
def block_mean(value: float) -> float:
    tree = cuda.shared.array(128, float32)
    t = cuda.threadIdx.x
    tree[t] = value
    for half in (64, 32, 16, 8, 4, 2, 1):
        cuda.syncthreads()
        if t < half:
            tree[t] += tree[t + half]
    cuda.syncthreads()
    mean = tree[0] / float32(128)
    cuda.syncthreads()
    return mean


@kernel(f32_2d, f32_2d)
def layer_norm(x: Array, y: Array) -> None:
    at = cuda.blockIdx.x, cuda.threadIdx.x
    centred = x[at] - block_mean(x[at])
    y[at] = centred / math.sqrt(block_mean(centred * centred))


@kernel(f32_2d, f32_2d, f32_2d, f32_2d, int32)
def attention(q: Array, k: Array, v: Array, out: Array, n: int) -> None:
    row = cuda.threadIdx.x
    mix = cuda.local.array(8, float32)
    mix[:] = 0
    most, total = float32(-3e38), float32(0)
    for j in range(n):
        score = float32(0)
        for d in range(8):
            score += q[row, d] * k[j, d]
        greater = max(most, score)
        fade, weight = math.exp(most - greater), math.exp(score - greater)
        total = total * fade + weight
        for d in range(8):
            mix[d] = mix[d] * fade + weight * v[j, d]
        most = greater
    for d in range(8):
        out[row, d] = mix[d] / total


@kernel(i32_1d, i32_1d, i32_1d, i32_1d, int32)
def hash_table(keys: Array, slots: Array, counts: Array, found: Array, insert: int) -> None:
    i = cuda.grid(1)
    key = keys[i]
    slot = key * 2654435761 >> 24 & 255
    while True:
        held = cuda.atomic.cas(slots, slot, 0, key) if insert else slots[slot]
        if held == 0 or held == key:
            break
        slot = (slot + 1) % 256
    if insert:
        cuda.atomic.add(counts, slot, 1)
    else:
        found[i] = counts[slot]


@kernel(i32_1d, i64_1d)
def spin_lock(lock: Array, total: Array) -> None:
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    cuda.threadfence()
    total[0] += cuda.grid(1)
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


@kernel(i32_1d, i32_1d, i32_1d, i32_1d, i32_1d, int32)
def shortest_paths(
    tail: Array, head: Array, length: Array, before: Array, after: Array, edges: int
) -> None:
    e = cuda.grid(1)
    if e < edges:
        cuda.atomic.min(after, head[e], before[tail[e]] + length[e])


@kernel(f32_1d, i32_1d, f32_1d, int32)
def scatter_add(x: Array, segment: Array, sums: Array, n: int) -> None:
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        cuda.atomic.add(sums, segment[i], x[i])


@kernel(i32_1d, i32_1d, i32_1d)
def switch_table(codes: Array, x: Array, y: Array) -> None:
    i = cuda.threadIdx.x
    v, low = int64(x[i]), uint32(x[i] & 0xFF)
    bits, ones = 32 - int64(cuda.clz(low)), int64(cuda.popc(low))
    cases = (-v, v * v, v >> 2, int(v / 7), v & 0x55, bits, ones, 3 * (v + 100), 3 * v, min(v, 5))
    y[i] = cases[codes[i]] if codes[i] < len(cases) else 0


@kernel(f32_1d, f32_2d)
def libm_f32(x: Array, y: Array) -> None:
    v, row = x[cuda.threadIdx.x], y[cuda.threadIdx.x]
    row[0], row[1], row[2], row[3] = math.sin(v), math.exp(v), math.log(v), math.tanh(v)
    row[4], row[5] = math.erf(v), math.pow(v, float32(1.5))
    row[6], row[7] = math.atan2(v, float32(-2)), math.sqrt(v)


@kernel(f64_1d, f64_2d)
def libm_f64(x: Array, y: Array) -> None:
    v, row = x[cuda.threadIdx.x], y[cuda.threadIdx.x]
    row[0], row[1], row[2] = math.sin(v * 2.0**40), math.exp(v), math.log(v)
    row[3] = math.atan2(v, -2.0)


@cuda.jit(device=True)
def normal(x: float) -> float:
    return 0.5 + 0.5 * math.erf(float32(x * 0.70710678))


@kernel(f32_1d, f32_1d, float32, float32, float32)
def black_scholes(spot: Array, price: Array, strike: float, rate: float, sigma: float) -> None:
    i = cuda.grid(1)
    d = (math.log(spot[i] / strike) + rate + 0.5 * sigma * sigma) / sigma
    price[i] = spot[i] * normal(d) - strike * math.exp(-rate) * normal(d - sigma)


@kernel(int16[:, ::1], int16[:, ::1], int32, int32)
def transpose(a: Array, b: Array, rows: int, columns: int) -> None:
    tile = cuda.shared.array((16, 17), int16)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    x, y = cuda.grid(2)
    if x < columns and y < rows:
        tile[ty, tx] = a[y, x]
    cuda.syncthreads()
    x, y = cuda.blockIdx.y * 16 + tx, cuda.blockIdx.x * 16 + ty
    if x < rows and y < columns:
        b[y, x] = tile[tx, ty]


WEIGHTS = np.array([1, 2, 1], dtype=np.int32)


@kernel(u8_2d, u8_2d, int32, int32)
def blur(image: Array, blurred: Array, rows: int, columns: int) -> None:
    weights = cuda.const.array_like(WEIGHTS)
    x, y = cuda.grid(2)
    if x < columns and y < rows:
        total = 8
        for dy in range(3):
            for dx in range(3):
                at = min(max(y + dy - 1, 0), rows - 1), min(max(x + dx - 1, 0), columns - 1)
                total += weights[dy] * weights[dx] * image[at]
        blurred[y, x] = total // 16


@kernel(u8_2d, int32, i32_1d)
def life(cells: Array, generations: int, population: Array) -> None:
    board = cuda.shared.array((16, 16), uint8)
    x, y = cuda.grid(2)
    alive = cells[y, x] != 0
    for generation in range(generations):
        board[y, x] = alive
        cuda.syncthreads()
        around = 0
        for k in range(9):
            around += board[(y + k // 3 - 1) % 16, (x + k % 3 - 1) % 16]
        alive = around == 3 or (alive and around == 4)
        count = cuda.syncthreads_count(int32(alive))
        if x == 0 and y == 0:
            population[generation] = count
    cells[y, x] = alive


@kernel(u8_1d, int32, uint32[::1])
def crc32(message: Array, length: int, crcs: Array) -> None:
    table = cuda.shared.array(256, uint32)
    entry = t = cuda.threadIdx.x
    for _ in range(8):
        entry = entry >> 1 ^ (0xEDB88320 if entry & 1 else 0)
    table[t] = entry
    cuda.syncthreads()
    if t <= length:
        crc = 0xFFFFFFFF
        for byte in message[:t]:
            crc = crc >> 8 ^ table[(crc ^ byte) & 0xFF]
        crcs[t] = ~crc


@cuda.jit(device=True)
def rotated(x: int, by: int) -> int:
    return (x << by | x >> (32 - by)) & 0xFFFFFFFF


@kernel(uint32[::1], uint32[::1])
def sha1(block: Array, state: Array) -> None:
    w = cuda.local.array(80, int64)
    a, b, c = int64(state[0]), int64(state[1]), int64(state[2])
    d, e = int64(state[3]), int64(state[4])
    for t in range(80):
        if t < 16:
            w[t] = block[t]
        else:
            w[t] = rotated(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1)
        if t < 20:
            mixed = (b & c | ~b & d) + 0x5A827999
        elif 40 <= t < 60:
            mixed = (b & c | b & d | c & d) + 0x8F1BBCDC
        else:
            mixed = (b ^ c ^ d) + (0x6ED9EBA1 if t < 40 else 0xCA62C1D6)
        a, b, c, d, e = (rotated(a, 5) + mixed + e + w[t]) & 0xFFFFFFFF, a, rotated(b, 30), c, d
    for i, word in enumerate((a, b, c, d, e)):
        state[i] += word


@kernel(uint64[::1], uint64[::1], uint64)
def modular_inverse(x: Array, inverse: Array, prime: int) -> None:
    power, result, exponent = x[cuda.threadIdx.x], uint64(1), int64(prime) - 2
    while exponent > 0:
        if exponent % 2:
            result = result * power % prime
        power = power * power % prime
        exponent //= 2
    inverse[cuda.threadIdx.x] = result


@kernel(i64_1d, int32, i64_1d, i32_1d)
def binary_search(values: Array, n: int, queries: Array, ranks: Array) -> None:
    i, low, high = cuda.grid(1), 0, n
    while low < high:
        middle = (low + high) // 2
        if values[middle] < queries[i]:
            low = middle + 1
        else:
            high = middle
    ranks[i] = low


@kernel(f64_2d, int32)
def cholesky(a: Array, n: int) -> None:
    row = cuda.threadIdx.x
    for column in range(n):
        rest = a[row, column]
        for k in range(column if row >= column else 0):
            rest = cuda.fma(-a[row, k], a[column, k], rest)
        if row == column:
            a[row, column] = math.sqrt(rest)
        cuda.syncthreads()
        if row != column:
            a[row, column] = rest / a[column, column] if row > column else 0
        cuda.syncthreads()


@kernel(u8_1d, u8_1d, int32, int32[:, ::1])
def edit_distance(a: Array, b: Array, columns: int, table: Array) -> None:
    r = cuda.threadIdx.x
    for diagonal in range(cuda.blockDim.x + columns - 1):
        c = diagonal - r
        if 0 <= c < columns:
            if r == 0 or c == 0:
                table[r, c] = diagonal
            else:
                swap = table[r - 1, c - 1] + (a[r - 1] != b[c - 1])
                table[r, c] = min(table[r - 1, c] + 1, table[r, c - 1] + 1, swap)
        cuda.syncthreads()


def main() -> None:
    # Numba asks the current GPU which architecture to compile device functions for.
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=ARCHITECTURE)
    folder = Path(sys.argv[1]) / "numba"
    folder.mkdir(exist_ok=True)
    for function, signature in KERNELS:
        ptx, _ = cuda.compile_ptx(function, signature, cc=ARCHITECTURE)
        path = folder / f"{function.__name__}.ptx"
        path.write_text(ptx)
        print(path)


if __name__ == "__main__":
    main()
