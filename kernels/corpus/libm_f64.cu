__global__ void libm_f64(const double *x, double *y)
{
    double v = x[threadIdx.x];
    y += 4 * threadIdx.x;
    y[0] = sin(v * 0x1p40); // large enough for the slow reduction of the argument
    y[1] = exp(v);
    y[2] = log(v);
    y[3] = atan2(v, -2.0);
}
