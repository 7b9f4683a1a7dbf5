// Litmus tests of the race detector. Each is one rule of the memory model, compiled twice: as
// NAME_racy, which breaks the rule, and as NAME_sound, which keeps it. Both run as 2 blocks of 128
// threads. The comment right above a test gives the grade of the racy one, and words of its report.
#pragma once

#define LITMUS_PARAMS int *out, int *data, int *flags
#define LITMUS(name, ...)                                                                          \
    template <bool RACY> __device__ __forceinline__ void name(LITMUS_PARAMS);                      \
    extern "C" __global__ void __VA_ARGS__ name##_sound(LITMUS_PARAMS)                             \
    {                                                                                              \
        name<false>(out, data, flags);                                                             \
    }                                                                                              \
    extern "C" __global__ void __VA_ARGS__ name##_racy(LITMUS_PARAMS)                              \
    {                                                                                              \
        name<true>(out, data, flags);                                                              \
    }                                                                                              \
    template <bool RACY> __device__ __forceinline__ void name(LITMUS_PARAMS)

#define THREAD ((int)threadIdx.x)
#define BLOCK  ((int)blockIdx.x)
#define LANE   (THREAD % 32)
#define WARP   (THREAD / 32)

// Leaves 1 in the thread's element of `out` if the value is right.
#define SEE(value, wanted) (out[BLOCK * 128 + THREAD] = 1 + abs((value) - (wanted)))

// Keeps the compiler from moving or merging the accesses around it.
__device__ inline void keep_order()
{
    asm volatile("" ::: "memory");
}

__device__ inline bool is_thread(int block, int thread)
{
    return BLOCK == block && THREAD == thread;
}

__device__ inline void await(int *flag, int value = 1)
{
    while (*(volatile int *)flag != value)
        ;
    keep_order();
}

__device__ inline unsigned shared_address(const void *pointer)
{
    return (unsigned)__cvta_generic_to_shared(pointer);
}

typedef unsigned long long Mbarrier;

__device__ inline void mbarrier_init(Mbarrier *barrier, int count)
{
    if (THREAD == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(count)
                     : "memory");
}

__device__ inline void mbarrier_arrive(Mbarrier *barrier)
{
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

__device__ inline void mbarrier_wait(Mbarrier *barrier, int parity)
{
    for (unsigned done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
                     " selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(shared_address(barrier)), "r"(parity) : "memory");
}
