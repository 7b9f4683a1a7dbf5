// softmax(q k') v with rows of 8, in one pass with a running maximum. One thread for each query.
__global__ void attention(const float *q, const float *k, const float *v, float *out, int n)
{
    int row = threadIdx.x;
    float most = -3e38f, total = 0, mix[8] = {};
#pragma unroll 1
    for (int j = 0; j < n; j++) {
        float score = 0;
        for (int d = 0; d < 8; d++)
            score += q[8 * row + d] * k[8 * j + d];
        float next = fmaxf(most, score), fade = expf(most - next), weight = expf(score - next);
        total = total * fade + weight;
        for (int d = 0; d < 8; d++)
            mix[d] = mix[d] * fade + weight * v[8 * j + d];
        most = next;
    }
    for (int d = 0; d < 8; d++)
        out[8 * row + d] = mix[d] / total;
}
