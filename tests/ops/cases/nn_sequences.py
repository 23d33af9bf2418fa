"""Fused recurrent cells, beam search and connectionist temporal classification."""

import itertools

import numpy as np

from tests.ops.harness import REALS, case, tf

SUMS = 1e-4


def lstm_inputs(t, *leading):
    batch, inputs, units = 3, 4, 5
    shapes = [leading + (batch, inputs), (batch, units), (batch, units)]
    shapes += [(inputs + units, 4 * units), (units,), (units,), (units,), (4 * units,)]
    return [t.normal(*shape) for shape in shapes]


@case
def lstm_cell(t):
    for peephole, clip in itertools.product([False, True], [-1.0, 0.5]):
        inputs = lstm_inputs(t)
        outputs = t.op("LSTMBlockCell", *inputs, use_peephole=peephole, cell_clip=clip)
        t.check(list(outputs))
        arguments = inputs + list(outputs[:6]) + [t.normal(3, 5), t.normal(3, 5)]
        t.check(list(t.op("LSTMBlockCellGrad", *arguments, use_peephole=peephole)), SUMS)
    inputs[3] = t.normal(8, 20)
    t.error(t.op("LSTMBlockCell", *inputs), match="w must be float32[9,20]")


@case(each=["", "V2"])
def lstm_sequence(t, version):
    for peephole, length in itertools.product([False, True], [2, 4]):
        inputs = [np.int64(length)] + lstm_inputs(t, 4)
        outputs = t.op("BlockLSTM" + version, *inputs, use_peephole=peephole)
        t.check([outputs[1], outputs[6]] + [output[:length] for output in outputs], SUMS)
        arguments = inputs + list(outputs) + [t.normal(4, 3, 5), t.normal(4, 3, 5)]
        t.check(list(t.op("BlockLSTMGrad" + version, *arguments, use_peephole=peephole)), SUMS)


@case
def gru_cell(t):
    inputs = [t.normal(*shape) for shape in [(3, 4), (3, 5), (9, 10), (9, 5), (10,), (5,)]]
    outputs = t.op("GRUBlockCell", *inputs)
    t.check(list(outputs))
    t.check(list(t.op("GRUBlockCellGrad", *inputs, *outputs[:3], t.normal(3, 5))), SUMS)
    t.error(t.op("GRUBlockCell", *inputs[:5], t.normal(4)), match="b_c")


@case(clients=["1.14"])
def gather_tree(t):
    tokens, parents = t.integers(0, 6, 7, 4, 3), t.integers(0, 3, 7, 4, 3)
    lengths = t.input(np.int32([7, 0, 4, 99]))
    t.check(tf.contrib.seq2seq.gather_tree(t.input(tokens), t.input(parents), lengths, 5))
    bad = tf.contrib.seq2seq.gather_tree(t.input(tokens), t.input(parents - 9), lengths, 5)
    t.error(bad, match="invalid parent id")


def sparse_labels(rows):
    indices = [(i, j) for i, row in enumerate(rows) for j in range(len(row))]
    return np.int64(indices).reshape(-1, 2), np.int32(sum(rows, []))


@case
def ctc_loss(t):
    labels = sparse_labels([[0, 1, 1, 2], [3], [2, 2, 2], [1, 0], [0, 4]])
    lengths = np.int32([9, 1, 4, 2, 6])  # The third is too short for the blanks between repeats.
    for dtype, collapse, merge in itertools.product(REALS, [False, True], [False, True]):
        attributes = {"preprocess_collapse_repeated": collapse, "ctc_merge_repeated": merge}
        logits = t.normal(9, 5, 5, dtype=dtype)
        t.check(list(t.op("CTCLoss", logits, *labels, lengths, **attributes)), SUMS)
    logits, short = t.normal(9, 5, 5), np.int32([3, 9, 9, 0, 9])
    t.check(
        list(t.op("CTCLoss", logits, *labels, short, ignore_longer_outputs_than_inputs=True)), SUMS
    )
    t.error(t.op("CTCLoss", logits, *labels, short), match="Not enough time")
    t.error(t.op("CTCLoss", logits, *labels, short + 1), match="sequence_length(1) <= 9")
    late = sparse_labels([[4, 0]] * 5)
    t.error(t.op("CTCLoss", logits, *late, np.int32([9] * 5)), match="following a null label")


@case
def ctc_decoders(t):
    lengths = np.int32([12, 5, 3, 12])
    for dtype, merge in itertools.product(REALS, [False, True]):
        logits = t.normal(12, 4, 5, dtype=dtype) * 3
        for blank in (-1, 0):
            outputs = t.op(
                "CTCGreedyDecoder", logits, lengths, merge_repeated=merge, blank_index=blank
            )
            t.check(list(outputs))
        for width, paths in [(1, 1), (8, 2), (100, 3)]:
            attributes = {"beam_width": width, "top_paths": paths, "merge_repeated": merge}
            t.check(list(t.op("CTCBeamSearchDecoder", logits, lengths, **attributes)), SUMS)
    t.check(list(t.op("CTCGreedyDecoder", logits, lengths * 0)))
    t.error(t.op("CTCBeamSearchDecoder", logits, lengths, beam_width=2, top_paths=3)[-1])
