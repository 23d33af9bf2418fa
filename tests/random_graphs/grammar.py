"""Random programs, as trees that stay valid when any statement is taken out.

A statement knows only its kind and a seed. It picks its operands when it is written out, from
whatever is in scope then, and every value in scope is a square matrix of one size.
"""

import collections
import random

Statement = collections.namedtuple("Statement", "kind seed blocks")

# kind: (weight, number of nested blocks)
KINDS = {
    "formula": (10, 0),
    "view": (7, 0),
    "dynamic": (2, 0),
    "integer": (2, 0),
    "read": (3, 0),
    "write": (4, 0),
    "gradient": (1, 0),
    "cond": (4, 2),
    "case": (1, 3),
    "loop": (3, 1),
    "growing_loop": (1, 1),
    "array_loop": (1, 1),
    "scan": (1, 1),
    "map": (1, 1),
    "call": (1, 1),
}
MAX_DEPTH = 3


def random_block(rng, depth=0):
    kinds = [kind for kind in sorted(KINDS) if depth < MAX_DEPTH or not KINDS[kind][1]]
    weights = [KINDS[kind][0] for kind in kinds]
    length = rng.randint(3, 9) if depth == 0 else rng.randint(0, 4 - depth // 2)
    return tuple(
        Statement(
            kind,
            rng.getrandbits(32),
            tuple(random_block(rng, depth + 1) for _ in range(KINDS[kind][1])),
        )
        for kind in rng.choices(kinds, weights, k=length)
    )


def random_program(seed):
    return random_block(random.Random(seed))


def simplifications(block):
    """The blocks that lack one statement, or have the inside of one in its place."""
    for i, statement in enumerate(block):
        for replacement in ((),) + statement.blocks:
            yield block[:i] + replacement + block[i + 1 :]
    for i, statement in enumerate(block):
        for j, inner in enumerate(statement.blocks):
            for simpler in simplifications(inner):
                blocks = statement.blocks[:j] + (simpler,) + statement.blocks[j + 1 :]
                yield block[:i] + (statement._replace(blocks=blocks),) + block[i + 1 :]


def shrink(block, fails):
    """A block for which `fails` holds, as it does for `block`, and for no simplification."""
    while True:
        simpler = next(filter(fails, simplifications(block)), None)
        if simpler is None:
            return block
        block = simpler
