__global__ void libm_f32(const float *x, float *y)
{
    float v = x[threadIdx.x];
    y += 8 * threadIdx.x;
    y[0] = sinf(v);
    y[1] = expf(v);
    y[2] = logf(v);
    y[3] = tanhf(v);
    y[4] = erff(v);
    y[5] = powf(v, 1.5f);
    y[6] = atan2f(v, -2.0f);
    y[7] = sqrtf(v);
}
