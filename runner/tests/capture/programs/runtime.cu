// Pointers in every place, memory of every kind, and graphs, through the runtime API.
#include <cstdio>
#include <cuda_runtime.h>
#include <thrust/device_vector.h>
#include <thrust/sort.h>

struct View { int n; float *data; float scale; short tag; };
struct Node { int value; Node *next; };

__constant__ float weights[4];
__device__ float *bias;
__device__ int calls;
__device__ View stored;

__global__ void saxpy(int n, float a, const float *x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
__global__ void by_struct(View v) { if (threadIdx.x < v.n) v.data[threadIdx.x] += v.scale + v.tag; }
__global__ void by_table(float **rows, float *out) { out[threadIdx.x] = rows[threadIdx.x % 3][threadIdx.x]; }
__global__ void by_symbol(float *out)
{
    out[threadIdx.x] = weights[threadIdx.x % 4] + bias[threadIdx.x] + stored.data[1] * stored.scale;
    if (threadIdx.x == 0) calls++;
}
__global__ void by_range(float *first, float *last) { for (float *p = first + threadIdx.x; p < last; p += 32) *p += 1; }
__global__ void chain(Node *nodes, int n) { for (int i = 0; i < n; i++) nodes[i] = {i, i + 1 < n ? nodes + i + 1 : nullptr}; }
__global__ void walk(const Node *node, int *sum) { for (; node; node = node->next) *sum += node->value; }
template <int K> __global__ void touch(int *p) { p[threadIdx.x] += K + threadIdx.x; }
__global__ void total(const float *x, float *sum) { atomicAdd(sum, 1 / (1 + x[(blockIdx.x * 7 + threadIdx.x) % 1000])); }
__global__ void append(int *count, int *out) { out[atomicAdd(count, 1)] = blockIdx.x; }
__global__ void speak() { printf("from the GPU\n"); }
__global__ void reverse(float *x)
{
    extern __shared__ float tile[];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

template <class T> T *allocate(size_t n)
{
    T *p;
    cudaMalloc(&p, n * sizeof(T));
    cudaMemset(p, 0, n * sizeof(T));
    return p;
}

int main()
{
    const int n = 1024;
    static float host[n];
    for (int i = 0; i < n; i++) host[i] = i * 0.37f;
    float *x = allocate<float>(n), *y = allocate<float>(n), *out = allocate<float>(64);
    cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
    for (int round = 0; round < 3; round++) saxpy<<<4, 256>>>(n, 2.5f, x, y);
    by_struct<<<1, 32>>>({20, y + 7, 1.5f, -3});
    float *rows[] = {x, y + 100, nullptr}, **table = allocate<float *>(3);
    rows[2] = x + 5;
    cudaMemcpy(table, rows, sizeof rows, cudaMemcpyHostToDevice);
    by_table<<<1, 64>>>(table, out);
    View view{1, x + 2, 3.0f, 0};
    cudaMemcpyToSymbol(weights, host + 1, sizeof weights);
    cudaMemcpyToSymbol(bias, &rows[1], sizeof bias);
    cudaMemcpyToSymbol(stored, &view, sizeof view);
    by_symbol<<<1, 64>>>(out);
    by_range<<<1, 32>>>(x, x + n);
    Node *nodes = allocate<Node>(500);
    int *sum = allocate<int>(1);
    chain<<<1, 1>>>(nodes, 500);
    walk<<<1, 1>>>(nodes, sum);
    reverse<<<1, 128, 512>>>(x);

    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaDeviceSynchronize();
    int *pooled, *mapped, *managed;
    cudaMallocAsync(&pooled, 128, stream);
    cudaMemsetAsync(pooled, 1, 128, stream);
    cudaHostAlloc(&mapped, 128, cudaHostAllocMapped);
    cudaMallocManaged(&managed, 128);
    for (int i = 0; i < 32; i++) mapped[i] = managed[i] = i;
    touch<1><<<1, 32, 0, stream>>>(pooled);
    touch<2><<<1, 32, 0, stream>>>(mapped);
    touch<3><<<1, 32, 0, stream>>>(managed);

    cudaGraph_t graph;
    cudaGraphExec_t exec;
    int *scratch;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(y + 16, 0, 400, stream);
    saxpy<<<4, 256, 0, stream>>>(n, -1.0f, x, y);
    cudaMemcpyAsync(out, y + 8, 128, cudaMemcpyDeviceToDevice, stream);
    cudaMallocAsync(&scratch, 128, stream);
    cudaMemcpyAsync(scratch, mapped, 128, cudaMemcpyHostToDevice, stream);
    touch<4><<<1, 32, 0, stream>>>(scratch);
    cudaMemcpyAsync(pooled, scratch, 128, cudaMemcpyDeviceToDevice, stream);
    cudaFreeAsync(scratch, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&exec, graph);
    cudaGraphDestroy(graph);
    cudaGraphLaunch(exec, stream);
    cudaGraphLaunch(exec, stream);
    cudaDeviceSynchronize();

    total<<<2000, 128>>>(x, allocate<float>(1));
    append<<<4000, 1>>>(allocate<int>(1), allocate<int>(4000));
    speak<<<1, 1>>>();
    printf("from the host\n");
    thrust::device_vector<float> keys(host, host + n);
    thrust::sort(keys.begin(), keys.end(), thrust::greater<float>());
    cudaMemcpy(host, y, sizeof host, cudaMemcpyDeviceToHost);
    printf("%g %g %d %d %s\n", host[200], thrust::reduce(keys.begin(), keys.end()), mapped[3], managed[3],
           cudaGetErrorName(cudaDeviceSynchronize()));
}
