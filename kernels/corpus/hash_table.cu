// Counts keys in an open-addressed table of 256 slots, or looks their counts up. No key is 0.
__global__ void hash_table(const int *keys, int *slots, int *counts, int *found, int insert)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i];
    for (unsigned slot = key * 2654435761u >> 24;; slot = (slot + 1) % 256) {
        int held = insert ? atomicCAS(&slots[slot], 0, key) : slots[slot];
        if (held != 0 && held != key)
            continue;
        if (insert)
            atomicAdd(&counts[slot], 1);
        else
            found[i] = counts[slot];
        return;
    }
}
