// Sorts one warp's 16-bit keys, four bits a pass, ranking equal digits with match.any.
__global__ void radix_sort(unsigned short *keys)
{
    __shared__ unsigned short sorted[32];
    __shared__ int counts[16];
    unsigned lane = threadIdx.x, key = keys[lane];
    for (int shift = 0; shift < 16; shift += 4) {
        if (lane < 16)
            counts[lane] = 0;
        __syncthreads();
        unsigned digit = key >> shift & 15;
        unsigned peers = __match_any_sync(0xffffffff, digit);
        int place = __popc(peers & ((1u << lane) - 1));
        if (place == 0)
            counts[digit] = __popc(peers);
        __syncthreads();
        for (unsigned lower = 0; lower < digit; lower++)
            place += counts[lower];
        sorted[place] = key;
        __syncthreads();
        key = sorted[lane];
    }
    keys[lane] = key;
}
