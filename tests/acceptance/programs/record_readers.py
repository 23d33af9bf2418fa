"""Readers behind filename queues feed SequenceExamples and CIFAR-style records to batches."""

import numpy as np

from common import dense, minimize, tf

GROUP = "wider"
VERSIONS = ("1.1", "1.14")
TOLERANCE = 5e-4


def write_sequences(env, path):
    with tf.python_io.TFRecordWriter(path) as writer:
        for length in env.integers(4, 6) + 1:
            example = tf.train.SequenceExample()
            example.context.feature["length"].int64_list.value.append(length)
            for frame in env.normal(length, 3):
                frames = example.feature_lists.feature_list["frames"]
                frames.feature.add().float_list.value.extend(frame)
            writer.write(example.SerializeToString())


def read_one(reader, path):
    return reader.read(tf.train.string_input_producer([path], num_epochs=2, shuffle=False))[1]


def run(env):
    write_sequences(env, env.path("sequences"))
    env.integers(256, 6, 13).astype(np.uint8).tofile(env.path("pictures"))
    context, lists = tf.parse_single_sequence_example(
        read_one(tf.TFRecordReader(), env.path("sequences")),
        {"length": tf.FixedLenFeature([], tf.int64)},
        {"frames": tf.FixedLenSequenceFeature([3], tf.float32)},
    )
    record = read_one(tf.FixedLengthRecordReader(13), env.path("pictures"))
    record = tf.decode_raw(record, tf.uint8)
    picture = tf.to_float(tf.transpose(tf.reshape(record[1:], [3, 2, 2]), [1, 2, 0])) / 255
    lengths, frames, pictures, labels = tf.train.batch(
        [context["length"], lists["frames"], picture, tf.to_int32(record[0]) % 3],
        5,
        dynamic_pad=True,
        allow_smaller_final_batch=True,
    )
    _, state = tf.nn.dynamic_rnn(tf.contrib.rnn.GRUCell(4), frames, lengths, dtype=tf.float32)
    logits = dense(tf.concat([state, tf.reshape(pictures, [-1, 12])], 1), 3, "classes")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    step = minimize(tf.train.GradientDescentOptimizer(0.1), loss)

    sess, coordinator, batches = env.start(), tf.train.Coordinator(), []
    threads = tf.train.start_queue_runners(sess, coordinator)
    try:
        while True:
            batches.append(sess.run([frames, labels, loss, step])[:3])
    except tf.errors.OutOfRangeError:
        coordinator.request_stop()
    coordinator.join(threads)
    return {"batches": batches}
