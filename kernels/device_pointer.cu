// The same update of an array, reached through a __device__ pointer and through a parameter.
__device__ float2 *points;

__device__ static void rotate(float2 *array, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float2 point = array[i];
        array[i] = make_float2(-point.y, point.x);
    }
}

__global__ void through_symbol(int n)
{
    rotate(points, n);
}

__global__ void through_parameter(float2 *array, int n)
{
    rotate(array, n);
}
