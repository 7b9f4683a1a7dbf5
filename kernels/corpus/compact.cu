// Keeps the positive values in order. One warp walks the array.
__global__ void compact(const int *x, int n, int *kept, int *count)
{
    int total = 0;
    for (int start = 0; start < n; start += 32) {
        int i = start + threadIdx.x;
        bool keep = i < n && x[i] > 0;
        unsigned votes = __ballot_sync(0xffffffff, keep);
        if (keep)
            kept[total + __popc(votes & ((1u << threadIdx.x) - 1))] = x[i];
        total += __popc(votes);
    }
    if (threadIdx.x == 0)
        *count = total;
}
