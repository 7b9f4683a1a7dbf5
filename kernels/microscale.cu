// Conversions of fp4, fp6 and ue8m0. For sm_100a the toolkit's headers use cvt; for sm_90 they work
// the same results out with integers, which makes that build a reference for the other.
// make-ptx: %_sm_90.ptx nvcc -arch=sm_90
// make-ptx: %_sm_100a.ptx nvcc -arch=compute_100a
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

template <typename Pair> __device__ unsigned bits_of(Pair pair)
{
    return (unsigned)pair.y << 16 | pair.x;
}

// Each thread narrows a pair of x, widens its own index, and fills a row of ten results.
extern "C" __global__ void convert(const float2 *x, unsigned (*out)[10])
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned short packed = i * 0x305;
    __nv_bfloat162_raw halves = __float22bfloat162_rn(x[i]);
    unsigned *row = out[i];
    row[0] = __nv_cvt_float2_to_fp4x2(x[i], __NV_E2M1, cudaRoundNearest);
    row[1] = __nv_cvt_float2_to_fp6x2(x[i], __NV_E2M3, cudaRoundNearest);
    row[2] = __nv_cvt_float2_to_fp6x2(x[i], __NV_E3M2, cudaRoundNearest);
    row[3] = __nv_cvt_float2_to_e8m0x2(x[i], __NV_NOSAT, cudaRoundZero);
    row[4] = __nv_cvt_float2_to_e8m0x2(x[i], __NV_SATFINITE, cudaRoundPosInf);
    row[5] = __nv_cvt_bfloat162raw_to_e8m0x2(halves, __NV_NOSAT, cudaRoundPosInf);
    row[6] = bits_of(__nv_cvt_fp4x2_to_halfraw2(packed, __NV_E2M1));
    row[7] = bits_of(__nv_cvt_fp6x2_to_halfraw2(packed & 0x3F3F, __NV_E2M3));
    row[8] = bits_of(__nv_cvt_fp6x2_to_halfraw2(packed & 0x3F3F, __NV_E3M2));
    row[9] = bits_of(__nv_cvt_e8m0x2_to_bf162raw(packed));
}
