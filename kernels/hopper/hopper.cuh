// Short names for the instructions that the kernels of this folder share.
#pragma once
#include <cstdint>

#include "../gpu/tma.cuh"

#define PTX(text, ...) asm volatile(text ";" ::__VA_ARGS__ : "memory")
#define COUNTED ".mbarrier::complete_tx::bytes"
#define SPECIAL(name)                                                                              \
    ([] {                                                                                          \
        unsigned value;                                                                            \
        asm("mov.u32 %0, %%" name ";" : "=r"(value));                                              \
        return value;                                                                              \
    }())

__device__ inline void cluster_sync()
{
    PTX("barrier.cluster.arrive; barrier.cluster.wait");
}

// The shared::cluster address of the same variable in another block.
__device__ inline unsigned in_block(const void *pointer, unsigned rank)
{
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
    return address;
}

__device__ inline void barrier_init_for(uint64_t *barrier, unsigned arrivals)
{
    PTX("mbarrier.init.shared::cta.b64 [%0], %1", "r"(shared_address(barrier)), "r"(arrivals));
    PTX("fence.mbarrier_init.release.cluster");
}

// For a phase that other blocks have a part in.
__device__ inline void barrier_wait_for_cluster(uint64_t *barrier, unsigned phase)
{
    PTX("{ .reg .pred done; WAIT: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;"
        "@!done bra WAIT; } // ", "r"(shared_address(barrier)), "r"(phase));
}

__device__ inline void finish_bulk_stores()
{
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0");
}
