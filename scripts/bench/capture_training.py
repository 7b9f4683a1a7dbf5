"""Prints the seconds that one training step of a small PyTorch model takes."""

import time

import torch

model = torch.nn.Sequential(
    torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
x = torch.ones(64, 256, device="cuda")
times = []
for _ in range(20):
    start = time.perf_counter()
    for _ in range(50):
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()
    torch.cuda.synchronize()
    times.append((time.perf_counter() - start) / 50)
print(min(times))
