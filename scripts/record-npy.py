#!/usr/bin/env python3
"""Has NumPy write the fixtures in runner/tests/data/npy. Needs numpy, ml_dtypes and safetensors."""

from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.numpy

FOLDER = Path(__file__).resolve().parent.parent / "runner/tests/data/npy"
COUNTING = np.arange(6).reshape(2, 3)
BODY = [("pos", "<f4", (3,)), ("mass", "<f8"), ("tag", "u1")]
BODIES = [([1, 2, 3], 4.5, 6), ([7, 8, 9], 10.5, 11)]


def arrays() -> dict[str, np.ndarray]:
    plain = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
    complex_numbers = np.array([[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]])
    cube = np.arange(24, dtype="f4").reshape(2, 3, 4)
    return {code: COUNTING.astype(code) for code in plain} | {
        "bool": COUNTING % 2 == 1,
        "big_i2": COUNTING.astype(">i2"),
        "big_f8": COUNTING.astype(">f8"),
        "c8": complex_numbers.astype("c8"),
        "big_fortran_c16": np.asfortranarray(complex_numbers.astype(">c16")),
        "fortran": np.asfortranarray(cube),
        "scalar": np.array(2.5, "f4"),
        "empty": np.zeros((0, 3), "f4"),
        "flat": np.arange(6, dtype="f4"),
        "edges": np.array([1, np.inf, np.nan, 1e300]),
        "wide": np.array([5, 2**64 - 1], "u8"),
        "negative": np.array([5, -1], "i8"),
        "bfloat16": np.array([1.5, -2], ml_dtypes.bfloat16),
        "e5m2": np.array([1.5, -2], ml_dtypes.float8_e5m2),
        "e2m1": np.array([0.5, -6, 3], ml_dtypes.float4_e2m1fn),
        "packed": np.array(BODIES, BODY),
        "aligned": np.frombuffer(aligned_bodies(), np.dtype(BODY, align=True)),
        "swapped": np.array([(1, 2)], [("y", ">f4"), ("x", "<f8")]),
        "half_named": np.array([(1, 2)], [("y", "f4"), ("z", "f4")]),
        "nested": np.array([((1, 2), 3)], [("in", [("a", "i1"), ("b", "i4")]), ("π", "f4")]),
        "strings": np.array(["a", "b"]),
        "objects": np.array([None, 1], object),
    }


def aligned_bodies() -> bytes:
    """With zeros for padding."""
    bodies = np.zeros(2, np.dtype(BODY, align=True))
    bodies[:] = BODIES
    return bodies.tobytes()


def save_safetensors() -> None:
    types = {"bf16": ml_dtypes.bfloat16, "e4m3": ml_dtypes.float8_e4m3fn, "f32": np.float32}
    types |= {"e5m2": ml_dtypes.float8_e5m2, "i64": np.int64}
    tensors = {f"layer.{name}": (COUNTING - 2).astype(dtype) for name, dtype in types.items()}
    safetensors.numpy.save_file(tensors, FOLDER / "several.safetensors", {"format": "np"})


def main() -> None:
    for name, array in arrays().items():
        np.save(FOLDER / f"{name}.npy", array)
    for major in (2, 3):
        with open(FOLDER / f"version{major}.npy", "wb") as file:
            np.lib.format.write_array(file, COUNTING.astype("f4"), (major, 0))
    np.savez(FOLDER / "archive.npz", x=np.arange(3.0))
    named = ["f4", "big_i2", "fortran", "bfloat16", "packed"]
    np.savez_compressed(FOLDER / "several.npz", **{name: arrays()[name] for name in named})
    save_safetensors()


if __name__ == "__main__":
    main()
