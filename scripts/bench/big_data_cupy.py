"""The jobs of big_data_file.ini and stream.ini in CuPy.

Usage: big_data_cupy.py SAXPY.ptx FILE.npy|COUNT
"""

import sys

import cupy as cp
import numpy as np

if sys.argv[2].endswith(".npy"):
    x = cp.load(sys.argv[2])
    old = cp.ones_like(x)
else:
    generator = cp.random.default_rng(0)
    x = generator.random(int(sys.argv[2]), dtype=cp.float32)
    old = generator.random(x.size, dtype=cp.float32)
a = np.float32(2.5)
y = old.copy()
saxpy = cp.RawModule(path=sys.argv[1]).get_function("saxpy")
saxpy(((x.size + 255) // 256,), (256,), (np.int32(x.size), a, x, y))
sys.exit(0 if cp.allclose(y, a * x + old, rtol=1e-6, atol=0) else 1)
