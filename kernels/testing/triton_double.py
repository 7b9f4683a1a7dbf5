"""A Triton kernel on f16, compiled as for a size that is a multiple of 16, with its IR."""

import re
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton_softmax import save


@triton.jit
def double(x: tl.tensor, y: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)


if __name__ == "__main__":
    signature = {"x": "*fp16", "y": "*fp16", "n": "i32", "BLOCK": "constexpr"}
    promises = {(index,): [["tt.divisibility", 16]] for index in range(3)}
    source = ASTSource(double, signature, constexprs={"BLOCK": 1024}, attrs=promises)
    compiled = triton.compile(source, target=GPUTarget("cuda", 80, 32))
    path = Path(sys.argv[1]) / "triton_double.ptx"
    save(compiled, path)
    path.with_suffix(".ttir").write_text(re.sub(r'"/[^"]*/', '"', compiled.asm["ttir"]))
