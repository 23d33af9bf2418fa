"""Summaries and image files."""

import glob

import numpy as np

from tests.ops import records
from tests.ops.harness import ALL_CLIENTS, REALS, case, tf

TAG = np.array(b"tag", object)


def with_pixels(t, summary):
    """The summary's values, with images decoded, since encoders differ."""
    for value in summary.value:
        if value.HasField("image"):
            pixels = t.oracle.run(tf.image.decode_png(value.image.encoded_image_string))
            value.image.encoded_image_string = pixels.tobytes()
    return list(summary.value)


def agree(t, summary):
    actual, expected = (
        with_pixels(t, tf.Summary.FromString(run(summary))) for run in (t.on_target, t.oracle.run)
    )
    assert actual == expected, (summary.name, str(actual)[:400], str(expected)[:400])


def files_agree(t, folder, steps):
    """Runs the steps on both sides, each with a `folder` of its own. Returns the event count."""

    def events_of(run):
        path = records.new_folder() + "/logs"
        for step in steps:
            run(step, {folder: path})
        files = sorted(glob.glob(path + "/events.out.tfevents.*"))
        events = [event for file in files for event in tf.train.summary_iterator(file)]
        return [(e.step, e.file_version, e.graph_def, with_pixels(t, e.summary)) for e in events]

    actual, expected = events_of(t.on_target), events_of(t.oracle.run)
    assert len(actual) == len(expected), (len(actual), len(expected))
    for left, right in zip(actual, expected):
        assert left == right, (str(left)[:400], str(right)[:400])
    return len(actual)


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
def writers(t):
    folder = tf.placeholder(tf.string, [])
    writer = tf.raw_ops.SummaryWriter(shared_name="writer")

    def op(op_type, *inputs, **attributes):
        return t.op(op_type, writer, *map(tf.constant, inputs), **attributes)

    step = np.int64(7)
    start = t.op("CreateSummaryFileWriter", writer, folder, *map(tf.constant, (9, 999, ".v2")))
    scalar, close = op("WriteScalarSummary", step, "loss", 0.5), op("CloseSummaryWriter")
    made = [t.oracle.run(tf.summary.scalar(name, 1.0)) for name in "ab"]
    metadata = tf.SummaryMetadata(display_name="shown").SerializeToString()
    writes = [
        scalar,
        op("WriteHistogramSummary", step, "spread", t.integers(-99, 99, 40) / 4),
        op("WriteImageSummary", step, "seen", t.normal(2, 3, 3, 3), np.uint8([9, 9, 9, 9])),
        op("WriteAudioSummary", step, "heard", t.normal(2, 50), 8000.0, max_outputs=1),
        op("WriteSummary", step, t.normal(2, 3), "values", metadata),
        op("WriteSummary", step, ["a", "b"], "text", metadata),
        op("WriteRawProtoSummary", step, made),
        op("WriteGraphSummary", step, tf.GraphDef(version=3).SerializeToString()),
        op(
            "ImportEvent",
            tf.Event(step=3, summary=tf.Summary.FromString(made[0])).SerializeToString(),
        ),
    ]
    t.error(scalar, match="is not open")
    steps = [start, start, *writes, op("FlushSummaryWriter"), close]
    assert files_agree(t, folder, steps) == 1 + len(writes)
    t.error(scalar, match="is not open")
    t.error(close, match="is not open")
    t.run(start, {folder: records.new_folder()})
    t.error(op("ImportEvent", "?"), match="not a serialized Event")


@case(clients=("1.14", "2.19"))
def a_writer_in_a_loop(t):
    summary = tf.compat.v2.summary
    folder = tf.placeholder(tf.string, [])
    writer = summary.create_file_writer(folder, name="writer")
    metadata = tf.SummaryMetadata(display_name="shown")

    def body(i):
        with writer.as_default(), summary.record_if(tf.equal(i % 2, 0)):
            written = summary.write("square", tf.stack([i, i * i]), step=i, metadata=metadata)
        with tf.control_dependencies([written]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 6, body, [tf.constant(0, tf.int64)], parallel_iterations=1)
    assert files_agree(t, folder, [writer.init(), loop, writer.close()]) == 4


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
