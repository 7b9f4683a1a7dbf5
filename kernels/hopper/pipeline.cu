// A persistent, warp-specialised product, c = a * transpose(b), in the shape that CUTLASS gives it.
// The two blocks of a cluster make tiles of c that lie one above the other. So they need the same
// tile of b, of which each loads one half and multicasts it. `mistake` picks a way to get it wrong.
#include "hopper.cuh"

enum Mistake {
    NONE,
    EXPECTS_TOO_FEW,
    EXPECTS_TOO_MANY,
    READS_EARLY,
    RELEASES_EARLY,
    RELEASES_ONLY_OWN,
    NO_PROXY_FENCE,
    NO_STORE_WAIT,
    EXITS_EARLY,
};

constexpr int TILE = 64, TILE_BYTES = TILE * TILE * 2, STAGES = 2, BLOCKS = 2;

struct Shared {
    alignas(1024) char a[STAGES][TILE_BYTES], b[STAGES][TILE_BYTES];
    float c[TILE][TILE];
    uint64_t full[STAGES], empty[STAGES];
};

__device__ uint64_t describe(const void *operand)
{
    constexpr uint64_t SWIZZLE_128 = 1ull << 62, STRIDES = 64ull << 32 | 1 << 16;
    return SWIZZLE_128 | STRIDES | (shared_address(operand) & 0x3FFFF) / 16;
}

#define FOUR(i) "+f"(sum[i]), "+f"(sum[i + 1]), "+f"(sum[i + 2]), "+f"(sum[i + 3])
#define SUMS FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)

__device__ void multiply_add(float (&sum)[32], const void *a, const void *b)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, "
                 "%18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
                 "%32, %33, 1, 1, 1, 0, 0;"
                 : SUMS : "l"(describe(a)), "l"(describe(b)) : "memory");
}

__device__ bool elect()
{
    unsigned is_chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(is_chosen));
    return is_chosen;
}

__device__ void produce(Shared &s, const CUtensorMap &a, const CUtensorMap &b, int tiles, int steps,
                        int mistake)
{
    unsigned rank = SPECIAL("cluster_ctarank");
    int bytes = mistake == EXPECTS_TOO_FEW ? TILE_BYTES : mistake == EXPECTS_TOO_MANY ? 3 * TILE_BYTES : 2 * TILE_BYTES;
    PTX("prefetch.tensormap [%0]", "l"(&a));
    for (int turn = 0; turn < tiles * steps; turn++) {
        int stage = turn % STAGES, column = turn % steps * TILE;
        barrier_wait(&s.empty[stage], (turn / STAGES + 1) % 2);
        barrier_expect(&s.full[stage], bytes);
        load_box(s.a[stage], &a, blockIdx.x * TILE, column, &s.full[stage]);
        PTX("cp.async.bulk.tensor.2d.shared::cluster.global" COUNTED ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5",
            "r"(shared_address(s.b[stage] + rank * TILE_BYTES / BLOCKS)), "l"(&b), "r"(column),
            "r"(turn / steps * TILE + rank * TILE / BLOCKS), "r"(shared_address(&s.full[stage])),
            "h"(short((1 << BLOCKS) - 1)));
    }
}

// One thread of the warpgroup tells each block's producer.
__device__ void release(Shared &s, int stage, int thread, int mistake)
{
    unsigned rank = mistake == RELEASES_ONLY_OWN ? SPECIAL("cluster_ctarank") : thread / 64;
    if (thread % 64 == 0)
        PTX("mbarrier.arrive.shared::cluster.b64 _, [%0]", "r"(in_block(&s.empty[stage], rank)));
}

__device__ void store_tile(Shared &s, const CUtensorMap &c, const float (&sum)[32], int tile,
                           int thread, int mistake)
{
    if (thread == 0 && mistake != NO_STORE_WAIT)
        PTX("cp.async.bulk.wait_group.read 0");
    PTX("bar.sync 1, 128");
#pragma unroll
    for (int i = 0; i < 32; i++)
        s.c[thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8][i / 4 * 8 + thread % 4 * 2 + i % 2] = sum[i];
    if (mistake != NO_PROXY_FENCE)
        PTX("fence.proxy.async.shared::cta");
    PTX("bar.sync 1, 128");
    if (thread == 0)
        PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group",
            "l"(&c), "r"(tile * TILE), "r"(blockIdx.x * TILE), "r"(shared_address(s.c)));
}

__device__ void consume(Shared &s, const CUtensorMap &c, int tiles, int steps, int mistake)
{
    int thread = threadIdx.x - 128;
    for (int tile = 0, turn = 0; tile < tiles; tile++) {
        float sum[32] = {};
#pragma unroll 1
        for (int step = 0; step < steps; step++, turn++) {
            int stage = turn % STAGES;
            if (mistake != READS_EARLY)
                barrier_wait(&s.full[stage], turn / STAGES % 2);
            asm volatile("wgmma.fence.sync.aligned;" : SUMS::"memory");
            for (int offset = 0; offset < 128; offset += 32)
                multiply_add(sum, s.a[stage] + offset, s.b[stage] + offset);
            PTX("wgmma.commit_group.sync.aligned");
            if (mistake == READS_EARLY)
                barrier_wait(&s.full[stage], turn / STAGES % 2);
            if (mistake == RELEASES_EARLY)
                release(s, stage, thread, mistake);
            asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
            if (mistake != RELEASES_EARLY)
                release(s, stage, thread, mistake);
        }
        store_tile(s, c, sum, tile, thread, mistake);
    }
    if (thread == 0)
        PTX("cp.async.bulk.wait_group.read 0");
}

extern "C" __global__ void __cluster_dims__(BLOCKS) __launch_bounds__(256, 1)
    gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
         const __grid_constant__ CUtensorMap c, int tiles, int steps, int mistake)
{
    extern __shared__ Shared shared[];
    Shared &s = shared[0];
    for (int stage = 0; threadIdx.x == 0 && stage < STAGES; stage++) {
        barrier_init_for(&s.full[stage], 1);
        barrier_init_for(&s.empty[stage], BLOCKS);
    }
    PTX("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned");
    if (threadIdx.x < 128) {
        PTX("setmaxnreg.dec.sync.aligned.u32 40");
        if (threadIdx.x < 32 && elect())
            produce(s, a, b, tiles, steps, mistake);
    } else {
        consume(s, c, tiles, steps, mistake);
    }
    if (mistake != EXITS_EARLY)
        cluster_sync();
}
