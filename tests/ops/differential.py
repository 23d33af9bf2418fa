"""Runs one graph in TensorFlow and on a target, and compares what comes back."""

import numpy as np
from tensorflow.python.framework import op_def_library, op_def_registry
from tensorflow.python.util import nest

from tests.ops.agreement import difference
from tests.ops.sessions import VERSION, describe, open_session, tf


def _op_definition(name):
    """The op's OpDef, and the function that adds such a node to the default graph."""
    if not VERSION.startswith("1."):
        return op_def_registry.get(name), op_def_library.apply_op
    definition = op_def_registry.get_registered_ops()[name]
    library = op_def_library.OpDefLibrary()
    library.add_op(definition)
    return definition, library.apply_op


def _operations(fetches):
    for fetch in nest.flatten(fetches):
        if isinstance(fetch, (tf.SparseTensor, tf.IndexedSlices)):
            yield from _operations([fetch.indices, fetch.values])
            yield from _operations([] if fetch.dense_shape is None else [fetch.dense_shape])
        else:
            yield fetch if isinstance(fetch, tf.Operation) else fetch.op


def _outcome(session, fetches, feed):
    try:
        return session.run(fetches, feed)
    except tf.errors.OpError as error:
        return error


class Trial(object):
    """What a case is given. It builds in the default graph; see README.md."""

    def __init__(self, target):
        self.rng = np.random.RandomState(0)
        self.problems = []
        self.comparisons = 0
        self.oracle = open_session(None)
        self.session = open_session(target)
        self._values = {}
        self._pending = []

    def normal(self, *shape, dtype=np.float32):
        return np.asarray(self.rng.standard_normal(shape)).astype(dtype)

    def uniform(self, low, high, *shape, dtype=np.float32):
        return np.asarray(self.rng.uniform(low, high, shape)).astype(dtype)

    def integers(self, low, high, *shape, dtype=np.int32):
        return np.asarray(self.rng.randint(low, high, shape)).astype(dtype)

    def sample(self, dtype, *shape):
        """Small values of any type."""
        if dtype in (object, bytes, str):
            words = [b"w%d" % n for n in self.integers(0, 9, *shape).flat]
            return np.array(words, object).reshape(shape)
        kind = np.dtype(dtype).kind
        if kind in "biu":
            return self.integers(
                -9 if kind == "i" else 0, 2 if kind == "b" else 10, *shape, dtype=dtype
            )
        return self.normal(*shape, dtype=dtype)

    def input(self, value, dtype=None, static=True):
        """A placeholder that is fed `value`. The graph knows its shape only if `static`."""
        value = np.asarray(value, dtype)
        kind = tf.string if value.dtype.kind in "OSU" else tf.as_dtype(value.dtype)
        placeholder = tf.placeholder(kind, value.shape if static else None)
        self._values[placeholder.op] = value
        return placeholder

    def op(self, op_type, *inputs, **attributes):
        """A node of any op. NumPy inputs are fed, with shapes that the graph does not know."""

        def fed(value):
            if isinstance(value, (np.ndarray, np.generic)):
                return self.input(value, static=False)
            return [fed(part) for part in value] if isinstance(value, list) else value

        definition, apply_op = _op_definition(op_type)
        arguments = {arg.name: fed(value) for arg, value in zip(definition.input_arg, inputs)}
        inferred = {
            name
            for arg in definition.input_arg
            for name in (arg.type_attr, arg.number_attr, arg.type_list_attr)
        }
        for attribute in definition.attr:
            if attribute.HasField("default_value") and attribute.name not in inferred:
                arguments[attribute.name] = None  # Stands for the default.
        return apply_op(op_type, **dict(arguments, **attributes))

    def check(self, fetches, tolerance=None):
        """Compares stateless fetches. All the checks of a case share one step."""
        self._pending.append((fetches, tolerance))

    def gradients(self, y, xs, tolerance=None):
        """Checks `y` and its gradients under a random weighting, and returns those."""
        ys = nest.flatten(y)
        weights = [
            self.input(self.normal(*self._shape(y), dtype=y.dtype.as_numpy_dtype)) for y in ys
        ]
        gradients = [tf.convert_to_tensor(g) for g in tf.gradients(ys, xs, weights)]
        self.check(ys + gradients, tolerance)
        return gradients

    def run(self, fetches, feed=None, tolerance=None):
        """Runs a step on both sides now, compares, and returns TensorFlow's result."""
        expected, actual = self._both(fetches, feed)
        if isinstance(expected, Exception):
            raise AssertionError(
                "%s: TensorFlow gives %s" % (self._label(fetches), describe(expected))
            )
        self._compare(fetches, expected, actual, tolerance)
        return expected

    def error(self, fetches, feed=None, match=""):
        """Runs a step that must fail alike on both sides. The target's message holds `match`."""
        self._compare_errors(fetches, *self._both(fetches, feed), match=match)

    def step(self, fetches, feed=None):
        """Runs a step that must give the same results or fail alike. Returns what TF gave."""
        expected, actual = self._both(fetches, feed)
        if isinstance(expected, Exception):
            self._compare_errors(fetches, expected, actual, "")
        else:
            self._compare(fetches, expected, actual, None)
        return expected

    def on_target(self, fetches, feed=None):
        """Runs a step on the target alone, for results that a case judges by itself."""
        self.comparisons += 1
        return self.session.run(fetches, self._feed(fetches, feed))

    def initialize(self):
        self.run([tf.global_variables_initializer(), tf.local_variables_initializer()])

    def flush(self):
        """Runs the pending checks, and halves them to find those that raise."""
        batches, self._pending = [self._pending] if self._pending else [], []
        while batches and len(self.problems) < 20:
            batch = batches.pop()
            expected, actual = self._both([fetches for fetches, _ in batch], None)
            if not isinstance(expected, Exception) and not isinstance(actual, Exception):
                for (fetches, tolerance), left, right in zip(batch, expected, actual):
                    self._compare(fetches, left, right, tolerance)
            elif len(batch) > 1:
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            else:
                self._report(
                    batch[0][0],
                    "TensorFlow gives %s, the target %s" % (describe(expected), describe(actual)),
                )

    def close(self):
        self.oracle.close()
        self.session.close()

    def _shape(self, tensor):
        if tensor.get_shape().is_fully_defined():
            return tensor.get_shape().as_list()
        return np.shape(self.oracle.run(tensor, self._feed(tensor, None)))

    def _feed(self, fetches, feed):
        """`feed`, and the values of the inputs that the fetches need."""
        values, seen, pending = {}, set(), list(_operations(fetches))
        while pending:
            node = pending.pop()
            if node in seen:
                continue
            seen.add(node)
            if node in self._values:
                values[node.outputs[0]] = self._values[node]
            pending += [tensor.op for tensor in node.inputs] + list(node.control_inputs)
        values.update(feed or {})
        return values

    def _both(self, fetches, feed):
        feed = self._feed(fetches, feed)
        return _outcome(self.oracle, fetches, feed), _outcome(self.session, fetches, feed)

    def _compare(self, fetches, expected, actual, tolerance):
        self.comparisons += 1
        if isinstance(actual, Exception):
            self._report(fetches, "the target gives " + describe(actual))
            return
        for i, (left, right) in enumerate(zip(nest.flatten(expected), nest.flatten(actual))):
            problem = difference(left, right, tolerance)
            if problem:
                self._report(fetches, "result %d: %s" % (i, problem))

    def _compare_errors(self, fetches, expected, actual, match):
        self.comparisons += 1
        alike = isinstance(expected, Exception) and type(actual) is type(expected)
        if not alike or match not in actual.message:
            self._report(
                fetches,
                "TensorFlow gives %s, the target %s" % (describe(expected), describe(actual)),
            )

    def _label(self, fetches):
        node = next(_operations(fetches))
        inputs = [self._values.get(tensor.op) for tensor in node.inputs]
        described = ["..." if v is None else "%s%s" % (v.dtype, list(v.shape)) for v in inputs]
        return "%s(%s)" % (node.name, ", ".join(described))

    def _report(self, fetches, problem):
        self.problems.append("%s: %s" % (self._label(fetches), problem))
