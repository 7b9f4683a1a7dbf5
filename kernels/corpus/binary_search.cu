// For each query, how many of the sorted values are below it.
__global__ void binary_search(const long long *sorted, int n, const long long *queries, int *ranks)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < queries[i])
            low = middle + 1;
        else
            high = middle;
    }
    ranks[i] = low;
}
