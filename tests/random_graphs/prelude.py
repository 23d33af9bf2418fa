"""What the source of a random program may name."""

from tensorflow.python.ops import gen_data_flow_ops as data_flow_ops

from tests.ops.sessions import VERSION, tf

N = 4  # The size of every matrix, a multiple of 4. Each experiment sets it.


def fit(results):
    """Tells the graph the shapes of results, as loops require."""
    for result in results if isinstance(results, (list, tuple)) else [results]:
        if isinstance(result, tf.Tensor):
            result.set_shape([N, N] if result.dtype.is_floating else [])
    return results


def after(token, access):
    """Runs `access` once `token` is ready. Returns its result and the next token."""
    with tf.control_dependencies([tf.identity(token)]):
        result = access()
    with tf.control_dependencies([result]):
        return result, token + 1


def whole_product(a, b):
    """Its bits do not depend on the order of summation."""
    return tf.matmul(*[tf.cast(x > 0.123, x.dtype) + 1 for x in (a, b)])


def bits(x):
    return tf.bitcast(tf.stop_gradient(x), tf.int32 if x.dtype == tf.float32 else tf.int64)


def number_of(integers, like):
    return tf.stop_gradient(tf.cast(integers % 251, like.dtype) / 251)


def across_a_wait(x):
    with tf.control_dependencies([x]):
        staged = data_flow_ops.stage([tf.constant(1, x.dtype)], shared_name=x.dtype.name)
    with tf.control_dependencies([staged]):
        return x * tf.reshape(data_flow_ops.unstage([x.dtype], shared_name=x.dtype.name)[0], [])


def gradient(y, x):
    (result,) = tf.gradients(tf.reduce_sum(tf.sin(y)), x)
    return tf.zeros_like(x) if result is None else tf.convert_to_tensor(result)


def _functional():
    return VERSION.startswith("2.") and tf.control_flow_v2_enabled()


def choose(index, first, second, other):
    if _functional():
        return tf.switch_case(index, [first, second, other])
    return tf.cond(index < 1, first, lambda: tf.cond(index < 2, second, other))


def function(body):
    return tf.function(body, autograph=False) if _functional() else body


def _loop(count, step, state, shapes=None):
    """Calls step(i, *state) `count` times."""
    if shapes:
        shapes = [tf.TensorShape(shape) for shape in [[]] + shapes]
    results = tf.while_loop(
        lambda i, *_: i < count,
        lambda i, *rest: [i + 1] + step(i, *rest),
        [tf.constant(0)] + state,
        shapes,
    )
    return results[1:]


def repeat(body, count, x, y, token):
    return _loop(count, lambda i, *state: list(body(i % N, *state)), [x, y, token])


def repeat_growing(body, count, x, y, token):
    """Keeps every x in one tensor, which grows."""

    def step(i, history, y, token):
        x, y, token = body(i % N, fit(history[-N:]), y, token)
        return [tf.concat([history, x], 0), y, token]

    history, y, token = _loop(count, step, [x, y, token], [[None, N], [N, N], []])
    return tf.reduce_mean(tf.reshape(history, [-1, N, N]), 0), y, token


def repeat_into_array(body, count, x, y, token, dynamic=False):
    """Keeps every x in a TensorArray."""

    def step(i, array, y, token):
        x, y, token = body(i % N, fit(array.read(i)), y, token)
        return [array.write(i + 1, x), y, token]

    array = tf.TensorArray(x.dtype, 1 if dynamic else count + 1, dynamic, clear_after_read=False)
    array, y, token = _loop(count, step, [array.write(0, x), y, token])
    return tf.reduce_mean(array.stack(), 0), y, token


def repeat_into_dynamic_array(*arguments):
    return repeat_into_array(*arguments, dynamic=True)


def scan(body, elements, start, token):
    states, tokens = tf.scan(
        lambda state, x: body(state[0], x, state[1]), tf.stack(elements), (start, token)
    )
    return states[-1], tf.reduce_mean(states, 0), tokens[-1]
