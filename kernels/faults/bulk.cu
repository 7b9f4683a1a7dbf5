// A planted fault in a bulk copy, which needs sm_90.
// make-ptx: %.ptx nvcc -arch=sm_90 -lineinfo

extern "C" __global__ void bulk_store(float *y)
{
    __shared__ __align__(16) float tile[64];
    tile[threadIdx.x] = threadIdx.x;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    unsigned from = __cvta_generic_to_shared(tile);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;" // fault: y is shorter
                 :
                 : "l"(__cvta_generic_to_global(y)), "r"(from));
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}
