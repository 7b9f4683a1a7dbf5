"""A Triton kernel, compiled ahead of time to PTX and its metadata. No GPU is needed."""

import json
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=column < columns, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + at, weights / tl.sum(weights), mask=column < columns)


def save(kernel: CompiledKernel, path: Path) -> None:
    """Writes the PTX, and beside it the metadata, less the entries that name local files."""
    path.write_text(kernel.asm["ptx"])
    metadata = json.loads(Path(kernel.metadata_group[f"{kernel.name}.json"]).read_text())
    del metadata["extern_libs"], metadata["hash"]
    path.with_suffix(".json").write_text(json.dumps(metadata) + "\n")
    print(path)


if __name__ == "__main__":
    signature = {"x": "*fp32", "y": "*fp32", "columns": "i32", "BLOCK": "constexpr"}
    source = ASTSource(softmax, signature, constexprs={"BLOCK": 256})
    compiled = triton.compile(source, target=GPUTarget("cuda", 75, 32))
    save(compiled, Path(sys.argv[1]) / "triton_softmax.ptx")
