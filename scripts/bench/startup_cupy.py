"""The job of specs/saxpy.ini in CuPy. NumPy makes and checks the data, which is quickest."""

import sys

import cupy as cp
import numpy as np

n, a = 1000, np.float32(2.5)
x = np.arange(n, dtype=np.float32)
y = np.random.default_rng(0).random(n, dtype=np.float32)
result = cp.asarray(y)
saxpy = cp.RawModule(path=sys.argv[1]).get_function("saxpy")
saxpy(((n + 255) // 256,), (256,), (np.int32(n), a, cp.asarray(x), result))
sys.exit(0 if np.allclose(result.get(), a * x + y, rtol=1e-6, atol=0) else 1)
