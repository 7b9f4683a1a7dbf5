"""Two steps of training, a product in half precision, and a CUDA graph."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Linear(64, 128), torch.nn.LayerNorm(128), torch.nn.GELU(), torch.nn.Linear(128, 10)
).cuda()
optimizer = torch.optim.Adam(model.parameters())
x = torch.randn(32, 64, device="cuda")
labels = torch.randint(10, (32,), device="cuda")
for _ in range(2):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(x), labels)
    loss.backward()
    optimizer.step()
    print(loss.item())

a = torch.randn(512, 512, device="cuda", dtype=torch.float16)
print((a @ a).float().sum().item())

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    y = (x * 2).softmax(1) + 1
graph.replay()
print(y.sum().item())
