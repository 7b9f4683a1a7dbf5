// The CRC-32 of each prefix of a message, through a table that the block builds first.
__global__ void crc32(const unsigned char *message, int length, unsigned *crcs)
{
    __shared__ unsigned table[256];
    unsigned entry = threadIdx.x;
    for (int bit = 0; bit < 8; bit++)
        entry = entry >> 1 ^ (entry & 1 ? 0xedb88320 : 0);
    table[threadIdx.x] = entry;
    __syncthreads();
    if (threadIdx.x > length)
        return;
    unsigned crc = 0xffffffff;
    for (int i = 0; i < threadIdx.x; i++)
        crc = crc >> 8 ^ table[(crc ^ message[i]) & 0xff];
    crcs[threadIdx.x] = ~crc;
}
