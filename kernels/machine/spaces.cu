// Stacks, state spaces, special registers and the rarer atomics. One block of 64 threads each.
#include <alloca.h>

struct Record {
    char tag;
    short parts[3];
    double weight;
};

__noinline__ __device__ int sum_of(const int *values, int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

extern "C" __global__ void dynamic_stack(int *out)
{
    int t = threadIdx.x;
    int *values = (int *)alloca((t + 1) * sizeof(int));
    for (int i = 0; i <= t; i++)
        values[i] = i;
    out[t] = sum_of(values, t + 1);
}

// Indexing the parameter puts it in memory; each level of the recursion has its own.
__noinline__ __device__ Record rotate(Record record, int depth)
{
    if (depth == 0)
        return record;
    record.parts[depth % 3] += depth;
    Record inner = rotate(record, depth - 1);
    inner.tag += record.parts[depth % 3] > 0;
    inner.weight *= 2;
    return inner;
}

extern "C" __global__ void struct_recursion(int *out)
{
    int t = threadIdx.x;
    Record r = rotate({-3, {0, 0, 0}, 1}, t % 8);
    out[t] = r.tag + 100 * (r.parts[0] + r.parts[1] + r.parts[2]) + 10000 * (int)r.weight;
}

struct Table {
    int values[4];
};

__constant__ int in_constant[4] = {10, 11, 12, 13};
__device__ int in_global[4] = {20, 21, 22, 23};

__noinline__ __device__ int read_anywhere(const int *pointer)
{
    return *pointer + 100 * __isShared(pointer) + 200 * __isLocal(pointer) +
           400 * __isConstant(pointer);
}

// One generic load whose lanes reach five spaces.
extern "C" __global__ void mixed_spaces(int *out, const __grid_constant__ Table table)
{
    __shared__ int in_shared[4];
    int t = threadIdx.x;
    int in_local[4] = {40, 41, 42, 43};
    if (t < 4)
        in_shared[t] = 30 + t;
    __syncthreads();
    const int *spaces[] = {in_constant, in_global, in_shared, in_local, table.values};
    out[t] = t % 5 == 4 ? spaces[t % 5][t % 4] : read_anywhere(spaces[t % 5] + t % 4);
}

#define SPECIAL(name) ({ unsigned r; asm volatile("mov.u32 %0, %%" name ";" : "=r"(r)); r; })

// Launched with a block of 8 x 4 x 2 and 48 bytes of dynamic shared memory.
extern "C" __global__ void special_registers(unsigned *out)
{
    out += 8 * (threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z);
    out[0] = SPECIAL("laneid");
    out[1] = SPECIAL("lanemask_eq");
    out[2] = SPECIAL("lanemask_lt");
    out[3] = SPECIAL("lanemask_le");
    out[4] = SPECIAL("lanemask_gt");
    out[5] = SPECIAL("lanemask_ge");
    out[6] = SPECIAL("dynamic_smem_size");
    long long start = clock64();
    out[7] = SPECIAL("smid") < SPECIAL("nsmid") && SPECIAL("warpid") < SPECIAL("nwarpid") &&
             clock64() > start;
}

struct __align__(16) Pair {
    unsigned long long count, sum;
};

extern "C" __global__ void wide_atomics(Pair *pair, float4 *sums, unsigned short *halves)
{
    int t = threadIdx.x;
    Pair seen = {0, 0}, expected;
    do {
        expected = seen;
        seen = atomicCAS(pair, expected, Pair{expected.count + 1, expected.sum + t});
    } while (seen.count != expected.count);
    atomicAdd(sums, make_float4(1, t, -2, 0.5f));
    unsigned short old = 0, assumed;
    do {
        assumed = old;
        old = atomicCAS(&halves[t % 2], assumed, (unsigned short)(assumed + t));
    } while (old != assumed);
}
