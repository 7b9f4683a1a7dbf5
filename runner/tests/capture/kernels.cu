// The kernels of program.c, which includes this file and so has each as a C function too.
#ifdef __CUDACC__
#define KERNEL extern "C" __global__ void
#else
#define KERNEL static void
#define __device__ static
#define __constant__ static
#define atomicAdd(to, value) (*(to) += (value))
#endif

typedef struct View { int n; float *data; float scale; short tag; } View;
typedef struct Node { int value; struct Node *next; } Node;

__constant__ float weights[4];
__device__ float *bias;
__device__ int calls;
__device__ View stored;

KERNEL scale(float *y, const float *x, float a) { y[threadIdx.x] += a * x[threadIdx.x]; }
KERNEL by_struct(View v) { if ((int)threadIdx.x < v.n) v.data[threadIdx.x] += v.scale + v.tag; }
KERNEL by_table(float **rows, float *y) { y[threadIdx.x] = rows[threadIdx.x % 2][threadIdx.x]; }
KERNEL by_symbol(float *y)
{
    y[threadIdx.x] = weights[threadIdx.x % 4] + bias[threadIdx.x] + stored.data[stored.n];
    if (threadIdx.x == 0) calls++;
}
KERNEL by_range(float *first, float *last) { for (float *p = first; p < last; p++) *p += 1; }
// Sums a list, and reverses it.
KERNEL walk(Node *node, int *sum)
{
    for (Node *previous = 0, *next; node; previous = node, node = next) {
        *sum += node->value;
        next = node->next;
        node->next = previous;
    }
}
KERNEL collide(int *y) { *y = threadIdx.x + 1; }
KERNEL store(int *y, long at) { y[at] = 1; }
KERNEL spin(volatile int *flag) { while (!*flag) {} }
KERNEL digits(const unsigned long *number, int *y) { *y = *number % 1000003; }
KERNEL total(const float *x, float *sum) { atomicAdd(sum, 1 / (3 + x[threadIdx.x])); }
KERNEL stamp(int *y, unsigned long *time)
{
    *y = 5;
#ifdef __CUDACC__
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(*time));
#else
    *time = 1;
#endif
}
KERNEL copy_range(float *first, float *last, float *out) { while (last > first) *out++ = *--last; }
