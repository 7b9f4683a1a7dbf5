// Correct kernels that keep addresses or other state from one launch to the next, which a checked
// run on a GPU must neither report nor change.
#include <cooperative_groups.h>

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape() {}
};

struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};

struct Line : Shape {
    __device__ int area() const override { return -1; }
};

__global__ void make_shapes(Shape **shapes)
{
    int i = threadIdx.x;
    shapes[i] = i % 2 ? static_cast<Shape *>(new Line) : new Square(i);
}

__global__ void measure_shapes(Shape **shapes, int *areas)
{
    areas[threadIdx.x] = shapes[threadIdx.x]->area();
    delete shapes[threadIdx.x];
}

__global__ void take_most_of_heap(int *succeeded)
{
    char *block = static_cast<char *>(malloc(5 << 20));
    if (block)
        block[(5 << 20) - 1] = 1;
    *succeeded = block != nullptr;
}

__global__ void churn_heap(int *sums, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        int count = 200 + (i + round) % 300;
        volatile int *block = static_cast<int *>(malloc(count * sizeof(int)));
        block[0] = i;
        block[count - 1] = 1;
        sums[i] += block[0] + block[count - 1];
        free(const_cast<int *>(block));
    }
}

__device__ int first[8], second[8], launches;
__device__ int *rows[2] = {first, second};

__global__ void through_aliases(int *also_first, const long long *index, int *out)
{
    int i = threadIdx.x;
    atomicAdd(&launches, 1);
    rows[1][i] += i;
    also_first[i] += 1;
    __syncthreads();
    out[i] = first[index[i]] + second[i];
}

struct View {
    float *data;
    int count;
};

__global__ void through_tables(View *views, View last)
{
    View view = blockIdx.x < 2 ? views[blockIdx.x] : last;
    if (threadIdx.x < view.count)
        view.data[threadIdx.x] += 1;
}

__global__ void wait_for_grid(const int *x, int *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int count = gridDim.x * blockDim.x;
    y[i] = x[i] + x[(i + 1) % count] + x[(i + 2) % count] + x[(i + 3) % count];
    cooperative_groups::this_grid().sync();
    y[count + i] = y[count - 1 - i];
}

__device__ __noinline__ void fill(int *tile, int value) { tile[threadIdx.x] = value; }

// The checks put a gap between shared arrays, so this tells checked code from the user's own.
__global__ void shared_distance(int *distance, int which)
{
    __shared__ int a[32], b[32];
    fill(which ? a : b, 1);
    fill(which ? b : a, 2);
    *distance = abs(int(__cvta_generic_to_shared(a) - __cvta_generic_to_shared(b))) + a[0] + b[0] - 3;
}
