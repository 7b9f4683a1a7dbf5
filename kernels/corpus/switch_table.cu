// make-ptx: nvcc-O3/%.ptx nvcc -O3 --jump-table-density=0
// make-ptx: nvcc-G/%.ptx nvcc -G
// make-ptx: nvcc-fast/%.ptx nvcc --use_fast_math
// make-ptx: clang-O0/%.ptx clang -O0
// make-ptx: clang-O2/%.ptx clang -O2

// A dense switch whose case differs from thread to thread.
__global__ void switch_table(const int *codes, const int *x, int *y)
{
    int i = threadIdx.x, v = x[i];
    switch (codes[i]) {
    case 0: v = -v; break;
    case 1: v = v * v; break;
    case 2: v = v >> 2; break;
    case 3: v = v / 7; break;
    case 4: v = v & 0x55; break;
    case 5: v = 32 - __clz(v & 0xff); break;
    case 6: v = __popc(v & 0xff); break;
    case 7: v += 100; // falls through
    case 8: v *= 3; break;
    case 9: v = min(v, 5); break;
    default: v = 0;
    }
    y[i] = v;
}
