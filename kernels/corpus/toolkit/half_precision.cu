// a*x + 1 with one rounding, in pairs of f16 and of bf16, and x narrowed to fp8.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__global__ void half_precision(const float2 *x, float a, __half2 *h, __nv_bfloat162 *b,
                               __nv_fp8x2_e4m3 *narrow)
{
    int i = threadIdx.x;
    h[i] = __hfma2(__float2half2_rn(a), __float22half2_rn(x[i]), __float2half2_rn(1));
    b[i] = __hfma2(__float2bfloat162_rn(a), __float22bfloat162_rn(x[i]), __float2bfloat162_rn(1));
    narrow[i] = __nv_fp8x2_e4m3(x[i]);
}
