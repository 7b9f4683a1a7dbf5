// Asynchronous copies and wgmma, which are not ordered with the thread that starts them.
#include "litmus.cuh"

#define FENCE_PROXY() asm volatile("fence.proxy.async;" ::: "memory")
#define COMMIT()      asm volatile("cp.async.commit_group;" ::: "memory")
#define WAIT(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

__device__ inline void copy(int *to, const int *from)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(to)), "l"(from)
                 : "memory");
}

// These two copy 128 elements.
__device__ inline void bulk_load(int *to, const int *from, Mbarrier *full)
{
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%2], 512;"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], 512, [%2];"
                 ::"r"(shared_address(to)), "l"(from), "r"(shared_address(full)) : "memory");
}

__device__ inline void bulk_store(int *to, const int *from)
{
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512;"
                 "cp.async.bulk.commit_group;" ::"l"(to), "r"(shared_address(from)) : "memory");
}

#define WAIT_BULK(modifier) asm volatile("cp.async.bulk.wait_group" modifier " 0;" ::: "memory")

// fault: needs a cp.async.wait_group
LITMUS(own_copy_pending)
{
    __shared__ int tile[128];
    copy(tile + THREAD, data + THREAD);
    COMMIT();
    if (!RACY)
        WAIT(0);
    SEE(tile[THREAD], 0);
    WAIT(0);
}

// fault: needs a cp.async.wait_group or cp.async.wait_all that covers its group
LITMUS(wrong_group)
{
    __shared__ int tiles[2][128];
    for (int i = 0; i < 2; i++) {
        copy(tiles[i] + THREAD, data + THREAD);
        COMMIT();
    }
    WAIT(1);
    __syncthreads();
    SEE(tiles[RACY][THREAD ^ 32], 0);
    WAIT(0);
}

// fault: only the thread that started the copy has waited for it
LITMUS(barrier_before_wait)
{
    __shared__ int tile[128];
    copy(tile + THREAD, data + THREAD);
    COMMIT();
    __syncthreads();
    WAIT(0);
    RACY ? keep_order() : __syncthreads();
    if (WARP == 0)
        SEE(tile[THREAD + 96], 0);
}

// fault: conflicts with an earlier
LITMUS(copy_over_readers)
{
    __shared__ int tile[128];
    tile[THREAD] = 7;
    __syncthreads();
    if (WARP == 0)
        SEE(tile[THREAD + 32], 7);
    RACY ? keep_order() : __syncthreads();
    copy(tile + THREAD, data + THREAD);
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// fault: race with a pending copy
LITMUS(source_overwritten)
{
    __shared__ int tile[128];
    int *own = data + BLOCK * 128 + THREAD;
    copy(tile + THREAD, own);
    COMMIT();
    if (!RACY)
        WAIT(0);
    *own = 7;
    WAIT(0);
    SEE(tile[THREAD], 0);
}

// fault: race with a pending copy
LITMUS(arrive_without_copies)
{
    __shared__ Mbarrier full;
    __shared__ int tile[128];
    mbarrier_init(&full, 128);
    __syncthreads();
    copy(tile + THREAD, data + THREAD);
    if (RACY)
        mbarrier_arrive(&full);
    else
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(&full))
                     : "memory");
    mbarrier_wait(&full, 0);
    SEE(tile[THREAD ^ 32], 0);
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// fault: wait for the phase of its mbarrier first
LITMUS(bulk_load_pending)
{
    __shared__ Mbarrier full[2];
    __shared__ alignas(16) int tiles[2][128];
    mbarrier_init(&full[0], 1);
    mbarrier_init(&full[1], 1);
    FENCE_PROXY();
    __syncthreads();
    for (int i = 0; i < 2 && THREAD == 0; i++)
        bulk_load(tiles[i], data, &full[i]);
    mbarrier_wait(&full[1], 0);
    SEE(tiles[!RACY][THREAD], 0);
    mbarrier_wait(&full[0], 0);
}

// fault: conflicts with an earlier read
LITMUS(bulk_load_over_readers)
{
    __shared__ Mbarrier full;
    __shared__ alignas(16) int tile[128];
    mbarrier_init(&full, 1);
    tile[THREAD] = 7;
    FENCE_PROXY();
    __syncthreads();
    if (WARP == 3)
        SEE(tile[THREAD], 7);
    RACY ? keep_order() : __syncthreads();
    if (THREAD == 0)
        bulk_load(tile, data, &full);
    mbarrier_wait(&full, 0);
}

// warning: the ordinary store may land after the copy
LITMUS(bulk_load_over_store)
{
    __shared__ Mbarrier full;
    __shared__ alignas(16) int tile[128];
    mbarrier_init(&full, 1);
    tile[THREAD] = 7;
    if (!RACY)
        FENCE_PROXY();
    __syncthreads();
    if (THREAD == 0)
        bulk_load(tile, data, &full);
    mbarrier_wait(&full, 0);
    SEE(tile[THREAD], 0);
}

// fault: put a fence.proxy.async after the store
LITMUS(store_without_proxy_fence)
{
    __shared__ alignas(16) int tile[128];
    tile[THREAD] = 1;
    if (!RACY)
        FENCE_PROXY();
    __syncthreads();
    if (THREAD == 0) {
        bulk_store(out + BLOCK * 128, tile);
        WAIT_BULK("");
    }
}

// fault: put a fence.proxy.async after the store
LITMUS(proxy_fence_too_early)
{
    __shared__ alignas(16) int tile[128];
    tile[THREAD] = 1;
    if (RACY && THREAD == 0)
        FENCE_PROXY();
    __syncthreads();
    if (THREAD == 0) {
        if (!RACY)
            FENCE_PROXY();
        bulk_store(out + BLOCK * 128, tile);
        WAIT_BULK("");
    }
}

// fault: needs a cp.async.bulk.wait_group.read
LITMUS(refill_under_bulk_store)
{
    __shared__ alignas(16) int tile[128];
    tile[THREAD] = 1;
    FENCE_PROXY();
    __syncthreads();
    if (THREAD == 0) {
        bulk_store(out + BLOCK * 128, tile);
        if (!RACY)
            WAIT_BULK(".read");
    }
    __syncthreads();
    tile[THREAD] = 2;
    WAIT_BULK("");
}

// fault: cp.async.bulk.wait_group, without .read
LITMUS(read_of_pending_bulk_store)
{
    __shared__ alignas(16) int tile[128];
    tile[THREAD] = 7;
    FENCE_PROXY();
    __syncthreads();
    if (THREAD == 0) {
        bulk_store(data + BLOCK * 128, tile);
        if (RACY)
            WAIT_BULK(".read");
        else
            WAIT_BULK("");
    }
    __syncthreads();
    SEE(data[BLOCK * 128 + THREAD], 7);
    WAIT_BULK("");
}

// Multiplies a 64 by 32 matrix of bytes by its own first 8 rows. All are 1.
struct Product {
    int sums[4] = {};

    __device__ static void fill(int *tile, int word)
    {
        for (int i = THREAD; i < 512; i += 128)
            tile[i] = word;
    }

    __device__ void start(const int *tile)
    {
        unsigned long long matrix = (shared_address(tile) & 0x3FFFF) >> 4 | 8ULL << 16 | 16ULL << 32;
        asm volatile("wgmma.fence.sync.aligned;"
                     "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {%0, %1, %2, %3}, %4, %4, 1;"
                     "wgmma.commit_group.sync.aligned;"
                     : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                     : "l"(matrix) : "memory");
    }

    __device__ void wait()
    {
        asm volatile("wgmma.wait_group.sync.aligned 0;"
                     : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])::"memory");
    }
};

// fault: missing proxy fence
LITMUS(wgmma_without_proxy_fence)
{
    __shared__ alignas(128) int tile[512];
    Product product;
    product.fill(tile, 0x01010101);
    if (!RACY)
        FENCE_PROXY();
    __syncthreads();
    product.start(tile);
    product.wait();
    SEE(product.sums[0], 32);
}

// fault: race with a pending wgmma
LITMUS(refill_under_wgmma)
{
    __shared__ alignas(128) int tile[512];
    Product product;
    product.fill(tile, 0x01010101);
    FENCE_PROXY();
    __syncthreads();
    product.start(tile);
    if (!RACY)
        product.wait();
    __syncthreads();
    product.fill(tile, 0);
    product.wait();
    SEE(product.sums[0], 32);
}
