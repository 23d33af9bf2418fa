"""Node classification on sparse tensors: a convolution, an attention layer and messages."""

import numpy as np

from common import ALL, cross_entropy, dense, minimize, tf, train

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 5e-4
NODES, FEATURES = 9, 7


def random_sparse(env, rows, columns):
    present = (env.rng.rand(rows, columns) < 0.3) | np.eye(rows, columns, dtype=bool)
    weights = env.rng.rand(present.sum()).astype(np.float32)
    return tf.SparseTensorValue(np.argwhere(present), weights, [rows, columns])


def run(env):
    features, edges = tf.sparse_placeholder(tf.float32), tf.sparse_placeholder(tf.float32)
    kept, labelled = tf.placeholder(tf.bool, [None]), tf.placeholder(tf.bool, [NODES])
    labels = tf.placeholder(tf.int32, [NODES])
    source, sink = tf.unstack(edges.indices, 2, axis=1)
    scale = tf.rsqrt(tf.segment_sum(edges.values, source))
    support = tf.SparseTensor(
        edges.indices,
        edges.values * tf.gather(scale, source) * tf.gather(scale, sink),
        edges.dense_shape,
    )
    dropped = tf.sparse_retain(features, kept) * 1.25
    h = tf.sparse_tensor_dense_matmul(dropped, tf.get_variable("embed", [FEATURES, 6]))
    h = tf.reshape(tf.nn.relu(tf.sparse_tensor_dense_matmul(support, h)), [NODES, 6])

    scores = tf.sparse_add(edges * dense(h, 1, "own"), edges * tf.transpose(dense(h, 1, "other")))
    attention = tf.sparse_softmax(tf.SparseTensor(scores.indices, tf.tanh(scores.values), [9, 9]))
    attended = tf.nn.elu(tf.sparse_tensor_dense_matmul(attention, h))
    strongest = tf.segment_max(tf.tanh(dense(tf.gather(h, sink), 4, "message")), source)
    logits = dense(tf.reshape(tf.concat([attended, strongest], 1), [NODES, 10]), 3, "classes")
    loss = tf.reduce_mean(tf.boolean_mask(cross_entropy(labels, logits), labelled))
    step = minimize(tf.train.AdamOptimizer(0.02, epsilon=1e-4), loss)

    feed = {features: random_sparse(env, NODES, FEATURES), edges: random_sparse(env, NODES, NODES)}
    feed[kept] = env.rng.rand(len(feed[features].values)) < 0.8
    feed.update({labels: env.integers(3, NODES), labelled: np.arange(NODES) % 3 > 0})
    sess = env.start()
    incoming = tf.sparse_reduce_sum(tf.sparse_transpose(attention), 1)
    return {
        "losses": train(sess, step, loss, feed),
        "attention": sess.run([tf.sparse_tensor_to_dense(attention), incoming], feed),
    }
