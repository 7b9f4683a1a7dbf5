// The 128-bit product of two 64-bit numbers, by a carry chain over 32-bit halves.
__global__ void big_multiply(const unsigned long long *a, const unsigned long long *b,
                             unsigned long long *products)
{
    int i = threadIdx.x;
    uint4 r;
    asm("mul.lo.u32     %0, %4, %6;\n\t"
        "mul.hi.u32     %1, %4, %6;\n\t"
        "mad.lo.cc.u32  %1, %5, %6, %1;\n\t"
        "madc.hi.u32    %2, %5, %6, 0;\n\t"
        "mad.lo.cc.u32  %1, %4, %7, %1;\n\t"
        "madc.hi.cc.u32 %2, %4, %7, %2;\n\t"
        "addc.u32       %3, 0, 0;\n\t"
        "mad.lo.cc.u32  %2, %5, %7, %2;\n\t"
        "madc.hi.u32    %3, %5, %7, %3;"
        : "=&r"(r.x), "=&r"(r.y), "=&r"(r.z), "=&r"(r.w)
        : "r"(unsigned(a[i])), "r"(unsigned(a[i] >> 32)), "r"(unsigned(b[i])), "r"(unsigned(b[i] >> 32)));
    ((uint4 *)products)[i] = r;
}
