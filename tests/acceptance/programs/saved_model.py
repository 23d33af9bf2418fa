"""A local SavedModel is loaded into the target, served, fine-tuned and exported back."""

from common import ALL, regression, tf, train

GROUP = "state"
VERSIONS = ALL
V2 = True


def export(sess, path):
    x, y = [
        tf.saved_model.utils.build_tensor_info(sess.graph.get_tensor_by_name(name))
        for name in ("x:0", "y:0")
    ]
    signature = tf.saved_model.signature_def_utils.build_signature_def(
        {"x": x}, {"y": y}, "predict"
    )
    builder = tf.saved_model.builder.SavedModelBuilder(path)
    builder.add_meta_graph_and_variables(sess, ["serve"], {"predict": signature})
    builder.save()


def serve(sess, path, data):
    signature = tf.saved_model.loader.load(sess, ["serve"], path).signature_def["predict"]
    return sess.run(signature.outputs["y"].name, {signature.inputs["x"].name: data})


def run(env):
    loss, step, feed = regression(env)
    local = env.start(local=True)
    train(local, step, loss, feed)
    export(local, env.path("trained"))

    data = env.normal(5, 4)
    with env.graph():
        sess = env.session()
        results = {
            "served": serve(sess, env.path("trained"), data),
            "losses": train(sess, step.name, loss.name, {"x:0": data}),
        }
        export(sess, env.path("tuned"))
    with env.graph():
        results["tuned"] = serve(env.session(local=True), env.path("tuned"), data)
    return results
