"""Prints the milliseconds that eager PyTorch takes for a training step of one of Berth's workloads.

As in Berth's runs, arithmetic is float32, inputs come from the host and the loss goes back to it.
"""

from __future__ import annotations

import argparse
import statistics
import time
from typing import Any, Callable, List, Tuple

import torch
from torch import nn
from torch.nn import functional

from sizes import SIZES

# The modules to train, the shapes of the inputs, and the loss as a function of the inputs.
Model = Tuple[List[Any], List[Tuple[int, ...]], Callable[..., Any]]


def classify(logits: Any) -> Any:
    labels = torch.arange(logits.shape[0], device=logits.device) % logits.shape[1]
    return functional.cross_entropy(logits, labels)


def mlp(batch: int, inputs: int, units: int) -> Model:
    net = nn.Sequential(
        nn.Linear(inputs, units),
        nn.ReLU(),
        nn.Linear(units, units),
        nn.ReLU(),
        nn.Linear(units, 10),
    )
    return [net], [(batch, inputs)], lambda x: classify(net(x))


def gru_unrolled(steps: int, batch: int, units: int) -> Model:
    gates = [nn.Linear(2 * units, 2 * units) for _ in range(3)]
    candidates = [nn.Linear(2 * units, units) for _ in range(3)]

    def loss(frames: Any) -> Any:
        states, outputs = [frames.new_zeros(batch, units)] * 3, []
        for x in frames:
            for layer, h in enumerate(states):
                r, u = gates[layer](torch.cat([x, h], 1)).sigmoid().chunk(2, 1)
                c = candidates[layer](torch.cat([x, r * h], 1)).tanh()
                x = states[layer] = u * h + (1 - u) * c
            outputs.append(x)
        return (torch.stack(outputs) - 0.5).square().mean()

    return gates + candidates, [(steps, batch, units)], loss


def lstm(steps: int, batch: int, width: int, units: int) -> Model:
    gates, out = nn.Linear(width + units, 4 * units), nn.Linear(units, width)

    def loss(frames: Any, wanted: Any) -> Any:
        c = h = frames.new_zeros(batch, units)
        outputs = []
        for x in frames:
            i, j, f, o = gates(torch.cat([x, h], 1)).chunk(4, 1)
            c = c * (f + 1).sigmoid() + i.sigmoid() * j.tanh()
            h = c.tanh() * o.sigmoid()
            outputs.append(h)
        return functional.mse_loss(out(torch.stack(outputs)), wanted)

    return [gates, out], [(steps, batch, width)] * 2, loss


def lstm_cudnn(steps: int, batch: int, width: int, units: int) -> Model:
    layer, out = nn.LSTM(width, units), nn.Linear(units, width)
    shapes: list[tuple[int, ...]] = [(steps, batch, width)] * 2
    return [layer, out], shapes, lambda x, wanted: functional.mse_loss(out(layer(x)[0]), wanted)


def convnet(batch: int, side: int, first: int) -> Model:
    layers = []
    for inputs, outputs in [(3, first), (first, 2 * first), (2 * first, 4 * first)]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    net = nn.Sequential(*layers, nn.Flatten(), nn.Linear(4 * first * (side // 8) ** 2, 10))
    return [net], [(batch, 3, side, side)], lambda x: classify(net(x))


def transformer(batch: int, length: int, width: int, heads: int) -> Model:
    sizes = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    blocks = [nn.ModuleList(nn.Linear(*size) for size in sizes) for _ in range(2)]
    out = nn.Linear(width, 100)

    def loss(x: Any) -> Any:
        for qkv, mix, up, down in blocks:
            projected = qkv(functional.layer_norm(x, [width]))
            q, k, v = projected.view(batch, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
            mixed = (q @ k.transpose(2, 3) / 8).softmax(-1) @ v
            x = x + mix(mixed.transpose(1, 2).reshape(-1, width))
            x = x + down(up(functional.layer_norm(x, [width])).relu())
        return classify(out(x))

    return [*blocks, out], [(batch * length, width)], loss


def time_steps(model: Model, device: str) -> float:
    """The median over two seconds, after three steps of warming up."""
    modules, shapes, loss_of = model
    optimizer = torch.optim.Adam(nn.ModuleList(modules).to(device).parameters(), lr=1e-4)
    inputs = [torch.rand(shape) * 2 - 1 for shape in shapes]
    seconds: list[float] = []
    while len(seconds) < 6 or sum(seconds[3:]) < 2:
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = loss_of(*[x.to(device) for x in inputs])
        loss.backward()
        optimizer.step()
        loss.item()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[3:])


def main() -> None:
    models: list[Callable[..., Model]] = [mlp, gru_unrolled, lstm, lstm_cudnn, convnet, transformer]
    by_name = {model.__name__: model for model in models}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=by_name)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("device", help="such as cuda:0")
    args = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False
    sizes = SIZES[args.size][args.model.replace("_cudnn", "")]
    print(time_steps(by_name[args.model](**sizes), args.device))


if __name__ == "__main__":
    main()
