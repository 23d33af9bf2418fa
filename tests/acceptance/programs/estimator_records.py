"""A canned Estimator trains on shuffled TFRecords, resumes, evaluates and predicts."""

import numpy as np

from common import tf

GROUP = "input"
VERSIONS = ("1.14",)


def write_records(env, name, rows):
    with tf.python_io.TFRecordWriter(env.path(name), "GZIP") as writer:
        for point in env.normal(rows, 3):
            record = tf.train.Example()
            features = record.features.feature
            features["point"].float_list.value.extend(point)
            features["label"].int64_list.value.append(int(point.sum() > 0))
            features["tags"].bytes_list.value.extend(b"tag%d" % n for n in env.integers(6, 2))
            writer.write(record.SerializeToString())


def run(env):
    class Config(tf.estimator.RunConfig):
        master = evaluation_master = env.target

    columns = [
        tf.feature_column.numeric_column("point", 3),
        tf.feature_column.embedding_column(
            tf.feature_column.categorical_column_with_hash_bucket("tags", 11), 2
        ),
    ]
    spec = tf.estimator.classifier_parse_example_spec(columns, "label")

    def labelled(record):
        features = tf.parse_single_example(record, spec)
        return features, features.pop("label")

    def records(epochs):
        files = tf.data.Dataset.list_files(env.path("part-*"), seed=1)
        dataset = files.interleave(lambda path: tf.data.TFRecordDataset(path, "GZIP"), 2)
        return dataset.shuffle(16, seed=2).repeat(epochs).map(labelled, 2).batch(8).prefetch(1)

    for part in range(3):
        write_records(env, "part-%d" % part, 10)
    model = tf.estimator.DNNClassifier(
        [6], columns, env.path("model"), config=Config(tf_random_seed=3)
    )
    model.train(lambda: records(2))
    model.train(lambda: records(None), steps=3)
    return {
        "metrics": model.evaluate(lambda: records(1)),
        "logits": np.array([row["logits"] for row in model.predict(lambda: records(1))]),
    }
