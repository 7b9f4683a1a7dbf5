// The forms of the block's barriers. Each kernel runs as one block of 128 threads.

// Warps 0 and 1 produce, and warps 2 and 3 consume, through one buffer and two named barriers.
extern "C" __global__ void producer_consumer(int *out)
{
    __shared__ int slots[64];
    int t = threadIdx.x, sum = 0;
    for (int round = 1; round <= 5; round++) {
        if (t < 64) {
            slots[t] = round * t;
            asm volatile("bar.arrive 1, 128;" ::: "memory");
            asm volatile("bar.sync 2, 128;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 128;" ::: "memory");
            sum += slots[127 - t];
            asm volatile("bar.arrive 2, 128;" ::: "memory");
        }
    }
    out[t] = sum;
}

// Each pair of warps has a barrier of its own, named in a register.
extern "C" __global__ void pairs_of_warps(int *out)
{
    __shared__ int slots[128];
    int t = threadIdx.x;
    slots[t] = t;
    asm volatile("barrier.sync %0, 64;" ::"r"(1 + t / 64) : "memory");
    out[t] = slots[t ^ 32];
}

extern "C" __global__ void reductions(int *out)
{
    int t = threadIdx.x;
    out[t] = __syncthreads_count(t % 3 == 0) * 10000 + !!__syncthreads_and(t < 128) * 1000 +
             !!__syncthreads_and(t != 77) * 100 + !!__syncthreads_or(t == 77) * 10 +
             !!__syncthreads_or(t < 0);
}

// A whole warp and parts of the others are gone before the barrier.
extern "C" __global__ void early_exit(int *out)
{
    __shared__ int slots[128];
    int t = threadIdx.x;
    slots[t] = 2 * t;
    out[t] = -1;
    if (t >= 96 || t % 4 == 0)
        return;
    int present = __syncthreads_count(1);
    out[t] = slots[95 - t] + 1000 * present;
}

// The lanes of each warp meet from two instructions.
extern "C" __global__ void two_places(int *out)
{
    __shared__ int slots[128];
    int t = threadIdx.x;
    if (t % 2) {
        slots[t] = t;
        asm volatile("barrier.sync 0; // odd" ::: "memory");
        out[t] = slots[127 - t];
    } else {
        slots[t] = -t;
        asm volatile("barrier.sync 0; // even" ::: "memory");
        out[t] = 2 * slots[127 - t];
    }
}

__device__ unsigned shared_address(const void *pointer)
{
    return __cvta_generic_to_shared(pointer);
}

// Three phases of an mbarrier, waited for by state and by parity.
extern "C" __global__ void mbarrier_phases(int *out)
{
    __shared__ unsigned long long barrier;
    __shared__ int slots[3][128];
    unsigned at = shared_address(&barrier), done;
    int t = threadIdx.x, sum = 0;
    if (t == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 128;" ::"r"(at) : "memory");
    __syncthreads();
    for (int phase = 0; phase < 3; phase++) {
        unsigned long long state;
        slots[phase][t] = (phase + 1) * t;
        asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(at) : "memory");
        do {
            if (phase == 1)
                asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 1;"
                             "selp.u32 %0, 1, 0, p; }"
                             : "=r"(done) : "r"(at) : "memory");
            else
                asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2;"
                             "selp.u32 %0, 1, 0, p; }"
                             : "=r"(done) : "r"(at), "l"(state) : "memory");
        } while (!done);
        sum += slots[phase][127 - t];
    }
    out[t] = sum;
}

// Thread t copies t % 5 of its four words, and the rest is filled with zeros. A second group, of
// one word each, arrives at an mbarrier.
extern "C" __global__ void async_copies(int *out, const int4 *in)
{
    __shared__ int4 wide[128];
    __shared__ int narrow[128];
    __shared__ unsigned long long barrier;
    unsigned at = shared_address(&barrier), done;
    int t = threadIdx.x;
    if (t == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 128;" ::"r"(at) : "memory");
    __syncthreads();
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.commit_group;" ::"r"(
                     shared_address(&wide[t])), "l"(in + t), "r"(t % 5 * 4) : "memory");
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" ::"r"(
                     shared_address(&narrow[t])), "l"(in + t) : "memory");
    asm volatile("cp.async.wait_group 1;" ::: "memory");
    int4 v = wide[t];
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(at) : "memory");
    do
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(at) : "memory");
    while (!done);
    out[t] = v.x + v.y + v.z + v.w + 10000 * narrow[127 - t];
}
