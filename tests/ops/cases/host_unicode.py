"""Code points, n-grams and joined rows."""

import numpy as np

from tests.ops.harness import case, ints

TEXTS = np.array([text.encode() for text in ["plain\t", "", "å€😀"]], object)
DAMAGED = np.array([b"a\xffb", b"\xe2\x82", b"\xed\xa0\x80\xc0\xaf", b"\xf0\x9f\x98!"], object)


@case(each=["UnicodeDecode", "UnicodeDecodeWithOffsets"])
def decode_unicode(t, name):
    t.check(t.op(name, TEXTS, input_encoding="UTF-8"))
    t.check(t.op(name, TEXTS, input_encoding="UTF-8", replace_control_characters=True))
    for errors in ("replace", "ignore"):
        t.check(t.op(name, DAMAGED, input_encoding="UTF-8", errors=errors)[:2])
    t.error(t.op(name, DAMAGED, input_encoding="UTF-8", errors="strict"), match="formatting")


@case
def encode_unicode(t):
    def encode(codes, splits, **attributes):
        return t.op("UnicodeEncode", codes, splits, output_encoding="UTF-8", **attributes)

    t.check(encode(ints(0x41, 0xE5, 0x20AC, 0x1F600), ints(0, 1, 1, 4)))
    t.check(encode(ints(0x41, 0xD800, 0x110000), ints(0, 3), replacement_char=0x3F))
    t.error(encode(ints(-1), ints(0, 1), errors="strict"), match="out of range")
    t.error(encode(ints(0x41), ints(0, 2)), match="row splits")


@case(each=[0, 1, -1])
def ngrams(t, pad_width):
    for widths in ([1, 2], [5]):
        t.check(
            t.op(
                "StringNGrams",
                t.sample(object, 7),
                ints(0, 1, 1, 7),
                separator="+",
                ngram_widths=widths,
                left_pad="<",
                right_pad=">",
                pad_width=pad_width,
                preserve_short_sequences=pad_width >= 0,
            )
        )


@case
def segment_join(t):
    name = "UnsortedSegmentJoin"
    t.check(t.op(name, t.sample(object, 4, 2), ints(2, 0, 2, 2), 3, separator="|"))
    t.check(t.op(name, t.sample(object, 2, 2), np.int64([[1, 0], [1, 1]]), 2))
    t.error(t.op(name, t.sample(object, 1), ints(2), 2), match="2 is not in [0, 2)")


@case(each=["UTF-8", "UTF-16-BE", "UTF-32-BE"])
def other_encodings(t, encoding):
    encoded = np.array([text.decode().encode(encoding) for text in TEXTS], object)
    t.check(t.op("UnicodeDecodeWithOffsets", encoded, input_encoding=encoding))
    t.check(t.op("UnicodeTranscode", TEXTS, input_encoding="UTF-8", output_encoding=encoding))
    t.check(t.op("UnicodeEncode", ints(0x41, 0x1F600), ints(0, 2), output_encoding=encoding))
    t.error(t.op("UnicodeDecode", TEXTS, input_encoding="nonesuch"), match="nonesuch")


@case
def scripts_and_cases(t):
    t.check(t.op("UnicodeScript", ints(0x41, 0x416, 0x4E2D, 0x20, -5)))
    words = np.array(["Straße ΟΔΟΣ Ünï".encode()], object)
    t.check([t.op(name, words, encoding="utf-8") for name in ("StringLower", "StringUpper")])
