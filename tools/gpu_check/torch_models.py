"""Prints the milliseconds that PyTorch takes for a step of one of the models of bench/.

They are written as a user of PyTorch would, with its fused layers and optimizers. As in Berth's
runs, inputs come from the host and the result goes back to it.
"""

from __future__ import annotations

import argparse
import statistics
import time
from typing import Any, Callable, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from sizes import SIZES

RESNET50 = [(1, 3, 1), (2, 4, 2), (4, 6, 2), (8, 3, 2)]
MOBILENET_V2 = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
MOBILENET_V2 += [(6, 160, 3, 2), (6, 320, 1, 1)]

Wrap = Callable[[Any], Any]  # torch.compile, or nothing.


class Model(NamedTuple):
    modules: list[Any]
    inputs: list[Any]
    result_of: Callable[..., Any]
    optimizer: Callable[[Any], Any] | None = lambda p: torch.optim.Adam(p, 1e-4, fused=True)


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, path: list[Any], shortcut: Any = None) -> None:
        super().__init__()
        self.path, self.shortcut = nn.Sequential(*path), shortcut or nn.Identity()

    def forward(self, x: Any) -> Any:
        return self.path(x) + self.shortcut(x)


def conv_norm(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Any:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def classifier(wrap: Wrap, layers: list[Any], channels: int, batch: int, side: int) -> Model:
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000)]
    net = nn.Sequential(*layers, *head).to(memory_format=torch.channels_last)
    images = torch.randn(batch, 3, side, side).to(memory_format=torch.channels_last)
    loss = wrap(lambda x: functional.cross_entropy(net(x), torch.arange(batch, device=x.device)))
    return Model([net], [images], loss, lambda p: torch.optim.SGD(p, 1e-7, 0.9, fused=True))


def resnet50(wrap: Wrap, batch: int = 8, side: int = 224, first: int = 64) -> Model:
    layers, channels = [conv_norm(3, first, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], first
    for factor, blocks, first_stride in RESNET50:
        for block in range(blocks):
            width, stride = first * factor, 1 if block else first_stride
            path = [
                conv_norm(channels, width, 1),
                nn.ReLU(True),
                conv_norm(width, width, 3, stride),
            ]
            path += [nn.ReLU(True), conv_norm(width, 4 * width, 1)]
            shortcut = None if block else conv_norm(channels, 4 * width, 1, stride)
            layers += [Residual(path, shortcut), nn.ReLU(True)]
            channels = 4 * width
    return classifier(wrap, layers, channels, batch, side)


def mobilenet_v2(wrap: Wrap, batch: int = 8, side: int = 224, divisor: int = 1) -> Model:
    channels = 32 // divisor
    layers = [conv_norm(3, channels, 3, 2), nn.ReLU6(True)]
    for expansion, outputs, blocks, first_stride in MOBILENET_V2:
        for block in range(blocks):
            wide = channels * expansion
            path = [conv_norm(channels, wide, 1), nn.ReLU6(True)] if expansion > 1 else []
            channels = outputs // divisor
            path += [conv_norm(wide, wide, 3, 1 if block else first_stride, wide), nn.ReLU6(True)]
            path += [conv_norm(wide, channels, 1)]
            layers += [Residual(path)] if block else path
    layers += [conv_norm(channels, 1280 // divisor, 1), nn.ReLU6(True)]
    return classifier(wrap, layers, 1280 // divisor, batch, side)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.first, self.second = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Any, past: Any = None) -> tuple[Any, Any]:
        q, k, v = self.qkv(self.first(x)).unflatten(2, [3, self.heads, -1]).permute(2, 0, 3, 1, 4)
        if past:
            k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=not past)
        x = x + self.mix(mixed.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.second(x)), approximate="tanh")), (k, v)


def gpt(
    wrap: Wrap, words: int = 8192, width: int = 384, length: int = 1024, batch: int = 1
) -> Model:
    blocks = [Block(width, 6) for _ in range(4)]
    table, places = nn.Embedding(words, width), nn.Embedding(length, width)

    def loss(tokens: Any) -> Any:
        x = table(tokens[:, :-1]) + places.weight
        for block in blocks:
            x = block(x)[0]
        return functional.cross_entropy(x.flatten(0, 1) @ table.weight.T, tokens[:, 1:].flatten())

    return Model([*blocks, table, places], [torch.randint(words, [batch, length + 1])], wrap(loss))


def gpt_decode(wrap: Wrap, words: int = 2048, width: int = 256, tokens: int = 256) -> Model:
    blocks, table = [Block(width, 4) for _ in range(4)], nn.Embedding(words, width)

    def next_token(token: Any, caches: list[Any]) -> tuple[Any, list[Any]]:
        x, grown = table(token), []
        for layer, block in enumerate(blocks):
            x, cache = block(x, caches[layer])
            grown.append(cache)
        return (x @ table.weight.T).argmax(2), grown

    advance = wrap(next_token)

    def last_token(token: Any) -> Any:
        caches = [None] * len(blocks)
        with torch.no_grad():
            for _ in range(tokens):
                token, caches = advance(token, caches)
        return token

    return Model([*blocks, table], [torch.tensor([[1]])], last_token, None)


def lstm_loop(
    wrap: Wrap, steps: int = 100, batch: int = 16, width: int = 88, units: int = 256
) -> Model:
    layer, out = nn.LSTM(width, units), nn.Linear(units, width)
    loss = wrap(lambda x, wanted: functional.mse_loss(out(layer(x)[0]), wanted))
    return Model([layer, out], list(torch.randn(2, steps, batch, width)), loss)


def big_lstm(wrap: Wrap, width: int = 11025, units: int = 3500) -> Model:
    return lstm_loop(wrap, 8, 4, width, units)


def time_steps(model: Model, device: str, precision: str) -> float:
    """The median over a second, after three steps of warming up."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    parameters = nn.ModuleList(model.modules).to(device).parameters()
    optimizer = model.optimizer(parameters) if model.optimizer else None
    seconds: list[float] = []
    while len(seconds) < 6 or sum(seconds[3:]) < 1:
        start = time.perf_counter()
        with torch.autocast(torch.device(device).type, torch.bfloat16, precision == "bfloat16"):
            result = model.result_of(*[x.to(device) for x in model.inputs])
        if optimizer:
            optimizer.zero_grad()
            result.backward()
            optimizer.step()
        result.item()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[3:])


def main() -> None:
    models: list[Callable[..., Model]] = [
        resnet50,
        mobilenet_v2,
        gpt,
        gpt_decode,
        lstm_loop,
        big_lstm,
    ]
    by_name = {model.__name__: model for model in models}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=by_name)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("device", help="such as cuda:0")
    parser.add_argument("precision", choices=["float32", "tf32", "bfloat16"])
    parser.add_argument("--compile", action="store_true")
    args = parser.parse_args()
    wrap = torch.compile if args.compile else lambda function: function
    model = by_name[args.model](wrap, **SIZES[args.size][args.model])
    print(time_steps(model, args.device, args.precision))


if __name__ == "__main__":
    main()
