"""A node with one input inside a while_loop and one outside is refused; the loop itself runs."""

from common import tf

GROUP = "basics"
VERSIONS = ("1.14", "2.19")  # A real 1.1 server misses the error that a local 1.1 session reports.


def run(env):
    total = tf.while_loop(lambda i: i < 5, lambda i: tf.add(i, 2, "inside"), [0], name="loop")
    results = {"total": env.session().run(total)}

    # These clients refuse to build such a node, so it is added to the GraphDef.
    graph_def = total.graph.as_graph_def()
    mixed = graph_def.node.add(name="mixed", op="Add", input=["loop/inside", total.name])
    mixed.attr["T"].type = tf.int32.as_datatype_enum
    with env.graph():
        tf.import_graph_def(graph_def, name="")
        try:
            env.session().run("mixed:0")
        except tf.errors.InvalidArgumentError as error:
            results["message"] = "has inputs from different frames" in error.message
    return results
