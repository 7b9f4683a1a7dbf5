// Each block makes one tensor copy, as a row of a table describes it. The row holds the 128 bytes
// that the driver encoded for the tensor map, of which the block replaces only the address.
#include <cstdint>

enum Operation { LOAD, LOAD_IM2COL, STORE, STORE_IM2COL, ADD_IM2COL, ADD, MIN, MAX, INC, DEC, AND, OR, XOR };
constexpr int TILE_WORDS = 2048, TENSOR_WORDS = 4096;

struct Case {
    uint32_t map[32];
    int operation, rank, coordinates[5], offsets[3];
    int tile_offset, bytes;
};

// The operands: %0 tile, %1 map, %2 mbarrier, %3 to %7 coordinates, %8 to %10 im2col offsets.
#define COPY(text)                                                                                 \
    asm volatile(text ";" ::"r"(tile), "l"(map), "r"(barrier), "r"(c.coordinates[0]),              \
                 "r"(c.coordinates[1]), "r"(c.coordinates[2]), "r"(c.coordinates[3]),              \
                 "r"(c.coordinates[4]), "h"(short(c.offsets[0])), "h"(short(c.offsets[1])),        \
                 "h"(short(c.offsets[2]))                                                          \
                 : "memory")
#define IN(d, mode, at, offsets)                                                                   \
    COPY("cp.async.bulk.tensor." d ".shared::cluster.global" mode                                  \
         ".mbarrier::complete_tx::bytes [%0], [%1, " at "], [%2]" offsets)
#define OUT(verb, d, mode, at)                                                                     \
    COPY("cp" verb ".async.bulk.tensor." d ".global.shared::cta" mode ".bulk_group [%1, " at "], [%0]")
#define TILED(d, at)                                                                               \
    if (c.operation == LOAD) IN(d, "", at, "");                                                    \
    if (c.operation == STORE) OUT("", d, "", at);                                                  \
    if (c.operation == ADD) OUT(".reduce", d, ".add", at);
#define IM2COL(d, at, offsets)                                                                     \
    if (c.operation == LOAD_IM2COL) IN(d, ".im2col", at, offsets);                                 \
    if (c.operation == STORE_IM2COL) OUT("", d, ".im2col_no_offs", at);                            \
    if (c.operation == ADD_IM2COL) OUT(".reduce", d, ".add.im2col_no_offs", at);

__device__ void start_copy(const Case &c, unsigned tile, const void *map, unsigned barrier)
{
    if (c.rank == 1) {
        TILED("1d", "{%3}")
    } else if (c.rank == 2) {
        TILED("2d", "{%3, %4}")
        if (c.operation == MIN) OUT(".reduce", "2d", ".min", "{%3, %4}");
        if (c.operation == MAX) OUT(".reduce", "2d", ".max", "{%3, %4}");
        if (c.operation == INC) OUT(".reduce", "2d", ".inc", "{%3, %4}");
        if (c.operation == DEC) OUT(".reduce", "2d", ".dec", "{%3, %4}");
        if (c.operation == AND) OUT(".reduce", "2d", ".and", "{%3, %4}");
        if (c.operation == OR) OUT(".reduce", "2d", ".or", "{%3, %4}");
        if (c.operation == XOR) OUT(".reduce", "2d", ".xor", "{%3, %4}");
    } else if (c.rank == 3) {
        TILED("3d", "{%3, %4, %5}")
        IM2COL("3d", "{%3, %4, %5}", ", {%8}")
    } else if (c.rank == 4) {
        TILED("4d", "{%3, %4, %5, %6}")
        IM2COL("4d", "{%3, %4, %5, %6}", ", {%8, %9}")
    } else {
        TILED("5d", "{%3, %4, %5, %6, %7}")
        IM2COL("5d", "{%3, %4, %5, %6, %7}", ", {%8, %9, %10}")
    }
}

__device__ unsigned shared_address(const void *pointer)
{
    return unsigned(__cvta_generic_to_shared(pointer));
}

__device__ uint32_t mix(uint32_t x)
{
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    return x ^ x >> 16;
}

__device__ uint32_t digest(const uint32_t *words, int count)
{
    uint32_t sum = 0;
    for (int i = threadIdx.x; i < count; i += 32)
        sum += mix(words[i] + mix(i));
    return __reduce_add_sync(~0u, sum);
}

// One warp for each case. `tensors` and `tiles` hold each case's memory, before and after.
extern "C" __global__ void tensor_cases(const Case *cases, uint32_t *maps, uint32_t *tensors,
                                        uint32_t *tiles, uint32_t *digests)
{
    __shared__ alignas(1024) uint32_t tile[TILE_WORDS];
    __shared__ alignas(128) uint32_t draft[32];
    __shared__ uint64_t mbarrier;
    const Case &c = cases[blockIdx.x];
    uint32_t *map = maps + 32 * blockIdx.x, *tensor = tensors + TENSOR_WORDS * blockIdx.x;
    uint32_t *kept = tiles + TILE_WORDS * blockIdx.x;
    unsigned barrier = shared_address(&mbarrier);

    for (int i = threadIdx.x; i < TILE_WORDS; i += 32)
        tile[i] = kept[i];
    draft[threadIdx.x] = c.map[threadIdx.x];
    __syncwarp();
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
        asm volatile("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;" ::"r"(
                         shared_address(draft)), "l"(tensor) : "memory");
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncwarp();
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync."
                 "aligned [%0], [%1], 128;" ::"l"(map), "r"(shared_address(draft)) : "memory");
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");

    if (threadIdx.x == 0) {
        start_copy(c, shared_address(tile) + c.tile_offset, map, barrier);
        asm volatile("{ .reg .pred done;\n"
                     "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;\n"
                     "WAIT: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], 0;\n"
                     "@!done bra WAIT; }" ::"r"(barrier), "r"(c.bytes) : "memory");
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    }
    __syncwarp();
    for (int i = threadIdx.x; i < TILE_WORDS; i += 32)
        kept[i] = tile[i];
    uint32_t both = digest(tile, TILE_WORDS) ^ mix(digest(tensor, TENSOR_WORDS));
    if (threadIdx.x == 0)
        digests[blockIdx.x] = both;
}
