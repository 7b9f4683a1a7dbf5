// SHA-1 of one padded block of 16 words.
__device__ static unsigned rotated(unsigned x, int by)
{
    return x << by | x >> (32 - by);
}

__global__ void sha1(const unsigned *block, unsigned *state)
{
    unsigned w[16], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
#pragma unroll 1
    for (int t = 0; t < 80; t++) {
        w[t % 16] = t < 16 ? block[t]
                           : rotated(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ w[t % 16], 1);
        unsigned mixed = t < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                         : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                         : t < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                                  : (b ^ c ^ d) + 0xca62c1d6;
        unsigned next = rotated(a, 5) + mixed + e + w[t % 16];
        e = d, d = c, c = rotated(b, 30), b = a, a = next;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}
