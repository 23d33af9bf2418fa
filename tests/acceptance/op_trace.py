"""Finds the op types that sessions execute: pruned graphs plus the functions they call."""

from tensorflow.python.client.session import BaseSession
from tensorflow.python.util import nest


def _name(element):
    element = element.deref() if hasattr(element, "deref") else element
    return element.decode() if isinstance(element, bytes) else getattr(element, "name", element)


def _needed(graph_def, fetches, feeds):
    nodes = {node.name: node for node in graph_def.node}
    functions = {f.signature.name: f for f in graph_def.library.function}
    seen, pending, found = set(), list(fetches), []
    while pending:
        edge = pending.pop()
        name = edge.lstrip("^").split(":")[0]
        if name not in seen and edge not in feeds and edge + ":0" not in feeds:
            seen.add(name)
            found.append(nodes[name])
            pending.extend(nodes[name].input)
    types, entered = set(), set()
    while found:
        node = found.pop()
        types.add(node.op)
        called = {node.op}
        for attr in node.attr.values():
            called.update(f.name for f in [attr.func] + list(attr.list.func))
        for name in called.intersection(functions) - entered:
            entered.add(name)
            found.extend(functions[name].node_def)
    return types - set(functions)


def install():
    """Hooks every way of running a graph and returns the set that collects the op types."""
    types, done = set(), set()

    def hook(method, describe):
        original = getattr(BaseSession, method, None)

        def traced(sess, *args, **kwargs):
            fetches, feeds = (frozenset(map(_name, part)) for part in describe(*args, **kwargs))
            key = (sess.graph, fetches, feeds)
            if key not in done and not getattr(sess, "always_local", False):
                done.add(key)
                types.update(_needed(sess.graph.as_graph_def(), fetches, feeds))
            return original(sess, *args, **kwargs)

        if original:
            setattr(BaseSession, method, traced)

    hook("_do_run", lambda handle, targets, fetches, feeds, *_: (targets + fetches, feeds))
    hook("make_callable", lambda fetches, feed_list=(), **_: (nest.flatten(fetches), feed_list))
    hook("_make_callable_from_options", lambda o: (list(o.fetch) + list(o.target), o.feed))
    return types
