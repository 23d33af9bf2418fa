"""A canned Estimator over feature columns reads a CSV file, trains, evaluates and predicts."""

import numpy as np

from common import tf

GROUP = "wider"
VERSIONS = ("1.14",)
TOLERANCE = 1e-3


def columns():
    column = tf.feature_column
    age = column.numeric_column("age")
    decade = column.bucketized_column(age, [-1.0, 0.0, 1.0])
    city = column.categorical_column_with_vocabulary_list(
        "city", ["oslo", "rome"], num_oov_buckets=1
    )
    job = column.categorical_column_with_hash_bucket("job", 7)
    wide = [city, decade, column.crossed_column([decade, "job"], 11)]
    return wide, [age, column.indicator_column(city), column.embedding_column(job, 3)]


def run(env):
    path = env.path("people.csv")
    with open(path, "w") as file:
        file.write("age,city,job,rich\n")
        for age in env.normal(24):
            city, job = env.rng.choice(["oslo", "rome", "lima", ""]), env.rng.randint(5)
            file.write("%f,%s,job%d,%d\n" % (age, city, job, age + job > 2))

    def parse(line):
        age, city, job, rich = tf.decode_csv(line, [[0.0], [""], [""], [0]])
        return {"age": age, "city": city, "job": job}, rich

    def people():
        return tf.data.TextLineDataset(path).skip(1).map(parse, num_parallel_calls=2).batch(8)

    class Config(tf.estimator.RunConfig):
        master = evaluation_master = env.target

    wide, deep = columns()
    model = tf.estimator.DNNLinearCombinedClassifier(
        env.path("model"),
        wide,
        dnn_feature_columns=deep,
        dnn_hidden_units=[6],
        config=Config(tf_random_seed=1),
    )
    model.train(lambda: people().repeat(2))
    metrics = model.evaluate(people)
    return {
        "metrics": {name: metrics[name] for name in ("loss", "accuracy", "auc", "global_step")},
        "predictions": np.array([row["probabilities"] for row in model.predict(people)]),
    }
