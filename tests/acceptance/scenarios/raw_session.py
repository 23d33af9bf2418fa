"""MasterService without a TensorFlow client, which would refuse to send malformed requests."""

import itertools

import grpc
import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

from scenarios.harness import (
    require,
)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """One protobuf field from an integer, text, bytes or a message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value % 2**64)
    if not isinstance(value, bytes):
        value = value.encode() if isinstance(value, str) else value.SerializeToString()
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(message):
    """{number: last value} of a message that has only varint and length-delimited fields."""
    stream, found = iter(message), {}

    def number(byte):
        return byte if byte < 128 else byte & 127 | number(next(stream)) << 7

    for byte in stream:
        tag, value = number(byte), number(next(stream))
        found[tag >> 3] = bytes(itertools.islice(stream, value)) if tag & 7 == 2 else value
    return found


class RawSession:
    def __init__(self, server, graph=None, deadline=20):
        self.channel, self.deadline = (
            grpc.insecure_channel(server.target[len("grpc://") :]),
            deadline,
        )
        reply = self.call("CreateSession", field(1, graph or tf.get_default_graph().as_graph_def()))
        self.handle, self.version = reply[1], reply.get(2, 0)

    def call(self, method, request):
        return fields(
            self.channel.unary_unary("/tensorflow.MasterService/" + method)(request, self.deadline)
        )

    def extend(self, graph):
        self.version = self.call(
            "ExtendSession", field(1, self.handle) + field(2, graph) + field(3, self.version)
        )[4]

    def run(self, fetch, feeds=None, request_id=0, timeout_ms=0):
        """Fetches one tensor by name. Feeds are {name: TensorProto}."""
        request = (
            field(1, self.handle)
            + field(3, fetch)
            + field(5, tf.RunOptions(timeout_in_ms=timeout_ms))
        )
        request += b"".join(
            field(2, field(1, name) + field(2, tensor)) for name, tensor in (feeds or {}).items()
        )
        reply = self.call("RunStep", request + field(8, request_id))
        return tf.make_ndarray(TensorProto.FromString(fields(reply[1])[2]))


def require_refusal(server, what, request, right=None):
    """The server must answer with an error of its own, or with `right` if there is one."""
    server.note(what)
    try:
        result = request()
    except grpc.RpcError as error:
        silent = error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
        require(not silent, "no answer (%s)" % error.code().name)
    else:
        require(
            right is not None and np.array_equal(result, right), "accepted, giving %r" % (result,)
        )
