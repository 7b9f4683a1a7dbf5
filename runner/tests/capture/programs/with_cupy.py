"""Element-wise kernels, a reduction, a sort and a kernel of its own."""

import cupy

x = cupy.arange(1000, dtype=cupy.float32)
y = cupy.sin(x[3:]) * 2
source = 'extern "C" __global__ void shift(float *y, float by) { y[threadIdx.x] += by; }'
cupy.RawKernel(source, "shift")((1,), (128,), (y, cupy.float32(0.5)))
print(y.sum(), cupy.sort(y)[10])
