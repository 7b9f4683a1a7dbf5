"""A softmax in two versions, and a copy through tensor maps."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def softmax(out: tl.tensor, x: tl.tensor, n: tl.tensor, width: tl.constexpr) -> None:
    columns = tl.arange(0, width)
    at = tl.program_id(0) * n + columns
    row = tl.load(x + at, mask=columns < n, other=-float("inf"))
    row = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, row / tl.sum(row, 0), mask=columns < n)


@triton.jit
def double(out: tl.tensor_descriptor, x: tl.tensor_descriptor) -> None:
    row = tl.program_id(0) * 32
    out.store([row, 0], 2 * x.load([row, 0]))


torch.manual_seed(0)
x = torch.randn(64, 100).cuda()
out = torch.empty_like(x)
softmax[(64,)](out, x, 100, 128)
softmax[(64,)](out, x, 100, 256)
print(out.cpu().sum().item())
maps = [TensorDescriptor.from_tensor(t[:, :64], [32, 64]) for t in (out, x)]
double[(2,)](*maps)
print(out.cpu().sum().item())
