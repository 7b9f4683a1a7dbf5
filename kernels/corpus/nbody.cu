// Softened gravity on each of n bodies {x, y, z, mass}. Every rounding is spelt out.
__global__ void nbody(const float *bodies, float *pull, int n)
{
    __shared__ float4 tile[32];
    int i = blockIdx.x * 32 + threadIdx.x;
    float4 self = ((const float4 *)bodies)[i];
    float ax = 0, ay = 0, az = 0;
    for (int start = 0; start < n; start += 32) {
        tile[threadIdx.x] = ((const float4 *)bodies)[start + threadIdx.x];
        __syncthreads();
#pragma unroll 2
        for (int j = 0; j < 32; j++) {
            float dx = tile[j].x - self.x, dy = tile[j].y - self.y, dz = tile[j].z - self.z;
            float square = fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, 0.25f)));
            float scale = __fdiv_rn(tile[j].w, __fmul_rn(square, __fsqrt_rn(square)));
            ax = fmaf(dx, scale, ax);
            ay = fmaf(dy, scale, ay);
            az = fmaf(dz, scale, az);
        }
        __syncthreads();
    }
    pull[3 * i] = ax;
    pull[3 * i + 1] = ay;
    pull[3 * i + 2] = az;
}
