"""Single ops at odd shapes, on a Berth server beside TensorFlow's kernels in this process.

    PYTHONPATH=. "$(tools/env-path tf-2.19)/bin/python" bench/sweep.py [WORD ...]

Operands and results are variables, and the time of an empty step is taken off each side.
"""

import statistics
import sys
import time
from functools import partial
from typing import Any, Callable, Dict, List, Sequence

import numpy as np

from tests.harness.server import Server
from tests.harness.tf1 import tf

Case = Callable[[], Any]
SECONDS = 0.15


def operand(*shape: int) -> Any:
    return tf.Variable(tf.random.uniform(shape))


def rows(count: int, bound: int) -> Any:
    return tf.Variable(np.random.RandomState(0).randint(bound, size=count))


def with_gradients(
    name: str, function: Callable[..., Any], *shapes: Sequence[int]
) -> Dict[str, Case]:
    def build(wanted: int) -> Any:
        xs = [operand(*shape) for shape in shapes]
        y = function(*xs)
        return y if wanted < 0 else tf.gradients(y, xs[wanted], operand(*y.shape.as_list()))[0]

    suffixes = {-1: "", **{i: f", gradient {i}" for i in range(len(shapes))}}
    return {name + suffix: partial(build, wanted) for wanted, suffix in suffixes.items()}


def cases() -> Dict[str, Case]:
    found: Dict[str, Case] = {}
    for x, w, stride, padding in [
        ([64, 28, 28, 1], [5, 5, 1, 32], 1, "SAME"),
        ([8, 128, 128, 3], [3, 3, 3, 32], 1, "SAME"),
        ([8, 224, 224, 3], [7, 7, 3, 64], 2, "SAME"),
        ([8, 224, 224, 3], [16, 16, 3, 192], 16, "VALID"),
        ([8, 64, 64, 32], [3, 3, 32, 3], 1, "SAME"),
        ([8, 64, 64, 64], [4, 4, 64, 1], 2, "SAME"),
        ([32, 56, 128, 1], [4, 128, 1, 128], 1, "VALID"),
        ([16, 200, 40, 1], [20, 8, 1, 64], 1, "VALID"),
        ([4, 1, 16000, 1], [1, 80, 1, 32], 4, "SAME"),
        ([32, 84, 84, 4], [8, 8, 4, 32], 4, "VALID"),
    ]:
        convolve = partial(tf.nn.conv2d, strides=stride, padding=padding)
        found.update(with_gradients(f"convolution {x} {w} /{stride}", convolve, x, w))
    depthwise = partial(tf.nn.depthwise_conv2d, strides=[1] * 4, padding="SAME")
    for channels in 3, 96:
        x = [8, 56, 56 * 96 // channels // 2, channels]
        found.update(with_gradients(f"depthwise {x}", depthwise, x, [3, 3, channels, 1]))
    for x in [16, 256, 256, 1], [16, 224, 224, 3], [16, 56, 56, 64]:
        for name, function in {
            "max pool": partial(tf.nn.max_pool, ksize=3, strides=2, padding="SAME"),
            "average pool": partial(tf.nn.avg_pool, ksize=2, strides=2, padding="VALID"),
            "resize": partial(tf.image.resize_bilinear, size=[150, 150]),
            "transpose": partial(tf.transpose, perm=[0, 3, 1, 2]),
            "mean of pixels": partial(tf.reduce_mean, axis=[1, 2]),
        }.items():
            found.update(with_gradients(f"{name} {x}", function, x))
    for width in 2, 3, 10, 1000:
        x = [3_000_000 // width, width]
        for name, function in {
            "softmax": tf.nn.softmax,
            "row sum": partial(tf.reduce_sum, axis=1),
            "column sum": partial(tf.reduce_sum, axis=0),
            "argmax": partial(tf.argmax, axis=1),
            "cumsum": partial(tf.cumsum, axis=1),
            "bias": lambda x: x + operand(x.shape[1]),
            "scale rows": lambda x: x * operand(x.shape[0], 1),
            "concat": lambda x: tf.concat([x, x], 1),
            "gather": lambda x: tf.gather(x, rows(x.shape[0], x.shape[0])),
            "segment sum": lambda x: tf.unsorted_segment_sum(x, rows(x.shape[0], 1000), 1000),
        }.items():
            found[f"{name} {x}"] = partial(lambda f, shape: f(operand(*shape)), function, x)
    for dtype in tf.uint8, tf.int16, tf.int64, tf.float16, tf.bool:
        found[f"cast to {dtype.name}"] = partial(lambda to: tf.cast(operand(3_000_000), to), dtype)
        found[f"cast from {dtype.name}"] = partial(
            lambda to: tf.cast(tf.Variable(tf.ones([3_000_000], to)), tf.float32), dtype
        )
    for a, b in [([200_000, 3], [3, 3]), ([3, 200_000], [200_000, 3]), ([4096, 1024], [1024, 1])]:
        found[f"product {a} {b}"] = partial(lambda a, b: operand(*a) @ operand(*b), a, b)
    found["products of 4 by 4"] = lambda: operand(100_000, 4, 4) @ operand(100_000, 4, 4)
    return found


def milliseconds(session: Any, op: Any) -> float:
    session.run(op)
    times: List[float] = []
    while len(times) < 3 or sum(times) < SECONDS:
        start = time.perf_counter()
        session.run(op)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def main() -> None:
    tf.disable_eager_execution()
    ratios = []
    with Server("--device", "cpu") as server:
        for name, build in cases().items():
            if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
                continue
            with tf.Graph().as_default():
                y = build()
                op = tf.Variable(tf.zeros(y.shape, y.dtype)).assign(y, read_value=False)
                times = []
                for target in "", server.target:
                    with tf.Session(target) as session:
                        session.run(tf.global_variables_initializer())
                        empty = milliseconds(session, tf.no_op())
                        times.append(max(milliseconds(session, op) - empty, 0.01))
            ratios.append(times[1] / times[0])
            print(f"{name:<66}{times[0]:8.2f} ms{times[1]:8.2f} ms{ratios[-1]:7.2f}", flush=True)
    slow = sum(ratio >= 2 for ratio in ratios)
    print(
        f"{slow} of {len(ratios)} take twice as long; the median is {statistics.median(ratios):.2f}"
    )


if __name__ == "__main__":
    main()
