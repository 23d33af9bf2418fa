"""Troubles that people report in public, each rebuilt as a small case."""

import contextlib
import json

import grpc
import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import errors

from scenarios.harness import MIB, error_of, require, require_equal, scenario
from scenarios.messages import another_server, berth, message_of, require_facts
from scenarios.raw_session import RawSession, field


def elements(session, dataset):
    iterator = tf.data.make_initializable_iterator(dataset)
    element, found = iterator.get_next(), []
    session.run(iterator.initializer)
    with contextlib.suppress(errors.OutOfRangeError):
        while True:
            found.append(session.run(element))
    return found


def saved_by_tensorflow(path, values, **options):
    with tf.Graph().as_default(), tf.Session() as session:
        session.run([tf.Variable(value, name=name).initializer for name, value in values.items()])
        return tf.train.Saver(**options).save(session, str(path))


def restore(session, prefix):
    """Runs the restore op alone: Saver.restore would replace the server's message with a guess of
    its own.
    """
    saver = tf.train.Saver().saver_def
    session.run(saver.restore_op_name, {saver.filename_tensor_name: str(prefix)})


def require_restored(server, prefix, values):
    variables = {
        name: tf.Variable(np.zeros_like(value), name=name) for name, value in values.items()
    }
    session = server.session()
    restore(session, prefix)
    for name, value in session.run(variables).items():
        require_equal(name, value, values[name])


def write_records(path, records, compression=None):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for record in records:
            writer.write(record)
    return str(path)


def example(**floats):
    features = {name: {"float_list": {"value": values}} for name, values in floats.items()}
    return tf.train.Example(features={"feature": features}).SerializeToString()


def png(height, width, channels):
    with tf.Graph().as_default(), tf.Session() as session:
        return session.run(tf.image.encode_png(np.zeros([height, width, channels], np.uint8)))


def graph_file(server):
    return tf.io.write_graph(tf.get_default_graph(), str(server.scratch), "model.pb", as_text=False)


def require_check_agrees_with_run(server, x, *flags):
    """With `x` fed, the default graph does not fit in 64 MiB, so both commands must exit with 3."""
    graph = graph_file(server)
    np.save(server.scratch / "x.npy", x)
    flags += (
        "--feed",
        "x=%s" % (server.scratch / "x.npy"),
        "--memory-limit",
        "64MiB",
        "--host-memory-limit",
        "0",
    )
    require(
        berth("run", graph, "--init", "--device", "cpu", *flags).returncode == 3,
        "`run` does not run out of memory",
    )
    checked = berth("check", graph, *flags)
    said = checked.stdout + checked.stderr
    require(checked.returncode == 3, "`check` exits with %d: %s" % (checked.returncode, said))


def require_json_log(server, compression):
    request = field(1, tf.constant("z" * 5000).graph.as_graph_def())
    with another_server(server, "--json") as (addresses, log), contextlib.suppress(grpc.RpcError):
        channel = grpc.insecure_channel(addresses[0], compression=compression)
        channel.unary_unary("/tensorflow.MasterService/CreateSession")(request, 10)
    for text in log.read_text().splitlines():
        require(text.startswith("{") and json.loads(text), "the log has the line " + text)


def require_wait_explained(server, fetch, *facts):
    """A client may drop the call at its own deadline, so the facts may be in the error or in the
    server's log.
    """
    with another_server(server) as (addresses, log):
        error = error_of(
            tf.Session("grpc://" + addresses[0]).run,
            fetch,
            None,
            tf.RunOptions(timeout_in_ms=15000),
        )
    require(error, "no error was raised")
    require_facts((error.__context__ or error).message + " " + log.read_text(), *facts)


def closed_queue_message(server, batch):
    session, coordinator = server.start(), tf.train.Coordinator()
    tf.train.start_queue_runners(session, coordinator)
    return message_of(errors.OutOfRangeError, session.run, batch)


def memory_statistic(session, op):
    """Runs an op of tf.contrib.memory_stats, which a 2.x client cannot build, in a RawSession."""
    name = "%s_%d" % (op, session.version)
    session.extend(tf.GraphDef(node=[tf.NodeDef(name=name, op=op)]))
    return session.run(name + ":0")


def trace(session, fetch, feeds):
    metadata = tf.RunMetadata()
    session.run(fetch, feeds, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    return metadata


@scenario()
def check_after_boolean_mask(server):
    """The tensor that does not fit has the same size whatever the mask keeps."""
    x = tf.placeholder(tf.float32, [None], name="x")
    scale = tf.reduce_mean(tf.boolean_mask(x, x > 0))
    noise = scale * tf.random_normal([6000, 6000])
    tf.reduce_sum(tf.matmul(noise, noise[:, :4]), name="y")
    require_check_agrees_with_run(server, np.ones(50000, np.float32), "--fetch", "y")


@scenario()
def check_loop_of_known_length(server):
    x, w = (
        tf.placeholder(tf.float32, [None, 64, 8], name="x"),
        tf.Variable(tf.fill([264, 256], 0.001)),
    )
    states = tf.scan(
        lambda h, step: tf.tanh(tf.matmul(tf.concat([h, step], 1), w)), x, tf.zeros([64, 256])
    )
    tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(states[-1]), name="train")
    require_check_agrees_with_run(server, np.ones([900, 64, 8], np.float32), "--target", "train")


@scenario()
def run_converts_a_feed_to_an_inner_tensor(server):
    """Exported signatures often take their input at an Identity, not at a placeholder."""
    tf.multiply(tf.identity(tf.placeholder(tf.float32, [None]) + 1, name="x"), 0.5, name="y")
    done = berth(
        "run",
        graph_file(server),
        "--device",
        "cpu",
        "--feed",
        "x=[3, 4]",
        "--fetch",
        "y",
        "--out",
        server.storage,
    )
    require(done.returncode == 0, done.stderr)
    require_equal("y", np.load(next(server.storage.glob("y*.npy"))), [1.5, 2])


@scenario()
def checkpoint_v1(server):
    values = {
        "conv1/weights": np.arange(54, dtype=np.float32).reshape(3, 3, 2, 3),
        "global_step": np.int64(7100),
    }
    prefix = saved_by_tensorflow(
        server.storage / "net.ckpt", values, write_version=tf.train.SaverDef.V1
    )
    require_restored(server, prefix, values)


@scenario()
def checkpoint_with_renamed_keys(server):
    """The checkpoint has an unclaimed tensor of each missing shape, under an older name."""
    kernel, bias = np.ones([5, 12], np.float32), np.ones(12, np.float32)
    prefix = saved_by_tensorflow(
        server.storage / "model", {"cell/weights": kernel, "cell/biases": bias}
    )
    tf.Variable(kernel, name="cell/kernel"), tf.Variable(bias, name="cell/bias")
    require_facts(
        message_of(errors.NotFoundError, restore, server.session(), prefix),
        "cell/weights",
        "cell/biases",
    )


@scenario()
def checkpoint_list_given_as_prefix(server):
    """The file called `checkpoint` is a text that names the prefix."""
    saved_by_tensorflow(server.storage / "tagger-5200", {"w": np.ones(3, np.float32)})
    tf.Variable(tf.zeros(3), name="w")
    require_facts(
        message_of(errors.OpError, restore, server.session(), server.storage / "checkpoint"),
        "tagger-5200",
    )


@scenario()
def checkpoint_resumes_an_iterator(server):
    iterator = tf.data.make_initializable_iterator(
        tf.data.Dataset.range(40).shuffle(8, seed=3).batch(2)
    )
    batch, saver = (
        iterator.get_next(),
        tf.train.Saver([tf.data.experimental.make_saveable_from_iterator(iterator)]),
    )
    first, second = server.session(), server.session(isolate_session_state=True)
    (
        first.run(iterator.initializer),
        second.run(iterator.initializer),
        first.run(batch),
        first.run(batch),
    )
    saver.restore(second, saver.save(first, str(server.storage / "input")))
    require_equal(
        "the rest", [second.run(batch) for _ in range(18)], [first.run(batch) for _ in range(18)]
    )


@scenario()
def variable_initialized_in_another_session(server):
    """Running the initializer again, the usual advice, would hide the mistake behind untrained
    weights.
    """
    doubled = 2 * tf.Variable([1.0, 2.0], name="embedding", use_resource=True)
    trained = server.start()
    message = message_of(errors.FailedPreconditionError, server.session().run, doubled)
    require_facts(message, "embedding", r"(other|earlier|different|previous) session|session \d")
    require_equal("the first session's result", trained.run(doubled), [2, 4])


@scenario()
def records_with_snappy(server):
    records, path = [b"north" * 40, b"", b"south" * 70], str(server.storage / "words.tfrecord")
    with tf.Graph().as_default(), tf.Session() as local:
        writer = tf.data.experimental.TFRecordWriter(path, "SNAPPY")
        local.run(writer.write(tf.data.Dataset.from_tensor_slices(records)))
    require_equal(
        "the records", elements(server.session(), tf.data.TFRecordDataset(path, "SNAPPY")), records
    )


@scenario()
def bad_image_names_its_file(server):
    paths = [
        server.storage / name for name in ("fox_01.png", "fox_02.png", "owl_17.png", "owl_18.png")
    ]
    for path in paths:
        path.write_bytes(bytes(300) if path.name == "owl_17.png" else png(4, 5, 3))
    names = tf.data.Dataset.from_tensor_slices(list(map(str, paths)))
    images = names.map(lambda name: tf.image.decode_png(tf.read_file(name)))
    require_facts(
        message_of(errors.InvalidArgumentError, elements, server.session(), images.batch(4)),
        "owl_17.png",
    )


@scenario()
def short_csv_row_names_its_line(server):
    (server.storage / "sensors.csv").write_text("1,2,3\n" * 56 + "4,5\n" + "1,2,3\n" * 9)
    rows = tf.data.experimental.CsvDataset(str(server.storage / "sensors.csv"), [[0.0]] * 3).batch(
        100
    )
    message = message_of(errors.InvalidArgumentError, elements, server.session(), rows)
    require_facts(message, "sensors.csv", r"\b5[67]\b")


@scenario()
def missing_feature_names_those_present(server):
    records = tf.data.TFRecordDataset(
        write_records(server.storage / "train", [example(pixel_values=[1], label=[2])])
    )
    parsed = records.map(
        lambda record: tf.parse_single_example(
            record, {"pixels": tf.FixedLenFeature([], tf.float32)}
        )
    )
    require_facts(
        message_of(errors.InvalidArgumentError, elements, server.session(), parsed),
        "pixels",
        "pixel_values",
    )


@scenario(seconds=60)
def queue_runners_never_started(server):
    batch = tf.train.batch([tf.train.range_input_producer(10).dequeue()], 4, name="minibatch")
    require_wait_explained(server, batch, "minibatch", "queue.runner")


@scenario()
def closed_queue_names_the_failed_producer(server):
    _, contents = tf.WholeFileReader().read(
        tf.train.string_input_producer([str(server.storage / "left_0042.png")])
    )
    require_facts(
        closed_queue_message(server, tf.train.shuffle_batch([contents], 4, 20, 5)), "left_0042.png"
    )


@scenario()
def interleave_with_one_parallel_call(server):
    """Without a cycle_length, TensorFlow opens as many inputs as it has parallel calls, up to its
    cores.
    """
    count = tf.data.Dataset.range
    numbers = count(3).interleave(lambda i: count(10 * i, 10 * i + 2), num_parallel_calls=1)
    require_equal("the order", elements(server.session(), numbers), [0, 1, 10, 11, 20, 21])


@scenario()
def debug_watch_is_not_ignored(server):
    """The watched tensor is dumped, or else the step is refused for asking."""
    x, options = tf.placeholder(tf.float32, [2]), tf.RunOptions()
    total = tf.reduce_sum(tf.log(x, name="logarithm"))
    options.debug_options.debug_tensor_watch_opts.add(
        node_name="logarithm",
        debug_ops=["DebugIdentity"],
        debug_urls=["file://%s/dump" % server.storage],
    )
    error = error_of(server.session().run, total, {x: [1, -1]}, options)
    if error:
        require_facts((error.__context__ or error).message, "debug|tfdbg")
    else:
        require(
            list(server.storage.rglob("logarithm_0_DebugIdentity_*")),
            "the step ran, and nothing was dumped",
        )


@scenario()
def max_bytes_in_use(server):
    noise = tf.random_uniform([2048, 2048])
    total, session = tf.reduce_sum(tf.matmul(noise, noise[:, :8])), RawSession(server)
    session.run(total.name)
    peak = memory_statistic(session, "MaxBytesInUse")
    require(16 * MIB <= peak < 128 * MIB, "the peak is %d bytes, after a tensor of 16 MiB" % peak)


@scenario()
def trace_has_memory(server):
    x = tf.placeholder(tf.float32, [256, 64])
    metadata = trace(
        server.session(), tf.matmul(x, tf.ones([64, 1024]), name="project"), {x: np.ones([256, 64])}
    )
    nodes = [node for device in metadata.step_stats.dev_stats for node in device.node_stats]
    sizes = [
        output.tensor_description.allocation_description.requested_bytes
        for node in nodes
        if node.node_name == "project"
        for output in node.output
    ]
    require(MIB in sizes, "the outputs of the node have the sizes %s, not 1 MiB" % sizes)


@scenario()
def underflow_does_not_depend_on_size(server):
    x, session = tf.placeholder(tf.float32, [None]), server.session()
    results = [session.run(tf.log(x * x), {x: np.full(size, 1e-20)})[0] for size in (1, 2, 1000)]
    require_equal("log(x*x) at three sizes", results, [-np.inf] * 3)


@scenario()
def health_port_has_only_health(server):
    with another_server(server, "--json", "--listen-health", "127.0.0.1:0") as (addresses, _):
        channel = grpc.insecure_channel(addresses[1])
        require(
            channel.unary_unary("/grpc.health.v1.Health/Check")(b"", 5) == field(1, 1),
            "it is not serving",
        )
        for version in "v1", "v1alpha":
            with contextlib.suppress(grpc.RpcError):
                call = channel.stream_stream(
                    "/grpc.reflection.%s.ServerReflection/ServerReflectionInfo" % version
                )
                require(not list(call(iter([field(7, "")]), 5)), "it answers reflection " + version)


@scenario()
def json_log_after_a_compressed_call(server):
    require_json_log(server, grpc.Compression.Gzip)
