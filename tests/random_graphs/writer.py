"""Writes a program of grammar.py as Python source, for the names of prelude.py."""

import copy
import itertools
import random

from tests.random_graphs import phrases

PARAMETERS = "x0, x1, rows, i0, i1, size, flag, v0, v1, token"


class Scope(object):
    """The names that a statement may use, oldest first.

    TensorFlow leaves unordered accesses to a variable to chance, so each waits for `token` and
    gives the next one.
    """

    def __init__(self):
        self.matrices = ["x0", "x1"]
        self.integers = ["i0", "i1"]
        self.token = "token"
        self.first_local = 0  # Gradients are taken only with respect to the block's own values.
        self.stateless = False

    def nested(self, matrices=(), integers=(), token=None):
        inner = copy.copy(self)
        inner.first_local = len(self.matrices)
        inner.matrices = self.matrices + list(matrices)
        inner.integers = self.integers + list(integers)
        inner.token = token or self.token
        inner.stateless = self.stateless or token is None
        return inner


def recent(rng, names):
    return names[-1 - int(rng.expovariate(0.45)) % len(names)]


def phrase(rng, scope, choices):
    operands = {key: recent(rng, scope.matrices) for key in "abc"}
    operands.update({key: recent(rng, scope.integers) for key in "ij"})
    return rng.choice(choices).format(v=rng.choice(["v0", "v1"]), **operands)


class Writer(object):
    """Has a method for each kind of statement, which returns its lines."""

    def __init__(self):
        self._numbers = itertools.count(2)

    def names(self, prefixes):
        return [prefix + str(next(self._numbers)) for prefix in prefixes.split()]

    def block(self, statements, scope):
        return [
            line
            for s in statements
            for line in getattr(self, s.kind)(random.Random(s.seed), scope, *s.blocks)
        ]

    def function(self, rng, parameters, statements, scope, result):
        """The name and the lines of a function. `result` is a phrase that may hold TOKEN."""
        (name,) = self.names("block")
        body = self.block(statements, scope)
        result = result.replace("LAST", scope.matrices[-1]).replace("TOKEN", scope.token)
        body.append("return " + phrase(rng, scope, [result]))
        return name, ["def %s(%s):" % (name, ", ".join(parameters))] + ["    " + s for s in body]

    def bind(self, scope, prefixes, expression):
        """Names results: x is a matrix, i an integer, token the next token, and _ is dropped."""
        names = self.names(prefixes)
        scope.matrices += [name for name in names if name[0] == "x"]
        scope.integers += [name for name in names if name[0] == "i"]
        scope.token = next((name for name in names if name[0] == "t"), scope.token)
        return ["%s = fit(%s)" % (", ".join(names), expression)]

    def formula(self, rng, scope):
        return self.bind(scope, "x", phrase(rng, scope, phrases.FORMULAS))

    def view(self, rng, scope):
        return self.bind(scope, "x", phrase(rng, scope, phrases.VIEWS))

    def dynamic(self, rng, scope):
        return self.bind(scope, "x", phrase(rng, scope, phrases.DYNAMIC))

    def integer(self, rng, scope):
        return self.bind(scope, "i", phrase(rng, scope, phrases.INTEGERS))

    def read(self, rng, scope, choices=phrases.READS, prefixes="x token"):
        if scope.stateless:
            return []
        access = phrase(rng, scope, choices)
        return self.bind(scope, prefixes, "after(%s, lambda: %s)" % (scope.token, access))

    def write(self, rng, scope):
        return self.read(rng, scope, phrases.WRITES, "_ token")

    def gradient(self, rng, scope):
        local = scope.matrices[scope.first_local :]
        if len(local) < 2:
            return []
        return self.bind(
            scope, "x", "tf.tanh(gradient(%s, %s))" % (local[-1], rng.choice(local[:-1]))
        )

    def branches(self, rng, scope, blocks):
        names, lines = [], []
        for block in blocks:
            inner = scope.nested(token=scope.token)
            name, body = self.function(rng, [], block, inner, "[LAST, {a}, {i}, TOKEN]")
            names.append(name)
            lines += body
        return ", ".join(names), lines

    def cond(self, rng, scope, *blocks):
        predicate = phrase(rng, scope, phrases.PREDICATES)
        names, lines = self.branches(rng, scope, blocks)
        return lines + self.bind(scope, "x x i token", "tf.cond(%s, %s)" % (predicate, names))

    def case(self, rng, scope, *blocks):
        index = recent(rng, scope.integers)
        names, lines = self.branches(rng, scope, blocks)
        return lines + self.bind(scope, "x x i token", "choose(%s %% 3, %s)" % (index, names))

    def loop(self, rng, scope, block, helper="repeat"):
        start = phrase(rng, scope, phrases.TRIP_COUNTS) + phrase(rng, scope, [", {a}, {b}, "])
        i, x, y, token = parameters = self.names("i x x token")
        result = rng.choice(["LAST, {a}", "LAST, " + y, "%s, LAST" % y, "{a}, " + x]) + ", TOKEN"
        name, lines = self.function(
            rng, parameters, block, scope.nested([y, x], [i], token), result
        )
        call = "%s(%s, %s%s)" % (helper, name, start, scope.token)
        return lines + self.bind(scope, "x x token", call)

    def growing_loop(self, rng, scope, block):
        return self.loop(rng, scope, block, "repeat_growing")

    def array_loop(self, rng, scope, block):
        return self.loop(
            rng, scope, block, rng.choice(["repeat_into_array", "repeat_into_dynamic_array"])
        )

    def scan(self, rng, scope, block):
        start = phrase(rng, scope, ["[{a}, {b}, {c}], {b}, "]) + scope.token
        x, y, token = parameters = self.names("x x token")
        inner = scope.nested([x, y], token=token)
        name, lines = self.function(rng, parameters, block, inner, "tf.tanh(LAST + %s), TOKEN" % x)
        return lines + self.bind(scope, "x x token", "scan(%s, %s)" % (name, start))

    def map(self, rng, scope, block):
        elements = phrase(rng, scope, ["tf.stack([{a}, {b}])", "tf.expand_dims(rows, 1) * {a}"])
        parameters = self.names("x")
        name, lines = self.function(rng, parameters, block, scope.nested(parameters), "LAST")
        return lines + self.bind(
            scope, "x", "tf.reduce_mean(tf.map_fn(%s, %s), 0)" % (name, elements)
        )

    def call(self, rng, scope, block):
        arguments = phrase(rng, scope, ["{a}, "]) + scope.token
        x, token = parameters = self.names("x token")
        inner = scope.nested([x], token=token)
        name, lines = self.function(rng, parameters, block, inner, "LAST, {a}, TOKEN")
        return lines + self.bind(scope, "x x token", "function(%s)(%s)" % (name, arguments))


def source_of(statements, seed):
    """Defines `program`, which returns the tensors to fetch."""
    rng, scope = random.Random(seed), Scope()
    result = rng.choice(["[LAST, {a}, {i}]", "[LAST, gradient(LAST, x0), gradient(LAST, x1)]"])
    body = Writer().block(statements, scope)
    result = phrase(rng, scope, [result.replace("LAST", scope.matrices[-1])])
    body.append("return %s + [%s]" % (result, scope.token))
    return "def program(%s):\n    %s\n" % (PARAMETERS, "\n    ".join(body))
