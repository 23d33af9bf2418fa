"""String ops, conversions, hashes and printing."""

import time

import numpy as np

from tests.ops.harness import ALL_CLIENTS, ALL_TYPES, INTEGERS, REALS, SPECIAL, case, tf


def strings(*values):
    return np.array(values, object)


TEXTS = strings(b"Hello  World ", b"", b" a,b,,c", "h\u00e9\u20acllo".encode(), b"\t x\n")
NONE = strings()
WORD = np.array(b"word", object)


@case(each=["StringLower", "StringUpper", "StringStrip", "StringLength", "EncodeBase64"])
def each_string(t, name):
    t.check([t.op(name, x) for x in (TEXTS, NONE, WORD, TEXTS[:4].reshape(2, 2))])


@case
def base64_and_characters(t):
    t.check(t.op("StringLength", TEXTS, unit="UTF8_CHAR"))
    for pad in (False, True):
        encoded = t.op("EncodeBase64", TEXTS, pad=pad)
        t.check([encoded, t.op("DecodeBase64", encoded)])
    t.error(t.op("DecodeBase64", strings(b"a+b/")), match="base64")


@case
def substrings(t):
    words = strings(b"abcdef", "\u00e9\u20acxyz".encode())
    for unit in ("BYTE", "UTF8_CHAR"):
        for position, length in ((1, 2), (-2, 9), (5, 1), (0, -1), ([0, 2], [1, 0])):
            t.check(t.op("Substr", words, np.int32(position), np.int32(length), unit=unit))
    t.check(t.op("Substr", words[:1], np.int64([0, 1, 2]), np.int64([2, 2, 2])))
    t.error(t.op("Substr", words, np.int32(7), np.int32(1)), match="out of range")


@case
def joins(t):
    cube = t.sample(object, 2, 3, 2)
    t.check(t.op("StringJoin", [cube, WORD, cube], separator="-"))
    t.check(t.op("StringJoin", [NONE, WORD]))
    t.error(t.op("StringJoin", [cube, TEXTS]), match="do not match")
    for axes in ([0], [-1], [0, 2], [2, 0], [2, 1, 0], []):
        for keep in (False, True):
            t.check(t.op("ReduceJoin", cube, np.int32(axes), keep_dims=keep, separator="/"))
    t.check(t.op("ReduceJoin", t.sample(object, 2, 0), np.int32(1)))


@case
def splits(t):
    for texts in (TEXTS, NONE):
        for separator in (b" ", b", ", b",", b""):
            separator = np.array(separator, object)
            for skip in (False, True):
                t.check(t.op("StringSplit", texts, separator, skip_empty=skip))
            for most in (-1, 1):
                t.check(t.op("StringSplitV2", texts, separator, maxsplit=most))


@case
def regular_expressions(t):
    pattern, rewrite = np.array(b"(l+|,)(.)", object), np.array(b"\\2<\\1>", object)
    t.check(t.op("StaticRegexFullMatch", TEXTS, pattern=".*l+o.*"))
    t.check(t.op("RegexFullMatch", TEXTS, np.array(b".*,.", object)))
    for everywhere in (False, True):
        t.check(t.op("RegexReplace", TEXTS, pattern, rewrite, replace_global=everywhere))
        t.check(
            t.op("StaticRegexReplace", TEXTS, pattern=r"\s", rewrite="_", replace_global=everywhere)
        )
    t.error(t.op("RegexFullMatch", TEXTS, np.array(b"(", object)), match="Invalid pattern")


@case(clients=ALL_CLIENTS)
def hash_buckets(t):
    texts = strings(*[t.rng.bytes(length) for length in list(range(200)) + [1000]])
    for buckets in (7, 2**62 + 1):
        t.check(t.op("StringToHashBucket", texts, num_buckets=buckets))
        t.check(t.op("StringToHashBucketFast", texts, num_buckets=buckets))
        t.check(t.op("StringToHashBucketStrong", texts, num_buckets=buckets, key=[3, 2**40]))


@case
def crosses(t):
    words = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], t.input(t.sample(object, 3)), [3, 2])
    features = [words, t.input(t.integers(0, 9, 3, 2, dtype=np.int64))]
    t.check([tf.sparse.cross(features), tf.sparse.cross_hashed(features)])
    t.check(tf.sparse.cross_hashed(features + [t.input(t.sample(object, 3, 1))], 100, 5))


@case
def numbers_as_strings(t):
    for dtype in INTEGERS + REALS + [np.bool_]:
        t.check(t.op("AsString", t.sample(dtype, 2, 3)))
    x = np.float32(SPECIAL + [1234.5678, 1e-7])
    for attributes in ({"precision": 2}, {"scientific": True}, {"shortest": True, "width": 9}):
        t.check(t.op("AsString", x, **attributes))
    t.check(t.op("AsString", np.int32([-5, 17]), width=5, fill="0"))
    t.error(t.op("AsString", np.int32(1), precision=2))


@case
def strings_as_numbers(t):
    for dtype in (tf.int32, tf.int64, tf.uint32, tf.uint64):
        t.check(t.op("StringToNumber", strings(b"12", b" 7 ", b"0"), out_type=dtype))
    for dtype in (tf.float32, tf.float64):
        t.check(t.op("StringToNumber", strings(b"-1.5e3", b"inf", b"nan", b".5"), out_type=dtype))
    for text in (b"1.5", b"", b"3000000000"):
        t.error(t.op("StringToNumber", strings(text), out_type=tf.int32), match="could not")


@case
def raw_bytes(t):
    data = strings(b"\0\1\2\3\4\5\6\7", b"\1\0\0\1\1\1\0\1")
    for dtype in (tf.uint8, tf.int16, tf.int32, tf.int64, tf.float16, tf.float32, tf.float64):
        for little in (False, True):
            t.check(t.op("DecodeRaw", data, out_type=dtype, little_endian=little))
    t.check(t.op("DecodeRaw", NONE, out_type=tf.int32))
    t.check(t.op("DecodePaddedRaw", strings(b"ab", b"abcdefgh"), np.int32(4), out_type=tf.int16))
    t.error(t.op("DecodeRaw", TEXTS, out_type=tf.uint8), match="same size")
    t.error(t.op("DecodeRaw", strings(b"abc"), out_type=tf.int16), match="not a multiple")


@case
def csv(t):
    defaults = [np.int32([7]), np.float32([]), strings(b"none"), np.int64([0])]
    t.check(
        t.op(
            "DecodeCSV",
            strings(b'1,2.5,"a,""b""",4', b",3,,", b'NA,"1",x,9'),
            defaults,
            na_value="NA",
        )
    )
    t.check(
        t.op(
            "DecodeCSV",
            np.array(b'x;1;"y;2', object),
            defaults[:2],
            field_delim=";",
            use_quote_delim=False,
            select_cols=[1, 3],
        )
    )
    for record in (b"1,,a,4", b"1,2,a", b"x,2,a,4", b'1,2,"a,4', b'1,2,a"b,4', b""):
        t.error(t.op("DecodeCSV", strings(record), defaults))


@case
def serialized_tensors(t):
    for dtype in ALL_TYPES:
        for shape in ((), (2, 3), (0, 2)):
            x = t.input(t.sample(dtype, *shape))
            t.check(t.op("ParseTensor", t.op("SerializeTensor", x), out_type=x.dtype))
    serialized = t.op("SerializeTensor", t.normal(3))
    t.check(serialized)
    t.error(t.op("ParseTensor", serialized, out_type=tf.int32), match="Type mismatch")
    t.error(t.op("ParseTensor", WORD, out_type=tf.int32), match="Could not parse")


@case
def formatting(t):
    values = [t.normal(), t.normal(9, dtype=np.float64), t.integers(0, 99, 7, 2, 8), WORD, TEXTS]
    for value in values + [t.sample(np.bool_, 3), t.normal(0), np.float32(SPECIAL)]:
        for edge in (1, 3, -1):
            t.check(tf.strings.format("<{}>", [t.input(value)], summarize=edge))


@case(clients=ALL_CLIENTS)
def assertions(t):
    data = ["x is", t.input(np.int32([1, 2, 3, 4])), t.input(np.float32(0.5)) + 1]
    t.run(t.op("Assert", np.bool_(True), data))
    t.run(t.op("Assert", True, data))
    t.error(
        t.op("Assert", np.bool_(False), data), match="assertion failed: [x is] [1 2 3...] [1.5]"
    )
    t.error(t.op("Assert", np.bool_([True, True]), data))
    t.error(tf.assert_positive(t.input(np.float32([1, -1]))), match="x > 0")


@case
def printing(t):
    x = t.input(t.normal(2, 3))
    t.check(t.op("Print", x, [x], first_n=0))
    t.run(t.op("PrintV2", np.array(b"", object), end=""))
    assert abs(t.on_target(tf.timestamp()) - time.time()) < 600
