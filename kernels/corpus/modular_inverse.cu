// The inverse of x modulo a prime below 2^32, as x^(prime - 2), with 64-bit remainders.
__global__ void modular_inverse(const unsigned long long *x, unsigned long long *inverse,
                                unsigned long long prime)
{
    unsigned long long power = x[threadIdx.x], result = 1;
    for (unsigned long long exponent = prime - 2; exponent > 0; exponent /= 2) {
        if (exponent % 2)
            result = result * power % prime;
        power = power * power % prime;
    }
    inverse[threadIdx.x] = result;
}
