"""The cases of suite.py for pytest and CuPy. NumPy makes and checks the data, which is quickest."""

import json
import os
from typing import Any

import cupy as cp
import numpy as np
import pytest


@pytest.fixture(scope="session")
def saxpy() -> Any:
    return cp.RawModule(path=os.environ["SUITE_PTX"]).get_function("saxpy")


@pytest.mark.parametrize(("n", "a"), json.loads(os.environ["SUITE_CASES"]))
def test_saxpy(saxpy: Any, n: int, a: float) -> None:
    x = np.arange(n, dtype=np.float32)
    y = np.random.default_rng(0).random(n, dtype=np.float32)
    result = cp.asarray(y)
    saxpy(((n + 255) // 256,), (256,), (np.int32(n), np.float32(a), cp.asarray(x), result))
    assert np.allclose(result.get(), a * x + y, rtol=1e-6, atol=0)
