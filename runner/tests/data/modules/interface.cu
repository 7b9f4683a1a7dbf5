// The source of the machine code beside it, which nvcc 13.0 made with:
//
//   nvcc -arch=sm_90 -cubin interface.cu -o interface.cubin
//   nvcc -arch=sm_90 -fatbin interface.cu -o with_ptx_zstd.fatbin
//   nvcc -gencode arch=compute_90,code=sm_90 -fatbin -Xfatbin -compress-all --compress-mode=speed \
//        interface.cu -o cubin_lz4.fatbin
__constant__ float scale;
namespace state {
__device__ int calls;
}

__global__ void __launch_bounds__(128) mix(char c, double d, float4 v, float *out)
{
    __shared__ float tile[128];
    tile[threadIdx.x] = scale * threadIdx.x + c + d + v.w;
    __syncthreads();
    out[threadIdx.x] = tile[127 - threadIdx.x];
    atomicAdd(&state::calls, 1);
}

struct Large {
    int values[2000];
};

extern "C" __global__ void pick(Large large, int *out)
{
    *out = large.values[1999];
}
