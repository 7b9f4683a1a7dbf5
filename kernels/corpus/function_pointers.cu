// Calls through an initialised table of functions, and through a virtual method.
__device__ __noinline__ int add(int a, int b) { return a + b; }
__device__ __noinline__ int multiply(int a, int b) { return a * b; }
__device__ __noinline__ int divide(int a, int b) { return a / b; }
__device__ int (*operations[])(int, int) = {add, multiply, divide};

struct Shape {
    int side;
    __device__ virtual int size() const { return side * side; }
};
struct Cube : Shape {
    __device__ int size() const override { return side * side * side; }
};

__device__ __noinline__ int size_of(const Shape &shape)
{
    return shape.size();
}

__global__ void function_pointers(int *results, int *sizes)
{
    int t = threadIdx.x;
    results[t] = operations[t % 3](t, 7);
    Shape square;
    Cube cube;
    square.side = cube.side = t;
    sizes[t] = size_of(t % 2 ? cube : square);
}
