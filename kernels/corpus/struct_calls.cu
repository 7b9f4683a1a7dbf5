// Structs passed to and returned from a function by value, and a local array indexed at run time.
struct Sample {
    signed char small;
    short medium;
    double large;
    int list[3];
};

__device__ __noinline__ Sample advance(Sample s, unsigned char by)
{
    s.small -= by;
    s.medium *= by;
    s.large /= 4;
    s.list[by % 3] += 1000;
    return s;
}

__global__ void struct_calls(double *out)
{
    int t = threadIdx.x;
    Sample s = advance({-3, -200, t + 0.5, {1, 2, 3}}, t);
    out[4 * t] = s.small;
    out[4 * t + 1] = s.medium;
    out[4 * t + 2] = s.large;
    out[4 * t + 3] = s.list[t % 3];
}
