// make-ptx: %.ptx nvcc -arch=compute_90a -lineinfo
#include "tma.cuh"

// A tile is 64 rows of 64 bf16 values: 128 bytes a row, swizzled in groups of 8 rows.
constexpr int TILE = 64, TILE_BYTES = TILE * TILE * 2, GROUP_BYTES = 8 * 128;

// How wgmma finds an operand in shared memory. Addresses and strides count in 16 bytes.
__device__ uint64_t describe(const void *operand)
{
    constexpr uint64_t SWIZZLE_128 = 1ull << 62;
    constexpr uint64_t STRIDES = (uint64_t)(GROUP_BYTES / 16) << 32 | 1 << 16;
    return SWIZZLE_128 | STRIDES | (shared_address(operand) & 0x3FFFF) / 16;
}

#define FOUR(i) "+f"(sum[i]), "+f"(sum[i + 1]), "+f"(sum[i + 2]), "+f"(sum[i + 3])

// sum += a * transpose(b), over 16 columns of each.
__device__ void multiply_add(float (&sum)[32], const void *a, const void *b)
{
    asm volatile("wgmma.fence.sync.aligned;\n\t"
                 "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, "
                 "%18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
                 "%32, %33, 1, 1, 1, 0, 0;\n\t"
                 "wgmma.commit_group.sync.aligned;\n\t"
                 "wgmma.wait_group.sync.aligned 0;"
                 : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
                 : "l"(describe(a)), "l"(describe(b)) : "memory");
}

// c = a * transpose(b), for a of m x k and b of n x k. A block of 128 threads makes one tile of c.
extern "C" __global__ void gemm(const __grid_constant__ CUtensorMap a,
                                const __grid_constant__ CUtensorMap b, float *c, int n, int k)
{
    __shared__ alignas(GROUP_BYTES) char a_tile[TILE_BYTES];
    __shared__ alignas(GROUP_BYTES) char b_tile[TILE_BYTES];
    __shared__ uint64_t barrier;
    barrier_init(&barrier);

    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    float sum[32] = {};
#pragma unroll 1
    for (int step = 0; step * TILE < k; step++) {
        if (threadIdx.x == 0) {
            barrier_expect(&barrier, 2 * TILE_BYTES);
            load_box(a_tile, &a, top, step * TILE, &barrier);
            load_box(b_tile, &b, left, step * TILE, &barrier);
        }
        barrier_wait(&barrier, step % 2);
        for (int offset = 0; offset < 128; offset += 32)
            multiply_add(sum, a_tile + offset, b_tile + offset);
        __syncthreads();
    }

    // A warp holds 16 rows; each four of its lanes share rows r and r + 8.
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 32; i++) {
        int row = top + 16 * warp + lane / 4 + 8 * (i / 2 % 2);
        int column = left + 8 * (i / 4) + 2 * (lane % 4) + i % 2;
        c[row * n + column] = sum[i];
    }
}
