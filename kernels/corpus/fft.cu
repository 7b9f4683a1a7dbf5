// A 64-point radix-2 FFT on 32 threads. Every rounding is spelt out, so all builds agree.
__global__ void fft(const float *signal, const float *twiddles, float *spectrum)
{
    __shared__ float2 z[64];
    unsigned t = threadIdx.x;
    for (unsigned i = t; i < 64; i += 32)
        z[__brev(i) >> 26] = ((const float2 *)signal)[i];
    __syncthreads();
    for (unsigned span = 1; span < 64; span *= 2) {
        unsigned k = t % span, low = t / span * 2 * span + k;
        float2 w = ((const float2 *)twiddles)[k * (32 / span)], a = z[low], b = z[low + span];
        float re = fmaf(w.x, b.x, -__fmul_rn(w.y, b.y)), im = fmaf(w.x, b.y, __fmul_rn(w.y, b.x));
        z[low] = {a.x + re, a.y + im};
        z[low + span] = {a.x - re, a.y - im};
        __syncthreads();
    }
    for (unsigned i = t; i < 64; i += 32)
        ((float2 *)spectrum)[i] = z[i];
}
