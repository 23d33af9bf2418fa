"""Summaries and image files."""

import numpy as np

from tests.ops.harness import ALL_CLIENTS, REALS, case, tf

TAG = np.array(b"tag", object)


def agree(t, summary):
    """Compares after parsing, and images after decoding."""

    def parsed(serialized):
        values = tf.Summary.FromString(serialized).value
        for value in values:
            if value.HasField("image"):
                pixels = t.oracle.run(tf.image.decode_png(value.image.encoded_image_string))
                value.image.encoded_image_string = pixels.tobytes()
        return list(values)

    actual, expected = parsed(t.on_target(summary)), parsed(t.oracle.run(summary))
    assert actual == expected, (summary.name, str(actual)[:400], str(expected)[:400])


@case(clients=ALL_CLIENTS)
def scalars_and_histograms(t):
    for dtype in REALS + [np.int32, np.uint8]:
        t.check(t.op("ScalarSummary", TAG, t.sample(dtype)))
        t.check(t.op("ScalarSummary", t.sample(object, 3), t.sample(dtype, 3)))
        values = t.integers(-99, 99, 5, 40) / 4  # Their sums do not depend on rounding.
        t.check(t.op("HistogramSummary", TAG, values.astype(dtype)))
    t.check(t.op("HistogramSummary", TAG, t.normal(0)))
    t.error(t.op("HistogramSummary", TAG, np.float32([1, np.nan])), match="Nan in summary")
    t.error(t.op("ScalarSummary", TAG, t.normal(2)))


@case
def merging(t):
    first, second = (t.op("ScalarSummary", tag, t.normal()) for tag in ("a", "b"))
    t.check(t.op("MergeSummary", [first, second]))
    t.error(t.op("MergeSummary", [first, first]), match="Duplicate tag")
    t.error(t.op("MergeSummary", [TAG]), match="Could not parse")


@case
def tensors(t):
    agree(t, tf.summary.text("note", tf.constant([["a", "b"]])))
    agree(t, tf.summary.tensor_summary("values", tf.constant(t.normal(2, 3))))
    agree(t, t.op("TensorSummary", tf.constant(t.normal(4))))


@case
def images(t):
    spoiled = t.normal(1, 3, 3, 3)
    spoiled[0, 1, 1, 2] = np.inf
    batches = [t.integers(0, 256, 4, 5, 6, 4, dtype=np.uint8), t.uniform(0, 3, 2, 4, 4, 1), spoiled]
    for batch in batches + [np.zeros((1, 2, 2, 3), np.float16)]:
        for most in (1, 3):
            agree(t, t.op("ImageSummary", TAG.item(), tf.constant(batch), max_images=most))
    t.error(t.op("ImageSummary", TAG, t.normal(1, 2, 2, 2)), match="4-D")


@case
def audio(t):
    t.check(t.op("AudioSummaryV2", TAG, t.normal(4, 50), np.float32(8000)))
    t.check(t.op("AudioSummaryV2", TAG, t.normal(2, 9, 2), np.float32(44100), max_outputs=1))


@case
def png_files(t):
    for dtype in (np.uint8, np.uint16):
        for depth in (1, 3, 4):
            pixels = t.integers(0, np.iinfo(dtype).max, 5, 7, depth, dtype=dtype)
            t.check(t.op("DecodePng", t.op("EncodePng", pixels), dtype=dtype))
            file = np.array(t.oracle.run(tf.image.encode_png(pixels)), object)
            for channels in (0, 1, 3, 4):
                t.check(t.op("DecodePng", file, channels=channels, dtype=dtype))
            t.check(t.op("DecodeImage", file, channels=3, dtype=tf.float32))
    t.error(t.op("DecodePng", np.array(file.item()[:60], object)), match="Invalid PNG")
    t.error(t.op("DecodePng", TAG), match="Unknown image file format")


@case
def jpeg_files(t):
    for depth in (1, 3):
        pixels = t.integers(0, 255, 21, 34, depth, dtype=np.uint8)
        file = np.array(t.oracle.run(tf.image.encode_jpeg(pixels)), object)
        for channels in (0, 1, 3):
            t.check(t.op("DecodeJpeg", file, channels=channels))
        t.check(t.op("DecodeJpeg", file, ratio=4))
        t.check(t.op("DecodeJpeg", file, dct_method="INTEGER_ACCURATE", fancy_upscaling=False))
        t.check(t.op("DecodeImage", file, dtype=tf.float32))
    t.error(t.op("DecodeJpeg", np.array(file.item()[:-200], object)), match="Invalid JPEG")
