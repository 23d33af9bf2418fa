"""The CudnnRNN ops. TensorFlow runs them only on a GPU, so equivalent graphs are the oracle."""

from unittest import mock

import numpy as np

from tests.ops.harness import case, tf

STEPS, BATCH, INPUTS, UNITS, LAYERS = 4, 3, 2, 3, 2
GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


def check_equal(t, plain, build_fused, inputs):
    """The fused op is added last, because TensorFlow refuses any graph that holds one."""

    def with_gradients(outputs):
        return outputs + tf.gradients([tf.sin(output) for output in outputs], inputs)

    expected = t.run(with_gradients(plain), tolerance=1e-4)
    for left, right in zip(expected, t.on_target(with_gradients(build_fused()))):
        np.testing.assert_allclose(left, right, rtol=1e-4, atol=1e-4)


def cell(mode, weights, biases, x, h, c):
    gates = GATES[mode]
    terms = [
        tf.matmul(x if i < gates else h, weights[i], transpose_b=True) + biases[i]
        for i in range(2 * gates)
    ]
    sums = [terms[i] + terms[gates + i] for i in range(gates)]
    if mode == "lstm":
        c = tf.sigmoid(sums[1]) * c + tf.sigmoid(sums[0]) * tf.tanh(sums[2])
        return tf.sigmoid(sums[3]) * tf.tanh(c), c
    if mode == "gru":
        update = tf.sigmoid(sums[1])
        return update * h + (1 - update) * tf.tanh(terms[2] + tf.sigmoid(sums[0]) * terms[5]), c
    return (tf.tanh if mode == "rnn_tanh" else tf.nn.relu)(sums[0]), c


def bidirectional(mode, weights, biases, x, first_h, first_c, lengths):
    count, states = 2 * GATES[mode], []
    for layer in range(LAYERS):
        halves = []
        for i, order in [(2 * layer, range(STEPS)), (2 * layer + 1, reversed(range(STEPS)))]:
            h, c, outputs = first_h[i], first_c[i], [None] * STEPS
            own = slice(i * count, (i + 1) * count)
            for step in order:
                live = np.float32(step < lengths)[:, None]
                new_h, new_c = cell(mode, weights[own], biases[own], x[step], h, c)
                h, c = h + live * (new_h - h), c + live * (new_c - c)
                outputs[step] = live * h
            halves.append(tf.stack(outputs))
            states.append((h, c))
        x = tf.concat(halves, 2)
    return [x] + [tf.stack(part) for part in zip(*states)]


@case(each=sorted(GATES))
def network(t, mode):
    gates, used = GATES[mode], 3 if mode == "lstm" else 2
    widths = ([INPUTS] * gates + [UNITS] * gates) * 2 + ([2 * UNITS] * gates + [UNITS] * gates) * 2
    parts = [t.normal(UNITS, width) / 2 for width in widths] + [t.normal(UNITS) for _ in widths]
    flat = np.concatenate([part.ravel() for part in parts])
    parameters = t.input(flat)
    pieces = tf.split(parameters, [part.size for part in parts])
    pieces = [tf.reshape(piece, part.shape) for piece, part in zip(pieces, parts)]
    x = t.input(t.normal(STEPS, BATCH, INPUTS))
    h, c = (t.input(t.normal(2 * LAYERS, BATCH, UNITS)) for _ in range(2))
    lengths = np.int32([STEPS, 1, 3] if gates > 1 else [STEPS] * BATCH)
    attributes = {"rnn_mode": mode, "direction": "bidirectional"}
    name = {"rnn_relu": "CudnnRNN", "rnn_tanh": "CudnnRNNV2"}.get(mode, "CudnnRNNV3")
    arguments = [x, h, c, parameters] + ([lengths] if gates > 1 else [])
    plain = bidirectional(mode, pieces[: len(widths)], pieces[len(widths) :], x, h, c, lengths)
    inputs = [parameters, x, h, c][: used + 1]
    check_equal(t, plain[:used], lambda: list(t.op(name, *arguments, **attributes)[:used]), inputs)

    sizes = LAYERS, UNITS, INPUTS
    assert (
        t.on_target(t.op("CudnnRNNParamsSize", *sizes, T=tf.float32, S=tf.int32, **attributes))
        == flat.size
    )
    for version, counts in [
        ("", ["num_params"]),
        ("V2", ["num_params_weights", "num_params_biases"]),
    ]:
        counted = dict(attributes, **{name: len(widths) for name in counts})
        weights, biases = t.op("CudnnRNNParamsToCanonical" + version, *sizes, parameters, **counted)
        joined = t.op("CudnnRNNCanonicalToParams" + version, *sizes, weights, biases, **attributes)
        for left, right in zip(parts + [flat], t.on_target(weights + biases + [joined])):
            np.testing.assert_array_equal(left, right)


@case
def dropout_between_layers(t):
    """Both layers pass their input on, so outputs and gradients show the mask."""
    identity, zero = np.eye(UNITS).ravel(), np.zeros(UNITS * UNITS)
    parameters = np.float32(np.concatenate([identity, zero] * 2 + [np.zeros(4 * UNITS)]))
    x, h = t.input(np.ones((50, 2, UNITS), np.float32)), np.zeros((2, 2, UNITS), np.float32)
    y = t.op("CudnnRNN", x, h, h, parameters, rnn_mode="rnn_relu", dropout=0.75, seed=1)[0]
    outputs, gradient = t.on_target([y, tf.gradients(y, x)[0]])
    assert set(outputs.flat) == {0, 4} and 0.6 < outputs.mean() < 1.4
    np.testing.assert_array_equal(outputs, gradient)


@case(each=["lstm", "gru"])
def keras_layer(t, mode):
    """Keras's own packing of the parameters, against its own cells."""
    import keras
    from keras.src.backend.tensorflow.rnn import _cudnn_gru, _cudnn_lstm

    gates, states = GATES[mode], 2 if mode == "lstm" else 1
    x = t.input(t.normal(BATCH, STEPS, INPUTS))
    first = [t.input(t.normal(BATCH, UNITS)) for _ in range(states)]
    shapes = [
        (INPUTS, gates * UNITS),
        (UNITS, gates * UNITS),
        (4 * UNITS,) if states == 2 else (2, 3 * UNITS),
    ]
    weights = [t.input(t.normal(*shape)) for shape in shapes]
    plain = (keras.layers.LSTMCell if states == 2 else keras.layers.GRUCell)(UNITS)
    plain.kernel, plain.recurrent_kernel, plain.bias = weights
    outputs, state = [], first
    for step in range(STEPS):
        output, state = plain.call(x[:, step], state)
        outputs.append(output)
    options = {"mask": None, "time_major": False, "go_backwards": False, "return_sequences": True}
    fused = _cudnn_lstm if states == 2 else _cudnn_gru
    inputs = [x] + first + weights
    # Keras orders a GRU's gates for cuDNN only in a CUDA build of TensorFlow.
    build = {"is_cuda_build": True, "is_rocm_build": False}
    with mock.patch("tensorflow.sysconfig.get_build_info", return_value=build):
        check_equal(t, [tf.stack(outputs, 1)], lambda: [fused(*inputs, **options)[1]], inputs)
