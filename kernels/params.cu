#include <cstdio>

__global__ void six_pointers(float *a, float *b, float *c, float *d, float *e, float *f)
{
    printf("%p %p %p %p %p %p\n", a, b, c, d, e, f);
}

// 24 bytes: 7 of padding after `tag`, 6 after `count`.
struct Padded {
    char tag;
    double weight;
    short count;
};

__global__ void by_value(char c, short s, bool flag, float4 v, Padded p)
{
    printf("%d %d %d (%g %g %g %g) {%c %g %d}\n", c, s, flag, v.x, v.y, v.z, v.w, p.tag, p.weight,
           p.count);
}

// TWO_HUNDRED(F) is F(000), F(001), ... F(199).
#define TEN(F, n) F(n##0), F(n##1), F(n##2), F(n##3), F(n##4), F(n##5), F(n##6), F(n##7), F(n##8), F(n##9)
#define HUNDRED(F, n)                                                                              \
    TEN(F, n##0), TEN(F, n##1), TEN(F, n##2), TEN(F, n##3), TEN(F, n##4), TEN(F, n##5),            \
        TEN(F, n##6), TEN(F, n##7), TEN(F, n##8), TEN(F, n##9)
#define TWO_HUNDRED(F) HUNDRED(F, 0), HUNDRED(F, 1)
#define DECLARE(n) int p##n
#define USE(n) p##n

__device__ int received[200];

extern "C" __global__ void two_hundred(TWO_HUNDRED(DECLARE))
{
    const int all[] = {TWO_HUNDRED(USE)};
#pragma unroll
    for (int i = 0; i < 200; i++)
        received[i] = all[i];
}
