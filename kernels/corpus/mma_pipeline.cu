// make-ptx: nvcc-O3/%.ptx nvcc -O3 -arch=sm_80
// make-ptx: nvcc-G/%.ptx nvcc -G -arch=sm_80
// make-ptx: nvcc-fast/%.ptx nvcc --use_fast_math -arch=sm_80
// make-ptx: clang-O0/%.ptx clang -O0 --cuda-gpu-arch=sm_80
// make-ptx: clang-O2/%.ptx clang -O2 --cuda-gpu-arch=sm_80

// c = a b' on one warp, for f16 matrices a[16][depth] and b[8][depth]. While mma.sync works on one
// slice of 16, cp.async fetches the next.
struct Half {
    unsigned short bits;
};

__device__ static unsigned shared_address(const void *p)
{
    unsigned address;
    asm("{ .reg .u64 t; cvta.to.shared.u64 t, %1; cvt.u32.u64 %0, t; }" : "=r"(address) : "l"(p));
    return address;
}

__device__ static void fetch(Half (*slice)[16], const Half *a, const Half *b, int depth, int k)
{
    for (int piece = threadIdx.x; piece < 48 && k < depth; piece += 32) {
        int row = piece / 2, column = piece % 2 * 8;
        const Half *from = (row < 16 ? a + row * depth : b + (row - 16) * depth) + k + column;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(&slice[row][column])),
                     "l"(from) : "memory");
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
}

__global__ void mma_pipeline(const Half *a, const Half *b, float *c, int depth)
{
    alignas(16) __shared__ Half slices[2][24][16];
    int lane = threadIdx.x;
    float d[4] = {};
    fetch(slices[0], a, b, depth, 0);
#pragma unroll 1
    for (int k = 0; k < depth; k += 16) {
        Half(*slice)[16] = slices[k / 16 % 2];
        fetch(slices[(k / 16 + 1) % 2], a, b, depth, k + 16);
        asm volatile("cp.async.wait_group 1;" ::: "memory");
        __syncthreads();
        unsigned x[4], y[2];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                     : "r"(shared_address(&slice[lane % 16][lane / 16 * 8])) : "memory");
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                     : "=r"(y[0]), "=r"(y[1])
                     : "r"(shared_address(&slice[16 + lane % 8][lane / 8 % 2 * 8])) : "memory");
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                     "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                     : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        c[(lane / 4 + i / 2 * 8) * 8 + lane % 4 * 2 + i % 2] = d[i];
}
