// Every thread takes one lock, so the threads of a warp must make progress independently.
__global__ void spin_lock(int *lock, volatile long long *total)
{
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *total = *total + blockIdx.x * blockDim.x + threadIdx.x;
    __threadfence();
    atomicExch(lock, 0);
}
