"""Malformed requests. A sound one runs first, so that a refusal is owed to the damage alone."""

import itertools

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

from scenarios.harness import (
    require_equal,
    scenario,
)
from scenarios.loads import long_loop
from scenarios.raw_session import RawSession, field, require_refusal, varint


def tensor(dims, content=b"", dtype=tf.float32, **values):
    return TensorProto(
        dtype=dtype.as_datatype_enum,
        tensor_shape={"dim": [{"size": size} for size in dims]},
        tensor_content=content,
        **values,
    )


class Specimen:
    """The step y = -(x @ k), with x fed, to be sent with one thing wrong."""

    X, Y = tensor([1, 2], np.float32([1, 2]).tobytes()), [[-11]]

    def __init__(self, server):
        x, k = (
            tf.placeholder(tf.float32, [None, None], name="x"),
            tf.constant([[3.0], [4.0]], name="k"),
        )
        tf.negative(tf.matmul(x, k, name="dot"), name="y")
        self.server, self.graph = server, tf.get_default_graph().as_graph_def()
        require_equal("the sound step's result", self.run(self.graph, self.X), self.Y)

    def run(self, graph, x):
        return RawSession(self.server, graph).run("y:0", {"x:0": x})

    def with_feed(self, what, x):
        require_refusal(self.server, what, lambda: self.run(self.graph, x))

    def with_node(self, what, name, right=None, inputs=None, **attributes):
        """Replaces the node's inputs or attributes. An attribute of None is removed."""
        graph = tf.GraphDef.FromString(self.graph.SerializeToString())
        node = next(node for node in graph.node if node.name == name)
        if inputs is not None:
            node.input[:] = inputs
        for key, value in attributes.items():
            del node.attr[key]
            if value is not None:
                node.attr[key].CopyFrom(tf.AttrValue(**value))
        require_refusal(self.server, what, lambda: self.run(graph, self.X), right)


@scenario()
def malformed_tensor_bytes(server):
    specimen = Specimen(server)
    for size in 4, 7, 12:
        specimen.with_feed("feed of %d bytes" % size, tensor([1, 2], bytes(size)))
        specimen.with_node(
            "constant of %d bytes" % size, "k", value={"tensor": tensor([2, 1], bytes(size))}
        )
    specimen.with_feed("feed of 8 bytes for 8 MB", tensor([10**6, 2], bytes(8)))
    text = tf.identity(tf.placeholder(tf.string, name="text"))
    require_refusal(
        server,
        "string longer than its bytes",
        lambda: RawSession(server).run(
            text.name, {"text:0": tensor([1], varint(10**6) + b"ab", tf.string)}
        ),
    )


@scenario()
def malformed_dimensions(server):
    specimen = Specimen(server)
    for dims in [-1, 2], [-2, -1], [2**32, 2**32], [2**61, 2]:  # The last overflows only in bytes.
        specimen.with_feed("feed of shape %s" % dims, tensor(dims, float_val=[1]))
        specimen.with_node(
            "constant of shape %s" % dims, "k", value={"tensor": tensor(dims, float_val=[1])}
        )
        filled = tf.fill(tf.placeholder(tf.int64), 1.0)
        require_refusal(
            server,
            "fill of shape %s" % dims,
            lambda: RawSession(server).run(
                filled.name, {filled.op.inputs[0].name: tf.make_tensor_proto(dims, tf.int64)}
            ),
        )


@scenario()
def malformed_feed_dtype(server):
    specimen = Specimen(server)
    for value in np.int32([[1, 2]]), np.float64([[1, 2]]), np.uint8([[1, 2]]), [["a", "b"]]:
        specimen.with_feed("feed of %s" % np.asarray(value).dtype, tf.make_tensor_proto(value))
    for number in 0, 99:
        feed = tensor([1, 2], bytes(8))
        feed.dtype = number
        specimen.with_feed("feed of dtype number %d" % number, feed)


@scenario()
def malformed_cycle(server):
    specimen = Specimen(server)
    specimen.with_node("node that is its own input", "y", inputs=["y"])
    specimen.with_node("data cycle", "dot", inputs=["x", "y"])
    specimen.with_node("control cycle", "k", inputs=["^y"])
    iterations, result = long_loop()
    graph = tf.get_default_graph().as_graph_def()
    for node in graph.node:
        if node.op == "NextIteration":
            node.op = "Identity"
    require_refusal(
        server,
        "loop without NextIteration",
        lambda: RawSession(server, graph).run(
            result.name, {iterations.name: tf.make_tensor_proto(100, tf.int64)}
        ),
        right=2,
    )


@scenario()
def malformed_inputs(server):
    specimen = Specimen(server)
    for inputs in (
        ["x", "absent"],
        ["x"],
        [],
        ["x", "k", "k"],
        ["x", "k:7"],
        ["x", "k:-2"],
        ["x", ""],
        ["x", "^k"],
    ):
        specimen.with_node("inputs %s" % inputs, "dot", inputs=inputs)


@scenario()
def malformed_attributes(server):
    specimen = Specimen(server)
    specimen.with_node("constant without a value", "k", value=None)
    specimen.with_node("number as a constant's value", "k", value={"i": 3})
    specimen.with_node(
        "constant of another dtype than it claims",
        "k",
        value={"tensor": tensor([2, 1], b"\3\4", tf.uint8)},
        right=Specimen.Y,
    )
    specimen.with_node("no T", "dot", T=None, right=Specimen.Y)
    specimen.with_node("text as T", "dot", T={"s": b"float"}, right=Specimen.Y)
    specimen.with_node(
        "T unlike the inputs", "dot", T={"type": tf.float64.as_datatype_enum}, right=Specimen.Y
    )
    specimen.with_node("list as a flag", "dot", transpose_a={"list": {"i": [0]}}, right=Specimen.Y)


@scenario()
def malformed_recursive_function(server):
    float32 = tf.float32.as_datatype_enum

    def call(name, function, argument):
        types = {"list": {"type": [float32]}}
        return tf.NodeDef(
            name=name,
            op="PartitionedCall",
            input=[argument],
            attr={"f": {"func": {"name": function}}, "Tin": types, "Tout": types},
        )

    def run(**callees):
        """Fetches f(3), where each function negates its callee's result, or else its argument."""
        graph = tf.get_default_graph().as_graph_def()
        graph.node.append(call("y", "f", "x"))
        for name, callee in callees.items():
            body = [call("inner", callee, "a")] if callee else []
            body.append(
                tf.NodeDef(
                    name="minus",
                    op="Neg",
                    input=["inner:output:0" if callee else "a"],
                    attr={"T": {"type": float32}},
                )
            )
            graph.library.function.add(
                node_def=body,
                ret={"b": "minus:y:0"},
                signature={
                    "name": name,
                    "input_arg": [{"name": "a", "type": float32}],
                    "output_arg": [{"name": "b", "type": float32}],
                },
            )
        return RawSession(server, graph).run("y:0", {"x:0": tf.make_tensor_proto(3.0)})

    tf.placeholder(tf.float32, [], name="x")
    require_equal("the sound call's result", run(f="g", g=None), 3)
    require_refusal(server, "undefined function", lambda: run(f="g"))
    require_refusal(server, "f calls f", lambda: run(f="f"))
    require_refusal(server, "f calls g calls f", lambda: run(f="g", g="f"))


@scenario(seconds=120)
def malformed_chain_of_100000_nodes(server):
    def run(length):
        graph = tf.get_default_graph().as_graph_def()
        for number in range(length):
            graph.node.add(
                name="n%d" % (number + 1),
                op="AddV2",
                input=["n%d" % number, "n0"],
                attr={"T": {"type": tf.float32.as_datatype_enum}},
            )
        return RawSession(server, graph, deadline=100).run(
            "n%d:0" % length, {"n0:0": tf.make_tensor_proto([1.0, 2.0])}
        )

    tf.placeholder(tf.float32, [2], name="n0")
    require_equal("a short chain's result", run(10), [11, 22])
    require_refusal(server, "the long chain", lambda: run(100000), right=[100001, 200002])


@scenario()
def malformed_integer_division(server):
    for dtype, (divide, sound) in itertools.product(
        [tf.int32, tf.int64], [(tf.floordiv, 3), (tf.floormod, 1)]
    ):
        a, b = tf.placeholder(dtype, []), tf.placeholder(dtype, [])
        result, folded = divide(a, b), divide(tf.constant(7, dtype), tf.constant(0, dtype))
        session, what = RawSession(server), "%s %s" % (dtype.name, result.op.type)

        def run(*values):
            return session.run(
                result.name,
                {p.name: tf.make_tensor_proto(v, dtype) for p, v in zip((a, b), values)},
            )

        require_equal(what, run(7, 2), sound)
        require_refusal(server, what + " by zero", lambda: run(7, 0))
        require_refusal(server, what + " by a constant zero", lambda: session.run(folded.name))
        require_refusal(
            server,
            what + " of the minimum by -1",
            lambda: run(dtype.min, -1),
            right=dtype.min if divide is tf.floordiv else 0,
        )


@scenario()
def malformed_scatter_index(server):
    index = tf.placeholder(tf.int64, [1])
    scatters = {tf.scatter_add: index, tf.scatter_nd_update: index[:, None]}
    for use_resource, (scatter, indices) in itertools.product([False, True], scatters.items()):
        table = tf.Variable(tf.zeros([4, 2]), use_resource=use_resource)
        with tf.control_dependencies([table.initializer]):
            initial = table.read_value()
        update, read = tf.identity(scatter(table, indices, [[1.0, 1.0]])), table.read_value()
        session, want = RawSession(server), [[0, 0]] * 3 + [[1, 1]]
        session.run(initial.name)

        def run(row):
            return session.run(update.name, {index.name: tf.make_tensor_proto([row], tf.int64)})

        require_equal("the sound scatter's result", run(3), want)
        for row in 4, -5, 2**32, 2**62:
            require_refusal(
                server,
                "%s of %s at row %d" % (scatter.__name__, table.op.type, row),
                lambda: run(row),
            )
            require_equal("the table", session.run(read.name), want)


@scenario()
def malformed_garbage_bytes(server):
    specimen, session = Specimen(server), RawSession(server)
    garbage = {
        "noise": b"\xff" * 11 + np.random.RandomState(0).bytes(4096),
        "half a message": field(1, specimen.graph)[:-20],
        "a length of 2 GB": b"\x0a" + varint(2**31 - 1),
    }
    methods = [
        "CreateSession",
        "ExtendSession",
        "RunStep",
        "PartialRunSetup",
        "MakeCallable",
        "RunCallable",
        "CloseSession",
    ]
    for method, (what, request) in itertools.product(methods, garbage.items()):
        require_refusal(server, "%s to %s" % (what, method), lambda: session.call(method, request))
    require_equal("the sound step's result", session.run("y:0", {"x:0": Specimen.X}), Specimen.Y)
