"""The optimizers' updates, in every form."""

import numpy as np

from tests.ops.harness import FLOATS, OLD_CLIENTS, case, tf

ADAM = [0.8, 0.9, 0.1, 0.9, 0.95, 0.01, "grad"]
NESTEROV = [{}, {"use_nesterov": True}]
FROZEN = [{}, {"update_slots": False}]
MULTIPLIED = [{}, {"multiply_linear_by_lr": True}]

# The number of variables, the inputs after them, and the attributes to try.
OPTIMIZERS = {
    "AdaMax": (3, ADAM[1:], [{}]),
    "Adadelta": (3, [0.5, 0.9, 0.01, "grad"], [{}]),
    "Adagrad": (2, [0.1, "grad"], FROZEN),
    "AdagradDA": (3, ["grad", 0.1, 0.2, 0.3, np.int64(3)], [{}]),
    "AdagradV2": (2, [0.1, 0.01, "grad"], FROZEN),
    "Adam": (3, ADAM, NESTEROV),
    "AdamWithAmsgrad": (4, ADAM, [{}]),
    "AddSign": (2, [0.1, 1.5, 0.7, 0.9, "grad"], [{}]),
    "CenteredRMSProp": (4, [0.1, 0.9, 0.5, 0.01, "grad"], [{}]),
    "Ftrl": (3, ["grad", 0.5, 0.4, 0.3, -0.5], MULTIPLIED),
    "FtrlV2": (3, ["grad", 0.5, 0.4, 0.3, 0.2, -0.7], MULTIPLIED),
    "GradientDescent": (1, [0.1, "grad"], [{}]),
    "KerasMomentum": (2, [0.1, "grad", 0.9], NESTEROV),
    "Momentum": (2, [0.1, "grad", 0.9], NESTEROV),
    "PowerSign": (2, [0.1, 1.5, 0.7, 0.9, "grad"], [{}]),
    "ProximalAdagrad": (2, [0.5, 0.4, 0.3, "grad"], [{}]),
    "ProximalGradientDescent": (1, [0.5, 0.4, 0.3, "grad"], [{}]),
    "RMSProp": (3, [0.1, 0.9, 0.5, 0.01, "grad"], [{}]),
}


def make_update(t, optimizer, op, dtype=np.float32, shape=(5, 3), indices=None, grad=None, **more):
    """The update's node, and its variables."""
    count, inputs, _ = OPTIMIZERS[optimizer]
    resource = op.startswith("Resource")
    # Later slots are greater, which keeps the centered variance positive.
    values = [t.normal(*shape, dtype=dtype)]
    values += [t.uniform(i - 0.9, i, *shape, dtype=dtype) for i in range(1, count)]
    variables = [tf.Variable(value, use_resource=resource) for value in values]
    arguments = [variable.handle if resource else variable for variable in variables]
    for value in inputs:
        if value != "grad":
            arguments.append(
                value if isinstance(value, np.int64) else np.array(value).astype(dtype)
            )
        elif indices is None:
            arguments.append(t.normal(*shape, dtype=dtype) if grad is None else grad)
        else:
            arguments += [t.normal(len(indices), *shape[1:], dtype=dtype), indices]
    return t.op(op, *arguments, **more), variables


@case(each=sorted(OPTIMIZERS))
def update(t, optimizer):
    made = []
    for form in ("Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"):
        op = form + optimizer
        if not hasattr(tf.raw_ops, op):
            continue
        rows = {"indices": np.int32([3, 0, 4])} if "Sparse" in form else {}
        made += [make_update(t, optimizer, op, **rows, **more) for more in OPTIMIZERS[optimizer][2]]
        if form == "SparseApply":
            for indices in (np.int64([1, 4, 1, 0, 1, 4]), np.int32([])):
                made.append(make_update(t, optimizer, op, np.float64, indices=indices))
        if form == "ResourceApply":
            made += [make_update(t, optimizer, op, np.float64, shape) for shape in [(), (0, 2)]]
    t.initialize()
    for _ in range(2):
        t.run([node for node, _ in made])
    t.run([variables for _, variables in made])


@case
def update_types(t):
    made = [make_update(t, "Adam", "ResourceApplyAdam", dtype) for dtype in FLOATS]
    t.initialize()
    t.run([node for node, _ in made])
    t.run([variables for _, variables in made])


@case
def update_mistakes(t):
    misshapen, variables = make_update(t, "Momentum", "ApplyMomentum", grad=t.normal(5, 2))
    outside, _ = make_update(t, "Adagrad", "SparseApplyAdagrad", indices=np.int32([5]))
    t.error(outside, match="uninitialized")
    t.initialize()
    t.error(misshapen, match="var and grad do not have the same shape")
    t.error(outside, match="5 is not in [0, 5)")
    t.error(t.op("ApplyGradientDescent", variables[0], t.normal(2), t.normal(5, 3)), match="scalar")
    t.run(variables)


@case(clients=OLD_CLIENTS)
def optimizers_of_old_clients(t):
    steps = []
    names = ["Adagrad", "Adam", "Ftrl", "ProximalAdagrad", "RMSProp"]
    for name in [*names, "Adadelta"]:
        table, weights = tf.Variable(t.normal(6, 3)), tf.Variable(t.normal(3))
        loss = tf.reduce_sum(tf.square(tf.gather(table, t.input(np.int32([1, 4, 1]))) - weights))
        steps.append(getattr(tf.train, name + "Optimizer")(0.1).minimize(loss))
    t.initialize()
    for _ in range(3):
        t.run(steps)
    t.run(tf.global_variables())
