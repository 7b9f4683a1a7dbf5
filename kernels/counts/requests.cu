// make-ptx: %.ptx nvcc -arch=sm_90
// One warp repeats single accesses at given offsets, for scripts/record-counts.py to count. The
// offsets are constants, so that reading them adds to no counter.
#include <cstdint>

#define PATTERNS 3

__constant__ int offsets[PATTERNS][32]; // in bytes; negative for a lane that takes no part

struct Lane {
    char *global;
    char *shared; // as a generic address
    unsigned at;  // in shared memory
    unsigned a, b, c, d;
};

// `zero` keeps the compilers from seeing that the rounds are alike, and that nothing is stored.
template <typename Access>
__device__ void repeat(char *global, char *shared, uint3 rounds, int zero, Access access)
{
    unsigned kept = 0;
#pragma unroll 1
    for (int k = 0; k < PATTERNS; k++) {
        int offset = offsets[k][threadIdx.x];
        unsigned left = k == 0 ? rounds.x : k == 1 ? rounds.y : rounds.z;
#pragma unroll 1
        for (; left > 0; left--, offset += zero) {
            Lane lane = {global + offset, shared + offset,
                         (unsigned)__cvta_generic_to_shared(shared) + offset, left, kept, left, kept};
            if (offset >= 0)
                access(lane);
            kept ^= lane.a ^ lane.b ^ lane.c ^ lane.d;
            __syncwarp();
        }
    }
    if (kept == 1 && zero)
        *global = 1;
    __syncthreads();
}

#define KERNEL(name, ...)                                                                          \
    extern "C" __global__ void name(char *global, uint3 rounds, int zero)                          \
    {                                                                                              \
        __shared__ __align__(1024) char shared[16384];                                             \
        __VA_ARGS__                                                                                \
    }
#define REPEAT(text, address)                                                                      \
    repeat(global, shared, rounds, zero, [=](Lane &lane) {                                         \
        asm volatile(text                                                                          \
                     : "+r"(lane.a), "+r"(lane.b), "+r"(lane.c), "+r"(lane.d)                      \
                     : address, "l"(lane.global)                                                   \
                     : "memory");                                                                  \
    });
#define BOTH(load, store, registers, address)                                                      \
    REPEAT(load " " registers ", [%4];", address) REPEAT(store " [%4], " registers ";", address)

#define ONE "%0"
#define TWO "{%0, %1}"
#define FOUR "{%0, %1, %2, %3}"
#define SHARED "r"(lane.at)
#define GLOBAL "l"(lane.global)
#define ANY_SHARED "l"(zero ? lane.global : lane.shared)
#define EITHER "l"(threadIdx.x & 16 ? lane.global : lane.shared)

#define PLAIN(name, type, registers)                                                               \
    KERNEL(name, BOTH("ld.shared" type, "st.shared" type, registers, SHARED)                       \
                     BOTH("ld.global" type, "st.global" type, registers, GLOBAL))
PLAIN(plain1, ".u8", ONE)
PLAIN(plain2, ".u16", ONE)
PLAIN(plain4, ".u32", ONE)
PLAIN(plain8, ".v2.u32", TWO)
PLAIN(plain16, ".v4.u32", FOUR)

KERNEL(generic8, BOTH("ld.v2.u32", "st.v2.u32", TWO, ANY_SHARED))
KERNEL(generic16, BOTH("ld.v4.u32", "st.v4.u32", FOUR, ANY_SHARED))
KERNEL(mixed16, BOTH("ld.v4.u32", "st.v4.u32", FOUR, EITHER))

#define MATRIX(name, form, registers)                                                              \
    KERNEL(name, BOTH("ldmatrix.sync.aligned.m8n8" form ".shared.b16",                             \
                      "stmatrix.sync.aligned.m8n8" form ".shared.b16", registers, SHARED))
MATRIX(matrix_x1, ".x1", "{%0}")
MATRIX(matrix_x2, ".x2.trans", TWO)
MATRIX(matrix_x4, ".x4", FOUR)

KERNEL(copy4, REPEAT("cp.async.ca.shared.global [%4], [%5], 4; cp.async.wait_all;", SHARED))
KERNEL(copy16, REPEAT("cp.async.cg.shared.global [%4], [%5], 16; cp.async.wait_all;", SHARED))
